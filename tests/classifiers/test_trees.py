import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from core.classifiers import get_classifier
from core.classifiers.base import DesignMatrix
from core.classifiers.trees import node_arrays
from core.classifiers.trees.builder import TreeBuilder
from core.classifiers.trees.node_arrays import check_trees, flatten_trees, sum_trees
from core.classifiers.trees.pruned import estimate_pessimistic_errors
from core.data.target import make_target
from core.errors import RiskSwarmError


@pytest.fixture(scope="module")
def forest():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 4))
    return RandomForestRegressor(12, random_state=0).fit(x, x[:, 0] + rng.normal(size=150))


@pytest.fixture
def tree_arrays(forest):
    trees = [estimator.tree_ for estimator in forest.estimators_]
    return flatten_trees(trees, [tree.value[:, 0, 0] / len(trees) for tree in trees])


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("is_classifier", [False, True])
def test_tree_builder_matches_scikit_learn(splitter, is_classifier):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 6)).astype(np.float32)
    y = (x[:, 0] + rng.normal(size=200) > 0).astype(float)
    base_estimator = (
        DecisionTreeClassifier(criterion="entropy") if is_classifier else DecisionTreeRegressor()
    )
    estimator = base_estimator.set_params(
        splitter=splitter,
        max_depth=5,
        min_samples_leaf=4,
        max_features=3,
        random_state=np.random.RandomState(np.random.PCG64(7)),
    )
    builder = TreeBuilder(
        7,
        min_samples_leaf=4,
        max_features=3,
        max_depth=5,
        splitter=splitter,
        is_classifier=is_classifier,
    )
    for weights in (None, rng.integers(3, size=200).astype(float)):
        actual, expected = builder.build_tree(x, y, weights), estimator.fit(x, y, weights).tree_
        assert actual.node_count > 9
        for attribute in ("children_left", "feature", "threshold", "value"):
            np.testing.assert_array_equal(getattr(actual, attribute), getattr(expected, attribute))


def test_both_traversals_match_scikit_learn_at_thresholds(forest, tree_arrays, monkeypatch):
    thresholds = np.concatenate([estimator.tree_.threshold for estimator in forest.estimators_])
    x = np.random.default_rng(1).choice(thresholds, (700, 4))
    monkeypatch.setattr(node_arrays, "_PREDICTOR", node_arrays._TreePredictor())
    vectorised = sum_trees(tree_arrays, x)
    monkeypatch.setattr(node_arrays, "_JIT_THRESHOLD", 0)
    assert np.array_equal(sum_trees(tree_arrays, x), vectorised)
    assert vectorised == pytest.approx(forest.predict(x), abs=1e-12)


@pytest.mark.parametrize(("interval_seconds", "compiles"), [(5, False), (0, True)])
def test_only_continuous_load_triggers_jit(tree_arrays, monkeypatch, interval_seconds, compiles):
    predictor, now = node_arrays._TreePredictor(), 0
    monkeypatch.setattr(node_arrays, "_PREDICTOR", predictor)
    monkeypatch.setattr(node_arrays, "_JIT_THRESHOLD", 100)
    monkeypatch.setattr(node_arrays, "monotonic", lambda: now)
    for _ in range(20):
        now += interval_seconds
        sum_trees(tree_arrays, np.zeros((1, 4)))
    assert (predictor.compiled is not None) == compiles


def test_values_outside_float32_range_reach_a_leaf(forest, tree_arrays):
    x = np.array([[1.0, -1, 1, -1]])
    assert sum_trees(tree_arrays, 1e300 * x) == pytest.approx(forest.predict(100 * x))


@pytest.mark.parametrize(
    ("key", "index", "value"),
    [
        ("tree_child", 1, 0),
        ("tree_child", 0, 0),
        ("tree_child", 0, 10**6),
        ("tree_column", 0, 4),
        ("tree_column", 0, -1),
        ("tree_roots", 0, -1),
        ("tree_roots", 0, 10**6),
        ("tree_threshold", -1, 0),
        ("tree_value", -1, np.nan),
    ],
)
def test_check_rejects_cyclic_or_out_of_bounds_trees(tree_arrays, key, index, value):
    check_trees(tree_arrays, 4)
    tree_arrays[key][index] = value
    with pytest.raises(RiskSwarmError, match="damaged"):
        check_trees(tree_arrays, 4)


def test_pessimistic_errors_match_the_worked_example():
    errors = estimate_pessimistic_errors(np.array([6, 9, 1, 16]), np.array([0.0, 0, 0, 1]), 0.25)
    assert errors == pytest.approx([1.238, 1.285, 0.750, 2.476], abs=1e-3)


def compute_leaf_sizes(x, y, **params):
    tree, design = (
        get_classifier("tree"),
        DesignMatrix(x, make_target(y), np.arange(len(y)), np.arange(x.shape[1])),
    )
    state = tree.fit(design, {**tree.defaults, **params}, 0)
    tree.check(state, x.shape[1])
    indexed_state = state | {"tree_value": np.arange(len(state["tree_value"]), dtype=float)}
    return np.unique(sum_trees(indexed_state, x), return_counts=True)[1]


def test_pruning_removes_noise_split_and_keeps_informative_split():
    x = np.arange(16.0)[:, None]
    assert compute_leaf_sizes(x, (x[:, 0] == 6).astype(int), min_cases=1).tolist() == [16]
    assert compute_leaf_sizes(x, (x[:, 0] >= 6).astype(int), min_cases=1).tolist() == [6, 10]


def test_leaves_respect_min_cases_and_lower_confidence_prunes_more():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 5))
    y = (x[:, 0] + rng.normal(size=400) > 0).astype(int)
    lightly_pruned, heavily_pruned = (
        compute_leaf_sizes(x, y, min_cases=4, confidence=confidence) for confidence in (0.5, 0.01)
    )
    assert lightly_pruned.min() == 4
    assert 1 < len(heavily_pruned) < len(lightly_pruned) / 2
