"""Plain-language conclusions on discrimination, calibration and the baseline, with caveats."""

from dataclasses import dataclass
from typing import Literal

from msgspec import UNSET

from ..evidence.comparators import MIN_GROUPS_PER_CLASS
from ..evidence.results import Comparator, Curve, Estimate, Evidence, describe_baseline
from ..formatting import format_count
from ..model.record import ModelRecord
from ..study.costs import compute_total_cost
from .number_formatting import (
    NEGLIGIBLE_DIFFERENCE,
    NumberFormatter,
    format_cost,
    format_estimate,
    format_interval,
    format_percent,
    format_precise_percent,
    format_signed,
    format_three_decimals,
    format_two_decimals,
)

_AUC_GRADES = ((0.9, "very good"), (0.8, "good"), (0.7, "fair"), (0.0, "weak"))
_SUSPICIOUS_AUC = 0.98
_SMALL_AUC_DIFFERENCE = 0.02
# An estimate deviates if it is outside the tolerance and its interval excludes 1. Calibration
# is accepted only if the whole interval is within the equivalence range.
_RATIO_TOLERANCE, _RATIO_EQUIVALENCE = (0.9, 1.1), (0.75, 1.33)
_SLOPE_TOLERANCE, _SLOPE_EQUIVALENCE = (0.85, 1.15), (0.6, 1.5)
_CURVE_TOLERANCE = 0.05


@dataclass(frozen=True)
class Conclusion:
    """`claim + detail` is one sentence."""

    tone: Literal["good", "neutral", "poor"]
    claim: str
    detail: str


def make_conclusions(evidence: Evidence, event: str) -> list[Conclusion]:
    auc = evidence.metrics["auc"]
    conclusions = [assess_discrimination(auc, event), assess_calibration(evidence)]
    if evidence.baseline:
        conclusions.append(compare_with_baseline(evidence.baseline))
    return conclusions


def assess_discrimination(auc: Estimate, event: str) -> Conclusion:
    groups = f"patients with and without {event}"
    if auc.estimate is None or auc.low is None or auc.high is None:
        claim = f"How well it separates {groups} is unknown"
        return Conclusion("neutral", claim, ": too few of each.")
    stats = f"(AUC {_format_inline_estimate(auc, format_three_decimals)})"
    if auc.low <= 0.5:
        return Conclusion("poor", f"The model was not shown to separate {groups}", f" {stats}.")
    grade = next(label for minimum, label in _AUC_GRADES if auc.estimate >= minimum)
    ranks = f"given one of each, it ranks them correctly {format_percent(auc.estimate)} of the time"
    claim = f"The model is {grade} at separating {groups}"
    return Conclusion("good" if auc.estimate >= 0.7 else "neutral", claim, f": {ranks} {stats}.")


def assess_calibration(evidence: Evidence) -> Conclusion:
    slope, ratio = evidence.metrics["calibration_slope"], evidence.metrics["observed_to_expected"]
    minority_count = min(evidence.event_count, evidence.patient_count - evidence.event_count)
    inconclusive = "It is too early to take its risks at face value"
    miscalibrated = "Its risks cannot be taken at face value"
    per_hundred = f"{100 * (ratio.estimate or 0):.0f} events occurred for every 100 predicted"
    if sign := _get_deviation_sign(ratio, _RATIO_TOLERANCE):
        level = "low" if sign > 0 else "high"
        return Conclusion("poor", miscalibrated, f": they run too {level}, as {per_hundred}.")
    if slope.estimate is None or minority_count < MIN_GROUPS_PER_CLASS:
        detail = ": these patients are too few, or too easily told apart."
        return Conclusion("neutral", inconclusive, detail)
    stats = f"(calibration slope {_format_inline_estimate(slope)})"
    if (evidence.metrics["auc"].low or 0) <= 0.5:
        detail = f": a higher risk did not mean more events {stats}."
        return Conclusion("poor", miscalibrated, detail)
    if sign := _get_deviation_sign(slope, _SLOPE_TOLERANCE):
        defect = "too close to the average" if sign > 0 else "too extreme at both ends"
        return Conclusion("poor", miscalibrated, f": they are {defect} {stats}.")
    if (risk := _find_worst_calibrated_risk(evidence.calibration.smooth)) is not None:
        claim = "Its risks are right on average, but not at every level"
        detail = f": risks near {format_percent(risk)} were off {stats}."
        return Conclusion("neutral", claim, detail)
    if not (_is_within(slope, _SLOPE_EQUIVALENCE) and _is_within(ratio, _RATIO_EQUIVALENCE)):
        detail = f": no clear fault, but too few patients {stats}."
        return Conclusion("neutral", inconclusive, detail)
    if evidence.prevalence:  # The observed-to-expected ratio is then near 1 by construction.
        claim = "Its risks can be taken at face value if the stated prevalence is right"
        prevalence = format_precise_percent(evidence.prevalence)
        return Conclusion("good", claim, f": {prevalence} {stats}.")
    claim = "Its risks can be taken at face value in patients like these"
    return Conclusion("good", claim, f": {per_hundred} {stats}.")


