"""The base class of the tree classifiers, random forest and gradient boosting."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Bools, Floats
from ..base import Classifier, DesignMatrix, EpochCallback, ModelArrays, Params, Scorer, Split
from ..batch_scoring import make_threaded_scorer
from ..space import Choice, Log
from .builder import fit_boosting, fit_forest, vote_to_log_odds
from .node_arrays import check_trees, sum_trees


class TreeModel(Classifier):
    max_search_rows = 1000
    # Below this many matrix elements Python overhead dominates, so threads contend for the GIL.
    min_threaded_size = 5000

    def score(self, state: ModelArrays, x: Floats) -> Floats:
        return sum_trees(state, x)

    def check(self, state: ModelArrays, column_count: int) -> None:
        check_trees(state, column_count)

    def scorer(self, splits: Sequence[Split], seed: int) -> Scorer:
        score_serially = super().scorer(splits, seed)
        if splits[0].train.x.size < self.min_threaded_size:
            return score_serially

        def score_candidate(mask: Bools, params: Params) -> Floats:
            return score_serially(mask[np.newaxis], [params])[0]

        return make_threaded_scorer(score_candidate)


class Boosting(TreeModel):
    """Friedman (2002)."""

    name = "boosting"
    label = "Gradient boosting"
    summary = "Builds small decision trees in turn, each correcting the mistakes of the last."
    defaults = {"trees": 100, "depth": 3, "min_leaf": 5, "learning_rate": 0.06, "row_share": 0.5}
    space = {
        "depth": Choice((1, 2, 3, 4)),
        "min_leaf": Choice((2, 5, 10, 20)),
        "learning_rate": Log(0.02, 0.3),
    }
    surrogate_classifier = "logistic"
    min_threaded_size = 1500
    tuning_budget = 40

    def fit(
        self, design: DesignMatrix, params: Params, seed: int, on_epoch: EpochCallback = None
    ) -> ModelArrays:
        return fit_boosting(
            design.x,
            design.target,
            seed,
            tree_count=int(params["trees"]),
            max_depth=int(params["depth"]),
            min_samples_leaf=int(params["min_leaf"]),
            learning_rate=params["learning_rate"],
            subsample=params["row_share"],
        )


# A hundred trees cannot resolve a risk below 1 in 200.
_VOTE_SMOOTHING = 0.005


class Forest(TreeModel):
    """Breiman (2001). `column_share` is the fraction sampled per split; 0 means √columns."""

    name = "forest"
    label = "Random forest"
    summary = "Averages many decision trees, each grown on a different sample of the patients."
    defaults = {"trees": 100, "min_leaf": 3, "column_share": 0}
    space = {"min_leaf": Choice((1, 2, 3, 5, 10, 20)), "column_share": Choice((0.1, 0, 0.5))}
    surrogate_classifier = "logistic"
    tuning_budget = 40

    def fit(
        self, design: DesignMatrix, params: Params, seed: int, on_epoch: EpochCallback = None
    ) -> ModelArrays:
        return fit_forest(
            design.x,
            design.target,
            seed,
            tree_count=int(params["trees"]),
            min_samples_leaf=int(params["min_leaf"]),
            feature_fraction=float(params["column_share"]),
        )

    def score(self, state: ModelArrays, x: Floats) -> Floats:
        return vote_to_log_odds(super().score(state, x), _VOTE_SMOOTHING)
