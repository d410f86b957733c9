"""Parse cells by a column's schema, for both training and prediction."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ...arrays import Bools, Floats
from ..column import Column
from .categories import CategoryIndex, normalize_category
from .cell_matrix import BLANK_ID, ColumnCells
from .codes import TOP_CODED_AGE, is_shifted_age
from .dates import DAYS_IN_YEAR, infer_date_order, parse_epoch_days
from .missing_values import AMBIGUOUS_TOKENS, MISSING_TOKENS
from .units import compute_unit_factors

MAX_MAGNITUDE = 1e30  # Above any measurement, and near the float32 overflow limit.


class ParseStatus(IntEnum):
    VALUE = 0
    LIMIT = 1  # "<0.01", parsed as 0.01, or a top-coded age.
    MISSING = 2
    MISSING_CODE = 3  # A numeric sentinel.
    OUT_OF_RANGE = 4
    INVALID = 5


@dataclass(frozen=True)
class ParseResult:
    """One item for each distinct text of a column."""

    values: Floats
    status: np.ndarray


def parse_cells(cells: ColumnCells, column: Column, decimal: str = ".") -> ParseResult:
    if column.kind == "category":
        return _parse_category_cells(cells, column)
    is_missing = cells.vocabulary.is_missing[cells.ids] | match_missing_codes(
        cells, column.missing_codes
    )
    if column.kind == "text":
        values = np.zeros(len(cells.ids))
    elif column.kind == "date" or column.date_order:
        days = parse_epoch_days(
            cells.arrow_texts, infer_date_order(cells.arrow_texts, column.date_order)
        )
        values = days if column.kind == "date" else 1970 + days / DAYS_IN_YEAR
    else:
        return _parse_numeric_cells(cells, column, decimal, is_missing)
    status = np.select(
        [is_missing, np.isnan(values)],
        [ParseStatus.MISSING, ParseStatus.INVALID],
        ParseStatus.VALUE,
    )
    return ParseResult(np.where(is_missing, np.nan, values), status)


def match_missing_codes(cells: ColumnCells, codes: tuple[str, ...], decimal: str = ".") -> Bools:
    """Return a mask of cells that are blank or equal one of `codes`."""
    mask = cells.ids == BLANK_ID
    keys = {normalize_category(code) for code in codes}
    if keys:
        is_number = cells.vocabulary.is_number[cells.ids]
        mask[~is_number] |= np.array(
            [normalize_category(text) in keys for text in cells.get_texts(~is_number)], dtype=bool
        )
        mask |= np.isin(cells.get_numbers(decimal), [parse_float(key) for key in keys])
    return mask


def parse_float(key: str) -> float:
    try:
        return float(key)
    except ValueError:
        return np.nan


def _parse_numeric_cells(
    cells: ColumnCells, column: Column, decimal: str, is_missing: Bools
) -> ParseResult:
    vocabulary = cells.vocabulary
    numbers, factors = cells.get_numbers(decimal), compute_unit_factors(cells, column)
    values = numbers * factors
    is_number, is_limit = vocabulary.is_number[cells.ids], vocabulary.numbers.is_limit[cells.ids]
    if column.has_shifted_ages:
        is_limit = is_limit | is_shifted_age(values)
        values[is_shifted_age(values)] = TOP_CODED_AGE
    status = np.where(is_limit, int(ParseStatus.LIMIT), int(ParseStatus.VALUE))
    status[np.abs(values) > MAX_MAGNITUDE] = ParseStatus.OUT_OF_RANGE
    if column.valid_min is not None:
        status[values < column.valid_min] = ParseStatus.OUT_OF_RANGE
    if column.valid_max is not None:
        status[values > column.valid_max] = ParseStatus.OUT_OF_RANGE
    status[np.isnan(factors)] = ParseStatus.INVALID
    status[is_missing & ~is_number] = ParseStatus.MISSING
    status[is_number & match_missing_codes(cells, column.missing_codes, decimal)] = (
        ParseStatus.MISSING_CODE
    )
    if column.missing_range:
        low, high = column.missing_range
        status[(numbers >= low) & (numbers <= high)] = ParseStatus.MISSING_CODE
    return ParseResult(np.where(status <= ParseStatus.LIMIT, values, np.nan), status)


def _parse_category_cells(cells: ColumnCells, column: Column) -> ParseResult:
    index = CategoryIndex(column, cells.texts)
    values = np.array([index.find_code(text) for text in cells.texts], dtype=float)
    is_missing = np.array(
        [text.lower() in MISSING_TOKENS or text.lower() in AMBIGUOUS_TOKENS for text in cells.texts]
    )
    coded = match_missing_codes(cells, column.missing_codes)
    status = np.select(
        [coded & cells.vocabulary.is_number[cells.ids], coded, ~np.isnan(values), is_missing],
        [ParseStatus.MISSING_CODE, ParseStatus.MISSING, ParseStatus.VALUE, ParseStatus.MISSING],
        ParseStatus.INVALID,
    )
    return ParseResult(np.where(status == ParseStatus.VALUE, values, np.nan), status)
