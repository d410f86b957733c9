"""Infer each column's parsing rules."""

import re
from copy import replace
from dataclasses import dataclass

import numpy as np
from msgspec import UNSET

from ...arrays import Bools
from ..clinical_ranges import infer_valid_range
from ..column import Column
from ..options import Correction
from .categories import find_synonym_map, infer_categories, normalize_category
from .cell_matrix import BLANK_ID, ColumnCells
from .cell_values import match_missing_codes
from .codes import (
    find_labelled_missing_codes,
    find_sentinel_values,
    has_shifted_ages,
)
from .dates import infer_date_order
from .decimal_marks import (
    OPPOSITE_MARK,
    detect_decimal_marks,
    find_ambiguous_marks,
    get_unique_mark,
    infer_decimal_mark,
)
from .kinds import MAX_MISSING_WORDS, has_fraction, infer_kind
from .missing_values import DASHES, MISSING_TOKENS
from .numbers import format_shortest_number
from .sheet import ColumnMetadata
from .units import compute_unit_factors, infer_flags, infer_unit

MAX_AGE = 125


@dataclass(frozen=True)
class FileConventions:
    """File-wide conventions, which resolve ambiguity in a single column."""

    separator: str
    decimal: str
    missing_tokens: frozenset[str]  # Found in the numeric columns.


def infer_conventions(columns: list[ColumnCells], separator: str) -> FileConventions:
    missing: set[str] = set()
    for cells in columns:
        vocabulary = cells.vocabulary
        if vocabulary.is_number[cells.ids].sum() > vocabulary.is_word[cells.ids].sum():
            missing.update(cells.get_texts(vocabulary.is_missing[cells.ids]))
    decimal = get_unique_mark(map(detect_decimal_marks, columns))
    return FileConventions(separator, decimal, frozenset(token.lower() for token in missing))


def infer_column(
    cells: ColumnCells,
    metadata: ColumnMetadata,
    correction: Correction,
    conventions: FileConventions,
) -> Column:
    codes = metadata.missing_codes if correction.missing_codes is None else correction.missing_codes
    flags = infer_flags(cells)
    unit = metadata.unit or infer_unit(cells, metadata.name, flags)
    label = metadata.label if correction.label is None else correction.label
    present = ~(cells.vocabulary.is_missing[cells.ids] | match_missing_codes(cells, codes))
    column = Column(metadata.name, "number", label, unit, missing_codes=codes, flags=flags or UNSET)
    kind = correction.kind or metadata.kind or infer_kind(cells, present, metadata, column)
    if correction.unit is not None:  # After the kind, which a corrected unit must not change.
        unit = correction.unit
        column = replace(column, unit=unit)
    if kind == "number" and not has_fraction(cells, present, cells.vocabulary.is_date[cells.ids]):
        return _infer_numeric_rules(column, cells, present, metadata, correction, conventions)
    column = replace(column, kind=kind, flags=UNSET)
    if correction.unit is None and kind != "number":
        column = replace(column, unit=metadata.unit)
    if kind == "category":
        if correction.missing_codes is None:
            codes += _infer_category_missing_codes(cells, present, conventions)
        return make_categorical(replace(column, missing_codes=codes), cells, metadata.value_labels)
    if kind == "text":
        return column
    order = correction.date_order or infer_date_order(cells.arrow_texts)
    if kind == "number":
        return replace(column, date_order=order or "day-first", unit=unit or "year")
    return replace(column, date_order=order)


def make_categorical(column: Column, cells: ColumnCells, value_labels: dict[str, str]) -> Column:
    is_present = ~match_missing_codes(cells, column.missing_codes)
    categories = infer_categories(cells.get_texts(is_present), cells.counts[is_present].tolist())
    by_key = {normalize_category(code): wording for code, wording in value_labels.items()}
    labels = {
        c: by_key[normalize_category(c)] for c in categories if by_key.get(normalize_category(c))
    }
    return replace(column, kind="category", categories=categories, value_labels=labels)


