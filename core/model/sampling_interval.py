"""The interval of a format 1 model: the spread of its bootstrap refits."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Z_95, Floats, logit
from .pipeline import FittedPipeline, make_interval


def compute_t_multiplier(dof: int) -> float:
    """Student's t 97.5th percentile by Fisher's series, which avoids importing SciPy."""
    first = (Z_95**3 + Z_95) / 4
    second = (5 * Z_95**5 + 16 * Z_95**3 + 3 * Z_95) / 96
    third = (3 * Z_95**7 + 19 * Z_95**5 + 17 * Z_95**3 - 15 * Z_95) / 384
    fourth = (79 * Z_95**9 + 776 * Z_95**7 + 1482 * Z_95**5 - 1920 * Z_95**3 - 945 * Z_95) / 92160
    return Z_95 + (first + (second + (third + fourth / dof) / dof) / dof) / dof


def predict_sampling_interval(
    pipeline: FittedPipeline, refits: Sequence[FittedPipeline], values: Floats
) -> Floats:
    """Return shape (3, rows): the risk and its bounds, which are symmetric in log-odds."""
    margin = np.full(len(values), np.nan)
    if len(refits) > 1:
        log_odds = [logit(refit.predict_risk(values)) for refit in refits]
        margin = compute_t_multiplier(len(refits) - 1) * np.std(log_odds, axis=0, ddof=1)
    return make_interval(pipeline.predict_risk(values), margin, margin)
