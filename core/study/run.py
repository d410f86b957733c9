"""Run a study: nested validation, the final model, its intervals and evidence."""

import os
from copy import replace
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import pandas as pd

from ..classifiers import get_classifier
from ..data.cohort import Cohort, build_cohort
from ..data.options import validate_read_options
from ..data.reader import convert_frame_to_table, read_table
from ..data.table import Table
from ..execution.events import EventCallback, discard_event
from ..execution.parallel import ExecutionConfig
from ..execution.progress import ProgressTracker
from ..model.config import TrainingConfig
from ..model.development_history import DevelopmentHistory
from ..model.risk_model import RiskModel, assemble_model
from ..model.study_spec import StudySpec
from ..training.development import DevelopmentResult
from ..training.interval_fitting import add_intervals
from ..training.prevalence import correct_prevalence
from ..training.row_filters import filter_rows
from ..training.runtime_estimation import estimate_stage_seconds
from ..validation.evaluation import evaluate_study
from ..validation.nested import NestedValidation, develop_folds
from .resolution import build_study_config, resolve_spec


@dataclass(frozen=True)
class Study:
    """The model, with the patient-level results that stay in memory and are never saved."""

    model: RiskModel
    cohort: Cohort
    validation: NestedValidation


def run_study(
    table: Table | pd.DataFrame | os.PathLike[str] | str,
    spec: StudySpec,
    emit: EventCallback = discard_event,
    execution: ExecutionConfig | None = None,
) -> Study:
    """Build and validate a model, which stores `spec`.

    A path or a DataFrame is read with `spec.read`. A Table has been read already, so
    `spec.read` must be unset or equal to its options.
    """
    validate_read_options(spec.read)
    if isinstance(table, pd.DataFrame):
        table = convert_frame_to_table(table, "DataFrame", spec.read)
    elif not isinstance(table, Table):
        table = read_table(Path(table), options=spec.read)
    spec = resolve_spec(spec, table)
    cohort = build_cohort(table, spec.to_cohort_spec())
    study = run_cohort_study(cohort, build_study_config(spec, cohort), emit, execution)
    return replace(study, model=replace(study.model, spec=spec))


def run_cohort_study(
    cohort: Cohort,
    config: TrainingConfig,
    emit: EventCallback = discard_event,
    execution: ExecutionConfig | None = None,
) -> Study:
    start_time, execution = perf_counter(), execution or ExecutionConfig()
    stages = estimate_stage_seconds(cohort.dataset, config)
    tracker = ProgressTracker(
        emit, stages, config.outer_fold_count + 1, stages.intervals + stages.evidence
    )
    validation, final_model = develop_folds(cohort, config, tracker, execution, with_final=True)
    assert final_model is not None

    tracker.report_finalization(0.0, "Working out how certain each risk is")
    final_model = add_intervals(cohort.dataset, final_model)
    final_model = correct_prevalence(final_model, cohort.target, config.prevalence)
    tracker.report_finalization(
        stages.intervals / (stages.intervals + stages.evidence), "Gathering the evidence"
    )
    evidence = evaluate_study(cohort, validation, final_model, config.forced_features)
    development = _summarize_development(
        cohort, config, validation, final_model, perf_counter() - start_time
    )
    model = assemble_model(
        cohort,
        config,
        final_model.selected_indices,
        final_model.pipeline,
        final_model.thresholds,
        development,
        evidence,
    )
    tracker.report_finalization(1.0, "Finished")
    return Study(model, cohort, validation)


def count_search_rows(cohort: Cohort, config: TrainingConfig) -> int | None:
    """The approximate size of the searches' subsample, or None if they use every row."""
    searches = ((config.selector, config.scoring_classifier), (config.tuner, config.classifier))
    row_limits = [
        get_classifier(scorer).max_search_rows
        for optimizer, scorer in searches
        if optimizer != "none"
    ]
    row_count = cohort.dataset.get_subsample_size(min(row_limits, default=cohort.row_count))
    return row_count if row_count < cohort.row_count else None


def _summarize_development(
    cohort: Cohort,
    config: TrainingConfig,
    validation: NestedValidation,
    final_model: DevelopmentResult,
    seconds: float,
) -> DevelopmentHistory:
    names = list(cohort.names)
    filtered = filter_rows(
        cohort.dataset.take_features(final_model.selected_indices), config.preprocessing
    )
    return DevelopmentHistory(
        candidates=names,
        candidate_titles=[column.title for column in cohort.predictors],
        selected_by_fold=[
            [names[index] for index in model.selected_indices] for model in validation.models
        ],
        params=final_model.params,
        convergence=[
            curve for model in [*validation.models, final_model] for curve in model.convergence
        ],
        seconds=seconds,
        pareto_front=final_model.trade_offs,
        searched_row_count=count_search_rows(cohort, config),
        screened_feature_count=final_model.screened_count,
        dropped_row_count=cohort.row_count - len(filtered.target),
    )
