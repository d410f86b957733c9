"""Valid ranges of common clinical measurements.

A range applies only if the name identifies the measurement and the median identifies the unit,
and the distribution stays clear of its limits.
Ranges are far wider than reference ranges: they exclude entry errors, not pathological values.
"""

import re
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from .names import split_name_words


class UnitRange(NamedTuple):
    median_min: float
    median_max: float
    valid_min: float
    valid_max: float


# Matched against whole words of the name. A positive `valid_min` makes 0 a missing code.
CLINICAL_RANGES = {
    r"age": [UnitRange(1, 100, 0, 125)],
    r"sbp|sys ?bp|bp ?sys|systolic|trestbps|ap hi": [UnitRange(80, 190, 20, 350)],
    r"dbp|dia ?bp|bp ?dia|diastolic|ap lo": [UnitRange(40, 120, 10, 250)],
    r"bp|blood ?pressure": [UnitRange(50, 190, 10, 350)],
    # A pulse, breathing rate or mean pressure of 0 is valid in a cardiac arrest.
    r"map|mean ?bp": [UnitRange(50, 130, 0, 300)],
    r"heart ?rate|hr|hrt|pulse|thalach": [UnitRange(50, 190, 0, 350)],
    r"resp|respiratory rate|rr": [UnitRange(10, 60, 0, 150)],
    r"temp|temperature": [UnitRange(35, 40, 13, 47), UnitRange(95, 104, 55, 117)],
    r"spo 2|sp o 2|sao 2|sa o 2|oxygen saturation": [UnitRange(80, 100, 10, 100)],
    r"height|stature": [
        UnitRange(140, 195, 40, 275),
        UnitRange(1.4, 1.95, 0.4, 2.75),
        UnitRange(55, 77, 15, 108),
    ],
    r"weight": [UnitRange(40, 250, 0.3, 1400)],
    r"bmi|body mass index": [UnitRange(14, 50, 7, 200)],
    r"waist": [UnitRange(25, 130, 10, 300)],
    r"skin ?thickness|skin ?fold": [UnitRange(5, 50, 1, 120)],
    r"(tot ?)?chol|cholesterol": [UnitRange(100, 350, 10, 3000), UnitRange(2.5, 9, 0.25, 80)],
    r"hdl|ldl": [UnitRange(25, 220, 1, 1500), UnitRange(0.6, 6, 0.02, 40)],
    r"triglycerides?|tg": [UnitRange(50, 400, 3, 30000), UnitRange(0.5, 5, 0.03, 340)],
    r"glucose|glu|gluc|blood sugar|fbs": [
        UnitRange(60, 350, 2, 3000),
        UnitRange(3.5, 20, 0.1, 170),
    ],
    r"hba 1 c|hb a 1 c|a 1 c": [UnitRange(4, 12, 2, 30), UnitRange(25, 110, 5, 300)],
    r"creatinine|creat|crea": [UnitRange(0.4, 12, 0.05, 80), UnitRange(35, 900, 4, 7000)],
    r"sodium|sod|na": [UnitRange(125, 150, 80, 260)],
    r"potassium|pot": [UnitRange(3, 6, 0.8, 15)],
    r"ha?emoglobin|ha?emo|hgb|hb": [UnitRange(7, 18, 1, 28), UnitRange(70, 180, 10, 280)],
    r"ha?ematocrit|hct|pcv": [UnitRange(25, 55, 3, 90)],
    r"albumin|alb": [UnitRange(2.5, 5, 0.3, 10), UnitRange(25, 50, 3, 100)],
    r"ph": [UnitRange(7.1, 7.6, 6, 8.2)],
    r"ejection fraction|lvef|ef": [UnitRange(20, 75, 2, 100)],
}
PATTERNS = [
    (re.compile(rf"\b({names})\b"), candidates) for names, candidates in CLINICAL_RANGES.items()
]
# The name of something derived from the measurement, or measured elsewhere in the body.
DERIVED_MEASURE = re.compile(
    r"\b(change|delta|diff\w*|gain|loss|lost|drop|rise|z|score|ratio|per ?centile|sd|var\w*|log"
    r"|urin\w*|csf|dose|intake|infusion|clearance|kinase|phosphokinase|years? (of|with|since)"
    r"|duration|time|days?|months?|weeks?|birth|tumou?r|pulmonary|pa|volume|diameter|velocity"
    r"|gestational|group|meds?|24)\b"
)
MIN_DISTINCT_VALUES = 4
MIN_VALID_FRACTION = 0.9


def infer_valid_range(name: str, values: Floats, counts: np.ndarray) -> tuple[float, float] | None:
    """`values` are a column's distinct numbers, and `counts` how often each occurs."""
    words = split_name_words(name)
    candidates = [
        candidate for pattern, ranges in PATTERNS if pattern.search(words) for candidate in ranges
    ]
    if not candidates or DERIVED_MEASURE.search(words):
        return None
    is_nonzero = values != 0
    if len(np.unique(values[is_nonzero])) < MIN_DISTINCT_VALUES:
        return None
    values, counts = values[is_nonzero], counts[is_nonzero]
    low, lower_quartile, median, upper_quartile = np.quantile(
        values, [0.02, 0.25, 0.5, 0.75], weights=counts, method="inverted_cdf"
    )
    # Another analyte may share the name: its lower tail reaches the minimum, or runs on to zero.
    squared_ratio = (lower_quartile / upper_quartile) ** 2
    lower_fence = lower_quartile * squared_ratio
    is_zero_adjacent = not is_nonzero.all() and 0 < low <= 2.5 * np.diff(np.unique(values)).min()
    for candidate in candidates:
        if candidate.valid_min > 0 and (lower_fence < candidate.valid_min or is_zero_adjacent):
            continue
        is_wide = upper_quartile > squared_ratio * candidate.valid_max
        if is_wide and (values > candidate.valid_max).sum() > 3:
            continue  # A long upper tail, not isolated errors.
        in_range = (values >= candidate.valid_min) & (values <= candidate.valid_max)
        fits = np.average(in_range, weights=counts) >= MIN_VALID_FRACTION
        # Values that are continuous across the limit are in another unit, such as age in months.
        is_above = values[np.abs(values / candidate.valid_max - 1) < 0.1] > candidate.valid_max
        crosses_limit = (
            min(is_above.sum(), (~is_above).sum()) >= 3
            and counts[values > 0.9 * candidate.valid_max].sum() > 0.02 * counts.sum()
        )
        if fits and not crosses_limit and candidate.median_min <= median <= candidate.median_max:
            return candidate.valid_min, candidate.valid_max
    return None
