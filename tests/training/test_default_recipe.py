"""The default recipe and the baseline on synthetic cohorts with known true risks."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from core.arrays import expit
from core.training.baseline import develop_baseline
from tests.support.development import (
    SMALL_ENSEMBLE,
    develop_with_settings,
    make_synthetic_dataset,
)


def compute_test_auc(predict_risk, log_odds, column_count):
    test_set = make_synthetic_dataset(log_odds, 3000, column_count, seed=1)
    return roc_auc_score(test_set.target.labels, predict_risk(test_set.values))


@pytest.mark.parametrize(
    ("intercept", "effect", "row_count"),
    [(-6.2, 0.5, 16_000), (0, 0.15, 3000)],
    ids=["rare outcome", "weak signal"],
)
def test_selection_keeps_every_informative_predictor(intercept, effect, row_count):
    dataset = make_synthetic_dataset(
        lambda x: intercept + effect * x[:, :6].sum(axis=1), row_count, 10
    )
    model = develop_with_settings(dataset, params={"trees": 20, "rounds": 10}, budget=200)
    assert set(range(6)) <= set(model.selected_indices) != set(range(10))


@pytest.mark.parametrize(("common", "rare"), [(0, 1), (1, 0)])
def test_rare_strong_predictor_keeps_its_effect(common, rare):
    dataset = make_synthetic_dataset(
        lambda x: -4.2 + 0.6 * x[:, 0] + 3.5 * (x[:, 1] > 2.5), 5000, 3
    )
    is_carrier = dataset.values[:, 1] > 2.5
    dataset.values[:, 1] = np.where(is_carrier, rare, common)
    model = develop_with_settings(dataset, params=SMALL_ENSEMBLE, budget=50)
    risk = model.predict_risk(dataset.values)
    assert risk[is_carrier].mean() == pytest.approx(
        dataset.target.is_event[is_carrier].mean(), rel=0.2
    )
    assert risk.mean() == pytest.approx(dataset.target.event_rate, rel=0.15)


def test_few_strong_predictors_are_found_in_a_wide_table():
    def compute_log_odds(x):
        return 1.8 * x[:, :3].sum(axis=1)

    dataset = make_synthetic_dataset(compute_log_odds, 130, 800)
    model = develop_with_settings(dataset, params=SMALL_ENSEMBLE, budget=100)
    assert model.selected_indices.tolist() == [0, 1, 2]
    assert compute_test_auc(model.predict_risk, compute_log_odds, 800) > 0.85
    assert model.pipeline.slope == 1  # Significant predictors need no shrinkage.


def test_many_weak_predictors_match_ridge_regression():
    effects = np.random.default_rng(2).choice([-0.16, 0.16], 220)

    def compute_log_odds(x):
        return x @ effects

    dataset = make_synthetic_dataset(compute_log_odds, 1200, 220)
    ridge = LogisticRegression(alpha=30).fit(dataset.values, dataset.target.labels)
    baseline = develop_baseline(dataset, np.random.default_rng(0))
    model = develop_with_settings(dataset, params={"trees": 20, "rounds": 10}, budget=50)
    expected, baseline_auc, model_auc = (
        compute_test_auc(predict_risk, compute_log_odds, 220)
        for predict_risk in (ridge.decision_function, baseline.predict_risk, model.predict_risk)
    )
    assert baseline_auc > expected - 0.01
    assert model_auc > expected - 0.03
    assert 60 < len(model.selected_indices) <= (model.screened_count or 220)


def test_baseline_fits_a_u_shaped_effect():
    def compute_log_odds(x):
        return x[:, 0] ** 2 - 1

    dataset = make_synthetic_dataset(compute_log_odds, 1500, 4)
    baseline = develop_baseline(dataset, np.random.default_rng(0))
    error = baseline.predict_risk(dataset.values) - expit(compute_log_odds(dataset.values))
    assert np.abs(error).mean() < 0.06  # A straight line's error is 0.2.
