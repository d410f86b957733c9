"""A cohort's sample weights reach every kind of validation."""

from copy import replace

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from core.data.cohort import build_cohort, build_validation_cohort
from core.data.target import make_target
from core.validation import external
from core.validation.comparison import compare_configs
from core.validation.evaluation import evaluate_study
from core.validation.nested import validate_nested
from core.validation.recalibration import recalibrate_model
from tests.support.studies import (
    COHORT_SPEC,
    SINGLE_PROCESS,
    get_clinical_study,
    make_clinical_frame,
    make_fast_config,
    make_table,
)

FRAME = make_clinical_frame(300, seed=1)
IS_EVENT = (FRAME.outcome == "yes").to_numpy()
# Events have three times the weight, which moves the event rate far from the model's.
WEIGHT = np.random.default_rng(0).integers(0, 3, len(FRAME)) * np.where(IS_EVENT, 3, 1)


def apply_weights(cohort, weight):
    target = make_target(cohort.target.labels, weight)
    return replace(cohort, dataset=replace(cohort.dataset, target=target))


def assert_metrics_are_weighted(metrics, risk):
    for name, reference in (("auc", roc_auc_score), ("brier", brier_score_loss)):
        expected = reference(IS_EVENT, risk, sample_weight=WEIGHT)
        assert metrics[name].estimate == pytest.approx(expected)


@pytest.fixture
def validate_weighted(monkeypatch):
    def validate_rows(rows):
        monkeypatch.setattr(
            external,
            "build_validation_cohort",
            lambda *arguments: apply_weights(build_validation_cohort(*arguments), WEIGHT[rows]),
        )
        return external.validate_externally(get_clinical_study().model, make_table(FRAME[rows]))

    return validate_rows


def test_nested_validation_and_comparison_are_weighted():
    cohort, config = (
        apply_weights(build_cohort(make_table(FRAME), COHORT_SPEC), WEIGHT),
        make_fast_config(),
    )
    validation = validate_nested(cohort, config, execution=SINGLE_PROCESS)
    evidence = evaluate_study(cohort, validation, validation.models[0])
    comparison = compare_configs(cohort, {"logistic": config}, execution=SINGLE_PROCESS)
    assert_metrics_are_weighted(evidence.metrics, validation.predictions.risk)
    assert_metrics_are_weighted(evidence.baseline_metrics, validation.baseline.risk)
    assert comparison.results["logistic"].metrics == evidence.metrics
    assert comparison.patient_count == evidence.patient_count == WEIGHT.sum()


def test_external_validation_and_recalibration_are_weighted(validate_weighted):
    validation = validate_weighted(slice(None))
    assert_metrics_are_weighted(validation.evidence.metrics, validation.predictions.risk)
    mean_risk = np.average(recalibrate_model(validation).risk(FRAME), weights=WEIGHT)
    assert mean_risk == pytest.approx(np.average(IS_EVENT, weights=WEIGHT), abs=0.005)


def test_zero_weight_rows_do_not_change_recalibration(validate_weighted):
    actual, expected = (
        recalibrate_model(validate_weighted(rows)) for rows in (slice(None), WEIGHT > 0)
    )
    assert actual.thresholds == pytest.approx(expected.thresholds)
    assert replace(actual.evidence, row_count=0) == replace(expected.evidence, row_count=0)
    assert actual.assess(FRAME).equals(expected.assess(FRAME))
