"""Model-agnostic explanation of one prediction: Shapley values and what-if curves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from .marginalization import NODE_RANKS
from .profile import FeatureProfile, compute_profile
from .risk_model import RiskModel

CURVE_POINTS = 25
# The Shapley sample shrinks as the model grows, to bound the latency of one explanation.
MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS = 1000, 2000
MIN_PATH_COUNT = 20
_MAX_OPERATIONS = 3e8  # Scored rows times operations per row.
_OPERATIONS_PER_COLUMN = 4000  # A network applies its parameters at every input column.


@dataclass(frozen=True)
class WhatIfCurve:
    """The risk as one predictor varies with the others fixed."""

    values: Floats
    risks: Floats


@dataclass(frozen=True)
class MissingValueImpact:
    """The range of risks over the plausible values of a missing predictor."""

    feature_index: int
    min_risk: float
    max_risk: float
    risk_std: float  # Weighted by the predictor's distribution.


@dataclass(frozen=True)
class Explanation:
    imputed_values: Floats  # A missing value stays NaN unless one value stands in for it.
    # Per predictor; the model's `average_risk` + their sum + `residual` is the patient's risk.
    contributions: Floats
    # The mean risk over independent marginals minus `average_risk`. Profiles store no correlations,
    # so no predictor can be credited with it. It includes any shift by recalibration.
    residual: float
    what_if_curves: list[WhatIfCurve]
    missing_impacts: list[MissingValueImpact]  # Sorted by descending `risk_std`.


def explain_prediction(model: RiskModel, values: Floats) -> Explanation:
    """`values` is one row, shape (predictors,). All perturbed rows are scored in one batch."""
    preprocessor = model.pipeline.preprocessor
    keeps_missing = model.pipeline.marginalizer or preprocessor.imputes_mean
    imputed = values if keeps_missing else preprocessor.impute(values[None])[0]
    paths, ranks = _sample_paths(model, imputed)
    grids = [
        _make_curve_grid(profile, value)
        for profile, value in zip(model.profiles, imputed, strict=True)
    ]
    distributions = _list_missing_distributions(model, values)
    variants = [
        paths.reshape(-1, len(values)),
        *(_vary_feature(imputed, i, grid) for i, grid in enumerate(grids)),
        *(_vary_feature(imputed, i, candidates) for i, (candidates, _) in distributions.items()),
    ]
    offsets = np.cumsum([len(rows) for rows in variants])[:-1]
    path_risks, *other_risks = np.split(
        model.pipeline.predict_risk(np.concatenate(variants)), offsets
    )
    impacts = [
        _compute_missing_impact(i, risks, probabilities)
        for (i, (_, probabilities)), risks in zip(
            distributions.items(), other_risks[len(grids) :], strict=True
        )
    ]
    path_risks = path_risks.reshape(paths.shape[:2])
    contributions = np.take_along_axis(np.diff(path_risks), ranks, axis=1).mean(axis=0)
    return Explanation(
        imputed_values=imputed,
        contributions=np.where(np.isnan(imputed), 0.0, contributions),
        residual=float(path_risks[:, 0].mean()) - model.average_risk,
        what_if_curves=list(map(WhatIfCurve, grids, other_risks[: len(grids)], strict=True)),
        missing_impacts=sorted(impacts, key=lambda impact: -impact.risk_std),
    )


def round_to_total(values: Sequence[float], total: int) -> list[int]:
    """Round to integers that sum to `total`, by the largest remainder method."""
    floors = np.floor(values)
    floors[np.argsort(floors - values, kind="stable")[: max(0, total - int(floors.sum()))]] += 1
    return floors.astype(int).tolist()


def _list_missing_distributions(
    model: RiskModel, values: Floats
) -> dict[int, tuple[Floats, Floats]]:
    """Each missing predictor's (values, probabilities), given the observed ones if possible."""
    profiles = {int(i): model.profiles[i] for i in np.flatnonzero(np.isnan(values))}
    if profiles and (marginalizer := model.pipeline.marginalizer):
        draws = marginalizer.distribution.sample_rows(values[None])[0]
        profiles = {i: compute_profile(model.predictors[i], draws[:, i]) for i in profiles}
    return {i: profile.get_distribution() for i, profile in profiles.items()}


def _sample_paths(model: RiskModel, patient: Floats) -> tuple[Floats, Ints]:
    """Sample paths that turn a background row into `patient`, one predictor per step.

    Returns rows of shape (paths, predictors + 1, predictors), and the step at which each predictor
    changes, of shape (paths, predictors). A path's increments telescope, so the sum of the Shapley
    values is exact for any sample size. Each order is also used reversed, to cut the variance.
    """
    pipeline, feature_count, rng = model.pipeline, len(patient), np.random.default_rng(0)
    parameter_count = sum(array.size for array in pipeline.state.values())
    column_count = len(pipeline.preprocessor.feature_indices)
    operations_per_row = parameter_count + _OPERATIONS_PER_COLUMN * column_count
    row_count = np.clip(_MAX_OPERATIONS / operations_per_row, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS)
    if pipeline.marginalizer and np.isnan(patient).any():
        row_count /= len(NODE_RANKS) / 2  # Each row is scored at every node.
    pair_count = max(MIN_PATH_COUNT, int(row_count) // (feature_count + 1)) // 2
    background = np.column_stack(
        [rng.permutation(_sample_stratified(profile, 2 * pair_count)) for profile in model.profiles]
    )
    # A value that stays unknown, or that no training patient had, contributes nothing.
    background = np.where(np.isnan(patient) | np.isnan(background), patient, background)
    ranks = rng.permuted(np.tile(np.arange(feature_count), (pair_count, 1)), axis=1)
    ranks = np.concatenate([ranks, feature_count - 1 - ranks])
    is_changed = ranks[:, None] < np.arange(feature_count + 1)[:, None]
    return np.where(is_changed, patient, background[:, None]), ranks


def _sample_stratified(profile: FeatureProfile, count: int) -> Floats:
    """Return the marginal distribution's quantiles at `count` evenly spaced levels."""
    values, probabilities = profile.get_distribution()
    return values[np.searchsorted(probabilities.cumsum(), (np.arange(count) + 0.5) / count)]


def _make_curve_grid(profile: FeatureProfile, value: float) -> Floats:
    observed = [] if np.isnan(value) else [value]
    if not profile.quantiles:
        return np.union1d(np.flatnonzero(profile.proportions or [1]), observed).astype(float)
    low, high = profile.value_range
    is_integer = all(float(quantile).is_integer() for quantile in profile.quantiles)
    grid = np.linspace(low, high, CURVE_POINTS)
    return np.union1d(grid.round() if is_integer else grid, observed)


def _vary_feature(patient: Floats, feature_index: int, candidates: Floats) -> Floats:
    rows = np.tile(patient, (len(candidates), 1))
    rows[:, feature_index] = candidates
    return rows


def _compute_missing_impact(
    feature_index: int, risks: Floats, probabilities: Floats
) -> MissingValueImpact:
    risk_std = np.sqrt(probabilities @ np.square(risks - probabilities @ risks))
    return MissingValueImpact(
        feature_index, float(risks.min()), float(risks.max()), float(risk_std)
    )
