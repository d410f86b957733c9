"""Evaluate an expression over arrays. Types are checked by schema, never by the rows' values."""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import reduce
from itertools import pairwise
from typing import Literal

import numpy as np

from ...arrays import Floats
from ...errors import RiskSwarmError
from ...formatting import format_quoted_list
from ..column import Column
from ..parsing.categories import NO_TOKENS, YES_TOKENS, CategoryIndex, normalize_category
from ..parsing.cell_values import MAX_MAGNITUDE, parse_float
from ..parsing.dates import EPOCH
from ..parsing.numbers import format_shortest_number
from .syntax import Expression

# Returns a column and its values, coded as in `Operand`, or raises RiskSwarmError.
type ColumnResolver = Callable[[str], tuple[Column, Floats]]
type OperandKind = Literal["number", "boolean", "date", "category", "string"]

# Otherwise 81 / 1.8 ** 2, which rounds to just below 25, would fall in the wrong band.
_RELATIVE_TOLERANCE = 1e-14
_ARITHMETIC: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
}
# The accepted signs of left - right.
_COMPARISONS: dict[type, tuple[int, ...]] = {
    ast.Eq: (0,),
    ast.NotEq: (-1, 1),
    ast.Lt: (-1,),
    ast.LtE: (-1, 0),
    ast.Gt: (1,),
    ast.GtE: (0, 1),
}
_FUNCTIONS: dict[str, np.ufunc] = {"log": np.log, "exp": np.exp, "sqrt": np.sqrt, "abs": np.abs}
_TRUTH_VALUES = dict.fromkeys(YES_TOKENS, 1.0) | dict.fromkeys(NO_TOKENS, 0.0)
_NO_COLUMN = Column("", "category")


@dataclass(frozen=True, eq=False)
class Operand:
    node: ast.expr
    kind: OperandKind
    values: Floats  # (rows,); NaN is missing, a date is epoch days, a category is its code.
    column: Column = _NO_COLUMN  # Holds the categories; a string literal has one.

    @property
    def labels(self) -> list[str]:
        return list(map(self.column.get_value_label, self.column.categories))


def evaluate_expression(expression: Expression, resolve: ColumnResolver, row_count: int) -> Operand:
    with np.errstate(all="ignore"):
        return _Interpreter(expression, resolve, row_count).evaluate_node(expression.root)


def evaluate_condition(expression: Expression, resolve: ColumnResolver, row_count: int) -> Floats:
    """Return 1, 0 or NaN (unknown) for each row."""
    result = evaluate_expression(expression, resolve, row_count)
    if result.kind == "number":
        reason = "This is a number, not a condition. Compare it, as in: age >= 18."
        raise expression.make_error(result.node, reason)
    return _Interpreter(expression, resolve, row_count).convert_to_booleans(result)


def map_codes(codes: Floats, targets: Sequence[float | None]) -> Floats:
    """Return `targets[code]` for each code. NaN and None give NaN."""
    return np.array([*targets, None], dtype=float)[np.nan_to_num(codes, nan=-1).astype(np.intp)]


