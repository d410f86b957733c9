"""The latent space of the predictor distribution: normal scores and category indicators."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..data.dataset import Dataset
from .preprocessing import NUMERIC_LEVEL

KNOTS = np.linspace(-3.1, 3.1, 32)  # The normal scores at which quantiles are stored.
MAX_SCORE = 6.0
_KNOT_LEVELS = np.array([NormalDist().cdf(knot) for knot in KNOTS])
_KNOT_WEIGHTS = np.exp(-np.square(KNOTS) / 2) / np.exp(-np.square(KNOTS) / 2).sum()


@dataclass(frozen=True)
class LatentEncoding:
    """A number has one column. A category has one for each level except its most frequent.

    A category with a single observed level is encoded as a constant number.
    """

    feature_indices: Ints  # (columns,); non-decreasing.
    levels: Ints  # (columns,); a category code, or NUMERIC_LEVEL.
    quantiles: Floats  # (columns, knots); 0 for an indicator.
    base_levels: Ints  # (predictors,); the code that has no indicator, or 0 for a number.

    @staticmethod
    def from_dataset(dataset: Dataset) -> LatentEncoding:
        levels, quantiles = [], np.zeros((len(dataset.is_category), len(KNOTS)))
        base_levels = np.zeros(len(quantiles), dtype=np.intp)
        for index, column in enumerate(dataset.values.T):
            is_observed = ~np.isnan(column)
            values, value_indices = np.unique(column[is_observed], return_inverse=True)
            totals = np.bincount(value_indices, dataset.target.sample_weight[is_observed])
            if dataset.is_category[index] and len(values) > 1:
                base_levels[index] = values[totals.argmax()]
                levels.append(np.delete(values, totals.argmax()).astype(np.intp))
                continue
            levels.append(np.array([NUMERIC_LEVEL]))
            if len(values):
                quantiles[index] = values[totals.cumsum().searchsorted(_KNOT_LEVELS * totals.sum())]
        feature_indices = np.repeat(np.arange(len(levels)), list(map(len, levels)))
        return LatentEncoding(
            feature_indices, np.concatenate(levels), quantiles[feature_indices], base_levels
        )

    @cached_property
    def is_indicator(self) -> Bools:
        return self.levels != NUMERIC_LEVEL

    @cached_property
    def _score_tables(self) -> dict[int, tuple[Floats, Floats]]:
        numeric_columns = np.flatnonzero(~self.is_indicator).tolist()
        return {column: _make_score_table(self.quantiles[column]) for column in numeric_columns}

    def encode(self, values: Floats) -> Floats:
        """Return shape (rows, columns), with NaN in every column of a missing predictor."""
        x = values[:, self.feature_indices]
        latent = (x == self.levels).astype(float)
        for column, table in self._score_tables.items():
            latent[:, column] = _interpolate_scores(x[:, column], *table)
        return np.where(np.isnan(x), np.nan, latent)

    def decode_cells(self, latent: Floats, columns: Ints) -> Floats:
        """Each cell's addend for `sum_cells`. `columns` broadcasts against `latent`."""
        position = np.clip((latent - KNOTS[0]) / (KNOTS[1] - KNOTS[0]), 0, len(KNOTS) - 1)
        knot = np.minimum(position.astype(np.intp), len(KNOTS) - 2)
        low, high = self.quantiles[columns, knot], self.quantiles[columns, knot + 1]
        level_offsets = self.levels[columns] - self.base_levels[self.feature_indices[columns]]
        return np.where(
            self.is_indicator[columns],
            (latent > 0.5) * level_offsets,
            low + (position - knot) * (high - low),
        )

    def sum_cells(self, cells: Floats) -> Floats:
        """Reduce the last axis of `decode_cells` output from columns to predictor values."""
        starts = self.feature_indices.searchsorted(np.arange(len(self.base_levels)))
        return np.add.reduceat(cells, starts, axis=-1) + self.base_levels


def _interpolate_scores(x: Floats, values: Floats, scores: Floats) -> Floats:
    """`np.interp`, without its slopes, which overflow between values near 1e-308."""
    if len(values) == 1:
        return np.full(len(x), scores[0])
    x = x.clip(values[0], values[-1])
    lower = (values.searchsorted(x, side="right") - 1).clip(0, len(values) - 2)
    gaps = np.diff(values)[lower]
    fractions = (x - values[lower]) / np.where(gaps > 0, gaps, 1)
    return scores[lower] + fractions * np.diff(scores)[lower]


def _make_score_table(quantiles: Floats) -> tuple[Floats, Floats]:
    """Distinct values and their scores. Tied knots share their mean, rescaled to unit variance."""
    values, value_indices = np.unique(quantiles, return_inverse=True)
    if len(values) == 1:
        return values, np.zeros(1)
    weights = np.bincount(value_indices, _KNOT_WEIGHTS)
    scores = np.bincount(value_indices, _KNOT_WEIGHTS * KNOTS) / weights
    scores /= np.sqrt(weights @ np.square(scores))
    # Scores continue linearly beyond the observed range, so that intervals widen there.
    value_span, score_span = np.ptp(values), np.ptp(scores)
    return (
        np.r_[values[0] - value_span / 2, values, values[-1] + value_span / 2],
        np.r_[scores[0] - score_span / 2, scores, scores[-1] + score_span / 2].clip(
            -MAX_SCORE, MAX_SCORE
        ),
    )
