"""Interpret the suffix of a number: a unit, a convertible unit or a laboratory flag."""

import numpy as np

from ...arrays import Bools, Floats
from ..column import EITHER_MARK, Column
from ..names import normalize_column_name, split_name_words
from .cell_matrix import ColumnCells
from .dates import DAYS_IN_YEAR

IGNORED_UNITS = ("", "%", "€")
# Case-sensitive: "h" is hours.
LABORATORY_FLAGS = frozenset(
    ["H", "HH", "L", "LL", "High", "high", "HIGH", "Low", "low", "LOW", "*", "**", "!", "↑", "↓"]
)
_CLOCK_UNITS = {
    "min mins minute minutes minuten minutos": 1 / 1440,
    "h hr hrs hour hours std stunden heures horas": 1 / 24,
}
# For each dimension: spellings -> size in a common unit.
_DIMENSIONS: list[dict[str, float]] = [
    _CLOCK_UNITS | {"m": 1 / 1440},  # First, because "m" beside hours is not months.
    {
        **_CLOCK_UNITS,
        "d day days tag tage jour jours dia dias día días giorni": 1,
        "w wk wks week weeks woche wochen semaine semaines semana semanas": 7,
        "m mo mos mth mths month months monat monate mois mes meses mesi": DAYS_IN_YEAR / 12,
        "y yr yrs year years jahr jahre an ans año años anos anni": DAYS_IN_YEAR,
    },
    {"mm": 0.1, "cm": 1, "m": 100, "in inch inches": 2.54},
    {"mg": 1e-6, "g gram grams": 0.001, "kg kgs": 1, "lb lbs pounds": 0.45359237},
    {"ml": 0.001, "dl": 0.1, "l": 1},
    {"mg/l": 0.001, "mg/dl": 0.01, "g/l": 1, "g/dl": 10},
]
UNIT_SIZES = [
    {word: size for words, size in dimension.items() for word in words.split()}
    for dimension in _DIMENSIONS
]
MIN_MINORITY_COUNT = 3
MIN_MINORITY_FRACTION = 0.01
MIN_CLUSTER_VALUES = 5
MIN_PERCENTAGE = 5
MIN_LOG_GAP = np.log(1.3)


def is_known_unit(unit: str) -> bool:
    return any(normalize_column_name(unit) in sizes for sizes in UNIT_SIZES)


def find_unit_factor(source_unit: str, target_unit: str) -> float | None:
    source, target = normalize_column_name(source_unit), normalize_column_name(target_unit)
    if source == target:
        return 1
    return next(
        (sizes[source] / sizes[target] for sizes in UNIT_SIZES if {source, target} <= sizes.keys()),
        None,
    )


def group_by_suffix(cells: ColumnCells) -> dict[str, Bools]:
    """Return a mask of the numbers with each suffix; "" is no suffix."""
    numbers, is_number = cells.vocabulary.numbers, cells.vocabulary.is_number[cells.ids]
    unit_ids = numbers.unit_ids[cells.ids]
    if not unit_ids.any():
        return {"": is_number}
    distinct, counts = np.unique(unit_ids[is_number], return_counts=True)
    # A column of identifiers such as 1ab may have as many suffixes as rows.
    commonest = distinct[np.argsort(-counts, kind="stable")[:50]]
    return {numbers.units[unit_id]: is_number & (unit_ids == unit_id) for unit_id in commonest}


def compute_unit_factors(cells: ColumnCells, column: Column) -> Floats:
    """Return each text's factor to `column.unit`; NaN if it is not a number in a usable unit."""
    factors = np.full(len(cells.ids), np.nan)
    masks = group_by_suffix(cells)
    for suffix, mask in masks.items():
        factor = 1 if suffix in IGNORED_UNITS else find_unit_factor(suffix, column.unit)
        if factor is not None:
            factors[mask] = factor
        elif suffix in LABORATORY_FLAGS or suffix in (column.flags or ()):
            factors[mask] = 1
    if "%" in masks and "" in masks:  # 45% and 0.6 in one column are on two scales.
        values = cells.get_numbers(EITHER_MARK)
        unmarked, percentages = values[masks[""]], values[masks["%"]]
        if column.unit == "%":
            if 0 < unmarked.max() < 1 and percentages.min() > MIN_PERCENTAGE:
                factors[masks[""]] = 100
        elif unmarked.max() <= 1 and np.median(percentages) > MIN_PERCENTAGE:
            factors[masks["%"]] = 0.01 if len(unmarked) >= MIN_CLUSTER_VALUES else 1
    return factors


