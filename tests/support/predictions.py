import numpy as np

from core.data.target import make_target
from core.evidence.predictions import HeldOutPredictions


def make_predictions(labels, risk, threshold=0.5, sample_weight=None):
    """Held-out predictions with one row per patient."""
    row_count = len(labels)
    return HeldOutPredictions(
        make_target(labels, sample_weight),
        np.asarray(risk),
        groups=np.arange(row_count),
        thresholds={"balanced": np.full(row_count, threshold)},
    )
