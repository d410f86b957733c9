"""The naive Bayes member. Its errors differ from the other members', which helps on small data."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Bools, Floats
from ...weighted import compute_mean, compute_variance
from ..base import DesignMatrix, ModelArrays
from ..linear.ridge import fit_ridge
from ..naive_bayes import NaiveBayes, compute_gaussian_terms

VARIANCE_POOLING = 0.15  # The weight of the pooled variance in each class's variance.
# Correlated predictors inflate the score, so log-odds beyond this are compressed.
COMPRESSION_SCALE = 3.0


def fit_bayes(design: DesignMatrix, calibration: Floats) -> ModelArrays:
    """`calibration` is the slope and intercept that calibrate the compressed score.

    Unlike the `naive-bayes` classifier, it models binary columns as Gaussian too. That weights a
    rare level more than the other members do, and improves the blend.
    """
    pooled_variance = compute_variance(design.x, design.sample_weight) + 1e-3

    def fit_class_terms(label: int) -> Floats:
        in_class = design.y == label
        rows = design.take_rows(in_class) if in_class.any() else design
        class_variance = compute_variance(rows.x, rows.sample_weight)
        variance = (1 - VARIANCE_POOLING) * class_variance + VARIANCE_POOLING * pooled_variance
        return compute_gaussian_terms(compute_mean(rows.x, rows.sample_weight), variance)

    return {
        "terms": fit_class_terms(1) - fit_class_terms(0),
        "prior": np.zeros(1),
        "line": calibration,
    }


def score_bayes(state: ModelArrays, x: Floats) -> Floats:
    slope, intercept = state["line"]
    return intercept + slope * np.arcsinh(NaiveBayes().score(state, x) / COMPRESSION_SCALE)


def fit_bayes_cv(design: DesignMatrix, test_masks: Sequence[Bools]) -> tuple[ModelArrays, Floats]:
    """The fitted member and its out-of-fold log-odds."""
    scores = np.empty(len(design.y))
    for test in test_masks:
        scores[test] = score_bayes(
            fit_bayes(design.take_rows(~test), np.array([1, 0])), design.x[test]
        )
    calibration = fit_ridge(scores[:, None], design.target, 0.1)
    calibration[0] = max(calibration[0], 0)
    return fit_bayes(design, calibration), calibration[0] * scores + calibration[1]
