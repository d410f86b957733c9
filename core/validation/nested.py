"""Nested cross-validation, the source of reported internal performance estimates."""

from collections.abc import Callable, Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..classifiers import get_classifier
from ..data.cohort import Cohort
from ..data.dataset import Dataset
from ..data.splitting import assign_folds
from ..data.target import Target
from ..evidence.discrimination import compute_roc_and_pr_curves, estimate_auc, make_roc_curve
from ..evidence.predictions import HeldOutPredictions
from ..execution.events import FINAL_FOLD, EventCallback, FoldValidated, RunStarted, discard_event
from ..execution.parallel import ExecutionConfig, run_tasks
from ..execution.progress import ProgressTracker
from ..model.config import TrainingConfig
from ..training.baseline import develop_baseline
from ..training.development import DevelopmentResult, develop_model
from ..training.panels import list_panel_limits
from ..training.prevalence import correct_prevalence
from ..training.runtime_estimation import estimate_stage_seconds
from ..training.subset_constraints import SubsetConstraints

OUTER_STREAM, BASELINE_STREAM = 10, 11


@dataclass(frozen=True)
class PanelResult:
    limit: float  # On the cost if the tests have costs, and otherwise on the size.
    size: int  # The rounded mean over the folds' panels.
    cost: float | None  # The mean over the folds' panels; None if the tests have no costs.
    predictions: HeldOutPredictions


@dataclass(frozen=True)
class NestedValidation:
    predictions: HeldOutPredictions
    baseline: HeldOutPredictions
    models: list[DevelopmentResult]  # By fold.
    panels: list[PanelResult]


@dataclass(frozen=True)
class _FoldPredictions:
    """One model's risks for its fold's held-out patients."""

    risk: Floats
    thresholds: dict[str, float]
    selected_indices: Ints


@dataclass(frozen=True)
class _FoldResult:
    model: DevelopmentResult
    predictions: dict[str | float, _FoldPredictions]  # "model", "baseline", and each panel's limit.


def assign_outer_folds(dataset: Dataset, config: TrainingConfig) -> Ints:
    rng = np.random.default_rng([config.seed, 0, OUTER_STREAM])
    return assign_folds(dataset.target, dataset.groups, config.outer_fold_count, rng)


def validate_nested(
    cohort: Cohort,
    config: TrainingConfig,
    emit: EventCallback = discard_event,
    execution: ExecutionConfig | None = None,
    folds: Ints | None = None,
) -> NestedValidation:
    """Validate `config` without developing a final model."""
    tracker = ProgressTracker(
        emit, estimate_stage_seconds(cohort.dataset, config), config.outer_fold_count
    )
    return develop_folds(
        cohort, config, tracker, execution or ExecutionConfig(), folds, with_final=False
    )[0]


