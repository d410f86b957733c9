"""Charts of importance, effects, stability, subgroups, panels and diagnostics."""

import math
from collections.abc import Sequence

import plotly.graph_objects as go

from ...evidence.results import (
    EffectCurve,
    Estimate,
    Instability,
    LayerMetrics,
    MeanAttention,
    PanelMetrics,
    PredictorImportance,
    SubgroupAnalysis,
)
from ...formatting import format_count
from ...model.development_history import ParetoPoint
from ..escaping import escape_plotly
from ..number_formatting import (
    format_cost,
    format_estimate_with_interval,
    format_params,
    format_three_decimals,
)
from .marks import (
    BOUNDED_PERCENT_AXIS,
    PERCENT_TICKS,
    add_dots,
    add_line,
    add_reference_line,
    format_label,
    get_curve_estimates,
    make_dot_plot,
    make_error_bars,
)
from .theme import BASELINE_COLOUR, EVENT_COLOUR, MODEL_COLOUR, NO_EVENT_COLOUR, make_figure


def plot_importance(usages: Sequence[PredictorImportance]) -> go.Figure:
    figure = make_dot_plot([usage.title for usage in usages], "Fall in AUC when shuffled")
    add_reference_line(figure, [0, 0], [-1, len(usages)])
    for colour, in_model in ((MODEL_COLOUR, True), (BASELINE_COLOUR, False)):
        estimates = [
            usage.importance if usage.in_model == in_model else Estimate() for usage in usages
        ]
        add_dots(figure, estimates, colour=colour)
    return figure


def plot_selection_frequency(usages: Sequence[PredictorImportance], fold_count: int) -> go.Figure:
    titles = [usage.title for usage in usages]
    figure = make_dot_plot(
        titles, f"Folds that chose it, of {fold_count}", range=[0, fold_count], dtick=1
    )
    figure.add_bar(
        x=[usage.selected_fold_count for usage in usages],
        y=list(range(len(usages))),
        orientation="h",
        width=0.55,
        marker={
            "color": [MODEL_COLOUR if usage.in_model else BASELINE_COLOUR for usage in usages],
            "line_width": 0,
        },
        hovertemplate=f"%{{x}} of {fold_count}<extra></extra>",
    )
    return figure


def plot_effect(effect: EffectCurve, max_risk: float) -> go.Figure:
    """`max_risk` is the axis limit; use the same value to make effects comparable."""
    risk_axis = {"tickformat": PERCENT_TICKS, "range": [0, max_risk]}
    curve, margin = effect.risk, {"t": 10}
    if not effect.labels:
        unit = escape_plotly(effect.unit)
        figure = make_figure(unit, "Risk", height=210, yaxis=risk_axis, margin=margin)
        add_line(figure, curve, hover="%{x}: %{y:.1%}")
        return figure
    figure = make_dot_plot(effect.labels, "Risk", nticks=4, **risk_axis)
    add_dots(figure, get_curve_estimates(curve), hover="%{x:.1%}")
    figure.layout.height, figure.layout.margin.t = 210, margin["t"]
    return figure


def plot_instability(instability: Instability) -> go.Figure:
    spread = instability.spread
    max_risk = min(1.0, 1.05 * max(value or 0 for value in [*spread.x, *spread.high]))
    axis = BOUNDED_PERCENT_AXIS | {"range": [0, max_risk]}
    figure = make_figure("This model's risk", "Risk when repeated", xaxis=axis, yaxis=axis)
    add_reference_line(figure, [0, 1], [0, 1], "No change")
    add_line(figure, spread, "Median and middle 95% of repeats")
    return figure


def plot_subgroups(subgroups: SubgroupAnalysis, overall_auc: float | None) -> go.Figure:
    groups = subgroups.groups
    aucs = [group.metrics.get("auc", Estimate()) for group in groups]
    min_auc = min(0.5, *(auc.low or 0.5 for auc in aucs))
    figure = make_dot_plot([group.label for group in groups], "AUC", range=[min_auc - 0.01, 1.01])
    if overall_auc is not None:
        add_reference_line(figure, [overall_auc] * 2, [-1, len(groups)], "All patients")
    add_dots(figure, aucs)
    return figure


