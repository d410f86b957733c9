"""Marginal distribution of each predictor in the training data, without patient rows."""

import numpy as np
from msgspec import Struct, field

from ..arrays import Floats
from ..data.column import Column

QUANTILE_LEVELS = np.linspace(0, 1, 21)


class FeatureProfile(Struct, frozen=True):
    missing_fraction: float = field(name="missing")
    # At QUANTILE_LEVELS. Empty if categorical or all missing.
    quantiles: list[float] = field(name="quantiles")
    # Per category, among observed values. Empty if numeric.
    proportions: list[float] = field(name="shares")

    @property
    def median(self) -> float:
        return self.quantiles[len(self.quantiles) // 2]

    @property
    def value_range(self) -> tuple[float, float]:
        return (self.quantiles[0], self.quantiles[-1]) if self.quantiles else (-np.inf, np.inf)

    def matches_column(self, column: Column) -> bool:
        if column.kind == "category":
            return not self.quantiles and len(self.proportions) in (0, len(column.categories))
        is_complete = len(self.quantiles) in (0, len(QUANTILE_LEVELS))
        return column.kind == "number" and is_complete and not self.proportions

    def get_distribution(self) -> tuple[Floats, Floats]:
        """Return (values, probabilities), a discrete approximation of the distribution."""
        if self.proportions:
            observed_codes = np.flatnonzero(self.proportions)
            return observed_codes.astype(float), np.array(self.proportions)[observed_codes]
        decile_midpoints = np.array(self.quantiles[1::2] or [np.nan])
        return decile_midpoints, np.full(len(decile_midpoints), 1 / len(decile_midpoints))


def compute_profile(
    column: Column, values: Floats, sample_weight: Floats | None = None
) -> FeatureProfile:
    all_weights = np.ones(len(values)) if sample_weight is None else sample_weight
    is_observed = ~np.isnan(values) & (all_weights > 0)
    observed, weights = values[is_observed], all_weights[is_observed]
    missing_fraction = float(all_weights[~is_observed].sum() / all_weights.sum())
    if len(observed) == 0:
        return FeatureProfile(missing_fraction, [], [])
    if column.kind == "category":
        counts = np.bincount(observed.astype(np.intp), weights, len(column.categories))
        return FeatureProfile(missing_fraction, [], (counts / counts.sum()).tolist())
    # Observed values, not interpolated ones, so that a count of vessels is never 0.5.
    if (weights == 1).all():
        quantiles = np.quantile(observed, QUANTILE_LEVELS, method="nearest")
    else:
        quantiles = np.quantile(observed, QUANTILE_LEVELS, method="inverted_cdf", weights=weights)
    return FeatureProfile(missing_fraction, quantiles.tolist(), [])


def compute_distance(reference: FeatureProfile, current: FeatureProfile) -> float:
    """Kolmogorov-Smirnov distance if numeric; total variation distance if categorical."""
    if reference.proportions and current.proportions:
        return float(np.abs(np.subtract(reference.proportions, current.proportions)).sum() / 2)
    if not (reference.quantiles and current.quantiles):
        return 0.0
    points = reference.quantiles + current.quantiles
    first, second = (
        np.searchsorted(p.quantiles, points, side="right") for p in (reference, current)
    )
    return float(np.abs(first - second).max() / len(reference.quantiles))
