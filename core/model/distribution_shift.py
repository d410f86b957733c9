"""Detect distribution shift between a new cohort and the training data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..data.column import Column
from ..data.finding import Finding
from ..data.table import Table
from ..formatting import format_quoted_list, quote_text
from .column_mapping import ColumnMapping
from .profile import FeatureProfile, compute_distance, compute_profile
from .record import ModelRecord
from .unit_conversion import detect_unit_mismatch

MIN_NOTABLE_DISTANCE = 0.2  # The distance must also be statistically significant.


@dataclass(frozen=True)
class DistributionShift:
    column: Column
    reference: FeatureProfile
    current: FeatureProfile
    is_absent: bool  # The table has no column for it.
    distance: float  # 0 for the same distribution, 1 for no overlap.
    is_notable: bool
    has_other_unit: bool  # Another unit would explain the difference.

    @property
    def is_often_missing(self) -> bool:
        return (
            self.current.missing_fraction - self.reference.missing_fraction > MIN_NOTABLE_DISTANCE
        )


def measure_shifts(
    model: ModelRecord, table: Table, mapping: ColumnMapping, rows: Ints | slice = slice(None)
) -> list[DistributionShift]:
    encoded = mapping.encode_table(model, table, ignore_limits=True)
    values = encoded.values[rows]
    return [
        _measure_shift(
            model, column, reference, column_values, column.name in encoded.absent_predictors
        )
        for column, reference, column_values in zip(
            model.input_columns, model.input_profiles, values.T, strict=True
        )
    ]


def generate_shift_findings(shifts: Sequence[DistributionShift]) -> Iterator[Finding]:
    for shift in shifts:
        if shift.has_other_unit:
            column = shift.column
            unit = f" ({column.unit})" if column.unit else ""
            message = (
                f"The values of {quote_text(column.title)} may not be in the model's unit{unit}."
            )
            advice = "If so, state their unit: until then these results cannot be trusted."
            yield Finding("unit_mismatch", (column.name,), message, advice)
    for kind, message, columns in (
        (
            "missing_predictor",
            "Not in this table, so unknown for every patient",
            [s.column for s in shifts if s.is_absent],
        ),
        (
            "often_unknown",
            "Unknown far more often than in the model's patients",
            [s.column for s in shifts if s.is_often_missing and not s.is_absent],
        ),
        (
            "shifted_predictor",
            "Distributed differently from the model's patients",
            [s.column for s in shifts if s.is_notable and not s.has_other_unit],
        ),
    ):
        if columns:
            titles = format_quoted_list((column.title for column in columns), 12)
            yield Finding(kind, tuple(column.name for column in columns), f"{message}: {titles}.")


def _measure_shift(
    model: ModelRecord, column: Column, reference: FeatureProfile, values: Floats, is_absent: bool
) -> DistributionShift:
    current, sizes = compute_profile(column, values), (model.source.row_count, len(values))
    distance = compute_distance(reference, current)
    observed_counts = [
        max(1, size * (1 - p.missing_fraction))
        for size, p in zip(sizes, (reference, current), strict=True)
    ]
    # Kolmogorov-Smirnov critical value at 5%, Bonferroni-corrected over the predictors.
    critical_value = np.sqrt(
        np.log(2 * len(model.predictors) / 0.05)
        / 2
        * (1 / observed_counts[0] + 1 / observed_counts[1])
    )
    mismatch = detect_unit_mismatch(column, reference, values)
    has_other_unit = mismatch is not None and bool(mismatch.rows.sum() > observed_counts[1] / 2)
    is_notable = bool(distance > max(MIN_NOTABLE_DISTANCE, critical_value))
    return DistributionShift(
        column, reference, current, is_absent, distance, is_notable, has_other_unit
    )


def fits_better_unmapped(model: ModelRecord, table: Table, mapping: ColumnMapping) -> bool:
    """Whether a column fits the training data clearly better without its recoding or unit."""
    if not (mapping.values or mapping.units):
        return False
    mapped, unmapped = (
        measure_shifts(model, table, variant)
        for variant in (mapping, ColumnMapping(mapping.columns))
    )
    return any(
        (first.has_other_unit and not second.has_other_unit)
        or (
            first.distance > second.distance + MIN_NOTABLE_DISTANCE
            and first.current.missing_fraction >= second.current.missing_fraction
        )
        for first, second in zip(mapped, unmapped, strict=True)
    )
