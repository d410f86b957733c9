"""Find a sheet's header row."""

import numpy as np

from ...arrays import Bools
from ...errors import RiskSwarmError
from ..options import NO_HEADER
from .cell_matrix import BLANK_ID, CellMatrix
from .description_rows import MAX_DESCRIPTION_ROWS, is_unit_text
from .row_sample import SAMPLE_ROWS, find_numeric_columns

HEADER_SEARCH_ROWS = 60


def locate_header_line(matrix: CellMatrix, line: int) -> tuple[int | None, int]:
    if line == NO_HEADER:
        return None, 0
    matches = np.flatnonzero(matrix.lines == line)
    if not len(matches):
        raise RiskSwarmError(f"Line {line} is empty or beyond the file, so it is not the header.")
    return int(matches[0]), int(matches[0]) + 1


def detect_header(matrix: CellMatrix) -> tuple[int | None, int]:
    """Return the header index, or None, and the index of the first candidate data row."""
    ids = matrix.ids[:SAMPLE_ROWS]
    filled_counts = (ids != BLANK_ID).sum(axis=1)
    lower_half = ids[len(ids) // 2 :]
    median_filled = np.median(filled_counts[len(ids) // 2 :])
    is_data_column = find_numeric_columns(matrix, lower_half)
    is_word = matrix.vocabulary.is_word[ids[:HEADER_SEARCH_ROWS]]
    header, best_score, first, value_row_count = None, 0.0, 0, 0
    for row in range(min(HEADER_SEARCH_ROWS, len(ids))):
        below = ids[row + 1 :]
        word_count = (is_word[row] & is_data_column).sum()  # Over columns of numbers.
        if filled_counts[row] <= median_filled / 2:
            # A title, a date or a sparse patient: only a header below it can tell.
            if header is None and not _is_data_row(matrix, ids[row], below, is_data_column):
                first = row + 1
            continue
        is_comment = _is_comment(matrix, ids[row])
        if header is not None and (row == len(ids) - 1 or not (word_count or is_comment)):
            break
        # Rows that could be patients are a preamble only above an unmistakable header.
        is_eligible = not value_row_count or word_count > is_data_column.sum() / 2
        if is_eligible and _is_header_row(matrix, ids[row], below, is_data_column):
            score = _score_header(matrix, ids[row]) - (1.5 if is_comment else 0)
            if header is None or score >= best_score:
                header, best_score = row, score
        elif not (word_count or is_comment):
            if value_row_count >= MAX_DESCRIPTION_ROWS:
                break
            value_row_count += 1
    return (None, first) if header is None else (header, header + 1)


def _score_header(matrix: CellMatrix, row: np.ndarray) -> float:
    """Count distinct names. Group headings repeat, and values and units count half."""
    ids = np.unique(row[row != BLANK_ID])
    texts = matrix.vocabulary.get_texts(ids)
    is_name = matrix.vocabulary.is_word[ids] & ~np.array([*map(is_unit_text, texts)])
    # Between rows that are otherwise equal, labels have more spaces than names.
    phrase_fraction = np.mean([" " in text or '"' in text for text in texts])
    return (len(ids) + is_name.sum()) / 2 - phrase_fraction / 4


def _is_comment(matrix: CellMatrix, row: np.ndarray) -> bool:
    [text] = matrix.vocabulary.get_texts(row[:1])
    return len(text) > 1 and text[0] == "#" and bool(matrix.vocabulary.is_word[row[0]])


def _is_data_row(matrix: CellMatrix, row: np.ndarray, below: np.ndarray, numeric: Bools) -> bool:
    """A sparse row is data if its words are in non-numeric columns and recur below it."""
    words = matrix.vocabulary.is_word[row]
    recurs = (below == row).sum(axis=0) > 1
    return bool(not (words & numeric).any() and recurs[words].all())


def _is_header_row(matrix: CellMatrix, row: np.ndarray, below: np.ndarray, numeric: Bools) -> bool:
    vocabulary = matrix.vocabulary
    below = below[(below != row).any(axis=1)]
    has_unit = vocabulary.numbers.unit_ids[row] > 0
    is_word = vocabulary.is_word[row] | (
        has_unit & ~(vocabulary.numbers.unit_ids[below] > 0).any(axis=0)
    )
    is_value = ~is_word & ~vocabulary.is_missing[row]
    recurs = (below == row).any(axis=0)
    conflict_count = (is_word & recurs).sum() + is_value.sum()
    if not conflict_count:
        return bool(is_word.any())
    if (is_word & numeric).sum() + (is_word & ~recurs).sum() / 2 > conflict_count:
        return True
    # Years, doses, gene numbers and the 0, 1, 2 of an unnamed data frame can be names too.
    steps = np.diff(vocabulary.numbers.with_point[row[is_value]])
    min_steps = 1 if (is_word & numeric).any() else 3
    is_consecutive = (
        len(steps) >= min_steps and (steps == 1).all() and recurs[is_value].mean() < 0.5
    )
    is_distinct = len(set(row[row != BLANK_ID])) == (row != BLANK_ID).sum()
    labels_numbers = (is_word & numeric).sum() >= 2 and not (is_word & recurs).any()
    return bool(len(below) and is_distinct and (is_consecutive or labels_numbers))
