from copy import replace

import numpy as np
import pandas as pd
import pytest

from core.arrays import expit, logit
from core.data.cohort import build_cohort
from core.data.dataset import Dataset
from core.data.target import make_target
from core.model.explanation import explain_prediction
from core.model.study_spec import TrainingSpec
from core.persistence.storage import load_model, serialize_model
from core.reporting.equation import make_equation_block
from core.study.recipes import build_training_config
from core.study.run import run_cohort_study
from core.training import fitting
from core.training.development import develop_model
from core.training.distribution_fitting import fit_distribution
from core.training.interval_fitting import add_intervals
from tests.model.test_explanation import render_sheet
from tests.support.studies import (
    COHORT_SPEC,
    SINGLE_PROCESS,
    get_heart_study,
    make_fast_config,
    make_table,
)


def make_dataset(values, labels=None, categories=(), weights=None):
    labels = np.arange(len(values)) % 2 if labels is None else labels
    is_category = np.isin(range(values.shape[1]), categories)
    return Dataset(values, make_target(labels, weights), np.arange(len(values)), is_category)


def sample_correlated(rng, row_count, column_count, correlation=0.9):
    """Standard normals, of which only the first two are correlated."""
    x = rng.normal(size=(row_count, column_count))
    x[:, 1] = correlation * x[:, 0] + np.sqrt(1 - correlation**2) * x[:, 1]
    return x


def fit_pipeline(dataset, classifier="logistic", recipe="recommended"):
    config = build_training_config(TrainingSpec(recipe, "none", classifier, "none"))
    names = list(map(str, range(len(dataset.is_category))))
    return add_intervals(dataset, develop_model(dataset, names, config, 0)).pipeline


def train_model(frame, log_odds, rng):
    frame = frame.assign(outcome=np.where(rng.random(len(frame)) < expit(log_odds), "yes", "no"))
    cohort = build_cohort(make_table(frame.round(3)), COHORT_SPEC)
    return run_cohort_study(cohort, make_fast_config(), execution=SINGLE_PROCESS).model


@pytest.fixture(scope="module")
def difference_model():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(sample_correlated(rng, 3000, 3), columns=["a", "b", "c"])
    return train_model(frame, -1 + 2 * (frame.a - frame.b) + 1.3 * frame.c, rng)


def test_unknown_value_follows_its_correlated_partner(difference_model):
    partner = 0.9 * 1.8 + np.sqrt(0.19) * np.random.default_rng(0).normal(size=100_000)
    expected = expit(-1 + 2 * (1.8 - partner)).mean()
    assert difference_model.risk({"a": 1.8, "c": 0})[0] == pytest.approx(expected, abs=0.05)


def test_most_useful_value_depends_on_the_known_values(difference_model):
    # Over all patients `b` moves the risk more than `c`, but the known `a` nearly determines it.
    impacts = explain_prediction(difference_model, np.array([1.0, np.nan, np.nan])).missing_impacts
    assert [impact.feature_index for impact in impacts] == [2, 1]


def test_interval_widens_to_hold_the_risk_at_the_unknown_value(difference_model):
    frame = pd.DataFrame(sample_correlated(np.random.default_rng(1), 500, 3), columns=list("abc"))
    true_risk = expit(-1 + 2 * (frame.a - frame.b) + 1.3 * frame.c)
    known, unknown = map(difference_model.assess, (frame, frame.assign(c=np.nan)))
    widths = [(scored.risk_high - scored.risk_low).mean() for scored in (known, unknown)]
    assert widths[1] > 3 * widths[0]
    assert 0.9 < np.mean((unknown.risk_low < true_risk) & (true_risk < unknown.risk_high)) < 0.99


def test_sheet_says_that_the_risk_is_an_average(difference_model):
    html = render_sheet(difference_model, pd.DataFrame({"a": [1.0], "c": [0.5]}))
    assert "averaged over the likely values:</b> b. The interval allows for" in html
    assert "filled in" not in html
    assert "sampling interval" not in html


