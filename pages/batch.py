"""Batch page: predict the risk for every row of a table."""

import streamlit as st

from core.data import read_example_bytes
from core.reporting import escape_markdown, render_template_csv
from pages.parts import layout
from pages.parts.external.matching import match_table
from pages.parts.external.state import BatchState, PatientUpload
from pages.parts.external.table import matches_heart_example, read_upload, upload_patients
from pages.parts.library.selection import get_tab_model
from pages.parts.patient.batch_result import show_batch_result
from pages.parts.state import get_workspace

state = get_workspace().get_state(BatchState)
model = get_tab_model()
layout.show_heading(
    "Score a table of patients",
    f"Every row comes back with its risk of {escape_markdown(model.outcome.label)}, from the model "
    f"**{escape_markdown(model.name)}**. The table is not saved.",
)

upload = upload_patients(model, "A table with one row for each patient", state)
with st.container(horizontal=True):
    st.download_button(
        "Get a blank table to fill in",
        render_template_csv(model).encode("utf-8-sig"),
        file_name="patients.csv",
        mime="text/csv",
        on_click="ignore",
        type="tertiary",
        icon=":material/table:",
    )
    if upload is None and matches_heart_example(model):
        st.button(
            "Try the Hungarian patients",
            on_click=state.set_upload,
            args=(PatientUpload("hungary.csv", read_example_bytes("hungary")),),
            type="tertiary",
            icon=":material/science:",
        )

if upload is not None:
    mapping = match_table(model, upload, read_upload(model, upload))
    if mapping is not None:
        show_batch_result(model, upload, mapping)
