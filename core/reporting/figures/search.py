"""Convergence charts of one stage's searches, with one trace per fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import quantiles
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ...arrays import Floats
from ...evidence.intervals import make_curve
from ...execution.events import FINAL_FOLD
from ...model.development_history import ConvergenceTrace, SwarmHistory
from .marks import add_line
from .theme import BASELINE_COLOUR, MODEL_COLOUR, PALETTE, make_figure, make_rgba

BEST_COLOUR = "#C99A12"
# Failed candidates cost far more than any other, and would flatten the chart.
MAX_SCALED_COST = 1.35
_POINT_COUNT = 30


def format_fold_name(fold: int) -> str:
    return "Final model" if fold == FINAL_FOLD else f"Fold {fold + 1}"


@dataclass(frozen=True)
class PopulationSummary:
    """A search on a scale that is common to all folds, whose raw costs are not comparable.

    The best cost maps to 0 and the initial median to 1. The square root is then taken, because
    most of a search is spent close to the best.
    """

    evaluation_counts: Floats  # (frames,)
    scaled_costs: Floats  # (4, frames): the best so far, and the population's three quartiles.
    cost_range: tuple[float, float]  # The costs that map to 0 and to MAX_SCALED_COST.


def summarize_population(swarm: SwarmHistory) -> PopulationSummary:
    costs, best_cost, rows = dict[int, float](), np.inf, []
    for frame in swarm.frames:
        costs |= {index: cost for index, _, cost, _ in frame.updates}
        best_cost = frame.best.cost if frame.best else best_cost
        rows.append([best_cost, *quantiles(costs.values(), method="inclusive")])
    gaps = np.array(rows).T - best_cost
    span = float(gaps[2, 0] or gaps.max() or 1)
    return PopulationSummary(
        np.array([frame.evaluation_count for frame in swarm.frames], dtype=float),
        np.sqrt((gaps / span).clip(0, MAX_SCALED_COST**2)),
        (best_cost, best_cost + span * MAX_SCALED_COST**2),
    )


def plot_population_convergence(folds: Sequence[PopulationSummary], budget: int) -> go.Figure:
    """Each fold's median, under the mean over folds of the quartiles and of the best cost."""
    first_count = min((fold.evaluation_counts[0] for fold in folds), default=budget)
    tick_digits = (1, 2, 5) if budget <= 10 * first_count else (1, 3)
    # Logarithmic, because a population does most of its converging in the first few batches.
    x_axis = {
        "type": "log",
        "range": np.log10([min(first_count, budget / 2) * 0.97, budget * 1.03]).tolist(),
        "tickvals": [digit * 10**power for power in range(7) for digit in tick_digits],
    }
    # The axis has no numbers, which could be read as performance.
    y_axis = {
        "tickvals": [0, 1],
        "ticktext": ["Best<br>found", "Typical<br>at start"],
        "range": [-0.06, MAX_SCALED_COST],
    }
    figure = _make_axes(x_axis, y_axis)
    if not folds:
        return figure
    last_count = max(fold.evaluation_counts[-1] for fold in folds)
    grid = np.geomspace(first_count, budget, _POINT_COUNT).round()
    counts = np.unique(grid.clip(max=last_count))
    # NaN where a running fold has not yet reached `counts`.
    aligned = np.array(
        [
            [np.interp(counts, fold.evaluation_counts, y, right=np.nan) for y in fold.scaled_costs]
            for fold in folds
        ]
    )
    best, low, median, high = np.nanmean(aligned, axis=0)
    # NaN breaks the line between folds.
    figure.add_scatter(
        x=[*counts.tolist(), None] * len(folds),
        y=np.pad(aligned[:, 2], ((0, 0), (0, 1)), constant_values=np.nan).ravel().round(3).tolist(),
        mode="lines",
        line={"color": make_rgba(BASELINE_COLOUR, 0.5), "width": 0.8},
        hoverinfo="skip",
        showlegend=False,
    )
    hover = "After %{x:,} candidates"
    population = make_curve(counts, np.array([median, low, high]))
    add_line(figure, population, "Median", hover=hover)
    add_line(figure, make_curve(counts, best), "Best", BEST_COLOUR, hover=hover)
    if len(counts) == 1:
        figure.update_traces(mode="markers", selector={"mode": "lines"})
    return figure


def plot_best_costs(traces: Sequence[ConvergenceTrace], budget: int) -> go.Figure:
    """For models from release 0.1.0, which recorded no population."""
    figure = _make_axes({"range": [0, budget * 1.01]}, {})
    figure.layout.yaxis.title.text = "Search score (lower is better)"
    for trace in traces:
        is_final = trace.fold == FINAL_FOLD
        colour = MODEL_COLOUR if is_final else PALETTE[1 + trace.fold % (len(PALETTE) - 1)]
        figure.add_scatter(
            x=trace.evaluations,
            y=trace.best_costs,
            name=format_fold_name(trace.fold),
            mode="lines" if len(trace.evaluations) > 1 else "markers",
            line={"shape": "hv", "color": colour, "width": 3 if is_final else 1.6},
            hovertemplate="Search score %{y:.4f} after %{x:,} candidates",
        )
    return figure


def _make_axes(x_axis: dict[str, Any], y_axis: dict[str, Any]) -> go.Figure:
    return make_figure(
        "Candidates tried",
        margin={"r": 22},
        showlegend=True,
        legend={"font": {"size": 12}, "traceorder": "normal"},
        xaxis=x_axis | {"showgrid": False, "tickformat": ",", "tickangle": 0},
        yaxis=y_axis,
    )
