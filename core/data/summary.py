"""Summarize a cohort: patient flow and Table 1. No row-level data is stored."""

from collections.abc import Iterator
from copy import replace

import numpy as np
from msgspec import UNSET, Struct, UnsetType, field

from ..arrays import Floats
from ..formatting import quote_text
from .cohort import Cohort
from .cohort_spec import STORED_ROLES
from .column import Column
from .eligibility import list_exclusion_steps
from .finding import EXCLUDING_KINDS, Finding
from .options import ReadOptions
from .roles import Role
from .sample_size import SampleSize

MAX_PREDICTORS = 200
MAX_CATEGORIES = 12
# These findings quote raw cells, which may contain patient names or notes.
_REDACTED_MESSAGES = {
    "unreadable_values": "holds numbers, apart from some values that were read as missing.",
    "ambiguous": "is left out, as nothing in the file shows its decimal mark.",
    "mixed_units": "may mix two units.",
    "converted_values": "has values with a flag or a unit of their own, which were converted.",
}


class FlowStep(Struct, frozen=True):
    label: str = field(name="label")
    row_count: int = field(name="rows")


class TableOne(Struct, frozen=True):
    headings: tuple[str, ...] = field(name="headings")
    rows: tuple[tuple[str, ...], ...] = field(name="rows")
    omitted_count: int = field(name="omitted", default=0)  # Predictors beyond MAX_PREDICTORS.


class CohortSummary(Struct, frozen=True):
    file_name: str = field(name="file_name")
    sha256: str = field(name="sha256")
    options: ReadOptions = field(name="options")
    flow: tuple[FlowStep, ...] = field(name="flow")
    row_count: int = field(name="rows")
    event_count: int = field(name="events")
    patient_count: int = field(name="patients")
    table_one: TableOne = field(name="table_one")
    findings: tuple[Finding, ...] = field(name="findings")
    sample_size: SampleSize = field(name="sample_size")
    # The STORED_ROLES in effect, whether proposed or assigned, by column name.
    roles: dict[str, Role] | UnsetType = field(name="roles", default=UNSET)


def summarize_cohort(cohort: Cohort) -> CohortSummary:
    table, sample_size = cohort.table, cohort.sample_size
    return CohortSummary(
        table.name,
        table.sha256,
        table.options,
        build_patient_flow(cohort),
        cohort.row_count,
        cohort.event_count,
        sample_size.patient_count,
        build_table_one(cohort),
        tuple(_redact_findings(cohort)),
        sample_size,
        {c.name: c.role for c in cohort.roles if c.role in STORED_ROLES} or UNSET,
    )


def _redact_findings(cohort: Cohort) -> Iterator[Finding]:
    """The summary is stored in the model, so it must not disclose unused columns' values."""
    used = {*cohort.names, cohort.outcome.column.name}
    parse_findings = {note for note in cohort.table.findings if note.kind not in EXCLUDING_KINDS}
    for finding in cohort.findings:
        if finding in parse_findings and not used.issuperset(finding.columns):
            continue
        if redacted := _REDACTED_MESSAGES.get(finding.kind):
            finding = replace(finding, message=f"{quote_text(finding.columns[0])} {redacted}")
        yield finding


def build_patient_flow(cohort: Cohort) -> tuple[FlowStep, ...]:
    target = cohort.dataset.drop_zero_weight_rows().target
    row_count, event_count = len(target), int(target.is_event.sum())
    table = cohort.table
    merged_count = table.merge.merged_count if table.merge else 0
    exclusions = [
        FlowStep("Left out: no outcome recorded", cohort.unlabeled_count),
        FlowStep("Left out: copies of other rows", cohort.duplicate_count),
    ]
    merge_step = FlowStep("Merged into the first row of the same record", merged_count)
    has_frequency = any(column.role == "frequency" for column in cohort.roles)
    return (
        FlowStep("Rows in the file", table.row_count + table.ineligible_count + merged_count),
        *([merge_step] if merged_count else []),
        *(FlowStep(*step) for step in list_exclusion_steps(table)),
        *(step for step in exclusions if step.row_count),
        FlowStep(
            "Patients that the rows stand for" if has_frequency else "Rows analysed", row_count
        ),
        FlowStep("With the event", event_count),
        FlowStep("Without the event", row_count - event_count),
    )


def build_table_one(cohort: Cohort) -> TableOne:
    dataset = cohort.dataset.drop_zero_weight_rows()
    is_event = dataset.target.is_event
    groups = {"All": np.ones_like(is_event), "With the event": is_event, "Without": ~is_event}
    headings = [f"{name} (n = {mask.sum():,})" for name, mask in groups.items()]
    rows: list[tuple[str, ...]] = []
    for column, values in zip(cohort.predictors[:MAX_PREDICTORS], dataset.values.T, strict=False):
        is_present = ~np.isnan(values)
        missing = (
            _format_proportion(int((~is_present).sum()), len(values))
            if not is_present.all()
            else "0"
        )
        rows += _describe_column(
            column, [values[mask & is_present] for mask in groups.values()], missing
        )
    omitted_count = max(0, len(cohort.predictors) - MAX_PREDICTORS)
    return TableOne(("Predictor", *headings, "Missing"), tuple(rows), omitted_count)


def _describe_column(column: Column, groups: list[Floats], missing: str) -> list[tuple[str, ...]]:
    if column.kind == "number":
        unit = f", {column.unit}" if column.unit else ""
        return [(f"{column.title}{unit}, median (IQR)", *map(_format_quartiles, groups), missing)]
    counts = [np.bincount(codes.astype(int), minlength=len(column.categories)) for codes in groups]
    top_codes = np.sort(np.argsort(-counts[0], kind="stable")[:MAX_CATEGORIES])
    if len(top_codes) == 2:  # The second row is redundant.
        top_codes = (
            top_codes[:1]
            if column.get_value_label(column.categories[0]).lower() == "yes"
            else top_codes[1:]
        )
    return [
        (
            f"{column.title}: {column.get_value_label(column.categories[code])}",
            *(_format_proportion(group[code], int(group.sum())) for group in counts),
            missing if code == top_codes[0] else "",
        )
        for code in top_codes
    ]


def _format_proportion(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.0%})" if total else "–"


def _format_quartiles(values: Floats) -> str:
    if not len(values):
        return "–"
    low, median, high = (
        f"{q:,.0f}" if 1000 <= abs(q) < 1e15 else f"{q:.4g}"
        for q in np.quantile(values, [0.25, 0.5, 0.75])
    )
    return f"{median} ({low} to {high})"
