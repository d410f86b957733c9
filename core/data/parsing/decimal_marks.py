"""Infer decimal and thousands marks."""

from collections.abc import Iterable

import numpy as np

from ...arrays import Bools
from ..column import EITHER_MARK
from .cell_matrix import ColumnCells

OPPOSITE_MARK = {".": ",", ",": "."}


def is_ambiguous_number(cells: ColumnCells) -> Bools:
    numbers = cells.vocabulary.numbers
    return np.abs(numbers.with_point[cells.ids] - numbers.with_comma[cells.ids]) > 0


def detect_decimal_marks(cells: ColumnCells) -> set[str]:
    """Return the decimal marks that unambiguous cells imply: "." for 1.5 or 1,234,567."""
    vocabulary = cells.vocabulary
    is_number = vocabulary.is_number[cells.ids]
    if is_number.sum() < vocabulary.is_word[cells.ids].sum():
        return set()
    ids = cells.ids[is_number]
    alternatives = {".": vocabulary.numbers.with_comma, ",": vocabulary.numbers.with_point}
    return {mark for mark, other in alternatives.items() if np.isnan(other[ids]).any()}


def get_unique_mark(mark_sets: Iterable[set[str]]) -> str:
    marks = set[str]().union(*mark_sets)
    return marks.pop() if len(marks) == 1 else ""


def find_ambiguous_marks(cells: ColumnCells) -> set[str]:
    """Return the marks in cells that parse with either decimal mark."""
    numbers, ids = cells.vocabulary.numbers, cells.ids[is_ambiguous_number(cells)]
    has_point = np.abs(numbers.with_point[ids]) < np.abs(numbers.with_comma[ids])
    return {mark for mark, mask in [(".", has_point), (",", ~has_point)] if mask.any()}


def _has_only_small_decimals(cells: ColumnCells) -> bool:
    """Whether a thousands mark is implausible: a few cells like 2,345 among 1.27 and 3.108."""
    numbers, values = cells.vocabulary.numbers, cells.get_numbers(EITHER_MARK)
    is_fraction = values % 1 > 0
    for marked in (numbers.with_point[cells.ids], numbers.with_comma[cells.ids]):
        is_thousands = is_ambiguous_number(cells) & (marked != values)
        is_other = ~np.isnan(values) & ~is_thousands
        if (
            0 < cells.counts[is_thousands].sum() < cells.counts[is_other].sum()
            and (is_fraction & is_other).sum() >= 10
            and 10 * np.abs(values[is_other]).max() < np.abs(marked[is_thousands]).min()
        ):
            return True
    return False


def infer_decimal_mark(cells: ColumnCells, file_mark: str, separator: str) -> str | None:
    """Return the column's decimal mark given the file-wide `file_mark`, or None if ambiguous."""
    detected, ambiguous = detect_decimal_marks(cells), find_ambiguous_marks(cells)
    if len(detected | ambiguous) == 2 and _has_only_small_decimals(cells):
        return EITHER_MARK
    if len(detected) == 1:
        return detected.pop()
    if not ambiguous:
        return file_mark or "."
    if detected:  # Mixed conventions: both marks are decimal marks.
        return ambiguous.pop() if len(ambiguous) == 1 else None
    values = np.abs(cells.get_numbers("."))
    unmarked = values[~is_ambiguous_number(cells) & (values > 0)]
    if len(ambiguous) == 1 and len(unmarked) >= 3 and 100 <= np.median(unmarked) < 1000:
        return OPPOSITE_MARK[ambiguous.pop()]  # For example, 950 and 1,020.
    if file_mark:
        return file_mark
    defaults_to_point = separator == "," or (ambiguous == {"."} and separator != ";")
    return "." if defaults_to_point else None
