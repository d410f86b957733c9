from copy import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from core.arrays import expit
from core.data.cohort import build_cohort
from core.data.cohort_spec import CohortSpec
from core.data.options import Correction, ReadOptions
from core.data.reader import convert_frame_to_table, read_table
from core.execution.parallel import ExecutionConfig
from core.model.study_spec import TrainingSpec
from core.study.recipes import build_training_config
from core.study.run import run_cohort_study
from core.validation.covariates import (
    evaluate_column_subgroups,
    evaluate_score_column,
    list_covariates,
    list_score_columns,
)
from core.validation.instability import bootstrap_instability

SERIAL = ExecutionConfig(jobs=1)


def make_synthetic_cohort(row_count=600, noise_count=4):
    """Risk increases with `strong`, decreases with `weak` and is higher in smokers."""
    rng = np.random.default_rng(0)
    strong, weak = rng.normal(size=(2, row_count)).round(2)
    smoker = rng.random(row_count) < 0.4
    risk = expit(2 * strong - 0.8 * weak + smoker - 0.5)
    frame = pd.DataFrame(
        {f"noise_{index}": rng.normal(size=row_count).round(2) for index in range(noise_count)}
        | {
            "strong": strong,
            "weak": weak,
            "smoker": np.where(smoker, "yes", "no"),
            "sex": rng.choice(["F", "M"], row_count),
            "seen": rng.choice(["2019-03-14", "2021-11-30"], row_count),
            "fitness": (rng.normal(size=row_count) - strong).round(2),
            "ill": np.where(rng.random(row_count) < risk, "yes", "no"),
        }
    )
    return build_cohort(
        convert_frame_to_table(frame), CohortSpec("ill", ("yes",), exclude=("fitness",))
    )


def train_study(cohort, selector="pso", classifier="logistic", forced_features=(), **settings):
    config = build_training_config(
        TrainingSpec(selector=selector, classifier=classifier, budget=200, **settings),
        forced_features,
    )
    return run_cohort_study(cohort, config, execution=SERIAL)


@pytest.fixture(scope="module")
def study():
    return train_study(make_synthetic_cohort())


def test_importance_ranks_informative_predictors_above_noise():
    usages = train_study(make_synthetic_cohort(), selector="none").model.evidence.predictors
    assert [usage.name for usage in usages[:3]] == ["strong", "weak", "smoker"]
    assert usages[1].importance.low > 0
    assert all(abs(usage.importance.estimate) < usages[2].importance.low for usage in usages[3:])


def test_overfitted_model_assigns_no_importance_to_noise():
    usages = train_study(
        make_synthetic_cohort(), "none", "knn", params={"neighbours": 1}
    ).model.evidence.predictors
    assert max(usage.importance.estimate for usage in usages if "noise" in usage.name) < 0.05


def test_selection_counts_match_fold_selections(study):
    folds = study.model.development.selected_by_fold
    counts = {usage.name: usage.selected_fold_count for usage in study.model.evidence.predictors}
    assert counts == {name: sum(name in item for item in folds) for name in counts}
    assert set(counts) >= {name for item in folds for name in item}


def test_forced_predictors_do_not_raise_the_stability_index():
    forced = train_study(
        make_synthetic_cohort(), forced_features=("strong", "weak", "smoker"), max_features=3
    )
    assert forced.model.evidence.stability.estimate is None


def test_effect_curves_have_the_true_sign_and_match_model_risks(study):
    model = study.model
    effects = {effect.title: effect for effect in model.evidence.effects}
    assert (np.diff(effects["strong"].risk.y) > 0).all()
    assert (np.diff(effects["weak"].risk.y) < 0).all()
    assert effects["smoker"].labels == ["no", "yes"]
    curve, typical = effects["strong"].risk, model.pipeline.preprocessor.fill_values
    is_strong = [column.name == "strong" for column in model.predictors]
    risks = model.pipeline.predict_risk(np.where(is_strong, np.array(curve.x)[:, None], typical))
    assert curve.y == pytest.approx(risks, abs=1e-4)
    assert (np.array(curve.low) < risks).all()
    assert (np.array(curve.high) > risks).all()


