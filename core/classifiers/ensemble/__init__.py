"""The recommended classifier: a weighted blend of regression and tree models."""

from ...arrays import Floats
from ...errors import RiskSwarmError
from ..base import Classifier, DesignMatrix, EpochCallback, ModelArrays, Params, get_validated_array
from ..naive_bayes import NaiveBayes
from ..space import Choice
from ..trees.node_arrays import check_trees
from .blend import MEMBERS, TREE_MEMBERS, fit_blend, get_member_arrays, score_blend


class Ensemble(Classifier):
    """`trees` is the size of each forest. Boosting has up to `rounds` trees of 2^`depth` leaves."""

    name = "ensemble"
    label = "Blend of regression and trees"
    summary = (
        "Combines regression and decision-tree models, trusting each as far as it has earned on "
        "your patients."
    )
    defaults = {"trees": 150, "min_leaf": 2, "rounds": 60, "depth": 3}
    fast_params = {"trees": 30, "rounds": 12}
    space = {"min_leaf": Choice((1, 2, 4)), "depth": Choice((2, 3, 4))}
    tuning_budget = 12
    supports_panel_curve = True

    def fit(
        self, design: DesignMatrix, params: Params, seed: int, on_epoch: EpochCallback = None
    ) -> ModelArrays:
        return fit_blend(design, params, seed).state

    def fit_and_cross_score(
        self, design: DesignMatrix, params: Params, seed: int, on_epoch: EpochCallback = None
    ) -> tuple[ModelArrays, Floats]:
        return fit_blend(design, params, seed)[:2]

    def score(self, state: ModelArrays, x: Floats) -> Floats:
        return score_blend(state, x)

    def check(self, state: ModelArrays, column_count: int) -> None:
        hinges = get_validated_array(state, "bent", [None])
        pairs = get_validated_array(state, "pairs", [None, 2])
        get_validated_array(state, "knots", [len(hinges)])
        get_validated_array(state, "coefficients", [column_count + len(hinges) + len(pairs) + 1])
        get_validated_array(state, "weights", [len(MEMBERS) + 1])
        get_validated_array(state, "bayes_line", [2])
        NaiveBayes().check(get_member_arrays(state, "bayes"), column_count)
        for indices in (hinges, pairs):
            if indices.dtype.kind != "i" or ((indices < 0) | (indices >= column_count)).any():
                raise RiskSwarmError("The model file is damaged: it names columns that it lacks.")
        for name in TREE_MEMBERS:
            check_trees(get_member_arrays(state, name), column_count)
