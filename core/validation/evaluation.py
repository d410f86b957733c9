"""Compute the evidence that is saved with a model from its nested validation."""

import math
from collections import defaultdict
from collections.abc import Sequence
from copy import replace

import numpy as np
from msgspec import UNSET

from ..arrays import Bools, Floats, Ints
from ..classifiers import get_classifier
from ..classifiers.base import DesignMatrix
from ..data.cohort import Cohort
from ..data.splitting import sample_stratified_indices
from ..evidence.calibration import compute_log_losses
from ..evidence.diagnostics import estimate_mean_attention, evaluate_layers
from ..evidence.discrimination import estimate_auc, estimate_auc_difference
from ..evidence.evaluation import evaluate_predictions
from ..evidence.importance import MAX_PERMUTATIONS, FoldModel, compute_permutation_importance
from ..evidence.intervals import divide_or_nan
from ..evidence.predictions import HeldOutPredictions
from ..evidence.results import (
    Evidence,
    LayerMetrics,
    MeanAttention,
    PanelMetrics,
    PredictorImportance,
)
from ..evidence.stability import estimate_risk_instability, estimate_selection_stability
from ..model.marginalization import NODE_RANKS
from ..model.pipeline import FittedPipeline
from ..training.development import DevelopmentResult
from .covariates import evaluate_default_subgroups
from .effect_curves import compute_effect_curves
from .nested import NestedValidation

MAX_IMPORTANCE_FEATURES = 24  # Predictors with a permutation importance.
MAX_EFFECTS = 12
MAX_PATIENTS, MIN_PATIENTS = 3000, 300
_TARGET_EVENT_COUNT = 40
_MAX_RESCORED_ROWS = 40_000  # Rescored for importance.
_MAX_OPERATIONS = 1e9  # Rescored rows times the model's parameter count.


def evaluate_study(
    cohort: Cohort,
    validation: NestedValidation,
    final_model: DevelopmentResult,
    forced_features: Sequence[str] = (),
) -> Evidence:
    """`forced_features` are excluded from the selection stability index."""
    predictions, models = validation.predictions, validation.models
    selected_masks = np.array(
        [np.isin(range(len(cohort.predictors)), model.selected_indices) for model in models]
    )
    is_optional = [column.name not in forced_features for column in cohort.predictors]

    feature_indices = _select_importance_features(
        cohort, selected_masks, final_model, predictions.risk
    )
    # A row with an unknown value is scored once per node.
    is_incomplete = np.isnan(cohort.dataset.values[:, final_model.selected_indices]).any(axis=1)
    row_cost = 1 + (len(NODE_RANKS) - 1) * float(is_incomplete.mean())
    row_indices, permutation_count = _sample_importance_rows(
        predictions, final_model.pipeline, len(feature_indices) * row_cost
    )
    sampled, values = predictions.take_rows(row_indices), cohort.dataset.values[row_indices]
    fold_models = [
        FoldModel(model.selected_indices, model.pipeline.predict_risk) for model in models
    ]
    importances = compute_permutation_importance(
        sampled, values, fold_models, feature_indices, permutation_count
    )
    ranked = sorted(
        zip(feature_indices, importances, strict=True), key=lambda p: -(p[1].estimate or 0)
    )
    predictors = [
        PredictorImportance(
            name=cohort.predictors[index].name,
            title=cohort.predictors[index].title,
            in_model=index in final_model.selected_indices.tolist(),
            selected_fold_count=int(selected_masks[:, index].sum()),
            importance=importance,
        )
        for index, importance in ranked
    ]
    effect_indices = [index for index, _ in ranked if index in final_model.selected_indices]
    layers, attention = _evaluate_diagnostics(
        cohort, sampled, values, models, sorted(feature_indices)
    )
    return replace(
        evaluate_predictions(predictions, validation.baseline, final_model.thresholds.values()),
        subgroups=evaluate_default_subgroups(cohort, predictions),
        fold_count=len(models),
        stability=estimate_selection_stability(selected_masks[:, is_optional]),
        predictors=predictors,
        effects=compute_effect_curves(cohort, final_model, effect_indices[:MAX_EFFECTS]),
        instability=estimate_risk_instability(
            sampled.target,
            final_model.predict_risk(values),
            np.array([model.predict_risk(values) for model in models]),
            final_model.thresholds["balanced"],
            sampled.groups,
            resampled=False,
        ),
        layers=layers,
        attention=attention,
        panels=_evaluate_panels(validation),
    )


