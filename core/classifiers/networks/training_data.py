"""One network's training data: scaled rows, early-stopping split and hyperparameters."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...arrays import Ints
from ...data.splitting import assign_folds, sample_stratified_indices
from ...data.target import Target
from ..base import DesignMatrix, ModelArrays, Params
from ..scaling import apply_scaler, fit_scaler

MAX_SEQUENCE_LENGTH = 24  # Above this, adjacent predictors share a position.
VALIDATION_FOLDS = 7  # One fold is the early-stopping split.
MAX_VALIDATION_ROWS = 1000
MAX_ELEMENTS = 4_000_000  # Larger inputs are subsampled, to no fewer than MIN_ROWS.
MIN_ROWS = 2000


@dataclass(frozen=True)
class NetworkTrainingData:
    x: NDArray[np.float32]  # (rows, columns), standardised.
    target: Target
    training: Ints
    validation: Ints
    scaler: ModelArrays
    position: Ints  # (columns,); each column's index in the sequence.
    params: Params


def prepare_training_data(design: DesignMatrix, params: Params, seed: int) -> NetworkTrainingData:
    rng = np.random.default_rng(seed)
    max_rows = max(MAX_ELEMENTS // design.x.shape[1], MIN_ROWS)
    indices = sample_stratified_indices(design.target, design.groups, max_rows, rng)
    design = design.take_rows(indices)
    fold_count = max(VALIDATION_FOLDS, len(design.y) // MAX_VALIDATION_ROWS)
    is_validation = assign_folds(design.target, design.groups, fold_count, rng) == 0
    scaler = fit_scaler(design.x, design.sample_weight)
    x = apply_scaler(scaler, design.x).astype(np.float32)
    training = np.flatnonzero(is_validation if is_validation.all() else ~is_validation)
    validation, position = np.flatnonzero(is_validation), assign_positions(design.feature_indices)
    return NetworkTrainingData(x, design.target, training, validation, scaler, position, params)


def assign_positions(feature_indices: Ints) -> Ints:
    predictors, rank = np.unique(feature_indices, return_inverse=True)
    return rank * min(len(predictors), MAX_SEQUENCE_LENGTH) // len(predictors)
