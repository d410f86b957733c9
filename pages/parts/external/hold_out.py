"""Hold-out validation: train without selected sites or later dates, then evaluate on them."""

from collections.abc import Callable
from copy import replace
from functools import partial

import numpy as np
import streamlit as st

from core.data import Cohort, Column
from core.model import RiskModel
from core.reporting import escape_markdown
from core.study import HoldOutSplit, Study, split_by_site, split_by_time, validate_on_held_out
from core.validation import ExternalValidation
from pages.parts import layout, runs, training
from pages.parts.data.editing import check_other_tabs, set_excluded_features
from pages.parts.state import get_workspace
from pages.parts.workspace import RunKey

HOLD_OUT_RUN = RunKey[tuple[Study, ExternalValidation]](
    "hold_out", page="external", title="Hold-out validation"
)
DEFAULT_TRAIN_FRACTION = 0.7  # Fraction of rows before the default split date.


def validate_hold_out(model: RiskModel) -> ExternalValidation | None:
    workspace = get_workspace()
    if (cohort := workspace.cohort) is None:
        layout.show_empty_state(
            "This needs a table with a site or date column.", "data", "Choose a table"
        )
    is_stale = check_other_tabs()
    st.markdown(
        f"A model must never have seen the patients that test it. So this builds a **new** model "
        f"from the rest of {escape_markdown(cohort.table.name)}, with the settings on the Train "
        "page, and then checks it on the part that you hold out."
    )
    columns = [
        c for c in cohort.table.columns if c.kind != "text" and c.name != cohort.cohort_spec.outcome
    ]
    left, right = st.columns(2)
    name = left.selectbox(
        "Column with the site, date or year",
        [column.name for column in sorted(columns, key=lambda item: item.kind != "date")],
        index=None,
        format_func=lambda item: cohort.table.get_column(item).title,
    )
    with right:
        split = _select_split(cohort, cohort.table.get_column(name)) if name else None
    is_running = runs.is_running(HOLD_OUT_RUN)
    clicked = st.button("Build and check", type="primary", disabled=is_running or not split)
    if clicked and split and not is_stale:
        with layout.catch_errors(), st.spinner("Splitting the table"):
            _start_validation(split(cohort))
    result = runs.show_run(HOLD_OUT_RUN)
    if result is None or runs.is_running(HOLD_OUT_RUN):
        return None
    study, validation = result
    is_stored = any(entry.id == study.model.id for entry in workspace.library.list_entries())
    return validation if is_stored else None


def _select_split(cohort: Cohort, column: Column) -> Callable[[Cohort], HoldOutSplit] | None:
    table, name = cohort.table, column.name
    if column.kind == "category":
        sites = st.multiselect("Hold out", column.categories, format_func=column.get_value_label)
        return partial(split_by_site, column=name, sites=sites) if sites else None
    times = (
        table.parse_dates(name)
        if column.kind == "date"
        else table.values[:, table.get_column_index(name)]
    )
    sorted_times = np.sort(times[~np.isnan(times)])
    if not len(sorted_times):
        return None
    first, default, last = sorted_times[
        [0, int(DEFAULT_TRAIN_FRACTION * len(sorted_times)), -1]
    ].tolist()
    if column.kind == "date":
        start = st.date_input(
            "Hold out from this date on", default, first, last, format="YYYY-MM-DD"
        )
    else:
        start = st.number_input("Hold out from this value on", first, last, default, format="%g")
    return partial(split_by_time, column=name, start=start)


def _start_validation(split: HoldOutSplit) -> None:
    workspace, request = get_workspace(), training.prepare_request(split.full_cohort)
    config = request.config
    spec = set_excluded_features(request.spec, list(split.development.cohort_spec.exclude))

    def save_result(result: tuple[Study, ExternalValidation]) -> None:
        study, _ = result
        workspace.library.save_run(replace(study.model, spec=spec), study.cohort)

    runs.start_run(
        HOLD_OUT_RUN,
        validate_on_held_out,
        split,
        config,
        on_success=save_result,
        expected_seconds=training.estimate_run_seconds(split.development, config),
    )
