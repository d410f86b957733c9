"""Find the predictors whose missingness predicts the outcome, beyond the observed values."""

import numpy as np

from ..arrays import Bools, Floats, Ints, expit
from ..classifiers.base import DesignMatrix
from ..classifiers.linear.ridge import fit_ridge, score_linear
from ..data.target import Target

MIN_WEIGHT = 20  # Of the rows with a missing value, and of those without.
MIN_CHI_SQUARE = 15.0  # p = 0.0001, so that chance rarely adds an indicator.
RIDGE_PENALTY = 2.0


def find_informative_missingness(is_missing: Bools, design: DesignMatrix) -> Ints:
    """Return predictor indices. `is_missing` has shape (rows of `design`, predictors)."""
    target = design.target
    missing_weights = target.sample_weight @ is_missing
    indices = np.flatnonzero(
        np.minimum(missing_weights, target.total_weight - missing_weights) >= MIN_WEIGHT
    )
    # The unadjusted test comes first, because it usually makes the regression unnecessary.
    null_risk = np.full(len(target), target.event_rate)
    indices = indices[_test_indicators(is_missing[:, indices], target, null_risk)]
    if not len(indices):
        return indices
    risk = expit(score_linear(fit_ridge(design.x, target, RIDGE_PENALTY), design.x))
    return indices[_test_indicators(is_missing[:, indices], target, risk)]


def _test_indicators(indicators: Bools, target: Target, risk: Floats) -> Bools:
    """A score test of adding each indicator to a model that predicts `risk`."""
    variances = target.sample_weight * (risk * (1 - risk) + 1e-12)
    centred = indicators - variances @ indicators / variances.sum()
    scores = target.sample_weight * (target.is_event - risk) @ centred
    return np.square(scores) > MIN_CHI_SQUARE * (variances @ np.square(centred))
