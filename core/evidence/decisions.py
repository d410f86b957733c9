"""Threshold-based metrics: confusion matrices, derived rates and net benefit."""

import numpy as np

from ..arrays import MIN_RISK, Bools, Floats, expit, logit
from ..data.target import Target
from .discrimination import sum_class_weights
from .intervals import (
    ClusterBootstrap,
    compute_percentile_interval,
    divide_or_nan,
    make_count,
    make_curve,
    make_estimate,
)
from .results import ConfusionMatrix, Count, Curve, Estimate, Histogram, ThresholdTable

# True and false positives, then false and true negatives, as from `count_by_bin`.
type ConfusionCounts = tuple[Floats, Floats, Floats, Floats]

# In thousandths, finest first.
_GRIDS = (
    {*range(10, 1000, 10)},
    {*range(10, 200, 10), *range(200, 1000, 25)},
    {*range(25, 200, 25), *range(200, 1000, 50)},
    {50, *range(100, 1000, 100)},
)
_MIN_PATIENTS_PER_THRESHOLD = 4
_PRINTED_CURVE_DECIMALS = 9  # Rounding twice would print 0.04749 as 4.8%.


def make_threshold_grid(target: Target) -> Floats:
    """Round thresholds, finer at the low end where the event is rare.

    Small cohorts get fewer, because counts on a fine grid would disclose individual risks.
    """
    sample = target.remove_class_weights()
    event_rate, size = sample.event_rate, round(sample.total_weight, 6)
    eligible = (grid for grid in _GRIDS if _MIN_PATIENTS_PER_THRESHOLD * len(grid) <= size)
    per_thousand = set(next(eligible, _GRIDS[-1]))
    if event_rate < 0.1 and size >= 500:
        per_thousand |= {*range(5, 100, 5)}
    if event_rate < 0.03 and size >= 500:
        per_thousand |= {*range(1, 30)}
    grid = np.array(sorted(per_thousand)) / 1000
    if sample is target:
        return grid
    # The same steps among the sample's patients, on the population's scale of risk.
    shifted = expit(logit(grid) + logit(target.event_rate) - logit(event_rate))
    return np.unique([float(f"{risk:.2g}") for risk in shifted.clip(MIN_RISK, 0.99)])


def count_classifications(is_positive: Bools, bootstrap: ClusterBootstrap) -> ConfusionCounts:
    non_events, events = bootstrap.count_by_bin(is_positive, 2)
    return events[..., 1], non_events[..., 1], events[..., 0], non_events[..., 0]


def compute_confusion_matrix(is_positive: Bools, bootstrap: ClusterBootstrap) -> ConfusionMatrix:
    tp, fp, fn, tn = counts = count_classifications(is_positive, bootstrap)
    intervals = compute_rates(counts, bootstrap)
    intervals["accuracy"] = bootstrap.compute_proportion(tp + tn, fp + fn)
    # F1 is a monotonic function of the Jaccard index, so its interval transforms directly.
    jaccard = bootstrap.compute_proportion(tp, fp + fn)
    intervals["f_measure"] = 2 * jaccard / (1 + jaccard)

    tp, fp, fn, tn = (bootstrap.resample_totals(count[0]) for count in counts)
    g_measure = divide_or_nan(tp, np.sqrt((tp + fp) * (tp + fn)))
    mcc = divide_or_nan(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))
    intervals["g_measure"] = compute_percentile_interval(g_measure)
    intervals["mcc"] = compute_percentile_interval(mcc)
    if fp[0] == fn[0] == 0:
        # With no errors the bootstrap interval has zero width, so use the lower bounds of F1 and
        # Youden's index, which G and MCC equal when fp == fn.
        intervals["g_measure"][1] = intervals["f_measure"][1]
        intervals["mcc"][1] = intervals["sensitivity"][1] + intervals["specificity"][1] - 1
    metrics = {name: make_estimate(interval) for name, interval in intervals.items()}
    tp_count, fp_count, fn_count, tn_count = (
        make_count(float(bootstrap.count_patients(count, is_event=is_event)))
        for count, is_event in zip(counts, (True, False, True, False), strict=True)
    )
    return ConfusionMatrix(tp_count, fp_count, fn_count, tn_count, metrics)


