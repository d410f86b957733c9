"""Imputation, scaling and one-hot encoding, fitted on training rows only."""

from copy import replace
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..classifiers.base import ModelArrays, get_validated_array, get_validated_weights
from ..data.dataset import Dataset
from ..errors import RiskSwarmError
from ..weighted import (
    compute_mean,
    compute_quantiles,
    compute_variance,
    count_rows_for_weight,
    truncate_weights,
)
from .config import PreprocessingConfig

# In `levels`, these mark a numeric column and a missingness indicator. Others are category codes.
NUMERIC_LEVEL, MISSING_LEVEL = -1, -2
SKEWNESS_THRESHOLD = 1.0
SOFT_CLIP_LIMIT = 4.0  # In standard deviations; the asymptote of soft clipping.
NEIGHBOUR_COUNT = 5
MAX_DONORS = 2000
# `Preprocessor` field -> array key in a model file.
_ARRAY_KEYS = {
    "fill_values": "fill",
    "donors": "donors",
    "feature_indices": "owner",
    "levels": "level",
    "log_offset": "log_offset",
    "centre": "centre",
    "scale": "scale",
    "inverse_clip_limit": "softness",
    "scaled_means": "average",
}


@dataclass(frozen=True)
class FeatureEncoding:
    """Maps design columns to predictors. Fits that share an encoding can be batched."""

    feature_indices: Ints
    levels: Ints

    @staticmethod
    def from_dataset(dataset: Dataset) -> FeatureEncoding:
        levels = [[NUMERIC_LEVEL]] * len(dataset.is_category)
        for feature_index in np.flatnonzero(dataset.is_category):
            codes = dataset.values[:, feature_index]
            observed_codes = np.unique(codes[~np.isnan(codes)]).astype(int).tolist() or [0]
            levels[feature_index] = (
                observed_codes[1:] if len(observed_codes) == 2 else observed_codes
            )
        feature_indices = np.repeat(
            np.arange(len(levels)), [len(feature_levels) for feature_levels in levels]
        )
        return FeatureEncoding(feature_indices, np.concatenate(levels).astype(np.intp))

    def add_missing_indicators(self, feature_indices: Ints) -> FeatureEncoding:
        ends = self.feature_indices.searchsorted(feature_indices, side="right")
        return FeatureEncoding(
            np.insert(self.feature_indices, ends, feature_indices),
            np.insert(self.levels, ends, MISSING_LEVEL),
        )


@dataclass(frozen=True)
class Preprocessor:
    fill_values: Floats  # (predictors,); the median, or the mode of a category.
    donors: Floats  # (patients, predictors); empty without nearest-neighbour imputation.
    feature_indices: Ints  # (columns,), as are the fields below.
    levels: Ints
    log_offset: Floats  # 0 where the column is not log-transformed.
    centre: Floats
    scale: Floats
    inverse_clip_limit: Floats  # 1 / SOFT_CLIP_LIMIT for soft-clipped columns, else 0.
    scaled_means: Floats  # Replaces missing values after scaling; empty if `impute` is used.
    donor_weights: Floats | None = None  # (patients,); None for unit weights.

    @property
    def imputes_mean(self) -> bool:
        """Whether missing values are replaced by the column mean after scaling."""
        return len(self.scaled_means) > 0

    @property
    def stores_training_rows(self) -> bool:
        return len(self.donors) > 0

    @property
    def features_with_missing_indicator(self) -> Ints:
        return self.feature_indices[self.levels == MISSING_LEVEL]

    def impute(self, values: Floats) -> Floats:
        if self.stores_training_rows:
            weights = (
                np.ones(len(self.donors)) if self.donor_weights is None else self.donor_weights
            )
            return _impute_from_neighbours(
                values, self.donors, weights, self.feature_indices[self.levels != NUMERIC_LEVEL]
            )
        return np.where(np.isnan(values), self.fill_values, values)

    def transform(self, values: Floats, was_missing: Bools | None = None) -> Floats:
        """`was_missing` marks the cells of `values` that are draws instead of observations."""
        is_missing = np.isnan(values)
        x = _encode_columns(
            self.impute(values),
            is_missing if was_missing is None else was_missing,
            self.feature_indices,
            self.levels,
        )
        z = (_apply_log(x, self.log_offset) - self.centre) / self.scale
        z /= np.sqrt(1 + np.square(z * self.inverse_clip_limit))
        if not self.imputes_mean:
            return z
        is_imputed = is_missing[:, self.feature_indices] & (self.levels != MISSING_LEVEL)
        return np.where(is_imputed, self.scaled_means, z)

    def to_arrays(self) -> ModelArrays:
        arrays = {key: getattr(self, name) for name, key in _ARRAY_KEYS.items()}
        if self.donor_weights is not None:
            arrays["donor_weights"] = self.donor_weights
        return arrays

    @staticmethod
    def from_arrays(arrays: ModelArrays, feature_count: int) -> Preprocessor:
        feature_indices = get_validated_array(arrays, "owner", [None])
        shapes: dict[str, list[int | None]] = {
            "fill": [feature_count],
            "donors": [None, feature_count],
            "average": [None],
        }
        validated = {
            name: get_validated_array(arrays, key, shapes.get(key, [len(feature_indices)]))
            for name, key in _ARRAY_KEYS.items()
        }
        if (
            feature_indices.dtype.kind != "i"
            or not np.array_equal(np.unique(feature_indices), np.arange(feature_count))
            or len(validated["scaled_means"]) not in (0, len(feature_indices))
            or (validated["scale"] <= 0).any()
            or (validated["log_offset"] < 0).any()
        ):
            raise RiskSwarmError("The model file is damaged: its scaling does not fit its inputs.")
        donor_weights = get_validated_weights(arrays, "donor_weights", len(validated["donors"]))
        return Preprocessor(**validated, donor_weights=donor_weights)


