"""Plotly charts that update in place, use the theme and make no external requests."""

from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
lazy from plotly.graph_objects import Figure

from pages.parts.server.asgi import get_plotly_url

_DEFAULT_HEIGHT = 360

_mount_chart = st.components.v2.component(
    "riskswarm_chart",
    js=(Path(__file__).parent / "assets" / "chart.js").read_text(encoding="utf-8"),
    isolate_styles=False,
)


def show_chart(
    figure: Figure, key: str, *, alt: str = "", height: int | None = None, clickable: bool = False
) -> dict[str, Any] | None:
    """Render `figure`; `alt` is its screen-reader description.

    Zoom state persists until the figure's `layout.uirevision` changes. A `clickable` chart
    returns the point just clicked, once: its trace, index, x, y and customdata.
    """
    height = height or figure.layout.height or _DEFAULT_HEIGHT
    data = {
        "library": get_plotly_url(),
        "figure": figure.to_json(),
        "height": height,
        "alt": alt or key.replace("_", " "),
        "clickable": clickable,
    }
    return _mount_chart(key=key, data=data, height=height, on_clicked_change=lambda: None).get(
        "clicked"
    )


def show_chart_heading(title: str, caption: str) -> DeltaGenerator:
    """Return the container in which the chart follows its heading."""
    container = st.container(gap=None)
    container.subheader(title, anchor=False)
    container.caption(caption)
    return container


def preload_plotly() -> None:
    """Load Plotly in the browser early, to cut the first chart's latency."""
    _mount_chart(key="preload_plotly", data={"library": get_plotly_url()})
