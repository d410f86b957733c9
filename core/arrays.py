"""Array types, and the arithmetic of risks and log-odds."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.intp]
type Bools = NDArray[np.bool_]

# Risks are clipped here: no clinical dataset supports an estimate below 1 in 10,000.
MIN_RISK = 1e-4
Z_95 = 1.959963984540054  # The normal quantile for a two-sided 95% interval.


# SciPy has both, but importing it would double the time to score one patient.
def expit(log_odds: ArrayLike) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * np.asarray(log_odds))


def logit(risk: ArrayLike) -> Floats:
    clipped = np.clip(np.asarray(risk), MIN_RISK, 1 - MIN_RISK)
    return np.log(clipped / (1 - clipped))


def softplus(log_odds: Floats) -> Floats:
    """log(1 + exp(log_odds)). Several times faster than `np.logaddexp`."""
    return np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))


def log_loss(y: Ints, log_odds: Floats, sample_weight: Floats | None = None) -> Floats:
    """The weighted mean log loss along the last axis."""
    losses = softplus(log_odds * (1 - 2 * y))
    if sample_weight is None:
        return losses.mean(axis=-1)
    losses *= sample_weight
    return losses.sum(axis=-1) / sample_weight.sum()
