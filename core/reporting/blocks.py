"""Report blocks (titled charts and tables) of performance, shared by the app and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import plotly.graph_objects as go

from ..evidence.comparators import MIN_GROUPS_PER_CLASS
from ..evidence.decisions import find_nearest_threshold, lookup_confusion_matrix
from ..evidence.results import (
    Comparator,
    ConfusionMatrix,
    Estimate,
    Evidence,
    SubgroupAnalysis,
    describe_baseline,
)
from .conclusions import describe_score_comparison
from .figures import performance as figures
from .figures.model import plot_subgroups
from .number_formatting import (
    METRICS,
    PRESET_NAMES,
    format_estimate_with_interval,
    format_metric,
    format_precise_percent,
    format_signed,
)

_RARE_EVENT_RATE = 0.03  # Below this, counts per 100 are too coarse.
THRESHOLD_METRICS = ("sensitivity", "specificity", "precision", "negative_predictive_value")
_SUBGROUP_METRICS = ("auc", "sensitivity", "specificity", "observed_to_expected")


@dataclass(frozen=True)
class ReportBlock:
    """Text fields are unescaped and may contain user input; renderers must escape them."""

    title: str
    caption: str = ""
    figure: go.Figure | None = None
    rows: list[dict[str, str]] = field(default_factory=list)


def make_overview_blocks(evidence: Evidence, event: str) -> list[ReportBlock]:
    def format_metrics(*keys: str) -> str:
        sentences = (f"{METRICS[key].name} {format_metric(evidence.metrics, key)}." for key in keys)
        return " ".join(sentences)

    baseline = ""
    if evidence.baseline:
        method = describe_baseline(evidence.baseline.name)
        baseline = f" The baseline is {method} on every predictor."
    calibration = ("calibration_slope", "calibration_intercept", "observed_to_expected", "brier")
    return [
        ReportBlock(
            "ROC curve",
            f"The nearer the top left corner, the better. {format_metrics('auc')}{baseline}",
            figures.plot_roc(evidence.roc, evidence.baseline),
        ),
        ReportBlock(
            "Calibration",
            f"On the diagonal, risks mean what they say. {format_metrics(*calibration)}",
            figures.plot_calibration(evidence),
        ),
        ReportBlock(
            "Risks by outcome",
            "The less the two groups overlap, the more the model tells you.",
            figures.plot_risk_histogram(evidence, event),
        ),
        ReportBlock(
            "Precision and recall",
            "How often a flag is right, as more events are caught. "
            f"{format_metrics('average_precision')}",
            figures.plot_precision_recall(evidence),
        ),
    ]


def find_preset(thresholds: Mapping[str, float], threshold: float) -> str | None:
    presets = ("balanced", "rule-out", "rule-in")
    return next((name for name in presets if thresholds.get(name) == threshold), None)


@dataclass(frozen=True)
class OperatingPoint:
    """Counts at `threshold`. With `estimate_name`, they are a preset's and not the curve's."""

    threshold: float
    confusion: ConfusionMatrix
    estimate_name: str = ""

    @property
    def label(self) -> str:
        suffix = f" ({self.estimate_name})" if self.estimate_name else ""
        return format_precise_percent(self.threshold) + suffix


def get_curve_point(evidence: Evidence, threshold: float) -> OperatingPoint:
    """Return the point of `evidence.by_threshold` nearest to `threshold`."""
    table = evidence.by_threshold
    return OperatingPoint(
        find_nearest_threshold(table, threshold),
        lookup_confusion_matrix(table, threshold, evidence.event_count, evidence.patient_count),
    )


def get_preset_point(
    evidence: Evidence, thresholds: Mapping[str, float], preset: str
) -> OperatingPoint:
    return OperatingPoint(thresholds[preset], evidence.presets[preset], get_estimate_name(evidence))


def get_estimate_name(evidence: Evidence) -> str:
    """Name the figures for which each patient's threshold was learned on other patients."""
    return "nested estimate" if evidence.fold_count else "held-out estimate"


def describe_threshold(preset: str | None) -> str:
    if preset is None:
        return (
            "This threshold was picked by hand with these results in view, so its figures are "
            "slightly optimistic."
        )
    objectives = {
        "rule-out": "catch at least 95% of events",
        "balanced": "weigh sensitivity and specificity equally",
        "rule-in": "clear at least 95% of patients without the event",
    }
    return f"This preset aims to {objectives[preset]}."


