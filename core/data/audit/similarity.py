"""Measure whether paired rows are more alike than comparable pairs of other rows."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints

MAX_PAIRS = 500
MAX_PAIRS_PER_KEY = 4
MAX_REFERENCE_ROWS = 2000
MIN_PAIRS = 5
MIN_Z = 4
MIN_SIMILAR_EXCESS = 0.2
MIN_CONSTANT_EXCESS = 0.7
MAX_CONSTANT_RATIO = 0.1

type Pairs = tuple[Ints, Ints]


@dataclass(frozen=True)
class Similarity:
    """Arrays have one item per column."""

    # The control pairs' mean rank distance minus the matched pairs', in units of the distance
    # between random rows. It is 0 unless significant.
    excess: Floats
    is_constant: Bools  # Within matched pairs.
    agreement: Floats  # The fraction of matched pairs with equal values.

    @property
    def is_similar(self) -> Bools:
        return self.excess >= MIN_SIMILAR_EXCESS


class RowComparer:
    def __init__(self, values: Floats) -> None:
        """`values` has shape (rows, columns)."""
        self.values = values
        # The file's order must not decide which rows are paired: it may follow the outcome.
        self.row_order = np.random.default_rng(0).permutation(len(values))
        sample_rows = self.row_order[:MAX_REFERENCE_ROWS]
        self._reference = np.sort(values[sample_rows], axis=0)
        ranks = np.sort(self.compute_ranks(sample_rows), axis=0)
        count = len(ranks)
        self._random_distance = 2 * (2 * np.arange(count) - count + 1) @ ranks / count**2
        level_counts = [np.unique(column, return_counts=True)[1] for column in ranks.T]
        # The probability that two rows have the same value, or both have none.
        self.match_rates = np.array([np.square(counts / count).sum() for counts in level_counts])
        # The fraction of distinct values that occur once.
        self.singleton_fractions = np.array([(counts == 1).mean() for counts in level_counts])

    def compute_ranks(self, rows: Ints) -> Floats:
        """Return mid-ranks in [0, 1]. A missing value ranks last."""
        ranks = np.empty((len(rows), self.values.shape[1]))
        for index, (reference, values) in enumerate(
            zip(self._reference.T, self.values[rows].T, strict=True)
        ):
            ranks[:, index] = reference.searchsorted(values) + reference.searchsorted(
                values, "right"
            )
        return ranks / (2 * len(self._reference))

    def compare_keys(self, keys: Floats | Ints, key_indices: list[int]) -> Similarity:
        """Compare rows with equal keys against rows with adjacent keys. NaN keys are skipped.

        A measurement that only correlates with other columns shows no difference between the
        two. The columns in `key_indices` make up the key, and get no credit.
        """
        rows = self.row_order[~np.isnan(keys[self.row_order])]
        rows = rows[np.argsort(keys[rows])]
        starts = np.flatnonzero(np.diff(keys[rows], prepend=-np.inf))
        sizes = np.diff(starts, append=len(rows))
        starts, sizes = starts[sizes > 1], sizes[sizes > 1]
        # Both kinds of pair come from the same keys, so that common values do not favour one.
        offsets = np.arange(MAX_PAIRS_PER_KEY)
        matched = (starts[:, None] + offsets)[offsets < sizes[:, None] - 1]
        controls = (starts + sizes - 1)[starts + sizes < len(rows)]
        return self.compare_pairs(
            (rows[matched], rows[matched + 1]), (rows[controls], rows[controls + 1]), key_indices
        )

    def compare_pairs(self, matched: Pairs, controls: Pairs, ignored: list[int]) -> Similarity:
        zeros = np.zeros(self.values.shape[1])
        if min(len(matched[0]), len(controls[0])) < MIN_PAIRS:
            return Similarity(zeros, zeros > 0, zeros)
        inner, outer = self._compute_distances(matched), self._compute_distances(controls)
        difference = outer.mean(axis=0) - inner.mean(axis=0)
        variance = np.vstack([inner, outer]).var(axis=0) * (1 / len(inner) + 1 / len(outer))
        # The normal approximation fails for a column in which few pairs differ.
        is_significant = (difference**2 > MIN_Z**2 * variance) & (
            (outer > 0).sum(axis=0) > MIN_PAIRS
        )
        is_significant[ignored] = False
        excess = np.where(is_significant, difference / np.maximum(self._random_distance, 1e-3), 0)
        is_constant = (excess >= MIN_CONSTANT_EXCESS) & (
            inner.mean(axis=0) <= MAX_CONSTANT_RATIO * outer.mean(axis=0)
        )
        return Similarity(excess, is_constant, (inner == 0).mean(axis=0))

    def _compute_distances(self, pairs: Pairs) -> Floats:
        step = -(-len(pairs[0]) // MAX_PAIRS)
        return np.abs(self.compute_ranks(pairs[0][::step]) - self.compute_ranks(pairs[1][::step]))
