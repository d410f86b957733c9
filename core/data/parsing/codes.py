"""Recognize numbers that are not measurements: missing codes, top codes and diagnosis codes."""

import re

import numpy as np

from ...arrays import Bools, Floats
from ..names import split_name_words
from .cell_matrix import ColumnCells
from .missing_values import NUMERIC_MISSING_TOKENS
from .numbers import PLAIN_NUMBER, match_regex

_NINES = [10**width - 1 for width in range(2, 8)]
# One occurrence of these is enough.
PRIMARY_SENTINELS = frozenset([*_NINES, 999.9, -9, *(-code for code in _NINES)])
# 77, 888, 997 and the like are also ordinary numbers, so they must recur or accompany a 999.
SECONDARY_SENTINELS = frozenset(
    [
        *(
            sign * code // 9 * digit
            for code in _NINES
            for digit in (5, 6, 7, 8)
            for sign in (1, -1)
        ),
        *(code - offset for code in _NINES for offset in (1, 2, 3)),
        *(99.9, 99.99, -1, -7, -8),
    ]
)
SENTINELS = PRIMARY_SENTINELS | SECONDARY_SENTINELS
NON_RESPONSE_DIGITS = (7, 8, 9)
SURVEY_CODES = tuple(range(-9, 0))
# MIMIC-III shifts the birth dates of patients over 89, whose ages then come to 300 to 311.
SHIFTED_AGE_RANGE = (299, 312)
TOP_CODED_AGE = 90
REFUSAL_LABELS = {"refused", "declined", "prefer not to say"}
MIN_UNLABELLED_VALUES = 5
CODE_NAME = re.compile(r"\b(icd\w*|drg|cpt|codes?)\b|^(dx|diag|diagnos\w+)( \d+)?$")


def find_sentinel_values(values: Floats, counts: np.ndarray) -> list[float]:
    """Return codes such as 999 and -99 that lie far from every other value."""
    lowest, highest = values.min(initial=0), values.max(initial=0)
    if highest in NON_RESPONSE_DIGITS and len(values) <= 10:
        is_code = np.isin(values, NON_RESPONSE_DIGITS)
        is_minority = counts[is_code].sum() < counts[~is_code].sum()
        if set(values[~is_code]) in ({0, 1}, {1, 2}) and is_minority and counts.sum() >= 30:
            return sorted(set(values[is_code]))
    if lowest not in SENTINELS and highest not in SENTINELS and lowest not in SURVEY_CODES:
        return []
    is_suspect = np.isin(values, list(SENTINELS))
    if not ((values >= 0) & (values < len(SURVEY_CODES))).any():  # Not a scale through zero.
        is_suspect |= np.isin(values, SURVEY_CODES)
    others = values[~is_suspect]
    if len(others) < 2 or counts[~is_suspect].sum() < 10:
        return []
    # -1, 0 and 1 are a scale.
    is_negative = (values < 0) & (others.min() >= 0) & ((values != -1) | (others.min() > 0))
    is_outlier = is_suspect & ((np.abs(values) > 3 * np.abs(others).max()) | is_negative)
    if PRIMARY_SENTINELS.isdisjoint(values[is_outlier]):
        is_outlier &= counts > 2
    return sorted(set(values[is_outlier]))


def find_labelled_missing_codes(value_labels: dict[str, str], values: Floats) -> tuple[str, ...]:
    """Return the labelled codes of a measurement that stand for no value.

    A label is instead an anchor if the scale has one at an end, such as "0 = no pain", or if it
    repeats its code, such as "90 or older". `values` are the column's distinct numbers.
    """
    labels = {code: label for code, label in value_labels.items() if not _is_missing_label(label)}
    numbers = {code: float(code) for code in labels if re.match(PLAIN_NUMBER, code)}
    candidates = SENTINELS - {-1}
    if numbers and not _has_end_label([*numbers.values()], values):
        candidates |= set(values)
    return tuple(
        code
        for code in value_labels
        if code not in labels or (numbers.get(code) in candidates and code not in labels[code])
    )


def _has_end_label(codes: list[float], values: Floats) -> bool:
    unlabelled = np.unique(values[~np.isin(values, codes)])
    if len(unlabelled) < MIN_UNLABELLED_VALUES or 0 in codes:
        return True
    low, high = unlabelled[0], unlabelled[-1]
    margin = max(np.diff(unlabelled).max(), (high - low) / 4)
    # A scale that reaches 0 or 100 is taken to end there.
    return any(
        (low - margin <= code < low and not code < 0 <= low)
        or (high < code <= high + margin and code not in SENTINELS and high != 100)
        for code in codes
    )


def _is_missing_label(label: str) -> bool:
    return label.lower() in (NUMERIC_MISSING_TOKENS | REFUSAL_LABELS) - {"none", ""}


def is_shifted_age(values: Floats) -> Bools:
    return (values >= SHIFTED_AGE_RANGE[0]) & (values <= SHIFTED_AGE_RANGE[1])


def has_shifted_ages(values: Floats, counts: np.ndarray) -> bool:
    is_shifted = is_shifted_age(values)
    highest = values[~is_shifted].max(initial=0)
    return bool(counts[is_shifted].sum() > 1 and TOP_CODED_AGE - 6 <= highest <= TOP_CODED_AGE)


def are_nominal_codes(cells: ColumnCells, is_number: Bools, name: str) -> bool:
    """Whether a few scattered numbers recur, and are written or named as codes: 038.9, 428.0."""
    if is_number.sum() > cells.counts[is_number].sum() / 3:
        return False
    values = np.unique(cells.get_numbers(".")[is_number])
    if len(values) < 3 or values[0] < 0:
        return False
    gaps = np.diff(values)
    step = 0.1 if (values % 1).any() else 1
    if gaps.mean() < 10 * step:
        return False
    texts = cells.vocabulary.texts.take(cells.ids[is_number])
    # Unlike weights in pounds or doses, the codes are far apart, and not all halves.
    is_icd_9 = (
        match_regex(texts, r"^\d{3}(\.\d\d?)?$").all()
        and (2 * values % 1).any()
        and gaps.mean() >= 10
        and gaps.std() > gaps.mean() / 2
    )
    return bool(
        is_icd_9 or match_regex(texts, r"^0\d\d").any() or CODE_NAME.search(split_name_words(name))
    )
