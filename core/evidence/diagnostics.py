"""Classifier-specific diagnostics on held-out rows: layer metrics and attention weights."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import Bools, Floats
from .calibration import compute_squared_errors
from .discrimination import estimate_auc, make_roc_curve
from .intervals import compute_percentile_interval, divide_or_nan, make_estimate
from .predictions import HeldOutPredictions
from .results import Estimate, LayerMetrics, MeanAttention


def evaluate_layers(
    predictions: HeldOutPredictions, outputs: Mapping[str, Floats]
) -> list[LayerMetrics]:
    """A tuned grid drops layers in some folds; those outputs are NaN and are excluded."""
    layers = []
    for name, output in outputs.items():
        is_scored = ~np.isnan(output)
        scored, output = predictions.take_rows(is_scored), output[is_scored]
        target, bootstrap = scored.target, scored.make_bootstrap()
        mean_squared_errors = bootstrap.resample_means(compute_squared_errors(target, output))
        rmse = make_estimate(np.sqrt(compute_percentile_interval(mean_squared_errors)))
        auc = estimate_auc(target, output, bootstrap)
        layers.append(LayerMetrics(name, rmse, auc, make_roc_curve(target, output)))
    return layers


def estimate_mean_attention(
    predictions: HeldOutPredictions, attention: Floats, titles: Sequence[str]
) -> list[MeanAttention]:
    """`attention` has shape (rows, predictors)."""
    bootstrap, is_event = predictions.make_bootstrap(), predictions.target.is_event

    def estimate_mean(values: Floats, in_class: Bools) -> Estimate:
        sums = bootstrap.resample_sums(values * in_class), bootstrap.resample_sums(in_class)
        return make_estimate(compute_percentile_interval(divide_or_nan(*sums)))

    return [
        MeanAttention(title, estimate_mean(values, is_event), estimate_mean(values, ~is_event))
        for title, values in zip(titles, attention.T, strict=True)
    ]
