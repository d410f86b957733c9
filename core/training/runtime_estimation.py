"""Estimate a study's runtime from the timings that `python -m benchmarks.pace` records."""

import json
from collections.abc import Sequence
from functools import cache, partial
from math import ceil, prod
from pathlib import Path
from timeit import repeat
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..classifiers import get_classifier
from ..classifiers.networks.network import Network
from ..classifiers.space import Choice
from ..data.cohort import Cohort
from ..data.dataset import Dataset
from ..execution.parallel import ExecutionConfig
from ..execution.progress import StageSeconds
from ..model.config import TrainingConfig
from ..model.preprocessing import FeatureEncoding
from .panels import MAX_PANEL_COUNT, MAX_PANEL_ROWS
from .selection import get_screening_limit

TYPICAL_SELECTED_FRACTION = 0.6
FAST_FIT_COST = 0.3  # The fraction of a full fit's cost, for a classifier with `fast_params`.
# An optimizer's initial trials all miss the cache; later trials miss at this rate.
UNCACHED_TRIAL_COUNT, CACHE_MISS_RATE = 60, 0.35
DISTINCT_VALUE_COUNT = 60  # Per hyperparameter, after rounding to two significant digits.
# In multiples of a calibrated logistic fit.
BASELINE_COST, SHRINKAGE_COST, INTERVAL_COST, EVIDENCE_COST = 4.0, 1.5, 15.0, 20.0
# Optimizer, cache and reference projection overhead, in logistic subset evaluations on 250 rows.
CANDIDATE_OVERHEAD = 0.3
TORCH_IMPORT_COST = 12_000  # In probe units; incurred once per process.


def estimate_study_seconds(
    cohort: Cohort, config: TrainingConfig, execution: ExecutionConfig
) -> float:
    stages, process_count = estimate_stage_seconds(cohort.dataset, config), execution.process_count
    round_count = ceil((config.outer_fold_count + 1) / process_count)
    is_network = isinstance(get_classifier(config.classifier), Network)
    import_seconds = TORCH_IMPORT_COST * measure_probe_seconds() if is_network else 0.0
    return import_seconds + round_count * stages.per_model + stages.intervals + stages.evidence


