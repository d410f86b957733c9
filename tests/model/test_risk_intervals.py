from copy import replace

import numpy as np
import pytest

from benchmarks.interval_coverage import compute_coverage
from core.arrays import expit, logit
from core.cli.parser import main
from core.model.study_spec import TrainingSpec
from core.persistence.storage import load_model, serialize_model
from core.reporting.renderers.html_report import render_report
from core.study.recipes import build_training_config
from core.training.development import develop_model
from core.training.interval_fitting import add_intervals
from core.validation.external import validate_externally
from core.validation.recalibration import recalibrate_model
from tests.model.test_explanation import render_sheet
from tests.model.test_unknown_values import fit_pipeline, make_dataset
from tests.persistence.test_format_1 import FIXTURE_DIRECTORY
from tests.support.studies import get_clinical_study, make_clinical_frame, make_table


@pytest.mark.parametrize(
    ("classifier", "truth", "row_count", "cohort_count"),
    [
        ("logistic", "straight", 60, 20),
        ("logistic", "curved", 300, 12),
        ("logistic", "curved", 1500, 5),
        ("naive-bayes", "curved", 300, 12),
    ],
)
def test_interval_holds_the_true_risk_and_is_narrow(classifier, truth, row_count, cohort_count):
    training = TrainingSpec(selector="none", classifier=classifier)
    coverage, width = compute_coverage(training, truth, row_count, cohort_count)
    assert coverage >= 0.9
    assert width <= 0.13 + 5 / np.sqrt(row_count)


def test_ten_patients_give_a_wide_interval():
    x = np.random.default_rng(0).normal(size=(10, 3))
    _, low, high = fit_pipeline(make_dataset(x)).predict_interval(x)
    assert (high - low).min() > 0.5


def test_interval_allows_for_a_predictor_that_was_left_out():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 2))
    true_risk = expit(x @ [1.2, 0.7])
    dataset = make_dataset(x, rng.random(len(x)) < true_risk)
    config = build_training_config(TrainingSpec(classifier="logistic", budget=20, panel_size=1))
    model = add_intervals(dataset, develop_model(dataset, ["a", "b"], config, 0))
    _, low, high = model.pipeline.predict_interval(x[:, :1])
    assert model.selected_indices.tolist() == [0]
    assert 0.92 < np.mean((low < true_risk) & (true_risk < high)) < 0.98


def test_repeated_rows_of_a_patient_do_not_narrow_the_interval():
    x = np.random.default_rng(0).normal(size=(100, 2))
    dataset = make_dataset(x, x[:, 0] + np.random.default_rng(1).logistic(size=100) > 0)
    single, repeated = (
        np.ptp(fit_pipeline(rows).predict_interval(x), axis=0).mean()
        for rows in (dataset, dataset.take_rows(np.arange(100).repeat(5)))
    )
    assert repeated == pytest.approx(single, rel=0.05)


def test_recalibrated_interval_holds_the_new_risk_and_widens_for_a_small_cohort():
    model, patients = get_clinical_study().model, make_clinical_frame(300, seed=2)
    log_odds = (patients.age - 60) / 10 + np.log(patients.marker) + (patients.smoking == "current")
    true_risk, widths = expit(1.2 + log_odds - 0.5), []
    for row_count in (50, 2000):
        table = make_table(make_clinical_frame(row_count, seed=1, intercept=1.2))
        recalibrated = load_model(
            serialize_model(recalibrate_model(validate_externally(model, table)))
        )
        _, low, high = recalibrated.assess(patients).drop(columns="warnings").to_numpy().T
        assert np.mean((low < true_risk) & (true_risk < high)) > 0.9
        widths.append(np.mean(logit(high) - logit(low)))
    assert widths[0] > 1.1 * widths[1]


def test_interval_follows_a_change_of_intercept():
    study = get_clinical_study()
    pipeline, values = study.model.pipeline, study.cohort.dataset.values[:20]
    shifted = replace(pipeline, intercept=pipeline.intercept - 1).predict_interval(values)
    np.testing.assert_allclose(logit(shifted), logit(pipeline.predict_interval(values)) - 1)


def test_format_1_interval_is_named_a_sampling_interval(capsys):
    path = FIXTURE_DIRECTORY / "logistic.riskmodel"
    model = load_model(path)
    for html in (render_sheet(model, make_clinical_frame(1)), render_report(model)):
        assert "95% sampling interval" in html
        assert "less often than 95%" in html
    main(["predict", str(path), str(FIXTURE_DIRECTORY / "patients.csv")])
    assert "sampling interval" in capsys.readouterr().err
    assert "sampling interval" not in render_report(get_clinical_study().model)
