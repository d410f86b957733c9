"""Compare page: cross-validate selector and classifier pairs on the same folds."""

import streamlit as st

from core.evidence import BASELINE_NAME
from core.execution import Event
from core.reporting import (
    SELECTION_BIAS_NOTE,
    describe_comparison,
    escape_markdown,
    make_convergence_block,
    make_curve_blocks,
    make_difference_table,
    make_threshold_table,
)
from core.validation import compute_mean_convergence
from pages.parts import layout, runs
from pages.parts.data.editing import check_other_tabs
from pages.parts.evidence.blocks import show_block, show_blocks
from pages.parts.evidence.compare import COMPARISON_RUN, CompareState, select_pairs
from pages.parts.state import get_workspace
from pages.parts.study_notice import show_study_notice
from pages.parts.train.summary import show_pending_table

layout.show_heading(
    "Compare methods",
    "Validate several ways of building a model on the same patients and the same folds.",
)
workspace = get_workspace()
if workspace.cohort is None:
    layout.show_empty_state("Choose a table and its outcome first.", "data", "Choose a table")

state = workspace.get_state(CompareState)
is_stale = check_other_tabs()
show_pending_table()
with layout.catch_errors():
    select_pairs(workspace.cohort, is_stale=is_stale)


def show_convergence(events: list[Event]) -> None:
    if runs.is_running(COMPARISON_RUN):
        curves = compute_mean_convergence(events, *state.running)
        show_blocks([make_convergence_block(curves)], "compare_live", column_count=1)


comparison = runs.show_run(COMPARISON_RUN, show_convergence)
if COMPARISON_RUN not in workspace.runs:
    st.container(border=True).markdown(
        "Every selector is paired with every classifier, and each pair is checked on patients it "
        "had not seen. You will get their ROC and convergence curves side by side, and how far "
        "each differs from logistic regression with splines. No model is saved: train the pair "
        "you prefer on the Train page."
    )
elif comparison and not runs.is_running(COMPARISON_RUN):
    st.subheader(f"Results for {escape_markdown(comparison.table_name)}", anchor=False)
    if state.origin:
        show_study_notice("This comparison", comparison.table_name, *state.origin)
    with st.container(border=True, key="compare_verdict"):
        st.markdown(f"**{escape_markdown(describe_comparison(comparison))}**")
        st.caption(SELECTION_BIAS_NOTE)
    names = list(comparison.results)
    reference = st.selectbox(
        "Measure differences from", names, names.index(BASELINE_NAME), width=420
    )
    show_block(make_difference_table(comparison, reference), "compare_differences")
    show_blocks(make_curve_blocks(comparison), "compare_curves")
    with st.expander("Accuracy, sensitivity and other measures"):
        show_block(make_threshold_table(comparison), "compare_measures")
