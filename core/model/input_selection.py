"""Determine the columns that a new patient needs for a model's predictors and rules."""

import ast
import re
from collections.abc import Sequence
from copy import replace

from msgspec import UNSET, UnsetType

from ..arrays import Floats
from ..data.cohort import Cohort
from ..data.column import Column
from ..data.derivation import list_dependencies, read_operand
from ..data.encode import DAY_MONTH_PATTERN
from ..data.expressions.syntax import parse_expression
from ..data.parsing.numbers import match_regex
from ..data.predictors import add_outcome_free_index
from ..data.table import Table
from .inputs import ModelInputs
from .profile import FeatureProfile, compute_profile

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def build_model_inputs(
    cohort: Cohort, predictors: Sequence[Column], weights: Floats
) -> ModelInputs | UnsetType:
    """`weights` has one item per cohort row."""
    table = cohort.table
    rules = [rule for rule, _, _ in table.exclusions if _applies_to_new_patients(cohort, rule)]
    expressions = [column.expression for column in predictors if column.expression]
    if not rules and not expressions:
        return UNSET
    by_name = {column.name: column for column in predictors}
    names = {*by_name, *(c.name for c in list_dependencies(table, [*expressions, *rules]))}
    # An expression needs a date's days, even if that date is also a predictor, in years.
    required = [column for column in table.columns if column.name in names]
    columns, profiles = [], []
    for name in (column.name for column in required if not column.expression):
        column, values = read_operand(table, name)
        if column.kind == "text":
            column = replace(column, kind="category")
        if column.kind == "date" and not _has_day_month_dates(table, name):
            column = replace(column, date_order="")  # ISO dates say nothing about 03/04/2020.
        if name in by_name and column.kind != "date":
            column = by_name[name]
            values = cohort.dataset.values[:, cohort.names.index(name)]
        else:
            column = add_outcome_free_index(column, cohort.outcome.column)
            values = values[cohort.row_indices]
        profile = compute_profile(column, values, weights)
        columns.append(column)
        profiles.append(
            FeatureProfile(profile.missing_fraction, [], []) if column.kind == "date" else profile
        )
    derived = tuple(column for column in required if column.expression)
    return ModelInputs(tuple(columns), tuple(profiles), derived, tuple(rules))


def _has_day_month_dates(table: Table, name: str) -> bool:
    return bool(match_regex(table.get_cells(name).arrow_texts, DAY_MONTH_PATTERN).any())


def _applies_to_new_patients(cohort: Cohort, rule: str) -> bool:
    """False for a rule on the outcome, later events, identifiers or the study's period."""
    sources = list_dependencies(cohort.table, [rule])
    if any(column.name in cohort.unavailable_names for column in sources):
        return False
    return not any(
        isinstance(node, ast.Constant) and _ISO_DATE.fullmatch(str(node.value))
        for node in ast.walk(parse_expression(rule).root)
    )