@dataclass(frozen=True)
class _Interpreter:
    expression: Expression
    resolve: ColumnResolver
    row_count: int

    def evaluate_node(self, node: ast.expr) -> Operand:
        match node:
            case ast.Constant(value=str(text)):
                column = Column("", "category", categories=(text,))
                return Operand(node, "string", np.zeros(self.row_count), column)
            case ast.Constant(value=bool() | float() as value):
                values = np.full(self.row_count, float(value))
                return Operand(node, "boolean" if isinstance(value, bool) else "number", values)
            case ast.Name():
                with self._locate_errors(node):
                    column, values = self.resolve(node.id)
                kind = "category" if column.kind == "text" else column.kind
                return Operand(node, kind, values, column)
            case ast.UnaryOp(op=ast.Not()):
                return Operand(node, "boolean", 1 - self._evaluate_booleans(node.operand))
            case ast.UnaryOp():
                values = self._convert_to_numbers(self.evaluate_node(node.operand))
                return Operand(node, "number", -values if isinstance(node.op, ast.USub) else values)
            case ast.BinOp():
                return self._evaluate_arithmetic(node)
            case ast.BoolOp():
                return Operand(node, "boolean", self._evaluate_logic(node))
            case ast.Compare():
                return Operand(node, "boolean", self._evaluate_comparison(node))
            case ast.IfExp():
                return self._evaluate_conditional(node)
            case ast.Call(func=ast.Name(id=name)):
                return self._evaluate_call(node, name)
        raise AssertionError(f"parse_expression accepted {type(node).__name__}")

    def convert_to_booleans(self, operand: Operand) -> Floats:
        if operand.kind == "boolean":
            return operand.values
        # A constant is rejected because `stage == 1 or 2` would always be true.
        if operand.kind == "number" and not isinstance(operand.node, ast.Constant):
            return np.abs(np.sign(operand.values))
        if operand.kind == "category" and (truths := _find_truth_values(operand)):
            return map_codes(operand.values, truths)
        raise self._make_type_error(operand, "is not a condition. Compare with == or “in”.")

    def _evaluate_booleans(self, node: ast.expr) -> Floats:
        return self.convert_to_booleans(self.evaluate_node(node))

    def _convert_to_numbers(self, operand: Operand) -> Floats:
        if operand.kind in ("number", "boolean"):
            return operand.values
        if operand.kind == "date":
            reason = "is a date. Subtract another date from it to get a number of days."
            raise self._make_type_error(operand, reason)
        numbers = [parse_float(normalize_category(text)) for text in operand.column.categories]
        if np.isfinite(numbers).all():
            return map_codes(operand.values, numbers)
        if operand.kind == "string":
            reason = "is text, not a number. A column's name goes in backticks, not quotes."
            raise self._make_type_error(operand, reason)
        if truths := _find_truth_values(operand):
            return map_codes(operand.values, truths)
        reason = "has categories, with no order or size. Compare it with == or “in”."
        raise self._make_type_error(operand, reason)

    def _convert_to_days(self, operand: Operand) -> Floats:
        if operand.kind == "date":
            return operand.values
        try:
            day = date.fromisoformat(operand.labels[0] if operand.kind == "string" else "")
        except ValueError:
            reason = 'is not a date. Write one in quotes, as in "2024-01-31".'
            raise self._make_type_error(operand, reason) from None
        return operand.values + (day - EPOCH).days

    def _convert_to_common_scale(self, operands: list[Operand]) -> tuple[OperandKind, list[Floats]]:
        if any(operand.kind == "date" for operand in operands):
            return "date", list(map(self._convert_to_days, operands))
        return "number", list(map(self._convert_to_numbers, operands))

    def _evaluate_arithmetic(self, node: ast.BinOp) -> Operand:
        left, right = self.evaluate_node(node.left), self.evaluate_node(node.right)
        match left.kind, node.op, right.kind:
            case ("date", ast.Sub(), "date" | "string") | ("string", ast.Sub(), "date"):
                days = self._convert_to_days(left) - self._convert_to_days(right)
                return Operand(node, "number", days)
            case "date", ast.Add() | ast.Sub(), _:
                days = _ARITHMETIC[type(node.op)](left.values, self._convert_to_numbers(right))
                return Operand(node, "date", days)
        first, second = self._convert_to_numbers(left), self._convert_to_numbers(right)
        result = _ARITHMETIC[type(node.op)](first, second)
        # NaN ** 0 is 1 in floating point.
        return _make_number(node, np.where(np.isnan(first + second), np.nan, result))

    def _evaluate_logic(self, node: ast.BoolOp) -> Floats:
        """A missing operand gives a missing result, unless a `missing` test decides the result."""
        decisive = float(isinstance(node.op, ast.Or))
        operands = list(map(self._evaluate_booleans, node.values))
        result = reduce(np.maximum if decisive else np.minimum, operands)
        for child, values in zip(node.values, operands, strict=True):
            if _calls_missing(child):
                result = np.where(values == decisive, decisive, result)
        return result

    def _evaluate_comparison(self, node: ast.Compare) -> Floats:
        left = self.evaluate_node(node.left)
        if isinstance(items := node.comparators[0], ast.List):
            matches = (self._compare_pair(left, ast.Eq, self.evaluate_node(i)) for i in items.elts)
            is_member = reduce(np.maximum, matches)
            return is_member if isinstance(node.ops[0], ast.In) else 1 - is_member
        pairs = pairwise([left, *map(self.evaluate_node, node.comparators)])
        results = (
            self._compare_pair(first, type(operator), second)
            for operator, (first, second) in zip(node.ops, pairs, strict=True)
        )
        return reduce(np.minimum, results)

    def _compare_pair(self, left: Operand, operator: type, right: Operand) -> Floats:
        if operator in (ast.Eq, ast.NotEq) and (codes := self._align_categories(left, right)):
            first, second = codes
        else:
            _, (first, second) = self._convert_to_common_scale([left, right])
        difference = first - second
        signs = np.sign(difference) * (np.abs(difference) > _RELATIVE_TOLERANCE * np.abs(first))
        return np.where(np.isnan(difference), np.nan, np.isin(signs, _COMPARISONS[operator]))

    def _align_categories(self, left: Operand, right: Operand) -> tuple[Floats, Floats] | None:
        """Return both operands' codes in one column's categories, or None to compare numbers."""
        if left.kind != "category":
            left, right = right, left
        if left.kind != "category":
            return None
        index = CategoryIndex(left.column)
        if right.kind == "category":
            codes = [index.find_code(label) for label in right.labels]
            return left.values, map_codes(right.values, [-1 if c is None else c for c in codes])
        if not isinstance(right.node, ast.Constant):
            return None
        value = right.node.value
        text = format_shortest_number(value) if isinstance(value, float) else str(value)
        if (code := index.find_code(text.strip())) is None:
            reason = f"is not a value of {self.expression.quote_node(left.node)}."
            if left.column.kind != "text":  # Text may be names or notes.
                reason += f" It has {format_quoted_list(left.labels, 12)}."
            raise self._make_type_error(right, reason)
        return left.values, np.full(self.row_count, float(code))

    def _evaluate_conditional(self, node: ast.IfExp) -> Operand:
        """Only the selected branch can make the result missing."""
        condition = self._evaluate_booleans(node.test)
        branches = [self.evaluate_node(node.body), self.evaluate_node(node.orelse)]
        kinds, column = {branch.kind for branch in branches}, _NO_COLUMN
        kind: OperandKind
        if kinds <= {"category", "string"}:
            labels = list(dict.fromkeys(label for b in branches for label in b.labels))
            kind, column = "category", Column("", "category", categories=tuple(labels))
            codes = {label: float(code) for code, label in enumerate(labels)}
            choices = [map_codes(b.values, [codes[label] for label in b.labels]) for b in branches]
        else:
            kind, choices = self._convert_to_common_scale(branches)
        values = np.select([condition == 1, condition == 0], choices, np.nan)
        return Operand(node, "boolean" if kinds == {"boolean"} else kind, values, column)

    def _evaluate_call(self, node: ast.Call, name: str) -> Operand:
        arguments = list(map(self.evaluate_node, node.args))
        if name == "missing":
            return Operand(node, "boolean", np.isnan(arguments[0].values).astype(float))
        if name == "years":
            start, end = (_encode_calendar_date(self._convert_to_days(a)) for a in arguments)
            return _make_number(node, np.floor((end - start) / 10_000))
        if name in _FUNCTIONS:
            return _make_number(node, _FUNCTIONS[name](self._convert_to_numbers(arguments[0])))
        kind, values = self._convert_to_common_scale(arguments)
        return Operand(node, kind, reduce(np.minimum if name == "min" else np.maximum, values))

    def _make_type_error(self, operand: Operand, predicate: str) -> RiskSwarmError:
        subject = self.expression.quote_node(operand.node)
        return self.expression.make_error(operand.node, f"{subject} {predicate}")

    @contextmanager
    def _locate_errors(self, node: ast.expr) -> Iterator[None]:
        try:
            yield
        except RiskSwarmError as error:
            raise self.expression.make_error(node, str(error)) from error


