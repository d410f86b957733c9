"""Row filters of the published recipes, applied to training rows only."""

import numpy as np

from ..arrays import Bools, Floats
from ..data.dataset import Dataset
from ..data.target import Target
from ..model.config import PreprocessingConfig
from ..model.preprocessing import FeatureEncoding, fit_preprocessor
from ..weighted import compute_quantiles

MAX_INCOMPLETE_FRACTION = 0.2
RESIDUAL_CUTOFF = 3.0
MAX_OUTLIER_FRACTION = 0.05
MAD_TO_STD = 1.4826


def filter_rows(dataset: Dataset, preprocessing: PreprocessingConfig) -> Dataset:
    if preprocessing.complete_cases:
        is_complete = np.isnan(dataset.values).sum(axis=1) == 0
        # Checked per class, so that the filter cannot remove the minority class.
        strata, weights = dataset.target.get_strata(), dataset.target.sample_weight
        incomplete_weights = np.bincount(strata, weights * ~is_complete)
        if (incomplete_weights <= MAX_INCOMPLETE_FRACTION * np.bincount(strata, weights)).all():
            dataset = dataset.take_rows(is_complete)
    if preprocessing.residual_filter:
        encoding = FeatureEncoding.from_dataset(dataset)
        x = fit_preprocessor(dataset, preprocessing, encoding).transform(dataset.values)
        dataset = dataset.take_rows(~find_outliers(x, dataset.target))
    return dataset


def find_outliers(
    x: Floats,
    target: Target,
    cutoff: float = RESIDUAL_CUTOFF,
    max_fraction: float = MAX_OUTLIER_FRACTION,
) -> Bools:
    """Mask of extreme median studentized residuals, at most `max_fraction` of each class."""
    y, weights = target.get_strata(), target.sample_weight
    root_weights = np.sqrt(weights)[:, None]
    design = np.column_stack([x, np.ones(len(y))]) * root_weights
    basis, singular_values, _ = np.linalg.svd(design, full_matrices=False)
    basis = basis[:, singular_values > 1e-10 * singular_values[0]] / root_weights
    residual = y - basis @ (basis.T @ (weights * y))
    leverage = np.square(basis).sum(axis=1)

    def compute_deviations(values: Floats) -> Floats:
        return np.abs(values - compute_quantiles(values, weights, 0.5))

    scale = MAD_TO_STD * compute_quantiles(compute_deviations(residual), weights, 0.5)
    is_outlier = np.zeros(len(y), dtype=bool)
    if scale < 1e-9:
        return is_outlier
    studentized = residual / (scale * np.sqrt(np.maximum(1 - leverage, 1e-9)))
    distance = compute_deviations(studentized)
    for label in (0, 1):
        indices = np.flatnonzero(y == label)
        ranked = indices[np.argsort(-distance[indices], kind="stable")]
        cumulative_weights = weights[ranked].cumsum()
        extreme = ranked[cumulative_weights <= max_fraction * cumulative_weights[-1:]]
        is_outlier[extreme] = distance[extreme] > cutoff
    return is_outlier