def develop_folds(
    cohort: Cohort,
    config: TrainingConfig,
    tracker: ProgressTracker,
    execution: ExecutionConfig,
    folds: Ints | None = None,
    *,
    with_final: bool,
) -> tuple[NestedValidation, DevelopmentResult | None]:
    dataset, names = cohort.dataset, cohort.names
    constraints = SubsetConstraints.from_config(config, names)
    folds = assign_outer_folds(dataset, config) if folds is None else folds
    fold_count = int(folds.max()) + 1
    population = dataset.target.weight_to_prevalence(config.prevalence)
    supports_panels = get_classifier(config.classifier).supports_panel_curve
    limits = (
        list_panel_limits(constraints)
        if with_final and supports_panels and config.selector != "none"
        else []
    )
    tasks: list[Callable[[EventCallback], _FoldResult]] = [
        partial(_run_fold, dataset, folds == fold, names, config, fold, limits)
        for fold in range(fold_count)
    ]
    if with_final:
        tasks.append(partial(_run_final_fit, dataset, names, config))

    tracker(RunStarted(fold_count, [column.title for column in cohort.predictors]))
    results: dict[int, _FoldResult] = {}
    final_model = None
    for fold, result in run_tasks(tasks, tracker, execution):
        if fold == fold_count:
            final_model = result.model
        else:
            results[fold] = result
            tracker(_compute_partial_roc(population, dataset.groups, folds, results, fold))
        tracker.complete_fold(FINAL_FOLD if fold == fold_count else fold)

    def pool_predictions(key: str | float) -> HeldOutPredictions:
        by_fold = [results[fold].predictions[key] for fold in range(fold_count)]
        risk = np.empty(len(folds))
        for fold, predictions in enumerate(by_fold):
            risk[folds == fold] = predictions.risk
        thresholds = {
            name: np.array([predictions.thresholds[name] for predictions in by_fold])[folds]
            for name in by_fold[0].thresholds
        }
        return HeldOutPredictions(population, risk, dataset.groups, thresholds, folds)

    def summarize_panel(limit: float) -> PanelResult:
        by_fold = [results[fold].predictions[limit].selected_indices for fold in range(fold_count)]
        masks = np.array([np.isin(range(len(names)), indices) for indices in by_fold])
        cost = float(constraints.compute_costs(masks).mean()) if constraints.has_costs else None
        return PanelResult(limit, round(masks.sum() / fold_count), cost, pool_predictions(limit))

    panels = list(map(summarize_panel, limits))
    models = [results[fold].model for fold in range(fold_count)]
    return NestedValidation(
        pool_predictions("model"), pool_predictions("baseline"), models, panels
    ), final_model


def _run_fold(
    dataset: Dataset,
    test_mask: Bools,
    names: Sequence[str],
    config: TrainingConfig,
    fold: int,
    limits: Sequence[float],
    emit: EventCallback,
) -> _FoldResult:
    train, test_values = dataset.take_rows(~test_mask), dataset.values[test_mask]
    model = develop_model(train, names, config, config.seed, emit, fold, limits)
    baseline = develop_baseline(train, np.random.default_rng([config.seed, fold, BASELINE_STREAM]))
    model, baseline = (
        correct_prevalence(result, train.target, config.prevalence) for result in (model, baseline)
    )
    models: list[tuple[str | float, DevelopmentResult]] = [("model", model), ("baseline", baseline)]
    predictions = {
        key: _FoldPredictions(
            result.predict_risk(test_values), result.thresholds, result.selected_indices
        )
        for key, result in [*models, *model.panels.items()]
    }
    return _FoldResult(replace(model, panels={}), predictions)


def _run_final_fit(
    dataset: Dataset, names: Sequence[str], config: TrainingConfig, emit: EventCallback
) -> _FoldResult:
    return _FoldResult(develop_model(dataset, names, config, config.seed, emit), {})


def _compute_partial_roc(
    population: Target,
    groups: Ints,
    folds: Ints,
    results: Mapping[int, _FoldResult],
    latest_fold: int,
) -> FoldValidated:
    """After the last fold, this equals the evidence on the Results page."""
    risk, baseline_risk = np.zeros((2, len(folds)))
    for fold, result in results.items():
        risk[folds == fold] = result.predictions["model"].risk
        baseline_risk[folds == fold] = result.predictions["baseline"].risk
    validated = np.flatnonzero(np.isin(folds, list(results)))
    pooled = HeldOutPredictions(population, risk, groups)
    rows = validated[pooled.take_rows(validated).get_distinct_rows()]
    target, bootstrap = population.take_rows(rows), pooled.take_rows(rows).make_bootstrap()
    return FoldValidated(
        latest_fold,
        len(validated),
        estimate_auc(target, risk[rows], bootstrap),
        compute_roc_and_pr_curves(target, risk[rows], bootstrap)[0],
        estimate_auc(target, baseline_risk[rows], bootstrap),
        make_roc_curve(target, baseline_risk[rows]),
    )