def _make_number(node: ast.expr, values: Floats) -> Operand:
    """An undefined or overflowing result, such as log(0), is missing."""
    return Operand(node, "number", np.where(np.abs(values) <= MAX_MAGNITUDE, values, np.nan))


def _find_truth_values(operand: Operand) -> list[float]:
    """Return 1 or 0 for each category if they are yes and no; otherwise an empty list."""
    for texts in (operand.labels, operand.column.categories):
        keys = list(map(normalize_category, texts))
        if all(key in _TRUTH_VALUES for key in keys):
            return [_TRUTH_VALUES[key] for key in keys]
    return []


def _calls_missing(node: ast.expr) -> bool:
    if isinstance(node, ast.UnaryOp):
        return _calls_missing(node.operand)
    if isinstance(node, ast.BoolOp):
        return any(map(_calls_missing, node.values))
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == "missing"


def _encode_calendar_date(days: Floats) -> Floats:
    """Return YYYYMMDD less a constant, so that anniversaries differ by multiples of 10,000."""
    is_valid = np.abs(days) < 1e7
    dates = np.where(is_valid, days, 0).astype(np.int64).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    years, month_indices = np.divmod(months.astype(np.int64), 12)
    encoded = 10_000 * years + 100 * month_indices + (dates - months).astype(np.int64)
    return np.where(is_valid, encoded, np.nan)
