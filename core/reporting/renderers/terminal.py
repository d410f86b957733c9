"""Results as plain text for the command line."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import pandas as pd

from ...data.roles import ROLE_LABELS
from ...evidence.results import Evidence
from ...formatting import format_count
from ...model.record import ModelRecord
from ..conclusions import collect_caveats, describe_cost, describe_sample_counts, make_conclusions
from ..number_formatting import METRICS, format_metric

LINE_WIDTH = 100


def render_inspection(inspection: Mapping[str, Any]) -> str:
    event_count = inspection["events"]
    events = "" if event_count is None else f", {format_count(event_count, 'event')}"
    headings = ["name", "kind", "missing", "role", "label", "unit"]
    columns = pd.DataFrame(inspection["columns"])[headings]
    columns["role"] = columns["role"].map(ROLE_LABELS).str.lower()
    counts = format_count(inspection["rows"], "row")
    if inspection["patients"] != inspection["rows"]:
        counts += f", {format_count(inspection['patients'], 'patient')}"
    lines = [counts + events, "", columns.to_string(index=False)]
    return "\n".join(lines + render_finding_lines(inspection["findings"]))


def render_training_summary(model: ModelRecord, findings: Any) -> str:
    names = ", ".join(column.name for column in model.predictors)
    candidate_count = len(model.development.candidates)
    selected = f"Predictors ({len(model.predictors)} of {candidate_count}): {names}"
    lines = render_evidence_lines(model.evidence, model.outcome.label)
    notes = [
        fill(text, LINE_WIDTH)
        for text in (selected, describe_cost(model), *collect_caveats(model))
        if text
    ]
    return "\n".join([*lines, "", *notes, *render_finding_lines(findings)])


def render_evidence_lines(evidence: Evidence, event: str) -> list[str]:
    metrics_by_model = {"Model": evidence.metrics, "Baseline": evidence.baseline_metrics}
    table = {
        heading: {
            METRICS[key].name: format_metric(metrics, key) for key in METRICS if key in metrics
        }
        for heading, metrics in metrics_by_model.items()
        if metrics
    }
    conclusions = make_conclusions(evidence, event)
    lines = [fill(conclusion.claim + conclusion.detail, LINE_WIDTH) for conclusion in conclusions]
    counts = describe_sample_counts(evidence)
    caption = f"Checked on patients the model had not seen ({counts}); 95% intervals:"
    return [*lines, "", caption, pd.DataFrame(table).fillna("").to_string()]


def render_finding_lines(findings: Sequence[Mapping[str, Any]]) -> list[str]:
    lines = [
        fill(finding["message"], LINE_WIDTH, initial_indent="- ", subsequent_indent="  ")
        for finding in findings
    ]
    return ["", "Findings:", *lines] if lines else []
