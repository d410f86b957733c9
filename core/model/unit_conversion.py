"""Convert a predictor from another unit, and detect values that appear to be in one."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats
from ..data.clinical_ranges import DERIVED_MEASURE
from ..data.column import Column
from ..data.names import normalize_column_name, split_name_words
from ..data.parsing.units import find_unit_factor
from ..errors import RiskSwarmError
from ..formatting import format_list, quote_text
from .profile import FeatureProfile, compute_distance, compute_profile

MODEL_UNIT = "same"  # Confirms the model's own unit, which may have no name.


class Measurement(NamedTuple):
    name_pattern: str  # Matched against whole words of the name and label.
    typical_value: float  # In the unit of size 1.
    unit_sizes: dict[str, float]


_MEASUREMENTS = [
    Measurement(
        r"glu[ck]\w*|glu|gly[ck]a?emi\w*|\w*zucker|sugar|fbs|fpg",
        110,
        {"mg/dL": 1, "mmol/L": 18.016, "g/L": 100},
    ),
    Measurement(r"hdl", 50, {"mg/dL": 1, "mmol/L": 38.67, "g/L": 100}),
    Measurement(r"(tot)?ch?ol(ester\w*)?|ldl", 170, {"mg/dL": 1, "mmol/L": 38.67, "g/L": 100}),
    Measurement(r"trigl\w*|trig", 140, {"mg/dL": 1, "mmol/L": 88.57, "g/L": 100}),
    Measurement(r"[ck]rea(t(inin\w*)?)?", 1.1, {"mg/dL": 1, "µmol/L": 1 / 88.42}),
    Measurement(r"bili(rubin\w*)?", 1, {"mg/dL": 1, "µmol/L": 1 / 17.1}),
    Measurement(r"urate|uric", 5.5, {"mg/dL": 1, "µmol/L": 1 / 59.48, "mmol/L": 16.81}),
    Measurement(r"bun", 18, {"mg/dL": 1, "mmol/L": 2.801}),
    Measurement(r"calcium", 9.4, {"mg/dL": 1, "mmol/L": 4.008}),
    Measurement(r"ha?emoglobin\w*|hgb|hb", 13, {"g/dL": 1, "g/L": 0.1, "mmol/L": 1.611}),
    Measurement(r"albumin\w*|alb", 4, {"g/dL": 1, "g/L": 0.1}),
    Measurement(r"weight|gewicht|poids|peso", 75, {"kg": 1, "lb": 0.45359237, "g": 0.001}),
    Measurement(r"height|stature", 168, {"cm": 1, "m": 100, "in": 2.54}),
    Measurement(r"waist|hip", 95, {"cm": 1, "m": 100, "in": 2.54}),
    Measurement(r"age|alter|edad", 55, {"years": 1, "months": 1 / 12, "days": 1 / 365.25}),
    Measurement(r"sbp|dbp|bp|systolic|diastolic", 105, {"mmHg": 1, "kPa": 7.5006}),
    Measurement(r"lvef|ejection|spo 2|saturation|ha?ematocrit|hct", 60, {"%": 1, "fraction": 100}),
]
# Offered for any predictor whose own unit converts to them.
_GENERAL_UNITS = (
    *("days", "weeks", "months", "years", "mm", "cm", "m", "in", "g", "kg", "lb"),
    *("mg/L", "mg/dL", "g/L", "g/dL"),
)
# Tried for an unrecognized measurement. Cohorts differ by smaller factors in the same unit.
_COMMON_FACTORS = (7.5006, 10, 12, 17.1, 18.016, 38.67, 59.48, 88.42, 100, 365.25, 1000)
_FACTOR_PATTERN = re.compile(r"([x×*/÷]) ?(\d+(?:\.\d+)?(?:e-?\d+)?)")
_MAX_TYPICAL_RATIO = 1.6
_MIN_MISMATCH_DISTANCE, _MAX_MATCH_DISTANCE = 0.8, 0.45
MIN_DISTRIBUTION_ROWS = 6


@dataclass(frozen=True)
class Conversion:
    """From `unit` to the model's unit."""

    unit: str
    factor: float
    offset: float = 0

    def convert_values[T: (float, Floats)](self, values: T) -> T:
        return values * self.factor + self.offset

    def invert_value(self, value: float) -> float:
        return (value - self.offset) / self.factor


