"""Data page: select a table and its outcome, and review the audit findings."""

import streamlit as st

from pages.parts import layout
from pages.parts.data import cohort, corrections, definition, findings, outcome, prevalence, roles
from pages.parts.data.editing import check_other_tabs
from pages.parts.data.source import select_source
from pages.parts.state import get_workspace

layout.show_heading(
    "Data", "Choose a table with one row for each patient, then say what to predict."
)

check_other_tabs()
select_source()
draft = get_workspace().drafts.latest
if draft.table is None:
    st.stop()
table, audit = draft.table, draft.get_audit()

outcome.select_outcome(draft, table)
if audit.error:
    layout.show_error(audit.error)
if audit.cohort:
    outcome.show_counts(audit.cohort)
    roles.show_exclusions(table, audit.roles)
    prevalence.edit_prevalence(audit.cohort, draft.spec, latest=True)
    layout.link_to_page("train", "Train a model")

definition.edit_definition(draft, table)
if draft.spec.outcome.column:
    roles.edit_roles(draft, table, audit.roles)
findings.show_findings(draft, audit)

st.header("Look closer", anchor=False)
tab_names = ["Preview", "Table 1", "Distributions", "Missing values"]
tab_names += ["Correct a column", "How the file was read"]
preview_tab, table_one_tab, distributions_tab, missing_tab, column_tab, file_tab = st.tabs(
    tab_names, on_change="rerun", key="data_tabs"
)
if preview_tab.open:
    with preview_tab:
        cohort.show_preview(table)
for tab, show_tab in [
    (table_one_tab, cohort.show_table_one),
    (distributions_tab, cohort.show_distributions),
    (missing_tab, cohort.show_missing_values),
]:
    if tab.open:
        with tab:
            if audit.cohort:
                show_tab(audit.cohort)
            else:
                st.caption("Choose the outcome and the event first.")
if column_tab.open:
    with column_tab:
        corrections.edit_column(draft, table)
if file_tab.open:
    with file_tab:
        corrections.edit_read_options(draft)
