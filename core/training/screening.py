"""Predictor ranking and screening, and shrinkage for the optimism of feature selection."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats, Ints, logit
from ..classifiers.base import DesignMatrix
from ..classifiers.linear.newton import fit_logistic
from ..classifiers.linear.platt_scaling import MIN_SLOPE, fit_platt_scaling
from ..classifiers.linear.ridge import fit_ridge, fit_ridge_cv, score_linear
from ..classifiers.linear.stepwise import fit_stepwise
from ..data.splitting import make_test_masks
from ..data.target import Target
from ..weighted import compute_mean, compute_variance

RIDGE_PENALTY = 5.0
OPTIMISM_PENALTIES = (1.0, 20.0)
# Above this many columns, ridge coefficients can hide a few strong predictors among chance ones.
MAX_NARROW_COLUMNS = 40
SCREENING_SIZES = (60, 120, 240, 480)
SCREENING_TOLERANCE = 0.02  # The fraction of the ridge's out-of-fold gain that screening may lose.
SIGNIFICANT_GAIN = 6.0  # In summed log loss; smaller differences between models can be chance.


def compute_ridge_importance(design: DesignMatrix) -> Floats:
    """Normalized coefficient norm per predictor, from a strongly penalized logistic model.

    In a wide table, predictors that pass the chance-corrected stepwise test rank first.
    """
    std = np.sqrt(compute_variance(design.x, design.sample_weight))
    x = (design.x - compute_mean(design.x, design.sample_weight)) / np.where(std > 0, std, 1)
    importance = _compute_norms(design, fit_ridge(x, design.target, RIDGE_PENALTY + x.shape[1] / 2))
    importance /= importance.sum() or 1.0
    return importance + _find_significant_features(design)


def select_screening_size(design: DesignMatrix, test_masks: Sequence[Bools]) -> int:
    """The first of SCREENING_SIZES whose top-ranked predictors keep the ridge's gain."""
    if design.feature_indices.max() < SCREENING_SIZES[0]:
        return SCREENING_SIZES[0]
    folds = fit_ridge_cv(design.x, design.target, test_masks).fold_coefficients
    sizes = np.array(SCREENING_SIZES)
    scores = np.empty((len(sizes), len(design.target)))
    for coefficients, test_mask in zip(folds, test_masks, strict=True):
        ranks = np.argsort(np.argsort(-_compute_norms(design, coefficients), kind="stable"))
        is_kept = ranks[design.feature_indices] < sizes[:, None]
        scores[:, test_mask] = (is_kept * coefficients[:-1]) @ design.x[test_mask].T
    gains = np.array([compute_log_loss_gain(design.target, row) for row in scores])
    tolerance = max(
        SCREENING_TOLERANCE * gains.max(), SIGNIFICANT_GAIN / design.target.total_weight
    )
    return int(sizes[np.argmax(gains >= gains.max() - tolerance)])


def _find_significant_features(design: DesignMatrix) -> Bools:
    """(predictors,); those that pass the stepwise test. A narrow table is not tested."""
    if design.x.shape[1] <= MAX_NARROW_COLUMNS:
        return np.zeros(design.feature_indices.max() + 1, dtype=bool)
    return _compute_norms(design, fit_stepwise(design.x, design.target)) > 0


def _compute_norms(design: DesignMatrix, coefficients: Floats) -> Floats:
    """(predictors,); `coefficients` has one entry per column, then the intercept."""
    return np.sqrt(np.bincount(design.feature_indices, np.square(coefficients[:-1])))


class RankingCache:
    """Caches importance rankings by test mask, because panels reuse the same folds."""

    def __init__(self, design: DesignMatrix) -> None:
        self.design = design
        self._rankings: dict[bytes, Ints] = {}

    @cached_property
    def is_significant(self) -> Bools:
        return _find_significant_features(self.design)

    def get_training_ranking(self, test_mask: Bools) -> Ints:
        if (key := test_mask.tobytes()) not in self._rankings:
            self._rankings[key] = np.argsort(
                -compute_ridge_importance(self.design.take_rows(~test_mask)), kind="stable"
            )
        return self._rankings[key]


def estimate_shrinkage(
    rankings: RankingCache,
    selected_indices: Ints,
    apparent_gain: float,
    full_gain: float,
    rng: np.random.Generator,
) -> float:
    """Return the log-odds factor that corrects for choosing `selected_indices` on these rows.

    `apparent_gain` is the model's out-of-fold log loss reduction, and `full_gain` the same
    classifier's with every predictor, or infinity if unknown. Optimism is estimated by reselecting
    as many predictors in each fold. The ridge ranking is a surrogate for the search, which
    would take five times as long to repeat.
    """
    design = rankings.design
    has_signal = design.target.total_weight * full_gain > SIGNIFICANT_GAIN
    if has_signal and rankings.is_significant[selected_indices].all():
        return 1.0  # The stepwise test has already allowed for the number of candidates.
    fixed_scores, reselected_scores = np.empty((2, len(OPTIMISM_PENALTIES), len(design.target)))
    for test_mask in make_test_masks(design.target, design.groups, 5, rng):
        ranked = rankings.get_training_ranking(test_mask)[: len(selected_indices)]
        for scores, indices in ((fixed_scores, selected_indices), (reselected_scores, ranked)):
            x = design.x[:, np.isin(design.feature_indices, indices)]
            penalties = np.outer(OPTIMISM_PENALTIES, np.ones(x.shape[1]))
            coefficients = fit_logistic(
                x[~test_mask], design.target.take_rows(~test_mask), penalties
            )
            scores[:, test_mask] = score_linear(coefficients, x[test_mask])
    optimistic, unbiased = (
        np.array([compute_log_loss_gain(design.target, row) for row in scores])
        for scores in (fixed_scores, reselected_scores)
    )
    corrected_gain = min(
        apparent_gain - (optimistic - unbiased).max(), max(full_gain, unbiased.max())
    )
    # The gain is quadratic in the calibration slope.
    return float(np.sqrt(np.clip(corrected_gain / (apparent_gain or 1.0), MIN_SLOPE**2, 1)))


def compute_log_loss_gain(target: Target, scores: Floats) -> float:
    """The log loss reduction of the calibrated `scores` relative to the null model."""
    intercept, slope = fit_platt_scaling(target, scores)
    null_scores = np.full(len(target), logit(target.event_rate))
    null_loss, loss = target.compute_log_loss(np.array([null_scores, intercept + slope * scores]))
    return max(0.0, float(null_loss - loss))
