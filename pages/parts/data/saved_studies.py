"""Restore a library model's study on its own table, or rerun it on a newer one."""

import hashlib
from contextlib import suppress

import streamlit as st

from core.errors import RiskSwarmError
from core.model import ModelRecord
from core.reporting import escape_markdown
from pages.parts import layout, runs
from pages.parts.data.draft import StudyDraft
from pages.parts.data.editing import edit_drafts, update_training
from pages.parts.state import get_workspace
lazy from core.study import apply_model_study
lazy from pages.parts import training


def offer_saved_studies(draft: StudyDraft) -> None:
    """The offer is prominent for a recognized table until an outcome has been chosen."""
    library = get_workspace().library
    records = {entry.id: entry.record for entry in library.list_entries() if entry.record}
    if not records:
        return
    sha256 = draft.table.sha256 if draft.table else hashlib.sha256(draft.data).hexdigest()
    own = {key: record for key, record in records.items() if record.source.sha256 == sha256}
    if own and not draft.spec.outcome.column:
        with st.container(border=True):
            st.markdown("**You have built a model from this table before.**")
            _select_study(draft, own, sha256)
    elif draft.table:
        names = set(draft.table.names)
        related = {key: record for key, record in records.items() if _shares_columns(record, names)}
        with st.expander(
            "Repeat the study of a saved model",
            expanded=bool(related) and not draft.spec.outcome.column,
            icon=":material/history:",
            type="compact",
        ):
            _select_study(draft, own | related | records, sha256)
    if draft.base_model_id in own:
        model = library.open_model(draft.base_model_id)
        note = "" if model.spec else "It was saved without its study, so they are reconstructed."
        st.caption(escape_markdown(f"Settings were restored from “{model.name}”. {note}"))


def _shares_columns(record: ModelRecord, names: set[str]) -> bool:
    candidates = record.development.candidates
    shared_count = len(names.intersection(candidates))
    return record.outcome.column.name in names and 2 * shared_count >= len(candidates)


def _select_study(draft: StudyDraft, records: dict[str, ModelRecord], sha256: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model_id = st.selectbox(
            "Saved model",
            records,
            format_func=lambda key: f"{records[key].name} · {records[key].created:%d %b %Y}",
            key=f"saved_model_{draft.widget_key}",
        )
        is_rerun = records[model_id].source.sha256 != sha256
        clicked = st.button(
            "Rerun on this table" if is_rerun else "Restore its outcome, corrections and settings",
            key=f"apply_study_{draft.widget_key}",
            type="primary",
            disabled=is_rerun and runs.is_running(training.TRAINING_RUN),
        )
    if is_rerun:
        st.caption(
            "Trains a new model with that one's outcome, corrections and settings, names the "
            "columns that changed, and compares the two."
        )
    if clicked:
        with layout.catch_errors():
            applied = _apply_study(draft, model_id)
            if is_rerun and (cohort := applied.get_audit().cohort):
                with suppress(RiskSwarmError):  # The Train page shows invalid settings.
                    training.start_training(training.prepare_request(cohort))
                st.switch_page("pages/train.py")
            st.rerun()


def _apply_study(draft: StudyDraft, model_id: str) -> StudyDraft:
    with st.spinner("Reading the file"), edit_drafts() as drafts:
        model = get_workspace().library.open_model(model_id)
        table, spec = apply_model_study(model, draft.data, draft.name)
        if spec.training.budget and model.config.selector == "none":
            # The Train page applies `budget` only to selection.
            spec = update_training(spec, tuning_budget=model.config.tuning_budget)
        applied = StudyDraft(draft.name, draft.data, table, spec, base_model_id=model_id)
        if drafts.current is draft and not draft.has_decisions:
            drafts.current = applied
        else:
            drafts.open_draft(applied)
    return applied