def plot_panels(panels: Sequence[PanelMetrics], auc: Estimate, size: int) -> go.Figure:
    """A point's `customdata` is its number of predictors."""
    has_costs = panels[0].cost is not None
    x = [panel.size if panel.cost is None else panel.cost for panel in panels]
    figure = make_figure(
        "Cost of the tests" if has_costs else "Number of predictors",
        "Validated AUC",
        xaxis={} if has_costs else {"tickvals": x},
    )
    if auc.estimate is not None:
        name = f"This model ({format_count(size, 'predictor')})"
        add_reference_line(figure, [min(x), max(x)], [auc.estimate] * 2, name)
    labels = [format_count(panel.size, "predictor") for panel in panels]
    _add_panels(figure, panels, x, [panel.size for panel in panels], labels, "Panel of each size")
    return figure


def plot_cost_panels(panels: Sequence[PanelMetrics], auc: Estimate, cost: float) -> go.Figure:
    """A point's `customdata` is its cost limit. `auc` and `cost` are the model's own."""
    limits = [panel.max_cost or 0.0 for panel in panels]
    # Nearly logarithmic, because prices span orders of magnitude, but defined at 0.
    unit = min(filter(None, limits), default=1.0)
    x = [math.asinh(limit / unit) for limit in limits]
    figure = make_figure(
        "Cost of the tests, at most (log scale)",
        "Validated AUC",
        xaxis={"tickvals": x, "ticktext": list(map(format_cost, limits)), "zeroline": False},
    )
    figure.add_scatter(
        x=[math.asinh(cost / unit)],
        y=[auc.estimate],
        mode="markers",
        marker={"color": EVENT_COLOUR, "size": 20, "symbol": "diamond-open", "line_width": 2},
        hoverinfo="skip",  # So that it never takes a click from a panel at the same position.
        name=f"This model (cost {format_cost(cost)})",
    )
    labels = [f"Cost up to {format_cost(limit)}" for limit in limits]
    _add_panels(figure, panels, x, limits, labels, "Best panel at each cost")
    return figure


def _add_panels(
    figure: go.Figure,
    panels: Sequence[PanelMetrics],
    x: Sequence[float],
    limits: Sequence[float],
    labels: Sequence[str],
    name: str,
) -> None:
    figure.add_scatter(
        x=x,
        y=[panel.auc.estimate for panel in panels],
        error_y=make_error_bars([panel.auc for panel in panels]),
        customdata=limits,
        hovertext=[
            f"{label}: AUC {format_estimate_with_interval(panel.auc, format_three_decimals)}"
            for label, panel in zip(labels, panels, strict=True)
        ],
        hovertemplate="%{hovertext}<extra></extra>",
        mode="lines+markers",
        marker={"color": MODEL_COLOUR, "size": 13},
        line={"color": MODEL_COLOUR, "width": 1.5},
        name=name,
    )


def plot_attention(attention: Sequence[MeanAttention], event: str) -> go.Figure:
    titles = [feature.title for feature in attention]
    figure = make_dot_plot(titles, "Share of attention", rangemode="tozero", **BOUNDED_PERCENT_AXIS)
    for name, estimates, colour, offset in (
        ("With", [feature.events for feature in attention], EVENT_COLOUR, -0.15),
        ("Without", [feature.non_events for feature in attention], NO_EVENT_COLOUR, 0.15),
    ):
        add_dots(
            figure,
            estimates,
            f"{name} {format_label(event)}",
            colour,
            hover="%{x:.1%}",
            offset=offset,
        )
    return figure


def plot_layer_errors(layers: Sequence[LayerMetrics]) -> go.Figure:
    figure = make_dot_plot([layer.name for layer in layers], "RMSE (lower is better)")
    add_dots(figure, [layer.rmse for layer in layers])
    return figure


def plot_pareto_front(trade_offs: Sequence[ParetoPoint]) -> go.Figure:
    min_rate = min(min(point.specificity, point.sensitivity) for point in trade_offs)
    axis = BOUNDED_PERCENT_AXIS | {"range": [max(0.0, min_rate - 0.1), 1.0]}
    figure = make_figure("Specificity in tuning", "Sensitivity in tuning", xaxis=axis, yaxis=axis)
    for name, is_selected, marker in (
        ("Not beaten on both", False, {"color": BASELINE_COLOUR, "size": 9}),
        ("Chosen", True, {"color": MODEL_COLOUR, "size": 15, "symbol": "diamond"}),
    ):
        points = [point for point in trade_offs if point.is_selected == is_selected]
        figure.add_scatter(
            x=[point.specificity for point in points],
            y=[point.sensitivity for point in points],
            hovertext=[escape_plotly(format_params(point.params)) for point in points],
            hovertemplate="%{hovertext}<extra></extra>",
            mode="markers",
            marker=marker,
            cliponaxis=False,
            name=name,
        )
    return figure
