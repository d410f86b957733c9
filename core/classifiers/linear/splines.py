"""Restricted cubic splines with four knots (Harrell, 2015, section 2.4.5)."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ...weighted import compute_quantiles

KNOT_QUANTILES = (0.05, 0.35, 0.65, 0.95)
# Relative to a standardised column, so that ridge shrinks curvature more than slope.
CURVATURE_SCALES = (0.6, 0.3)


class SplineBasis(NamedTuple):
    columns: Ints  # Those with more distinct values than knots.
    knots: Floats  # (4, columns)
    rotations: Floats  # (columns, 4, 2); makes the nonlinear terms orthogonal to the linear ones.

    def transform(self, x: Floats) -> Floats:
        """`x`, followed by two nonlinear terms for each of `columns`."""
        terms = _compute_terms(x[:, self.columns], self.knots) @ self.rotations
        return np.column_stack([x, *terms])


def fit_spline_basis(x: Floats, weights: Floats) -> SplineBasis:
    """Where quantiles tie, as with many zeros, the knots are quantiles of the distinct values."""
    knots = compute_quantiles(x, weights, KNOT_QUANTILES)
    is_continuous = np.ones(x.shape[1], dtype=bool)
    for column, values in enumerate(map(np.unique, x.T)):
        is_continuous[column] = len(values) > len(KNOT_QUANTILES)
        if (np.diff(knots[:, column]) < 1e-6).any():
            knots[:, column] = np.quantile(values, KNOT_QUANTILES)
    columns = np.flatnonzero(is_continuous)
    terms = _compute_terms(x[:, columns], knots[:, columns])
    moments = (terms.mT * weights) @ terms / weights.sum() + 1e-9 * np.eye(4)
    # Gram–Schmidt orthonormalisation of each column's terms, in order.
    rotations = np.linalg.inv(np.linalg.cholesky(moments)).mT[:, :, 2:] * CURVATURE_SCALES
    return SplineBasis(columns, knots[:, columns], rotations)


def compute_spline_terms(x: Floats, knots: Floats) -> Floats:
    """(..., knots − 2): cubic terms that are linear beyond the outer knots.

    The last axis of `knots` is sorted, and the others broadcast with `x`.
    """
    cubes = (x[..., None] - knots).clip(min=0) ** 3
    tails = (cubes[..., :-1] - cubes[..., -1:]) / (knots[..., -1:] - knots[..., :-1])
    return tails[..., :-1] - tails[..., -1:]


def _compute_terms(x: Floats, knots: Floats) -> Floats:
    """(columns, rows, 4): a constant, `x` and its two spline terms."""
    linear = np.stack([np.ones_like(x), x], axis=2)
    return np.concatenate([linear, compute_spline_terms(x, knots.T)], axis=2).swapaxes(0, 1)
