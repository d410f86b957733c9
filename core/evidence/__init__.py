"""Performance metrics with confidence intervals, computed from held-out predictions."""

lazy from .predictions import HeldOutPredictions
lazy from .results import BASELINE_NAME, Estimate, Evidence, Instability, describe_baseline

__all__ = [
    "BASELINE_NAME",
    "Estimate",
    "Evidence",
    "HeldOutPredictions",
    "Instability",
    "describe_baseline",
]