def infer_flags(cells: ColumnCells) -> tuple[str, ...]:
    """Return the suffixes that mark only values just beyond the unmarked ones, in any language."""
    masks = group_by_suffix(cells)
    if len(masks) == 1 or "" not in masks or masks[""].sum() < 10:
        return ()
    values = cells.get_numbers(".")
    low, high = values[masks[""]].min(), values[masks[""]].max()
    flags = []
    for suffix, mask in masks.items():
        # "1.3 h" may be high, but "36 h" among days is in hours.
        may_be_flag = suffix.upper() in LABORATORY_FLAGS and (values[mask] % 0.5).any()
        is_unit = is_known_unit(suffix) and not may_be_flag
        if suffix in IGNORED_UNITS or suffix in LABORATORY_FLAGS or is_unit:
            continue
        distances = np.maximum(low - values[mask], values[mask] - high)
        if mask.sum() >= MIN_MINORITY_COUNT and 0 <= distances.min() <= (high - low) / 4:
            is_adjacent = low <= 0 or values[mask].max() >= low / 2
            flags += [suffix] * bool(is_adjacent)
    return tuple(flags)


def infer_unit(cells: ColumnCells, name: str, flags: tuple[str, ...]) -> str:
    """Return the most frequent suffix or, if most numbers have none, the unit in `name`."""
    masks = group_by_suffix(cells)
    if len(masks) == 1:
        return next(iter(masks))
    counts = {"": 0}
    for suffix, mask in masks.items():
        unit = "" if suffix in LABORATORY_FLAGS or suffix in flags else suffix
        counts[unit] = counts.get(unit, 0) + int(cells.counts[mask].sum())
    named_units = (
        word
        for word in split_name_words(name).split()[:0:-1]
        if len(word) > 1 and any(find_unit_factor(suffix, word) for suffix in counts)
    )
    return max(counts, key=counts.__getitem__) or next(named_units, "")


def find_unconverted_suffixes(cells: ColumnCells, column: Column) -> Bools:
    """Return a mask of the numbers in another unit, if they are too many to be typing errors."""
    mask = cells.vocabulary.is_number[cells.ids] & np.isnan(compute_unit_factors(cells, column))
    min_count = max(MIN_MINORITY_COUNT, MIN_MINORITY_FRACTION * cells.counts.sum())
    return mask & (cells.counts[mask].sum() >= min_count)


def find_scale_clusters(values: Floats, counts: np.ndarray) -> tuple[Floats, Floats] | None:
    """Return the lower and upper values if they look like one distribution in two units.

    A change of unit shifts a distribution on the log scale and preserves its spread.
    """
    is_positive = values > 0
    if is_positive.sum() < 2 * MIN_CLUSTER_VALUES or (values < 0).any():
        return None
    ordered = np.sort(np.repeat(values[is_positive], counts[is_positive]))
    logs = np.log(ordered)
    min_size = max(MIN_CLUSTER_VALUES, len(logs) // 50)
    gaps = np.diff(logs)[min_size - 1 : len(logs) - min_size]
    if len(logs) < 30 or gaps.max() < MIN_LOG_GAP:
        return None
    split = min_size + int(gaps.argmax())
    lower, upper = logs[:split], logs[split:]
    narrow, wide = sorted([lower.std(), upper.std()])
    shift = upper.mean() - lower.mean()
    is_mixed = shift > max(np.log(2), 6 * wide) and wide < 3 * narrow and gaps.max() > wide / 2
    if is_mixed and min(len(np.unique(lower)), len(np.unique(upper))) >= MIN_CLUSTER_VALUES:
        return ordered[:split], ordered[split:]
    return None
