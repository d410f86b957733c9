"""Train page messages shown before and after a run."""

import streamlit as st

from core.data import Cohort
from core.model import TrainingConfig
from core.reporting import describe_cost, escape_markdown, format_precise_percent
from core.study import count_search_rows
from pages.parts import layout, runs
from pages.parts.library.selection import use_model
from pages.parts.state import get_job_queue, get_workspace
from pages.parts.training import TRAINING_RUN, has_run_to_show


def describe_cohort(cohort: Cohort) -> str:
    patient_count = cohort.sample_size.patient_count
    size = f"{patient_count:,} patients, {cohort.event_count:,} with the event"
    if patient_count < cohort.row_count:
        size = f"{patient_count:,} patients in {cohort.row_count:,} rows"
    label, name = map(escape_markdown, (cohort.outcome.label, cohort.table.name))
    return f"**Risk of {label}** · {name} · {size}"


def show_pending_table() -> None:
    drafts = get_workspace().drafts
    with st.container():
        if drafts.pending:
            message = (
                f"{drafts.pending.name} has no usable outcome yet, so {drafts.current.name} is "
                "still the open table."
            )
            st.info(escape_markdown(message), icon=":material/info:")


def show_training_notes(cohort: Cohort, config: TrainingConfig) -> None:
    verdict = escape_markdown(cohort.sample_size.message)
    if cohort.sample_size.is_sufficient:
        st.caption(verdict)
    elif has_run_to_show():  # Collapsed, to keep the charts in view.
        label = "Few patients for this many predictors"
        st.expander(label, icon=":material/group:", type="compact").write(verdict)
    else:
        st.warning(verdict, icon=":material/group:")
    if config.prevalence:
        st.caption(
            f"Risks will refer to a prevalence of {format_precise_percent(config.prevalence)}, "
            "which you can change on the Data page."
        )
    if row_count := count_search_rows(cohort, config):
        st.caption(
            f"This table is large, so each search uses a sample of about {row_count:,} patients "
            "with the same share of events. Every patient is used to validate the model."
        )
    if cluster := get_job_queue().execution.cluster:
        st.info(f"Runs send the table to the cluster at {escape_markdown(cluster)}.")


def show_steps() -> None:
    with st.container(border=True):
        st.subheader("What happens when you press Train", anchor=False)
        st.write("The recommended recipe suits most tables, so nothing needs changing.")
        st.markdown(
            "1. The patients are divided into groups, called folds.\n"
            "2. One fold is set aside. On the others, a swarm tries many sets of predictors and a "
            "model is fitted to the best.\n"
            "3. That model is checked on the fold it has not seen. Every fold takes its turn, and "
            "these checks give all the figures in the results.\n"
            "4. The same steps build the final model from all patients, and it is added to your "
            "library."
        )
        st.caption("You can change page or reload while it runs.")


def show_completion() -> None:
    workspace = get_workspace()
    job = workspace.runs[TRAINING_RUN].job
    model = job.result.model
    if job.error and st.button("Try saving again", key="save_again", icon=":material/save:"):
        with layout.catch_errors():
            workspace.library.save_pending(model.id)
            job.error = None
            st.rerun()
    with st.container(border=True, horizontal=True, vertical_alignment="center", key="finished"):
        st.markdown(
            ":material/check_circle: **Finished in "
            f"{runs.format_duration(job.elapsed_seconds)}.** The model uses "
            f"{len(model.predictors)} of {len(model.development.candidates):,} predictors. "
            f"{escape_markdown(describe_cost(model))}",
            width="stretch",
        )
        if layout.show_next_button("See the results"):
            use_model(workspace.library.open_model(model.id).id)  # Raises if it was deleted.
            st.switch_page("pages/results.py")