@pytest.mark.parametrize(
    ("classifier", "recipe"), [("ensemble", "recommended"), ("logistic", "fshdl-hddc")]
)
def test_mean_risk_is_calibrated_without_a_strong_predictor(classifier, recipe):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 3))
    labels = rng.random(len(x)) < expit(-2.6 + x @ [1.8, 0.6, 0.6])
    pipeline = fit_pipeline(make_dataset(x, labels), classifier, recipe)
    x[:, 0] = np.nan
    assert labels.mean() / pipeline.predict_risk(x).mean() == pytest.approx(1, abs=0.1)


def test_patient_gets_the_same_answer_alone_in_a_batch_and_after_saving():
    study = get_heart_study("ensemble")
    values = study.cohort.dataset.values[:60].copy()
    values[np.random.default_rng(0).random(values.shape) < 0.3] = np.nan
    pipeline, reopened = study.model.pipeline, load_model(serialize_model(study.model)).pipeline
    alone = np.hstack([reopened.predict_interval(row[None]) for row in values])
    np.testing.assert_allclose(pipeline.predict_interval(values), alone, rtol=0, atol=1e-12)


def test_nodes_approximate_the_mean_risk_over_every_draw():
    study = get_heart_study("ensemble")
    pipeline, values = study.model.pipeline, study.cohort.dataset.values[:40].copy()
    values[np.random.default_rng(0).random(values.shape) < 0.25] = np.nan
    draws = pipeline.marginalizer.distribution.sample_rows(values)
    expected = pipeline.predict_risk(draws.reshape(-1, 13)).reshape(draws.shape[:2]).mean(axis=1)
    assert np.abs(pipeline.predict_risk(values) - expected).mean() < 0.01


def test_recalibration_is_one_line_for_complete_and_incomplete_rows(difference_model):
    pipeline, values = difference_model.pipeline, np.array([[1, 0, 0], [np.nan, 1, np.nan]])
    changed = replace(pipeline, intercept=1 + pipeline.intercept / 2, slope=pipeline.slope / 2)
    expected = 1 + logit(pipeline.predict_risk(values)) / 2
    np.testing.assert_allclose(logit(changed.predict_risk(values)), expected)


def test_category_frequencies_follow_known_categories_and_numbers():
    rng = np.random.default_rng(0)
    first, number = rng.integers(3, size=6000), rng.normal(size=6000)
    # The map from `first` to `second` is not monotone, so codes cannot be treated as numbers.
    second = np.where(rng.random(6000) < 0.3, rng.integers(3, size=6000), (first + 1) % 3)
    is_high = number + 0.5 * rng.normal(size=6000) > 0
    values = np.column_stack([first, second, is_high, number]).astype(float)
    distribution = fit_distribution(make_dataset(values, categories=[0, 1, 2]))
    for code in range(3):
        [draws] = distribution.sample_rows(np.array([[code, np.nan, np.nan, 0.5]]))
        expected = np.roll([0.1, 0.8, 0.1], code)
        assert [np.mean(draws[:, 1] == level) for level in range(3)] == pytest.approx(
            expected, abs=0.05
        )
        assert draws[:, 2].mean() == pytest.approx(0.84, abs=0.07)  # 0.5 if independent.


def test_distribution_is_corrected_for_values_missing_at_random():
    x = sample_correlated(np.random.default_rng(0), 4000, 2)
    x[x[:, 0] > 0.8, 1] = np.nan
    [draws] = fit_distribution(make_dataset(x)).sample_rows(np.array([[0.5, np.nan]]))
    assert (draws[:, 1].mean(), draws[:, 1].std()) == pytest.approx((0.45, 0.44), abs=0.06)


