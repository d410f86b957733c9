"""Outcome and event selection. Neither is inferred: in some heart datasets, 0 means disease."""

from copy import replace

import numpy as np
import streamlit as st

from core.data import (
    CategoryIndex,
    Cohort,
    Column,
    OutcomeSpec,
    Table,
    clear_role,
    format_category,
    parse_outcome_column,
)
from core.errors import RiskSwarmError
from core.formatting import format_count
from core.model import StudySpec
from core.reporting import escape_markdown
from pages.parts.data.draft import StudyDraft
from pages.parts.data.editing import bind_spec_widget


def format_column_name(column: Column) -> str:
    title_matches_name = column.title.casefold() == column.name.casefold()
    return column.title if title_matches_name else f"{column.label} ({column.name})"


def select_outcome(draft: StudyDraft, table: Table) -> None:
    st.header("What should be predicted?", anchor=False)
    left, middle, right = st.columns([3, 4, 2], gap="medium")
    outcome, key = draft.spec.outcome, draft.widget_key
    left.selectbox(
        "Outcome",
        table.names,
        index=None,
        format_func=lambda name: format_column_name(table.get_column(name)),
        placeholder="Choose a column",
        **bind_spec_widget(f"outcome_{key}", outcome.column or None, _set_column, latest=True),
    )
    if not outcome.column:
        return
    try:
        column, codes = parse_outcome_column(table, outcome.column)
    except RiskSwarmError:
        return  # The audit reports the column's error.
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(column.categories))
    row_counts = dict(zip(column.categories, counts, strict=True))
    # A restored study may spell an event differently from the table, as "1.0" for "1".
    event_codes = set(map(CategoryIndex(column).find_code, outcome.events))
    events = [column.categories[code] for code in range(len(counts)) if code in event_codes]
    key = f"{key}_{table.get_column_index(outcome.column)}"
    middle.multiselect(
        "Which values are the event?",
        column.categories,
        format_func=lambda value: (
            f"{format_category(column, value)} · {format_count(row_counts[value], 'row')}"
        ),
        placeholder="Choose one or more",
        help="The model gives the risk of these values. Check your codebook: 1 is not always "
        "the event.",
        select_all=False,
        wrap=True,
        **bind_spec_widget(f"events_{key}", events, _set_events, latest=True),
    )
    right.text_input(
        "Call it “risk of …”",
        placeholder="Optional",
        **bind_spec_widget(f"label_{key}", outcome.label, _set_label, latest=True),
    )


def _set_column(spec: StudySpec, name: str | None) -> StudySpec:
    return replace(
        spec, outcome=OutcomeSpec(name or ""), cohort=clear_role(spec.cohort, name or "")
    )


def _set_events(spec: StudySpec, events: list[str]) -> StudySpec:
    """A stated prevalence is that of the previous event, so it is unset."""
    return replace(spec, outcome=replace(spec.outcome, events=tuple(events), prevalence=None))


def _set_label(spec: StudySpec, label: str) -> StudySpec:
    return replace(spec, outcome=replace(spec.outcome, label=label.strip()))


def show_counts(cohort: Cohort) -> None:
    target = cohort.target
    has_frequency = any(column.role == "frequency" for column in cohort.roles)
    duplicate_note = ", with copies counted once" if cohort.duplicate_count else ""
    st.markdown(
        f"The model will give the **risk of {escape_markdown(cohort.outcome.label)}**, the outcome "
        f"in {target.count_events():,.0f} of {target.total_weight:,.0f} "
        f"{'patients' if has_frequency else 'rows'} "
        f"({target.event_rate:.0%}){duplicate_note}. It can choose from "
        f"{format_count(len(cohort.predictors), 'predictor')}."
    )
    if " = " in cohort.outcome.label and not cohort.cohort_spec.label:
        st.info(
            "Those words will head every patient's result. Give the event a plain name, such as "
            "“heart disease”, under “Call it” above.",
            icon=":material/edit:",
        )
    if cohort.sample_size.is_sufficient:
        st.caption(cohort.sample_size.message)
