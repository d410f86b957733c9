"""Compute all metrics and curves from one set of held-out predictions."""

from collections.abc import Iterable
from copy import replace

import numpy as np
from msgspec import UNSET

from .calibration import compute_calibration_curves, compute_calibration_metrics
from .comparators import compare_with_model
from .decisions import (
    compute_confusion_matrix,
    compute_net_benefit,
    compute_risk_histogram,
    compute_threshold_table,
    make_threshold_grid,
)
from .discrimination import compute_roc_and_pr_curves, estimate_auc, estimate_average_precision
from .intervals import ClusterBootstrap, count_patients_and_events
from .predictions import HeldOutPredictions
from .results import BASELINE_NAME, Estimate, Evidence


def evaluate_predictions(
    predictions: HeldOutPredictions,
    baseline: HeldOutPredictions | None = None,
    thresholds: Iterable[float] = (),
) -> Evidence:
    """`baseline` holds another model's predictions for the same rows.

    `thresholds` are the model's own, which are added to the threshold grid.
    """
    rows = predictions.get_distinct_rows()
    deduplicated = predictions.take_rows(rows)
    target, risk, bootstrap = deduplicated.target, deduplicated.risk, deduplicated.make_bootstrap()
    grid = np.union1d(make_threshold_grid(target), list(thresholds))
    roc, precision_recall = compute_roc_and_pr_curves(target, risk, bootstrap)
    patient_count, event_count = count_patients_and_events(target)
    evidence = Evidence(
        row_count=len(predictions.target),
        patient_count=patient_count,
        event_count=event_count,
        group_count=bootstrap.group_count,
        metrics=compute_metrics(deduplicated, bootstrap),
        presets={
            name: compute_confusion_matrix(risk >= row_thresholds, bootstrap)
            for name, row_thresholds in deduplicated.thresholds.items()
        },
        by_threshold=compute_threshold_table(risk, grid, bootstrap),
        roc=roc,
        precision_recall=precision_recall,
        calibration=compute_calibration_curves(target, risk, bootstrap),
        risk_histogram=compute_risk_histogram(target.remove_class_weights(), risk),
        net_benefit=compute_net_benefit(risk, grid, bootstrap),
        prevalence=UNSET if target.class_weights == (1, 1) else round(target.event_rate, 9),
    )
    if baseline is None:
        return evidence
    comparator = baseline.take_rows(rows)
    return replace(
        evidence,
        baseline_metrics=compute_metrics(comparator, bootstrap),
        baseline=compare_with_model(BASELINE_NAME, target, risk, comparator.risk, bootstrap),
    )


def compute_metrics(
    predictions: HeldOutPredictions, bootstrap: ClusterBootstrap
) -> dict[str, Estimate]:
    """Each row is classified at the balanced threshold of its fold model."""
    target, risk = predictions.target, predictions.risk
    is_positive = risk >= predictions.thresholds["balanced"]
    return {
        "auc": estimate_auc(target, risk, bootstrap),
        "average_precision": estimate_average_precision(target, risk, bootstrap),
        **compute_confusion_matrix(is_positive, bootstrap).metrics,
        **compute_calibration_metrics(target, risk, bootstrap),
    }
