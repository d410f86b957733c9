"""Ridge logistic regression."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Bools, Floats
from ..base import (
    Classifier,
    DesignMatrix,
    EpochCallback,
    ModelArrays,
    Params,
    Scorer,
    Split,
    get_validated_array,
)
from ..space import Log
from .newton import fit_logistic
from .ridge import fit_ridge, score_linear
from .subset_solver import MAX_COLUMNS, SubsetSolver


class Logistic(Classifier):
    """`penalty` is scikit-learn's 1/C. The state's `coefficients` end with the intercept."""

    name = "logistic"
    label = "Logistic regression"
    summary = "Adds up a weight for each predictor, like most published clinical scores."
    defaults = {"penalty": 1.0}
    space = {"penalty": Log(0.01, 1000)}
    supports_panel_curve = True

    def fit(
        self, design: DesignMatrix, params: Params, seed: int, on_epoch: EpochCallback = None
    ) -> ModelArrays:
        return {"coefficients": fit_ridge(design.x, design.target, float(params["penalty"]))}

    def score(self, state: ModelArrays, x: Floats) -> Floats:
        return x @ state["coefficients"][:-1] + state["coefficients"][-1]

    def check(self, state: ModelArrays, column_count: int) -> None:
        get_validated_array(state, "coefficients", [column_count + 1])

    def scorer(self, splits: Sequence[Split], seed: int) -> Scorer:
        use_solver = splits[0].train.x.shape[1] <= MAX_COLUMNS
        solver = SubsetSolver(splits) if use_solver else None
        score_serially = super().scorer(splits, seed)

        def score_batch(masks: Bools, params: Sequence[Params]) -> Floats:
            penalties = np.array([candidate["penalty"] for candidate in params], dtype=float)
            if masks.all():  # Tuning. The subset solver converges slowly at weak penalties.
                return np.hstack([_score_penalties(split, penalties) for split in splits])
            return (
                solver.score_subsets(masks, penalties) if solver else score_serially(masks, params)
            )

        return score_batch


def _score_penalties(split: Split, penalties: Floats) -> Floats:
    x, target = split.train.x, split.train.target
    coefficients = fit_logistic(x, target, penalties[:, None].repeat(x.shape[1], axis=1))
    return score_linear(coefficients, split.test.x)
