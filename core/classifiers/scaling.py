"""Standardisation inside classifiers whose constants assume it, regardless of preprocessing."""

import numpy as np

from ..arrays import Bools, Floats
from ..weighted import compute_mean, compute_variance
from .base import ModelArrays, get_validated_array

MAX_Z_SCORE = 5.0  # In standard deviations; an outlier must not dominate a kernel or gradient.


def find_binary_columns(x: Floats) -> Bools:
    return ((x == x.min(axis=0)) | (x == x.max(axis=0))).all(axis=0)


def fit_scaler(x: Floats, weights: Floats) -> ModelArrays:
    """Binary columns are scaled by half their range, so that a rare level is not inflated."""
    std = np.sqrt(compute_variance(x, weights))
    scale = np.where(find_binary_columns(x), np.ptp(x, axis=0) / 2, std)
    inverse_scale = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 1e-12)
    return {"centre": compute_mean(x, weights), "gain": inverse_scale}


def apply_scaler(state: ModelArrays, x: Floats) -> Floats:
    return np.clip((x - state["centre"]) * state["gain"], -MAX_Z_SCORE, MAX_Z_SCORE)


def check_scaler(state: ModelArrays, column_count: int) -> None:
    get_validated_array(state, "centre", (column_count,))
    get_validated_array(state, "gain", (column_count,))
