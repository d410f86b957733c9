"""Distinguish duplicate rows from chance matches.

With a few low-cardinality columns, distinct patients often match. Matches count as duplicates
only among rare rows, only if they far exceed the number expected by chance, and only if neither
their outcomes nor their neighbours show them to be coincidences.
"""

import numpy as np
import pandas as pd

from ...arrays import Bools, Floats, Ints

# Maximum expected chance matches for a row to count as rare, from lenient to strict.
RARITY_THRESHOLDS = (0.3, 1e-2, 1e-4, 1e-7)
MIN_EXCESS_RATIO = 4
NEAR_MATCH_COLUMN_COUNT = 3
MIN_DUPLICATE_FRACTION = 0.8
MAX_COARSE_LEVELS = 10
MIN_ISOLATED_FRACTION = 1 / 3
MAX_SET_SIZE_RATIO = 3


def find_duplicates(values: Floats, y: Ints, identifiers: list[Ints]) -> Ints:
    """Return one label per row; only duplicates share a label.

    `values` holds the clinical columns. Rows equal in `values` and in an identifier are always
    duplicates.
    """
    row_count = len(values)
    hashes = [_hash_column(column, index) for index, column in enumerate(values.T)]
    row_hashes = sum(hashes, np.zeros(row_count, dtype=np.uint64))
    pattern = pd.factorize(row_hashes)[0]
    is_repeated = np.bincount(pattern)[pattern] > 1
    if not is_repeated.any() or not hashes:
        return np.arange(row_count)

    is_duplicate = _flag_improbable_matches(values, y, pattern, row_hashes, hashes)
    if is_duplicate.any():
        is_isolated = _flag_isolated_rows(values, pattern, row_hashes, hashes)
        is_duplicate = _confirm_duplicates(is_duplicate, is_isolated, y, pattern)
    row_keys = np.arange(row_count)
    if identifiers:
        row_keys = max((pd.factorize(keys)[0] for keys in identifiers), key=np.max)
    return pd.factorize(pattern * (row_count + 1) + np.where(is_duplicate, 0, row_keys + 1))[0]


def _confirm_duplicates(is_flagged: Bools, is_isolated: Bools, y: Ints, pattern: Ints) -> Bools:
    """Dependent columns (dummies, totals, a floor on a scale) make common rows seem rare.

    Two checks need no model of the columns: patients who coincide often differ in outcome, and
    they have neighbours who nearly coincide. Neither is true of duplicates.
    """
    sizes, event_counts = np.bincount(pattern), np.bincount(pattern, y)
    is_discordant = (event_counts > 0) & (event_counts < sizes)
    # Half the rate for a random pair, because the predictors make matching patients more alike.
    chance_discordance = float(np.var(y[np.unique(pattern, return_index=True)[1]]))
    if (
        is_discordant[np.unique(pattern[is_flagged])].mean() > chance_discordance / 2
        or is_isolated[is_flagged].mean() < MIN_ISOLATED_FRACTION
    ):
        return np.zeros(len(y), dtype=bool)
    row_sizes = sizes[pattern]
    if is_flagged.sum() >= MIN_DUPLICATE_FRACTION * (row_sizes > 1).sum():
        max_size = MAX_SET_SIZE_RATIO * row_sizes[is_flagged & is_isolated].max()
        return (row_sizes > 1) & (row_sizes <= max_size)
    return is_flagged


def _flag_isolated_rows(
    values: Floats, pattern: Ints, row_hashes: np.ndarray, hashes: list[np.ndarray]
) -> Bools:
    """Mask of the rows from which no other row differs in just one low-cardinality column."""
    sizes, is_isolated = np.bincount(pattern)[pattern], np.ones(len(values), dtype=bool)
    for column, column_hashes in zip(values.T, hashes, strict=True):
        if len(pd.unique(column)) <= MAX_COARSE_LEVELS:
            partial_pattern = pd.factorize(row_hashes - column_hashes)[0]
            is_isolated &= np.bincount(partial_pattern)[partial_pattern] == sizes
    return is_isolated


def _hash_column(column: Floats, index: int) -> np.ndarray:
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    return pd.util.hash_array(codes + (index << 32))


def _flag_improbable_matches(
    values: Floats, y: Ints, pattern: Ints, row_hashes: np.ndarray, hashes: list[np.ndarray]
) -> Bools:
    # Probability that another row of the same class shares each value. Missing values are
    # ignored, because whole test panels are missing together.
    class_size = np.bincount(y)[y]
    log_probability, match_rates = np.zeros(len(y)), []
    for column in values.T:
        codes = 2 * pd.factorize(column, use_na_sentinel=False)[0] + y
        frequency = np.bincount(codes)[codes] / class_size
        log_probability += np.where(np.isnan(column), 0, np.log(frequency))
        match_rates.append(frequency.mean())
    chance_matches = class_size * np.exp(log_probability)
    match_counts = np.bincount(pattern)[pattern] - 1

    # Correlated columns raise that rate. Estimate it from rows that differ in one column: chance
    # produces many near matches per exact match, and duplication produces none.
    near_match_estimates = []
    for index in np.argsort(match_rates)[:NEAR_MATCH_COLUMN_COUNT]:
        partial_pattern = pd.factorize(row_hashes - hashes[index])[0]
        near_matches = np.bincount(partial_pattern)[partial_pattern] - 1 - match_counts
        near_match_estimates.append(
            near_matches * match_rates[index] / max(1 - match_rates[index], 1e-9)
        )

    for threshold in RARITY_THRESHOLDS:
        is_rare = chance_matches < threshold
        expected = (
            max(estimate[is_rare].sum() for estimate in [chance_matches, *near_match_estimates]) / 2
        )
        pair_count = match_counts[is_rare].sum() / 2
        if pair_count > MIN_EXCESS_RATIO * (expected + np.sqrt(expected)) + min(1, 100 * expected):
            return np.isin(pattern, pattern[is_rare & (match_counts > 0)])
    return np.zeros(len(y), dtype=bool)
