"""Predictions for patients whom no step of fitting has seen. These are never saved."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..data.target import Target
from .intervals import ClusterBootstrap


@dataclass(frozen=True)
class HeldOutPredictions:
    target: Target
    risk: Floats
    groups: Ints  # Rows of one patient, and duplicates, are resampled together.
    # "balanced", "rule-out" and "rule-in" -> the threshold of each row's fold model.
    thresholds: dict[str, Floats] = field(default_factory=dict)
    folds: Ints | None = None

    def take_rows(self, rows: Ints | Bools) -> HeldOutPredictions:
        return HeldOutPredictions(
            self.target.take_rows(rows),
            self.risk[rows],
            self.groups[rows],
            {name: values[rows] for name, values in self.thresholds.items()},
            None if self.folds is None else self.folds[rows],
        )

    def get_distinct_rows(self) -> Ints:
        """Return the indices of the rows that count. A duplicate has weight 0."""
        return np.flatnonzero(self.target.sample_weight)

    def make_bootstrap(self) -> ClusterBootstrap:
        return ClusterBootstrap(self.target, self.groups)
