"""Suggest which of a table's columns hold the inputs that were not found by name."""

from collections.abc import Sequence

import numpy as np

from ..data.clinical_ranges import PATTERNS
from ..data.column import Column
from ..data.names import split_name_words
from ..data.table import Table
from .profile import FeatureProfile, compute_distance, compute_profile
from .unit_conversion import detect_unit_mismatch

MAX_COMPARED_COLUMNS = 200
MAX_SUGGESTION_DISTANCE = 0.5
MIN_WORD_LENGTH = 3


def suggest_columns(
    inputs: Sequence[tuple[Column, FeatureProfile]], table: Table, free_names: Sequence[str]
) -> dict[str, str]:
    """A suggestion needs both a related name and compatible values. No column is used twice."""
    terms = {
        name: _list_terms(table.get_column(name)) for name in free_names[:MAX_COMPARED_COLUMNS]
    }
    scored_pairs = []
    for column, profile in inputs[:MAX_COMPARED_COLUMNS]:
        input_terms = _list_terms(column)
        for name, column_terms in terms.items():
            shared = input_terms & column_terms
            similarity = len(shared) / max(1, min(len(input_terms), len(column_terms)))
            if similarity > 0.3 and (fit := _compute_fit(column, profile, table, name)):
                scored_pairs.append((similarity + fit, column.name, name))
    suggestions: dict[str, str] = {}
    for _, input_name, name in sorted(scored_pairs, reverse=True):
        if input_name not in suggestions and name not in suggestions.values():
            suggestions[input_name] = name
    return suggestions


def _list_terms(column: Column) -> set[str]:
    """Word stems, and the clinical measurements that the words name."""
    words = split_name_words(f"{column.name} {column.label}")
    stems = {word[:4] for word in words.split() if len(word) >= MIN_WORD_LENGTH and word.isalpha()}
    return stems | {pattern.pattern for pattern, _ in PATTERNS if pattern.search(words)}


def _compute_fit(column: Column, profile: FeatureProfile, table: Table, name: str) -> float:
    """Return 0 if the values of `name` cannot be those of `column`, and at most 1."""
    values = table.values[:, table.get_column_index(name)]
    kind = table.get_column(name).kind
    if column.kind == "category":
        distinct_count = len(np.unique(values[~np.isnan(values)]))
        is_coded = kind in ("category", "number")
        return float(is_coded and abs(distinct_count - len(column.categories)) <= 1)
    if kind != column.kind or not profile.quantiles:
        return float(kind == column.kind)
    distance = compute_distance(profile, compute_profile(column, values))
    if distance < MAX_SUGGESTION_DISTANCE:
        return 1 - distance
    mismatch = detect_unit_mismatch(column, profile, values)
    return 0.5 if mismatch and mismatch.is_whole_column else 0
