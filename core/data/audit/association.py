"""Univariate association with the outcome: for screening, never reported as performance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints


@dataclass(frozen=True)
class ContingencyTable:
    """Non-event and event counts for each distinct value of a column, in ascending order."""

    levels: Floats
    counts: np.ndarray  # (levels, 2)

    @cached_property
    def totals(self) -> np.ndarray:
        return self.counts.sum(axis=0)

    def get_quantile(self, fraction: float, label: int) -> float:
        """Return a quantile of the values in the class `label`."""
        index = self.counts[:, label].cumsum().searchsorted(fraction * self.totals[label])
        return float(self.levels[index])

    def compute_auc(self, by_level: bool) -> float:
        """Return the AUC in [0.5, 1] of the values or, if `by_level`, of their event rates."""
        if not self.totals.all():
            return 0.5
        counts = self.counts
        if by_level:
            counts = counts[np.argsort(counts[:, 1] / counts.sum(axis=1))]
        cumulative_negatives = np.cumsum(counts[:, 0]) - counts[:, 0] / 2
        auc = float(cumulative_negatives @ counts[:, 1] / self.totals.prod())
        return max(auc, 1 - auc)

    def compute_z_score(self, by_level: bool) -> float:
        """Return the z-score against the null hypothesis of no association."""
        if not self.totals.all() or len(self.levels) < 2:
            return 0.0
        if not by_level:
            standard_error = np.sqrt((self.totals.sum() + 1) / (12 * self.totals.prod()))
            return float((self.compute_auc(False) - 0.5) / standard_error)
        expected = np.outer(self.counts.sum(axis=1), self.totals) / self.totals.sum()
        chi_squared = ((self.counts - expected) ** 2 / expected).sum()
        return float(np.sqrt(chi_squared) - np.sqrt(len(self.levels) - 2))


def make_contingency_table(values: np.ndarray, y: Ints) -> ContingencyTable:
    codes, levels = pd.factorize(values, sort=True)  # A missing value has code -1.
    counts = np.bincount(2 * codes + 2 + y, minlength=2 * len(levels) + 2)
    return ContingencyTable(levels, counts[2:].reshape(-1, 2))


def compute_z_threshold(column_count: int) -> float:
    """Return a z threshold corrected for `column_count` comparisons."""
    return float(np.sqrt(2 * np.log(100 * max(column_count, 1))))
