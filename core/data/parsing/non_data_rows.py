"""Find the totals, notes, legends and stray cells among and below a table's rows."""

import re

import numpy as np

from ...arrays import Bools, Ints
from .cell_matrix import BLANK_ID, CellMatrix
from .row_sample import SAMPLE_ROWS, find_numeric_columns, starts_with_identifier
from .sheet import ColumnMetadata

FOOTER_SEARCH_ROWS = 60
MAX_LEGEND_REPEATS = 5
SUMMARY_LABEL = re.compile(
    r"(?i)((grand|sub|column) ?)?(totals?|totale|totaal|sum|summe|suma|gesamt|mean|average|avg"
    r"|median|count|std|sd|st\.? ?dev|min|max|minimum|maximum|mittelwert|moyenne)\b[^a-z]*(\(.*\))?"
)


def find_stray_rows(matrix: CellMatrix, metadata: list[ColumnMetadata]) -> Bools:
    """Return a mask of the rows whose values all lie to the right of the table."""
    named = [index for index, column in enumerate(metadata) if column.name]
    is_stray = ~(matrix.ids[:, : max(named, default=-1) + 1] != BLANK_ID).any(axis=1)
    return is_stray & (is_stray.mean() <= 0.5)


def find_inline_notes(matrix: CellMatrix, is_extra: Bools) -> Ints:
    """Return the non-data rows that may stand for a patient: not totals, nor a detached footer."""
    end = np.flatnonzero(~is_extra).max(initial=-1) + 1
    while 0 < end < len(is_extra) and matrix.lines[end] == matrix.lines[end - 1] + 1:
        end += 1
    rows = np.flatnonzero(is_extra[:end])
    first_ids = matrix.ids[rows, (matrix.ids[rows] != BLANK_ID).argmax(axis=1)]
    is_total = [bool(SUMMARY_LABEL.match(t)) for t in matrix.vocabulary.get_texts(first_ids)]
    return rows[~np.array(is_total, dtype=bool)]


def find_non_data_rows(matrix: CellMatrix) -> Bools:
    vocabulary, ids = matrix.vocabulary, matrix.ids
    numeric = find_numeric_columns(matrix, ids[:SAMPLE_ROWS])
    filled_counts = (ids != BLANK_ID).sum(axis=1)
    median_filled = np.median(filled_counts)
    first_column = (ids != BLANK_ID).argmax(axis=1)
    first_ids = ids[np.arange(len(ids)), first_column]
    is_word = vocabulary.is_word[first_ids]
    # Anywhere in the table: a comment, or a heading or subtotal in a column of numbers.
    is_extra = is_word & numeric[first_column] & (filled_counts == 1) & (ids.shape[1] > 2)
    for row in np.flatnonzero(is_word & numeric[first_column] & ~is_extra)[:SAMPLE_ROWS]:
        text = vocabulary.get_texts(first_ids[[row]])[0]
        is_extra[row] = bool(SUMMARY_LABEL.fullmatch(text)) or text.startswith("# ")
    is_extra[_find_detached_legend(matrix, numeric)] = True
    for row in range(len(ids) - 1, max(0, len(ids) - FOOTER_SEARCH_ROWS), -1):
        text = vocabulary.get_texts(first_ids[[row]])[0]
        is_new = is_word[row] and first_ids[row] not in ids[:row, first_column[row]]
        is_detached = matrix.lines[row] > matrix.lines[row - 1] + 1 or len(text.split()) > 3
        is_note = is_new and filled_counts[row] <= min(2, ids.shape[1] // 3) and is_detached
        # Among names, Max and Min are patients.
        is_label = SUMMARY_LABEL.fullmatch(text) and text.lower() not in ("max", "min")
        is_label = is_label or bool(numeric[first_column[row]] and SUMMARY_LABEL.match(text))
        is_total = is_new and is_label and vocabulary.is_word[ids[row]].sum() == 1
        is_note |= is_new and matrix.lengths[row] == 1 and ids.shape[1] > 2
        is_note |= is_new and filled_counts[row] == 1 and row + 1 < len(ids)  # A legend's heading.
        is_note = is_note or _is_legend_row(matrix, row, numeric, median_filled)
        if not (is_extra[row] or is_note or is_total or _is_sum_row(matrix, row, numeric)):
            break
        is_extra[row] = True
    return is_extra & ~is_extra.all()


def _find_detached_legend(matrix: CellMatrix, numeric: Bools) -> Ints:
    """Return the rows after the last blank line, if half of each is words in numeric columns."""
    starts = np.flatnonzero(np.diff(matrix.lines) > 1) + 1
    rows = np.arange(starts[-1] if len(starts) else 0, len(matrix.ids))
    if len(rows) > min(FOOTER_SEARCH_ROWS, len(matrix.ids) / 2):
        return rows[:0]
    ids = matrix.ids[rows]
    word_counts = (matrix.vocabulary.is_word[ids] & numeric).sum(axis=1)
    return rows if (2 * word_counts >= (ids != BLANK_ID).sum(axis=1)).all() else rows[:0]


def _is_legend_row(matrix: CellMatrix, row: int, numeric: Bools, median_filled: float) -> bool:
    """Whether a trailing row has a new first cell, and a third of its cells fit no column."""
    vocabulary, ids = matrix.vocabulary, matrix.ids[row]
    reference_rows = slice(min(SAMPLE_ROWS, (row + 1) // 2))
    reference, is_filled = matrix.ids[reference_rows], ids != BLANK_ID
    is_new = ~(reference == ids).any(axis=0)
    first_column = is_filled.argmax()
    if not is_new[first_column] or starts_with_identifier(matrix, row, reference_rows):
        return False
    distinct_counts = (np.diff(np.sort(reference, axis=0), axis=0) != 0).sum(axis=0) + 1
    is_categorical = ~numeric & (distinct_counts <= len(reference) / 4)
    # In a sorted table, the last group's categories are new too, but they recur.
    recurs = (matrix.ids[-SAMPLE_ROWS:] == ids).sum(axis=0) > MAX_LEGEND_REPEATS
    is_value = is_new & ~vocabulary.is_missing[ids] & (numeric | ~recurs)
    is_word = vocabulary.is_word[ids]
    misfit_count = (is_value & np.where(numeric, is_word, is_categorical)).sum()
    filled_count = is_filled.sum()
    is_sparse = filled_count <= 0.75 * median_filled
    has_misplaced_word = (is_word & numeric).any()
    return bool(
        misfit_count >= filled_count / 3
        and (
            is_sparse or (has_misplaced_word and (filled_count < median_filled or misfit_count > 1))
        )
        and (is_word[first_column] or filled_count <= median_filled / 2)
    )


def _is_sum_row(matrix: CellMatrix, row: int, numeric: Bools) -> bool:
    values = matrix.vocabulary.numbers.with_point
    columns = np.flatnonzero(numeric & (values[matrix.ids[row]] > 0))[:10]
    above = values[matrix.ids[:row, columns]]
    is_sum = np.isclose(np.nansum(above, axis=0), values[matrix.ids[row, columns]], rtol=1e-4)
    return bool((is_sum & ((above > 0).sum(axis=0) > 3)).sum() > max(1, len(columns) / 2))
