"""Recalibrate a fitted model to another cohort, preserving its ranking of patients."""

from copy import deepcopy, replace
from datetime import UTC, datetime

import numpy as np

from ..arrays import Floats, Ints
from ..classifiers.linear.platt_scaling import MIN_SLOPE, fit_calibration, select_calibration
from ..data.splitting import count_minority_groups, make_test_masks, sample_two_class_bootstrap
from ..errors import RiskSwarmError
from ..evidence.evaluation import evaluate_predictions
from ..evidence.results import Evidence
from ..evidence.thresholds import fit_thresholds
from ..model.overlap_sketch import build_sketches
from ..model.pipeline import FittedPipeline, log_odds_to_risk
from ..model.record import Recalibration
from ..model.risk_model import RiskModel, generate_model_id
from .covariates import evaluate_default_subgroups
from .external import ExternalValidation

FOLD_COUNT = 5
LINE_RESAMPLE_COUNT = 60
MIN_CLASS_SIZE = FOLD_COUNT
_NO_RANKING_MESSAGE = (
    "The model cannot be recalibrated, because it was not shown to rank these patients: {reason}. "
    "Recalibration changes the level and spread of the risks, never their order. Check which "
    "values are the event, and the columns and their units, or train a new model."
)
_NO_SLOPE_MESSAGE = _NO_RANKING_MESSAGE.format(reason="higher risks did not go with more events")


def recalibrate_model(validation: ExternalValidation) -> RiskModel:
    """Return a recalibrated model whose evidence is computed out of fold."""
    model, predictions, reference = (
        validation.model,
        validation.predictions,
        validation.cohort_reference,
    )
    if validation.is_training_cohort:
        raise RiskSwarmError("The model is already calibrated to these patients.")
    target, groups = predictions.target, predictions.groups
    if count_minority_groups(target, groups) < MIN_CLASS_SIZE:
        raise RiskSwarmError(
            f"Recalibration needs at least {MIN_CLASS_SIZE} patients with the event and "
            f"{MIN_CLASS_SIZE} without."
        )
    if (validation.evidence.metrics["auc"].low or 0) <= 0.5:
        reason = "the interval of its AUC is not wholly above 0.5, which is chance"
        raise RiskSwarmError(_NO_RANKING_MESSAGE.format(reason=reason))
    log_odds = model.pipeline.predict_log_odds(validation.values)
    distinct = predictions.get_distinct_rows()  # Duplicates add no information.

    def fit_rows(indices: Ints) -> tuple[tuple[float, float], dict[str, float]]:
        train = target.take_rows(indices)
        calibration = select_calibration(train, log_odds[indices])
        # At MIN_SLOPE all risks are nearly equal, and their calibration slope is unbounded.
        if calibration[1] <= MIN_SLOPE:
            raise RiskSwarmError(_NO_SLOPE_MESSAGE)
        risk = _apply_calibration(calibration, log_odds[indices])
        return calibration, fit_thresholds(train, risk)

    rng = np.random.default_rng(model.config.seed)
    risk, row_thresholds = predictions.risk.copy(), deepcopy(predictions.thresholds)
    rows = np.flatnonzero(target.sample_weight)
    for test_mask in make_test_masks(target.take_rows(rows), groups[rows], FOLD_COUNT, rng):
        test_rows = rows[test_mask]
        calibration, thresholds = fit_rows(np.setdiff1d(distinct, test_rows))
        risk[test_rows] = _apply_calibration(calibration, log_odds[test_rows])
        for name, threshold in thresholds.items():
            row_thresholds[name][test_rows] = threshold
    out_of_fold = replace(predictions, risk=risk, thresholds=row_thresholds)

    calibration, thresholds = fit_rows(distinct)
    evidence = _copy_discrimination(
        validation.evidence, evaluate_predictions(out_of_fold, thresholds=thresholds.values())
    )
    if (slope := evidence.metrics["calibration_slope"].estimate) is not None and slope <= 0:
        raise RiskSwarmError(_NO_SLOPE_MESSAGE)
    distinct_target, has_slope = target.take_rows(distinct), calibration[1] != 1

    def resample_calibration() -> tuple[float, float]:
        rows = distinct[sample_two_class_bootstrap(distinct_target, groups[distinct], rng)]
        return fit_calibration(target.take_rows(rows), log_odds[rows], has_slope)

    # Resampling adds the recalibration's uncertainty to the risk intervals.
    refits = [_recalibrate_pipeline(refit, resample_calibration()) for refit in model.refits]
    pipeline = _recalibrate_pipeline(model.pipeline, calibration)
    if pipeline.posterior:
        resampled = [
            _recalibrate_pipeline(model.pipeline, resample_calibration())
            for _ in range(LINE_RESAMPLE_COUNT)
        ]
        lines = np.array([(fit.intercept, fit.slope) for fit in resampled])
        pipeline = replace(pipeline, posterior=pipeline.posterior.add_line_uncertainty(lines))
    return replace(
        model,
        id=generate_model_id(),
        name=f"{model.name}, recalibrated to {reference.name}",
        created=datetime.now(UTC),
        pipeline=pipeline,
        refits=tuple(refits),
        thresholds=thresholds,
        threshold=thresholds["balanced"],
        average_risk=evidence.event_rate,
        evidence=replace(
            evidence, subgroups=evaluate_default_subgroups(validation.cohort, out_of_fold)
        ),
        cohort_digests=(*model.cohort_digests, *validation.digests),
        overlap_sketches=(
            *(model.overlap_sketches or ()),
            *build_sketches(validation.cohort, model.predictors, validation.values),
        ),
        recalibration=Recalibration(
            model.name,
            reference.name,
            reference.sha256,
            reference.row_count,
            reference.event_count,
            *calibration,
        ),
        external_validations=[],
    )


def _copy_discrimination(original: Evidence, recalibrated: Evidence) -> Evidence:
    """Recalibration preserves the ranking, which pooling per-fold calibrations would distort."""
    ranking = {name: original.metrics[name] for name in ("auc", "average_precision")}
    return replace(
        recalibrated,
        metrics=recalibrated.metrics | ranking,
        roc=original.roc,
        precision_recall=original.precision_recall,
    )


def _apply_calibration(calibration: tuple[float, float], log_odds: Floats) -> Floats:
    return log_odds_to_risk(calibration[0] + calibration[1] * log_odds)


def _recalibrate_pipeline(
    pipeline: FittedPipeline, calibration: tuple[float, float]
) -> FittedPipeline:
    intercept, slope = calibration
    return replace(
        pipeline, intercept=intercept + slope * pipeline.intercept, slope=slope * pipeline.slope
    )
