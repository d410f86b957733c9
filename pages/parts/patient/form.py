"""The input form for one patient's predictor values."""

from dataclasses import dataclass, field
from functools import partial

import pandas as pd
import streamlit as st

from core.data import Column, convert_frame_to_table
from core.model import (
    MODEL_UNIT,
    ColumnMapping,
    Conversion,
    FeatureProfile,
    RiskModel,
    ScoringResult,
    UnitMismatch,
    encode_inputs,
    format_number,
    parse_conversion,
    propose_mapping,
    score_encoded,
)
from core.reporting import escape_markdown
from pages.parts.data.typed_values import MAX_DATE, MIN_DATE
from pages.parts.external.unit_select import select_unit
from pages.parts.state import get_tab_state

MAX_FORM_FIELDS = 200
_UNKNOWN_LABEL = "Unknown"


@dataclass
class PatientFormState:
    patient_count: int = 0  # Part of each widget's key: a new key empties it.
    submitted: tuple[str, dict[str, str]] | None = None  # The model's id and the inputs.
    # By (model id, input name): the unit, and the text that was typed when it was chosen.
    units: dict[tuple[str, str], tuple[str, str]] = field(default_factory=dict)


def show_form(model: RiskModel) -> ScoringResult | None:
    """Render the form. Return None unless the model and inputs equal those last submitted."""
    state = get_tab_state(PatientFormState)
    inputs, units = {}, {}
    with st.grid(min_column_width=160, vertical_alignment="bottom"):
        for column, profile in zip(model.input_columns, model.input_profiles, strict=True):
            unit, confirmed_text = state.units.get((model.id, column.name), ("", ""))
            conversion = (
                parse_conversion(column, profile, unit) if unit else Conversion(column.unit, 1)
            )
            text = _show_input(column, profile, _make_widget_key(column, state), conversion)
            inputs[column.name] = text
            # Confirming the model's own unit covers one value, not the next one typed.
            if unit and (unit != MODEL_UNIT or text == confirmed_text):
                units[column.name] = unit
    if any(profile.quantiles for profile in model.input_profiles):
        st.caption("An empty box shows the range of the model’s patients.")
    unit_area = st.container()
    with st.container(horizontal=True):
        if st.button("Calculate risk", type="primary", icon=":material/monitor_heart:"):
            state.submitted = model.id, inputs
        st.button("New patient", on_click=_reset_form, icon=":material/restart_alt:")
    scored, mismatches = None, {}
    if state.submitted == (model.id, inputs):
        table = convert_frame_to_table(pd.DataFrame([inputs]))
        proposal = propose_mapping(model, table, ColumnMapping(units=units))
        scored = score_encoded(model, encode_inputs(model, table, proposal))
        mismatches = proposal.unit_mismatches
    with unit_area:
        _show_units(model, inputs, units, mismatches)
    return scored


def _show_units(
    model: RiskModel,
    inputs: dict[str, str],
    units: dict[str, str],
    mismatches: dict[str, UnitMismatch],
) -> None:
    state = get_tab_state(PatientFormState)
    numeric_inputs = [
        (column, profile)
        for column, profile in zip(model.input_columns, model.input_profiles, strict=True)
        if column.kind == "number" and not column.date_order
    ]
    shows_all = bool(numeric_inputs) and st.toggle("My values are in other units")

    def set_unit(name: str, unit: str) -> None:
        state.units[model.id, name] = unit, inputs[name]

    for column, profile in numeric_inputs:
        name = column.name
        if shows_all or name in mismatches or name in units:
            key = f"{_make_widget_key(column, state)}_unit"
            on_change = partial(set_unit, name)
            select_unit(column, profile, units.get(name), mismatches.get(name), key, on_change)


def _make_widget_key(column: Column, state: PatientFormState) -> str:
    """A typed value carries over to another model only if its field means the same there."""
    labels = tuple(map(column.get_value_label, column.categories))
    field_hash = hash(
        (column.name, column.title, column.kind, column.unit, column.categories, labels)
    )
    return f"patient_{state.patient_count}_{field_hash}"


def _show_input(column: Column, profile: FeatureProfile, key: str, conversion: Conversion) -> str:
    unit = conversion.unit
    label = escape_markdown(column.title) + (f" ({escape_markdown(unit)})" if unit else "")
    if column.kind == "category":
        return st.selectbox(
            label,
            ["", *column.categories],
            format_func=lambda category: (
                column.get_value_label(category) if category else _UNKNOWN_LABEL
            ),
            key=key,
            filter_mode="fuzzy" if len(column.categories) > 12 else None,
            persist_state="session",
        )
    if column.kind == "date":
        day = st.date_input(
            label, None, MIN_DATE, MAX_DATE, key, format="YYYY-MM-DD", persist_state="session"
        )
        return day.isoformat() if day else ""
    limits = map(conversion.invert_value, profile.value_range)
    low, high = (format_number(v if conversion.factor == 1 else float(f"{v:.3g}")) for v in limits)
    # Not number_input: browsers drop the comma from a typed "2,5" and leave 25.
    return st.text_input(
        label,
        key=key,
        placeholder=f"{_UNKNOWN_LABEL} ({low} to {high})" if profile.quantiles else _UNKNOWN_LABEL,
        autocomplete="off",
        max_chars=40,
        persist_state="session",
    )


def _reset_form() -> None:
    for key in list(st.session_state):
        if str(key).startswith("patient_"):
            del st.session_state[key]
    state = get_tab_state(PatientFormState)
    state.patient_count, state.submitted = state.patient_count + 1, None
    state.units.clear()
