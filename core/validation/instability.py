"""Repeat model development on bootstrap resamples to measure prediction instability."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..arrays import Floats
from ..data.cohort import Cohort
from ..data.dataset import Dataset
from ..data.splitting import sample_stratified_indices, sample_two_class_bootstrap
from ..evidence.results import Instability
from ..evidence.stability import estimate_risk_instability
from ..execution.events import EventCallback, Progress, discard_event
from ..execution.parallel import ExecutionConfig, run_tasks
from ..model.config import TrainingConfig
from ..model.risk_model import RiskModel
from ..training.development import develop_model
from ..training.prevalence import correct_prevalence
from .evaluation import MAX_PATIENTS

REPEAT_COUNT = 30
_INSTABILITY_STREAM = 13


def bootstrap_instability(
    cohort: Cohort,
    model: RiskModel,
    repeat_count: int = REPEAT_COUNT,
    emit: EventCallback = discard_event,
    execution: ExecutionConfig | None = None,
) -> Instability:
    """Riley and Collins's (2023) prediction instability, on the model's training cohort."""
    dataset, names = cohort.dataset.drop_zero_weight_rows(), cohort.names
    rng = np.random.default_rng([model.config.seed, 0, _INSTABILITY_STREAM])
    indices = sample_stratified_indices(dataset.target, dataset.groups, MAX_PATIENTS, rng)
    subsample = dataset.take_rows(indices)
    tasks = [
        partial(_develop_on_resample, dataset, names, model.config, int(seed), subsample.values)
        for seed in rng.integers(2**32, size=repeat_count)
    ]
    risks = np.empty((repeat_count, len(subsample.target)))
    emit(Progress(0.0, f"Repeating the whole procedure {repeat_count} times"))
    results = run_tasks(tasks, emit, execution or ExecutionConfig())
    for done_count, (index, risk) in enumerate(results, start=1):
        risks[index] = risk
        emit(Progress(done_count / repeat_count, f"Repeated {done_count} of {repeat_count} times"))
    selected_indices = [names.index(column.name) for column in model.predictors]
    model_risk = model.pipeline.predict_risk(subsample.values[:, selected_indices])
    threshold = model.thresholds["balanced"]
    return estimate_risk_instability(
        subsample.target.weight_to_prevalence(model.config.prevalence),
        model_risk,
        risks,
        threshold,
        subsample.groups,
        resampled=True,
    )


def _develop_on_resample(
    dataset: Dataset,
    names: Sequence[str],
    config: TrainingConfig,
    seed: int,
    values: Floats,
    emit: EventCallback,
) -> Floats:
    rng = np.random.default_rng(seed)
    # Inner folds need two patients per class.
    indices = sample_two_class_bootstrap(dataset.target, dataset.groups, rng, min_groups=2)
    train = dataset.take_rows(indices)
    model = develop_model(train, names, config, seed, emit)
    return correct_prevalence(model, train.target, config.prevalence).predict_risk(values)
