"""Subcommand handlers: results go to stdout, progress to stderr.

Imports are lazy, so that `run_predict` does not load the training code.
"""

import io
import json
import sys
from argparse import Namespace
from pathlib import Path
from time import perf_counter
from typing import Any

lazy from msgspec.structs import asdict

from ..errors import RiskSwarmError
lazy from ..data.cohort import define_cohort_table, inspect_table
lazy from ..data.derivation import derive_columns
lazy from ..data.options import ReadOptions
lazy from ..data.table import Table
lazy from ..execution.events import Event, EventCallback, Progress
lazy from ..execution.parallel import ExecutionConfig, start_worker_pool
lazy from ..model.matching import UnansweredQuestionsError, format_questions, propose_mapping
lazy from ..model.risk_model import RiskModel
lazy from ..persistence.filesystem import write_private_file
lazy from ..persistence.storage import load_model, save_model
lazy from ..persistence.study_file import STUDY_SUFFIX
lazy from ..replication import results, run
lazy from ..reporting.interval_wording import get_interval_caveat
lazy from ..reporting.renderers.html_report import render_report
lazy from ..reporting.renderers.replication_markdown import render_markdown
lazy from ..reporting.renderers.scored_csv import render_parsed_csv, render_scored_csv
lazy from ..reporting.renderers.terminal import (
    render_evidence_lines,
    render_finding_lines,
    render_inspection,
    render_training_summary,
)
lazy from ..study.costs import compute_total_cost
lazy from ..study.prevalence import parse_prevalence
lazy from ..study.recovery import RECONSTRUCTION_NOTE, export_study
lazy from ..study.run import run_study
lazy from ..validation.external import validate_externally
lazy from .mapping_options import format_mapping_options, read_mapping
lazy from .spec_builder import parse_derivations, read_input_table, read_table_and_spec


def configure_streams() -> None:
    """A redirected stream may default to a code page that cannot encode column names."""
    if isinstance(getattr(sys.stdout, "buffer", None), io.FileIO):
        # Unbuffered output ignores a short write, as on a full disk; a buffer raises OSError.
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(io.FileIO(sys.stdout.fileno(), "w", False)))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")


def run_inspect(arguments: Namespace) -> None:
    _validate_output_path(arguments.out, arguments.file, arguments.study)
    if arguments.out and arguments.out.suffix.lower() != ".csv":
        raise RiskSwarmError(
            f"Cannot write {arguments.out}: the extension is '{arguments.out.suffix}'; "
            "expected '.csv'."
        )
    table, spec = read_table_and_spec(arguments)
    if spec.outcome.events and not spec.outcome.column:
        raise RiskSwarmError("--event needs --outcome, the column that holds it.")
    table = define_cohort_table(table, spec.to_cohort_spec())
    inspection = inspect_table(table, spec.to_cohort_spec())
    if arguments.out:
        write_private_file(arguments.out, render_parsed_csv(table).encode())
        _print_stderr(f"Wrote {arguments.out}")
    print(_format_json(inspection) if arguments.json else render_inspection(inspection))


def run_train(arguments: Namespace) -> None:
    start_time = perf_counter()
    if not (arguments.outcome or arguments.study):
        raise RiskSwarmError("train needs --outcome or --study.")
    _validate_output_path(arguments.out, arguments.file, arguments.study, arguments.costs)
    execution = ExecutionConfig(arguments.jobs, arguments.cluster)
    start_worker_pool(
        execution, wait=False, libraries=["..study.run"]
    )  # The workers start while the table is read.

    study = run_study(*read_table_and_spec(arguments), _make_progress_callback(), execution)
    model, cohort = study.model, study.cohort
    if arguments.out:
        save_model(model, arguments.out)
    if model.stores_training_rows and arguments.out:
        _print_stderr(
            "This kind of model contains patient rows. Share it only as you would the table."
        )
    summary: dict[str, Any] = {
        "rows": cohort.row_count,
        "events": cohort.event_count,
        "features": [column.name for column in model.predictors],
        "findings": [asdict(finding) for finding in cohort.findings],
        "seconds": round(perf_counter() - start_time, 2),
        "validated": {name: asdict(estimate) for name, estimate in model.evidence.metrics.items()},
        "baseline": {
            name: asdict(estimate) for name, estimate in model.evidence.baseline_metrics.items()
        },
    }
    if (cost := compute_total_cost(model)) is not None:
        summary["cost"] = cost
    if model.evidence.prevalence:
        summary["prevalence"] = model.evidence.prevalence
    print(
        _format_json(summary)
        if arguments.json
        else render_training_summary(model, summary["findings"])
    )


