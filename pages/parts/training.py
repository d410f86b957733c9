"""Start a training run from any page."""

import time
from copy import replace
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

import streamlit as st

from core.data import Cohort
from core.errors import RiskSwarmError
from core.model import StudySpec, TrainingConfig
from core.study import RECIPES, Study, build_study_config, get_study_spec, run_study
from core.training import estimate_study_seconds
from pages.parts import runs
from pages.parts.data.editing import edit_drafts, update_training
from pages.parts.state import get_job_queue, get_workspace
from pages.parts.study_notice import describe_difference
from pages.parts.workspace import RunKey, Workspace

TRAINING_RUN = RunKey[Study]("train", page="train", title="Training")
FIRST_EVENT_TIMEOUT_SECONDS = 0.1


@dataclass(frozen=True)
class TrainingRequest:
    cohort: Cohort
    spec: StudySpec
    config: TrainingConfig


@dataclass
class TrainState:
    request: TrainingRequest | None = None  # The inputs of the latest run.


def get_training_request() -> TrainingRequest:
    """Return the inputs of the latest run, which must exist."""
    request = get_workspace().get_state(TrainState).request
    assert request is not None
    return request


def prepare_request(cohort: Cohort, spec: StudySpec | None = None) -> TrainingRequest:
    """Validate `spec`, by default the open study's, without the settings that do not apply."""
    spec = spec or get_workspace().drafts.current.spec
    if (spec.training.selector or RECIPES[spec.training.recipe].selector) == "none":
        spec = update_training(
            spec, budget=None, max_features=None, panel_size=None, max_cost=None, panel_cost=None
        )
    return TrainingRequest(cohort, spec, build_study_config(spec, cohort))


def estimate_run_seconds(cohort: Cohort, config: TrainingConfig) -> float:
    return estimate_study_seconds(cohort, config, get_job_queue().execution)


def start_training(request: TrainingRequest) -> None:
    if runs.is_running(TRAINING_RUN):
        return
    workspace = get_workspace()
    workspace.get_state(TrainState).request = request
    runs.start_run(
        TRAINING_RUN,
        run_study,
        request.cohort.table,
        request.spec,
        on_success=partial(save_study, workspace),
        expected_seconds=estimate_run_seconds(request.cohort, request.config),
    )
    # Wait for the first progress event, so that the charts have data on first render.
    job, deadline = workspace.runs[TRAINING_RUN].job, time.monotonic() + FIRST_EVENT_TIMEOUT_SECONDS
    while job.is_active and not job.progress and time.monotonic() < deadline:
        time.sleep(0.01)


def save_study(workspace: Workspace, study: Study) -> None:
    """Add `study.model` to the library and select it, even if it cannot be written to disk."""
    workspace.study = study
    try:
        workspace.library.save_run(study.model, study.cohort)
    except RiskSwarmError as error:
        cause = error.__cause__
        reason = f"{cause.strerror}." if isinstance(cause, OSError) else error
        raise RiskSwarmError(
            f"The model is ready to use, but saving it failed. {reason}"
        ) from error
    finally:
        workspace.select_model(study.model.id)


def has_run_to_show() -> bool:
    """Whether a run is unacknowledged, or used the current table, outcome and corrections."""
    workspace = get_workspace()
    if TRAINING_RUN not in workspace.runs:
        return False
    if workspace.cohort is None or not workspace.runs[TRAINING_RUN].acknowledged:
        return True
    return _matches_open_study(get_training_request())


def get_finished_study() -> Study | None:
    """Return the latest run's result, if that run succeeded on the open table."""
    run = get_workspace().runs.get(TRAINING_RUN)
    is_current = run and run.job.status == "done" and _matches_open_study(get_training_request())
    return run.job.result if run and is_current else None


def open_recipe(name: str) -> NoReturn:
    """Switch to the Train page with recipe `name` selected."""
    with edit_drafts() as drafts:
        spec = drafts.current.spec
        drafts.current.spec = replace(spec, training=spec.training.with_recipe(name))
    workspace = get_workspace()
    run = workspace.runs.get(TRAINING_RUN)
    if run and run.acknowledged and not run.job.error:
        del workspace.runs[TRAINING_RUN]  # Its status would appear to be this recipe's.
    st.switch_page("pages/train.py")


def retrain_with_panel(model_id: str, limit: float) -> NoReturn:
    """Repeat the run of `model_id` with one panel. `limit` is its cost, or else its size."""
    study = get_workspace().get_study(model_id)
    if study is None:
        raise RiskSwarmError("Train a model first, then pick its panel.")
    if runs.is_running(TRAINING_RUN):
        raise RiskSwarmError("A model is being trained. Pick a panel once it has finished.")
    spec = get_study_spec(study.model)
    if spec.training.clinical_tests:
        spec = update_training(spec, panel_size=None, panel_cost=float(limit))
    else:
        spec = update_training(spec, panel_size=int(limit))
    start_training(prepare_request(study.cohort, spec))
    st.switch_page("pages/train.py")


def _matches_open_study(request: TrainingRequest) -> bool:
    table = request.cohort.table
    return not describe_difference(table.name, table.sha256, request.spec, compares_cohort=False)
