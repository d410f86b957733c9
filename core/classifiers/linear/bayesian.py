"""Bayesian logistic regression with a scale mixture prior, approximated by a Gaussian."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints, expit, softplus
from ...data.target import Target

STEP_COUNT = 12
INTERCEPT_PRIOR_STD = 5.0
VARIANCE_RATIOS = 4.0 ** np.arange(-2, 6)
# A ratio's expected probability is proportional to ratio ** -TAIL_EXPONENT. That expectation has
# the weight of PRIOR_COLUMN_COUNT columns.
TAIL_EXPONENT = 0.5
PRIOR_COLUMN_COUNT = 8.0
MAX_VARIANCE = 4.0
_MIXTURE_STEP_COUNT = 40
_STEP_SIZES = 0.5 ** np.arange(8)


class GaussianPosterior(NamedTuple):
    """A distribution of the coefficients, with the intercept last."""

    mean: Floats
    prior_std: Floats
    # The eigenvectors and eigenvalues of the likelihood's Hessian, in units of `prior_std`.
    directions: Floats
    curvatures: Floats

    def transform_noise(self, noise: Floats) -> Floats:
        """Multiply `noise`, of shape (coefficients, draws), by a square root of the covariance."""
        shrinkage = 1 - (1 + self.curvatures) ** -0.5
        removed = self.directions * shrinkage @ (self.directions.T @ noise)
        return self.prior_std[:, None] * (noise - removed)


def fit_bayesian_logistic(
    x: Floats, target: Target, families: Ints, scales: Floats
) -> GaussianPosterior:
    """Alternate variational Newton steps on the coefficients with updates of their variances.

    Column j's prior variance is `scales[j]` times one of VARIANCE_RATIOS. The columns with one
    value of `families` share the probabilities of those ratios, which are learned.
    """
    design, weights = np.column_stack([x, np.ones(len(x))]), target.sample_weight
    mean, event_weight = np.zeros(design.shape[1]), target.count_events()
    mean[-1] = np.log((event_weight + 0.5) / (target.total_weight - event_weight + 0.5))
    # A row's posterior mean risk is about expit(its attenuation × its mean log-odds).
    variances, attenuations = scales, np.ones(len(x))

    def approximate_posterior(variances: Floats) -> GaussianPosterior:
        prior_std = np.r_[np.sqrt(variances), INTERCEPT_PRIOR_STD]
        risk = expit(attenuations * (design @ mean))
        root_weights = np.sqrt(weights * attenuations * risk * (1 - risk))
        weighted = design * prior_std * root_weights[:, None]
        return GaussianPosterior(mean, prior_std, *_decompose_gram(weighted))

    for _ in range(STEP_COUNT):
        _, prior_std, directions, curvatures = approximate_posterior(variances)
        fractions, scaled = curvatures / (1 + curvatures), design * prior_std
        residuals = weights * (target.is_event - expit(attenuations * (design @ mean)))
        gradient = residuals @ scaled - mean / prior_std
        step = prior_std * (gradient - directions @ (fractions * (gradient @ directions)))
        candidates = mean + _STEP_SIZES[:, None] * step
        log_odds = candidates @ design.T
        losses = softplus(attenuations * log_odds) / attenuations - target.is_event * log_odds
        penalties = np.square(candidates / prior_std).sum(axis=1) / 2
        mean = candidates[(losses @ weights + penalties).argmin()]

        row_variances = np.vecdot(scaled, scaled) - np.square(scaled @ directions) @ fractions
        attenuations = (1 + np.pi / 8 * row_variances) ** -0.5
        degrees = np.square(directions[:-1]) @ fractions
        for_mean, for_variance = _match_moments(families, scales, variances, mean[:-1], degrees)
        # The geometric mean damps oscillation between correlated columns.
        variances = np.sqrt(variances * for_mean)
    return approximate_posterior(for_variance)


def _match_moments(
    families: Ints, scales: Floats, variances: Floats, mean: Floats, degrees: Floats
) -> tuple[Floats, Floats]:
    """The Gaussian prior variances that reproduce the mixture's posterior means, and variances.

    `degrees` is each coefficient's effective degrees of freedom under `variances`.
    """
    degrees = degrees.clip(1e-9, 1 - 1e-9)
    # Each coefficient's likelihood, with the others integrated out.
    precisions = degrees / (1 - degrees) / variances
    chi_squares = np.square(mean) / (variances * degrees * (1 - degrees))
    candidates = np.minimum(scales[:, None] * VARIANCE_RATIOS, MAX_VARIANCE)
    shrinkages = 1 / (1 + candidates * precisions[:, None])
    log_likelihoods = np.log(shrinkages) - chi_squares[:, None] * shrinkages
    likelihoods = np.exp((log_likelihoods - log_likelihoods.max(axis=1, keepdims=True)) / 2)
    prior_counts = VARIANCE_RATIOS**-TAIL_EXPONENT
    prior_counts *= PRIOR_COLUMN_COUNT / prior_counts.sum()
    membership, counts = np.eye(families.max() + 1)[families], prior_counts
    for _ in range(_MIXTURE_STEP_COUNT):
        probabilities = likelihoods * counts
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        counts = prior_counts + (membership.T @ probabilities)[families]
    shrinkage = np.vecdot(probabilities, shrinkages)
    within = np.vecdot(probabilities, shrinkages * candidates)
    spread = np.vecdot(probabilities, np.square(shrinkages - shrinkage[:, None])) * chi_squares
    # No Gaussian prior gives a variance above the likelihood's, so `spread` is capped below that.
    spread = np.minimum(spread, 0.9 * shrinkage)
    return within / shrinkage, (within + spread / precisions) / (shrinkage - spread)


def _decompose_gram(matrix: Floats) -> tuple[Floats, Floats]:
    """The eigenvectors and non-zero eigenvalues of matrix.T @ matrix, from its smaller side."""
    is_wide = matrix.shape[1] > len(matrix)
    values, vectors = np.linalg.eigh(matrix @ matrix.T if is_wide else matrix.T @ matrix)
    values, vectors = values[values > 1e-8], vectors[:, values > 1e-8]
    return matrix.T @ vectors / np.sqrt(values) if is_wide else vectors, values
