"""Restores the effect of a rare, strong binary predictor, which the blend's members shrink.

Its rows are fewer than a forest's leaf, and one ridge penalty serves every column.
"""

import numpy as np
lazy from scipy.optimize import brentq

from ...arrays import Bools, Floats, expit, logit
from ...data.target import Target

MAX_LEVEL_FRACTION = 0.05
SHIFT_PENALTY = 0.5  # The prior precision of a level's shift in log-odds.
MIN_EXCESS_GAIN = 2.5  # Above log(columns), about the largest log-likelihood gain by chance.


def fit_rare_level_correction(x: Floats, target: Target, log_odds: Floats) -> Floats:
    """Coefficients, intercept last, that calibrate out-of-fold `log_odds` within rare levels.

    Only levels that are significantly associated with the outcome are corrected.
    """
    coefficients, log_odds = np.zeros(x.shape[1] + 1), log_odds.copy()
    weights = target.sample_weight
    low, high = x.min(axis=0), x.max(axis=0)
    for common, rare in ((low, high), (high, low)):
        is_candidate = (weights @ (x == common) > target.total_weight / 2) & (low < high)
        for column in np.flatnonzero(is_candidate):
            span = rare[column] - common[column]
            indicator = (x[:, column] - common[column]) / span  # Fractional where imputed.
            if _is_rare_and_significant(target, indicator > 0.5, x.shape[1]):
                shift = _fit_shift(target, log_odds, indicator)
                log_odds += shift * indicator
                coefficients[[int(column), -1]] += np.array([1, -common[column]]) * shift / span
    return coefficients


def _is_rare_and_significant(target: Target, in_level: Bools, column_count: int) -> bool:
    level = target.take_rows(in_level)
    if level.total_weight > MAX_LEVEL_FRACTION * target.total_weight:
        return False
    null_loss, loss = level.compute_log_loss(logit([[target.event_rate], [level.event_rate]]))
    return bool(level.total_weight * (null_loss - loss) > np.log(column_count) + MIN_EXCESS_GAIN)


def _fit_shift(target: Target, log_odds: Floats, indicator: Floats) -> float:
    weights = target.sample_weight * indicator

    def compute_gradient(shift: float) -> float:
        residual = expit(log_odds + shift * indicator) - target.is_event
        return float(weights @ residual) + SHIFT_PENALTY * shift

    # The weighted residuals sum to at most `weights.sum()`, so the root is within this bound.
    bound = weights.sum() / SHIFT_PENALTY + 1
    return float(brentq(compute_gradient, -bound, bound))
