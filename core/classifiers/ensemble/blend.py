"""Fitting and scoring the blend: two linear members, naive Bayes and three tree ensembles."""

from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats, expit, logit
from ...data.splitting import make_test_masks
from ..base import DesignMatrix, ModelArrays, Params, get_arrays_by_prefix
from ..linear.ridge import fit_ridge_cv, pad_coefficients, score_linear
from ..trees.builder import vote_to_log_odds
from ..trees.node_arrays import sum_trees
from .basis_expansion import BasisExpansion, fit_expansion
from .bayes import fit_bayes_cv, score_bayes
from .rare_levels import fit_rare_level_correction
from .stacking import fit_stacking_weights
from .trees import VOTE_SMOOTHING, fit_bagging_oob, fit_booster_cv

FOREST_SPLITTERS = {"forest": "best", "extra": "random"}
TREE_MEMBERS = (*FOREST_SPLITTERS, "boosting")
MEMBERS = ("straight", "bent", "bayes", *TREE_MEMBERS)  # The order of `weights`.
EXPANSION_KEYS = ("bent", "knots", "pairs")  # Saved array keys, in field order.
FOLD_COUNT = 5
PRIOR_WEIGHTS = np.array([1.0, 1.0, 0.8, 1.2, 1.0, 2.0])  # In the order of MEMBERS.
# Boosting starts from this fraction of the ridge's effects, so that trees need not build them.
BOOSTER_RIDGE_FRACTION = 0.45


class BlendFit(NamedTuple):
    state: ModelArrays
    out_of_fold: Floats
    importance: Floats  # (columns,); the forests' impurity reduction.
    test_masks: list[Bools]


def fit_blend(design: DesignMatrix, params: Params, seed: int) -> BlendFit:
    x, target = design.x, design.target
    test_masks = make_test_masks(target, design.groups, FOLD_COUNT, np.random.default_rng(seed))
    linear = fit_ridge_cv(x, target, test_masks)
    expansion = fit_expansion(x, design.y - expit(linear.out_of_fold), design.sample_weight)
    expanded = fit_ridge_cv(expansion.transform(x), target, test_masks)
    bayes, bayes_scores = fit_bayes_cv(design, test_masks)
    tree_count, min_leaf = int(params["trees"]), int(params["min_leaf"])
    forests = {
        name: fit_bagging_oob(design, splitter, tree_count, min_leaf, seed + index)
        for index, (name, splitter) in enumerate(FOREST_SPLITTERS.items())
    }
    initial = BOOSTER_RIDGE_FRACTION * linear.fold_coefficients
    initial[:, -1] += (1 - BOOSTER_RIDGE_FRACTION) * logit(target.event_rate)
    boosted, boosted_scores = fit_booster_cv(
        design, test_masks, score_linear(initial, x), params, seed
    )
    bagged_scores = [forest.out_of_bag for forest in forests.values()]
    scores = np.column_stack(
        [linear.out_of_fold, expanded.out_of_fold, bayes_scores, *bagged_scores, boosted_scores]
    )
    weights = fit_stacking_weights(scores, target, PRIOR_WEIGHTS)
    stacked = score_linear(weights, scores)
    correction = fit_rare_level_correction(x, target, stacked)

    # Every linear term is merged into one weighted coefficient vector.
    merged = weights[0] * linear.coefficients + weights[-2] * initial.mean(axis=0) + correction
    padded = pad_coefficients(merged, len(expanded.coefficients))
    members = {name: forest.state for name, forest in forests.items()}
    members |= {"bayes": bayes, "boosting": boosted}
    state = {
        **dict(zip(EXPANSION_KEYS, expansion, strict=True)),
        **{f"{name}_{key}": array for name in members for key, array in members[name].items()},
        "coefficients": padded + weights[1] * expanded.coefficients,
        "weights": weights,
    }
    importance = np.sum([forest.importance for forest in forests.values()], axis=0)
    return BlendFit(state, stacked + score_linear(correction, x), importance, test_masks)


def score_blend(state: ModelArrays, x: Floats) -> Floats:
    *forests, boosted = (sum_trees(get_member_arrays(state, name), x) for name in TREE_MEMBERS)
    bayes = score_bayes(get_member_arrays(state, "bayes"), x)
    member_scores = np.column_stack(
        [bayes, *vote_to_log_odds(np.array(forests), VOTE_SMOOTHING), boosted]
    )
    linear = score_linear(state["coefficients"], get_expansion(state).transform(x))
    return linear + score_linear(state["weights"][2:], member_scores)


def get_expansion(state: ModelArrays) -> BasisExpansion:
    return BasisExpansion(*(state[key] for key in EXPANSION_KEYS))


def get_member_arrays(state: ModelArrays, name: str) -> ModelArrays:
    return get_arrays_by_prefix(state, f"{name}_")
