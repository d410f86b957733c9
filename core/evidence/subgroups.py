"""Performance metrics within the subgroups defined by one column."""

from itertools import pairwise

import numpy as np

from ..arrays import Floats, Ints
from ..data.column import Column
from ..weighted import compute_quantiles
from .calibration import estimate_observed_to_expected
from .comparators import has_enough_groups
from .decisions import compute_rates, count_classifications
from .discrimination import estimate_auc
from .intervals import count_patients_and_events, make_estimate
from .predictions import HeldOutPredictions
from .results import Subgroup, SubgroupAnalysis

MAX_SUBGROUPS = 20
MIN_REPORTABLE_SIZE = 5  # A smaller subgroup's label and events could identify a patient.
MAX_UNBINNED_LEVELS = 6
BIN_COUNT = 4


def evaluate_subgroups(
    predictions: HeldOutPredictions, column: Column, values: Floats
) -> SubgroupAnalysis:
    """`values` is encoded as in `Dataset`: numbers, or the codes of `column.categories`."""
    rows = predictions.get_distinct_rows()
    distinct, values = predictions.take_rows(rows), values[rows]
    observed, weight = ~np.isnan(values), distinct.target.sample_weight
    labels, codes = _assign_subgroups(column, values[observed], weight[observed])
    row_codes = np.full(len(values), len(labels))
    row_codes[observed] = codes
    labels = [*labels, "Not recorded"]

    # Count groups, not rows: repeated visits by one patient provide no anonymity.
    sizes = np.bincount(np.unique([row_codes, distinct.groups], axis=1)[0], minlength=len(labels))
    largest = np.argsort(-sizes, kind="stable")[:MAX_SUBGROUPS]
    reported = np.sort(largest[sizes[largest] >= MIN_REPORTABLE_SIZE])
    groups = [
        _evaluate_subgroup(labels[code], distinct.take_rows(row_codes == code)) for code in reported
    ]
    is_pooled = ~np.isin(row_codes, reported)
    if is_pooled.any():
        groups.append(_evaluate_subgroup("All smaller groups", distinct.take_rows(is_pooled)))
    return SubgroupAnalysis(column.name, column.title, groups)


def _assign_subgroups(column: Column, observed: Floats, weight: Floats) -> tuple[list[str], Ints]:
    if column.categories:
        return list(map(column.get_value_label, column.categories)), observed.astype(np.intp)
    unit = f" {column.unit}" if column.unit else ""
    levels, codes = np.unique(observed, return_inverse=True)
    if len(levels) <= MAX_UNBINNED_LEVELS:
        return [f"{level:g}{unit}" for level in levels], codes
    edges = _compute_bin_edges(observed, weight)
    labels = [
        f"Under {edges[0]:g}{unit}",
        *(f"{low:g} to under {high:g}{unit}" for low, high in pairwise(edges)),
        f"{edges[-1]:g}{unit} or more",
    ]
    return labels, np.searchsorted(edges, observed, "right")


def _compute_bin_edges(observed: Floats, weight: Floats) -> Floats:
    """Quartiles rounded to a round step. A majority value gets its own bin."""
    above_min = observed[observed > observed.min()]
    quartiles = compute_quantiles(observed, weight, np.arange(1, BIN_COUNT) / BIN_COUNT)
    quartiles = quartiles.clip(min=above_min.min())
    spread = np.ptp(quartiles) or np.ptp(above_min)
    step = compute_round_step(spread / 2)
    # Significant digits remove the product's rounding error at any magnitude.
    edges = np.unique([float(f"{edge:.14g}") for edge in np.round(quartiles / step) * step])
    return edges[edges > observed.min()] if (edges > observed.min()).any() else quartiles[-1:]


def compute_round_step(max_step: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is at most `max_step`."""
    power = 10.0 ** np.floor(np.log10(max_step))
    return float(max((m * power for m in (2, 5) if m * power <= max_step), default=power))


def _evaluate_subgroup(label: str, predictions: HeldOutPredictions) -> Subgroup:
    target, risk = predictions.target, predictions.risk
    patient_count, event_count = count_patients_and_events(target)
    if not has_enough_groups(predictions):
        is_reportable = len(np.unique(predictions.groups)) >= MIN_REPORTABLE_SIZE
        return Subgroup(label, patient_count, event_count if is_reportable else None, {})
    bootstrap = predictions.make_bootstrap()
    counts = count_classifications(risk >= predictions.thresholds["balanced"], bootstrap)
    rates = compute_rates(counts, bootstrap)
    metrics = {
        "auc": estimate_auc(target, risk, bootstrap),
        "observed_to_expected": estimate_observed_to_expected(target, risk, bootstrap),
        "sensitivity": make_estimate(rates["sensitivity"]),
        "specificity": make_estimate(rates["specificity"]),
    }
    return Subgroup(label, patient_count, event_count, metrics)