def _select_importance_features(
    cohort: Cohort, selected_masks: Bools, final_model: DevelopmentResult, risk: Floats
) -> list[int]:
    """Final-model predictors, then fold-model ones, truncated by correlation with `risk`."""
    in_final = np.isin(range(selected_masks.shape[1]), final_model.selected_indices)
    used = np.flatnonzero(in_final | selected_masks.any(axis=0))
    if len(used) <= MAX_IMPORTANCE_FEATURES:
        return used.tolist()
    rows = np.flatnonzero(cohort.target.sample_weight)
    rows = rows[:: math.ceil(len(rows) / MAX_PATIENTS)]
    values, weight = cohort.dataset.values[np.ix_(rows, used)], cohort.target.sample_weight[rows]
    centered = np.nan_to_num(
        values - divide_or_nan(weight @ np.nan_to_num(values), weight @ np.isfinite(values))
    )
    centered /= np.abs(centered).max(axis=0).clip(min=np.finfo(float).tiny)  # Squares underflow.
    covariance = (weight * (risk[rows] - np.average(risk[rows], weights=weight))) @ centered
    correlation = np.abs(covariance) / (np.sqrt(weight @ centered**2) + 1e-12)
    return used[np.lexsort((-correlation, ~in_final[used]))[:MAX_IMPORTANCE_FEATURES]].tolist()


def _sample_importance_rows(
    predictions: HeldOutPredictions, pipeline: FittedPipeline, scores_per_row: float
) -> tuple[Ints, int]:
    """Row indices and permutation count, from sizes alone so that results are reproducible."""
    target = predictions.target
    parameter_count = sum(
        array.size for array in [*pipeline.state.values(), pipeline.preprocessor.donors]
    )
    column_count = len(pipeline.preprocessor.feature_indices)
    rows_per_feature = int(
        min(_MAX_RESCORED_ROWS, _MAX_OPERATIONS / max(parameter_count, 200 * column_count))
        / scores_per_row
    )
    event_fraction = target.is_event[target.sample_weight > 0].mean()
    minority_rate = min(event_fraction, 1 - event_fraction)
    max_rows = int(
        min(MAX_PATIENTS, max(rows_per_feature, MIN_PATIENTS, _TARGET_EVENT_COUNT / minority_rate))
    )
    indices = predictions.get_distinct_rows()
    rng = np.random.default_rng(0)
    groups = predictions.groups[indices]
    indices = indices[sample_stratified_indices(target.take_rows(indices), groups, max_rows, rng)]
    return indices, int(np.clip(rows_per_feature // len(indices), 1, MAX_PERMUTATIONS))


def _evaluate_diagnostics(
    cohort: Cohort,
    predictions: HeldOutPredictions,
    values: Floats,
    models: Sequence[DevelopmentResult],
    feature_indices: list[int],
) -> tuple[list[LayerMetrics], list[MeanAttention]]:
    outputs: dict[str, Floats] = defaultdict(lambda: np.full(len(values), np.nan))
    attention = np.zeros((len(values), len(feature_indices)))
    has_attention = False
    for fold, model in enumerate(models):
        test_rows = np.flatnonzero(predictions.folds == fold)
        if not len(test_rows):
            continue
        pipeline, test = model.pipeline, predictions.take_rows(test_rows)
        x = pipeline.preprocessor.transform(values[np.ix_(test_rows, model.selected_indices)])
        column_features = pipeline.preprocessor.feature_indices
        design = DesignMatrix(x, test.target, test.groups, column_features)
        classifier = get_classifier(pipeline.classifier)
        for name, output in classifier.compute_diagnostics(pipeline.state, design).items():
            if name == "attention":
                has_attention = True
                attention[test_rows] = output @ np.equal.outer(
                    model.selected_indices[column_features], feature_indices
                )
            else:
                outputs[name][test_rows] = output
    titles = [cohort.predictors[index].title for index in feature_indices]
    return (
        evaluate_layers(predictions, outputs),
        estimate_mean_attention(predictions, attention, titles) if has_attention else [],
    )


def _evaluate_panels(validation: NestedValidation) -> list[PanelMetrics]:
    row_indices = validation.predictions.get_distinct_rows()
    predictions = validation.predictions.take_rows(row_indices)
    target, bootstrap = predictions.target, predictions.make_bootstrap()
    panels = []
    for panel in validation.panels:
        risk = panel.predictions.risk[row_indices]
        panels.append(
            PanelMetrics(
                size=panel.size,
                cost=panel.cost,
                auc=estimate_auc(target, risk, bootstrap),
                log_loss=bootstrap.estimate_mean(compute_log_losses(target, risk)),
                auc_difference=estimate_auc_difference(target, risk, predictions.risk, bootstrap),
                max_cost=UNSET if panel.cost is None else panel.limit,
            )
        )
    return panels
