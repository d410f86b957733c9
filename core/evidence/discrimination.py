"""Discrimination metrics: AUC with DeLong's interval, ROC and precision–recall."""

import numpy as np

from ..arrays import Floats, Ints
from ..data.splitting import count_minority_groups
from ..data.target import Target
from .intervals import (
    ClusterBootstrap,
    compute_percentile_interval,
    compute_wald_interval,
    compute_wilson_interval,
    divide_or_nan,
    make_curve,
    make_estimate,
)
from .results import Curve, Estimate

# A curve with one step for each patient would disclose their outcomes in risk order.
MIN_STEP_SIZE = 5
MAX_STEPS = 100


def sum_class_weights(target: Target, bin_indices: Ints, bin_count: int = 0) -> Floats:
    """The total weight in each bin, of shape (2, bins): non-events, then events."""
    masks = ~target.is_event, target.is_event
    return np.array([np.bincount(bin_indices, target.sample_weight * m, bin_count) for m in masks])


def compute_placements(target: Target, score: Floats) -> Floats:
    """DeLong placement values: per row, the fraction of the other class ranked concordantly."""
    ranks = np.unique(score, return_inverse=True)[1]
    tied = sum_class_weights(target, ranks)
    cumulative = tied.cumsum(axis=1)
    non_events_below, events_below = divide_or_nan(cumulative - tied / 2, cumulative[:, -1:])
    return np.where(target.is_event, non_events_below[ranks], 1 - events_below[ranks])


def compute_auc(target: Target, score: Floats) -> float:
    """NaN when only one outcome is present."""
    return _average_over_events(target, compute_placements(target, score))


def compute_delong(
    target: Target, placements: Floats, bootstrap: ClusterBootstrap
) -> tuple[float, float]:
    """The mean and standard error of placements, or of differences between them.

    This is Obuchowski's (1997) clustered estimator; with one row per group it equals DeLong's.
    """
    mean = _average_over_events(target, placements)
    influence = np.zeros(bootstrap.group_count)
    for in_class in (~target.is_event, target.is_event):
        group_weights = bootstrap.sum_by_group(in_class)
        group_count = np.count_nonzero(group_weights)
        if group_count < 2:
            return mean, np.nan
        scale = np.sqrt(group_count / (group_count - 1)) / group_weights.sum()
        influence += scale * bootstrap.sum_by_group(in_class * (placements - mean))
    return mean, float(np.linalg.norm(influence))


def estimate_auc(target: Target, score: Floats, bootstrap: ClusterBootstrap) -> Estimate:
    area, standard_error = compute_delong(target, compute_placements(target, score), bootstrap)
    if area in (0, 1):
        # DeLong's variance vanishes here. The AUC's variance is bounded by that of a proportion
        # in the minority class (van Dantzig, 1951).
        group_count = count_minority_groups(target, bootstrap.group_indices)
        return make_estimate(compute_wilson_interval(area, group_count))
    return make_estimate(compute_wald_interval(area, standard_error).clip(0, 1))


def estimate_auc_difference(
    target: Target, score: Floats, comparator: Floats, bootstrap: ClusterBootstrap
) -> Estimate:
    differences = compute_placements(target, score) - compute_placements(target, comparator)
    difference, standard_error = compute_delong(target, differences, bootstrap)
    return make_estimate(compute_wald_interval(difference, standard_error).clip(-1, 1))


def assign_rank_bins(target: Target, score: Floats, min_size: int, max_bins: int) -> Ints:
    """Index bins of at least `min_size` patients by descending score; ties share a bin."""
    levels, ranks = np.unique(-score, return_inverse=True)
    cumulative = np.bincount(ranks, target.remove_class_weights().sample_weight).cumsum()
    size = max(min_size, np.ceil(cumulative[-1] / max_bins))
    last_ranks: list[int] = []
    assigned_weight = 0.0
    while (rank := int(cumulative.searchsorted(assigned_weight + size))) < len(levels):
        last_ranks.append(rank)
        assigned_weight = cumulative[rank]
    return np.searchsorted(last_ranks[:-1], ranks)


def make_roc_curve(target: Target, score: Floats) -> Curve:
    """Sensitivity against false-positive rate, from (0, 0) to (1, 1), without a band."""
    counts = sum_class_weights(target, assign_rank_bins(target, score, MIN_STEP_SIZE, MAX_STEPS))
    fp, tp = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0)))
    return make_curve(fp / (fp[-1] or 1), tp / (tp[-1] or 1))


def compute_roc_and_pr_curves(
    target: Target, risk: Floats, bootstrap: ClusterBootstrap
) -> tuple[Curve, Curve]:
    bin_indices = assign_rank_bins(target, risk, MIN_STEP_SIZE, MAX_STEPS)
    fp, tp = _resample_cumulative_counts(bin_indices, bootstrap)
    fp_rates, sensitivities = (
        np.pad(divide_or_nan(counts, counts[:, -1:]), ((0, 0), (1, 0))) for counts in (fp, tp)
    )
    # Resamples are interpolated at the observed false-positive rates, so the band is vertical.
    pairs = zip(fp_rates, sensitivities, strict=True)
    interpolated = np.array([np.interp(fp_rates[0], *pair) for pair in pairs])
    interval = compute_percentile_interval(interpolated)
    roc = np.array([sensitivities[0], np.fmin(interval[1], sensitivities[0]), interval[2]])
    precision = compute_percentile_interval(divide_or_nan(tp, tp + fp))
    observed_fp_rates, recalls = np.nan_to_num([fp_rates[0], sensitivities[0]])
    return make_curve(observed_fp_rates, roc), make_curve(recalls[1:], precision)


def estimate_average_precision(
    target: Target, risk: Floats, bootstrap: ClusterBootstrap
) -> Estimate:
    def compute_area(fp: Floats, tp: Floats) -> Floats:
        gains = np.diff(tp, axis=-1, prepend=0)
        return divide_or_nan(np.nansum(gains * divide_or_nan(tp, tp + fp), axis=-1), tp[..., -1])

    ranks = np.unique(-risk, return_inverse=True)[1]
    exact = compute_area(*sum_class_weights(target, ranks).cumsum(axis=1))
    counts = _resample_cumulative_counts(assign_rank_bins(target, risk, 1, 300), bootstrap)
    binned = compute_percentile_interval(compute_area(*counts))
    return make_estimate((exact + binned - binned[0]).clip(0, 1))


def _average_over_events(target: Target, values: Floats) -> float:
    weight = target.sample_weight[target.is_event]
    return float(divide_or_nan((weight * values[target.is_event]).sum(), weight.sum()))


def _resample_cumulative_counts(bin_indices: Ints, bootstrap: ClusterBootstrap) -> list[Floats]:
    """False and true positives, each (1 + resamples, bins), by descending threshold."""
    by_class = bootstrap.count_by_bin(bin_indices, int(bin_indices.max()) + 1)
    return [bootstrap.resample_totals(counts[0]).cumsum(axis=1) for counts in by_class]
