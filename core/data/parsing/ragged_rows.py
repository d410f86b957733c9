"""Align rows whose length differs from the header's, without shifting values across columns."""

from copy import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Ints
from ...errors import RiskSwarmError
from ...formatting import format_count, format_line_numbers
from ..finding import Finding
from .cell_matrix import BLANK_ID, CellMatrix

SAMPLE_ROWS = 2000
MIN_REFERENCE_VALUES = 20
LOW_CARDINALITY = 10
SEPARATOR_HINT = "Look for a lost separator, or a value such as 1,5 that needs quotation marks."


class RejectedRow(NamedTuple):
    """A row that is not parsed, but that a scored table must still contain."""

    line: int
    texts: list[str]  # By matrix column.
    reason: str


def reject_rows(matrix: CellMatrix, rows: Ints, reason: str) -> list[RejectedRow]:
    return [
        RejectedRow(int(matrix.lines[row]), matrix.vocabulary.get_texts(matrix.ids[row]), reason)
        for row in rows
    ]


def align_rows(
    matrix: CellMatrix, width: int, is_strict: bool
) -> tuple[CellMatrix, list[Finding], list[RejectedRow]]:
    if matrix.ids.shape[1] == width and (matrix.lengths == width).all():
        return matrix, [], []
    ids = np.pad(matrix.ids, [(0, 0), (0, max(0, width - matrix.ids.shape[1]))])
    is_long = (ids[:, width:] != BLANK_ID).any(axis=1)
    # The header may end with a separator that the rows lack.
    min_length = np.flatnonzero((ids[:, :width] != BLANK_ID).any(axis=0)).max(initial=0) + 1
    is_short = matrix.lengths < min_length
    reference = ids[~is_long & ~is_short][:SAMPLE_ROWS, :width]

    is_misaligned = np.zeros(len(ids), dtype=bool)
    for row in np.flatnonzero(is_long).tolist():
        filled = ids[row][ids[row] != BLANK_ID]
        if len(filled) == width and len(reference):
            ids[row, :width] = filled
        else:
            is_misaligned[row] = True
    ids = ids[:, :width]
    for suspects, max_mismatches in [(is_long, 0), (is_short, 1)]:
        if suspects.any():
            mismatch_counts = _find_mismatched_cells(matrix, ids[suspects], reference).sum(axis=1)
            is_misaligned[suspects] |= mismatch_counts > max_mismatches

    findings, misaligned = [], np.flatnonzero(is_misaligned)
    if len(misaligned):
        if is_strict or len(misaligned) > len(ids) / 2:
            raise _make_row_length_error(matrix, misaligned[0], width)
        lines = format_line_numbers(matrix.lines[misaligned])
        message = f"Not read, because the cells do not fit the columns: {lines}."
        findings.append(Finding("layout", (), message, SEPARATOR_HINT))
        is_long, is_short = is_long & ~is_misaligned, is_short & ~is_misaligned
    if is_long.any():
        message = (
            f"A doubled separator on {format_line_numbers(matrix.lines[is_long])} was ignored, "
            "after which every value fitted its column."
        )
        findings.append(Finding("layout", (), message))
    if is_short.any():
        message = (
            f"There are fewer cells than columns on {format_line_numbers(matrix.lines[is_short])}. "
            "The last columns were read as missing there."
        )
        findings.append(Finding("layout", (), message, "If a cell was skipped, mend the file."))
    reason = f"The row's cells do not fit the columns. {SEPARATOR_HINT[:-1]}"
    aligned = replace(matrix, ids=ids).take_rows(~is_misaligned)
    return aligned, findings, reject_rows(matrix, misaligned, reason)


def _find_mismatched_cells(matrix: CellMatrix, rows: np.ndarray, reference: np.ndarray) -> Bools:
    """Return a mask of cells inconsistent with the same column of the `reference` rows."""
    vocabulary = matrix.vocabulary
    is_number, is_word = vocabulary.is_number, vocabulary.is_word
    has_numbers, has_words = is_number[reference].any(axis=0), is_word[reference].any(axis=0)
    is_mismatch = np.where(is_number[rows], has_words & ~has_numbers, has_numbers & ~has_words)
    for column in range(reference.shape[1]):
        distinct = np.unique(reference[:, column])
        has_reference = (reference[:, column] != BLANK_ID).sum() >= MIN_REFERENCE_VALUES
        if has_reference and len(distinct) <= LOW_CARDINALITY:
            is_mismatch[:, column] |= ~np.isin(rows[:, column], distinct)
    return is_mismatch & ~vocabulary.is_missing[rows]


def _make_row_length_error(matrix: CellMatrix, row: int, width: int) -> RiskSwarmError:
    return RiskSwarmError(
        f"Line {matrix.lines[row]} has {format_count(matrix.lengths[row], 'cell')}, but the table "
        f"has {format_count(width, 'column')}. Look there for a lost separator, or for a value "
        "such as 1,5 that needs quotation marks; or set the separator and the header row."
    )
