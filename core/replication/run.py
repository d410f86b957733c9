"""Run each published recipe under its paper's protocol and under nested validation."""

from collections.abc import Callable
from copy import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..data.cohort import Cohort
from ..data.target import make_target
from ..errors import RiskSwarmError
from ..evidence.decisions import compute_confusion_matrix
from ..evidence.discrimination import estimate_auc
from ..evidence.predictions import HeldOutPredictions
from ..evidence.results import BASELINE_NAME
from ..execution.events import EventCallback, Progress, discard_event
from ..execution.parallel import ExecutionConfig, run_tasks
from ..execution.tasks import Task
from ..model.config import TrainingConfig
from ..model.study_spec import TrainingSpec
from ..study.recipes import build_training_config
from ..validation.nested import validate_nested
from .datasets import DATASET_LABELS, get_file_name, load_datasets
from .demonstrations import DEMONSTRATIONS
from .papers import PAPERS
from .results import DatasetResult, Performance, Replication, TrialResult
from .trials import HGSAPSO_BUDGET, TRIALS, Method, Trial


def run_replication(
    recipe: str | None = None,
    data_directory: Path | None = None,
    emit: EventCallback = discard_event,
    execution: ExecutionConfig | None = None,
    *,
    budget: int | None = None,
) -> Replication:
    """Replicate one recipe, or all five with the demonstrations. `budget` caps every search."""
    if recipe is not None and recipe not in PAPERS:
        choices = ", ".join(PAPERS)
        raise RiskSwarmError(f"There is no published recipe '{recipe}'. Choose from: {choices}.")
    trials = [trial for trial in TRIALS if recipe in (None, trial.method.recipe)]
    dataset_keys = list(dict.fromkeys(trial.method.dataset for trial in trials))
    cohorts = load_datasets(dataset_keys, data_directory)
    trials = [trial for trial in trials if trial.method.dataset in cohorts]
    configs = {trial.method: _make_config(trial.method, budget) for trial in trials}

    tasks: dict[object, Task] = {}
    # Reversed, so that the slowest tasks (the deep networks) start first.
    for trial in reversed(trials):
        cohort, config = cohorts[trial.method.dataset], configs[trial.method]
        tasks[trial.method] = partial(_run_nested_validation, cohort, config)
        tasks[trial] = partial(_run_protocol, trial, cohort, config)
    demonstrations = () if recipe else DEMONSTRATIONS
    for demonstration in demonstrations:
        tasks[demonstration] = partial(_run_demonstration, demonstration, cohorts["cleveland"])
    results = _run_keyed_tasks(tasks, emit, execution or ExecutionConfig())

    baselines = {method.dataset: results[method][1] for method in configs}
    arguments = filter(None, [recipe, "--data DIR" if data_directory else None])
    return Replication(
        command=" ".join(["riskswarm replicate", *arguments]),
        version=__version__,
        baseline_name=BASELINE_NAME,
        selection_budget=max(config.budget for config in configs.values()),
        tuning_budgets={
            method.recipe: config.tuning_budget
            for method, config in configs.items()
            if config.tuner != "none"
        },
        datasets={
            key: DatasetResult(
                DATASET_LABELS[key], cohort.row_count, cohort.event_count, baselines[key]
            )
            for key, cohort in cohorts.items()
        },
        missing_files=[get_file_name(key) for key in dataset_keys if key not in cohorts],
        results=[
            TrialResult(
                recipe=trial.method.recipe,
                dataset=trial.method.dataset,
                variant=trial.method.variant,
                claim=trial.claim,
                protocol=trial.protocol.label,
                protocol_is_held_out=trial.protocol.is_held_out(configs[trial.method]),
                protocol_accuracies=results[trial],
                nested=results[trial.method][0],
            )
            for trial in trials
        ],
        demonstrations=[results[demonstration] for demonstration in demonstrations],
    )


def _make_config(method: Method, budget: int | None) -> TrainingConfig:
    spec = TrainingSpec(
        method.recipe,
        classifier=method.classifier,
        tuner=method.tuner,
        tuning_budget=HGSAPSO_BUDGET if method.recipe == "hgsapso" else None,
        params={"layers": float(method.layer_count)} if method.layer_count else {},
    )
    config = build_training_config(spec)
    if budget is None:
        return config
    return replace(config, budget=budget, tuning_budget=min(budget, config.tuning_budget))


def _run_keyed_tasks(
    tasks: dict[object, Task], emit: EventCallback, execution: ExecutionConfig
) -> dict[object, Any]:
    keys, results = list(tasks), {}
    emit(Progress(0, f"Starting {len(keys)} runs"))
    for index, result in run_tasks(list(tasks.values()), discard_event, execution):
        results[keys[index]] = result
        emit(Progress(len(results) / len(keys), f"Finished {len(results)} of {len(keys)} runs"))
    return results


def _run_nested_validation(
    cohort: Cohort, config: TrainingConfig, emit: EventCallback
) -> tuple[Performance, Performance]:
    """The recipe's performance, and the logistic baseline's on the same folds."""
    validation = validate_nested(cohort, config, execution=ExecutionConfig(jobs=1))
    return _evaluate_performance(validation.predictions), _evaluate_performance(validation.baseline)


def _evaluate_performance(predictions: HeldOutPredictions) -> Performance:
    distinct = predictions.take_rows(predictions.get_distinct_rows())
    target, risk, bootstrap = distinct.target, distinct.risk, distinct.make_bootstrap()
    confusion = compute_confusion_matrix(risk >= 0.5, bootstrap)
    return Performance(confusion.metrics["accuracy"], estimate_auc(target, risk, bootstrap))


def _run_protocol(
    trial: Trial, cohort: Cohort, config: TrainingConfig, emit: EventCallback
) -> list[float]:
    # The papers count every row, duplicates included.
    dataset = replace(cohort.dataset, target=make_target(cohort.target.labels))
    return trial.protocol.measure_accuracies(dataset, cohort.names, config)


def _run_demonstration(
    demonstration: Callable[..., Any], cohort: Cohort, emit: EventCallback
) -> Any:
    return demonstration(cohort.dataset, np.random.default_rng(0))