def _infer_category_missing_codes(
    cells: ColumnCells, present: Bools, conventions: FileConventions
) -> tuple[str, ...]:
    others = cells.get_texts(present)
    missing = []
    for text in cells.get_texts(cells.vocabulary.is_missing[cells.ids] & (cells.ids != BLANK_ID)):
        key = text.lower()
        if key == "na":
            is_missing = not _is_na_a_category(cells, others, conventions)
        elif key in DASHES:
            is_missing = not any("+" in other for other in others)
        else:
            is_missing = key in MISSING_TOKENS or (
                key != "none" and key in conventions.missing_tokens
            )
        if is_missing:
            missing.append(text)
    if cells.vocabulary.is_number[cells.ids][present].all():
        numbers = cells.get_numbers(".")[present]
        missing += map(format_shortest_number, find_sentinel_values(numbers, cells.counts[present]))
    return tuple(missing)


def _is_na_a_category(cells: ColumnCells, others: list[str], conventions: FileConventions) -> bool:
    """NA is a category among codes such as EU and AS, or if the file has other missing tokens."""
    keys = [normalize_category(text) for text in others]
    if not others or find_synonym_map(keys) or cells.vocabulary.is_number[cells.ids].any():
        return False
    among_codes = np.mean([bool(re.fullmatch("[A-Z][A-Za-z]?", text)) for text in others]) > 0.5
    if among_codes and any(len(text) == 2 for text in others):
        return True
    column_tokens = {text.lower() for text in cells.texts} & MISSING_TOKENS
    return "na" not in conventions.missing_tokens and bool(
        conventions.missing_tokens or column_tokens
    )


def _infer_numeric_rules(
    column: Column,
    cells: ColumnCells,
    present: Bools,
    metadata: ColumnMetadata,
    correction: Correction,
    conventions: FileConventions,
) -> Column:
    decimal = correction.decimal or infer_decimal_mark(
        cells, conventions.decimal, conventions.separator
    )
    marks = find_ambiguous_marks(cells)
    if decimal and (marks or detect_decimal_marks(cells)):
        thousands = OPPOSITE_MARK[decimal] if OPPOSITE_MARK.get(decimal) in marks else ""
        column = replace(column, decimal=decimal, thousands=thousands)
    numbers = cells.get_numbers(decimal or ".") * compute_unit_factors(cells, column)
    is_number = present & ~np.isnan(numbers)
    values, counts = numbers[is_number], cells.counts[is_number]
    sentinels = find_sentinel_values(values, counts)
    measured = ~np.isin(values, sentinels) if sentinels else slice(None)
    valid_range = metadata.valid_range or infer_valid_range(
        f"{column.name} {metadata.label}", values[measured], counts[measured]
    )
    if correction.possible is None and has_shifted_ages(values[measured], counts[measured]):
        column, valid_range = replace(column, has_shifted_ages=True), (0, MAX_AGE)
    minimum, maximum = correction.possible or valid_range or (None, None)
    codes = column.missing_codes
    if correction.missing_codes is None:
        column = replace(column, missing_range=metadata.missing_range or UNSET)
        codes += tuple(map(format_shortest_number, sentinels))
        labelled_codes = find_labelled_missing_codes(metadata.value_labels, values)
        codes += tuple(code for code in labelled_codes if code not in codes)
        if minimum is not None and minimum > 0:
            codes += ("0",)
        # A repeated word is likely to occur in new data too.
        is_repeated_word = present & cells.vocabulary.is_word[cells.ids] & (cells.counts > 1)
        codes += tuple(cells.get_texts(is_repeated_word)[:MAX_MISSING_WORDS])
    elif minimum is not None and correction.possible is None and "0" not in codes:
        minimum = min(minimum, 0)  # The correction declares zero valid.
    return replace(column, missing_codes=codes, valid_min=minimum, valid_max=maximum)
