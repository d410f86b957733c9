"""A C5.0-style tree: grown on information gain, pruned on pessimistic error (Quinlan, 1993)."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ..base import DesignMatrix, EpochCallback, ModelArrays, Params
from ..space import Choice, Linear
from .builder import TreeBuilder
from .models import TreeModel
from .node_arrays import flatten_trees


class _PrunedNodes(NamedTuple):
    children_left: Ints
    children_right: Ints
    feature: Ints
    threshold: Floats


class PrunedTree(TreeModel):
    """`min_cases` is the minimum leaf weight. A lower `confidence` factor prunes more."""

    name = "tree"
    label = "Decision tree"
    summary = "Asks a short series of yes-or-no questions, like a clinical flow chart."
    defaults = {"min_cases": 2, "confidence": 0.25}
    space = {"min_cases": Choice(tuple(range(1, 33))), "confidence": Linear(0.01, 0.5)}
    tuning_budget = 1000

    def fit(
        self, design: DesignMatrix, params: Params, seed: int, on_epoch: EpochCallback = None
    ) -> ModelArrays:
        min_leaf, column_count = int(params["min_cases"]), design.x.shape[1]
        builder = TreeBuilder(
            seed,
            min_samples_leaf=1,
            min_leaf_weight=min_leaf,
            max_features=column_count,
            is_classifier=True,
        )
        tree = builder.build_tree(
            np.asfortranarray(design.x, dtype=np.float32),
            design.y.astype(float),
            design.target.optional_weight,
        )
        counts = tree.weighted_n_node_samples
        # `value` has one column for each class that is present.
        events = (counts * (tree.value[:, 0] @ np.unique(design.y))).round(9)
        leaf_errors = estimate_pessimistic_errors(
            counts, np.minimum(events, counts - events), params["confidence"]
        )
        # Two pseudo-counts at the prior risk keep a small, pure leaf's log-odds finite.
        prior = (events[0] + 0.5) / (counts[0] + 1)
        log_odds = np.log((events + 2 * prior) / (counts - events + 2 * (1 - prior)))
        return flatten_trees([_prune_tree(tree, leaf_errors)], [log_odds])


def estimate_pessimistic_errors(counts: Floats, errors: Floats, confidence: float) -> Floats:
    """The upper confidence limit for the number of errors in each leaf."""
    z = NormalDist().inv_cdf(1 - confidence)
    corrected = errors + 0.5
    margin = z * np.sqrt(corrected * np.maximum(1 - corrected / counts, 0) + z**2 / 4)
    upper_limit = counts * (corrected + z**2 / 2 + margin) / (counts + z**2)
    return np.where(errors > 0, upper_limit, counts * (1 - confidence ** (1 / counts)))


def _prune_tree(tree: Any, leaf_errors: Floats) -> _PrunedNodes:
    """Collapse each subtree whose estimated error is no lower than one leaf's, bottom-up."""
    left, right = tree.children_left.tolist(), tree.children_right.tolist()
    expected = leaf_errors.tolist()
    internal_nodes = [node for node, child in enumerate(left) if child >= 0]  # Parents come first.
    collapsed = set()
    for node in reversed(internal_nodes):
        subtree_errors = expected[left[node]] + expected[right[node]]
        if expected[node] <= subtree_errors + 0.1:
            collapsed.add(node)
        else:
            expected[node] = subtree_errors
    for node in internal_nodes:
        if node in collapsed:
            collapsed.update((left[node], right[node]))
            left[node] = -1
    return _PrunedNodes(np.array(left), tree.children_right, tree.feature, tree.threshold)
