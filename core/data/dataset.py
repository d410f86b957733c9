"""The numeric dataset: predictor values, target and row groups."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints
from .splitting import sample_stratified_indices
from .target import Target

MIN_MINORITY_ROWS = 100


@dataclass(frozen=True)
class Dataset:
    values: Floats  # (rows, predictors); NaN is missing, and a category is its code.
    target: Target
    groups: Ints  # (rows,); duplicates and rows of one patient share a group.
    is_category: Bools  # (predictors,)

    def take_rows(self, selection: Ints | Bools) -> Dataset:
        return Dataset(
            self.values[selection],
            self.target.take_rows(selection),
            self.groups[selection],
            self.is_category,
        )

    def drop_zero_weight_rows(self) -> Dataset:
        """Training starts with this, so that these rows affect no fit and no random stream."""
        is_positive = self.target.sample_weight > 0
        return self if is_positive.all() else self.take_rows(is_positive)

    def take_features(self, selection: Ints | Bools) -> Dataset:
        return Dataset(
            self.values[:, selection], self.target, self.groups, self.is_category[selection]
        )

    def get_subsample_size(self, row_count: int) -> int:
        """Return `row_count`, increased if needed to include MIN_MINORITY_ROWS minority rows."""
        minority_count = max(1, int(np.bincount(self.target.get_strata(), minlength=2).min()))
        return min(
            len(self.target),
            max(row_count, int(len(self.target) * MIN_MINORITY_ROWS / minority_count)),
        )

    def subsample_rows(self, row_count: int, rng: np.random.Generator) -> Dataset:
        return self.take_rows(
            sample_stratified_indices(
                self.target, self.groups, self.get_subsample_size(row_count), rng
            )
        )
