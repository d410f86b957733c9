"""Platt scaling: the intercept and slope that turn scores into calibrated log-odds."""

lazy from scipy.optimize import brentq

from ...arrays import Floats, expit
from ...data.target import Target
from ...weighted import compute_mean, compute_variance
from .ridge import fit_ridge

# A positive lower bound, so that calibration never reverses the ranking.
MIN_SLOPE = 0.01
MIN_CLASS_SIZE_FOR_SLOPE = 25
_CHI_SQUARE_5_PERCENT = 3.84


def fit_intercept(target: Target, log_odds: Floats) -> float:
    """Return the intercept at which the weighted mean risk equals the event rate."""
    event_count = target.count_events()

    def compute_residual(intercept: float) -> float:
        return float(target.sample_weight @ expit(log_odds + intercept)) - event_count

    low, high = -20 - float(log_odds.max()), 20 - float(log_odds.min())
    # With a single class there is no root.
    if compute_residual(low) >= 0:
        return low
    if compute_residual(high) <= 0:
        return high
    return float(brentq(compute_residual, low, high))


def fit_platt_scaling(target: Target, scores: Floats) -> tuple[float, float]:
    """Platt's intercept and slope. A weak penalty keeps the slope finite on separable scores."""
    std = max(float(compute_variance(scores, target.sample_weight)) ** 0.5, 1e-9)
    standardized = ((scores - compute_mean(scores, target.sample_weight)) / std)[:, None]
    slope = max(MIN_SLOPE, float(fit_ridge(standardized, target, 0.02)[0] / std))
    return fit_intercept(target, slope * scores), slope


def fit_calibration(target: Target, log_odds: Floats, with_slope: bool) -> tuple[float, float]:
    if with_slope:
        return fit_platt_scaling(target, log_odds)
    return fit_intercept(target, log_odds), 1.0


def select_calibration(target: Target, log_odds: Floats) -> tuple[float, float]:
    """Fit the intercept only, unless a likelihood-ratio test supports a new slope."""
    intercept_only = fit_calibration(target, log_odds, with_slope=False)
    event_count = target.count_events()
    if min(event_count, target.total_weight - event_count) < MIN_CLASS_SIZE_FOR_SLOPE:
        return intercept_only
    full = fit_calibration(target, log_odds, with_slope=True)
    restricted_loss, full_loss = (
        target.compute_log_loss(intercept + slope * log_odds)
        for intercept, slope in (intercept_only, full)
    )
    statistic = 2 * target.total_weight * (restricted_loss - full_loss)
    return full if statistic > _CHI_SQUARE_5_PERCENT else intercept_only
