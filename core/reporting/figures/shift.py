"""Charts and tables of covariate shift between the training cohort and a new cohort."""

from collections.abc import Sequence

import plotly.graph_objects as go

from ...data.column import Column
from ...model.distribution_shift import DistributionShift
from ...model.profile import FeatureProfile
from ...model.value_formatting import format_mode, format_number
from ..escaping import escape_plotly
from ..number_formatting import format_percent
from .marks import format_label
from .theme import BASELINE_COLOUR, MODEL_COLOUR, make_figure

REFERENCE_LABEL, EXTERNAL_LABEL = "The model’s patients", "These patients"
_BOX_INDICES = {"lowerfence": 0, "q1": 5, "median": 10, "q3": 15, "upperfence": 20}


def make_shift_rows(shifts: Sequence[DistributionShift]) -> list[dict[str, str]]:
    return [
        {
            "Predictor": shift.column.title,
            "Verdict": _classify_shift(shift),
            REFERENCE_LABEL: _summarize_profile(shift.column, shift.reference, shift.reference),
            EXTERNAL_LABEL: _summarize_profile(shift.column, shift.current, shift.reference),
            "Unknown in the model’s": format_percent(shift.reference.missing_fraction),
            "Unknown in these": format_percent(shift.current.missing_fraction),
        }
        for shift in shifts
    ]


def plot_shift(shift: DistributionShift) -> go.Figure:
    column = shift.column
    series = (
        (REFERENCE_LABEL, shift.reference, BASELINE_COLOUR),
        (EXTERNAL_LABEL, shift.current, MODEL_COLOUR),
    )
    if column.kind == "category":
        positions = list(range(len(column.categories)))
        labels = [format_label(column.get_value_label(category)) for category in column.categories]
        ticks = {"tickvals": positions, "ticktext": labels}
        figure = make_figure("", "Share", height=280, xaxis=ticks, yaxis={"tickformat": ".0%"})
        for name, profile, colour in series:
            figure.add_bar(x=positions, y=profile.proportions, name=name, marker_color=colour)
    else:
        figure = make_figure(escape_plotly(column.unit), height=220, showlegend=False)
        for name, profile, colour in reversed(series):
            if profile.quantiles:
                box = {key: [profile.quantiles[index]] for key, index in _BOX_INDICES.items()}
                figure.add_box(y=[name], orientation="h", name=name, marker_color=colour, **box)
    return figure.update_layout(uirevision=column.name)


def _classify_shift(shift: DistributionShift) -> str:
    if shift.has_other_unit:
        return "Other unit?"
    if shift.current.missing_fraction == 1:
        return "Not recorded"
    if shift.is_notable:
        return "Shifted"
    return "Often missing" if shift.is_often_missing else "Similar"


def _summarize_profile(column: Column, profile: FeatureProfile, reference: FeatureProfile) -> str:
    """The median and quartiles, or the proportion in the modal category of `reference`."""
    if profile.quantiles:
        low, median, high = map(format_number, profile.quantiles[5:16:5])
        return f"{median} ({low} to {high}) {column.unit}".rstrip()
    return format_mode(column, profile, reference) if profile.proportions else ""