def test_wide_table_keeps_a_strong_pair_and_ignores_chance_correlations():
    x = sample_correlated(np.random.default_rng(0), 150, 400)[:, [0, *range(2, 400), 1]]
    patient = np.r_[1.5, np.full(50, np.nan), np.random.default_rng(1).normal(size=348), np.nan]
    [draws] = fit_distribution(make_dataset(x)).sample_rows(patient[None])
    assert draws[:, -1].mean() == pytest.approx(1.35, abs=0.35)
    assert draws[:, 1:51].mean(axis=0).std() < 0.25
    assert draws[:, 1:51].std(axis=0).mean() > 0.9


def test_distribution_treats_weights_as_repeated_rows():
    rng = np.random.default_rng(0)
    x, weights = sample_correlated(rng, 80, 3), rng.integers(1, 5, 80)
    x[:, 2], x[::5, 1] = x[:, 2] + x[:, 0] > 0, np.nan
    weighted = fit_distribution(make_dataset(x, categories=[2], weights=weights)).to_arrays()
    repeated = fit_distribution(make_dataset(x.repeat(weights, 0), categories=[2])).to_arrays()
    for name, array in weighted.items():
        np.testing.assert_allclose(array, repeated[name], atol=1e-9, err_msg=name)


@pytest.mark.parametrize(("recipe", "is_used"), [("recommended", True), ("fshdl-hddc", False)])
def test_only_published_recipes_train_without_the_distribution(recipe, is_used, monkeypatch):
    designs, make_design = [], fitting.make_design_matrix
    monkeypatch.setattr(
        fitting, "make_design_matrix", lambda *a: designs.append(make_design(*a)) or designs[-1]
    )
    x = sample_correlated(np.random.default_rng(0), 200, 2)
    x[:100, 1] = np.nan
    fit_pipeline(make_dataset(x), recipe=recipe)
    full_design = [design for design in designs if len(design.x) == 200][-1]
    assert (np.ptp(full_design.x[:100, 1]) > 0) == is_used


def test_only_informative_missingness_is_a_term_and_is_disclosed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1500, 4)), columns=list("abcd"))
    is_untested = rng.random(1500) < 0.3
    log_odds = -1 + 1.5 * frame.a + 1.5 * is_untested
    frame.loc[is_untested, "b"] = np.nan
    frame.loc[rng.random(1500) < expit(2 * frame.a - 1), "c"] = np.nan  # Explained by `a`.
    frame.loc[::4, "d"] = np.nan
    model = train_model(frame, log_odds, rng)
    assessed = model.assess([{"a": 0, "b": 0}, {"a": 0, "c": 0}])
    assert assessed.risk.tolist() == pytest.approx(expit([-1, 0.5]), abs=0.06)
    assert ["no value for" in warning for warning in assessed.warnings] == [False, True]
    terms = [row["Term"] for row in make_equation_block(model).rows if "unknown" in row["Term"]]
    assert terms == ["1 if [b] is unknown, else 0"]


@pytest.mark.parametrize("magnitude", [1e-200, 1e200])
def test_risks_and_intervals_do_not_depend_on_the_unit(magnitude):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.lognormal(size=200), rng.normal(size=200)])
    labels, x[::7, 0] = rng.random(200) < expit(np.log(x[:, 0]) + x[:, 1]), np.nan
    expected, actual = (
        fit_pipeline(make_dataset(x * unit, labels)).predict_interval(x * unit)
        for unit in (1, magnitude)
    )
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_constant_empty_and_duplicated_columns_get_finite_intervals():
    rng = np.random.default_rng(0)
    number, code = rng.normal(size=30), np.arange(30) % 12
    empty, constant = np.full(30, np.nan), np.ones(30)
    x = np.column_stack([number, number, empty, constant, code, code, empty, constant])
    pipeline = fit_pipeline(make_dataset(x, number > 0, categories=[4, 5, 6, 7]))
    values = np.vstack([x, np.where(rng.random(x.shape) < 0.5, np.nan, x), np.full(8, 50.0)])
    risk, low, high = pipeline.predict_interval(values)
    assert ((low <= risk) & (risk <= high) & (low < high)).all()
