"""Score a subset by how closely it approximates a reference model with every predictor.

This follows projection-predictive selection. The reference's log-odds are far less noisy than the
outcomes, so a long search has little noise to overfit, and a predictor that only the trees can use
still counts.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.linalg.lapack import dposv

from ..arrays import Bools, Floats, Ints, expit
from ..classifiers.base import DesignMatrix, Params
from ..classifiers.ensemble.basis_expansion import fit_expansion
from ..classifiers.ensemble.blend import fit_blend, score_blend
from ..classifiers.linear.ridge import score_linear
from ..classifiers.linear.stepwise import cross_score_stepwise, fit_stepwise
from ..weighted import compute_mean
from .objective import SubsetLoss
from .screening import (
    MAX_NARROW_COLUMNS,
    SCREENING_SIZES,
    compute_log_loss_gain,
    compute_ridge_importance,
    select_screening_size,
)

MAX_ENSEMBLE_SIZE = {"trees": 50, "rounds": 16}
MIN_WEIGHT = 0.002
# The projection's ridge penalty. It decreases when most risks are near 0 or 1; otherwise large
# log-odds would cause every predictor to be selected.
RIDGE_PENALTY, PENALTY_EXPONENT = 40.0, 0.6
SPARSE_PENALTY = 1e-3  # A stepwise model has no noise to smooth: its own predictors reproduce it.
SPARSE_MARGIN = 3.0  # In summed out-of-fold log loss.


@dataclass(frozen=True)
class ReferenceModel:
    design: DesignMatrix
    log_odds: Floats
    importance: Floats  # (predictors,)
    log_loss_gain: float  # Out of fold, relative to the null model.
    screening_size: int = SCREENING_SIZES[0]  # The number of predictors to search.
    is_sparse: bool = False  # Whether a stepwise model replaced the blend.

    @staticmethod
    def fit(design: DesignMatrix, params: Params, seed: int) -> ReferenceModel:
        x, target = design.x, design.target
        capped = {key: min(params[key], size) for key, size in MAX_ENSEMBLE_SIZE.items()}
        blend = fit_blend(design, {**params, **capped}, seed)
        tree_importance = np.bincount(design.feature_indices, blend.importance)
        importance = compute_ridge_importance(design) + tree_importance / (
            tree_importance.sum() or 1.0
        )
        gain = compute_log_loss_gain(target, blend.out_of_fold)
        if x.shape[1] > MAX_NARROW_COLUMNS:
            # Every member of the blend spreads a few strong effects over many chance ones.
            sparse_gain = compute_log_loss_gain(
                target, cross_score_stepwise(x, target, blend.test_masks)
            )
            if target.total_weight * (sparse_gain - gain) > SPARSE_MARGIN:
                log_odds = score_linear(fit_stepwise(x, target), x)
                return ReferenceModel(design, log_odds, importance, sparse_gain, is_sparse=True)
        screening_size = select_screening_size(design, blend.test_masks)
        # Trees memorise their training rows, which makes uninformative predictors look useful.
        log_odds = (score_blend(blend.state, x) + blend.out_of_fold) / 2
        return ReferenceModel(design, log_odds, importance, gain, screening_size)

    def make_subset_loss(self, feature_indices: Ints) -> SubsetLoss:
        """Return the fraction of the explained log loss that each subset loses.

        It is 0 for all of `feature_indices` and 1 for none, in a second-order approximation.
        """
        design = self.design.take_columns(np.isin(self.design.feature_indices, feature_indices))
        risk = expit(self.log_odds)
        sample_weight, total_weight = design.sample_weight, design.target.total_weight
        weights = np.maximum(risk * (1 - risk), MIN_WEIGHT) * sample_weight
        centered = design.x - compute_mean(design.x, sample_weight)
        root_weights = np.sqrt(sample_weight)
        linear_fit = (
            centered
            @ np.linalg.lstsq(centered * root_weights[:, None], self.log_odds * root_weights)[0]
        )
        terms = fit_expansion(design.x, self.log_odds - linear_fit, sample_weight)
        term_features = np.searchsorted(feature_indices, design.feature_indices)[
            terms.get_source_columns(len(design.feature_indices))
        ]
        # Only top-ranked predictors keep their nonlinear terms, which bounds each solve's size.
        ranks = np.argsort(np.argsort(-self.importance[feature_indices], kind="stable"))
        is_kept = (ranks[term_features] < SCREENING_SIZES[0]).all(axis=1)
        is_kept[: design.x.shape[1]] = True
        term_features = term_features[is_kept]
        matrix = np.column_stack([terms.transform(design.x)[:, is_kept], self.log_odds])
        matrix = (matrix - np.average(matrix, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
        products = matrix.T @ matrix
        penalty = RIDGE_PENALTY * float(weights.sum() / total_weight) ** PENALTY_EXPONENT
        if self.is_sparse:
            penalty = SPARSE_PENALTY
        gram = products[:-1, :-1] + penalty * np.eye(len(term_features))
        moments = products[:-1, -1]

        def compute_gain(mask: Bools) -> float:
            used = np.flatnonzero(mask[term_features].all(axis=1))
            coefficients = dposv(gram[used][:, used], moments[used])[1]
            # The penalty is excluded from the loss: a redundant copy of a predictor halves it.
            return coefficients @ (moments[used] + penalty * coefficients)

        full_gain = compute_gain(np.ones(len(feature_indices), dtype=bool)) or 1.0
        return lambda masks: 1 - np.array([compute_gain(mask) for mask in masks]) / full_gain