def compare_with_baseline(baseline: Comparator) -> Conclusion:
    name = f"{describe_baseline(baseline.name)} on all the predictors"
    auc_sign = get_interval_sign(baseline.differences["auc"])
    loss_sign = get_interval_sign(baseline.differences["log_loss"])
    stats = f"({_format_aucs(baseline)})"
    ranked = "better" if auc_sign > 0 else "worse"
    risks = "more" if loss_sign < 0 else "less"
    if auc_sign * loss_sign > 0:
        claim = f"It ranked patients {ranked} than {name}"
        return Conclusion("neutral", claim, f", but its risks were {risks} accurate {stats}.")
    if auc_sign:
        is_small = abs(baseline.differences["auc"].estimate or 0) < _SMALL_AUC_DIFFERENCE
        claim = f"It did {'slightly ' * is_small}{ranked} than {name}"
        return Conclusion("good" if auc_sign > 0 else "poor", claim, f" {stats}.")
    if loss_sign:
        claim = f"Its risks were {risks} accurate than those of {name}"
        detail = f", with no clear gap in how they ranked patients {stats}."
        return Conclusion("good" if loss_sign < 0 else "poor", claim, detail)
    claim = f"It did not do better than {name}"
    return Conclusion("neutral", claim, f": the gap is within chance {stats}.")


def describe_score_comparison(score: Comparator) -> str:
    comparison = {1: "better than", 0: "neither clearly better nor worse than", -1: "worse than"}
    sentence = (
        f"Among the {score.patient_count:,} patients who have it "
        f"({format_count(score.event_count, 'event')}), the model ranked patients "
        f"{comparison[get_interval_sign(score.differences['auc'])]} {score.name} "
        f"({_format_aucs(score)})."
    )
    if (score.auc.high or 1) < 0.5:
        sentence += " The score does worse than chance, so check that its direction is right."
    return sentence


def collect_caveats(model: ModelRecord) -> list[str]:
    """Return warnings about possible leakage and optimism in the reported metrics."""
    caveats = []
    if (model.evidence.metrics["auc"].estimate or 0) >= _SUSPICIOUS_AUC:
        caveats.append(
            "So high an AUC is rare. Check that every predictor is known before the outcome is."
        )
    if model.config.panel_size:
        caveats.append(
            f"The size of this panel ({format_count(model.config.panel_size, 'predictor')}) was "
            "picked after seeing validated results on these patients, so its figures are slightly "
            "optimistic."
        )
    if model.config.panel_cost is not UNSET:
        caveats.append(
            f"The cost of this panel (up to {format_cost(model.config.panel_cost)}) was picked "
            "after seeing validated results on these patients, so its figures are slightly "
            "optimistic."
        )
    if model.configuration_count > 1:
        caveats.append(
            f"{model.configuration_count} configurations had been tried on this cohort when this "
            "model was built. The best of several looks better than it will on new patients."
        )
    return caveats


def describe_cost(model: ModelRecord) -> str:
    """A sentence, or "" if no costs were given."""
    cost, limit = compute_total_cost(model), model.config.max_cost
    if cost is None:
        return ""
    suffix = "" if limit is UNSET else f", within the limit of {format_cost(limit)}"
    return f"Its tests cost {format_cost(cost)} per patient{suffix}."


def describe_sample_counts(evidence: Evidence) -> str:
    events = f"{evidence.event_count:,} with the event"
    note = f"{format_count(evidence.patient_count, 'patient')}, {events}"
    if evidence.group_count < evidence.patient_count:
        note = (
            f"{evidence.patient_count:,} records of {evidence.group_count:,} patients, "
            f"{events}; intervals keep each patient's records together"
        )
    if evidence.patient_count < evidence.row_count:
        copied_rows = format_count(evidence.row_count - evidence.patient_count, "copied row")
        note += f"; {copied_rows} not counted again"
    if evidence.prevalence:
        note += (
            "; counts are of these patients, but risks, accuracy, predictive values, calibration "
            "and net benefit refer to a population in which "
            f"{format_precise_percent(evidence.prevalence)} have the event"
        )
    return note


def _format_inline_estimate(
    estimate: Estimate, formatter: NumberFormatter = format_two_decimals
) -> str:
    interval = format_interval(estimate, formatter)
    return f"{format_estimate(estimate, formatter)}, 95% interval {interval}"


def _format_aucs(comparator: Comparator) -> str:
    model_auc = format_estimate(comparator.model_auc, format_three_decimals)
    other_auc = format_estimate(comparator.auc, format_three_decimals)
    difference = format_interval(comparator.differences["auc"], format_signed)
    return f"AUC {model_auc} against {other_auc}, 95% interval of the difference {difference}"


def get_interval_sign(estimate: Estimate, null: float = 0.0) -> int:
    """1 or -1 when the whole interval lies above or below `null`, and otherwise 0."""
    if estimate.low is None or estimate.high is None:
        return 0
    is_above = estimate.low - null >= NEGLIGIBLE_DIFFERENCE
    return is_above - (null - estimate.high >= NEGLIGIBLE_DIFFERENCE)


def _get_deviation_sign(estimate: Estimate, tolerance: tuple[float, float]) -> int:
    is_close = estimate.estimate is not None and tolerance[0] <= estimate.estimate <= tolerance[1]
    return 0 if is_close else get_interval_sign(estimate, 1.0)


def _is_within(interval: Estimate, limits: tuple[float, float]) -> bool:
    return limits[0] <= (interval.low or 0) and (interval.high or float("inf")) <= limits[1]


def _find_worst_calibrated_risk(curve: Curve) -> float | None:
    """The risk whose band is furthest from the diagonal; None if within tolerance."""
    errors = [
        (max(low - risk, risk - high), risk)
        for risk, low, high in zip(curve.x, curve.low, curve.high, strict=True)
        if low is not None and high is not None
    ]
    error, risk = max(errors, default=(0.0, 0.0))
    return risk if error > _CURVE_TOLERANCE else None
