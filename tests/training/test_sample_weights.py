"""The sample-weight contract of every classifier, the preprocessor and `develop_model`."""

from copy import replace
from functools import partial

import numpy as np
import pytest

from core.classifiers import CLASSIFIER_NAMES, get_classifier
from core.classifiers.base import DesignMatrix, Split
from core.classifiers.ensemble.basis_expansion import fit_expansion
from core.classifiers.ensemble.bayes import fit_bayes_cv
from core.classifiers.ensemble.blend import FOREST_SPLITTERS, get_member_arrays
from core.classifiers.ensemble.stacking import fit_stacking_weights
from core.classifiers.ensemble.trees import fit_booster_cv
from core.classifiers.grid_learners import BASE_LEARNERS, fit_base_learners, predict_base_learners
from core.classifiers.linear.platt_scaling import fit_intercept
from core.classifiers.linear.ridge import fit_ridge_cv
from core.classifiers.networks.network import Network
from core.classifiers.trees.node_arrays import sum_trees
from core.data.dataset import Dataset
from core.data.target import Target, make_target
from core.errors import RiskSwarmError
from core.model.config import PreprocessingConfig
from core.model.preprocessing import FeatureEncoding, Preprocessor, fit_preprocessor
from core.model.study_spec import TrainingSpec
from core.study.recipes import build_training_config
from core.training.baseline import develop_baseline
from core.training.development import develop_model
from core.training.interval_fitting import add_intervals
from core.training.objective import InnerValidation
from core.training.reference_model import ReferenceModel
from core.training.row_filters import filter_rows, find_outliers
from core.weighted import compute_quantiles

# Classifiers whose fit draws no random rows -> the solver's tolerance in log-odds.
DETERMINISTIC = {"logistic": 1e-6, "naive-bayes": 1e-9, "knn": 1e-9, "svm": 0.02, "tree": 1e-9}
PREPROCESSING = [
    PreprocessingConfig(),
    PreprocessingConfig("standard"),
    PreprocessingConfig("min-max"),
    PreprocessingConfig("min-max", neighbour_imputation=True),
]
NAMES = ["marker", "skewed", "category", "noise"]
MASKS = np.array([[True, True, True], [True, False, True]])
QUERIES = np.random.default_rng(9).normal(size=(40, 3))


@pytest.fixture(autouse=True)
def limit_epochs(monkeypatch):
    monkeypatch.setattr(Network, "epochs", 2)
    monkeypatch.setattr("core.classifiers.networks.aegru.PRETRAINING_EPOCHS", 1)


def get_fast_params(name):
    defaults = get_classifier(name).defaults
    return {key: value for key, value in {"trees": 12, "rounds": 6}.items() if key in defaults}


def make_design(row_count=90, max_weight=1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(row_count, 3))
    labels = 2 * x[:, 0] + x[:, 1] + rng.logistic(size=row_count) > 0
    target = make_target(labels, rng.integers(1, max_weight + 1, row_count))
    return DesignMatrix(x, target, np.arange(row_count), np.arange(3))


def make_dataset(row_count=100, max_weight=1):
    design, rng = make_design(row_count, max_weight), np.random.default_rng(1)
    marker, other, noise = design.x.T
    values = np.column_stack([marker, np.exp(other), rng.integers(3, size=row_count), noise])
    values[rng.random(values.shape) < 0.06] = np.nan
    return Dataset(values, design.target, design.groups, np.array(NAMES) == "category")


def make_conflicting_design(sign):
    """Half of the labels follow the first column and half oppose it. `sign` weights one half."""
    design = make_design(240)
    direction = np.resize([1, -1], 240)
    target = make_target(direction * design.x[:, 0] > 0, np.where(direction == sign, 1.9, 0.1))
    return replace(design, target=target)


def repeat_rows(data):
    """The unweighted equivalent of a Dataset or DesignMatrix with integer weights."""
    counts = data.target.sample_weight.astype(int)
    repeated = data.take_rows(np.arange(len(counts)).repeat(counts))
    return replace(repeated, target=make_target(repeated.target.labels))


def add_zero_weight_rows(dataset):
    """Interleave outliers that have an unseen category."""
    indices = np.arange(0, len(dataset.target), 4)
    return Dataset(
        np.insert(dataset.values, indices, [50, 1e-6, 7, np.nan], axis=0),
        make_target(
            np.insert(dataset.target.labels, indices, indices % 3 == 0),
            np.insert(dataset.target.sample_weight, indices, 0),
        ),
        np.insert(2 * dataset.groups, indices, 2 * indices - 1),
        dataset.is_category,
    )


