"""Detect a category that a new table codes differently, and suggest the correspondence."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from ..arrays import Floats
from ..data.column import Column
from ..data.names import split_name_words
from ..data.parsing.categories import CategoryIndex, normalize_spelling
from ..data.parsing.cell_matrix import ColumnCells
from ..data.parsing.cell_values import parse_float
from .profile import FeatureProfile

MAX_CODING_VALUES = 60
ENTRY_ERROR_RATE = 0.01
MIN_SUGGESTION_OVERLAP = 0.9
MIN_FREQUENCY_ROWS = 30  # Fewer cannot show that a coding is the same.
# Natural logarithms of likelihood ratios.
WEAK_EVIDENCE, STRONG_EVIDENCE = 3.0, 7.0


class CodingStatus(IntEnum):
    SAME = 0
    UNKNOWN_VALUES = 1  # Their rows are refused; the other values are trusted.
    DOUBTFUL = 2  # Counts as DIFFERENT if another column of the table is.
    DIFFERENT = 3


@dataclass(frozen=True)
class ObservedCoding:
    """The non-missing values of a table's column."""

    counts: dict[str, int]
    codes: dict[str, int | None]  # The category that each value is read as by default.
    is_labelled: bool  # The file declares what its codes mean.

    @property
    def is_numeric(self) -> bool:
        return not self.is_labelled and np.isfinite([*map(parse_float, self.counts)]).any().item()

    @property
    def unknown_values(self) -> list[str]:
        return [value for value, code in self.codes.items() if code is None]

    def is_systematic(self, values: list[str]) -> bool:
        """Whether `values` fill too many rows to be entry errors."""
        total = sum(self.counts.values())
        return sum(self.counts[v] for v in values) > min(max(1, total / 2), max(3, total / 4))


def observe_coding(
    column: Column,
    cells: ColumnCells,
    row_codes: Floats,
    unknown_texts: set[str],
    value_labels: dict[str, str],
) -> ObservedCoding:
    text_codes = np.empty(len(cells.ids))
    text_codes[cells.inverse] = row_codes
    counts, codes = Counter[str](), {}
    for text, count, code in zip(cells.texts, cells.counts.tolist(), text_codes, strict=True):
        if text in unknown_texts or not np.isnan(code):
            counts[value := normalize_spelling(text)] += count
            codes[value] = None if np.isnan(code) else int(code)
    index = CategoryIndex(column)
    is_labelled = any(index.find_code_by_label(text) is not None for text in value_labels.values())
    values = sorted(counts, key=lambda v: (np.nan_to_num(parse_float(v), nan=np.inf), v))
    return ObservedCoding(
        {v: counts[v] for v in values}, {v: codes[v] for v in values}, is_labelled
    )


def assess_coding(coding: ObservedCoding, profile: FeatureProfile) -> CodingStatus:
    row_count = sum(coding.counts.values())
    if coding.is_systematic(coding.unknown_values):
        return CodingStatus.DIFFERENT
    fallback = CodingStatus.UNKNOWN_VALUES if coding.unknown_values else CodingStatus.SAME
    # Words describe themselves, so only numeric codes can be known and yet mean something else.
    if not (coding.is_numeric and profile.proportions) or row_count < 2:
        return fallback
    proportions = np.maximum(profile.proportions, ENTRY_ERROR_RATE)
    counts = np.array(list(coding.counts.values()))
    current = [ENTRY_ERROR_RATE if c is None else proportions[c] for c in coding.codes.values()]
    # The likeliest one-to-one coding pairs values and categories in order of frequency.
    padded = np.append(np.sort(proportions)[::-1], [ENTRY_ERROR_RATE] * len(counts))
    best = padded[np.argsort(np.argsort(-counts, kind="stable"))]
    evidence = counts @ np.log(best / current)
    unknown_count = sum(coding.counts[value] for value in coding.unknown_values)
    is_frequent = unknown_count > 3 * ENTRY_ERROR_RATE * row_count
    if is_frequent and _has_displaced_code(coding, len(proportions)):
        threshold = WEAK_EVIDENCE if unknown_count > 1 else STRONG_EVIDENCE
        return CodingStatus.DIFFERENT if evidence > threshold else CodingStatus.DOUBTFUL
    distance, best_distance = (
        1 - np.minimum(counts / row_count, expected).sum() for expected in (current, best)
    )
    # Case mix often reverses the frequencies of two categories, so that needs a larger distance.
    min_distance = 0.5 if len(proportions) == 2 else 0.3
    is_subgroup = len(counts) == 1  # Such as a table of carriers only.
    if (
        not is_subgroup
        and evidence > STRONG_EVIDENCE
        and distance > max(min_distance, 4 * best_distance)
    ):
        return CodingStatus.DIFFERENT
    is_unverifiable = row_count < MIN_FREQUENCY_ROWS and len(proportions) > 2
    if is_unverifiable or (evidence > WEAK_EVIDENCE and distance > max(0.2, 2 * best_distance)):
        return CodingStatus.DOUBTFUL
    return fallback


