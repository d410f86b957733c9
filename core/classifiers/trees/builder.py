"""Fits single trees, random forests and boosted trees with scikit-learn."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from sklearn import config_context
lazy from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ...arrays import Bools, Floats, expit, logit
from ...data.target import Target
from ..base import ModelArrays
from .node_arrays import flatten_trees

# The subsample size for each tree of a forest or a boosted model.
MAX_ROWS_PER_TREE = 4000
HESSIAN_OFFSET = 0.02  # Bounds the Newton step of a row whose risk is near 0 or 1.


class TreeBuilder:
    """Fits scikit-learn trees from one random stream, with input validation switched off.

    A classification tree splits on entropy, and a regression tree on squared error. A leaf needs
    `min_samples_leaf` rows and a weight of `min_leaf_weight`, which defaults to the same number.
    """

    def __init__(
        self,
        seed: int,
        *,
        min_samples_leaf: int,
        max_features: int,
        min_leaf_weight: float | None = None,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        splitter: str = "best",
        is_classifier: bool = False,
    ) -> None:
        self._min_leaf_weight = min_leaf_weight or min_samples_leaf
        self._estimator = (DecisionTreeClassifier if is_classifier else DecisionTreeRegressor)(
            criterion="entropy" if is_classifier else "squared_error",
            splitter=splitter,
            max_depth=max_depth,
            max_leaf_nodes=max_leaf_nodes,
            min_samples_leaf=min_samples_leaf,
            max_features=max(1, max_features),
            random_state=np.random.RandomState(np.random.PCG64(seed)),
        )

    def build_tree(self, x: NDArray[np.float32], y: Floats, weights: Floats | None = None) -> Any:
        """Return scikit-learn's `tree_`. Rows with zero weight are ignored."""
        self._estimator.min_weight_fraction_leaf = compute_leaf_fraction(
            self._min_leaf_weight, len(y) if weights is None else weights.sum()
        )
        with config_context(skip_parameter_validation=True, assume_finite=True):
            return self._estimator.fit(x, y, weights, check_input=False).tree_


def compute_leaf_fraction(min_leaf_weight: float, total_weight: float) -> float:
    """scikit-learn's `min_weight_fraction_leaf`, with a margin for rounding errors."""
    return min(0.5, (min_leaf_weight - 1e-9) / total_weight)


def fit_forest(
    x: Floats,
    target: Target,
    seed: int,
    *,
    tree_count: int,
    min_samples_leaf: int,
    feature_fraction: float | None = None,
) -> ModelArrays:
    """A random forest whose `sum_trees` is the risk. By default √columns are tried at a split."""
    rng = np.random.default_rng(seed)
    max_features = feature_fraction * x.shape[1] if feature_fraction else np.sqrt(x.shape[1])
    # On a 0/1 outcome squared error picks the same splits as Gini impurity, and is quicker.
    builder = TreeBuilder(seed, min_samples_leaf=min_samples_leaf, max_features=int(max_features))
    x32, y = np.asfortranarray(x, dtype=np.float32), target.is_event.astype(float)
    draws = rng.integers(len(y), size=(tree_count, min(len(y), MAX_ROWS_PER_TREE)))
    counts = (np.bincount(indices, minlength=len(y)) * target.sample_weight for indices in draws)
    return average_trees([builder.build_tree(x32, y, weights) for weights in counts])


def average_trees(trees: Sequence[Any]) -> ModelArrays:
    """Trees whose `sum_trees` is their mean vote."""
    return flatten_trees(trees, [tree.value[:, 0, 0] / len(trees) for tree in trees])


def vote_to_log_odds(vote: Floats, smoothing: float) -> Floats:
    """Map a vote in [0, 1] to log-odds, keeping the risk away from 0 and 1."""
    return logit(smoothing + (1 - 2 * smoothing) * vote)


def fit_boosting(
    x: Floats,
    target: Target,
    seed: int,
    *,
    tree_count: int,
    max_depth: int,
    min_samples_leaf: int,
    learning_rate: float,
    subsample: float,
    leaf_penalty: float = 1.0,
) -> ModelArrays:
    """Gradient boosting (Friedman, 2002) whose `sum_trees` is the log-odds."""
    builder = TreeBuilder(
        seed, min_samples_leaf=min_samples_leaf, max_features=x.shape[1], max_depth=max_depth
    )
    prior = logit(target.event_rate)
    rounds = generate_boosting_rounds(
        x,
        target,
        np.full(len(target), prior),
        builder,
        seed,
        learning_rate=learning_rate,
        subsample=subsample,
        leaf_penalty=leaf_penalty,
    )
    trees, values = zip(*islice(rounds, tree_count), strict=True)
    return flatten_trees(trees, [values[0] + prior, *values[1:]])


def generate_boosting_rounds(
    x: NDArray[np.floating],
    target: Target,
    log_odds: Floats,
    builder: TreeBuilder,
    seed: int,
    *,
    learning_rate: float,
    subsample: float,
    leaf_penalty: float,
    test_mask: Bools | None = None,
    second_order_splits: bool = False,
) -> Iterator[tuple[Any, Floats]]:
    """Yield each round's tree and node values, after adding them to `log_odds` in place.

    Rows in `test_mask` are scored but not fitted. `second_order_splits` weights the split
    criterion by the Hessian (Chen and Guestrin, 2016).
    """
    rng = np.random.default_rng(seed)
    x32, y = np.ascontiguousarray(x, dtype=np.float32), target.is_event
    is_weighted = target.is_weighted
    train_indices = np.arange(len(y)) if test_mask is None else np.flatnonzero(~test_mask)
    sample_size = min(MAX_ROWS_PER_TREE, int(np.ceil(subsample * len(train_indices))))
    while True:
        indices = rng.choice(train_indices, sample_size, replace=False, shuffle=False)
        risks, weights = expit(log_odds[indices]), target.sample_weight[indices]
        residuals, variances = y[indices] - risks, risks * (1 - risks)
        if second_order_splits:
            curvatures = variances + HESSIAN_OFFSET
            tree = builder.build_tree(x32[indices], residuals / curvatures, weights * curvatures)
        else:
            tree = builder.build_tree(x32[indices], residuals, weights if is_weighted else None)
        leaves = tree.apply(x32)
        # One Newton step in each leaf.
        gradient = np.bincount(leaves[indices], weights * residuals, tree.node_count)
        hessian = np.bincount(leaves[indices], weights * variances, tree.node_count)
        steps = learning_rate * gradient / np.maximum(hessian + leaf_penalty, 1e-12)
        log_odds += steps[leaves]
        yield tree, steps