@dataclass(frozen=True, eq=False)
class UnitMismatch:
    conversions: list[Conversion]  # Those that explain the values, best first.
    rows: Bools
    is_whole_column: bool


def list_conversions(column: Column, profile: FeatureProfile) -> list[Conversion]:
    """Return the conversions from the named units that `column` may be given in."""
    return _list_measurement_conversions(column, profile) or [
        Conversion(unit, factor)
        for unit in _GENERAL_UNITS
        if (factor := find_unit_factor(unit, column.unit)) not in (None, 1)
    ]


def get_model_unit(column: Column, profile: FeatureProfile) -> str:
    """Return the stated unit, or the one that the name and training values imply, or ""."""
    match = _match_measurement(column, profile)
    return column.unit or (match[1] if match else _infer_temperature_unit(column, profile))


def find_conversion(column: Column, profile: FeatureProfile, unit: str) -> Conversion | None:
    """`unit` is a unit's name, MODEL_UNIT, or a factor such as "x18" or "/10"."""
    model_unit = get_model_unit(column, profile)
    if unit == MODEL_UNIT or _normalize_unit(unit) == _normalize_unit(model_unit):
        return Conversion(column.unit or model_unit, 1)
    if match := _FACTOR_PATTERN.fullmatch(unit.strip().lower()):
        number = float(match[2])
        if not 1e-12 < number < 1e12:
            return None
        return Conversion(unit, 1 / number if match[1] in "/÷" else number)
    for conversion in list_conversions(column, profile):
        if _normalize_unit(conversion.unit) == _normalize_unit(unit):
            return conversion
    factor = find_unit_factor(unit, model_unit)
    return Conversion(unit, factor) if factor else None


def parse_conversion(column: Column, profile: FeatureProfile, unit: str) -> Conversion:
    if column.kind != "number":
        raise RiskSwarmError(f"{quote_text(column.name)} is not a number, so it has no unit.")
    if conversion := find_conversion(column, profile, unit):
        return conversion
    units = [MODEL_UNIT, *(conversion.unit for conversion in list_conversions(column, profile))]
    raise RiskSwarmError(
        f"Cannot convert {quote_text(column.name)} from {quote_text(unit)}. The choices are "
        f"{format_list([*units, 'a positive factor such as x18 or /10'], 20)}."
    )


def detect_unit_mismatch(
    column: Column, profile: FeatureProfile, values: Floats
) -> UnitMismatch | None:
    """`values` must be parsed without the column's limits, which another unit often violates."""
    is_observed = ~np.isnan(values)
    if column.kind != "number" or not is_observed.any() or not profile.quantiles:
        return None
    if profile.median <= 0:
        return None
    low, high = profile.quantiles[1], profile.quantiles[-2]
    if len(values) < MIN_DISTRIBUTION_ROWS and not ((values < low) | (values > high)).any():
        return None
    named = _list_measurement_conversions(column, profile)
    conversions = named or [
        Conversion(f"{symbol}{factor:g}", factor**power)
        for factor in _COMMON_FACTORS
        for symbol, power in (("x", 1), ("/", -1))
    ]

    def sort_by_fit(candidates: list[Conversion], rows: Bools) -> list[Conversion]:
        median = float(np.median(values[rows]))
        return sorted(
            candidates, key=lambda c: abs(_log(c.convert_values(median) / profile.median))
        )

    def compute_converted_distance(conversion: Conversion) -> float:
        return compute_distance(profile, compute_profile(column, conversion.convert_values(values)))

    if (
        is_observed.sum() >= MIN_DISTRIBUTION_ROWS
        and compute_converted_distance(Conversion("", 1)) >= _MIN_MISMATCH_DISTANCE
    ):
        fitting = [c for c in conversions if compute_converted_distance(c) < _MAX_MATCH_DISTANCE]
        if fitting:
            return UnitMismatch(sort_by_fit(fitting, is_observed), is_observed, True)
    masks = _find_explained_outliers(column, profile, values, conversions, is_named=bool(named))
    if not masks:
        return None
    rows = np.any(list(masks.values()), axis=0)
    is_whole_column = bool(rows.sum() > max(1, is_observed.sum() / 2))
    return UnitMismatch(
        sort_by_fit(list(masks), rows), is_observed if is_whole_column else rows, is_whole_column
    )


