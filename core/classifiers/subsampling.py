"""Subsampling of the training rows that k-nearest neighbours and kernel machines store."""

import numpy as np

from ..data.splitting import sample_stratified_indices
from .base import DesignMatrix

# Prediction time is linear in the stored rows, and the kernel matrix is quadratic.
MAX_STORED_ROWS = 4000


def subsample_design(
    design: DesignMatrix, seed: int, max_rows: int = MAX_STORED_ROWS
) -> DesignMatrix:
    """At most `max_rows` rows, shuffled so that tie-breaking is independent of row order."""
    rng = np.random.default_rng(seed)
    row_indices = np.arange(len(design.target))  # No rows are held out, so groups can be ignored.
    indices = sample_stratified_indices(design.target, row_indices, max_rows, rng)
    return design.take_rows(rng.permutation(indices)[:max_rows])
