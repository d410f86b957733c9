"""Forms that override the detected file and column parsing options."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import replace
from typing import Any, get_args

import numpy as np
import streamlit as st
from msgspec.structs import asdict

from core.data import (
    EITHER_MARK,
    SEPARATORS,
    Column,
    ColumnKind,
    Correction,
    ReadOptions,
    Table,
    match_missing_codes,
    validate_read_options,
)
from core.errors import RiskSwarmError
from core.formatting import format_quoted_list
from core.reporting import escape_markdown
from pages.parts import layout
from pages.parts.data.draft import StudyDraft
from pages.parts.data.editing import edit_drafts
from pages.parts.data.outcome import format_column_name
from pages.parts.data.typed_values import format_typed_number, parse_typed_number, split_typed_list

ENCODINGS = (
    "utf_8",
    "utf_16",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp1253",
    "cp1254",
    "cp1256",
    "gb18030",
    "shift_jis",
    "cp949",
)
DECIMAL_LABELS = {
    "": "Not known",
    ".": "Point: 1,234.5",
    ",": "Comma: 1.234,5",
    EITHER_MARK: "Both: 1.5 and 1,5",
}
DATE_ORDER_LABELS = {"": "Not known", "day-first": "Day first", "month-first": "Month first"}
LIMIT_LABELS = ("Lowest possible", "Highest possible")
AUTO_DETECT_LABEL = "Work it out"


def edit_read_options(draft: StudyDraft) -> None:
    table, options = draft.table, draft.spec.read
    dialect = table.dialect if table else None
    if table and dialect:
        header = "no header" if table.header_row == 0 else f"header on row {table.header_row}"
        details = [
            f"Format: {dialect.format}",
            dialect.separator
            and f"separator: {SEPARATORS.get(dialect.separator, dialect.separator)}",
            dialect.encoding and f"encoding: {dialect.encoding}",
            dialect.sheet and f"sheet: {dialect.sheet}",
            header if table.header_row is not None else "",
        ]
        st.text(" · ".join(filter(None, details)))
    with st.form(f"file_{draft.widget_key}", border=False):
        separator = sheet = encoding = header_row = None
        with st.grid(3, gap="medium"):
            if dialect and dialect.sheets:
                sheets = dialect.sheets
                sheet = st.selectbox("Sheet", sheets, index=sheets.index(dialect.sheet))
            else:
                encodings = list(dict.fromkeys(filter(None, [*ENCODINGS, options.encoding])))
                encoding = st.selectbox(
                    "Text encoding",
                    encodings,
                    index=encodings.index(options.encoding) if options.encoding else None,
                    placeholder=AUTO_DETECT_LABEL,
                )
                other = st.text_input("Or another encoding", placeholder="Such as koi8-r")
                encoding = other.strip() or encoding
            if dialect is None or dialect.separator:
                separators = list(dict.fromkeys(filter(None, [*SEPARATORS, options.separator])))
                separator = st.selectbox(
                    "Separator",
                    separators,
                    index=separators.index(options.separator) if options.separator else None,
                    format_func=lambda mark: str(SEPARATORS.get(mark, mark)).capitalize(),
                    placeholder=AUTO_DETECT_LABEL,
                )
            if table is None or table.header_row is not None:
                header_row = st.number_input(
                    "Header row (0 if there is none)",
                    0,
                    value=options.header_row,
                    placeholder=AUTO_DETECT_LABEL,
                )
        if st.form_submit_button("Read it again"):
            with _keep_table_on_error():
                _reread_file(
                    draft, ReadOptions(separator, encoding, header_row, sheet, options.corrections)
                )


def edit_column(draft: StudyDraft, table: Table) -> None:
    name = st.selectbox(
        "Column to correct",
        [column.name for column in table.columns if not column.expression],
        format_func=lambda n: format_column_name(table.get_column(n)),
        key="correct",
    )
    column, corrections = table.get_column(name), draft.spec.read.corrections
    with st.form(f"column_{draft.widget_key}_{table.get_column_index(name)}", border=False):
        with st.grid(4, gap="medium"):
            entries = _input_entries(column)
        st.caption("Corrections are saved with the model and applied to new patients.")
        with st.container(horizontal=True):
            apply = st.form_submit_button("Apply")
            reset = st.form_submit_button("Undo my corrections", disabled=name not in corrections)
        if apply or reset:
            with _keep_table_on_error():
                correction = Correction()
                if apply:
                    changes = _parse_changes(entries, column)
                    correction = replace(corrections.get(name, correction), **changes)
                updated = {
                    n: c for n, c in (corrections | {name: correction}).items() if c != Correction()
                }
                _reread_file(draft, replace(draft.spec.read, corrections=updated))
        elif name in corrections:
            _confirm_correction(table, name)


def _input_entries(column: Column) -> dict[str, Any]:
    """Return the widgets' values by `Correction` field. A limit is still text."""
    kinds, existing_codes = get_args(ColumnKind.__value__), dict.fromkeys(column.missing_codes)
    entries: dict[str, Any] = {
        "kind": st.selectbox("Kind", kinds, kinds.index(column.kind), str.capitalize),
        "label": st.text_input("Label", column.label).strip(),
        "unit": st.text_input("Unit", column.unit).strip(),
    }
    codes = []
    if options := list(existing_codes | dict.fromkeys(column.categories)):
        codes = st.multiselect(
            "Read as missing", options, list(existing_codes), placeholder="None", select_all=False
        )
    # Not `accept_new_options`, which discards text that is not confirmed with Enter.
    codes += split_typed_list(st.text_input("Add missing codes", placeholder="Such as 999; -1"))
    entries["missing_codes"] = tuple(dict.fromkeys(codes))
    if column.kind == "number":
        entries["possible"] = [
            st.text_input(label, format_typed_number(limit), placeholder="No limit")
            for label, limit in zip(LIMIT_LABELS, (column.valid_min, column.valid_max), strict=True)
        ]
        entries["decimal"] = _select_option("Decimal mark", DECIMAL_LABELS, column.decimal)
    if column.kind == "date":
        entries["date_order"] = _select_option("Order", DATE_ORDER_LABELS, column.date_order)
    return entries


