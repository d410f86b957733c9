"""Infer whether a column holds numbers, categories, dates or text."""

import re
from datetime import date

import numpy as np

from ...arrays import Bools
from ..column import Column, ColumnKind
from ..names import split_name_words
from .categories import normalize_category
from .cell_matrix import ColumnCells
from .codes import are_nominal_codes, find_sentinel_values
from .dates import SPREADSHEET_EPOCH
from .numbers import match_regex
from .sheet import ColumnMetadata
from .units import compute_unit_factors, group_by_suffix, is_known_unit

LOW_CARDINALITY = 10
MAX_CATEGORIES = 100
MIN_FRACTION = 0.9
MAX_MISSING_WORDS = 8
# SPSS marks a numeric variable as nominal by default if it has fewer values than this.
MAX_NOMINAL_CODES = 24
MAX_CATEGORY_LENGTH = 60
DATE_NAME = re.compile(
    r"\b(date|dob|\w*datum|fecha)\b|^(admi|discharg|enrol|visit|onset|born)\w*( on)?$"
)
MIN_RECENT_SERIAL = (date(1990, 1, 1) - SPREADSHEET_EPOCH).days


def has_fraction(
    cells: ColumnCells, present: Bools, mask: Bools, min_fraction: float = MIN_FRACTION
) -> bool:
    return bool(
        present.any()
        and cells.counts[present & mask].sum() >= min_fraction * cells.counts[present].sum()
    )


def infer_kind(
    cells: ColumnCells, present: Bools, metadata: ColumnMetadata, column: Column
) -> ColumnKind:
    vocabulary, distinct_count = cells.vocabulary, present.sum()
    if not distinct_count:
        return "category" if "none" in map(str.lower, cells.texts) else "number"
    if has_fraction(cells, present, vocabulary.is_date[cells.ids], min_fraction=0.7):
        return "date"
    is_number = present & vocabulary.is_number[cells.ids]
    suffixes = group_by_suffix(cells)
    # Among few values, a suffix is part of a code, such as stage 3a.
    if max(((present & mask).sum() for mask in suffixes.values()), default=0) <= LOW_CARDINALITY:
        is_number &= ~np.isnan(compute_unit_factors(cells, column))
        if column.unit == "hours" and match_regex(cells.arrow_texts, "^1:[1248]0$|^$").all():
            return "category"  # Titres.
    elif len(suffixes) > MAX_MISSING_WORDS:
        is_number &= ~np.isnan(compute_unit_factors(cells, column))
    is_exact = is_number & ~vocabulary.numbers.is_limit[cells.ids]
    values = cells.get_numbers(".")[is_exact]
    if metadata.value_labels and distinct_count <= MAX_CATEGORIES:
        has_label = [
            normalize_category(text) in metadata.value_labels for text in cells.get_texts(present)
        ]
        if np.mean(has_label) > 0.5:  # Not a scale with only its ends labelled.
            return "category"
    if metadata.is_nominal and distinct_count < MAX_NOMINAL_CODES and not (values % 1).any():
        return "category"
    if len(values) and (is_number == present).all():
        if _are_numeric_dates(values, metadata.name):
            return "date"
        if not is_known_unit(column.unit) and [*suffixes] == [""] and _is_binary(cells, is_exact):
            return "category"
    if not column.unit and are_nominal_codes(cells, is_number, metadata.name):
        return "category" if distinct_count <= MAX_CATEGORIES else "text"
    if len(values) and (is_number == present).all():
        return "number"
    if len(values) > LOW_CARDINALITY:
        # Non-numeric cells must be rare, or be a few repeated words such as "haemolysed".
        word_counts = cells.counts[present & ~is_number]
        has_few_words = len(word_counts) <= 3 or (
            len(word_counts) <= MAX_MISSING_WORDS and np.median(word_counts) > 2
        )
        if has_fraction(cells, present, is_number, 0.5 if has_few_words else MIN_FRACTION):
            return "number"
    elif len(values) > 2 and has_fraction(cells, present, is_number, min_fraction=0.98):
        return "number"
    if distinct_count > 20 * MAX_CATEGORIES:
        return "text"
    keys = {normalize_category(text) for text in cells.get_texts(present)}
    is_varied = (
        len(keys) > cells.counts[present].sum() / 2
        or np.mean([*map(len, keys)]) > MAX_CATEGORY_LENGTH
    )
    is_text = len(keys) > MAX_CATEGORIES or (len(keys) > LOW_CARDINALITY and is_varied)
    return "text" if is_text else "category"


def _is_binary(cells: ColumnCells, is_exact: Bools) -> bool:
    """Whether the values are 0 and 1, or 1 and 2, apart from missing codes."""
    if is_exact.sum() > LOW_CARDINALITY:
        return False
    values = cells.get_numbers(".")[is_exact]
    sentinels = find_sentinel_values(values, cells.counts[is_exact])
    return set(values).difference(sentinels) in ({0, 1}, {1, 2})


def _are_numeric_dates(values: np.ndarray, name: str) -> bool:
    """Match YYYYMMDD, and spreadsheet serial dates that are recent or so named."""
    minimum, maximum = values.min(), values.max()
    if minimum >= 19000101 and maximum <= 21001231:
        month, day = values // 100 % 100, values % 100
        return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
    if minimum >= 10_000 and maximum < 60_000 and DATE_NAME.search(split_name_words(name)):
        return True
    if minimum < MIN_RECENT_SERIAL or maximum > (date.today() - SPREADSHEET_EPOCH).days + 365:
        return False
    # No measurement stays in so narrow a range, but rounded amounts and study numbers may.
    is_rounded = (values % 10 == 0).mean() > 0.5
    is_numbering = minimum % 100 <= 1 and len(values) > MIN_FRACTION * (maximum - minimum)
    return bool(len(values) > LOW_CARDINALITY and not is_rounded and not is_numbering)