def run_predict(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    table = _read_scoring_table(arguments, model)
    proposal = propose_mapping(model, table, read_mapping(arguments))
    if proposal.blocking_questions:
        raise RiskSwarmError(format_questions(proposal.blocking_questions, format_mapping_options))
    sys.stdout.write(render_scored_csv(model, table, proposal.mapping))
    if proposal.questions:
        _print_stderr(format_questions(proposal.questions, format_mapping_options))
    if caveat := get_interval_caveat(model):
        _print_stderr(caveat)
    for note in table.findings:
        if note.kind == "layout":  # For example, a row parsed as units or totals.
            _print_stderr(note.message)


def run_validate(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    stated = None if arguments.prevalence is None else parse_prevalence(arguments.prevalence)
    try:
        result = validate_externally(
            model,
            derive_columns(_read_scoring_table(arguments, model), parse_derivations(arguments)),
            read_mapping(arguments),
            rules=arguments.where,
            prevalence=None if isinstance(stated, str) else stated,
        )
    except UnansweredQuestionsError as error:
        raise RiskSwarmError(format_questions(error.questions, format_mapping_options)) from error
    summary = result.to_dict()
    text = render_evidence_lines(result.evidence, model.outcome.label) + render_finding_lines(
        summary["findings"]
    )
    print(_format_json(summary) if arguments.json else "\n".join(text))


def run_report(arguments: Namespace) -> None:
    _validate_output_path(arguments.out, arguments.model)
    write_private_file(arguments.out, render_report(load_model(arguments.model)).encode())
    _print_stderr(f"Wrote {arguments.out}")


def run_export(arguments: Namespace) -> None:
    if arguments.out.suffix.lower() != STUDY_SUFFIX:
        raise RiskSwarmError(
            f"Cannot export to {arguments.out}: the extension is '{arguments.out.suffix}'; "
            f"expected '{STUDY_SUFFIX}'."
        )
    _validate_output_path(arguments.out, arguments.model)
    model = load_model(arguments.model)
    write_private_file(arguments.out, export_study(model).encode())
    if model.spec is None:
        _print_stderr(RECONSTRUCTION_NOTE)
    _print_stderr(f"Wrote {arguments.out}")


def run_replicate(arguments: Namespace) -> None:
    _validate_output_path(arguments.store)
    execution = ExecutionConfig(arguments.jobs, arguments.cluster)
    replication = run.run_replication(
        arguments.recipe, arguments.data, _make_progress_callback(), execution
    )
    if arguments.store:
        results.save_replication(replication, arguments.store)
    sys.stdout.write(render_markdown(replication))


def _read_scoring_table(arguments: Namespace, model: RiskModel) -> Table:
    options = (*ReadOptions.__struct_fields__, "decimal")
    if any(getattr(arguments, name, None) is not None for name in options):
        return read_input_table(arguments, ReadOptions(), is_strict=False)
    return model.read_file(arguments.file)


def _validate_output_path(output_path: Path | None, *input_paths: Path | None) -> None:
    """Fail before a long run if `output_path` is invalid or would overwrite an input."""
    if output_path is None:
        return
    if output_path.is_dir() or not output_path.parent.is_dir():
        raise RiskSwarmError(f"Cannot write {output_path}: name a file in a folder that exists.")
    if output_path.exists() and any(
        path and path.exists() and output_path.samefile(path) for path in input_paths
    ):
        raise RiskSwarmError(f"Cannot write {output_path}: that would replace the file being read.")


def _make_progress_callback() -> EventCallback:
    last_step = -1

    def print_progress(event: Event) -> None:
        nonlocal last_step
        if isinstance(event, Progress) and (step := int(20 * event.fraction)) > last_step:
            last_step = step
            _print_stderr(f"{event.fraction:4.0%}  {event.message}")

    return print_progress


def _print_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _format_json(value: Any) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False)
