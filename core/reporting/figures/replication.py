"""Chart of published and replicated accuracy, one row per system."""

import plotly.graph_objects as go

from ...replication.papers import PAPERS
from ...replication.results import Replication, get_default_results
from .theme import BASELINE_COLOUR, EVENT_COLOUR, MODEL_COLOUR, make_figure


def plot_published_accuracy(replication: Replication) -> go.Figure:
    results = get_default_results(replication)
    names = [PAPERS[result.recipe].short_name for result in results]
    nested = [result.nested.accuracy for result in results]
    estimates = [accuracy.estimate or 0 for accuracy in nested]
    figure = make_figure("Accuracy on the Cleveland heart table", height=320)
    hover = "%{y}: %{x:.1%}<extra>%{fullData.name}</extra>"
    figure.add_scatter(
        name="Ours, on patients the model had not seen (95% interval)",
        x=estimates,
        y=names,
        error_x={
            "array": [(accuracy.high or 0) - (accuracy.estimate or 0) for accuracy in nested],
            "arrayminus": [(accuracy.estimate or 0) - (accuracy.low or 0) for accuracy in nested],
            "width": 0,
        },
        marker={"color": MODEL_COLOUR, "size": 12},
    )
    figure.add_scatter(
        name="Published",
        x=[float(result.claim) / 100 if result.claim else None for result in results],
        y=names,
        marker={"color": EVENT_COLOUR, "size": 12, "symbol": "diamond"},
    )
    figure.update_traces(mode="markers", hovertemplate=hover)
    baseline = replication.datasets["cleveland"].baseline.accuracy.estimate
    figure.add_scatter(
        name="Logistic regression",
        x=[baseline, baseline],
        y=[0, 1],
        yaxis="y2",
        mode="lines",
        line={"color": BASELINE_COLOUR, "dash": "dash", "width": 1.5},
        hoverinfo="skip",
    )
    return figure.update_layout(
        xaxis={"tickformat": ".0%", "range": [0.7, 1.005]},
        yaxis={"autorange": "reversed"},
        yaxis2={"overlaying": "y", "visible": False, "range": [0, 1]},
    )
