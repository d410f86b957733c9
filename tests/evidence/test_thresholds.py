import numpy as np
import pytest

from core.arrays import expit
from core.data.target import make_target
from core.evidence.thresholds import fit_thresholds


def simulate_predictions(row_count, seed):
    rng = np.random.default_rng(seed)
    risk = expit(-1 + 1.5 * rng.normal(size=row_count))
    return make_target(rng.random(row_count) < risk), risk


def test_the_presets_reach_their_targets_on_new_patients():
    thresholds, (target, risk) = (
        fit_thresholds(*simulate_predictions(5000, 0)),
        simulate_predictions(50_000, 1),
    )
    assert np.mean(risk[target.is_event] >= thresholds["rule-out"]) == pytest.approx(
        0.95, abs=0.015
    )
    assert np.mean(risk[~target.is_event] < thresholds["rule-in"]) == pytest.approx(0.95, abs=0.015)
    assert thresholds["balanced"] == pytest.approx(target.event_rate, abs=0.04)


def test_the_balanced_threshold_follows_risks_that_are_miscalibrated():
    target, risk = simulate_predictions(5000, 2)
    assert fit_thresholds(target, risk / 10)["balanced"] == pytest.approx(
        target.event_rate / 10, abs=0.012
    )


@pytest.mark.parametrize("risk", [[0.1] * 10 + [0.9] * 10, [0.5] * 20, np.linspace(0.9, 0.1, 20)])
def test_presets_are_ordered_within_unit_interval(risk):
    thresholds = fit_thresholds(make_target(np.repeat([0, 1], 10)), np.array(risk))
    assert 0 < thresholds["rule-out"] <= thresholds["balanced"] <= thresholds["rule-in"] < 1
