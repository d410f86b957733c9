"""Validate several training configs on the same folds, with paired differences."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from time import perf_counter

import numpy as np

from ..classifiers import get_classifier
from ..data.cohort import Cohort
from ..errors import RiskSwarmError
from ..evidence.comparators import estimate_paired_differences
from ..evidence.discrimination import make_roc_curve
from ..evidence.evaluation import compute_metrics
from ..evidence.intervals import make_count, make_curve
from ..evidence.predictions import HeldOutPredictions
from ..evidence.results import BASELINE_NAME, Count, Curve, Estimate
from ..execution.events import Event, EventCallback, Progress, SearchStep, discard_event
from ..execution.parallel import ExecutionConfig
from ..model.config import TrainingConfig
from ..optimizers import OPTIMIZERS
from ..training.runtime_estimation import estimate_study_seconds
from .nested import assign_outer_folds, validate_nested

MAX_CONFIGS = 10


@dataclass(frozen=True)
class ConfigResult:
    metrics: dict[str, Estimate]
    roc: Curve
    mean_feature_count: float  # The mean over the folds.
    seconds: float | None
    differences: dict[str, dict[str, Estimate]]  # This config minus each other, by name.


@dataclass(frozen=True)
class Comparison:
    table_name: str
    patient_count: Count
    fold_count: int
    results: dict[str, ConfigResult]  # By name, the baseline last.
    convergence: dict[str, Curve]


def format_pair_name(selector: str, classifier: str) -> str:
    selector_label = "All predictors" if selector == "none" else OPTIMIZERS[selector].label
    return f"{selector_label} + {get_classifier(classifier).label}"


def compare_configs(
    cohort: Cohort,
    configs: Mapping[str, TrainingConfig],
    emit: EventCallback = discard_event,
    execution: ExecutionConfig | None = None,
) -> Comparison:
    """Validate each named config. Emitted search steps number folds across all configs."""
    if not 1 <= len(configs) <= MAX_CONFIGS:
        raise RiskSwarmError(f"Compare between 1 and {MAX_CONFIGS} pairs, not {len(configs)}.")
    execution = execution or ExecutionConfig()
    folds = assign_outer_folds(cohort.dataset, next(iter(configs.values())))
    fold_count = int(folds.max()) + 1
    seconds = [estimate_study_seconds(cohort, config, execution) for config in configs.values()]
    fractions = np.divide(seconds, sum(seconds))
    steps: list[SearchStep] = []

    def forward_event(index: int, name: str, event: Event) -> None:
        if isinstance(event, Progress):
            fraction = fractions[:index].sum() + fractions[index] * event.fraction
            emit(Progress(float(fraction), f"Validating {index + 1} of {len(configs)}: {name}"))
        elif isinstance(event, SearchStep) and event.stage == "select":
            steps.append(replace(event, fold=index * fold_count + event.fold, swarm=None))
            emit(steps[-1])

    predictions: dict[str, HeldOutPredictions] = {}
    feature_counts, runtimes = {BASELINE_NAME: float(len(cohort.predictors))}, {}
    for index, (name, config) in enumerate(configs.items()):
        start_time = perf_counter()
        forward = partial(forward_event, index, name)
        validation = validate_nested(cohort, config, forward, execution, folds)
        runtimes[name], predictions[name] = perf_counter() - start_time, validation.predictions
        feature_counts[name] = fmean(len(model.selected_indices) for model in validation.models)
    predictions[BASELINE_NAME] = validation.baseline

    emit(Progress(1.0, "Working out the differences"))
    rows = validation.predictions.get_distinct_rows()
    predictions = {name: value.take_rows(rows) for name, value in predictions.items()}
    baseline = predictions[BASELINE_NAME]
    target, bootstrap = baseline.target, baseline.make_bootstrap()
    results = {
        name: ConfigResult(
            compute_metrics(held_out, bootstrap),
            make_roc_curve(target, held_out.risk),
            feature_counts[name],
            runtimes.get(name),
            differences={
                other: estimate_paired_differences(target, held_out.risk, compared.risk, bootstrap)
                for other, compared in predictions.items()
                if other != name
            },
        )
        for name, held_out in predictions.items()
    }
    convergence = compute_mean_convergence(steps, list(configs), fold_count)
    patient_count = make_count(target.total_weight)
    return Comparison(cohort.table.name, patient_count, fold_count, results, convergence)


def compute_mean_convergence(
    events: Iterable[Event], names: Sequence[str], fold_count: int
) -> dict[str, Curve]:
    """Each config's best cost so far, averaged over folds. Empty without a selector."""
    by_fold: dict[int, list[tuple[int, float]]] = defaultdict(list)
    for event in events:
        if isinstance(event, SearchStep):
            by_fold[event.fold].append((event.evaluation_count, event.best_cost))
    curves = {}
    for index, name in enumerate(names):
        folds = [fold for fold in sorted(by_fold) if fold // fold_count == index]
        histories = [np.array(by_fold[fold]).T for fold in folds]
        evaluations = np.unique([count for counts, _ in histories for count in counts])
        costs = [np.interp(evaluations, *curve) for curve in histories]
        curves[name] = make_curve(evaluations, np.mean(costs, axis=0)) if folds else Curve([], [])
    return curves
