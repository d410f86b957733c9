"""Paired comparisons with another model, or with an existing score, on the same patients."""

from copy import replace

import numpy as np

from ..arrays import Floats
from ..data.splitting import count_minority_groups
from ..data.target import Target
from ..errors import RiskSwarmError
from ..formatting import quote_text
from .calibration import compute_log_losses, compute_squared_errors
from .decisions import compute_net_benefit, make_threshold_grid
from .discrimination import estimate_auc, estimate_auc_difference, make_roc_curve
from .intervals import ClusterBootstrap, count_patients_and_events
from .predictions import HeldOutPredictions
from .results import Comparator, Estimate

MIN_GROUPS_PER_CLASS = 10


def estimate_paired_differences(
    target: Target, risk: Floats, comparator: Floats, bootstrap: ClusterBootstrap
) -> dict[str, Estimate]:
    losses = {"brier": compute_squared_errors, "log_loss": compute_log_losses}
    return {"auc": estimate_auc_difference(target, risk, comparator, bootstrap)} | {
        name: bootstrap.estimate_mean(compute(target, risk) - compute(target, comparator))
        for name, compute in losses.items()
    }


def compare_with_model(
    name: str, target: Target, risk: Floats, comparator: Floats, bootstrap: ClusterBootstrap
) -> Comparator:
    return replace(
        _compare_rankings(name, target, risk, comparator, bootstrap),
        differences=estimate_paired_differences(target, risk, comparator, bootstrap),
        net_benefit=compute_net_benefit(comparator, make_threshold_grid(target), bootstrap),
    )


def compare_with_score(name: str, predictions: HeldOutPredictions, score: Floats) -> Comparator:
    """Compare AUCs on rows where `score` is finite. A higher score must mean a higher risk."""
    rows = predictions.get_distinct_rows()
    rows = rows[np.isfinite(score[rows])]
    scored = predictions.take_rows(rows)
    if not has_enough_groups(scored):
        raise RiskSwarmError(
            f"{quote_text(name)} is known for too few patients to compare: it takes at least "
            f"{MIN_GROUPS_PER_CLASS} with the event and {MIN_GROUPS_PER_CLASS} without."
        )
    return _compare_rankings(name, scored.target, scored.risk, score[rows], scored.make_bootstrap())


def has_enough_groups(predictions: HeldOutPredictions) -> bool:
    return count_minority_groups(predictions.target, predictions.groups) >= MIN_GROUPS_PER_CLASS


def _compare_rankings(
    name: str, target: Target, risk: Floats, comparator: Floats, bootstrap: ClusterBootstrap
) -> Comparator:
    patient_count, event_count = count_patients_and_events(target)
    return Comparator(
        name=name,
        patient_count=patient_count,
        event_count=event_count,
        auc=estimate_auc(target, comparator, bootstrap),
        model_auc=estimate_auc(target, risk, bootstrap),
        differences={"auc": estimate_auc_difference(target, risk, comparator, bootstrap)},
        roc=make_roc_curve(target, comparator),
        model_roc=make_roc_curve(target, risk),
    )
