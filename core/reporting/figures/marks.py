"""Shared Plotly traces: lines with confidence bands, dots with error bars, reference lines."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from ...evidence.results import Curve, Estimate
from ...formatting import truncate_text
from ..escaping import escape_plotly
from .theme import MODEL_COLOUR, REFERENCE_COLOUR, make_figure, make_rgba

PERCENT_TICKS = ".2~%"
PERCENT_AXIS = {"tickformat": PERCENT_TICKS, "range": [-0.01, 1.01]}
# Fits the data, but neither autoranging nor zooming out passes 0% or 100%.
BOUNDED_PERCENT_AXIS = {"tickformat": PERCENT_TICKS, "minallowed": 0, "maxallowed": 1}
_MAX_LABEL_LENGTH = 34


def format_label(text: str) -> str:
    """Truncate and escape `text` for a tick or a legend."""
    return escape_plotly(truncate_text(text, _MAX_LABEL_LENGTH))


def add_line(
    figure: go.Figure,
    curve: Curve,
    name: str = "",
    colour: str = MODEL_COLOUR,
    *,
    hover: str = "%{x:.0%}, %{y:.0%}",
    dash: str = "solid",
    band: bool = True,
) -> None:
    if band and curve.low:
        figure.add_scatter(
            x=curve.x + curve.x[::-1],
            y=curve.low + curve.high[::-1],
            mode="none",
            fill="toself",
            fillcolor=make_rgba(colour),
            hoverinfo="skip",
            showlegend=False,
        )
    figure.add_scatter(
        x=curve.x,
        y=curve.y,
        mode="lines",
        name=name,
        showlegend=bool(name),
        line={"color": colour, "width": 2.5 if dash == "solid" else 1.8, "dash": dash},
        hovertemplate=f"{hover}<extra>{name}</extra>",
    )


def add_reference_line(
    figure: go.Figure, x: Sequence[float], y: Sequence[float], name: str = ""
) -> None:
    line = {"color": REFERENCE_COLOUR, "width": 1, "dash": "dot"}
    figure.add_scatter(
        x=x, y=y, mode="lines", line=line, name=name, showlegend=bool(name), hoverinfo="skip"
    )


def make_error_bars(estimates: Sequence[Estimate], colour: str = MODEL_COLOUR) -> dict[str, Any]:
    def get_distance(start: float | None, end: float | None) -> float | None:
        return None if start is None or end is None else end - start

    return {
        "array": [get_distance(point.estimate, point.high) for point in estimates],
        "arrayminus": [get_distance(point.low, point.estimate) for point in estimates],
        "color": make_rgba(colour, 0.6),
        "thickness": 1.6,
        "width": 0,
    }


def get_curve_estimates(curve: Curve) -> list[Estimate]:
    return list(map(Estimate, curve.y, curve.low, curve.high, strict=True))


def make_dot_plot(labels: Sequence[str], x_title: str, **x_axis: Any) -> go.Figure:
    """One row per label, positioned by index so that duplicate or numeric labels work."""
    y_axis = {
        "tickvals": list(range(len(labels))),
        "ticktext": [format_label(text) for text in labels],
        "range": [len(labels) - 0.4, -0.6],
        "fixedrange": True,
    }
    x_axis["tickangle"] = 0
    return make_figure(x_title, height=100 + 28 * len(labels), xaxis=x_axis, yaxis=y_axis)


def add_dots(
    figure: go.Figure,
    estimates: Sequence[Estimate],
    name: str = "",
    colour: str = MODEL_COLOUR,
    *,
    hover: str = "%{x:.3f}",
    offset: float = 0.0,
) -> None:
    figure.add_scatter(
        x=[point.estimate for point in estimates],
        y=[row + offset for row in range(len(estimates))],
        error_x=make_error_bars(estimates, colour),
        mode="markers",
        marker={"color": colour, "size": 9},
        name=name,
        showlegend=bool(name),
        hovertemplate=f"{hover}<extra>{name}</extra>",
    )
