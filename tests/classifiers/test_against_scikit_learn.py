"""Fitting and scoring match scikit-learn, for single candidates and batches."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from core.arrays import expit
from core.classifiers import get_classifier
from core.classifiers.base import Classifier, DesignMatrix, Split
from core.classifiers.linear import subset_solver
from core.classifiers.linear.newton import fit_logistic
from core.classifiers.subsampling import MAX_STORED_ROWS, subsample_design
from core.classifiers.svm import LOG_ODDS_PER_MARGIN
from core.classifiers.trees.builder import fit_boosting
from core.classifiers.trees.node_arrays import sum_trees
from core.data.target import make_target

NAMES = ["logistic", "naive-bayes", "knn", "svm", "tree", "forest", "boosting"]


def make_design(row_count=203, column_count=8, noise=1.0):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(row_count, column_count)) + rng.normal(size=(row_count, 1))
    y = (x[:, 0] - x[:, 1] + x[:, 2] + noise * rng.logistic(size=row_count) > 0.5).astype(np.intp)
    return DesignMatrix(x, make_target(y), np.arange(row_count), np.arange(column_count))


def make_splits(design, fold_count=3):
    fold = np.arange(len(design.y)) % fold_count
    return [
        Split(design.take_rows(fold != index), design.take_rows(fold == index))
        for index in range(fold_count)
    ]


def make_random_masks(mask_count, column_count):
    masks = np.random.default_rng(1).random((mask_count, column_count)) < 0.5
    masks[:, -1] = True
    return masks


def fit_and_score(name, train, x, **params):
    classifier = get_classifier(name)
    return classifier.score(classifier.fit(train, {**classifier.defaults, **params}, 0), x)


@pytest.mark.parametrize("shape", [(203, 8), (40, 300)])
@pytest.mark.parametrize("penalty", [0.01, 1, 100])
def test_logistic_matches_scikit_learn(shape, penalty):
    split = make_splits(make_design(*shape))[0]
    reference = LogisticRegression(alpha=penalty, tol=1e-10, solver="newton-cg", max_iter=1000)
    reference.fit(split.train.x, split.train.y)
    actual = fit_and_score("logistic", split.train, split.test.x, penalty=penalty)
    assert actual == pytest.approx(reference.decision_function(split.test.x), abs=1e-4)


@pytest.mark.parametrize("shape", [(203, 8), (30, 200)])
def test_logistic_supports_per_column_penalties(shape):
    design = make_design(*shape)
    penalties = np.random.default_rng(2).uniform(0.1, 10, (3, shape[1]))
    coefficients = fit_logistic(design.x, design.target, penalties)
    residuals = design.y - expit(coefficients[:, :-1] @ design.x.T + coefficients[:, -1:])
    assert residuals @ design.x == pytest.approx(penalties * coefficients[:, :-1], abs=1e-6)
    assert residuals.sum(axis=1) == pytest.approx(0, abs=1e-6)


def test_unpenalised_fit_handles_separation_and_duplicate_columns():
    x = np.repeat(np.linspace(-500, 500, 40)[:, None], 2, axis=1)
    y = (x[:, 0] > 0).astype(np.intp)
    [coefficients] = fit_logistic(x, make_target(y), np.zeros((1, 2)))
    assert expit(x @ coefficients[:-1] + coefficients[-1]) == pytest.approx(y, abs=1e-3)


def test_naive_bayes_is_gaussian_for_continuous_columns():
    design = make_design()
    # scikit-learn smooths every column by the largest variance.
    x = design.x / design.x.std(axis=0)
    reference = GaussianNB(var_smoothing=0.1).fit(x, design.y).predict_proba(x)[:, 1]
    actual = fit_and_score(
        "naive-bayes",
        DesignMatrix(x, design.target, design.groups, design.feature_indices),
        x,
        smoothing=0.1,
    )
    assert expit(actual) == pytest.approx(reference, abs=1e-9)


def test_naive_bayes_is_bernoulli_for_binary_columns_at_any_scale():
    design = make_design()
    present = design.x > 1
    reference = BernoulliNB().fit(present, design.y).predict_proba(present)[:, 1]
    x = np.column_stack([np.where(present, 1.7, -0.3), np.full(len(present), 3.0)])
    actual = fit_and_score(
        "naive-bayes", DesignMatrix(x, design.target, design.groups, np.arange(9)), x
    )
    assert expit(actual) == pytest.approx(reference, abs=1e-9)


@pytest.mark.parametrize("neighbours", [1, 5, 31])
def test_knn_matches_scikit_learn(neighbours):
    split = make_splits(make_design())[0]
    reference = KNeighborsClassifier(neighbours).fit(split.train.x, split.train.y)
    votes = neighbours * reference.predict_proba(split.test.x)[:, 1]
    actual = fit_and_score("knn", split.train, split.test.x, neighbours=neighbours)
    assert expit(actual) == pytest.approx((votes + 0.5) / (neighbours + 1))


def test_knn_ties_are_unbiased_when_rows_are_sorted_by_label():
    design = DesignMatrix(
        np.zeros((200, 1)), make_target(np.repeat([0, 1], 100)), np.arange(200), np.arange(1)
    )
    assert 0.25 < expit(fit_and_score("knn", design, design.x[:1], neighbours=31)) < 0.75


@pytest.mark.parametrize("linear", [0, 1])
def test_svm_matches_scikit_learn(linear):
    split = make_splits(make_design())[0]
    gamma = 1 / split.train.x.var(axis=0).sum()
    reference = SVC(C=0.5, kernel="linear" if linear else "rbf", gamma=gamma)
    # Where libsvm stops depends on the order of the rows.
    shuffled = subsample_design(split.train, 0)
    margins = reference.fit(shuffled.x, shuffled.y).decision_function(split.test.x)
    actual = fit_and_score("svm", split.train, split.test.x, penalty=2, linear=linear)
    assert actual / LOG_ODDS_PER_MARGIN == pytest.approx(margins, abs=5e-3)


def test_boosting_without_subsampling_matches_scikit_learn():
    design = make_design()
    reference = GradientBoostingClassifier(n_estimators=20, max_depth=2, min_samples_leaf=15)
    fit = partial(
        fit_boosting,
        tree_count=20,
        max_depth=2,
        min_samples_leaf=15,
        learning_rate=0.1,
        subsample=1,
    )
    actual = sum_trees(fit(design.x, design.target, 0, leaf_penalty=0), design.x)
    assert actual == pytest.approx(
        reference.fit(design.x, design.y).decision_function(design.x), abs=1e-8
    )


def test_forest_matches_scikit_learn_on_held_out_rows():
    split = make_splits(make_design(900), 2)[0]
    reference = RandomForestClassifier(min_samples_leaf=3, random_state=0)
    risks = reference.fit(split.train.x, split.train.y).predict_proba(split.test.x)[:, 1]
    actual = expit(fit_and_score("forest", split.train, split.test.x))
    assert np.abs(actual - risks).mean() < 0.05
    assert log_loss(split.test.y, actual) < log_loss(split.test.y, risks) + 0.015


@pytest.mark.parametrize("tuning", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_batched_scores_match_serial_scores(name, tuning):
    classifier, splits = get_classifier(name), make_splits(make_design())
    masks = make_random_masks(4, 8) | tuning
    params = [
        {**classifier.defaults, "trees": 5}
        | {key: dimension.decode(position) for key, dimension in classifier.space.items()}
        for position in (0.3, 0.7, 0.3, 0.5)
    ]
    with parallel_config(n_jobs=2):
        batched = classifier.scorer(splits, 0)(masks, params)
    serial = Classifier.scorer(classifier, splits, 0)(masks, params)
    assert expit(batched) == pytest.approx(expit(serial), abs=1e-3)


@pytest.mark.parametrize(
    "design",
    [make_design(noise=0), make_design(40, 300), make_design(30, 600)],
    ids=["split", "wide", "wider"],
)
def test_subset_solver_is_accurate_on_separable_and_wide_data(design):
    logistic, masks = get_classifier("logistic"), make_random_masks(5, design.x.shape[1])
    batched = logistic.scorer(make_splits(design), 0)(masks, [logistic.defaults] * 5)
    serial = Classifier.scorer(logistic, make_splits(design), 0)(masks, [logistic.defaults] * 5)
    assert expit(batched) == pytest.approx(expit(serial), abs=0.01)


def test_unconverged_subset_falls_back_to_newton(monkeypatch):
    monkeypatch.setattr(subset_solver, "_MAX_STEPS", 1)
    logistic, masks, splits = (
        get_classifier("logistic"),
        make_random_masks(5, 8),
        make_splits(make_design()),
    )
    batched = logistic.scorer(splits, 0)(masks, [logistic.defaults] * 5)
    serial = Classifier.scorer(logistic, splits, 0)(masks, [logistic.defaults] * 5)
    assert expit(batched) == pytest.approx(expit(serial), abs=1e-3)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("outcome", [0, 1])
def test_single_class_resample_gives_finite_scores(name, outcome):
    design = make_design(60)
    scores = fit_and_score(name, design.take_rows(design.y == outcome), design.x, trees=3)
    assert np.isfinite(scores).all()
    assert ((scores > 0) == outcome).all()


@pytest.mark.parametrize("name", ["knn", "svm"])
def test_peak_memory_is_subquadratic_in_row_count(name):
    design = make_design(20_000, 3)
    tracemalloc.start()
    fit_and_score(name, design, design.x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 * MAX_STORED_ROWS**2  # One uncapped kernel would be 12 times this.
