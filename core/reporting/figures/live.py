"""The ROC and learning curves of a run in progress, drawn from its events."""

from collections import defaultdict
from collections.abc import Sequence

import plotly.graph_objects as go

from ...classifiers.base import EpochMetrics
from ...execution.events import FoldValidated, NetworkEpoch
from .performance import plot_roc_curves
from .theme import EVENT_COLOUR, MODEL_COLOUR, make_figure


def plot_held_out_roc(folds: Sequence[FoldValidated]) -> go.Figure:
    """The latest pooled ROC curve with its 95% interval, beside the baseline's."""
    curves = {}
    # The first folds may contain only one class.
    if folds and folds[-1].auc.estimate is not None:
        curves = {"This model": folds[-1].roc, "Baseline": folds[-1].baseline_roc}
    figure = plot_roc_curves(curves, dashed="Baseline")
    figure.layout.update(
        height=260,
        margin_t=12,
        legend={"orientation": "v", "x": 1, "xanchor": "right", "y": 0.03, "font_size": 12},
        xaxis_dtick=0.25,
        yaxis_dtick=0.25,
    )
    return figure


def plot_learning_curves(events: Sequence[NetworkEpoch], metric: str) -> go.Figure:
    """Each fold's "loss" or "accuracy" on its training rows and its early-stopping rows."""
    by_fold: defaultdict[int, list[EpochMetrics]] = defaultdict(list)
    for event in events:
        by_fold[event.fold].append(event.epoch)
    figure = make_figure("Epoch", metric.capitalize(), height=270, showlegend=True)
    for split, colour in (("training", MODEL_COLOUR), ("validation", EVENT_COLOUR)):
        # None breaks the line between folds.
        points = [epoch for epochs in by_fold.values() for epoch in (*epochs, None)]
        figure.add_scatter(
            x=[epoch and epoch.number for epoch in points],
            y=[epoch and getattr(epoch, f"{split}_{metric}") for epoch in points],
            name="Training" if split == "training" else "Validation (when to stop)",
            mode="lines",
            line={"color": colour, "width": 1.3},
        )
    figure.layout.xaxis.showticklabels = bool(events)
    figure.layout.yaxis.update(
        tickformat=".0%" if metric == "accuracy" else None, showticklabels=bool(events)
    )
    return figure
