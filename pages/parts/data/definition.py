"""The folded section of the Data page that edits eligibility rules and derived predictors."""

from collections.abc import Mapping, Sequence
from copy import replace
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from core.data import (
    Derivation,
    Table,
    derive_columns,
    list_dependencies,
    normalize_text,
    select_eligible_rows,
)
from core.errors import RiskSwarmError
from core.formatting import format_count, quote_text
from core.model import StudySpec
from core.reporting import escape_markdown
from pages.parts import layout
from pages.parts.data import expression_forms as forms
from pages.parts.data.draft import StudyDraft
from pages.parts.data.editing import edit_spec, update_cohort
lazy from core.study import map_column_names

PREVIEW_ROWS = 5
RULE_FORMS = {"From a list": forms.input_comparison, "Typed condition": forms.input_condition}
DERIVATION_FORMS = {
    "Formula": forms.input_formula,
    "Age from two dates": forms.input_date_difference,
    "Bands": forms.input_bands,
    "Merged categories": forms.input_merged_categories,
}


def edit_definition(draft: StudyDraft, table: Table) -> None:
    section = st.expander(
        "Eligibility rules and derived predictors",
        icon=":material/filter_alt:",
        type="compact",
        key="definition",
        on_change="rerun",
    )
    if not section.open:
        return
    rules_tab, derived_tab = section.tabs(
        ["Who is eligible", "Derived predictors"], on_change="rerun", key="definition_tabs"
    )
    if rules_tab.open:
        with rules_tab:
            _edit_rules(draft, table)
    if derived_tab.open:
        with derived_tab:
            _edit_derivations(draft, table)


def _edit_rules(draft: StudyDraft, table: Table) -> None:
    rules = draft.spec.cohort.eligibility
    st.caption(
        "A patient must meet every rule. Each rule is counted in the report’s flow of patients, "
        "and a new patient who does not meet it is flagged."
    )
    for index, rule in enumerate(rules):
        if _show_item(f"rule_{index}", rule):
            _set_rules((*rules[:index], *rules[index + 1 :]))
    key = f"rule_{draft.widget_key}_{hash(rules)}"  # A new key empties the form.
    editor, preview = st.columns([3, 2], gap="large")
    with editor, layout.catch_errors():
        rule = _show_form(RULE_FORMS, "Kind of rule", table, key)
        if rule:
            eligible = select_eligible_rows(table, (*rules, rule))
            with preview:
                _preview_rule(eligible)
        if st.button("Add the rule", icon=":material/add:", key=f"{key}_add"):
            if not rule:
                raise RiskSwarmError("Complete the rule first.")
            _set_rules(tuple(dict.fromkeys((*rules, rule))))


def _preview_rule(eligible: Table) -> None:
    rule, failed_count, unknown_count = eligible.exclusions[-1]
    previous_count = eligible.row_count + failed_count + unknown_count
    st.code(rule, language=None, wrap_lines=True)
    st.markdown(f"**{eligible.row_count:,} of {previous_count:,} rows would remain.**")
    st.caption(
        f"Left out: {failed_count:,} for not meeting it, and {unknown_count:,} for a missing value."
    )


def _set_rules(rules: tuple[str, ...]) -> None:
    edit_spec(partial(update_cohort, eligibility=rules), latest=True)
    st.rerun()


def _edit_derivations(draft: StudyDraft, table: Table) -> None:
    derived = draft.spec.cohort.derived
    st.caption(
        "A derived predictor is a new column, calculated from others. For a new patient, the "
        "model asks for those others: height and weight, not BMI."
    )
    for index, item in enumerate(derived):
        if _show_item(f"derived_{index}", f"{item.name} = {item.expression}"):
            with layout.catch_errors():
                _remove_derivation(draft, table, item)
    key = f"derived_{draft.widget_key}_{hash(derived)}"
    editor, preview = st.columns([3, 2], gap="large")
    with editor, layout.catch_errors():
        # Containers fix the order on screen, so that an error does not hide the other fields.
        form, (name_column, unit_column) = st.container(), st.columns([2, 1])
        name = normalize_text(name_column.text_input("Name", key=f"{key}_name", max_chars=60))
        unit = unit_column.text_input("Unit", placeholder="Optional", key=f"{key}_unit").strip()
        with form:
            expression = _show_form(DERIVATION_FORMS, "Kind of predictor", table, key)
        updated = (*derived, Derivation(name or "(new)", expression, unit))
        if expression:
            extended = derive_columns(table, updated)
            with preview:
                _preview_column(extended, expression)
        if st.button("Add the predictor", icon=":material/add:", key=f"{key}_add"):
            if not (name and expression):
                raise RiskSwarmError("Complete the definition, and give it a name.")
            _set_derivations(draft, extended, updated)


def _preview_column(table: Table, expression: str) -> None:
    column, values = table.columns[-1], table.values[:, -1]
    present = values[~np.isnan(values)]
    st.code(expression, language=None, wrap_lines=True)
    sources = [source.name for source in list_dependencies(table, [expression])]
    frame = table.to_frame(slice(PREVIEW_ROWS))[[column.name, *sources]]
    for name in frame.select_dtypes("datetime").columns:
        frame[name] = frame[name].dt.strftime("%Y-%m-%d")
    st.dataframe(frame, hide_index=True, placeholder="")
    summary = ""
    if column.categories:
        counts = pd.Series(present).value_counts()
        summary = "; ".join(
            f"{column.get_value_label(category)}: {counts.get(code, 0):,}"
            for code, category in enumerate(column.categories)
        )
    elif len(present):
        low, median, high = (float(f"{q:.4g}") for q in np.quantile(present, [0, 0.5, 1]))
        summary = f"Median {median:,g}, from {low:,g} to {high:,g}"
    missing = f"Missing in {format_count(len(values) - len(present), 'row')}."
    st.caption(escape_markdown(". ".join(filter(None, [summary, missing]))))


def _remove_derivation(draft: StudyDraft, table: Table, removed: Derivation) -> None:
    cohort = draft.spec.cohort
    remaining = tuple(item for item in cohort.derived if item != removed)
    for expression in (*(item.expression for item in remaining), *cohort.eligibility):
        if removed.name in (column.name for column in list_dependencies(table, [expression])):
            raise RiskSwarmError(
                f"{quote_text(removed.name)} is used in {quote_text(expression)}. Remove it first."
            )
    _set_derivations(draft, derive_columns(table, remaining), remaining)


def _set_derivations(draft: StudyDraft, table: Table, derived: Sequence[Derivation]) -> None:
    def edit(spec: StudySpec) -> StudySpec:
        draft.table = table
        spec = replace(spec, cohort=replace(spec.cohort, derived=tuple(derived)))
        return map_column_names(spec, lambda name: name if name in table.names else None)

    edit_spec(edit, latest=True)
    st.rerun()


def _show_form(
    options: Mapping[str, forms.ExpressionForm], label: str, table: Table, key: str
) -> str:
    choice = st.radio(label, options, horizontal=True, label_visibility="collapsed")
    return options[choice](table, f"{key}_{list(options).index(choice)}")


def _show_item(key: str, text: str) -> bool:
    """Return whether the item's Remove button was clicked."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.code(text, language=None, wrap_lines=True, width="stretch")
        return st.button(
            "Remove", key=f"remove_{key}_{hash(text)}", type="tertiary", icon=":material/close:"
        )
