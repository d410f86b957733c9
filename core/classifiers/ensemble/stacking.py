"""Stacking: fits the weights of the blend's members to their out-of-fold log-odds."""

import numpy as np
lazy from scipy.optimize import minimize

from ...arrays import Floats, expit, logit
from ...data.target import Target
from ...weighted import compute_mean

# The Dirichlet prior has (PRIOR_ROWS / rows)² pseudo-counts per member. Few rows cannot rank the
# members, and many rows must be able to remove one.
PRIOR_ROWS = 600
MIN_CONCENTRATION, MAX_CONCENTRATION = 0.15, 30.0
# An average of calibrated members is slightly underconfident, so the prior slope exceeds 1.
SLOPE_PRIOR_MEAN = 1.05
SLOPE_PENALTY = 30.0
LOG_WEIGHT_BOUNDS = (-12.0, 3.0)


def fit_stacking_weights(out_of_fold: Floats, target: Target, prior_weights: Floats) -> Floats:
    """Positive weights, then an intercept, that calibrate log-odds (rows, members).

    Their proportions are shrunk towards `prior_weights`, and their sum towards SLOPE_PRIOR_MEAN.
    """
    means = compute_mean(out_of_fold, target.sample_weight)
    centred = out_of_fold - means
    concentration = np.clip(
        (PRIOR_ROWS / target.total_weight) ** 2, MIN_CONCENTRATION, MAX_CONCENTRATION
    )
    counts = concentration * prior_weights / prior_weights.mean()

    def compute_objective(parameters: Floats) -> tuple[float, Floats]:
        weights = np.exp(parameters[:-1])
        slope, log_odds = weights.sum(), centred @ weights + parameters[-1]
        residual = target.sample_weight * (expit(log_odds) - target.is_event)
        slope_offset = slope - SLOPE_PRIOR_MEAN
        prior = SLOPE_PENALTY * slope_offset**2 / 2 - counts @ np.log(weights / slope)
        gradient = residual @ centred + SLOPE_PENALTY * slope_offset + counts.sum() / slope
        loss = target.total_weight * target.compute_log_loss(log_odds)
        return float(loss + prior), np.append(weights * gradient - counts, residual.sum())

    start = np.append(np.log(counts / counts.sum()), logit(target.event_rate))
    bounds = [*[LOG_WEIGHT_BOUNDS] * len(counts), (None, None)]
    solution = minimize(compute_objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    weights = np.exp(solution[:-1])
    return np.append(weights, solution[-1] - means @ weights)