def make_threshold_blocks(
    evidence: Evidence, point: OperatingPoint, event: str
) -> list[ReportBlock]:
    total = 100 if evidence.event_rate >= _RARE_EVENT_RATE else 1000
    counts = figures.scale_confusion_counts(point.confusion, evidence.event_rate, total)
    tp, fn, fp, _ = counts
    population = "in the population" if evidence.prevalence else "like these"
    return [
        ReportBlock(
            f"Per {total:,} patients",
            f"Of {total:,} patients {population}, {tp + fn} have {event}. At a threshold of "
            f"{point.label} the model flags {tp + fp}: it catches {tp}, "
            f"misses {fn} and flags {fp} needlessly.",
            figures.plot_icon_array(counts),
        ),
        ReportBlock(
            "Decision curve",
            "Events caught per patient, less false alarms weighted by the threshold. The model "
            "is worth using at thresholds where it lies above treating everyone and no one.",
            figures.plot_decision_curve(evidence, point.threshold),
        ),
    ]


def make_confusion_table(evidence: Evidence, point: OperatingPoint, event: str) -> ReportBlock:
    confusion = point.confusion
    rows = [
        {"Call": prediction, f"With {event}": f"{events:,}", f"Without {event}": f"{non_events:,}"}
        for prediction, events, non_events in (
            ("Flagged", confusion.true_positives, confusion.false_positives),
            ("Cleared", confusion.false_negatives, confusion.true_negatives),
        )
    ]
    caption = (
        "These are the study's own patients. Predictive values refer to the stated prevalence, so "
        "they cannot be read from these counts."
    ) * bool(evidence.prevalence)
    return ReportBlock(f"Confusion matrix at {point.label}", caption, rows=rows)


def make_preset_table(evidence: Evidence, thresholds: Mapping[str, float]) -> ReportBlock:
    rows = [
        _make_threshold_row(title, get_preset_point(evidence, thresholds, preset))
        for preset, title in PRESET_NAMES.items()
    ]
    caption = (
        "Each patient was judged at a threshold learned without them. In cross-validation each "
        "fold learns its own, so these figures can differ from those at one fixed threshold."
    )
    return ReportBlock(f"Presets: {get_estimate_name(evidence)}", caption, rows=rows)


def make_manual_threshold_table(point: OperatingPoint) -> ReportBlock:
    return ReportBlock("At a fixed threshold", rows=[_make_threshold_row("Picked by hand", point)])


def _make_threshold_row(title: str, point: OperatingPoint) -> dict[str, str]:
    return {"Threshold": f"{title}, {format_precise_percent(point.threshold)}"} | {
        METRICS[name].name: format_metric(point.confusion.metrics, name)
        for name in THRESHOLD_METRICS
    }


def make_metric_table(evidence: Evidence) -> ReportBlock:
    columns = {"This model": evidence.metrics}
    caption = "With 95% intervals. Calls are made at the balanced threshold."
    if evidence.baseline:
        columns[evidence.baseline.name] = evidence.baseline_metrics
        differences = ", ".join(
            f"{METRICS[name].name} {format_estimate_with_interval(difference, format_signed)}"
            for name, difference in evidence.baseline.differences.items()
        )
        caption += (
            f" The baseline is {describe_baseline(evidence.baseline.name)} on every predictor, "
            f"validated on the same folds. This model minus it: {differences}."
        )
    rows = [
        {"Measure": metric.name}
        | {title: format_metric(metrics, name) for title, metrics in columns.items()}
        | {"Meaning": metric.description}
        for name, metric in METRICS.items()
    ]
    return ReportBlock("All measures", caption, rows=rows)


def make_subgroup_block(subgroups: SubgroupAnalysis, evidence: Evidence) -> ReportBlock:
    def format_cells(metrics: Mapping[str, Estimate]) -> Sequence[str]:
        if not metrics:
            return ["Too few to judge", "", "", ""]
        return [format_metric(metrics, name) for name in _SUBGROUP_METRICS]

    headings = [METRICS[name].name for name in _SUBGROUP_METRICS]
    rows = [
        {
            "Group": group.label,
            "Patients": f"{group.patient_count:,}",
            "Events": "withheld" if group.event_count is None else f"{group.event_count:,}",
        }
        | dict(zip(headings, format_cells(group.metrics), strict=True))
        for group in subgroups.groups
    ]
    has_metrics = any(group.metrics for group in subgroups.groups)
    return ReportBlock(
        f"By {subgroups.title}",
        f"At the balanced threshold. A group needs {MIN_GROUPS_PER_CLASS} patients with the "
        f"event and {MIN_GROUPS_PER_CLASS} without to be judged. "
        "Among many groups, some differ by chance alone.",
        plot_subgroups(subgroups, evidence.metrics["auc"].estimate) if has_metrics else None,
        rows,
    )


def make_score_block(score: Comparator) -> ReportBlock:
    figure = figures.plot_roc(score.model_roc, score)
    return ReportBlock(f"Against {score.name}", describe_score_comparison(score), figure)
