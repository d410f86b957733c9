"""The widget that states a predictor's unit, for a table or for one patient."""

from collections.abc import Callable

import streamlit as st

from core.data import Column
from core.model import (
    MODEL_UNIT,
    FeatureProfile,
    UnitMismatch,
    find_conversion,
    get_model_unit,
    list_conversions,
    parse_conversion,
)
from core.reporting import escape_markdown
from pages.parts import layout
from pages.parts.state import bind_value


def select_unit(
    column: Column,
    profile: FeatureProfile,
    unit: str | None,
    mismatch: UnitMismatch | None,
    key: str,
    on_change: Callable[[str], None],
) -> None:
    """With a `mismatch`, nothing is preselected."""
    conversions = [*(mismatch.conversions if mismatch else ()), *list_conversions(column, profile)]
    options = [MODEL_UNIT, *(conversion.unit for conversion in conversions), *filter(None, [unit])]
    model_unit = get_model_unit(column, profile)

    def format_unit(option: str) -> str:
        if option == MODEL_UNIT:
            return f"{model_unit}, as in the model" if model_unit else "The model’s own unit"
        conversion = find_conversion(column, profile, option)
        if conversion and any(map(str.isdigit, option)):
            verb = "Multiply" if conversion.factor > 1 else "Divide"
            return f"{verb} by {max(conversion.factor, 1 / conversion.factor):,g}"
        return option

    def set_unit(option: str | None) -> None:
        with layout.catch_errors():
            if option:
                parse_conversion(column, profile, option)
                on_change(option)

    st.selectbox(
        f"Unit of {escape_markdown(column.title)}",
        list(dict.fromkeys(options)),
        index=None,
        format_func=format_unit,
        placeholder="Choose the unit",
        accept_new_options=True,
        help="For a unit that is not listed, type the factor that converts it: x18 or /10.",
        **bind_value(key, unit or (None if mismatch else MODEL_UNIT), set_unit),
    )
