"""Charts of discrimination, calibration, clinical utility and search convergence."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from ...evidence.decisions import compute_treat_all_benefit
from ...evidence.intervals import make_curve
from ...evidence.results import Comparator, ConfusionMatrix, Curve, Evidence
from ..escaping import escape_plotly
from .marks import (
    BOUNDED_PERCENT_AXIS,
    PERCENT_AXIS,
    PERCENT_TICKS,
    add_line,
    add_reference_line,
    format_label,
    get_curve_estimates,
    make_error_bars,
)
from .theme import BASELINE_COLOUR, EVENT_COLOUR, NO_EVENT_COLOUR, PALETTE, make_figure, make_rgba

_ROC_HOVER = "Flags %{y:.0%} with the event and %{x:.0%} without"


def plot_roc(roc: Curve, comparator: Comparator | None = None) -> go.Figure:
    figure = _make_roc_axes()
    if comparator:
        name = format_label(comparator.name)
        add_line(figure, comparator.roc, name, BASELINE_COLOUR, hover=_ROC_HOVER, dash="dash")
    add_line(figure, roc, "This model", hover=_ROC_HOVER)
    return figure


def plot_roc_curves(curves: Mapping[str, Curve], dashed: str = "") -> go.Figure:
    figure = _make_roc_axes(height=380 + 10 * len(curves))
    for index, (name, curve) in enumerate(curves.items()):
        colour = BASELINE_COLOUR if name == dashed else get_palette_colour(index)
        dash = "dash" if name == dashed else "solid"
        add_line(figure, curve, escape_plotly(name), colour, hover=_ROC_HOVER, dash=dash)
    return figure


def get_palette_colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def _make_roc_axes(height: int = 360) -> go.Figure:
    titles = "False alarms (1 − specificity)", "Sensitivity"
    figure = make_figure(*titles, height=height, xaxis=PERCENT_AXIS, yaxis=PERCENT_AXIS)
    add_reference_line(figure, [0, 1], [0, 1])
    return figure


def plot_precision_recall(evidence: Evidence) -> go.Figure:
    titles = "Sensitivity (recall)", "Positive predictive value"
    figure = make_figure(*titles, xaxis=PERCENT_AXIS, yaxis=PERCENT_AXIS)
    add_reference_line(figure, [0, 1], [evidence.event_rate] * 2, "Chance")
    hover = "Catching %{x:.0%}, %{y:.0%} of flags are right"
    add_line(figure, evidence.precision_recall, "This model", hover=hover)
    return figure


def plot_calibration(evidence: Evidence) -> go.Figure:
    smooth, grouped = evidence.calibration.smooth, evidence.calibration.binned
    values = [*smooth.x, *smooth.y, *grouped.x, *grouped.high]
    max_risk = min(1.0, 1.1 * max(value or 0 for value in values))
    axis = {"tickformat": PERCENT_TICKS, "range": [-0.01 * max_risk, 1.01 * max_risk]}
    figure = make_figure("Predicted risk", "Share who had the event", xaxis=axis, yaxis=axis)
    hover = "Predicted %{x:.1%}, observed %{y:.1%}"
    add_reference_line(figure, [0, 1], [0, 1], "Ideal")
    add_line(figure, smooth, "Smoothed", hover=hover)
    figure.add_scatter(
        x=grouped.x,
        y=grouped.y,
        error_y=make_error_bars(get_curve_estimates(grouped), BASELINE_COLOUR),
        mode="markers",
        marker={"color": BASELINE_COLOUR, "size": 7},
        name="Groups",
        hovertemplate=f"{hover}<extra></extra>",
    )
    return figure


def plot_risk_histogram(evidence: Evidence, event: str) -> go.Figure:
    histogram, axis = evidence.risk_histogram, BOUNDED_PERCENT_AXIS
    edges = np.array(histogram.edges)
    figure = make_figure("Predicted risk", "Share of each group", xaxis=axis, yaxis=axis)
    for name, counts, colour in (
        (f"Without {format_label(event)}", histogram.non_event_counts, NO_EVENT_COLOUR),
        (f"With {format_label(event)}", histogram.event_counts, EVENT_COLOUR),
    ):
        figure.add_bar(
            x=((edges[:-1] + edges[1:]) / 2).tolist(),
            y=[count / max(1, sum(counts)) for count in counts],
            customdata=counts,
            name=name,
            marker={"color": colour, "line": {"width": 0}},
            hovertemplate="%{customdata:,} patients<extra></extra>",
        )
    return figure


def plot_decision_curve(evidence: Evidence, threshold: float) -> go.Figure:
    rate, curve = evidence.event_rate, evidence.net_benefit
    useful_thresholds = [x for x, y in zip(curve.x, curve.y, strict=True) if y and y > 0.02 * rate]
    x_max = min(0.95, 1.2 * max(*useful_thresholds, threshold, rate))
    figure = make_figure(
        "Threshold risk",
        "Net benefit",
        xaxis={"tickformat": PERCENT_TICKS, "range": [0, x_max]},
        yaxis={"range": [-0.12 * rate, 1.08 * rate]},
    )
    hover = "At %{x:.1%}: %{y:.3f}"
    treat_all = make_curve(curve.x, compute_treat_all_benefit(rate, np.array(curve.x)))
    add_reference_line(figure, [0, 1], [0, 0], "Treat no one")
    add_line(figure, treat_all, "Treat everyone", EVENT_COLOUR, hover=hover, dash="dot")
    if evidence.baseline and (benefit := evidence.baseline.net_benefit):
        name = evidence.baseline.name
        add_line(figure, benefit, name, BASELINE_COLOUR, hover=hover, dash="dash", band=False)
    add_line(figure, curve, "This model", hover=hover)
    add_reference_line(figure, [threshold] * 2, [-1, 1])
    return figure


def scale_confusion_counts(confusion: ConfusionMatrix, event_rate: float, total: int) -> list[int]:
    """Return TP, FN, FP and TN, scaled to integers that sum to `total`."""

    def split_count(count: int, first: float, second: float) -> list[int]:
        first_count = round(count * first / max(1, first + second))
        return [first_count, count - first_count]

    events = (confusion.true_positives, confusion.false_negatives)
    non_events = (confusion.false_positives, confusion.true_negatives)
    # Splitting by outcome first keeps the event count constant across thresholds.
    event_count, non_event_count = split_count(total, event_rate, 1 - event_rate)
    return [*split_count(event_count, *events), *split_count(non_event_count, *non_events)]


def plot_icon_array(counts: Sequence[int]) -> go.Figure:
    """`counts` is the result of `scale_confusion_counts`."""
    total = sum(counts)
    side = math.ceil(math.sqrt(total))
    hidden = {"visible": False, "fixedrange": True}
    figure = make_figure(
        height=360,
        xaxis=hidden | {"range": [-0.7, side - 0.3], "constrain": "domain"},
        yaxis=hidden | {"range": [side - 0.3, -0.7], "scaleanchor": "x"},
        legend={"orientation": "v", "x": 1, "y": 0.5, "yanchor": "middle", "itemclick": False},
    )
    categories = (
        ("caught", EVENT_COLOUR, True),
        ("missed", EVENT_COLOUR, False),
        ("flagged needlessly", NO_EVENT_COLOUR, True),
        ("rightly cleared", NO_EVENT_COLOUR, False),
    )
    start = 0
    for count, (name, colour, flagged) in zip(counts, categories, strict=True):
        # The NaN position keeps an empty category in the legend.
        positions, start = np.append(start + np.arange(count), np.nan), start + count
        fill = colour if flagged else make_rgba(colour, 0.08)
        outline = {"color": colour, "width": 16 / side}
        figure.add_scatter(
            x=positions % side,
            y=positions // side,
            mode="markers",
            name=f"<b>{count}</b> {name}",
            marker={"size": 160 / side, "color": fill, "line": outline},
            hoverinfo="skip",
        )
    return figure


def plot_convergence(curves: Mapping[str, Curve]) -> go.Figure:
    height = 390 + 10 * len(curves)
    figure = make_figure("Candidates tried", "Search score (lower is better)", height=height)
    for index, (name, curve) in enumerate(curves.items()):
        add_line(figure, curve, escape_plotly(name), get_palette_colour(index), hover="%{y:.4f}")
    return figure
