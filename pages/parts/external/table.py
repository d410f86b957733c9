"""Upload and read a table of new patients."""

from collections.abc import Iterable
from copy import replace
from dataclasses import dataclass

import streamlit as st

from core.data import FILE_TYPES, Finding, Table, load_example, read_table
from core.model import RiskModel
from core.reporting import escape_markdown
from pages.parts import layout
from pages.parts.external.state import PatientUpload, UploadState
from pages.parts.state import bind_value, get_tab_state


@dataclass
class UploaderState:
    upload_count: int = 0  # Part of the uploader's key: a new key empties it.


def matches_heart_example(model: RiskModel) -> bool:
    table, _ = load_example("cleveland")
    name_label_pairs = {(column.name, column.label) for column in table.columns}
    return all(
        (c.name, c.label) in name_label_pairs for c in (*model.predictors, model.outcome.column)
    )


def upload_patients(model: RiskModel, label: str, state: UploadState) -> PatientUpload | None:
    """Return `state.upload`. A new file replaces it only if the file can be read."""
    uploader = get_tab_state(UploaderState)
    if file := st.file_uploader(label, type=FILE_TYPES, key=f"patients_{uploader.upload_count}"):
        with layout.catch_errors():
            new_upload = PatientUpload(file.name, file.getvalue())
            read_upload(model, new_upload)
            state.set_upload(new_upload)
            uploader.upload_count += 1
            st.rerun()
    if (upload := state.upload) is None:
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f":material/table: **{escape_markdown(upload.name)}**", width="content")
        st.button(
            "Remove the table",
            key=f"{upload.token}_remove",
            on_click=state.set_upload,
            args=(None,),
            type="tertiary",
            icon=":material/close:",
        )
    dialect = read_upload(model, upload).dialect
    if len(dialect.sheets) > 1:

        def select_sheet(sheet: str | None) -> None:
            with layout.catch_errors():
                new_upload = PatientUpload(upload.name, upload.content, sheet)
                read_upload(model, new_upload)
                state.set_upload(new_upload)

        binding = bind_value(f"{upload.token}_sheet", dialect.sheet, select_sheet)
        st.selectbox("Sheet", dialect.sheets, width=320, **binding)
    return upload


def read_upload(model: RiskModel, upload: PatientUpload) -> Table:
    def read_sheet() -> Table:
        table = model.read_file(upload.content, upload.name)
        if upload.sheet in (None, table.dialect.sheet):
            return table
        options = replace(table.options, sheet=upload.sheet)
        return read_table(upload.content, upload.name, options, is_strict=False)

    return upload.table.get_or_compute(model.id, read_sheet, "Reading the file")


def show_findings(findings: Iterable[Finding], warning_kinds: set[str]) -> None:
    """Show `warning_kinds` as warnings and other findings as a list."""
    bullets = []
    for finding in findings:
        message = escape_markdown(f"{finding.message} {finding.undo}")
        if finding.kind in warning_kinds:
            st.warning(message, icon=":material/warning:")
        else:
            bullets.append(f"- {message}")
    if bullets:
        with st.expander("About this table", expanded=True, icon=":material/info:"):
            st.markdown("\n".join(bullets))