def fit_and_score(name, design):
    """Rows: the scores of QUERIES from `fit`, then from `scorer` under each of MASKS."""
    classifier = get_classifier(name)
    params = {**classifier.defaults, **get_fast_params(name)}
    state = classifier.fit(design, params, 0)
    classifier.check(state, 3)
    scorer = classifier.scorer([Split(design, replace(make_design(40), x=QUERIES))], 0)
    return np.vstack([classifier.score(state, QUERIES), scorer(MASKS, [params] * len(MASKS))])


def develop_with_search(name, dataset, budget=4, **settings):
    config = build_training_config(
        TrainingSpec(
            "recommended",
            "pso",
            name,
            budget=budget,
            skip_surrogate=True,
            inner_fold_count=2,
            params=get_fast_params(name),
            **settings,
        )
    )
    return develop_model(dataset, NAMES, config, 0)


def assert_same_model(actual, expected, tolerance=0.0):
    values = make_dataset().values
    assert actual.selected_indices.tolist() == expected.selected_indices.tolist()
    assert actual.params == expected.params
    assert actual.thresholds == pytest.approx(expected.thresholds, abs=tolerance)
    assert actual.predict_risk(values) == pytest.approx(
        expected.predict_risk(values), abs=tolerance
    )
    for trace, expected_trace in zip(actual.convergence, expected.convergence, strict=True):
        assert trace.best_costs == pytest.approx(expected_trace.best_costs, abs=tolerance)


@pytest.mark.parametrize("name", CLASSIFIER_NAMES)
def test_weighted_code_path_with_unit_weights_matches_unweighted(name, monkeypatch):
    expected = fit_and_score(name, make_design())
    monkeypatch.setattr(Target, "is_weighted", True)
    assert fit_and_score(name, make_design()) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", CLASSIFIER_NAMES)
def test_zero_weight_rows_have_no_effect_on_development(name):
    dataset = make_dataset(60, max_weight=3)
    assert_same_model(
        develop_with_search(name, add_zero_weight_rows(dataset), budget=2),
        develop_with_search(name, dataset, budget=2),
    )


@pytest.mark.parametrize("name", CLASSIFIER_NAMES)
def test_weights_decide_between_conflicting_labels(name, monkeypatch):
    monkeypatch.setattr(Network, "epochs", 8)
    for sign in (1, -1):
        scores = fit_and_score(name, make_conflicting_design(sign))
        assert (sign * np.corrcoef(QUERIES[:, 0], scores)[0, 1:] > 0.6).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_weights_reach_every_ensemble_tree_member(sign):
    design, ensemble = make_conflicting_design(sign), get_classifier("ensemble")
    params = {**ensemble.defaults, **ensemble.fast_params}
    state = ensemble.fit(design, params, 0)
    scores = [sum_trees(get_member_arrays(state, member), QUERIES) for member in FOREST_SPLITTERS]
    # From zero initial scores, because in the blend these trees fit only the ridge's residual.
    test_masks = [design.groups % 3 == fold for fold in range(3)]
    boosted, _ = fit_booster_cv(design, test_masks, np.zeros((3, len(design.y))), params, 0)
    scores.append(sum_trees(boosted, QUERIES))
    assert (sign * np.corrcoef(QUERIES[:, 0], scores)[0, 1:] > 0.6).all()


def test_weights_reach_every_grid_layer():
    def predict_layers(design):
        return predict_base_learners(fit_base_learners(design, 10, 0), QUERIES).T

    # The trees' leaf limits and the Gaussian process's likelihood count distinct rows.
    is_exact = np.array([callable(item) or item == "line" for item in BASE_LEARNERS.values()])
    design = make_design(max_weight=4)
    assert predict_layers(design)[is_exact] == pytest.approx(
        predict_layers(repeat_rows(design))[is_exact], abs=0.01
    )
    scores = predict_layers(make_conflicting_design(-1))[~is_exact]
    assert (np.corrcoef(QUERIES[:, 0], scores)[0, 1:] < -0.6).all()


