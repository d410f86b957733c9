from copy import replace

import numpy as np
import pandas as pd
import pytest

from core.data.cohort import build_cohort
from core.data.cohort_spec import CohortSpec
from core.data.examples import load_example
from core.data.reader import convert_frame_to_table
from core.data.target import make_target
from core.evidence.discrimination import compute_auc
from core.execution.events import FINAL_FOLD, FoldValidated, Progress, SearchStep
from core.execution.parallel import ExecutionConfig
from core.model.study_spec import TrainingSpec
from core.study.recipes import build_training_config
from core.study.run import run_cohort_study
from core.validation.nested import assign_outer_folds, validate_nested

SERIAL = ExecutionConfig(jobs=1)
SMALL_ENSEMBLE = {"trees": 20, "rounds": 8}


@pytest.fixture(scope="module")
def cleveland():
    return build_cohort(*load_example("cleveland"))


@pytest.fixture(scope="module")
def recorded_run(cleveland):
    events = []
    return run_cohort_study(
        cleveland, build_training_config(TrainingSpec(classifier="logistic")), events.append, SERIAL
    ), events


def make_noise_cohort(row_count, column_count, seed, repeat_count=1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, column_count)).round(3)).add_prefix("marker")
    frame["outcome"] = np.where(rng.random(row_count) < 0.35, "yes", "no")
    table = convert_frame_to_table(pd.concat([frame] * repeat_count, ignore_index=True))
    return build_cohort(table, CohortSpec("outcome", ("yes",)))


def test_cleveland_auc_is_between_the_target_and_the_leakage_bound(recorded_run):
    assert 0.88 <= recorded_run[0].model.evidence.metrics["auc"].estimate < 0.93


def test_run_emits_search_steps_and_cumulative_roc_per_fold(recorded_run):
    study, events = recorded_run
    for fold in [*range(5), FINAL_FOLD]:
        steps = [e for e in events if isinstance(e, SearchStep) and e.fold == fold]
        costs = [step.best_cost for step in steps]
        assert steps[-1].evaluation_count == 1000
        assert costs == sorted(costs, reverse=True)
    rocs = [event for event in events if isinstance(event, FoldValidated)]
    assert [roc.patient_count for roc in rocs] == list(
        np.bincount(study.validation.predictions.folds).cumsum()
    )
    evidence, first, last = study.model.evidence, rocs[0], rocs[-1]
    assert (last.auc, last.roc) == (evidence.metrics["auc"], evidence.roc)
    assert (last.baseline_auc, last.baseline_roc) == (evidence.baseline.auc, evidence.baseline.roc)
    assert first.auc.high - first.auc.low > last.auc.high - last.auc.low
    fractions = [event.fraction for event in events if isinstance(event, Progress)]
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)


def test_panels_come_from_the_same_folds_and_improve_on_one_predictor(recorded_run):
    validation = recorded_run[0].validation
    aucs = {
        item.size: compute_auc(item.predictions.target, item.predictions.risk)
        for item in validation.panels
    }
    assert aucs[13] > aucs[1] + 0.1
    for panel in validation.panels:
        assert (panel.limit, panel.cost) == (panel.size, None)
        assert np.array_equal(panel.predictions.folds, validation.predictions.folds)


def test_fixed_panel_size_reproduces_the_panel_predictions(cleveland, recorded_run):
    panel = recorded_run[0].validation.panels[2]
    config = build_training_config(TrainingSpec(classifier="logistic", panel_size=panel.size))
    validation = validate_nested(cleveland, config, execution=SERIAL)
    assert {len(model.selected_indices) for model in validation.models} == {panel.size}
    assert validation.predictions.risk == pytest.approx(panel.predictions.risk)


@pytest.mark.parametrize(
    "config",
    [
        build_training_config(TrainingSpec(classifier="logistic", budget=400)),
        build_training_config(TrainingSpec(budget=200, params=SMALL_ENSEMBLE)),
    ],
    ids=["logistic", "recommended"],
)
def test_high_dimensional_noise_gives_chance_auc_and_low_risk_variance(config):
    results = [
        validate_nested(make_noise_cohort(120, 80, seed), config, execution=SERIAL)
        for seed in range(4)
    ]
    predictions = [result.predictions for result in results]
    assert np.mean([compute_auc(item.target, item.risk) for item in predictions]) == pytest.approx(
        0.5, abs=0.06
    )
    assert np.mean([item.risk.std() for item in predictions]) < 0.12


def test_duplicate_rows_do_not_inflate_auc_on_noise():
    config = build_training_config(
        TrainingSpec(selector="none", classifier="knn", tuner="pso", budget=40)
    )
    predictions = validate_nested(
        make_noise_cohort(200, 6, 0, repeat_count=2), config, execution=SERIAL
    ).predictions
    assert compute_auc(predictions.target, predictions.risk) < 0.6


@pytest.mark.parametrize(
    "config",
    [
        build_training_config(TrainingSpec(budget=100, params=SMALL_ENSEMBLE)),
        build_training_config(
            TrainingSpec(selector="gsa", classifier="knn", tuner="eho", budget=60)
        ),
        build_training_config(TrainingSpec("fshdl-hddc", classifier="logistic", budget=60)),
        build_training_config(TrainingSpec("eho-inception", classifier="naive-bayes", budget=60)),
    ],
    ids=["recommended", "tuned", "residual filter", "neighbour imputation"],
)
def test_fold_model_is_independent_of_held_out_rows(cleveland, config):
    dataset = cleveland.dataset
    folds = assign_outer_folds(dataset, config)
    test_mask = folds == 0
    values, y = (
        dataset.values.copy(),
        np.where(test_mask, 1 - dataset.target.labels, dataset.target.labels),
    )
    values[test_mask] = np.where(dataset.is_category, 7, 100 * values[test_mask][::-1])
    changed = replace(cleveland, dataset=replace(dataset, values=values, target=make_target(y)))

    before, after = (
        validate_nested(c, config, execution=SERIAL, folds=folds) for c in (cleveland, changed)
    )
    first, second = before.models[0], after.models[0]
    assert np.array_equal(first.selected_indices, second.selected_indices)
    assert (first.params, first.thresholds) == (second.params, second.thresholds)
    assert np.array_equal(first.predict_risk(dataset.values), second.predict_risk(dataset.values))
    # Control: the other folds train on the changed rows, so their models must differ.
    assert before.models[1].thresholds != after.models[1].thresholds


def test_seeded_result_is_independent_of_job_count(cleveland):
    config = build_training_config(
        TrainingSpec(budget=100, params=SMALL_ENSEMBLE, max_features=3, seed=3)
    )
    serial, parallel = (
        run_cohort_study(cleveland, config, execution=ExecutionConfig(jobs)).model
        for jobs in (1, 2)
    )
    assert serial.evidence == parallel.evidence
    assert serial.assess(cleveland.table).equals(parallel.assess(cleveland.table))
    reseeded = validate_nested(cleveland, replace(config, seed=4), execution=SERIAL).predictions
    assert compute_auc(reseeded.target, reseeded.risk) != pytest.approx(
        serial.evidence.metrics["auc"].estimate
    )
