"""Write the expressions for the forms that the app offers as pick-lists."""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise

from ...errors import RiskSwarmError
from ..column import Column
from ..parsing.numbers import format_shortest_number
from .syntax import quote_literal, quote_name

MAX_CUT_POINTS = 20


def build_comparison(name: str, operator: str, value: float | date | Sequence[str]) -> str:
    if isinstance(value, date):
        literal = quote_literal(value.isoformat())
    elif isinstance(value, Sequence):
        literal = f"[{', '.join(map(quote_literal, value))}]"
    else:
        literal = format_shortest_number(value)
    return f"{quote_name(name)} {operator} {literal}"


def build_presence_test(name: str) -> str:
    return f"not missing({quote_name(name)})"


def allow_missing(name: str, rule: str) -> str:
    return f"missing({quote_name(name)}) or {rule}"


def build_date_difference(start: str, end: str, in_years: bool) -> str:
    start, end = quote_name(start), quote_name(end)
    return f"years({start}, {end})" if in_years else f"{end} - {start}"


def build_bands(name: str, cut_points: Sequence[float]) -> str:
    """Each cut point is the first value of its band."""
    texts = list(map(format_shortest_number, sorted(set(cut_points))))
    if not 0 < len(texts) <= MAX_CUT_POINTS:
        raise RiskSwarmError(f"Give 1 to {MAX_CUT_POINTS} cut points, not {len(texts)}.")
    labels = [f"Under {texts[0]}", *(f"{low} to under {high}" for low, high in pairwise(texts))]
    branches = [
        f"{quote_literal(label)} if {quote_name(name)} < {text} else "
        for label, text in zip(labels, texts, strict=True)
    ]
    return "".join(branches) + quote_literal(f"{texts[-1]} or over")


def build_merged_categories(column: Column, groups: Sequence[tuple[str, Sequence[str]]]) -> str:
    """`groups` has (new name, categories) pairs. A category in no group keeps its name."""
    branches = [
        f"{quote_literal(label)} if {build_comparison(column.name, 'in', members)} else "
        for label, members in groups
    ]
    return "".join(branches) + quote_name(column.name)
