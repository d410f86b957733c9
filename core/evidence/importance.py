"""Permutation importance: the decrease in held-out AUC when a predictor is permuted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from .discrimination import compute_delong, compute_placements
from .intervals import compute_wald_interval, make_estimate
from .predictions import HeldOutPredictions
from .results import Estimate

MAX_PERMUTATIONS = 5


@dataclass(frozen=True)
class FoldModel:
    selected_indices: Ints
    predict_risk: Callable[[Floats], Floats]  # Takes the selected columns.


def compute_permutation_importance(
    predictions: HeldOutPredictions,
    values: Floats,
    models: Sequence[FoldModel],
    feature_indices: Sequence[int],
    permutation_count: int,
) -> list[Estimate]:
    """Rescore each fold's held-out rows with its model, permuting one predictor at a time.

    A fold that did not select the predictor contributes 0, so this evaluates the procedure.
    """
    rng, target = np.random.default_rng(0), predictions.target
    permuted_risk = np.tile(predictions.risk, (len(feature_indices), permutation_count, 1))
    for fold, model in enumerate(models):
        rows = np.flatnonzero((predictions.folds == fold) & (target.sample_weight > 0))
        used_indices = np.flatnonzero(np.isin(feature_indices, model.selected_indices))
        if not len(rows) or not len(used_indices):
            continue
        fold_values = values[np.ix_(rows, model.selected_indices)]
        permuted = np.tile(fold_values, (len(used_indices), permutation_count, 1, 1))
        for block, index in zip(permuted, used_indices.tolist(), strict=True):
            column = model.selected_indices.tolist().index(feature_indices[index])
            block[:, :, column] = rng.permuted(block[:, :, column], axis=1)
        risk = model.predict_risk(permuted.reshape(-1, len(model.selected_indices)))
        cells = np.ix_(used_indices, np.arange(permutation_count), rows)
        permuted_risk[cells] = risk.reshape(permuted.shape[:3])

    bootstrap = predictions.make_bootstrap()
    original = compute_placements(target, predictions.risk)
    decreases = (
        original - np.mean([compute_placements(target, risk) for risk in repeats], axis=0)
        for repeats in permuted_risk
    )
    return [
        make_estimate(compute_wald_interval(*compute_delong(target, decrease, bootstrap)))
        for decrease in decreases
    ]
