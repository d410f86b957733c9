"""User overrides for parsing a file. Fields that are None are inferred from the file."""

from math import isfinite

from msgspec import Struct, field

from ..errors import RiskSwarmError
from ..formatting import quote_text
from .column import EITHER_MARK, ColumnKind, DateOrder

NO_HEADER = 0


class Correction(Struct, frozen=True):
    kind: ColumnKind | None = field(name="kind", default=None)
    label: str | None = field(name="label", default=None)
    unit: str | None = field(name="unit", default=None)
    missing_codes: tuple[str, ...] | None = field(name="missing_codes", default=None)
    decimal: str | None = field(name="decimal", default=None)
    date_order: DateOrder | None = field(name="date_order", default=None)
    # (minimum, maximum)
    possible: tuple[float | None, float | None] | None = field(name="possible", default=None)


class ReadOptions(Struct, frozen=True):
    separator: str | None = field(name="separator", default=None)
    encoding: str | None = field(name="encoding", default=None)
    # One-based, as in a spreadsheet, or NO_HEADER.
    header_row: int | None = field(name="header_row", default=None)
    sheet: str | None = field(name="sheet", default=None)
    # By column name.
    corrections: dict[str, Correction] = field(name="corrections", default_factory=dict)


def validate_read_options(options: ReadOptions) -> None:
    """Not a `__post_init__`: a stored model must open even if its limits are reversed."""
    if options.header_row is not None and options.header_row < NO_HEADER:
        raise RiskSwarmError(f"'header_row' must be 0 or more, not {options.header_row}.")
    for name, correction in options.corrections.items():
        if correction.decimal not in (None, "", ".", ",", EITHER_MARK):
            raise RiskSwarmError(
                f"The decimal mark of {quote_text(name)} must be “.”, “,” or “.,”, not "
                f"{quote_text(correction.decimal)}."
            )
        limits = [limit for limit in correction.possible or () if limit is not None]
        if not all(map(isfinite, limits)):
            raise RiskSwarmError(f"The possible range of {quote_text(name)} must be finite.")
        if limits != sorted(limits):
            raise RiskSwarmError(
                f"The lowest possible value of {quote_text(name)} ({limits[0]:g}) is above its "
                f"highest ({limits[1]:g})."
            )
