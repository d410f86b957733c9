"""Home page: overview, with links to the example and to file upload."""

import streamlit as st

from pages.parts import layout
lazy from pages.parts.data.editing import open_example

layout.show_heading(
    "RiskSwarm",
    "From a table of patients to a validated risk model. RiskSwarm finds a short list of "
    "predictors, checks the model on patients it has not seen, and gives you a form for the "
    "next patient.",
)

with st.grid(2, min_column_width=280, gap="medium"):
    with st.container(border=True, height="stretch", key="way_example"):
        st.header("See how it works", anchor=False)
        st.write(
            "Patients referred for angiography at the Cleveland Clinic. Train a model of heart "
            "disease and watch the search as it happens."
        )
        st.space("stretch")
        if st.button("Try the heart disease example", type="primary", icon=":material/cardiology:"):
            with st.spinner("Opening the example"):
                open_example("cleveland")
            st.switch_page("pages/data.py")
    with st.container(border=True, height="stretch", key="way_upload"):
        st.header("Use your own patients", anchor=False)
        st.write(
            "One row for each patient and a column for the outcome: CSV, Excel, SPSS, Stata or "
            "SAS. Text and gaps are fine, and the table is never saved to disk."
        )
        st.space("stretch")
        if st.button("Upload my table", icon=":material/upload_file:"):
            st.switch_page("pages/data.py")

st.space("small")
STEPS = [
    (
        "data",
        "1. Check the data",
        "Copied rows, impossible values and columns that give the outcome away are found.",
    ),
    (
        "train",
        "2. Train",
        "A swarm of candidate models searches for the few predictors that matter.",
    ),
    (
        "results",
        "3. Read the evidence",
        "How well it separates patients, and whether its risks can be taken at face value.",
    ),
    (
        "patient",
        "4. Assess a patient",
        "A risk with its range and its reasons. A heart model is ready to try now.",
    ),
]
with st.grid(4, gap="medium"):
    for page, title, text in STEPS:
        with st.container(gap="xxsmall", key=f"step_{page}"):
            st.page_link(
                f"pages/{page}.py",
                label=f"**{title}**",
                icon=":material/arrow_forward:",
                icon_position="right",
            )
            st.caption(text)
