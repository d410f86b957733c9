"""Calibration metrics: slope, intercept, O:E ratio, Brier score, log loss and curves."""

import numpy as np

from ..arrays import Floats, Ints, expit, logit, softplus
from ..classifiers.linear.platt_scaling import fit_intercept
from ..classifiers.linear.ridge import fit_ridge
from ..classifiers.linear.splines import compute_spline_terms
from ..data.target import Target
from ..weighted import compute_quantiles
from .discrimination import assign_rank_bins
from .intervals import (
    ClusterBootstrap,
    compute_percentile_interval,
    compute_wald_interval,
    divide_or_nan,
    make_curve,
    make_estimate,
)
from .results import CalibrationCurves, Curve, Estimate

MIN_BIN_SIZE = 20
MAX_BINS = 10
MIN_EVENTS_FOR_FOUR_KNOTS = 100
_SPLINE_RIDGE = 0.01  # Keeps the curve finite where a tail contains only one class.


def compute_calibration_metrics(
    target: Target, risk: Floats, bootstrap: ClusterBootstrap
) -> dict[str, Estimate]:
    event_rate = bootstrap.resample_means(target.is_event)
    brier = bootstrap.resample_means(compute_squared_errors(target, risk))
    scaled_brier = 1 - divide_or_nan(brier, event_rate * (1 - event_rate))
    return {
        "calibration_slope": estimate_calibration_slope(target, risk, bootstrap),
        "calibration_intercept": estimate_calibration_intercept(target, risk, bootstrap),
        "observed_to_expected": estimate_observed_to_expected(target, risk, bootstrap),
        "brier": make_estimate(compute_percentile_interval(brier)),
        "scaled_brier": make_estimate(compute_percentile_interval(scaled_brier)),
        "log_loss": bootstrap.estimate_mean(compute_log_losses(target, risk)),
    }


def compute_squared_errors(target: Target, risk: Floats) -> Floats:
    return (target.is_event - risk) ** 2


def compute_log_losses(target: Target, risk: Floats) -> Floats:
    return softplus(np.where(target.is_event, -1, 1) * logit(risk))


def estimate_observed_to_expected(
    target: Target, risk: Floats, bootstrap: ClusterBootstrap
) -> Estimate:
    observed, expected = target.count_events(), target.sample_weight @ risk
    if not observed:
        return Estimate(0.0)
    influence = bootstrap.sum_by_group(target.is_event / observed - risk / expected)
    log_interval = compute_wald_interval(np.log(observed / expected), np.linalg.norm(influence))
    return make_estimate(np.exp(log_interval))


def estimate_calibration_slope(
    target: Target, risk: Floats, bootstrap: ClusterBootstrap
) -> Estimate:
    """Slope of the unpenalised fit; undefined when the classes are separated."""
    log_odds = logit(risk)
    if not _do_classes_overlap(target, log_odds):
        return Estimate()
    centered = log_odds - np.average(log_odds, weights=target.sample_weight)
    design = np.column_stack([centered, np.ones(len(target))])
    coefficients = fit_ridge(design[:, :1], target, 0.0)
    covariance = _compute_sandwich_covariance(design, target, design @ coefficients, bootstrap)
    return make_estimate(compute_wald_interval(coefficients[0], np.sqrt(covariance[0, 0])))


def estimate_calibration_intercept(
    target: Target, risk: Floats, bootstrap: ClusterBootstrap
) -> Estimate:
    """Intercept with the slope fixed at 1, which differs from that of the joint fit."""
    if not _compute_minority_weight(target):
        return Estimate()
    log_odds = logit(risk)
    intercept = fit_intercept(target, log_odds)
    design = np.ones((len(target), 1))
    covariance = _compute_sandwich_covariance(design, target, log_odds + intercept, bootstrap)
    return make_estimate(compute_wald_interval(intercept, np.sqrt(covariance[0, 0])))


def compute_calibration_curves(
    target: Target, risk: Floats, bootstrap: ClusterBootstrap
) -> CalibrationCurves:
    bin_indices = assign_rank_bins(target, -risk, MIN_BIN_SIZE, MAX_BINS)
    non_events, events = bootstrap.count_by_bin(bin_indices, int(bin_indices.max()) + 1)
    event_rates = bootstrap.compute_class_proportion(events, non_events, is_event=True)
    binned = make_curve(compute_bin_means(target, risk, bin_indices), event_rates)
    return CalibrationCurves(_fit_smooth_curve(target, risk, bootstrap), binned)


def compute_bin_means(target: Target, values: Floats, bin_indices: Ints) -> Floats:
    weight = target.sample_weight
    return np.bincount(bin_indices, weight * values) / np.bincount(bin_indices, weight)


def _fit_smooth_curve(target: Target, risk: Floats, bootstrap: ClusterBootstrap) -> Curve:
    """Logistic regression of the outcome on a restricted cubic spline of the log-odds."""
    log_odds, weight = logit(risk), target.sample_weight
    if not _do_classes_overlap(target, log_odds):
        return Curve([], [])
    has_enough_events = _compute_minority_weight(target) >= MIN_EVENTS_FOR_FOUR_KNOTS
    levels = [0.05, 0.35, 0.65, 0.95] if has_enough_events else [0.1, 0.5, 0.9]
    knots = np.unique(compute_quantiles(log_odds, weight, levels))
    design = _make_spline_basis(log_odds, knots)
    coefficients = fit_ridge(design[:, :-1], target, _SPLINE_RIDGE)
    covariance = _compute_sandwich_covariance(design, target, design @ coefficients, bootstrap)
    # Rounded, so that the endpoints do not disclose individual risks.
    low, high = compute_quantiles(risk, weight, [0.01, 0.99]).round(3).clip(0.001, 0.999)
    grid = np.linspace(low, high, 60)
    basis = _make_spline_basis(logit(grid), knots)
    standard_error = np.sqrt(((basis @ covariance) * basis).sum(axis=1).clip(min=0))
    return make_curve(grid, expit(compute_wald_interval(basis @ coefficients, standard_error)))


def _make_spline_basis(x: Floats, knots: Floats) -> Floats:
    """Restricted cubic spline basis, with the intercept column last."""
    nonlinear_terms = compute_spline_terms(x, knots) / (np.ptp(knots) or 1)
    return np.column_stack([x, nonlinear_terms, np.ones(len(x))])


def _compute_minority_weight(target: Target) -> float:
    sample = target.remove_class_weights()
    return min(sample.count_events(), float(sample.sample_weight @ ~sample.is_event))


def _do_classes_overlap(target: Target, score: Floats) -> bool:
    """False if a threshold on `score` separates the classes, or if one class is empty."""
    if not _compute_minority_weight(target):
        return False
    has_weight = target.sample_weight > 0
    events, non_events = score[has_weight & target.is_event], score[has_weight & ~target.is_event]
    return bool(events.max() > non_events.min() and non_events.max() > events.min())


def _compute_sandwich_covariance(
    design: Floats, target: Target, log_odds: Floats, bootstrap: ClusterBootstrap
) -> Floats:
    """The covariance of a logistic fit, with each patient's rows as one cluster."""
    risk = expit(log_odds)
    curvature = target.sample_weight * risk * (1 - risk)
    bread = np.linalg.pinv(design.T @ (design * curvature[:, None]))
    residuals = target.is_event - risk
    scores = np.array([bootstrap.sum_by_group(residuals * column) for column in design.T])
    return bread @ scores @ scores.T @ bread
