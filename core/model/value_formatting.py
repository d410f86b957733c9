"""Format observed and imputed predictor values for display."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..data.column import Column
from .preprocessing import Preprocessor
from .profile import QUANTILE_LEVELS, FeatureProfile

_GRID_LEVELS = np.linspace(0, 1, 201)


def format_number(value: float) -> str:
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:z.6g}"


def format_column_number(column: Column, value: float) -> str:
    """A calculated value has more digits than its sources justify, so it is rounded."""
    return format_number(float(f"{value:.4g}") if column.expression and value % 1 else value)


def format_value(column: Column, value: float) -> str:
    if column.kind == "category":
        return column.get_value_label(column.categories[int(value)])
    return f"{format_column_number(column, value)} {column.unit}".rstrip()


def format_mode(
    column: Column, profile: FeatureProfile, reference: FeatureProfile | None = None
) -> str:
    """Format the modal category of `reference` with its proportion, such as "Male (68%)"."""
    code = int(np.argmax((reference or profile).proportions or profile.proportions))
    return f"{format_value(column, code)} ({profile.proportions[code]:.0%})"


def describe_distribution(column: Column, profile: FeatureProfile, value: float) -> str:
    """Describe the training patients: their interquartile range, or the frequency of `value`."""
    if profile.quantiles:
        low, high = profile.quantiles[5], profile.quantiles[15]
        prefix = "Middle half" if low < high else "Most"
        start = f"{format_column_number(column, low)} to " if low < high else ""
        return f"{prefix}: {start}{format_value(column, high)}"
    if np.isnan(value) or not profile.proportions:
        return ""
    proportion = profile.proportions[int(value)]
    percent = "Under 1%" if 0 < proportion < 0.01 else f"{proportion:.0%}"
    return f"{percent} the same"


def format_reference_values(
    predictors: Sequence[Column], profiles: Sequence[FeatureProfile], preprocessor: Preprocessor
) -> list[str]:
    """Format the value that the model imputes for each predictor when all are missing."""
    if not preprocessor.imputes_mean:
        return list(map(format_value, predictors, preprocessor.fill_values, strict=True))
    means = _compute_unscaled_means(profiles, preprocessor)
    return [
        format_mode(column, profile) if profile.proportions else format_value(column, mean)
        for column, profile, mean in zip(predictors, profiles, means, strict=True)
    ]


def _compute_unscaled_means(
    profiles: Sequence[FeatureProfile], preprocessor: Preprocessor
) -> Floats:
    """Map `scaled_means` back to the original units by interpolating the transform."""
    numeric_indices = [index for index, profile in enumerate(profiles) if profile.quantiles]
    grid = np.tile(preprocessor.fill_values, (len(_GRID_LEVELS), 1))
    for index in numeric_indices:
        grid[:, index] = np.interp(_GRID_LEVELS, QUANTILE_LEVELS, profiles[index].quantiles)
    scaled, means = preprocessor.transform(grid), preprocessor.fill_values.copy()
    for index, column in zip(
        numeric_indices, np.searchsorted(preprocessor.feature_indices, numeric_indices), strict=True
    ):
        exact = np.interp(preprocessor.scaled_means[column], scaled[:, column], grid[:, index])
        spread = np.ptp(grid[20:-20, index]) or abs(exact) or 1.0  # Sets the precision.
        means[index] = round(float(exact), 1 - int(np.floor(np.log10(spread))))
    return means
