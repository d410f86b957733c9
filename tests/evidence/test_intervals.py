from collections import Counter
from copy import replace

import msgspec
import numpy as np
import pytest

from core.arrays import expit
from core.data.target import make_target
from core.evidence.evaluation import compute_metrics, evaluate_predictions
from core.evidence.intervals import make_curve
from core.evidence.results import Evidence
from tests.support.predictions import make_predictions


def make_calibrated_predictions(row_count, rng, intercept=-0.5):
    risk = expit(intercept + 1.5 * rng.normal(size=row_count))
    y = (rng.random(row_count) < risk).astype(int)
    return make_predictions(y, risk, threshold=0.4)


def evaluate_metrics(predictions):
    return compute_metrics(predictions, predictions.make_bootstrap())


def get_interval_widths(metrics):
    return {name: estimate.high - estimate.low for name, estimate in metrics.items()}


def test_metric_intervals_have_nominal_coverage():
    rng = np.random.default_rng(0)
    truth, covered = evaluate_metrics(make_calibrated_predictions(200_000, rng)), Counter()
    for _ in range(200):
        for name, estimate in evaluate_metrics(make_calibrated_predictions(200, rng)).items():
            covered[name] += estimate.low <= truth[name].estimate <= estimate.high
    assert {
        name: covered_count
        for name, covered_count in covered.items()
        if not 180 <= covered_count <= 198
    } == {}


def test_duplicate_rows_change_only_row_count():
    rng = np.random.default_rng(1)
    unique = make_calibrated_predictions(150, rng)
    duplicate_counts = rng.integers(1, 5, 150)
    rows = rng.permutation(np.repeat(np.arange(150), duplicate_counts))
    is_first = np.isin(range(len(rows)), np.unique(rows, return_index=True)[1])
    repeated = unique.take_rows(rows)
    duplicated = evaluate_predictions(
        replace(repeated, target=replace(repeated.target, sample_weight=is_first * 1.0))
    )
    expected = evaluate_predictions(unique)
    assert (duplicated.row_count, duplicated.patient_count, duplicated.event_count) == (
        duplicate_counts.sum(),
        150,
        unique.target.count_events(),
    )
    assert duplicated.by_threshold == expected.by_threshold
    assert get_interval_widths(duplicated.metrics) == pytest.approx(
        get_interval_widths(expected.metrics)
    )


@pytest.mark.parametrize("patient_count", [150, 3000])
def test_identical_rows_within_group_do_not_narrow_intervals(patient_count):
    unique = make_calibrated_predictions(patient_count, np.random.default_rng(2))
    visits = unique.take_rows(np.repeat(np.arange(patient_count), 6))
    assert get_interval_widths(evaluate_metrics(visits)) == pytest.approx(
        get_interval_widths(evaluate_metrics(unique)), rel=0.1
    )


def test_block_bootstrap_matches_analytic_interval_width():
    predictions = make_calibrated_predictions(30_000, np.random.default_rng(3))
    errors = (predictions.target.labels - predictions.risk) ** 2
    expected = 2 * 1.96 * errors.std() / 30_000**0.5
    assert get_interval_widths(evaluate_metrics(predictions))["brier"] == pytest.approx(
        expected, rel=0.1
    )


def test_perfect_predictions_have_nonzero_interval_width():
    y = np.repeat([0, 1], 15)
    predictions = replace(
        make_calibrated_predictions(30, np.random.default_rng(4)),
        target=make_target(y),
        risk=0.1 + 0.8 * y,
    )
    metrics = evaluate_metrics(predictions)
    for name in ("auc", "accuracy", "sensitivity", "specificity", "f_measure", "g_measure", "mcc"):
        assert metrics[name].estimate == 1
        assert metrics[name].low < 0.95
    assert metrics["calibration_slope"].estimate is None


def test_calibration_curve_recovers_nonlinear_miscalibration():
    rng = np.random.default_rng(5)
    predictions = make_calibrated_predictions(20_000, rng)
    log_odds = np.log(predictions.risk / (1 - predictions.risk))
    true_risk = expit(log_odds + 0.6 - 0.5 * np.abs(log_odds))
    nonlinear = replace(predictions, target=make_target(rng.random(20_000) < true_risk))
    curve = evaluate_predictions(nonlinear).calibration.smooth
    assert np.interp([0.5, 0.9], curve.x, curve.y) == pytest.approx([0.62, 0.845], abs=0.03)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("y", "risk"),
    [
        ([0, 1] * 10, [0.5] * 20),
        ([0] * 20, np.linspace(0.1, 0.9, 20)),
        ([1] * 20, np.linspace(0.1, 0.9, 20)),
        ([1] + [0] * 19, np.linspace(0.9, 0.1, 20)),
        ([0, 1], [0.2, 0.8]),
        ([0, 1, 1, 0] * 10, [0.0, 1.0, 0.0, 0.0] * 10),
        ([0, 1, 1, 0] * 10, [0.3, 0.3, 0.6, 0.6] * 10),
    ],
)
def test_evidence_from_degenerate_predictions_round_trips_through_json(y, risk):
    predictions = make_calibrated_predictions(len(y), np.random.default_rng(6))
    degenerate = replace(predictions, target=make_target(y), risk=np.array(risk))
    evidence = evaluate_predictions(degenerate, replace(degenerate, risk=predictions.risk))
    assert msgspec.json.decode(msgspec.json.encode(evidence), type=Evidence) == evidence


@pytest.mark.parametrize("count", [60, 120, 300, 500])
def test_evidence_does_not_disclose_individual_risks(count):
    predictions = make_calibrated_predictions(count, np.random.default_rng(7))
    evidence = evaluate_predictions(predictions)
    positive_counts = np.add(
        np.multiply(evidence.roc.y, evidence.event_count),
        np.multiply(evidence.roc.x, evidence.patient_count - evidence.event_count),
    )
    assert np.diff(positive_counts.round()).min() >= 5
    stored_risks = [
        *evidence.by_threshold.thresholds,
        *evidence.calibration.smooth.x,
        *evidence.calibration.binned.x,
        *evidence.risk_histogram.edges,
    ]
    assert np.abs(np.subtract.outer(stored_risks, predictions.risk)).min() > 5e-7
    assert len(evidence.by_threshold.thresholds) <= count / 4
    assert evidence.net_benefit.x == evidence.by_threshold.thresholds


def test_prespecified_threshold_has_exact_counts_in_small_cohort():
    predictions = make_calibrated_predictions(80, np.random.default_rng(9))
    table = evaluate_predictions(predictions, thresholds=[0.37]).by_threshold
    true_positive_count = table.true_positives[table.thresholds.index(0.37)]
    assert true_positive_count == predictions.target.labels[predictions.risk >= 0.37].sum()


def test_stored_evidence_does_not_grow_with_the_cohort():
    rng = np.random.default_rng(8)
    small, large = (
        msgspec.json.encode(evaluate_predictions(make_calibrated_predictions(n, rng)))
        for n in (600, 30_000)
    )
    assert len(large) < 1.1 * len(small)


@pytest.mark.parametrize("size", [1e-9, 1, 1e9])
def test_curve_x_keeps_relative_precision_at_any_scale(size):
    x = size * np.array([1.0, 1.5, 2.0])
    assert make_curve(x, np.zeros(3)).x == pytest.approx(x, rel=1e-6, abs=0)
