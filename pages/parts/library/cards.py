"""Library model cards, with open, rename, export and delete actions."""

from dataclasses import dataclass
from functools import partial

import streamlit as st

from core.classifiers import get_classifier
from core.formatting import format_count
from core.model import ModelRecord
from core.persistence import MAX_NAME_LENGTH, MODEL_SUFFIX, LibraryEntry, load_shipped_model
from core.reporting import (
    escape_markdown,
    format_cost,
    format_metric,
    format_precise_percent,
    sanitize_file_name,
)
from core.study import compute_total_cost, export_study
from pages.parts import layout
from pages.parts.library.banners import show_pending_save
from pages.parts.library.selection import delete_model, get_tab_model_id, use_model
from pages.parts.state import get_workspace


@dataclass
class LibraryState:
    import_count: int = 0  # Part of the uploader's key: a new key empties it.
    page_count: int = 1


def show_model_card(model_id: str, record: ModelRecord) -> None:
    with st.container(border=True):
        _show_summary(model_id, record, f"Built {record.created.astimezone():%d %b %Y, %H:%M}")
        show_pending_save(model_id)
        with st.container(horizontal=True):
            if st.button("Open", key=f"open_{model_id}", icon=":material/folder_open:"):
                with layout.catch_errors():
                    use_model(model_id)
                    st.switch_page("pages/results.py")
            if st.button("Rename", key=f"rename_{model_id}", icon=":material/edit:"):
                _show_rename_dialog(model_id, record.name)
            if not record.stores_training_rows:
                _show_export_button(model_id, record.name, "Export", confirmed=False)
            elif st.button("Export", key=f"confirm_{model_id}", icon=":material/download:"):
                _confirm_export(model_id, record.name)
            show_study_download(model_id, record.name, "Study file")
            _show_delete_button(model_id, record.name)


def show_study_download(model_id: str, name: str, label: str) -> None:
    library = get_workspace().library
    st.download_button(
        label,
        lambda: export_study(library.open_model(model_id)),
        file_name=f"{sanitize_file_name(name)}.toml",
        mime="application/toml",
        key=f"study_{model_id}",
        help="The settings of this model, for `riskswarm train --study`.",
        on_click="ignore",
        icon=":material/tune:",
    )


def show_corrupt_card(entry: LibraryEntry) -> None:
    with st.container(border=True):
        layout.show_error(f"{entry.id}{MODEL_SUFFIX} cannot be opened. {entry.error_message}")
        _show_delete_button(entry.id, entry.id + MODEL_SUFFIX)


def show_heart_model_card() -> None:
    with st.container(border=True):
        record = load_shipped_model()
        _show_summary(record.id, record, "Comes with RiskSwarm")
        if st.button("Open", key=f"open_{record.id}", icon=":material/folder_open:"):
            use_model(record.id)
            st.switch_page("pages/results.py")


def _show_summary(model_id: str, record: ModelRecord, origin: str) -> None:
    is_active = model_id == get_tab_model_id()
    badges = " :green-badge[In use]" if is_active else ""
    if record.stores_training_rows:
        badges += " :orange-badge[Contains patients’ rows]"
    cost, prevalence = compute_total_cost(record), record.evidence.prevalence
    details = [
        f"AUC {format_metric(record.evidence.metrics, 'auc')}",
        get_classifier(record.config.classifier).label,
        format_count(len(record.predictors), "predictor"),
        *([] if cost is None else [f"Tests cost {format_cost(cost)}"]),
        *([f"Prevalence {format_precise_percent(prevalence)}"] if prevalence else []),
        f"{format_count(record.cohort.patient_count, 'patient')} in {record.source.name}",
        *([f"Recalibrated to {record.recalibration.cohort_name}"] if record.recalibration else []),
        origin,
    ]
    with st.container(gap="xxsmall"):
        st.markdown(f"**{escape_markdown(record.name)}**{badges}")
        st.caption(" · ".join(map(escape_markdown, details)))


@st.dialog("Rename the model")
def _show_rename_dialog(model_id: str, name: str) -> None:
    workspace = get_workspace()
    with st.form("rename", border=False), layout.catch_errors():
        name = st.text_input("Name", name, max_chars=MAX_NAME_LENGTH, autocomplete="off")
        if st.form_submit_button("Save the name", type="primary"):
            workspace.library.rename_model(model_id, name)
            st.rerun()


@st.dialog("This model contains patients’ rows")
def _confirm_export(model_id: str, name: str) -> None:
    st.markdown(
        "It works by comparing a new patient with the patients that it was built from, so their "
        "values are in the file. Anyone who has the file can read them. Share it only as you "
        "would share the table itself."
    )
    confirmed = st.checkbox("I understand that the file contains patient data")
    label = "Export with patient data"
    _show_export_button(model_id, name, label, confirmed, disabled=not confirmed)


def _show_export_button(
    model_id: str, name: str, label: str, confirmed: bool, disabled: bool = False
) -> None:
    st.download_button(
        label,
        partial(get_workspace().library.export_model, model_id, allow_patient_rows=confirmed),
        file_name=sanitize_file_name(name) + MODEL_SUFFIX,
        mime="application/octet-stream",
        key=f"export_{model_id}",
        on_click="ignore",
        icon=":material/download:",
        disabled=disabled,
    )


def _show_delete_button(model_id: str, name: str) -> None:
    if st.button("Delete", key=f"delete_{model_id}", icon=":material/delete:"):
        _confirm_delete(model_id, name)


@st.dialog("Delete this model?")
def _confirm_delete(model_id: str, name: str) -> None:
    st.markdown(f"**{escape_markdown(name)}** will be erased. This cannot be undone.")
    if st.button("Delete for good", type="primary"):
        with layout.catch_errors():
            delete_model(model_id)
            st.rerun()
