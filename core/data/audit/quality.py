"""Detect uninformative columns, suspect values and informative missingness."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...arrays import Floats, Ints
from ...formatting import format_count, format_list, format_quoted_list, quote_text
from ..column import Column
from ..finding import Finding
from ..parsing.codes import NON_RESPONSE_DIGITS, SENTINELS
from ..parsing.diagnostics import CORRECTION_HINT
from .association import compute_z_threshold, make_contingency_table

MIN_PRESENT_FRACTION = 0.05
MIN_VALUES = 30
MAX_MISSING_RATE = 0.5
MIN_CATEGORY_COUNT = 5
MIN_RATE_DIFFERENCE = 0.05


def find_uninformative_columns(columns: Sequence[Column], values: Floats) -> Iterator[Finding]:
    """Yield findings that exclude constant and nearly empty columns."""
    present_counts = (~np.isnan(values)).sum(axis=0)
    is_empty = (present_counts == 0) | (
        present_counts < min(MIN_PRESENT_FRACTION * len(values), MIN_VALUES)
    )
    is_constant = ~is_empty & (np.fmin.reduce(values) == np.fmax.reduce(values))
    for kind, mask, description in [
        ("nearly_empty", is_empty, "Empty or nearly empty"),
        ("constant", is_constant, "The same for every patient who has a value"),
    ]:
        names = tuple(columns[index].name for index in np.flatnonzero(mask).tolist())
        if names:
            undo = "If a blank means “no”, fill it in in the file." if mask is is_constant else ""
            has_missing = (present_counts[mask] < len(values)).any()
            message = f"{description}, and so left out: {format_quoted_list(names)}."
            yield Finding(kind, names, message, undo if has_missing else "")


def audit_missingness(
    columns: Sequence[Column], values: Floats, y: Ints | None
) -> Iterator[Finding]:
    is_missing = np.isnan(values)
    missing_rates = is_missing.mean(axis=0)
    sparse = np.flatnonzero(missing_rates > MAX_MISSING_RATE).tolist()
    if len(sparse):
        summary = format_list(
            f"{quote_text(columns[index].name)} ({missing_rates[index]:.0%})" for index in sparse
        )
        yield Finding(
            "mostly_missing",
            tuple(columns[index].name for index in sparse),
            f"Missing for most patients: {summary}. Kept, with the gaps filled in.",
            "To leave one out, change its role.",
        )
    if y is None:
        return
    incomplete = np.flatnonzero(missing_rates > 0).tolist()
    differences = {}
    for index in incomplete:
        crosstab = make_contingency_table(is_missing[:, index].astype(float), y)
        rates = crosstab.counts[-1] / crosstab.totals
        if (
            crosstab.compute_z_score(True) >= compute_z_threshold(len(incomplete))
            and np.ptp(rates) >= MIN_RATE_DIFFERENCE
        ):
            differences[columns[index].name] = np.sort(rates)
    if differences:
        names = sorted(differences, key=lambda name: -np.ptp(differences[name]))
        low, high = differences[names[0]]
        others = (
            f" Gaps in {format_quoted_list(names[1:])} go with the outcome too."
            if names[1:]
            else ""
        )
        yield Finding(
            "informative_missingness",
            tuple(names),
            f"{quote_text(names[0])} is missing for {high:.0%} of patients with one outcome and "
            f"{low:.0%} of the others.{others} Kept, but the model may do worse where tests are "
            "ordered differently.",
            "To leave one out, change its role.",
        )


def audit_values(columns: Sequence[Column], values: Floats) -> Iterator[Finding]:
    rare, zeros, extremes, codes = {}, {}, {}, {}
    for column, column_values in zip(columns, values.T, strict=True):
        present = np.sort(column_values[~np.isnan(column_values)])
        if column.kind == "category":
            counts = np.bincount(present.astype(int))
            rare_codes = np.flatnonzero((counts > 0) & (counts < MIN_CATEGORY_COUNT))
            if len(rare_codes):
                rare[column.name] = format_quoted_list(
                    (column.get_value_label(column.categories[c]) for c in rare_codes), 3
                )
        elif len(present) >= MIN_VALUES:
            if count := _count_isolated_zeros(present):
                zeros[column.name] = format_count(count, "row")
            if (code := _find_isolated_code(present)) is not None:
                codes[column.name] = f"{code:g}"
            elif (
                column.valid_max is None and (outlier := _find_extreme_outlier(present)) is not None
            ):
                extremes[column.name] = f"{outlier:g}"
    for kind, details, template, undo in [
        (
            "rare_categories",
            rare,
            f"Categories with fewer than {MIN_CATEGORY_COUNT} patients: {{}}. Kept, but little "
            "can be learned from so few.",
            "You could merge similar categories in the file.",
        ),
        (
            "suspect_values",
            zeros,
            "Does 0 mean “not measured” in {}? It lies far below every other value. It was kept.",
            f"If so, add 0 to the missing codes {CORRECTION_HINT}.",
        ),
        (
            "suspect_values",
            codes,
            "Does the highest value mean “not known” in {}? It recurs, apart from the others. It "
            "was kept.",
            f"If so, add it to the missing codes {CORRECTION_HINT}.",
        ),
        (
            "suspect_values",
            extremes,
            "Is there a typing error in {}? The value lies far beyond all the others. It was kept.",
            f"If so, set the possible range {CORRECTION_HINT}.",
        ),
    ]:
        if details:
            summary = format_list(
                f"{quote_text(name)} ({detail})" for name, detail in details.items()
            )
            yield Finding(kind, tuple(details), template.format(summary), undo)


def _count_isolated_zeros(sorted_values: Floats) -> int:
    """True zeros, such as cigarettes per day, are adjacent to small positive values."""
    positive = sorted_values[sorted_values > 0]
    if sorted_values[0] != 0 or len(positive) < MIN_VALUES or len(np.unique(positive)) < 15:
        return 0
    low, median = positive[len(positive) // 100], positive[len(positive) // 2]
    zero_count, step = len(sorted_values) - len(positive), np.diff(np.unique(positive)).min()
    is_isolated = low > max(0.4 * median, 3 * step) and zero_count > (positive < low / 2).sum()
    return zero_count if is_isolated else 0


def _find_isolated_code(sorted_values: Floats) -> float | None:
    """Return a value such as 9 after 1 to 5, or 99 among ages, which may also be a real one."""
    highest = float(sorted_values[-1])
    if highest not in SENTINELS and highest not in NON_RESPONSE_DIGITS:
        return None
    start = np.searchsorted(sorted_values, highest - 2)  # 7 and 8 often accompany 9.
    others = np.unique(sorted_values[:start])[-5:]
    if len(others) < 2 or len(sorted_values) - start < MIN_CATEGORY_COUNT:
        return None
    return highest if sorted_values[start] - others[-1] > 2 * np.diff(others).max() else None


def _find_extreme_outlier(sorted_values: Floats) -> float | None:
    """Return a value that is extreme even on a log scale, unlike skewed laboratory results."""
    tail_size = max(1, len(sorted_values) // 100)
    low, median, high = (
        sorted_values[tail_size],
        sorted_values[len(sorted_values) // 2],
        sorted_values[-1 - tail_size],
    )
    if low <= 0 or high == low:
        return None
    if sorted_values[-1] > 5 * high * (high / median):
        return float(sorted_values[-1])
    return float(sorted_values[0]) if sorted_values[0] < -(high - low) else None
