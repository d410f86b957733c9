"""One patient's what-if curves."""

from textwrap import wrap
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ...model.explanation import Explanation
from ...model.risk_model import RiskModel
from ..escaping import escape_plotly
from .marks import BOUNDED_PERCENT_AXIS
from .theme import EVENT_COLOUR, MODEL_COLOUR, REFERENCE_COLOUR, make_figure, make_rgba


def plot_what_if(model: RiskModel, explanation: Explanation, feature_index: int) -> go.Figure:
    column, curve = model.predictors[feature_index], explanation.what_if_curves[feature_index]
    patient_indices = np.flatnonzero(curve.values == explanation.imputed_values[feature_index])
    risks, x = curve.risks.tolist(), curve.values.tolist()
    figure = make_figure(
        escape_plotly(column.title_with_unit),
        escape_plotly(f"Risk of {model.outcome.label}"),
        height=300,
        yaxis=BOUNDED_PERCENT_AXIS | {"rangemode": "tozero"},
        uirevision=column.name,
    )
    trace_options: dict[str, Any] = {"y": risks, "showlegend": False, "name": ""}
    if column.kind == "category":
        names = [column.get_value_label(column.categories[int(code)]) for code in x]
        x = list(range(len(x)))
        ticks = ["<br>".join(map(escape_plotly, wrap(name, 18))) for name in names]
        figure.update_xaxes(tickvals=x, ticktext=ticks, showgrid=False)
        colour = make_rgba(MODEL_COLOUR, 0.55)
        figure.add_bar(
            x=x, marker_color=colour, width=0.5, hovertemplate="%{y:.1%}", **trace_options
        )
    else:
        hover = "%{x:.4~g}: %{y:.1%}"
        figure.add_scatter(
            x=x, mode="lines", line_color=MODEL_COLOUR, hovertemplate=hover, **trace_options
        )
    is_imputed = any(
        missing.feature_index == feature_index for missing in explanation.missing_impacts
    )
    figure.add_scatter(
        x=[x[index] for index in patient_indices],
        y=[risks[index] for index in patient_indices],
        mode="markers",
        marker={"color": EVENT_COLOUR, "size": 12},
        name="Filled-in value" if is_imputed else "This patient",
        hovertemplate="%{y:.1%}",
        showlegend=len(patient_indices) > 0,
    )
    # The axis range includes the threshold, so that small changes are not exaggerated.
    figure.add_shape(
        type="line",
        xref="paper",
        x0=0,
        x1=1,
        y0=model.threshold,
        y1=model.threshold,
        line={"color": REFERENCE_COLOUR, "dash": "dash", "width": 1.5},
        name="Threshold",
        showlegend=True,
    )
    return figure
