"""Append columns that are calculated from a table's other columns."""

import ast
from collections.abc import Iterable, Sequence
from copy import replace
from functools import cache, partial

import numpy as np
from msgspec import Struct, field

from ..arrays import Floats
from ..errors import RiskSwarmError
from ..formatting import format_count, format_line_numbers, quote_text
from .clinical_ranges import infer_valid_range
from .column import Column
from .expressions.interpreter import ColumnResolver, Operand, evaluate_expression, map_codes
from .expressions.syntax import parse_expression
from .finding import Finding
from .names import normalize_column_name, normalize_text
from .parsing.cell_values import parse_cells
from .parsing.inference import MAX_AGE, make_categorical
from .table import Table

MAX_DERIVATIONS = 200
_BOOLEAN_LABELS = {"0": "No", "1": "Yes"}


class Derivation(Struct, frozen=True):
    name: str = field(name="name")
    expression: str = field(name="expression")
    unit: str = field(name="unit", default="")


def derive_columns(table: Table, derivations: Sequence[Derivation]) -> Table:
    """Return `table` with exactly these derived columns. Each may use the earlier ones."""
    if len(derivations) > MAX_DERIVATIONS:
        raise RiskSwarmError(
            f"There are {len(derivations):,} derived columns; the limit is {MAX_DERIVATIONS}."
        )
    existing = list_derivations(table)
    if existing == list(derivations):
        return table
    if existing:
        count, names = len(table.columns) - len(existing), {item.name for item in existing}
        table = replace(
            table,
            columns=table.columns[:count],
            values=table.values[:, :count],
            findings=tuple(note for note in table.findings if names.isdisjoint(note.columns)),
        )
    for derivation in derivations:
        table = _append_column(table, derivation)
    return table


def list_derivations(table: Table) -> list[Derivation]:
    return [Derivation(c.name, c.expression, c.unit) for c in table.columns if c.expression]


def make_table_resolver(table: Table) -> ColumnResolver:
    return cache(partial(read_operand, table))


def read_operand(table: Table, name: str) -> tuple[Column, Floats]:
    """Return a column's values for an expression: dates as epoch days, and text as codes."""
    column = table.get_column(name)
    if any(f.kind == "ambiguous" and f.columns == (column.name,) for f in table.findings):
        raise RiskSwarmError(f"{quote_text(name)} cannot be used until its decimal mark is known.")
    values = table.values[:, table.get_column_index(name)]
    if column.kind == "date":
        dates = table.parse_dates(name)
        return column, np.where(np.isnat(dates), np.nan, dates.astype(np.int64))
    if column.kind == "text":
        cells = table.get_cells(name)
        column = make_categorical(column, cells, {})
        codes = parse_cells(cells, column).values[cells.inverse]
        return replace(column, kind="text"), np.where(np.isnan(values), np.nan, codes)
    return column, values


def list_dependencies(table: Table, expressions: Iterable[str]) -> list[Column]:
    """Return the columns that `expressions` read, directly or not, in the table's order."""
    pending, indices = list(expressions), set()
    while pending:
        for node in parse_expression(pending.pop()).name_nodes:
            if (index := table.get_column_index(node.id)) not in indices:
                indices.add(index)
                pending += filter(None, [table.columns[index].expression or ""])
    return [table.columns[index] for index in sorted(indices)]


def encode_result(result: Operand, column: Column) -> Floats:
    """Return `result` as values of the derived `column`."""
    if result.kind not in ("category", "string"):
        return result.values
    codes = {category: code for code, category in enumerate(column.categories)}
    return map_codes(result.values, [codes.get(label) for label in result.labels])


def _append_column(table: Table, derivation: Derivation) -> Table:
    name = derivation.name
    if not name or name != normalize_text(name):
        raise RiskSwarmError(
            f"The derived column for {quote_text(derivation.expression)} needs a name, with no "
            "space at either end."
        )
    if normalize_column_name(name) in map(normalize_column_name, table.names):
        raise RiskSwarmError(f"There is already a column {quote_text(name)}. Choose another name.")
    expression, resolve = parse_expression(derivation.expression), make_table_resolver(table)
    result = evaluate_expression(expression, resolve, table.row_count)
    if not expression.name_nodes:
        raise expression.make_error(expression.root, "It uses no column.")
    if result.kind == "date":
        reason = "This gives a date. Subtract another date from it to get a number of days."
        raise expression.make_error(expression.root, reason)
    column = Column(name, "category", unit=derivation.unit, expression=derivation.expression)
    column = _infer_schema(column, result)
    values = encode_result(result, column)
    is_undefined = np.isnan(values) & ~np.isnan(
        sum(resolve(node.id)[1] for node in expression.name_nodes)
    )
    findings = table.findings
    if is_undefined.any():
        message = (
            f"{quote_text(name)} cannot be calculated for {format_count(is_undefined.sum(), 'row')}"
            f" ({format_line_numbers(table.lines[is_undefined])}), as with a division by zero or "
            "the logarithm of zero. It is missing there."
        )
        findings += (Finding("undefined_values", (name,), message, "Check its formula."),)
    return replace(
        table,
        columns=(*table.columns, column),
        values=np.vstack([table.values.T, values]).T,
        findings=findings,
    )


def _infer_schema(column: Column, result: Operand) -> Column:
    if result.kind == "boolean":
        return replace(column, categories=(*_BOOLEAN_LABELS,), value_labels=_BOOLEAN_LABELS)
    distinct, counts = np.unique(result.values[~np.isnan(result.values)], return_counts=True)
    if result.kind != "number":
        labels = result.labels
        observed = [labels[int(code)] for code in distinct]
        # A band that no patient is in remains a category; one that was merged away does not.
        retained = {*observed, *_list_result_literals(result.node)}
        categories = tuple(dict.fromkeys(label for label in labels if label in retained))
        return replace(column, categories=categories)
    # The limits apply to new patients only, and only if no value in this table violates them.
    is_age = isinstance(result.node, ast.Call) and getattr(result.node.func, "id", "") == "years"
    limits = (0, MAX_AGE) if is_age else infer_valid_range(column.name, distinct, counts)
    if limits and (distinct == distinct.clip(*limits)).all():
        column = replace(column, valid_min=limits[0], valid_max=limits[1])
    return replace(column, kind="number")


def _list_result_literals(node: ast.expr) -> list[object]:
    if isinstance(node, ast.IfExp):
        return [*_list_result_literals(node.body), *_list_result_literals(node.orelse)]
    return [node.value] if isinstance(node, ast.Constant) else []
