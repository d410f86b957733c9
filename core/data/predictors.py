"""Convert a column to a predictor, or say why it cannot be one."""

from copy import replace

from ..arrays import Floats
from ..errors import RiskSwarmError
from ..formatting import quote_text
from .column import Column
from .parsing.cell_values import parse_cells
from .parsing.diagnostics import CORRECTION_HINT
from .parsing.inference import make_categorical
from .parsing.missing_values import MISSING_TOKENS
from .table import Table

MAX_TEXT_CATEGORIES = 1000


def get_predictor_obstacle(table: Table, name: str) -> str:
    """Return why the column cannot be a predictor as it is, or "". Findings advise by this."""
    column = table.get_column(name)
    if any(note.kind == "ambiguous" and note.columns == (name,) for note in table.findings):
        return f"It cannot be used until its decimal mark is known: choose it {CORRECTION_HINT}."
    if column.kind == "date" and not column.date_order:
        return f"It cannot be used until you say {CORRECTION_HINT} whether the day comes first."
    if column.kind == "text" and (count := len(table.get_cells(name).ids)) > MAX_TEXT_CATEGORIES:
        return f"It has {count:,} different texts, too many to be used."
    return ""


def convert_to_predictor(table: Table, name: str, outcome: Column) -> tuple[Column, Floats]:
    """Convert a kept text column to categories, and a kept date column to years."""
    if obstacle := get_predictor_obstacle(table, name):
        raise RiskSwarmError(f"{quote_text(name)} cannot be a predictor. {obstacle}")
    column, values = table.get_column(name), table.get_values(name)
    if column.kind == "text":
        cells = table.get_cells(name)
        missing = tuple(text for text in cells.texts if text and text.lower() in MISSING_TOKENS)
        column = make_categorical(
            replace(column, missing_codes=column.missing_codes + missing), cells, {}
        )
        values = parse_cells(cells, column).values[cells.inverse]
    elif column.kind == "date":
        cells, column = table.get_cells(name), replace(column, kind="number", unit="year")
        values = parse_cells(cells, column).values[cells.inverse]
    return add_outcome_free_index(column, outcome), values


def add_outcome_free_index(column: Column, outcome: Column) -> Column:
    """In a file without a header, new patients' rows may lack the outcome."""
    if column.headerless_indices and outcome.headerless_indices:
        [(width, index)], [(_, outcome_index)] = (
            column.headerless_indices,
            outcome.headerless_indices,
        )
        column = replace(
            column,
            headerless_indices=((width, index), (width - 1, index - (index > outcome_index))),
        )
    return column
