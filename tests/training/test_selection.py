import numpy as np
import pytest

from core.arrays import log_loss, logit
from core.errors import RiskSwarmError
from core.model.config import ClinicalTest
from core.model.study_spec import TrainingSpec
from core.optimizers import OPTIMIZERS
from core.study.recipes import build_training_config
from core.training import objective
from core.training.panels import list_panel_sizes
from core.training.subset_constraints import SubsetConstraints
from tests.support.development import SMALL_ENSEMBLE, develop_with_settings, make_synthetic_dataset


@pytest.fixture
def scored_masks(monkeypatch):
    """Every mask that is passed to a classifier."""
    recorded, losses = [], objective.InnerValidation.compute_losses

    def record_masks(self, masks, params):
        recorded.extend(masks)
        return losses(self, masks, params)

    monkeypatch.setattr(objective.InnerValidation, "compute_losses", record_masks)
    return recorded


@pytest.mark.parametrize("selector", OPTIMIZERS)
def test_every_candidate_satisfies_constraints_and_is_scored_once(selector, scored_masks):
    dataset = make_synthetic_dataset(lambda x: 2 * x[:, 0] + 2 * x[:, 1])
    settings = {"forced_features": ("x7",), "max_features": 3, "budget": 400}
    model = develop_with_settings(dataset, selector=selector, classifier="naive-bayes", **settings)
    masks = np.array(scored_masks)
    assert masks[:, 7].all()
    assert masks.sum(axis=1).max() == 3
    assert len(np.unique(masks, axis=0)) == len(masks)
    assert model.selected_indices.tolist() == [0, 1, 7]


def test_no_candidate_is_empty():
    constraints = SubsetConstraints.from_config(
        build_training_config(TrainingSpec()), ["a", "b", "c"]
    )
    assert constraints.decode(np.array([[0.1, 0.4, 0.2]])).tolist() == [[False, True, False]]


@pytest.mark.parametrize("tuner", OPTIMIZERS)
def test_every_optimiser_tunes_neighbours_away_from_one_on_noisy_outcomes(tuner):
    dataset = make_synthetic_dataset(lambda x: x[:, 0], column_count=2)
    model = develop_with_settings(
        dataset, selector="none", classifier="knn", tuner=tuner, budget=60
    )
    [neighbours] = model.params.values()
    assert neighbours >= 15
    assert model.convergence[0].evaluations[-1] == 60


def test_three_objective_tuning_keeps_only_non_dominated_candidates():
    model = develop_with_settings(
        make_synthetic_dataset(lambda x: x[:, 0] - 1),
        recipe="hgsapso",
        classifier="knn",
        budget=100,
    )
    points = [(item.sensitivity, item.specificity) for item in model.trade_offs]
    assert len(points) > 1
    assert not any(a != b and a[0] >= b[0] and a[1] >= b[1] for a in points for b in points)
    assert [item.params for item in model.trade_offs if item.is_selected] == [model.params]


def test_a_category_is_selected_as_a_whole():
    dataset = make_synthetic_dataset(lambda x: 4 * (x[:, 0] > 0.7) - 1, column_count=4)
    dataset.values[:, 0] = np.digitize(dataset.values[:, 0], [-0.7, 0, 0.7])
    dataset.is_category[0] = True
    model = develop_with_settings(dataset, classifier="logistic", max_features=1, budget=100)
    assert model.selected_indices.tolist() == [0]
    assert model.pipeline.preprocessor.levels.tolist() == [0, 1, 2, 3]


def test_shared_test_cost_is_counted_once():
    config = build_training_config(
        TrainingSpec(clinical_tests=(ClinicalTest("Blood panel", 30, ("a", "b")),))
    )
    masks = np.array([[1, 0, 0], [1, 1, 0], [1, 1, 1], [0, 0, 1]], dtype=bool)
    assert SubsetConstraints.from_config(config, ["a", "b", "c"]).compute_costs(masks).tolist() == [
        30,
        30,
        31,
        1,
    ]


@pytest.mark.parametrize("classifier", ["logistic", "ensemble"])
@pytest.mark.parametrize(("expensive", "cheap"), [(0, 1), (1, 0)])
def test_cheaper_of_two_identical_predictors_is_selected(classifier, expensive, cheap):
    dataset = make_synthetic_dataset(lambda x: 2 * x[:, 0], column_count=4)
    dataset.values[:, 1] = dataset.values[:, 0]
    tests = (ClinicalTest("Scan", 500, (f"x{expensive}",)),)
    selected_indices = develop_with_settings(
        dataset, classifier=classifier, clinical_tests=tests, budget=200
    ).selected_indices
    assert cheap in selected_indices
    assert expensive not in selected_indices


@pytest.mark.parametrize(
    ("log_odds", "expected"),
    [
        (lambda x: 3 * np.abs(x[:, 3]) - 2.4, {3}),
        (lambda x: 3 * x[:, 2] * x[:, 6], {2, 6}),
        (lambda x: np.where((x[:, 1] > 0.5) | (x[:, 4] > 1), 4, -4), {1, 4}),
    ],
    ids=["U shape", "interaction", "thresholds"],
)
def test_default_recipe_selects_nonlinear_effects(log_odds, expected):
    model = develop_with_settings(
        make_synthetic_dataset(log_odds, row_count=500), params=SMALL_ENSEMBLE, budget=300
    )
    test_set = make_synthetic_dataset(log_odds, row_count=4000, seed=1)
    bayes_loss = log_loss(test_set.target.labels, log_odds(test_set.values))
    assert expected <= set(model.selected_indices)
    assert (
        log_loss(test_set.target.labels, logit(model.predict_risk(test_set.values)))
        < bayes_loss + 0.06
    )


def test_a_wide_table_is_screened_without_losing_a_forced_predictor():
    dataset = make_synthetic_dataset(lambda x: 3 * x[:, 250], row_count=120, column_count=400)
    assert {3, 250} <= set(
        develop_with_settings(
            dataset, forced_features=("x3",), params=SMALL_ENSEMBLE, budget=200
        ).selected_indices
    )


@pytest.mark.parametrize("feature_count", [1, 5, 9, 13, 40, 2000])
def test_panel_sizes_increase_from_one_to_the_maximum(feature_count):
    sizes = list_panel_sizes(
        SubsetConstraints.from_config(
            build_training_config(TrainingSpec()), [str(n) for n in range(feature_count)]
        )
    )
    assert sizes == sorted(set(sizes))
    assert (sizes[0], sizes[-1]) == (1, min(feature_count, 40))


def test_forced_predictors_above_the_limit_are_rejected():
    with pytest.raises(
        RiskSwarmError, match="2 predictors are to be always included, but at most 1"
    ):
        SubsetConstraints.from_config(
            build_training_config(TrainingSpec(max_features=1), ("a", "b")), ["a", "b", "c"]
        )
