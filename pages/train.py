"""Train page: configure, start and monitor a training run."""

import streamlit as st

from core.persistence import serialize_study
from pages.parts import layout, runs, training
from pages.parts.data.editing import check_other_tabs, open_example
from pages.parts.data.prevalence import edit_prevalence, needs_prevalence
from pages.parts.state import get_workspace
from pages.parts.train.constraints import edit_constraints
from pages.parts.train.live import show_live_charts, show_saved_replay
from pages.parts.train.method import edit_advanced_settings, select_method
from pages.parts.train.rerun import show_rerun
from pages.parts.train.summary import (
    describe_cohort,
    show_completion,
    show_pending_table,
    show_steps,
    show_training_notes,
)

workspace = get_workspace()
cohort = workspace.cohort
layout.show_heading("Train a model", describe_cohort(cohort) if cohort else "")
is_stale = check_other_tabs()
show_pending_table()
if cohort is None:
    with st.container(border=True):
        st.write("Training needs a table, its outcome, and which values count as the event.")
        if error := workspace.drafts.current.get_audit().error:
            layout.show_error(error)
        with st.container(horizontal=True):
            layout.link_to_page("data", "Choose the data")
            st.button("Use the heart disease example", on_click=open_example, args=("cleveland",))
    if training.has_run_to_show():
        runs.show_run(training.TRAINING_RUN, show_live_charts, show_completion)
    else:
        show_saved_replay()
    st.stop()

spec = workspace.drafts.current.spec
controls, run_panel = st.columns([3, 7], gap="large")
with controls:
    button_container = st.container(gap="xsmall")
    select_method(cohort, spec.training)
    edit_constraints(cohort, spec)
    with st.expander("Advanced"):
        edit_advanced_settings(spec.training)
        download_container = st.container()

request = None
with run_panel.container(), layout.catch_errors():
    show_rerun(cohort)
    if needs_prevalence(cohort, spec):
        edit_prevalence(cohort, spec, latest=False)
    else:
        request = training.prepare_request(cohort)
        show_training_notes(cohort, request.config)
if request:
    download_container.download_button(
        "Download the study file",
        serialize_study(request.spec),
        "study.toml",
        icon=":material/download:",
        on_click="ignore",
        help="Every choice on this page and on Data, for `riskswarm train FILE --study`.",
    )
with button_container:
    clicked = st.button(
        "Train",
        key="train",
        type="primary",
        icon=":material/play_arrow:",
        width="stretch",
        disabled=request is None or runs.is_running(training.TRAINING_RUN),
    )
    if request and not runs.is_running(training.TRAINING_RUN):
        duration = runs.format_duration(training.estimate_run_seconds(cohort, request.config))
        st.caption(f"Takes about {duration}.", text_alignment="center")
        if clicked and not is_stale:
            training.start_training(request)
            st.rerun()

with run_panel:
    if training.has_run_to_show():
        runs.show_run(training.TRAINING_RUN, show_live_charts, show_completion)
    else:
        show_steps()
        show_saved_replay()
