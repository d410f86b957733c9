"""Parse typed text. Streamlit's number widgets drop a decimal comma, so "2,5" becomes 25."""

import re
from datetime import date
from math import isnan

import pyarrow as pa

from core.data import format_shortest_number, parse_numbers
from core.errors import RiskSwarmError
from core.formatting import quote_text
lazy from core.study import parse_prevalence

# A date widget otherwise accepts only ten years either side of today.
MIN_DATE, MAX_DATE = date(1880, 1, 1), date(2200, 1, 1)


def parse_typed_number(text: str, subject: str, decimal: str = "") -> float | None:
    """Return None if blank. In "1.234" the point is decimal, unless `decimal` is a comma."""
    if not (text := text.strip()):
        return None
    parsed = parse_numbers(pa.array([text], pa.large_string()), stored_as_numbers=decimal != ",")
    values = sorted(
        {float(v) for v in (parsed.with_point[0], parsed.with_comma[0]) if not isnan(v)}
    )
    if not values or parsed.is_limit[0] or parsed.unit_ids[0]:
        raise RiskSwarmError(f"{subject}, {quote_text(text)}, is not a number.")
    if len(values) > 1:
        small, large = map(format_shortest_number, sorted(values, key=abs))
        raise RiskSwarmError(
            f"{subject}, {quote_text(text)}, can be read in two ways. Type {large}, or {text}0 "
            f"for {small}."
        )
    return values[0]


def format_typed_number(value: float | None) -> str:
    return "" if value is None else format_shortest_number(value)


def parse_typed_prevalence(text: str) -> float | None:
    """Return the fraction for a typed percentage, or None if blank."""
    percent = parse_typed_number(text.strip().removesuffix("%"), "The prevalence")
    return None if percent is None else float(parse_prevalence(f"{percent}%"))


def format_typed_percent(fraction: float | None) -> str:
    return format_typed_number(fraction and round(100 * fraction, 10))


def split_typed_list(text: str) -> list[str]:
    """A comma separates items only before a space, because "2,5" is one number."""
    return [item.strip() for item in re.split(r";|,\s|,$", text) if item.strip()]