def _has_displaced_code(coding: ObservedCoding, category_count: int) -> bool:
    """Whether an unknown code adjoins the others while a category is absent, as 0-3 for 1-4."""
    known = {value: code for value, code in coding.codes.items() if code is not None}
    return len(set(known.values())) < category_count and any(
        abs(parse_float(unknown) - parse_float(value)) <= category_count - 1
        for unknown in coding.unknown_values
        for value in known
    )


def suggest_recoding(
    coding: ObservedCoding, column: Column, profile: FeatureProfile, *, is_different: bool
) -> dict[str, str]:
    """Return the model's category for each value that has a clear best match."""
    if not (coding.is_numeric and is_different):
        known = {v: column.categories[c] for v, c in coding.codes.items() if c is not None}
        return known | _match_abbreviations(coding.unknown_values, column, set(known.values()))
    if not np.isfinite([*map(parse_float, coding.counts)]).all():
        return _match_abbreviations(coding.unknown_values, column, set())
    if not profile.proportions or len(column.categories) == 2:
        return {}  # Frequencies cannot distinguish a reversed coding from another case mix.
    values = list(coding.counts)
    counts = np.array(list(coding.counts.values()))
    # A value in excess of the categories is assigned to one of the padding columns.
    proportions = np.maximum([*profile.proportions, *[0] * len(values)], ENTRY_ERROR_RATE)
    log_likelihoods = np.outer(counts, np.log(proportions))
    rows, codes = linear_sum_assignment(log_likelihoods, maximize=True)
    if np.minimum(counts / counts.sum(), proportions[codes]).sum() < MIN_SUGGESTION_OVERLAP:
        return {}
    best, suggestions = log_likelihoods[rows, codes].sum(), {}
    for row, code in zip(rows, codes, strict=True):
        without_pair = log_likelihoods.copy()
        without_pair[row, code] = -1e12
        runner_up = without_pair[linear_sum_assignment(without_pair, maximize=True)].sum()
        if code < len(column.categories) and best - runner_up > WEAK_EVIDENCE:
            suggestions[values[row]] = column.categories[code]
    return suggestions


def _match_abbreviations(values: list[str], column: Column, taken: set[str]) -> dict[str, str]:
    """Match "ASY" to "Asymptomatic" and "NAP" to "Non-anginal pain", if nothing else fits."""

    def is_abbreviation(short: str, long: str) -> bool:
        letters = "".join(split_name_words(short).split())
        prefixes = (
            "(?:" + "(?:".join(word) + ")?" * len(word)
            for word in split_name_words(long).split()[:6]
        )
        is_aligned = bool(letters) and letters[0] == split_name_words(long)[:1]
        return is_aligned and bool(re.fullmatch("".join(prefixes), letters))

    matches = {}
    for value in values:
        candidates = [
            category
            for category in column.categories
            for label in [column.get_value_label(category)]
            if category not in taken
            and not (value[:1].isdigit() or label[:1].isdigit())
            and (is_abbreviation(value, label) or is_abbreviation(label, value))
        ]
        if len(candidates) == 1:
            matches[value] = candidates[0]
    return matches