def _find_explained_outliers(
    column: Column,
    profile: FeatureProfile,
    values: Floats,
    conversions: list[Conversion],
    is_named: bool,
) -> dict[Conversion, Bools]:
    """Return the rows that are implausible as given but ordinary after each conversion."""
    quantiles = np.array(profile.quantiles)
    low, high = _log(quantiles[[0, -1]])
    inner_low, inner_high = quantiles[quantiles > 0][[1, -2]]

    def compute_excess(numbers: Floats) -> Floats:
        return np.maximum(low - _log(numbers), _log(numbers) - high)

    # A skewed measurement can exceed its training range many times over in the same unit.
    spread = np.log(inner_high / inner_low)
    margin = max(np.log(1.5), spread / 2) if is_named else max(np.log(3), 1.25 * spread)
    if is_named:  # A training value in the other unit must not make that unit plausible.
        low, high = max(low, _log(inner_low) - margin), min(high, _log(inner_high) + margin)
    excess = compute_excess(values)
    is_outlier = (values > 0) & (excess > margin)
    if not is_outlier.any():
        return {}
    is_possible = ~(values < (column.valid_min or -np.inf)) & ~(
        values > (column.valid_max or np.inf)
    )
    masks = {}
    for conversion in conversions:
        converted = conversion.convert_values(values)
        if is_named:
            # An impossible value is refused anyway, so it needs the better explanation.
            is_ordinary = compute_excess(converted) <= np.where(is_possible, excess, 0)
            is_ordinary &= _log(converted) > low - np.log(1.5)  # Illness mostly raises values.
        else:
            is_ordinary = is_possible & (inner_low <= converted) & (converted <= inner_high)
        if (mask := is_outlier & is_ordinary).any():
            masks[conversion] = mask
    return masks


def _log[T: (float, Floats)](values: T) -> T:
    return np.log(np.maximum(values, 1e-300))


def _normalize_unit(unit: str) -> str:
    key = normalize_column_name(unit).replace("μ", "u").removeprefix("°")
    return {"celsius": "c", "fahrenheit": "f"}.get(key, key)


def _match_measurement(column: Column, profile: FeatureProfile) -> tuple[Measurement, str] | None:
    """Return the measurement and the model's unit, which the name alone does not establish."""
    words = split_name_words(f"{column.name} {column.label}")
    if not profile.quantiles or profile.median <= 0 or DERIVED_MEASURE.search(words):
        return None
    for measurement in _MEASUREMENTS:
        if not re.search(rf"\b({measurement.name_pattern})\b", words):
            continue
        if column.unit:
            key = _normalize_unit(column.unit)
            units = [unit for unit in measurement.unit_sizes if _normalize_unit(unit) == key]
        else:
            ratios = {
                unit: np.exp(abs(_log(profile.median * size / measurement.typical_value)))
                for unit, size in measurement.unit_sizes.items()
            }
            units = [unit for unit, ratio in ratios.items() if ratio < _MAX_TYPICAL_RATIO]
            if len(units) > 1:
                units = [unit for unit in units if ratios[unit] < 1.2]
        if len(units) == 1:
            return measurement, units[0]
    return None


def _infer_temperature_unit(column: Column, profile: FeatureProfile) -> str:
    """Body temperature is recognized by its narrow range, under any name."""
    if profile.quantiles and _normalize_unit(column.unit) in ("", "c", "f"):
        low, high = profile.quantiles[1], profile.quantiles[-2]
        is_named = bool(column.unit) or "temp" in column.title.lower()
        if 34 <= low <= 37.5 and high <= (42 if is_named else 39.9):
            return "°C"
        if 93 <= low <= 99.5 and 98 <= high <= 106 and (is_named or high > 100):
            return "°F"
    return ""


def _list_measurement_conversions(column: Column, profile: FeatureProfile) -> list[Conversion]:
    if match := _match_measurement(column, profile):
        sizes, model_unit = match[0].unit_sizes, match[1]
        return [Conversion(u, sizes[u] / sizes[model_unit]) for u in sizes if u != model_unit]
    return {
        "°C": [Conversion("°F", 1 / 1.8, -32 / 1.8)],
        "°F": [Conversion("°C", 1.8, 32)],
    }.get(_infer_temperature_unit(column, profile), [])
