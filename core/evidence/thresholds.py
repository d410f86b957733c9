"""Fit decision thresholds on training data. A risk >= threshold is classified as positive."""

import numpy as np

from ..arrays import Floats
from ..data.target import Target

PRESET_TARGET = 0.95  # Sensitivity when ruling out, specificity when ruling in.


def fit_thresholds(target: Target, risk: Floats) -> dict[str, float]:
    """Fit the three preset thresholds on out-of-fold risks.

    Youden's index peaks at the event rate when risks are calibrated, and its observed peak is
    noisy. "balanced" is the candidate nearest the event rate within one standard error of it.
    """
    event_rate = target.event_rate
    levels = np.concatenate([[0.0], np.unique(risk[target.sample_weight > 0]), [1.0]])
    candidates = np.union1d((levels[:-1] + levels[1:]) / 2, [event_rate])
    order = np.argsort(risk)
    negative_counts = np.searchsorted(risk[order], candidates)

    def compute_positive_rates(class_weight: Floats) -> tuple[Floats, Floats]:
        """The rate at each candidate, and its binomial variance."""
        cumulative = np.append(0, class_weight[order].cumsum())
        total = cumulative[-1] or 1
        rates = 1 - cumulative[negative_counts] / total
        return rates, rates * (1 - rates) / total

    sensitivity, event_variance = compute_positive_rates(target.sample_weight * target.is_event)
    fp_rate, non_event_variance = compute_positive_rates(target.sample_weight * ~target.is_event)
    specificity = 1 - fp_rate
    youden = sensitivity + specificity
    peak = int(np.argmax(youden))
    standard_error = np.sqrt(event_variance[peak] + non_event_variance[peak])
    near_peak = candidates[youden >= youden[peak] - standard_error]
    balanced = float(near_peak[np.argmin(np.abs(near_peak - event_rate))])
    rule_out = float(candidates[sensitivity >= PRESET_TARGET - 1e-9].max(initial=candidates[0]))
    rule_in = float(candidates[specificity >= PRESET_TARGET - 1e-9].min(initial=candidates[-1]))
    return {
        "balanced": balanced,
        "rule-out": min(rule_out, balanced),
        "rule-in": max(rule_in, balanced),
    }
