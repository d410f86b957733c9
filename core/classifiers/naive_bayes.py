"""Naive Bayes: Gaussian for continuous columns, Bernoulli for binary columns."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..arrays import Bools, Floats
from ..weighted import compute_mean, compute_variance
from .base import (
    Classifier,
    DesignMatrix,
    EpochCallback,
    ModelArrays,
    Params,
    Scorer,
    Split,
    get_validated_array,
)
from .batch_scoring import make_grouped_scorer
from .scaling import find_binary_columns
from .space import Log


class NaiveBayes(Classifier):
    """`smoothing` is the fraction of a column's variance that is added to each class's variance.

    Each column's log-likelihood ratio is a quadratic in its value, so the state is `terms`
    (3, columns), from the constant to the square, and the `prior` log-odds.
    """

    name = "naive-bayes"
    label = "Naive Bayes"
    summary = "Weighs the evidence from each predictor separately, then multiplies it together."
    defaults = {"smoothing": 0.01}
    space = {"smoothing": Log(0.001, 10)}
    supports_panel_curve = True
    requires_score_shrinkage = True  # Correlated predictors inflate the score.

    def fit(
        self, design: DesignMatrix, params: Params, seed: int, on_epoch: EpochCallback = None
    ) -> ModelArrays:
        x, is_event, weights = design.x, design.target.is_event, design.sample_weight
        low, high = x.min(axis=0), x.max(axis=0)
        varies = high > low
        added_variance = np.where(varies, params["smoothing"] * compute_variance(x, weights), 1)
        # A Gaussian would give a rare binary level a near-zero variance, and so an extreme weight.
        is_binary = find_binary_columns(x)

        def fit_class_terms(in_class: Bools) -> Floats:
            # A resample can lack a class; the score is then the prior.
            rows = in_class if in_class.any() else ~in_class
            class_x, class_weights = x[rows], weights[rows]
            variance = compute_variance(class_x, class_weights) + added_variance
            gaussian = compute_gaussian_terms(compute_mean(class_x, class_weights), variance)
            frequency = (class_weights @ (class_x == high) + 1) / (class_weights.sum() + 2)
            slope = np.log(frequency / (1 - frequency)) / np.where(varies, high - low, 1)
            bernoulli = np.array([np.log(1 - frequency) - slope * low, slope, np.zeros_like(slope)])
            return np.where(is_binary, bernoulli, gaussian) * varies

        return {
            "terms": fit_class_terms(is_event) - fit_class_terms(~is_event),
            "prior": np.log([(weights[is_event].sum() or 0.5) / (weights[~is_event].sum() or 0.5)]),
        }

    def score(self, state: ModelArrays, x: Floats) -> Floats:
        return state["prior"] + _compute_log_ratios(state, x).sum(axis=1)

    def check(self, state: ModelArrays, column_count: int) -> None:
        get_validated_array(state, "terms", [3, column_count])
        get_validated_array(state, "prior", [1])

    def scorer(self, splits: Sequence[Split], seed: int) -> Scorer:
        """Columns are independent, so any subset's score is a sum over one shared matrix."""

        @lru_cache(maxsize=1)
        def precompute_terms(smoothing: float) -> tuple[Floats, Floats]:
            fits = [(self.fit(s.train, {"smoothing": smoothing}, seed), s.test.x) for s in splits]
            priors = np.concatenate([state["prior"].repeat(len(x)) for state, x in fits])
            return priors, np.concatenate([_compute_log_ratios(state, x) for state, x in fits]).T

        def score_masks(masks: Bools, params: Params) -> Floats:
            priors, log_ratios = precompute_terms(params["smoothing"])
            return priors + masks.astype(float) @ log_ratios

        return make_grouped_scorer(score_masks)


def compute_gaussian_terms(mean: Floats, variance: Floats) -> Floats:
    """(3, columns): a normal log density as a quadratic, up to a constant."""
    terms = [-(mean**2) - variance * np.log(variance), 2 * mean, -np.ones_like(mean)]
    return np.array(terms) / (2 * variance)


def _compute_log_ratios(state: ModelArrays, x: Floats) -> Floats:
    constant, linear, quadratic = state["terms"]
    return constant + x * (linear + x * quadratic)
