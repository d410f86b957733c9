"""One patient's predicted risk and explanation, or the input error."""

from pathlib import Path

import numpy as np
import streamlit as st

from core.model import (
    Explanation,
    RiskModel,
    ScoringResult,
    explain_prediction,
    get_min_observed_count,
)
from core.reporting import DISCLAIMER, PatientSheet, describe_validation, escape_markdown
from pages.parts import charts, layout
lazy from core.reporting import plot_what_if

STYLESHEET_PATH = Path(__file__).parents[1] / "assets" / "patient.css"

_mount_result_script = st.components.v2.component(
    "riskswarm_patient", js=STYLESHEET_PATH.with_suffix(".js").read_text(encoding="utf-8")
)


def show_result(model: RiskModel, scored: ScoringResult | None) -> None:
    if scored is None:
        required_count, total_count = (
            get_min_observed_count(len(model.predictors)),
            len(model.predictors),
        )
        st.subheader(f"Risk of {escape_markdown(model.outcome.label)}", anchor=False)
        # The fields of a model with `inputs` are not its predictors.
        minimum = "" if model.inputs else f", at least {required_count} of the {total_count},"
        st.markdown(
            f"Enter what you know{minimum} and press "
            "**Calculate risk**. Nothing that you enter is saved."
        )
    elif scored.too_few_observed[0]:
        st.info(escape_markdown(scored.format_warnings()[0]), icon=":material/info:")
    elif scored.errors:
        layout.show_error(scored.format_warnings()[0])
    else:
        explanation = explain_prediction(model, scored.values[0])
        st.html(PatientSheet(model, scored, explanation).render_html())
        with st.container(key="patient_extras"):
            st.button("Print", key="print_sheet", icon=":material/print:")
            _show_what_if(model, explanation)
    if scored is None or scored.errors:
        st.caption(f"{escape_markdown(describe_validation(model))} {DISCLAIMER}")
    if scored is not None:
        _mount_result_script(key="on_result")


@st.fragment
def _show_what_if(model: RiskModel, explanation: Explanation) -> None:
    st.subheader("What if one value were different?", anchor=False)
    st.caption(
        "The risk of patients who are like this one in every other way. This is an association, "
        "not the effect of a treatment that changes the value."
    )
    if any(column.expression for column in model.predictors):
        st.caption("A derived predictor and its sources are varied separately.")
    order = np.argsort(
        [-np.ptp(curve.risks) for curve in explanation.what_if_curves], kind="stable"
    )
    selected_index = st.selectbox(
        "Value to vary", order.tolist(), format_func=lambda index: model.predictors[index].title
    )
    figure = plot_what_if(model, explanation, selected_index)
    charts.show_chart(
        figure, "what_if", alt=f"Risk as {model.predictors[selected_index].title} changes"
    )
