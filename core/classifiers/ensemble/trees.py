"""The blend's tree members. Training rows get out-of-bag or out-of-fold scores."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Bools, Floats
from ..base import DesignMatrix, ModelArrays, Params
from ..trees.builder import (
    MAX_ROWS_PER_TREE,
    TreeBuilder,
    average_trees,
    generate_boosting_rounds,
    vote_to_log_odds,
)
from ..trees.node_arrays import flatten_trees

VOTE_SMOOTHING = 0.01
BAG_FRACTION = {"best": 0.55, "random": 0.75}
BOOSTER_COLUMN_FRACTION = 0.35
MIN_LEAF_HESSIAN = 0.3
EARLY_STOPPING_FRACTION = 0.12  # Of `rounds`, without a lower out-of-fold loss.
TOTAL_LEARNING_RATE = 8.0  # Rounds × learning rate, so that fewer rounds take longer steps.
MAX_LEARNING_RATE = 0.4


class BaggingFit(NamedTuple):
    state: ModelArrays
    out_of_bag: Floats
    importance: Floats  # (columns,)


def fit_bagging_oob(
    design: DesignMatrix, splitter: str, tree_count: int, leaf_size: int, seed: int
) -> BaggingFit:
    x32 = np.ascontiguousarray(design.x, dtype=np.float32)
    votes, vote_counts = np.full(len(x32), 0.1 * design.target.event_rate), np.full(len(x32), 0.1)
    trees = []
    for tree, bag in _generate_bagged_trees(design, splitter, tree_count, leaf_size, seed):
        votes += tree.predict(x32)[:, 0] * ~bag
        vote_counts += ~bag
        trees.append(tree)
    return BaggingFit(
        average_trees(trees),
        vote_to_log_odds(votes / vote_counts, VOTE_SMOOTHING),
        np.sum([tree.compute_feature_importances(normalize=False) for tree in trees], axis=0),
    )


def _generate_bagged_trees(
    design: DesignMatrix, splitter: str, tree_count: int, leaf_size: int, seed: int
) -> Iterator[tuple[Any, Bools]]:
    """A random forest (splitter "best") or extra trees ("random"), on samples of whole groups."""
    row_count, column_count = design.x.shape
    fraction = min(BAG_FRACTION[splitter], MAX_ROWS_PER_TREE / row_count)
    max_features = (
        max(column_count**0.5, 0.15 * column_count) if splitter == "best" else 0.4 * column_count
    )
    min_leaf = max(
        leaf_size, round(fraction * row_count * leaf_size / (160 if splitter == "best" else 400))
    )
    builder = TreeBuilder(
        seed, min_samples_leaf=min_leaf, max_features=round(max_features), splitter=splitter
    )
    rng = np.random.default_rng(seed)
    x32, y = np.ascontiguousarray(design.x, dtype=np.float32), design.y.astype(float)
    weights = design.target.optional_weight
    unique_groups, group_indices = np.unique(design.groups, return_inverse=True)
    for _ in range(tree_count):
        draw = rng.random(len(unique_groups))
        bag = (draw <= max(fraction, draw.min()))[group_indices]
        yield builder.build_tree(x32[bag], y[bag], None if weights is None else weights[bag]), bag


def fit_booster_cv(
    design: DesignMatrix,
    test_masks: Sequence[Bools],
    initial_scores: Floats,
    params: Params,
    seed: int,
) -> tuple[ModelArrays, Floats]:
    """Boost each fold from its `initial_scores` (folds, rows), with early stopping.

    Returns the folds' average trees, which exclude `initial_scores`, and the out-of-fold log-odds,
    which include them.
    """
    round_count, (row_count, column_count) = int(params["rounds"]), design.x.shape
    builder = TreeBuilder(
        seed,
        min_samples_leaf=min(5, 1 + row_count // 20),
        min_leaf_weight=MIN_LEAF_HESSIAN,
        max_features=max(min(3, column_count), int(BOOSTER_COLUMN_FRACTION * column_count)),
        max_leaf_nodes=2 ** int(params["depth"]),
    )
    x32, scores = np.ascontiguousarray(design.x, dtype=np.float32), initial_scores.copy()
    boosters = [
        generate_boosting_rounds(
            x32,
            design.target,
            scores[fold],
            builder,
            seed + fold,
            learning_rate=min(MAX_LEARNING_RATE, TOTAL_LEARNING_RATE / round_count),
            subsample=0.7,
            leaf_penalty=2.0,
            test_mask=test_mask,
            second_order_splits=True,
        )
        for fold, test_mask in enumerate(test_masks)
    ]
    test_indices = np.argmax(test_masks, axis=0), np.arange(row_count)
    fitted: list[tuple[Any, Floats]] = []
    best_loss, best_round, best_scores = np.inf, 0, scores[test_indices]
    for round_number in range(1, round_count + 1):
        fitted += map(next, boosters)
        if (loss := float(design.target.compute_log_loss(scores[test_indices]))) < best_loss:
            best_loss, best_round, best_scores = loss, round_number, scores[test_indices]
        if round_number - best_round > EARLY_STOPPING_FRACTION * round_count:
            break
    trees, values = zip(*fitted[: best_round * len(boosters)], strict=True)
    return flatten_trees(trees, [value / len(boosters) for value in values]), best_scores