def test_fixed_panel_size_reproduces_the_panel_auc(study):
    panel_result = next(panel for panel in study.model.evidence.panels if panel.size == 2)
    panel_study = run_cohort_study(
        study.cohort, replace(study.model.config, panel_size=2), execution=SERIAL
    )
    assert [column.name for column in panel_study.model.predictors] == ["strong", "weak"]
    assert panel_study.model.evidence.metrics["auc"].estimate == pytest.approx(
        panel_result.auc.estimate
    )


def test_sex_is_a_default_subgroup_and_dates_group_by_year(study):
    assert [item.column for item in study.model.evidence.subgroups] == ["sex"]
    columns = {column.name: column for column in list_covariates(study.cohort)}
    assert "ill" not in columns
    groups = evaluate_column_subgroups(
        study.cohort, study.validation.predictions, columns["seen"]
    ).groups
    assert [group.label for group in groups] == ["2019", "2021"]
    assert sum(group.event_count for group in groups) == study.cohort.event_count


def test_existing_score_uses_the_specified_direction(study):
    cohort, predictions = study.cohort, study.validation.predictions
    column = cohort.table.get_column("fitness")
    expected = roc_auc_score(cohort.target.labels, cohort.table.to_frame()["fitness"])
    for higher, expected_auc in ((True, expected), (False, 1 - expected)):
        score = evaluate_score_column(cohort, predictions, column, higher_is_riskier=higher)
        assert score.auc.estimate == pytest.approx(expected_auc)


def test_categorical_score_is_ranked_by_numeric_value(study):
    frame = study.cohort.table.to_frame()
    points = np.array([np.nan, 2, 9, 10])[np.digitize(frame["strong"], [-2, -0.5, 0.5])]
    text = frame.assign(points=points).to_csv(index=False).encode()
    options = ReadOptions(corrections={"points": Correction(kind="category")})
    cohort = build_cohort(read_table(text, "scored.csv", options), study.cohort.cohort_spec)
    columns = {column.name: column for column in list_score_columns(cohort)}
    assert "smoker" not in columns
    assert columns["points"].kind == "category"
    predictions, observed = study.validation.predictions, ~np.isnan(points)
    score = evaluate_score_column(cohort, predictions, columns["points"], higher_is_riskier=True)
    assert score.auc.estimate == pytest.approx(
        roc_auc_score(cohort.target.labels[observed], points[observed])
    )


def test_instability_increases_with_bootstrapping_and_smaller_cohorts(study):
    def compute_mean_shift(item):
        return bootstrap_instability(
            item.cohort, item.model, 10, execution=SERIAL
        ).mean_shift.estimate

    by_folds = study.model.evidence.instability.mean_shift.estimate
    assert (
        0
        < by_folds
        < compute_mean_shift(study)
        < compute_mean_shift(train_study(make_synthetic_cohort(row_count=100)))
    )


def test_wide_table_ranks_the_strongest_predictor_first():
    usages = train_study(
        make_synthetic_cohort(row_count=300, noise_count=150), selector="none"
    ).model.evidence.predictors
    assert (len(usages), usages[0].name) == (24, "strong")


def test_grid_layers_are_evaluated_on_held_out_rows():
    layers = train_study(
        make_synthetic_cohort(row_count=150), "none", "grid-svm"
    ).model.evidence.layers
    assert len(layers) == 10
    assert all(0.3 < layer.rmse.estimate < 0.6 for layer in layers)
    assert 0.8 < max(layer.auc.estimate for layer in layers) < 0.95


def test_attention_weights_sum_to_one():
    study = train_study(
        make_synthetic_cohort(row_count=80, noise_count=0), "none", "acnn-lstm", outer_fold_count=2
    )
    attention = study.model.evidence.attention
    assert [item.title for item in attention] == ["strong", "weak", "smoker", "sex"]
    assert sum(item.events.estimate for item in attention) == pytest.approx(1, abs=1e-4)
    assert sum(item.non_events.estimate for item in attention) == pytest.approx(1, abs=1e-4)
