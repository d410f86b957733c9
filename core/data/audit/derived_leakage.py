"""Follow leaks through expressions: a derived column is no safer than its sources."""

import re
from collections.abc import Container, Iterator, Mapping

import numpy as np

from ...arrays import Floats, Ints
from ...errors import RiskSwarmError
from ...formatting import quote_text
from ..column import Column
from ..derivation import list_dependencies, read_operand
from ..finding import Finding
from ..names import split_name_words
from ..parsing.dates import DAYS_IN_YEAR
from ..roles import Proposal
from ..table import Table
from .association import make_contingency_table
from .leakage import UNDO_HINT

MIN_Z = 3
MIN_ORDERED_FRACTION = 0.9
MIN_BIRTH_GAP_DAYS = 15 * DAYS_IN_YEAR  # An earlier date this far back is taken as the birth.
_BIRTH_NAME = re.compile(r"birth|\bdob\b|\bborn\b|geburt|naissance|nacimiento")
_LATER_NAME = re.compile(r"disch|death|died|\bdod\b|follow|\b(fu|last|end|exit|event)\b")
_REASONS = {
    "leak": "may not be known when the prediction is made",
    "identifier": "is an identifier or free text",
    "mixed_units": "may mix two units",
}


def find_later_dates(table: Table, rows: Ints, y: Ints) -> list[str]:
    """Return the date columns in expressions that seem to postdate the prediction."""
    expressions = [column.expression for column in table.columns if column.expression]
    sources = list_dependencies(table, [*expressions, *(item.rule for item in table.exclusions)])
    return [c.name for c in sources if c.kind == "date" and _is_later_date(table, c, rows, y)]


def find_later_rules(table: Table, later_names: Container[str]) -> Iterator[Finding]:
    for rule, *_ in table.exclusions:
        if names := [c.name for c in list_dependencies(table, [rule]) if c.name in later_names]:
            message = (
                f"The rule {rule} uses {quote_text(names[0])}, which may not be known when the "
                "prediction is made. Selecting patients by it can bias the risks, and it is not "
                "checked for new patients."
            )
            yield Finding("later_rule", (), message)


def propose_outcome_sources(table: Table, outcome: str) -> Iterator[Proposal]:
    """Flag the columns from which a derived outcome is calculated."""
    expression = table.get_column(outcome).expression if outcome else None
    for source in list_dependencies(table, [expression] if expression else []):
        reason = "is part of the outcome's definition"
        yield Proposal(source.name, "later", "leak", reason, UNDO_HINT)


def propose_derived_columns(
    table: Table, outcome: str, unsafe_kinds: Mapping[str, str], keep: Container[str]
) -> Iterator[Proposal]:
    """`unsafe_kinds` maps a source column to a finding kind, which its derived columns inherit."""
    for column in table.columns:
        if not column.expression or column.name == outcome:
            continue
        name = column.name
        sources = [source.name for source in list_dependencies(table, [column.expression])]
        if outcome in sources:
            reason = "is calculated from the outcome, so it cannot be a predictor"
            if name in keep:
                raise RiskSwarmError(f"{quote_text(name)} {reason}.")
            yield Proposal(name, "later", "derived_from_outcome", reason, "")
        elif source := next((s for s in sources if unsafe_kinds.get(s) in _REASONS), None):
            kind = unsafe_kinds[source]
            reason = f"is calculated from {quote_text(source)}, which {_REASONS[kind]}"
            if kind == "leak":
                yield Proposal(name, "later", kind, reason, UNDO_HINT)
            else:
                yield Proposal(name, "unused", kind, reason)


def _is_later_date(table: Table, column: Column, rows: Ints, y: Ints) -> bool:
    """Whether the date seems to record something that happened after the prediction."""
    days = read_operand(table, column.name)[1][rows]
    if _is_associated(np.isnan(days).astype(float), y, by_level=True):
        return not _BIRTH_NAME.search(_get_name_words(column))
    has_later_name = bool(_LATER_NAME.search(_get_name_words(column)))
    for other in table.columns:
        if other.kind != "date" or not other.date_order or other == column:
            continue
        gaps = days - read_operand(table, other.name)[1][rows]
        known_gaps = gaps[~np.isnan(gaps)]
        is_later = (
            (known_gaps > 0).any()
            and (known_gaps >= 0).mean() >= MIN_ORDERED_FRACTION
            and np.median(known_gaps) < MIN_BIRTH_GAP_DAYS
            and not _BIRTH_NAME.search(_get_name_words(other))
        )
        if is_later and (has_later_name or _is_associated(gaps, y)):
            return True
    return has_later_name and _is_associated(days, y)


def _is_associated(values: Floats, y: Ints, by_level: bool = False) -> bool:
    return make_contingency_table(values, y).compute_z_score(by_level) >= MIN_Z


def _get_name_words(column: Column) -> str:
    return split_name_words(f"{column.name} {column.label}")
