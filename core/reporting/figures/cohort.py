"""Charts of a cohort before any model is fitted."""

import numpy as np
import plotly.graph_objects as go

from ...data.cohort import Cohort
from ..escaping import escape_plotly
from .theme import (
    EVENT_COLOUR,
    GRID_COLOUR,
    MODEL_COLOUR,
    NO_EVENT_COLOUR,
    REFERENCE_COLOUR,
    make_figure,
)

BIN_COUNT = 20
MAX_HEATMAP_BINS = 400
MAX_HEATMAP_FEATURES = 40


def plot_distribution(cohort: Cohort, index: int) -> go.Figure:
    """Histogram of one predictor, normalised within each outcome class."""
    column, values = cohort.predictors[index], cohort.dataset.values[:, index]
    is_known = ~np.isnan(values) & (cohort.target.sample_weight > 0)
    values, y = values[is_known], cohort.target.labels[is_known]
    levels, bin_indices = np.unique(values, return_inverse=True)
    is_binned = column.kind == "number" and len(levels) > BIN_COUNT
    if is_binned:
        # Outliers are clipped into the outer bins so that they do not stretch the axis.
        low, high = np.quantile(values, [0.005, 0.995])
        width = (high - low) / BIN_COUNT or 1.0
        width = np.ceil(width) if not (levels % 1).any() else width
        bin_indices = ((np.clip(values, low, high) - low) // width).astype(np.intp)
        levels = low + width * (np.arange(bin_indices.max() + 1) + 0.5)
    title = escape_plotly(column.title_with_unit)
    figure = make_figure(title, "Share of the group", height=280, uirevision=title)
    figure.update_layout(barmode="overlay" if is_binned else "group", yaxis_tickformat=".0%")
    positions = levels.tolist()
    if column.kind == "category":
        categories = [column.categories[int(code)] for code in levels]
        positions = [escape_plotly(column.get_value_label(category)) for category in categories]
        figure.update_xaxes(type="category")
    classes = [(0, "Without the event", NO_EVENT_COLOUR), (1, "With it", EVENT_COLOUR)]
    for outcome, name, colour in classes:
        counts = np.bincount(bin_indices[y == outcome], minlength=len(levels))
        figure.add_bar(
            x=positions,
            y=(counts / (counts.sum() or 1)).tolist(),
            name=name,
            marker={"color": colour, "opacity": 0.6 if is_binned else 0.85},
        )
    return figure.update_layout(bargap=0.05 if is_binned else 0.25)


def plot_missing_values(cohort: Cohort) -> go.Figure:
    """Heatmap of missing values in the least complete predictors, sorted by outcome."""
    is_missing = np.isnan(cohort.dataset.values)
    rates = is_missing.mean(axis=0)
    ranked = np.argsort(-rates, kind="stable")[:MAX_HEATMAP_FEATURES]
    plotted = ranked[rates[ranked] > 0]
    ordered = is_missing[:, plotted][np.argsort(cohort.target.labels, kind="stable")]
    chunks = np.array_split(ordered, min(MAX_HEATMAP_BINS, cohort.row_count))
    bin_means = [chunk.mean(axis=0) for chunk in chunks]
    labels = [escape_plotly(f"{cohort.predictors[i].title} ({rates[i]:.1%}) ") for i in plotted]
    figure = make_figure(height=90 + 26 * len(plotted), uirevision=cohort.table.sha256)
    figure.add_heatmap(
        z=np.transpose(bin_means).round(2).tolist(),
        zmin=0,
        zmax=1,
        colorscale=[[0, GRID_COLOUR], [1, MODEL_COLOUR]],
        showscale=False,
        ygap=4,
        hovertemplate="%{z:.0%} missing here<extra></extra>",
    )
    boundary = len(bin_means) * (1 - cohort.event_count / cohort.row_count) - 0.5
    figure.add_vline(boundary, line={"color": REFERENCE_COLOUR, "width": 2})
    figure.update_xaxes(
        tickvals=[boundary / 2, (boundary + len(bin_means)) / 2],
        ticktext=["Without the event", "With the event"],
        showgrid=False,
    )
    return figure.update_yaxes(
        tickvals=list(range(len(plotted))), ticktext=labels, autorange="reversed", showgrid=False
    )
