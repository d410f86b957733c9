"""The single path from training rows to a model: select, tune, fit and calibrate.

Nested validation calls it on each outer training set, and the final model on all rows.
"""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass, field

import numpy as np
from msgspec import UNSET

from ..arrays import Floats, Ints, expit
from ..classifiers import get_classifier
from ..classifiers.base import EpochCallback, Params
from ..classifiers.linear.platt_scaling import fit_intercept
from ..data.dataset import Dataset
from ..evidence.thresholds import fit_thresholds
from ..execution.events import FINAL_FOLD, EventCallback, NetworkEpoch, PanelStarted, discard_event
from ..model.config import TrainingConfig
from ..model.development_history import ConvergenceTrace, ParetoPoint
from ..model.pipeline import FittedPipeline
from .fitting import fit_calibrated
from .panels import MAX_PANEL_ROWS, select_panel_by_cost, select_panels, select_panels_by_size
from .screening import compute_log_loss_gain, estimate_shrinkage
from .selection import SelectionResult, select_features
from .subset_constraints import SubsetConstraints
from .tuning import tune_hyperparameters


@dataclass(frozen=True)
class DevelopmentResult:
    selected_indices: Ints
    pipeline: FittedPipeline
    params: dict[str, float]
    thresholds: dict[str, float]
    convergence: list[ConvergenceTrace] = field(default_factory=list)
    trade_offs: list[ParetoPoint] = field(default_factory=list)
    panels: dict[float, DevelopmentResult] = field(default_factory=dict)  # By size or cost limit.
    screened_count: int | None = None  # The predictors searched, if screening dropped any.

    def predict_risk(self, values: Floats) -> Floats:
        """`values` has a column for every candidate predictor, selected or not."""
        return self.pipeline.predict_risk(values[:, self.selected_indices])


def develop_model(
    dataset: Dataset,
    names: Sequence[str],
    config: TrainingConfig,
    seed: int,
    emit: EventCallback = discard_event,
    fold: int = FINAL_FOLD,
    panel_limits: Sequence[float] = (),
) -> DevelopmentResult:
    def make_rng(stage: int) -> np.random.Generator:
        # One RNG stream per stage makes results independent of workers and other stages.
        return np.random.default_rng([seed, fold - FINAL_FOLD, stage])

    dataset = dataset.drop_zero_weight_rows()
    constraints = SubsetConstraints.from_config(config, names)
    selection, selected_indices = None, np.arange(len(names))
    panel_indices: list[Ints] = []
    if config.selector != "none":
        selection = select_features(dataset, constraints, config, make_rng(0), emit, fold)
        selected_indices = selection.selected_indices
        if panel_limits:
            panel_indices = select_panels(selection, constraints, panel_limits)
        if config.panel_size:
            [selected_indices] = select_panels_by_size(selection, constraints, [config.panel_size])
        elif config.panel_cost is not UNSET:
            selected_indices = select_panel_by_cost(selection, constraints, config.panel_cost)

    tuning = tune_hyperparameters(
        dataset.take_features(selected_indices), config, make_rng(1), emit, fold
    )
    model = _fit_selected(
        dataset,
        selected_indices,
        selection,
        config,
        tuning.params,
        make_rng(2),
        lambda epoch: emit(NetworkEpoch(fold, epoch)),
    )
    draft_params = {**tuning.params, **get_classifier(config.classifier).fast_params}
    subsample = dataset.subsample_rows(MAX_PANEL_ROWS, make_rng(3))
    panels = {}
    for index, (limit, indices) in enumerate(zip(panel_limits, panel_indices, strict=True)):
        emit(PanelStarted(fold, index, len(panel_limits)))
        panels[limit] = _fit_selected(
            subsample, indices, selection, config, draft_params, make_rng(2)
        )
    curves = [selection.convergence if selection else None, tuning.convergence]
    convergence = [curve for curve in curves if curve]
    if selection and len(selection.screened_indices) < len(names):
        model = replace(model, screened_count=len(selection.screened_indices))
    return replace(model, convergence=convergence, trade_offs=tuning.trade_offs, panels=panels)


def _fit_selected(
    dataset: Dataset,
    selected_indices: Ints,
    selection: SelectionResult | None,
    config: TrainingConfig,
    params: Params,
    rng: np.random.Generator,
    on_epoch: EpochCallback = None,
) -> DevelopmentResult:
    pipeline, target, scores = fit_calibrated(
        dataset.take_features(selected_indices), config, params, rng, on_epoch
    )
    if selection and len(selected_indices) < len(dataset.is_category):
        apparent_gain, full_gain = compute_log_loss_gain(target, scores), selection.full_gain
        slope = pipeline.slope * estimate_shrinkage(
            selection.rankings, selected_indices, apparent_gain, full_gain, rng
        )
        pipeline = replace(pipeline, intercept=fit_intercept(target, slope * scores), slope=slope)
    thresholds = fit_thresholds(target, expit(pipeline.intercept + pipeline.slope * scores))
    return DevelopmentResult(selected_indices, pipeline, dict(params), thresholds)
