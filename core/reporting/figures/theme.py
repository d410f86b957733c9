"""Shared chart colours and layout. Transparent backgrounds suit light and dark themes."""

from typing import Any

import plotly.graph_objects as go

MODEL_COLOUR = "#1F8A9E"
BASELINE_COLOUR = "#8A93A0"
EVENT_COLOUR = "#D9622B"
NO_EVENT_COLOUR = "#4C86C6"
REFERENCE_COLOUR = "rgba(128, 136, 148, 0.7)"
GRID_COLOUR = "rgba(128, 136, 148, 0.18)"
TRANSPARENT = "rgba(0, 0, 0, 0)"
PALETTE = (
    MODEL_COLOUR,
    EVENT_COLOUR,
    "#8E6BC8",
    "#C99A12",
    NO_EVENT_COLOUR,
    "#CC6699",
    "#4E9F50",
    "#A9744F",
    "#5BB8D4",
    "#8C9A2B",
)
FONT = "'Source Sans', 'Source Sans Pro', system-ui, sans-serif"

# Plotly's own toolbar would offer to upload the chart.
PLOTLY_CONFIG = {"displaylogo": False, "showSendToCloud": False, "responsive": True}


def make_rgba(colour: str, opacity: float = 0.16) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red}, {green}, {blue}, {opacity})"


def make_figure(
    x_title: str = "", y_title: str = "", *, height: int = 360, **layout: Any
) -> go.Figure:
    """Return an empty figure. The caller's page sets the text colour."""
    axis = {
        "gridcolor": GRID_COLOUR,
        "linecolor": GRID_COLOUR,
        "zeroline": False,
        "automargin": True,
    }
    defaults: dict[str, Any] = {
        "template": {"layout": {}},
        "height": height,
        "margin": {"l": 8, "r": 16, "t": 32, "b": 8},
        "paper_bgcolor": TRANSPARENT,
        "plot_bgcolor": TRANSPARENT,
        "colorway": PALETTE,
        "font": {"family": FONT, "size": 13},
        "hovermode": "closest",
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
        "xaxis": axis | {"title": {"text": x_title, "standoff": 10, "font": {"size": 13}}},
        "yaxis": axis | {"title": {"text": y_title, "standoff": 10, "font": {"size": 13}}},
    }
    # Merged here, as `update_layout` takes twice as long as making the figure.
    merged = {key: defaults[key] | layout[key] for key in layout.keys() & defaults.keys()}
    return go.Figure(layout=defaults | layout | merged)