@pytest.mark.parametrize(("name", "tolerance"), DETERMINISTIC.items())
def test_integer_weights_equal_repeated_rows(name, tolerance):
    design = make_design(max_weight=4)
    actual, expected = fit_and_score(name, design), fit_and_score(name, repeat_rows(design))
    assert actual[0] == pytest.approx(expected[0], abs=tolerance)
    # The batched scorers use single precision.
    assert actual[1:] == pytest.approx(expected[1:], abs=max(tolerance, 1e-3))


@pytest.mark.parametrize("loss", ["log-loss", "error", "three-objective"])
def test_search_objective_treats_weights_as_repeated_rows(loss):
    train, test, classifier = make_design(), make_design(50, 4, 1), get_classifier("naive-bayes")
    actual, expected = (
        InnerValidation(classifier, [Split(train, rows)], loss, 0).compute_trade_offs(
            MASKS, [classifier.defaults] * len(MASKS)
        )
        for rows in (test, repeat_rows(test))
    )
    assert actual == pytest.approx(expected)


def test_blend_and_reference_model_treat_weights_as_repeated_rows():
    def fit_components(design):
        x, target = design.x, design.target
        test_masks = [design.groups % 3 == fold for fold in range(3)]
        log_odds = x[:, 0] + 2 * x[:, 1] * x[:, 2]
        expansion = fit_expansion(x, log_odds, design.sample_weight)
        assert expansion.pairs[0].tolist() == [1, 2]
        # More columns than rows, so that the L-BFGS solver is used.
        wide = np.sin(x @ np.random.default_rng(0).normal(size=(3, 130)))
        reference = ReferenceModel(design, log_odds, np.ones(3), 0.0)
        return [
            *expansion,
            fit_stacking_weights(x, target, np.ones(3)),
            fit_ridge_cv(wide, target, test_masks).coefficients,
            *fit_bayes_cv(design, test_masks)[0].values(),
            reference.make_subset_loss(np.arange(3))(MASKS),
        ]

    design = make_design(max_weight=4)
    pairs = zip(fit_components(design), fit_components(repeat_rows(design)), strict=True)
    for actual, expected in pairs:
        assert actual == pytest.approx(expected, abs=1e-5)


def test_knn_takes_a_fraction_of_the_last_neighbours_weight():
    knn = get_classifier("knn")
    target = make_target([1, 0, 1, 0], [0.5, 1.25, 4, 9])
    design = DesignMatrix(np.arange(4.0)[:, None], target, np.arange(4), np.arange(1))
    state = knn.fit(design, {"neighbours": 5}, 0)
    assert knn.score(state, np.zeros((1, 1))) == pytest.approx(np.log((3.75 + 0.5) / (1.25 + 0.5)))
    with pytest.raises(RiskSwarmError, match="'sample_weight' must be positive"):
        knn.check(state | {"sample_weight": -state["sample_weight"]}, 1)


def test_unweighted_fits_store_no_weights():
    dataset, knn = make_dataset(), get_classifier("knn")
    assert set(knn.fit(make_design(), knn.defaults, 0)) == {"x", "y", "neighbours"}
    preprocessor = fit_preprocessor(
        dataset, PREPROCESSING[-1], FeatureEncoding.from_dataset(dataset)
    )
    assert "donor_weights" not in preprocessor.to_arrays()


@pytest.mark.parametrize("preprocessing", PREPROCESSING)
@pytest.mark.parametrize("max_weight", [1, 4])
def test_preprocessor_treats_weights_as_repeated_rows(preprocessing, max_weight, monkeypatch):
    dataset = make_dataset(max_weight=max_weight)
    encoding = FeatureEncoding.from_dataset(dataset)
    fit = partial(fit_preprocessor, preprocessing=preprocessing, encoding=encoding)
    expected = fit(repeat_rows(dataset))
    monkeypatch.setattr(Target, "is_weighted", True)
    actual = Preprocessor.from_arrays(fit(dataset).to_arrays(), len(NAMES))
    assert actual.fill_values == pytest.approx(expected.fill_values)
    assert actual.transform(dataset.values) == pytest.approx(expected.transform(dataset.values))


