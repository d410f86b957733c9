"""The columns that a model reads, where it derives predictors or checks eligibility."""

from collections.abc import Iterator, Sequence
from copy import replace

import numpy as np
from msgspec import Struct, UnsetType, field

from ..arrays import Floats
from ..data.column import Column
from ..data.derivation import encode_result
from ..data.encode import EncodedTable
from ..data.expressions.interpreter import evaluate_condition, evaluate_expression
from ..data.expressions.syntax import parse_expression
from ..data.names import NameIndex
from ..data.parsing.dates import DAYS_IN_YEAR
from ..data.parsing.diagnostics import format_valid_range
from ..errors import RiskSwarmError
from ..formatting import quote_text
from .profile import FeatureProfile


class ModelInputs(Struct, frozen=True):
    columns: tuple[Column, ...] = field(name="columns")
    # Empty for a date: its quantiles would be real patients' dates.
    profiles: tuple[FeatureProfile, ...] = field(name="profiles")
    # In evaluation order, including those that only a rule or another expression uses.
    derived: tuple[Column, ...] = field(name="derived")
    rules: tuple[str, ...] = field(name="rules")  # Those that apply to a new patient.


class InputValues:
    """The input and derived columns of new patients, by name."""

    def __init__(self, inputs: ModelInputs, values: Floats) -> None:
        self._row_count, self._rules = len(values), inputs.rules
        self._columns, self._values = list(inputs.columns), list(values.T)
        self._name_index = NameIndex(column.name for column in (*inputs.columns, *inputs.derived))
        for column in inputs.derived:
            expression = parse_expression(column.expression or "")
            result = evaluate_expression(expression, self.resolve_column, self._row_count)
            self._columns.append(column)
            self._values.append(encode_result(result, column))

    def resolve_column(self, name: str) -> tuple[Column, Floats]:
        index = self._name_index.find_index(name)
        if index is None or index >= len(self._columns):
            raise RiskSwarmError(f"The model has no input {quote_text(name)}.")
        return self._columns[index], self._values[index]

    def stack_columns(self, columns: Sequence[Column]) -> Floats:
        """A date that is itself a predictor is converted to years."""
        resolved = (self.resolve_column(column.name) for column in columns)
        return np.column_stack(
            [1970 + values / DAYS_IN_YEAR if c.kind == "date" else values for c, values in resolved]
        )

    def evaluate_rules(self) -> list[tuple[str, Floats]]:
        return [
            (rule, evaluate_condition(parse_expression(rule), self.resolve_column, self._row_count))
            for rule in self._rules
        ]


def derive_predictors(
    inputs: ModelInputs | UnsetType, predictors: Sequence[Column], encoded: EncodedTable
) -> EncodedTable:
    """Convert encoded inputs to encoded predictors, with a note on each ineligible row."""
    if not inputs:
        return encoded
    values = InputValues(inputs, encoded.values)
    notes = {row: list(texts) for row, texts in encoded.notes.items()}
    errors: dict[int, list[str]] = {}
    # The risk does not depend on a category that only a rule reads, such as a new site.
    rule_prefixes = tuple(
        f"{column.title}: " for column in list_rule_inputs(inputs, predictors) if column.categories
    )
    for row, texts in encoded.errors.items():
        for text in texts:
            (notes if text.startswith(rule_prefixes) else errors).setdefault(row, []).append(text)
    for messages, checks in (
        (notes, _check_eligibility(values)),
        (notes, _check_definedness(inputs, values)),
        (errors, _check_limits(inputs, values)),
    ):
        for mask, message in checks:
            for row in np.flatnonzero(mask).tolist():
                messages.setdefault(row, []).append(message)
    return replace(encoded, values=values.stack_columns(predictors), notes=notes, errors=errors)


def list_rule_inputs(inputs: ModelInputs, predictors: Sequence[Column]) -> list[Column]:
    """Return the inputs on which no predictor depends."""
    columns = (*inputs.columns, *inputs.derived)
    name_index, names = NameIndex(c.name for c in columns), {c.name for c in predictors}
    for column in reversed(inputs.derived):
        if column.name in names:
            nodes = parse_expression(column.expression or "").name_nodes
            names.update(columns[name_index.find_index(node.id) or 0].name for node in nodes)
    return [column for column in inputs.columns if column.name not in names]


def validate_inputs(inputs: ModelInputs, predictors: Sequence[Column]) -> None:
    """Raise RiskSwarmError unless the expressions are valid and yield `predictors`."""
    if len(inputs.columns) != len(inputs.profiles) or not all(
        profile.matches_column(column) or (column.kind == "date" and not profile.quantiles)
        for column, profile in zip(inputs.columns, inputs.profiles, strict=True)
    ):
        raise RiskSwarmError("The inputs' profiles do not match their columns.")
    values = InputValues(inputs, np.empty((0, len(inputs.columns))))
    values.evaluate_rules()
    for column in predictors:
        source, _ = values.resolve_column(column.name)
        if source != column and (source.kind, column.kind) != ("date", "number"):
            raise RiskSwarmError(f"The predictor {quote_text(column.name)} is defined twice.")


def _check_eligibility(values: InputValues) -> Iterator[tuple[np.ndarray, str]]:
    for rule, result in values.evaluate_rules():
        yield result == 0, f"Not eligible: the model was built only from patients with {rule}"
        yield np.isnan(result), f"Eligibility could not be checked: a value is missing for {rule}"


def _check_definedness(
    inputs: ModelInputs, values: InputValues
) -> Iterator[tuple[np.ndarray, str]]:
    for column in inputs.derived:
        nodes = parse_expression(column.expression or "").name_nodes
        has_inputs = ~np.isnan(sum(values.resolve_column(node.id)[1] for node in nodes))
        is_missing = np.isnan(values.resolve_column(column.name)[1])
        yield has_inputs & is_missing, f"{column.title} cannot be calculated from these values"


def _check_limits(inputs: ModelInputs, values: InputValues) -> Iterator[tuple[np.ndarray, str]]:
    for column in inputs.derived:
        if column.valid_min is not None and column.valid_max is not None:
            _, result = values.resolve_column(column.name)
            yield (
                (result < column.valid_min) | (result > column.valid_max),
                f"{column.title}, calculated as {column.expression}, is impossible "
                f"({format_valid_range(column)})",
            )
