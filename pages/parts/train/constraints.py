"""Train page widgets for feature constraints and test costs."""

import pandas as pd
import streamlit as st

from core.data import Cohort
from core.formatting import quote_text
from core.model import ClinicalTest, StudySpec
from core.study import CostRow, group_into_tests, read_costs
from pages.parts import layout
from pages.parts.data.editing import (
    bind_spec_widget,
    edit_spec,
    set_excluded_features,
    update_cohort,
    update_training,
)
from pages.parts.data.typed_values import format_typed_number, parse_typed_number
from pages.parts.train.method import bind_setting, resolve_method

_MAX_UNSCROLLED_ROWS = 30  # A row scrolled out of view would stay blank and cost 1.


def edit_constraints(cohort: Cohort, spec: StudySpec) -> None:
    forced, excluded = spec.cohort.forced_features, spec.cohort.excluded_features
    max_features, tests = spec.training.max_features, spec.training.clinical_tests
    max_cost = spec.training.max_cost
    has_selector = resolve_method(spec.training).selector != "none"
    with st.expander("Tests to use, and their costs"):
        for label, field_name, selected, edit in (
            ("Always include", "forced_features", forced, _set_forced_features),
            ("Never include", "excluded_features", excluded, set_excluded_features),
        ):
            offered = {*cohort.names, *selected}
            st.multiselect(
                label,
                [name for name in cohort.table.names if name in offered],
                format_func=lambda name: cohort.table.get_column(name).title,
                placeholder="Choose predictors",
                **bind_spec_widget(f"train_{field_name}", list(selected), edit),
            )
        st.number_input(
            "At most this many predictors",
            1,
            value=None,
            placeholder="No limit",
            disabled=not has_selector,
            **bind_setting("max_features", max_features),
        )
        if tests:
            costed_count = len({n for test in tests for n in test.predictors} & set(cohort.names))
            st.caption(f"Costs are set for {costed_count} of {len(cohort.names):,} predictors.")
            st.text_input(
                "Tests may cost at most",
                placeholder="No limit",
                disabled=not has_selector,
                **bind_spec_widget("train_max_cost", format_typed_number(max_cost), _set_max_cost),
            )
        if st.button("Change the costs" if tests else "Set costs", icon=":material/payments:"):
            _edit_costs(cohort, tests)
    # Outside the expander, so that no rule applies unseen.
    rules = {
        f"{len(forced):,} always included": forced,
        f"{len(excluded):,} never included": excluded,
        f"at most {max_features}": max_features and has_selector,
        "costs set": tests,
        f"costing at most {format_typed_number(max_cost)}": max_cost is not None and has_selector,
    }
    summary = "; ".join(text for text, applies in rules.items() if applies)
    with st.container():
        if summary:
            st.caption(f"Predictors: {summary}.")
        if max_features and not has_selector:
            st.caption(
                f"This method keeps every predictor, so your limit of {max_features} is not used."
            )
        if max_cost is not None and not has_selector:
            st.caption("This method keeps every predictor, so your limit on cost is not used.")


def _set_forced_features(spec: StudySpec, names: list[str]) -> StudySpec:
    return update_cohort(spec, forced_features=tuple(names))


def _set_max_cost(spec: StudySpec, text: str) -> StudySpec:
    with layout.catch_errors():
        return update_training(spec, max_cost=parse_typed_number(text, "The limit on cost"))
    return spec


def _set_tests(spec: StudySpec, tests: tuple[ClinicalTest, ...]) -> StudySpec:
    spec = update_training(spec, clinical_tests=tests)
    return spec if tests else update_training(spec, max_cost=None, panel_cost=None)


@st.dialog("What each test costs", width="medium")
def _edit_costs(cohort: Cohort, tests: tuple[ClinicalTest, ...]) -> None:
    st.write(
        "With costs, the search looks for a cheap set of tests, not just a short one. Give "
        "predictors from one test, such as a blood panel, the same test name, and it is paid for "
        "once. Use any one unit, and 0 for what is free. A predictor left blank costs 1."
    )
    upload = st.file_uploader(
        "Type them below, or upload a table with the columns predictor, cost and (optionally) test"
    )
    with layout.catch_errors():
        if upload:
            tests = read_costs(upload.getvalue(), upload.name, cohort.table)
    test_by_predictor = {name: test for test in tests for name in test.predictors}
    rows = [(column, test_by_predictor.get(column.name)) for column in cohort.predictors]
    table = pd.DataFrame(
        {
            "Predictor": [column.title for column, _ in rows],
            "Test": [
                test.name if test and (test.name,) != test.predictors else ""
                for column, test in rows
            ],
            "Cost": [format_typed_number(test.cost if test else None) for _, test in rows],
        }
    )
    edited = st.data_editor(
        table,
        height="content" if len(table) <= _MAX_UNSCROLLED_ROWS else "auto",
        hide_index=True,
        disabled=["Predictor"],
        placeholder="",
    )
    with st.container(horizontal=True):
        save, clear = st.button("Use these costs", type="primary"), st.button("Remove all costs")
    if save or clear:
        entries = edited.fillna("") if save else edited.assign(Cost="", Test="")
        with layout.catch_errors():
            new_tests = group_into_tests(
                CostRow(name, parse_typed_number(cost, f"The cost of {quote_text(name)}"), test)
                for name, cost, test in zip(cohort.names, entries.Cost, entries.Test, strict=True)
            )
            edit_spec(lambda spec: _set_tests(spec, new_tests))
            st.rerun()
