"""A patient's 95% interval, from the posterior of a Bayesian reference model.

The reference is independent of the selector and the classifier, so the interval includes their
errors. docs/patients.md describes the method, and `training.interval_fitting` fits it.
"""

from copy import replace
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ..arrays import Z_95, Floats, Ints, expit, logit
from ..classifiers.base import ModelArrays, get_validated_array, get_validated_indices
from ..classifiers.chunking import generate_chunk_slices
from .marginalization import NODE_WEIGHTS, Marginalizer, split_incomplete_rows
from .normal_scores import MAX_SCORE

# The interval extends at least this many posterior standard deviations from the model's own risk.
MIN_MARGIN = 0.5
_RAMP_EDGES = np.r_[
    -MAX_SCORE, -2.2, [NormalDist().inv_cdf(i / 16) for i in range(1, 16)], 2.2, MAX_SCORE
]
_RAMP_SLOPES = np.diff([NormalDist().cdf(edge) for edge in _RAMP_EDGES])
_RAMP_SCALES = np.minimum(np.diff(_RAMP_EDGES), 1) ** -0.5
RAMP_COUNT = len(_RAMP_SLOPES)


def expand_terms(latent: Floats, curve_columns: Ints, pairs: Ints) -> Floats:
    """Return the linear, quadratic, ramp and product terms, in that order.

    Independent coefficients on a column's ramps give a random walk, which can follow steps and
    kinks. Each ramp's linear trend is removed. A pair has a plain product, and a saturating one
    for effects that need both values beyond a cut-off.
    """
    curved = latent[:, curve_columns, None]
    ramps = (curved.clip(_RAMP_EDGES[:-1], _RAMP_EDGES[1:]) - _RAMP_SLOPES * curved) * _RAMP_SCALES
    products = [x[:, pairs[:, 0]] * x[:, pairs[:, 1]] for x in (latent, latent.clip(-0.5, 0.5))]
    return np.hstack([latent, np.square(curved[..., 0]), ramps.reshape(len(latent), -1), *products])


@dataclass(frozen=True)
class ReferencePosterior:
    """The posterior log-odds, as a function of the selected predictors' centred latent columns."""

    curve_columns: Ints
    pairs: Ints  # (products, 2)
    coefficients: Floats  # (terms + 1,); the posterior mean, with the intercept last.
    covariance_factor: Floats  # (terms + 1, rank); times its transpose, the covariance.
    residual_variance: Floats  # (1,); of the log-odds that the terms do not describe.
    line: Floats  # (2,); the pipeline's intercept and slope when this was fitted.
    line_covariance: Floats  # (2, 2); the uncertainty of later recalibrations.

    def compute_margins(
        self, marginalizer: Marginalizer, values: Floats, scores: Floats, slope: float
    ) -> Floats:
        """Return shape (2, rows): the log-odds from the model's risk down and up to the bounds.

        `scores` and `slope` are the pipeline's. Margins follow it through a recalibration, which
        never narrows them.
        """
        mean, variance = self._compute_moments(marginalizer, values)
        offset, std = mean - logit(expit(self.line[0] + self.line[1] * scores)), np.sqrt(variance)
        margins = np.maximum(Z_95 * std + [-offset, offset], MIN_MARGIN * std)
        margins *= max(1, slope / self.line[1])
        line_terms = np.column_stack([np.ones(len(scores)), scores])
        line_variance = np.vecdot(line_terms @ self.line_covariance, line_terms)
        return np.sqrt(np.square(margins) + Z_95**2 * np.abs(line_variance))

    def add_line_uncertainty(self, lines: Floats) -> ReferencePosterior:
        """`lines` has shape (resamples, 2): bootstrap values of the new intercept and slope."""
        return replace(self, line_covariance=self.line_covariance + np.cov(lines.T))

    def _compute_moments(self, marginalizer: Marginalizer, values: Floats) -> Floats:
        """The log-odds' mean and variance, over the posterior and any unknown values."""
        moments, is_complete = np.empty((2, len(values))), ~np.isnan(values).any(axis=1)
        moments[:, is_complete] = self._compute_complete_moments(marginalizer, values[is_complete])
        for rows in split_incomplete_rows(values):
            nodes = marginalizer.select_nodes(values[rows])[0].reshape(-1, values.shape[1])
            means, variances = self._compute_complete_moments(marginalizer, nodes).reshape(
                2, len(rows), -1
            )
            mean = means @ NODE_WEIGHTS
            moments[:, rows] = mean, (variances + np.square(means - mean[:, None])) @ NODE_WEIGHTS
        return moments

    def _compute_complete_moments(self, marginalizer: Marginalizer, values: Floats) -> Floats:
        distribution, moments = marginalizer.distribution, np.empty((2, len(values)))
        centred = distribution.encoding.encode(values) - distribution.mean
        weights = np.column_stack([self.coefficients, self.covariance_factor])
        for chunk in generate_chunk_slices(len(values), 8 * len(weights)):
            terms = expand_terms(centred[chunk], self.curve_columns, self.pairs)
            products = terms @ weights[:-1] + weights[-1]
            variance = np.vecdot(products[:, 1:], products[:, 1:]) + np.abs(self.residual_variance)
            moments[:, chunk] = products[:, 0], variance
        return moments

    def to_arrays(self) -> ModelArrays:
        return dict(vars(self))

    @staticmethod
    def from_arrays(arrays: ModelArrays, column_count: int) -> ReferencePosterior:
        curve_columns = get_validated_indices(arrays, "curve_columns", [None], column_count)
        pairs = get_validated_indices(arrays, "pairs", [None, 2], column_count)
        size = column_count + (1 + RAMP_COUNT) * len(curve_columns) + 2 * len(pairs) + 1
        return ReferencePosterior(
            curve_columns,
            pairs,
            get_validated_array(arrays, "coefficients", [size]),
            get_validated_array(arrays, "covariance_factor", [size, None]),
            get_validated_array(arrays, "residual_variance", [1]),
            get_validated_array(arrays, "line", [2]),
            get_validated_array(arrays, "line_covariance", [2, 2]),
        )