def fit_preprocessor(
    dataset: Dataset, preprocessing: PreprocessingConfig, encoding: FeatureEncoding
) -> Preprocessor:
    fill_values, weights = _compute_fill_values(dataset), dataset.target.sample_weight
    imputed = np.where(np.isnan(dataset.values), fill_values, dataset.values)
    is_missing = np.isnan(dataset.values)
    x = _encode_columns(imputed, is_missing, encoding.feature_indices, encoding.levels)
    is_number = encoding.levels == NUMERIC_LEVEL
    soft_clip = preprocessing.scaling == "tamed"
    log_offset = _compute_log_offsets(x, weights) * is_number if soft_clip else np.zeros(x.shape[1])
    x = _apply_log(x, log_offset)
    low, high = x.min(axis=0), x.max(axis=0)
    if preprocessing.scaling == "min-max":
        centre, scale = low, high - low
    else:
        unit = _compute_magnitudes(x)
        centre = unit * compute_mean(x / unit, weights)
        scale = unit * np.sqrt(compute_variance(x / unit, weights))
    if soft_clip:
        # Binary columns get a fixed scale, so a rare indicator is shrunk rather than inflated.
        is_binary = ((x == low) | (x == high)).all(axis=0)
        scale = np.where(is_binary, (high - low) / 2, scale)
    donor_indices = np.arange(0, len(imputed), -(-len(imputed) // MAX_DONORS))
    if not preprocessing.neighbour_imputation:
        donor_indices = donor_indices[:0]
    preprocessor = Preprocessor(
        fill_values=fill_values,
        donors=imputed[donor_indices],
        feature_indices=encoding.feature_indices,
        levels=encoding.levels,
        log_offset=log_offset,
        centre=centre,
        scale=np.where(high > low, scale, 1.0),
        inverse_clip_limit=is_number * (soft_clip / SOFT_CLIP_LIMIT),
        scaled_means=np.empty(0),
        donor_weights=dataset.target.take_rows(donor_indices).optional_weight,
    )
    if not preprocessing.imputes_mean:
        return preprocessor
    observed_weights = ~is_missing[:, encoding.feature_indices] * weights[:, None]
    total = (preprocessor.transform(imputed) * observed_weights).sum(axis=0)
    total_weight = observed_weights.sum(axis=0)
    return replace(preprocessor, scaled_means=total / np.where(total_weight > 0, total_weight, 1))


def _compute_fill_values(dataset: Dataset) -> Floats:
    is_observed, weights = ~np.isnan(dataset.values), dataset.target.sample_weight
    observed_counts = np.count_nonzero(is_observed, axis=0)
    # NaNs sort last. This is many times faster than nanmedian on a wide table.
    sorted_values = np.sort(dataset.values, axis=0)
    middle = np.stack([(observed_counts - 1) // 2, observed_counts // 2])
    fill_values = np.nan_to_num(np.take_along_axis(sorted_values, middle, axis=0).mean(axis=0))
    needs_weights = dataset.is_category | dataset.target.is_weighted
    for index in np.flatnonzero(needs_weights & (observed_counts > 0)):
        rows = is_observed[:, index]
        values = dataset.values[:, index][rows]
        if dataset.is_category[index]:
            fill_values[index] = np.bincount(values.astype(np.intp), weights[rows]).argmax()
        else:
            fill_values[index] = compute_quantiles(values, weights[rows], 0.5)
    return fill_values


def _encode_columns(
    values: Floats, is_missing: Bools, feature_indices: Ints, levels: Ints
) -> Floats:
    x = values[:, feature_indices]
    x = np.where(levels == NUMERIC_LEVEL, x, x == levels)
    x[:, levels == MISSING_LEVEL] = is_missing[:, feature_indices[levels == MISSING_LEVEL]]
    return x


def _compute_magnitudes(x: Floats) -> Floats:
    """A power of 2 for each column. Dividing by it is exact, and keeps squares in range."""
    return np.ldexp(0.5, np.frexp(np.abs(x).max(axis=0))[1])


def _compute_log_offsets(x: Floats, weights: Floats) -> Floats:
    """Return a positive pre-log offset for each skewed, non-negative column, otherwise 0."""
    scaled = x / _compute_magnitudes(x)
    deviation = scaled - compute_mean(scaled, weights)
    squared = np.square(deviation)
    third_moment = compute_mean(squared * deviation, weights)
    skewed = third_moment > SKEWNESS_THRESHOLD * compute_mean(squared, weights) ** 1.5
    low = x.min(axis=0)
    min_positive = np.where(x > 0, x, np.inf).min(axis=0)
    offset = np.where(low > 0, 0.01 * low, min_positive)
    return np.where(skewed & (low >= 0) & np.isfinite(offset), offset, 0.0)


def _apply_log(x: Floats, log_offset: Floats) -> Floats:
    is_logged = log_offset > 0
    x[:, is_logged] = np.log(np.maximum(x[:, is_logged], 0) + log_offset[is_logged])
    return x


def _impute_from_neighbours(
    values: Floats, donors: Floats, weights: Floats, category_indices: Ints
) -> Floats:
    """Impute from the nearest NEIGHBOUR_COUNT units of donor weight, by observed values."""
    low, span = donors.min(axis=0), np.ptp(donors, axis=0)
    span[span == 0] = 1
    scaled_donors = (donors - low) / span
    imputed = values.copy()
    incomplete = np.flatnonzero(np.isnan(values).any(axis=1))
    candidate_count = count_rows_for_weight(weights, NEIGHBOUR_COUNT)
    for rows in np.array_split(incomplete, 1 + len(incomplete) * candidate_count // 5000):
        observed = ~np.isnan(values[rows])
        scaled = np.nan_to_num((values[rows] - low) / span)
        distance = observed @ np.square(scaled_donors).T - 2 * scaled @ scaled_donors.T
        indices = np.argsort(distance.round(9), axis=1, kind="stable")[:, :candidate_count]
        nearest, votes = donors[indices], truncate_weights(weights[indices], NEIGHBOUR_COUNT)
        estimates = (nearest * votes[..., None]).sum(axis=1) / votes.sum(axis=1, keepdims=True)
        for index in np.unique(category_indices):
            estimates[:, index] = _compute_row_modes(nearest[..., index], votes)
        imputed[rows] = np.where(observed, values[rows], estimates)
    return imputed


def _compute_row_modes(codes: Floats, weights: Floats) -> Floats:
    """Each row's code with the highest total weight; a tie goes to the leftmost."""
    levels, level_indices = np.unique(codes, return_inverse=True)
    row_indices = np.arange(len(codes))
    bins = level_indices + len(levels) * row_indices[:, None]
    totals = np.bincount(bins.ravel(), weights.ravel())[bins]
    return codes[row_indices, totals.argmax(axis=1)]