def test_weights_decide_the_median_mode_and_log_transform():
    values = np.array([[1.0, 0], [2, 0], [3, 0], [4, 1], [5, 1]])
    dataset = Dataset(values, make_target([0, 1, 0, 1, 0]), np.arange(5), np.array([False, True]))
    for weights, fill_values, is_logged in [
        ([1, 1, 1, 1, 1], [3, 0], False),
        ([1, 1, 1, 1, 9], [5, 1], False),
        ([20, 1, 1, 1, 1], [1, 0], True),
    ]:
        weighted = replace(dataset, target=make_target(dataset.target.labels, weights))
        fitted = fit_preprocessor(
            weighted, PreprocessingConfig(), FeatureEncoding.from_dataset(dataset)
        )
        assert (fitted.fill_values.tolist(), fitted.log_offset[0] > 0) == (fill_values, is_logged)


def test_outlier_filter_treats_weights_as_repeated_rows():
    design = make_design(200, max_weight=4)
    repeated = repeat_rows(design)
    actual, expected = (
        set(rows.groups[find_outliers(rows.x, rows.target, 1.5, 1)]) for rows in (design, repeated)
    )
    assert actual == expected != set()


@pytest.mark.parametrize(("weight", "expected_count"), [(1, 18), (3, 20)])
def test_complete_case_limit_counts_weight_and_keeps_times(weight, expected_count):
    values, weights = np.arange(20.0)[:, None], np.ones(20)
    values[:2], weights[:2] = np.nan, weight
    target = make_target(np.arange(20) % 2, weights, times=np.arange(20))
    dataset = Dataset(values, target, np.arange(20), np.array([False]))
    filtered = filter_rows(dataset, PreprocessingConfig(complete_cases=True))
    assert filtered.target.times.tolist() == list(range(20 - expected_count, 20))


@pytest.mark.parametrize("name", ["logistic", "naive-bayes"])
def test_development_treats_weights_as_repeated_rows(name):
    dataset = make_dataset(max_weight=4)
    actual, expected = (
        develop_with_search(name, rows, 30, tuner="pso") for rows in (dataset, repeat_rows(dataset))
    )
    assert len(actual.selected_indices) < len(NAMES)
    assert_same_model(actual, expected, tolerance=1e-5)


def test_default_model_is_calibrated_to_the_weighted_event_rate():
    dataset = make_dataset(200)
    target = make_target(dataset.target.labels, np.where(dataset.target.is_event, 0.4, 1.6))
    model = develop_with_search("ensemble", replace(dataset, target=target), 20)
    mean_risk = np.average(model.predict_risk(dataset.values), weights=target.sample_weight)
    assert dataset.target.event_rate > 2 * target.event_rate
    assert mean_risk == pytest.approx(target.event_rate, abs=0.02)


@pytest.mark.parametrize("transform", [add_zero_weight_rows, repeat_rows])
def test_baseline_and_intervals_treat_weights_as_repeated_rows(transform):
    dataset, config = (
        make_dataset(max_weight=4),
        build_training_config(TrainingSpec("recommended", "none", "logistic")),
    )
    actual, expected = (
        develop_baseline(rows, np.random.default_rng(0)) for rows in (dataset, transform(dataset))
    )
    assert_same_model(actual, expected, tolerance=1e-6)
    values = dataset.values.copy()
    values[::2, 0] = values[::3, -1] = np.nan
    names = list(map(str, range(values.shape[1])))
    actual_risks, expected_risks = (
        add_intervals(rows, develop_model(rows, names, config, 0)).pipeline.predict_interval(values)
        for rows in (dataset, transform(dataset))
    )
    np.testing.assert_allclose(actual_risks, expected_risks, atol=1e-6)


def test_quantiles_match_numpy_on_repeated_rows():
    rng, quantiles = np.random.default_rng(0), np.linspace(0, 1, 9)
    values, counts = rng.normal(size=(30, 2)).round(1), rng.integers(4, size=30)
    expected = np.quantile(values.repeat(counts, axis=0), quantiles, axis=0)
    assert compute_quantiles(values, counts.astype(float), quantiles) == pytest.approx(expected)
    assert compute_quantiles(values, np.full(30, 1 / 30), quantiles) == pytest.approx(
        np.quantile(values, quantiles, axis=0)
    )


@pytest.mark.parametrize(
    ("labels", "expected"), [([1, 0], np.log(3) - 1), ([0, 0], -21), ([1, 1], 19)]
)
def test_intercept_matches_the_weighted_event_rate(labels, expected):
    assert fit_intercept(make_target(labels, [3, 1]), np.ones(2)) == pytest.approx(expected)