def estimate_stage_seconds(dataset: Dataset, config: TrainingConfig) -> StageSeconds:
    classifier, name = get_classifier(config.classifier), config.classifier
    row_count, feature_count = dataset.values.shape
    train_count = row_count * (1 - 1 / config.outer_fold_count)
    sample = dataset.take_rows(np.arange(0, row_count, row_count // 500 + 1))
    column_count = len(FeatureEncoding.from_dataset(sample).feature_indices)
    estimate_logistic_fit = partial(estimate_operation_seconds, "logistic", "fit")
    fit = BASELINE_COST * estimate_logistic_fit(train_count, column_count)
    select, tune, panels, selected_count = 0.0, 0.0, 0.0, float(column_count)
    if config.selector != "none":
        screened_count = min(feature_count, get_screening_limit(config))
        max_count = config.panel_size or config.max_features or screened_count
        selected_count = min(TYPICAL_SELECTED_FRACTION * screened_count, max_count)
        selected_count *= column_count / feature_count
        select = _estimate_selection_seconds(
            dataset, config, train_count, screened_count, column_count
        )
        shrinkage_rows, panel_rows = min(train_count, 4000), min(train_count, MAX_PANEL_ROWS)
        fit += SHRINKAGE_COST * estimate_logistic_fit(shrinkage_rows, column_count)
        if classifier.supports_panel_curve:
            panel = estimate_operation_seconds(name, "fit", panel_rows, selected_count)
            panel *= FAST_FIT_COST if classifier.fast_params else 1
            shrinkage = SHRINKAGE_COST * estimate_logistic_fit(shrinkage_rows, selected_count)
            panels = min(feature_count, MAX_PANEL_COUNT) * (panel + shrinkage)
    if config.tuner != "none":
        tune = _estimate_tuning_seconds(dataset, config, train_count, selected_count)
    fit += estimate_operation_seconds(name, "fit", train_count, selected_count)
    evidence = EVIDENCE_COST * estimate_logistic_fit(min(row_count, ROW_COUNTS[-1]), selected_count)
    intervals = INTERVAL_COST * estimate_logistic_fit(row_count, column_count)
    return StageSeconds(select, tune, fit, panels, intervals, evidence)


def _estimate_selection_seconds(
    dataset: Dataset,
    config: TrainingConfig,
    train_count: float,
    screened_count: int,
    column_count: int,
) -> float:
    scorer = get_classifier(config.scoring_classifier)
    row_count = min(train_count, dataset.get_subsample_size(scorer.max_search_rows))
    subset_seconds = estimate_operation_seconds("logistic", "subset", 250, screened_count)
    overhead = config.budget * CANDIDATE_OVERHEAD * subset_seconds
    if config.selection_loss == "reference":
        fit_seconds = estimate_operation_seconds(scorer.name, "fit", row_count, column_count)
        return overhead + 0.6 * fit_seconds
    # A converged optimizer repeats candidates, more often in fewer dimensions.
    miss_rate = 1.0 if config.selector == "random" else min(0.7, screened_count / 40)
    candidate_count = min(config.budget * miss_rate + 20, 2.0**screened_count)
    screened_columns = column_count * screened_count / len(dataset.is_category)
    unit_seconds = estimate_operation_seconds(scorer.name, "subset", row_count, screened_columns)
    return overhead + candidate_count * unit_seconds * config.inner_fold_count / 5


def _estimate_tuning_seconds(
    dataset: Dataset, config: TrainingConfig, train_count: float, selected_count: float
) -> float:
    classifier = get_classifier(config.classifier)
    tuned = [dimension for key, dimension in classifier.space.items() if key not in config.params]
    if not tuned:
        return 0.0
    distinct_count = prod(
        len(dimension.options) if isinstance(dimension, Choice) else DISTINCT_VALUE_COUNT
        for dimension in tuned
    )
    row_count = min(train_count, dataset.get_subsample_size(classifier.max_search_rows))
    unit_seconds = estimate_operation_seconds(classifier.name, "setting", row_count, selected_count)
    budget = config.tuning_budget
    later_count = 0 if config.tuner == "random" else max(0, budget - UNCACHED_TRIAL_COUNT)
    return min(budget - (1 - CACHE_MISS_RATE) * later_count, distinct_count) * unit_seconds


TIMINGS_PATH = Path(__file__).with_name("pace.json")
ROW_COUNTS, COLUMN_COUNTS = (250, 1000, 4000, 20_000), (8, 40, 200)
MEASURED_SHAPES = [(rows, COLUMN_COUNTS[0]) for rows in ROW_COUNTS] + [
    (ROW_COUNTS[0], columns) for columns in COLUMN_COUNTS[1:]
]
FALLBACK_CLASSIFIER = "forest"

# A calibrated fit, or scoring one subset or parameter set on five inner folds.
type Operation = Literal["fit", "subset", "setting"]


def estimate_operation_seconds(
    classifier: str, operation: Operation, row_count: float, column_count: float
) -> float:
    """Single-core seconds on the local machine."""
    timings = _load_timings()
    base_cost, *other_costs = timings.get(classifier, timings[FALLBACK_CLASSIFIER])[operation]
    row_costs, column_costs = other_costs[: len(ROW_COUNTS) - 1], other_costs[len(ROW_COUNTS) - 1 :]
    is_sampled = operation in ("subset", "setting")
    max_rows = get_classifier(classifier).max_search_rows if is_sampled else np.inf
    row_counts = np.minimum(ROW_COUNTS, max_rows)
    by_rows = _interpolate_power_law(row_count, row_counts, [base_cost, *row_costs], exponent=1)
    # Wide tables are compacted, subsampled or rotated, so cost is sublinear in columns.
    by_columns = _interpolate_power_law(
        column_count, COLUMN_COUNTS, [base_cost, *column_costs], exponent=0.5
    )
    return by_rows * by_columns / base_cost * measure_probe_seconds()


def _interpolate_power_law(
    size: float, sizes: Floats | Sequence[int], costs: ArrayLike, exponent: float
) -> float:
    """Interpolate log-log between `sizes`; extrapolate above them with `exponent`."""
    interpolated = np.exp(np.interp(np.log(size), np.log(sizes), np.log(costs)))
    below_ratio, above_ratio = min(1, size / sizes[0]), max(1, size / sizes[-1])
    return float(interpolated * below_ratio**0.5 * above_ratio**exponent)


@cache
def measure_probe_seconds() -> float:
    """Time a fixed microbenchmark. Stored timings are multiples of this probe unit."""
    # Short arrays: on longer ones NumPy releases the GIL, and throughput varies by CPU.
    values = np.linspace(0, 1, 100)
    return float(np.median(repeat(lambda: (values * values + 1).sum(), number=50, repeat=100)))


@cache
def _load_timings() -> dict[str, dict[str, list[float]]]:
    return json.loads(TIMINGS_PATH.read_text(encoding="utf-8"))
