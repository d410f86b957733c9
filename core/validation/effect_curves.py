"""Effect curves: a reference patient's risk as one predictor varies."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..data.cohort import Cohort
from ..data.column import Column
from ..evidence.intervals import make_curve
from ..evidence.results import EffectCurve
from ..evidence.subgroups import MIN_REPORTABLE_SIZE, compute_round_step
from ..training.development import DevelopmentResult
from ..weighted import compute_quantiles

MIN_GRID_STEPS = 10
MAX_CATEGORIES = 8


def compute_effect_curves(
    cohort: Cohort, final_model: DevelopmentResult, feature_indices: Sequence[int]
) -> list[EffectCurve]:
    weight = cohort.target.sample_weight
    grids = {
        index: _make_value_grid(cohort.predictors[index], cohort.dataset.values[:, index], weight)
        for index in feature_indices
    }
    grids = {index: grid for index, grid in grids.items() if len(grid) > 1}
    if not grids:
        return []
    reference_row = final_model.pipeline.preprocessor.fill_values
    blocks = [
        np.where(final_model.selected_indices == index, grid[:, None], reference_row)
        for index, grid in grids.items()
    ]
    values = np.vstack(blocks)
    estimates = final_model.pipeline.predict_interval(values)
    ends = np.cumsum([len(grid) for grid in grids.values()])

    effects = []
    for (index, grid), curve in zip(grids.items(), np.split(estimates, ends[:-1], 1), strict=True):
        column = cohort.predictors[index]
        categories = [column.categories[int(code)] for code in grid] if column.categories else []
        labels = [column.get_value_label(category) for category in categories]
        effects.append(EffectCurve(column.title, column.unit, make_curve(grid, curve), labels))
    return effects


def _make_value_grid(column: Column, values: Floats, weight: Floats) -> Floats:
    """Frequent categories, or a round grid over the central 95%, exposing no patient's value."""
    is_observed = ~np.isnan(values) & (weight > 0)
    observed = values[is_observed]
    levels, counts = np.unique(observed, return_counts=True)
    if column.categories or len(levels) <= 2:
        most_frequent = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
        return np.sort(levels[most_frequent[counts[most_frequent] >= MIN_REPORTABLE_SIZE]])
    low, high = compute_quantiles(observed, weight[is_observed], [0.025, 0.975])
    if low == high:
        return np.empty(0)
    step = compute_round_step((high - low) / MIN_GRID_STEPS)
    if (levels == levels.round()).all():
        step = max(step, 1.0)
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
