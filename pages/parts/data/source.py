"""Upload a file or open an example, and undo the replacement of a table."""

import streamlit as st

from core.data import EXAMPLES, Table
from core.formatting import format_count
from core.reporting import escape_markdown
from pages.parts import layout
from pages.parts.data import editing
from pages.parts.data.corrections import edit_read_options
from pages.parts.data.draft import DraftState, StudyDraft
from pages.parts.data.saved_studies import offer_saved_studies
from pages.parts.state import get_workspace


def select_source() -> None:
    left, right = st.columns([3, 2], gap="medium")
    # Any extension is accepted: the browser rejects the others without a visible message.
    upload = left.file_uploader(
        "Your table: CSV, Excel, SPSS, Stata, SAS, ARFF or Parquet",
        key=f"data_file_{st.session_state.get('uploader_version', 0)}",
    )
    right.selectbox(
        "Or open an example",
        EXAMPLES,
        index=None,
        format_func=lambda key: EXAMPLES[key].title,
        placeholder="Choose a public dataset",
        key="data_example",
        on_change=_open_example,
    )
    with st.container(), editing.edit_drafts() as drafts:
        if upload is not None and upload.file_id != st.session_state.get("data_file_read"):
            with st.spinner("Reading the file"):
                drafts.open_file(upload.name, upload.getvalue())
                st.session_state["data_file_read"] = upload.file_id
        with st.spinner("Checking the table"):
            drafts.latest.get_audit()
            drafts.promote_pending()
    with st.container():
        if drafts.failed:
            _show_failed_upload(drafts.failed)
        if drafts.latest.table:
            _describe_table(drafts.latest.table)
            _show_undo(drafts)
            offer_saved_studies(drafts.latest)


def _show_failed_upload(failed: StudyDraft) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        layout.show_error(f"{failed.name} could not be read. {failed.error}")
        st.button("Dismiss", key="dismiss_upload", on_click=_dismiss_failed_upload)
    with st.expander("Say how to read it"):
        edit_read_options(failed)
    offer_saved_studies(failed)


def _describe_table(table: Table) -> None:
    size = f"{format_count(table.row_count, 'row')}, {format_count(len(table.columns), 'column')}"
    descriptions = [
        f"{e.summary} Data: {e.credit}." for e in EXAMPLES.values() if e.title == table.name
    ]
    if table.codebook and not descriptions:
        descriptions = [f"Recognised as {table.codebook.title}, so its labels and units are used."]
    st.markdown(f"**{escape_markdown(table.name)}** · {size}")
    if descriptions:
        st.caption(escape_markdown(descriptions[0]))


def _show_undo(drafts: DraftState) -> None:
    if drafts.pending:
        message = (
            f"{_describe_draft(drafts.current)} stays in use, with your choices and corrections, "
            "until the table below has a usable outcome."
        )
    elif drafts.previous:
        message = (
            f"This replaced {_describe_draft(drafts.previous)}. Undo brings it back as it was."
        )
    else:
        return
    with st.container(horizontal=True, vertical_alignment="center", key="replaced_table"):
        st.caption(escape_markdown(message), width="content")
        st.button("Undo", key="undo_table", icon=":material/undo:", on_click=_undo_replacement)


def _describe_draft(draft: StudyDraft) -> str:
    column = draft.spec.outcome.column
    return f"{draft.name} (outcome: {column})" if column else draft.name


def _undo_replacement() -> None:
    editing.undo_replacement()
    _clear_uploader()


def _dismiss_failed_upload() -> None:
    get_workspace().drafts.failed = None
    _clear_uploader()


def _open_example() -> None:
    if key := st.session_state["data_example"]:
        editing.open_example(key)
        st.session_state["data_example"] = None
        _clear_uploader()


def _clear_uploader() -> None:
    st.session_state["uploader_version"] = st.session_state.get("uploader_version", 0) + 1
