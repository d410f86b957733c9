"""Results page: held-out performance of the active model."""

from copy import replace
from functools import partial

import streamlit as st

from core.formatting import format_count, format_list
from core.reporting import (
    collect_caveats,
    describe_cost,
    escape_markdown,
    render_report,
    sanitize_file_name,
)
from pages.parts import layout, runs
from pages.parts.evidence.model import get_model_tabs
from pages.parts.evidence.view import show_evidence
from pages.parts.library.cards import show_study_download
from pages.parts.library.selection import edit_model, get_tab_model
from pages.parts.state import get_workspace

MAX_LISTED_PREDICTORS = 20

model = get_tab_model()
study = get_workspace().get_study(model.id)

title, actions = st.columns([3, 2], vertical_alignment="center")
with title:
    layout.show_heading(
        "Results",
        f"**{escape_markdown(model.name)}**. {escape_markdown(model.validation_description)}",
    )
with actions, st.container(horizontal=True, horizontal_alignment="right"):
    st.download_button(
        "Download the report",
        partial(render_report, model),
        file_name=f"{sanitize_file_name(model.name)}.html",
        mime="text/html",
        on_click="ignore",
        icon=":material/description:",
    )
    layout.link_to_page("patient", "Use it for a patient")


def show_predictors_and_cautions() -> None:
    titles = [column.title for column in model.predictors]
    candidate_text = format_count(len(model.development.candidates), "predictor")
    # A title may contain commas.
    title_list = escape_markdown(format_list(titles, MAX_LISTED_PREDICTORS, "; "))
    cost = escape_markdown(describe_cost(model))
    verb = "Uses" if model.inputs else "Asks for"
    st.markdown(f"**{verb} {len(titles):,} of {candidate_text}:** {title_list}. {cost}")
    if warnings := collect_caveats(model):
        st.markdown(f":orange[:material/flag:] {escape_markdown(' '.join(warnings))}")


show_evidence(
    model.evidence,
    model.outcome.label,
    model.thresholds,
    model.threshold,
    key="results",
    cohort=study.cohort if study else None,
    predictions=study.validation.predictions if study else None,
    on_threshold=lambda threshold: edit_model(model.id, partial(replace, threshold=threshold)),
    on_save=lambda edit: edit_model(
        model.id, lambda stored: replace(stored, evidence=edit(stored.evidence))
    ),
    notes=[f"Training took {runs.format_duration(model.development.seconds)}."],
    show_summary_footer=show_predictors_and_cautions,
    extra_tabs=get_model_tabs(model),
)
show_study_download(model.id, model.name, "Download the study file")
