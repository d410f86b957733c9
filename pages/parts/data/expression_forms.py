"""Pick-lists that write an expression. Each returns "" until it is complete."""

from collections.abc import Callable
from datetime import date

import streamlit as st

from core.data import Column, Table, builders
from core.errors import RiskSwarmError
from pages.parts.data.outcome import format_column_name
from pages.parts.data.typed_values import MAX_DATE, MIN_DATE, parse_typed_number, split_typed_list

type ExpressionForm = Callable[[Table, str], str]  # (table, widget key prefix) -> expression

MAX_GROUPS = 12
_PRESENCE = "is recorded"
_OPERATORS = {
    "number": {
        "is at least": ">=",
        "is above": ">",
        "is at most": "<=",
        "is below": "<",
        "is": "==",
        "is not": "!=",
    },
    "date": {"is on or after": ">=", "is on or before": "<="},
    "category": {"is one of": "in", "is none of": "not in"},
    "text": {},
}
_SYNTAX_HELP = (
    "Use + - * / and ** for a power; == != < <= > >=; `and`, `or`, `not`, `in [...]`; "
    "`a if condition else b`; and log, exp, sqrt, abs, min, max, missing and years(from, to). "
    'Put values and dates in quotes, as in "male" or "2024-01-31", and a name with spaces in '
    "backticks."
).replace("*", r"\*")


def input_comparison(table: Table, key: str) -> str:
    column = _select_column(table, "Column", key, *_OPERATORS)
    if column is None:
        return ""
    key, operators = f"{key}_{table.get_column_index(column.name)}", _OPERATORS[column.kind]
    left, right = st.columns(2)
    condition = left.selectbox("Condition", [*operators, _PRESENCE], key=f"{key}_condition")
    if condition == _PRESENCE:
        return builders.build_presence_test(column.name)
    with right:
        value = _input_value(column, key)
    keeps_missing = st.checkbox("Keep patients for whom it is missing", key=f"{key}_missing")
    if value is None:
        return ""
    rule = builders.build_comparison(column.name, operators[condition], value)
    return builders.allow_missing(column.name, rule) if keeps_missing else rule


def input_condition(table: Table, key: str) -> str:
    return _input_expression("Condition", 'age >= 18 and stage in ["III", "IV"]', key)


def input_formula(table: Table, key: str) -> str:
    return _input_expression("Formula", "weight / (height / 100) ** 2", key)


def input_date_difference(table: Table, key: str) -> str:
    if sum(column.kind == "date" for column in table.columns) < 2:
        st.caption("This needs two columns of dates. A column’s kind can be corrected below.")
        return ""
    start = _select_column(table, "Earlier date, such as birth", f"{key}_start", "date")
    end = _select_column(table, "Later date, such as admission", f"{key}_end", "date")
    unit = st.radio("Counted in", ["Completed years", "Days"], horizontal=True, key=f"{key}_in")
    if start is None or end is None:
        return ""
    if start == end:
        raise RiskSwarmError("Choose two different dates.")
    return builders.build_date_difference(start.name, end.name, in_years=unit != "Days")


def input_bands(table: Table, key: str) -> str:
    column = _select_column(table, "Column to divide", key, "number")
    text = st.text_input(
        "A new band starts at", placeholder="Such as 50; 65; 80", key=f"{key}_cut_points"
    )
    cut_points = [parse_typed_number(item, "A cut point") or 0 for item in split_typed_list(text)]
    return builders.build_bands(column.name, cut_points) if column and cut_points else ""


def input_merged_categories(table: Table, key: str) -> str:
    column = _select_column(table, "Column whose categories to merge", key, "category")
    if column is None:
        return ""
    key, remaining = f"{key}_{table.get_column_index(column.name)}", list(column.categories)
    groups: list[tuple[str, list[str]]] = []
    while remaining and len(groups) < MAX_GROUPS:
        number = len(groups) + 1
        left, right = st.columns([3, 2])
        members = left.multiselect(
            f"Group {number}",
            remaining,
            format_func=column.get_value_label,
            placeholder="Optional" if groups else "Choose categories",
            select_all=False,
            key=f"{key}_members_{number}",
        )
        if not members:
            break
        default_label = " or ".join(map(column.get_value_label, members))
        label = right.text_input(
            f"Name of group {number}", placeholder="Optional", key=f"{key}_label_{number}"
        )
        groups.append((label.strip() or default_label, members))
        remaining = [category for category in remaining if category not in members]
    return builders.build_merged_categories(column, groups) if groups else ""


def _input_expression(label: str, example: str, key: str) -> str:
    return st.text_input(
        label, placeholder=f"Such as {example}", help=_SYNTAX_HELP, autocomplete="off", key=key
    ).strip()


def _select_column(table: Table, label: str, key: str, *kinds: str) -> Column | None:
    name = st.selectbox(
        label,
        [column.name for column in table.columns if column.kind in kinds],
        index=None,
        format_func=lambda name: format_column_name(table.get_column(name)),
        placeholder="Choose a column",
        key=f"{key}_column",
    )
    return table.get_column(name) if name else None


def _input_value(column: Column, key: str) -> float | date | list[str] | None:
    if column.kind == "date":
        return st.date_input("Date", None, MIN_DATE, MAX_DATE, f"{key}_date", format="YYYY-MM-DD")
    if column.kind == "number":
        text = st.text_input("Value", placeholder=column.unit, key=f"{key}_number")
        return parse_typed_number(text, "The value")
    categories = st.multiselect(
        "Values",
        column.categories,
        format_func=column.get_value_label,
        select_all=False,
        key=f"{key}_categories",
    )
    return categories or None
