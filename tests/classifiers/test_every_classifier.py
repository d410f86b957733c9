"""Contract tests for every classifier, from mixed-type data to a saved model."""

from copy import replace

import numpy as np
import pandas as pd
import pytest

from core.classifiers import CLASSIFIER_NAMES, get_classifier
from core.data.cohort import build_cohort
from core.data.cohort_spec import CohortSpec
from core.data.reader import convert_frame_to_table
from core.errors import RiskSwarmError
from core.evidence.discrimination import compute_auc
from core.execution.parallel import ExecutionConfig
from core.model.preprocessing import FeatureEncoding
from core.model.risk_model import stores_training_rows
from core.model.study_spec import TrainingSpec
from core.persistence.storage import load_model, save_model
from core.study.recipes import build_training_config
from core.study.run import run_cohort_study
from core.training.fitting import fit_calibrated, fit_pipelines

TRAIN_ROWS = slice(0, 200)
TEST_ROWS = slice(200, None)


@pytest.fixture(scope="module")
def frame():
    """The outcome depends on a numeric and a categorical column. All have missing values."""
    rng, row_count = np.random.default_rng(0), 800
    marker, pain = rng.normal(size=row_count), rng.choice(["absent", "mild", "severe"], row_count)
    log_odds = 2 * marker + 3.5 * (pain == "mild") - 1.5
    predictors = pd.DataFrame(
        {"marker": 120 + 15 * marker, "pain": pain, "unrelated": rng.lognormal(size=row_count)}
    ).round(2)
    outcome = np.where(log_odds + rng.logistic(size=row_count) > 0, "ill", "well")
    return predictors.mask(rng.random(predictors.shape) < 0.04).assign(outcome=outcome)


@pytest.fixture(scope="module")
def cohort(frame):
    cohort = build_cohort(convert_frame_to_table(frame), CohortSpec("outcome", ("ill",)))
    assert cohort.dataset.is_category.tolist() == [False, True, False]
    assert np.isnan(cohort.dataset.values).any(axis=0).all()
    return cohort


@pytest.fixture(scope="module")
def template(cohort):
    """A complete model whose pipeline each test can replace."""
    return run_cohort_study(
        cohort,
        build_training_config(TrainingSpec("recommended", "none", "logistic")),
        execution=ExecutionConfig(1),
    ).model


@pytest.fixture(scope="module", params=CLASSIFIER_NAMES)
def config(request):
    return build_training_config(TrainingSpec("recommended", "none", request.param))


@pytest.fixture(scope="module")
def pipeline(config, cohort):
    params, rng = get_classifier(config.classifier).defaults, np.random.default_rng(0)
    return fit_calibrated(cohort.dataset.take_rows(TRAIN_ROWS), config, params, rng)[0]


def fit_default_pipeline(config, dataset):
    params = get_classifier(config.classifier).defaults
    return fit_pipelines([dataset], FeatureEncoding.from_dataset(dataset), config, params, seed=7)[
        0
    ]


def test_classifier_uses_numeric_and_categorical_predictors(pipeline, cohort):
    test = cohort.dataset.take_rows(TEST_ROWS)
    baseline_auc = compute_auc(test.target, np.nan_to_num(test.values[:, 0], nan=120))
    assert compute_auc(test.target, pipeline.predict_risk(test.values)) > baseline_auc > 0.78


def test_risks_are_calibrated(pipeline, cohort):
    test = cohort.dataset.take_rows(TEST_ROWS)
    risk = pipeline.predict_risk(test.values)
    for half in (risk < 0.5, risk >= 0.5):
        assert risk[half].mean() == pytest.approx(test.target.labels[half].mean(), abs=0.1)


def test_single_row_risk_matches_batch_risk(pipeline, cohort):
    values = np.vstack([cohort.dataset.values[TEST_ROWS][:20], [np.nan] * 3, [1e9, 0, -1e9]])
    single_row_risks = [pipeline.predict_risk(row[None])[0] for row in values]
    assert np.isfinite(single_row_risks).all()
    assert pipeline.predict_risk(values) == pytest.approx(single_row_risks, abs=1e-5)
    assert pipeline.predict_risk(values[:0]).shape == (0,)


def test_single_predictor_fit_is_accurate_and_deterministic(config, cohort):
    dataset = cohort.dataset.take_features([0])
    first, second = (
        fit_default_pipeline(config, dataset.take_rows(TRAIN_ROWS)).predict_score(
            dataset.values[TEST_ROWS]
        )
        for _ in range(2)
    )
    assert np.array_equal(first, second)
    assert compute_auc(dataset.target.take_rows(TEST_ROWS), first) > 0.7


def test_save_and_load_preserve_risks(config, pipeline, template, frame, tmp_path):
    model = replace(
        template,
        config=config,
        pipeline=pipeline,
        refits=(),
        stores_training_rows=stores_training_rows(pipeline),
    )
    save_model(model, tmp_path / "model.riskmodel")
    test_frame = frame[TEST_ROWS].dropna(subset="marker")
    risk = model.risk(test_frame)
    assert np.isfinite(risk).all()
    assert np.array_equal(load_model(tmp_path / "model.riskmodel").risk(test_frame), risk)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({}, "array 'x' is missing."),
        ({"x": np.zeros((5, 2))}, "array 'x' has shape (5, 2); expected (any, 3)."),
        ({"x": np.full((5, 3), np.nan)}, "array 'x' contains NaN or infinity."),
    ],
)
def test_corrupt_array_error_names_the_key_and_shapes(state, message):
    with pytest.raises(RiskSwarmError) as error:
        get_classifier("knn").check(state, 3)
    assert str(error.value).endswith(message)


def test_check_rejects_state_missing_a_required_array(config, pipeline):
    classifier, x = (
        get_classifier(config.classifier),
        np.ones((1, len(pipeline.preprocessor.feature_indices))),
    )
    expected = classifier.score(pipeline.state, x)
    classifier.check(pipeline.state, x.shape[1])
    rejected_count = 0
    for missing_key in pipeline.state:
        state = {key: array for key, array in pipeline.state.items() if key != missing_key}
        try:
            classifier.check(state, x.shape[1])
        except RiskSwarmError:
            rejected_count += 1
        else:
            assert classifier.score(state, x) == expected
    assert rejected_count
