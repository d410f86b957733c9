"""Separate a sheet's data rows from its titles, header, units, totals and footnotes."""

from dataclasses import dataclass

import numpy as np

from ...errors import RiskSwarmError
from ...formatting import format_line_numbers
from ..finding import Finding
from ..options import NO_HEADER
from .cell_matrix import BLANK_ID, CellMatrix
from .description_rows import apply_units_row, count_description_rows
from .header import detect_header, locate_header_line
from .non_data_rows import find_inline_notes, find_non_data_rows, find_stray_rows
from .ragged_rows import RejectedRow, align_rows, reject_rows
from .row_sample import SAMPLE_ROWS
from .sheet import ColumnMetadata, Sheet

NO_ROWS_MESSAGE = "The file has no rows of patients."


@dataclass(frozen=True)
class SheetLayout:
    matrix: CellMatrix  # Data rows only.
    metadata: tuple[ColumnMetadata, ...]  # One per matrix column; names may be empty.
    header_row: int | None  # None if the format has an embedded schema.
    findings: tuple[Finding, ...]
    rejected_rows: tuple[RejectedRow, ...]


def detect_layout(sheet: Sheet, header_row: int | None, is_strict: bool = True) -> SheetLayout:
    """With `is_strict`, a row that does not fit the columns raises an error; else it is skipped."""
    matrix = sheet.matrix
    if not matrix.ids.size:
        raise RiskSwarmError(NO_ROWS_MESSAGE if sheet.metadata else "The file is empty.")
    if sheet.metadata is not None:
        matrix, findings, rejected = align_rows(matrix, len(sheet.metadata), is_strict)
        return SheetLayout(matrix, sheet.metadata, None, tuple(findings), tuple(rejected))

    header, first = (
        detect_header(matrix) if header_row is None else locate_header_line(matrix, header_row)
    )
    is_data = np.arange(len(matrix.ids)) >= first
    skipped = {
        "titles or notes above the table": matrix.lines[: first if header is None else header]
    }
    metadata: list[ColumnMetadata] = []
    if header is not None:
        names = matrix.vocabulary.get_texts(matrix.ids[header, : matrix.lengths[header]])
        metadata = [ColumnMetadata(name) for name in names]
        repeats = is_data & (matrix.ids == matrix.ids[header]).all(axis=1)
        skipped["a repeat of the header"] = matrix.lines[repeats]
        is_data &= ~repeats
        below = np.flatnonzero(is_data)[:SAMPLE_ROWS]
        descriptions = below[: count_description_rows(matrix.take_rows(below))]
        if len(descriptions):
            texts = matrix.vocabulary.get_texts(matrix.ids[descriptions[0]])
            metadata = apply_units_row(metadata, texts)
        skipped["units or labels"] = matrix.lines[descriptions]
        is_data[descriptions] = False
    matrix = matrix.take_rows(is_data)
    if not len(matrix.ids):
        raise RiskSwarmError(NO_ROWS_MESSAGE)
    is_extra = find_non_data_rows(matrix) | find_stray_rows(matrix, metadata)
    skipped["totals or notes"] = matrix.lines[is_extra]
    data = matrix.take_rows(~is_extra)

    modal_width = int(np.bincount(data.lengths).argmax())
    if header is None:
        metadata = [ColumnMetadata("")] * modal_width
    elif modal_width == len(metadata) + 1 and _has_row_names(data, modal_width):
        metadata.insert(0, ColumnMetadata(""))
    data, findings, rejected = align_rows(data, len(metadata), is_strict)
    rejected += reject_rows(
        matrix, find_inline_notes(matrix, is_extra), "The row holds a note, not a patient's values"
    )
    summaries = [
        f"{format_line_numbers(lines)} ({reason})"
        for reason, lines in skipped.items()
        if len(lines)
    ]
    if summaries:
        message = f"Not counted as patients: {'; '.join(summaries)}."
        findings.insert(0, Finding("layout", (), message, "Set the header row if this is wrong."))
    line = NO_HEADER if header is None else int(sheet.matrix.lines[header])
    return SheetLayout(data, tuple(metadata), line, tuple(findings), tuple(rejected))


def _has_row_names(matrix: CellMatrix, length: int) -> bool:
    """R writes a name before each row and no heading for it."""
    first, last = matrix.ids[:, 0], matrix.ids[:, length - 1]
    is_complete = (matrix.lengths == length).all() and (last != BLANK_ID).any()
    return bool(is_complete and len(np.unique(first)) == len(first))
