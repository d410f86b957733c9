"""Statistics of weighted rows, in which a row of weight k counts as k rows."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats


def compute_mean(values: Floats, weights: Floats) -> Floats:
    # Unlike a matrix product, this sums in the order of `values.mean`, so unit weights are exact.
    return (values.T * weights).T.sum(axis=0) / weights.sum()


def compute_variance(values: Floats, weights: Floats) -> Floats:
    return compute_mean(np.square(values - compute_mean(values, weights)), weights)


def compute_quantiles(values: Floats, weights: Floats, quantiles: ArrayLike) -> Floats:
    """With integer weights, `np.quantile(values.repeat(weights, 0), quantiles, 0)`.

    The sorted rows occupy intervals as long as their weights, and a quantile is the mean value over
    a window of length 1. If the mean weight is below 1, the weights are first scaled to mean 1.
    """
    if (weights == 1).all():
        return np.quantile(values, np.asarray(quantiles), axis=0)
    weights = weights / min(1.0, weights[weights > 0].mean())
    order = np.argsort(values, axis=0)
    sorted_values = np.take_along_axis(values, order, axis=0)
    ends = weights[order].cumsum(axis=0)

    def compute_window_mean(start: float) -> Floats:
        overlaps = np.diff((ends - start).clip(0, 1), axis=0, prepend=0)
        # Offsets from a value in the window keep the result exact where the window is constant.
        origin = np.take_along_axis(sorted_values, overlaps.argmax(axis=0, keepdims=True), axis=0)
        return origin[0] + (overlaps * (sorted_values - origin)).sum(axis=0)

    starts = np.asarray(quantiles) * (weights.sum() - 1)
    results = np.array([compute_window_mean(start) for start in starts.flat])
    return results.reshape(starts.shape + values.shape[1:])


def count_rows_for_weight(weights: Floats, total: float) -> int:
    """The most rows that can be needed, in any order, to accumulate a weight of `total`."""
    return min(len(weights), int(np.searchsorted(np.sort(weights).cumsum(), total)) + 1)


def truncate_weights(weights: Floats, total: float) -> Floats:
    """The first `total` units of weight along the last axis; later weights become 0."""
    return np.clip(total - (weights.cumsum(axis=-1) - weights), 0, weights)