def _parse_changes(entries: dict[str, Any], column: Column) -> dict[str, Any]:
    """Return the `Correction` fields whose entries differ from `column`."""
    limits = (column.valid_min, column.valid_max)
    original = asdict(column) | {
        "missing_codes": tuple(dict.fromkeys(column.missing_codes)),
        "possible": [format_typed_number(limit) for limit in limits],
    }
    changes = {name: value for name, value in entries.items() if value != original[name]}
    if "unit" in changes:  # The reader would otherwise infer the kind again, from the new unit.
        changes["kind"] = entries["kind"]
    if "possible" in changes:
        changes["possible"] = tuple(
            limit
            if text == format_typed_number(limit)
            else parse_typed_number(text, label, entries["decimal"])
            for text, limit, label in zip(entries["possible"], limits, LIMIT_LABELS, strict=True)
        )
    return changes


def _confirm_correction(table: Table, name: str) -> None:
    missing_count = int(np.isnan(table.values[:, table.get_column_index(name)]).sum())
    st.markdown(
        ":green[:material/check_circle:] Your corrections are in use. "
        f"{missing_count:,} of {table.row_count:,} values are read as missing."
    )
    cells, decimal = table.get_cells(name), table.get_column(name).decimal or "."
    blank_count = match_missing_codes(cells, ()).sum()
    if unused := [
        code
        for code in table.options.corrections[name].missing_codes or ()
        if match_missing_codes(cells, (code,), decimal).sum() == blank_count
    ]:
        st.caption(escape_markdown(f"No cell in this column holds {format_quoted_list(unused)}."))


def _select_option(label: str, labels: dict[str, str], current: str) -> str:
    return st.selectbox(label, labels, list(labels).index(current), labels.__getitem__)


@contextmanager
def _keep_table_on_error() -> Iterator[None]:
    try:
        yield
    except RiskSwarmError as error:
        layout.show_error(f"{error} The table is unchanged.")


def _reread_file(draft: StudyDraft, options: ReadOptions) -> None:
    validate_read_options(options)
    with st.spinner("Reading the file"), edit_drafts() as drafts:
        if draft.table:
            drafts.reread_latest(options)
        else:
            drafts.open_file(draft.name, draft.data, options)
    st.rerun()
