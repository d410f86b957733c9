"""Patient page: input form and predicted risk for one patient."""

import streamlit as st

from core.reporting import escape_markdown
from pages.parts import layout
from pages.parts.library.selection import get_tab_model
from pages.parts.patient.form import MAX_FORM_FIELDS, show_form
from pages.parts.patient.result import STYLESHEET_PATH, show_result

model = get_tab_model()
layout.show_heading("One patient’s risk", f"From the model **{escape_markdown(model.name)}**.")
if len(model.input_columns) > MAX_FORM_FIELDS:
    layout.show_empty_state(
        f"This model has {len(model.predictors):,} predictors, too many to type in. "
        "Put the patient in a table instead.",
        "batch",
        "Score a table",
    )

st.html(STYLESHEET_PATH)
with st.container(key="patient_desk", horizontal=True, gap="medium"):
    with st.container(border=True):
        scored = show_form(model)
    with st.container(border=True, key="patient_result"):
        show_result(model, scored)
