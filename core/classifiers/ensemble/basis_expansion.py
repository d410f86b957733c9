"""Basis expansion for linear models: hinge terms and pairwise interactions."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ...weighted import compute_mean, compute_quantiles

KNOT_QUANTILES = (0.25, 0.5, 0.75)
HINGE_SCALE = 0.75
MIN_DISTINCT_VALUES = 5
MAX_INTERACTION_COLUMNS = 60
MAX_INTERACTIONS = 10


class BasisExpansion(NamedTuple):
    hinge_columns: Ints  # (hinges,); each term is |column − knot|.
    knots: Floats
    pairs: Ints  # (pairs, 2); each is the product of two columns.

    def transform(self, x: Floats) -> Floats:
        hinges = HINGE_SCALE * np.abs(x[:, self.hinge_columns] - self.knots)
        return np.column_stack([x, hinges, x[:, self.pairs].prod(axis=2)])

    def get_source_columns(self, column_count: int) -> Ints:
        """(expanded columns, 2): each term's source columns, equal unless it is an interaction."""
        univariate = np.concatenate([np.arange(column_count), self.hinge_columns])
        return np.concatenate([np.column_stack([univariate, univariate]), self.pairs])


def fit_expansion(x: Floats, residual: Floats, weights: Floats) -> BasisExpansion:
    """Hinges at each continuous column's quartiles, and interactions that explain `residual`."""
    sorted_x = np.sort(x, axis=0)
    continuous = np.flatnonzero(
        1 + (np.diff(sorted_x, axis=0) > 0).sum(axis=0) >= MIN_DISTINCT_VALUES
    )
    knots = compute_quantiles(x[:, continuous], weights, KNOT_QUANTILES)
    is_interior = (knots > sorted_x[0, continuous]) & (knots < sorted_x[-1, continuous])
    hinge_columns = np.broadcast_to(continuous, knots.shape)
    return BasisExpansion(
        hinge_columns[is_interior], knots[is_interior], _select_interactions(x, residual, weights)
    )


def _select_interactions(x: Floats, residual: Floats, weights: Floats) -> Ints:
    """A score test of each product, with a threshold corrected for multiple comparisons."""
    if not 1 < x.shape[1] <= MAX_INTERACTION_COLUMNS:
        return np.empty((0, 2), dtype=np.intp)
    residual = residual - compute_mean(residual, weights)
    score = x.T @ (x * (weights * residual)[:, None])
    variance = np.square(x).T @ (np.square(x * residual[:, None]) * weights[:, None])
    first, second = np.triu_indices(x.shape[1], 1)
    statistic = np.square(score[first, second]) / np.maximum(variance[first, second], 1e-12)
    best = np.argsort(-statistic, kind="stable")[:MAX_INTERACTIONS]
    best = best[statistic[best] > 2 * np.log(len(statistic)) + 4]
    return np.column_stack([first[best], second[best]])
