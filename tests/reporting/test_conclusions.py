from copy import replace

import numpy as np
import pytest

from core.arrays import expit
from core.evidence.evaluation import evaluate_predictions
from core.evidence.results import ConfusionMatrix
from core.reporting.conclusions import make_conclusions
from core.reporting.figures.performance import scale_confusion_counts
from core.reporting.number_formatting import format_percent, format_signed
from tests.support.predictions import make_predictions


def simulate_conclusions(
    model=lambda truth, noise: truth, baseline=lambda truth, noise: truth, row_count=3000
):
    """The three conclusions, for models given as functions of the true log-odds and of noise."""
    rng = np.random.default_rng(0)
    truth, noise = 1.6 * rng.normal(size=row_count), rng.normal(size=row_count)
    y = (rng.random(row_count) < expit(truth)).astype(int)
    predictions = make_predictions(y, expit(model(truth, noise)))
    evidence = evaluate_predictions(
        predictions, replace(predictions, risk=expit(baseline(truth, noise)))
    )
    return [
        conclusion.claim + conclusion.detail for conclusion in make_conclusions(evidence, "stroke")
    ]


def test_true_model_is_calibrated_and_ties_identical_baseline():
    discrimination, calibration, baseline = simulate_conclusions()
    assert "is good at separating patients with and without stroke" in discrimination
    assert "can be taken at face value" in calibration
    assert "did not do better" in baseline


@pytest.mark.parametrize(
    ("model", "fault"),
    [
        (lambda truth, noise: truth + 0.7, "too high"),
        (lambda truth, noise: truth - 0.7, "too low"),
        (lambda truth, noise: truth * 2, "too extreme"),
        (lambda truth, noise: truth / 2, "too close to the average"),
        (lambda truth, noise: truth + 0.55 * np.abs(truth) - 0.45, "not at every level"),
    ],
)
def test_miscalibration_type_is_reported(model, fault):
    assert fault in simulate_conclusions(model)[1]


def test_small_sample_calibration_is_inconclusive():
    assert "too early" in simulate_conclusions(row_count=50)[1]


def test_random_scores_get_negative_conclusions():
    discrimination, calibration, baseline = simulate_conclusions(lambda truth, noise: noise / 10)
    assert "not shown to separate" in discrimination
    assert "cannot be taken at face value" in calibration
    assert "did worse" in baseline


def test_improvement_over_baseline_is_reported():
    assert "It did better" in simulate_conclusions(baseline=lambda truth, noise: truth + noise)[2]
    assert "more accurate" in simulate_conclusions(baseline=lambda truth, noise: truth * 3)[2]


def test_formatting_preserves_sign_and_never_rounds_to_0_or_100_percent():
    proportions = [0, 1e-4, 0.004, 0.5, 0.997, 0.9999, 1]
    assert list(map(format_percent, proportions)) == [
        "0%",
        "<0.1%",
        "0.4%",
        "50%",
        "99.7%",
        ">99.9%",
        "100%",
    ]
    assert format_signed(-0.0003) == "−0.0003"


def test_scaled_confusion_counts_sum_to_100():
    for counts in np.random.default_rng(0).integers(0, 40, (200, 4)).tolist():
        true_positives, false_positives, false_negatives, true_negatives = counts
        event_rate = (true_positives + false_negatives) / sum(counts)
        scaled = scale_confusion_counts(ConfusionMatrix(*counts, {}), event_rate, 100)
        exact = np.array([true_positives, false_negatives, false_positives, true_negatives])
        assert sum(scaled) == 100
        assert scaled == pytest.approx(100 * exact / exact.sum(), abs=1)