def compute_threshold_table(
    risk: Floats, grid: Floats, bootstrap: ClusterBootstrap
) -> ThresholdTable:
    tp, fp, _, _ = counts = _count_at_thresholds(risk, grid, bootstrap)
    intervals = compute_rates(counts, bootstrap)
    return ThresholdTable(
        thresholds=grid.tolist(),
        true_positives=[*map(make_count, bootstrap.count_patients(tp, is_event=True))],
        false_positives=[*map(make_count, bootstrap.count_patients(fp, is_event=False))],
        metrics={
            name: make_curve(grid, interval, _PRINTED_CURVE_DECIMALS)
            for name, interval in intervals.items()
        },
    )


def find_nearest_threshold(table: ThresholdTable, threshold: float) -> float:
    return min(table.thresholds, key=lambda candidate: abs(candidate - threshold))


def lookup_confusion_matrix(
    table: ThresholdTable, threshold: float, event_count: Count, patient_count: Count
) -> ConfusionMatrix:
    """Return the stored counts at the grid point nearest to `threshold`."""
    index = table.thresholds.index(find_nearest_threshold(table, threshold))
    tp, fp = table.true_positives[index], table.false_positives[index]
    metrics = {
        name: Estimate(curve.y[index], curve.low[index], curve.high[index])
        for name, curve in table.metrics.items()
    }
    fn, tn = make_count(event_count - tp), make_count(patient_count - event_count - fp)
    return ConfusionMatrix(tp, fp, fn, tn, metrics)


def compute_net_benefit(risk: Floats, grid: Floats, bootstrap: ClusterBootstrap) -> Curve:
    tp, fp, _, _ = _count_at_thresholds(risk, grid, bootstrap)
    benefit = bootstrap.resample_class_difference(tp[0], fp[0] * grid / (1 - grid))
    total_weights = bootstrap.resample_sums(1)[:, None]
    return make_curve(grid, compute_percentile_interval(benefit / total_weights))


def compute_treat_all_benefit(event_rate: float, thresholds: Floats) -> Floats:
    return event_rate - (1 - event_rate) * thresholds / (1 - thresholds)


def compute_risk_histogram(target: Target, risk: Floats) -> Histogram:
    max_risk = risk[target.sample_weight > 0].max()
    upper_limit = next(limit for limit in (0.2, 0.4, 1.0) if max_risk <= limit)
    edges = np.linspace(0, upper_limit, 21 if target.total_weight >= 200 else 11).round(2)
    bin_indices = np.searchsorted(edges[1:-1], risk, "right")
    non_events, events = sum_class_weights(target, bin_indices, len(edges) - 1)
    return Histogram(edges.tolist(), [*map(make_count, events)], [*map(make_count, non_events)])


def _count_at_thresholds(
    risk: Floats, grid: Floats, bootstrap: ClusterBootstrap
) -> ConfusionCounts:
    """Each count has shape (2, blocks, thresholds)."""
    by_class = bootstrap.count_by_bin(np.searchsorted(grid, risk, "right"), len(grid) + 1)
    # Both tails are summed, because subtracting from the total can round to below 0.
    fp, tp = (counts[..., :0:-1].cumsum(axis=-1)[..., ::-1] for counts in by_class)
    tn, fn = (counts[..., :-1].cumsum(axis=-1) for counts in by_class)
    return tp, fp, fn, tn


def compute_rates(counts: ConfusionCounts, bootstrap: ClusterBootstrap) -> dict[str, Floats]:
    tp, fp, fn, tn = counts
    return {
        "sensitivity": bootstrap.compute_proportion(tp, fn),
        "specificity": bootstrap.compute_proportion(tn, fp),
        "precision": bootstrap.compute_class_proportion(tp, fp, is_event=True),
        "negative_predictive_value": bootstrap.compute_class_proportion(tn, fn, is_event=False),
    }
