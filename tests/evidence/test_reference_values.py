"""Against values computed in R (pROC 1.19.1, rms 8.1.1), published examples and scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics as sklearn_metrics
from sklearn.linear_model import LogisticRegression

from core.arrays import logit
from core.data.target import make_target
from core.evidence.decisions import (
    compute_net_benefit,
    compute_treat_all_benefit,
    lookup_confusion_matrix,
)
from core.evidence.discrimination import compute_auc, estimate_auc_difference
from core.evidence.evaluation import evaluate_predictions
from core.evidence.intervals import ClusterBootstrap
from core.evidence.stability import estimate_selection_stability
from tests.support.predictions import make_predictions

Y = np.array([0, 0, 1, 0, 0, 1, 0, 1, 1, 1])
RISK = np.array([0.05, 0.1, 0.2, 0.25, 0.4, 0.4, 0.6, 0.7, 0.8, 0.9])


def make_evidence(y, risk, threshold=0.5):
    return evaluate_predictions(make_predictions(y, risk, threshold))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("auc", 0.82),
        ("observed_to_expected", 1.136364),
        ("calibration_intercept", 0.357737),
        ("calibration_slope", 1.050114),
        ("brier", 0.1735),
        ("scaled_brier", 0.306),
    ],
)
def test_estimates_match_r(name, expected):
    assert make_evidence(Y, RISK).metrics[name].estimate == pytest.approx(expected, abs=1e-6)


def test_the_auc_interval_is_delongs_clipped_at_one():
    area = make_evidence(Y, RISK).metrics["auc"]
    assert (area.low, area.high) == pytest.approx((0.537330, 1), abs=1e-6)


def test_a_risk_exactly_on_the_threshold_counts_as_positive():
    bootstrap = ClusterBootstrap(make_target(Y), np.arange(10))
    benefit = compute_net_benefit(RISK, np.array([0.1, 0.25]), bootstrap)
    assert benefit.y == pytest.approx([0.455556, 0.3], abs=1e-4)


def test_net_benefit_matches_the_dcurves_example():
    y = np.repeat([1, 1, 0, 0], [72, 33, 72, 573])
    evidence = make_evidence(y, np.repeat([0.3, 0.1, 0.3, 0.1], [72, 33, 72, 573]))
    assert evidence.net_benefit.y[evidence.net_benefit.x.index(0.25)] == pytest.approx(0.064)
    assert compute_treat_all_benefit(105 / 750, np.array(0.25)) == pytest.approx(-0.1466667)


def test_auc_of_inverted_ranking_is_below_one_half():
    assert compute_auc(make_target(Y), 1 - RISK) == pytest.approx(0.18)


def test_the_paired_interval_follows_delongs_formula_pair_by_pair():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=80)
    first, second = ((y * separation + rng.normal(size=80)).round(1) for separation in (1.5, 0.5))
    wins = [(np.sign(s[y == 1, None] - s[y == 0]) + 1) / 2 for s in (first, second)]
    differences = wins[0] - wins[1]
    variance = sum(
        means.var(ddof=1) / len(means) for means in (differences.mean(0), differences.mean(1))
    )
    target = make_target(y)
    actual = estimate_auc_difference(target, first, second, ClusterBootstrap(target, np.arange(80)))
    assert actual.estimate == pytest.approx(differences.mean())
    assert actual.high - actual.estimate == pytest.approx(1.959964 * variance**0.5)


@pytest.mark.parametrize("weight_spread", [0, 1])
def test_metrics_match_scikit_learn(weight_spread):
    rng = np.random.default_rng(1)
    risk = rng.uniform(0.01, 0.99, 900).round(2)
    y, is_positive = (rng.random(900) < risk).astype(int), risk >= 0.4
    weight = rng.lognormal(0, weight_spread, 900)
    evidence = evaluate_predictions(make_predictions(y, risk, 0.4, weight))

    def compute_reference(name, predicted, **options):
        return getattr(sklearn_metrics, name)(y, predicted, sample_weight=weight, **options)

    precision = compute_reference("precision_score", is_positive)
    recall = compute_reference("recall_score", is_positive)
    expected = {
        "auc": compute_reference("roc_auc_score", risk),
        "average_precision": compute_reference("average_precision_score", risk),
        "log_loss": compute_reference("log_loss", risk),
        "brier": compute_reference("brier_score_loss", risk),
        "scaled_brier": compute_reference("r2_score", risk),
        "accuracy": compute_reference("accuracy_score", is_positive),
        "sensitivity": recall,
        "specificity": compute_reference("recall_score", is_positive, pos_label=0),
        "precision": precision,
        "negative_predictive_value": compute_reference("precision_score", is_positive, pos_label=0),
        "f_measure": compute_reference("f1_score", is_positive),
        "g_measure": (precision * recall) ** 0.5,
        "mcc": compute_reference("matthews_corrcoef", is_positive),
    }
    assert {name: evidence.metrics[name].estimate for name in expected} == pytest.approx(expected)
    calibration = LogisticRegression(alpha=0, tol=1e-10).fit(logit(risk)[:, None], y, weight)
    slope = evidence.metrics["calibration_slope"].estimate
    assert slope == pytest.approx(calibration.coef_.item(), rel=1e-5)
    stored = lookup_confusion_matrix(
        evidence.by_threshold, 0.4, evidence.event_count, evidence.patient_count
    )
    for matrix in (evidence.presets["balanced"], stored):
        counts = [
            [matrix.true_negatives, matrix.false_positives],
            [matrix.false_negatives, matrix.true_positives],
        ]
        assert counts == pytest.approx(compute_reference("confusion_matrix", is_positive))


def test_accuracy_interval_matches_wilson_interval():
    y = np.repeat([1, 0], [30, 31])
    accuracy = make_evidence(y, np.repeat([0.9, 0.1], [31, 30])).metrics["accuracy"]
    assert (accuracy.low, accuracy.high) == pytest.approx((0.913, 0.997), abs=5e-4)


def estimate_stability(*subsets):
    return estimate_selection_stability(
        np.array([[digit == "1" for digit in subset] for subset in subsets])
    )


def test_stability_matches_nogueiras_examples():
    assert estimate_stability("110", "110", "110").estimate == pytest.approx(1)
    assert estimate_stability("110", "011", "101").estimate == pytest.approx(-0.5)
    mixed = estimate_stability("11000", "11100", "10010", "11000")
    expected = (13 / 33, 0.068606, 0.719272)
    assert (mixed.estimate, mixed.low, mixed.high) == pytest.approx(expected, abs=1e-6)


def test_stability_is_undefined_for_all_full_or_all_empty_subsets():
    assert estimate_stability("111", "111").estimate is None
    assert estimate_stability("000", "000").estimate is None
