"""Subgroup and existing-score analyses, computed from in-memory held-out predictions."""

from collections.abc import Callable
from copy import replace
from dataclasses import dataclass

import streamlit as st

from core.data import Cohort
from core.evidence import Evidence, HeldOutPredictions
from core.reporting import make_score_block, make_subgroup_block
from core.validation import (
    evaluate_column_subgroups,
    evaluate_score_column,
    list_covariates,
    list_score_columns,
)
from pages.parts import layout
from pages.parts.evidence.blocks import show_block, show_blocks

_SAVED_ONLY_MESSAGE = (
    "A saved model keeps no patient's results, so only {} kept with it can be shown. Train it "
    "again to use other columns."
)


type EvidenceEdit = Callable[[Evidence], Evidence]


@dataclass(frozen=True)
class BreakdownContext:
    cohort: Cohort
    predictions: HeldOutPredictions
    on_save: Callable[[EvidenceEdit], None] | None  # Applies an edit to the stored evidence.


def show_subgroups(evidence: Evidence, context: BreakdownContext | None, key: str) -> None:
    saved = {item.column: item for item in evidence.subgroups}
    columns = {item.name: item for item in list_covariates(context.cohort)} if context else {}
    titles = {name: item.title for name, item in (saved | columns).items()}
    if not context:
        st.caption(_SAVED_ONLY_MESSAGE.format("the subgroups"))
    if not titles:
        return
    name = st.selectbox(
        "Group patients by", titles, format_func=titles.__getitem__, key=key, width=420
    )
    if name in saved or not context:
        show_block(make_subgroup_block(saved[name], evidence), f"{key}_chart")
        return
    subgroups = evaluate_column_subgroups(context.cohort, context.predictions, columns[name])
    show_block(make_subgroup_block(subgroups, evidence), f"{key}_chart")

    def add_subgroups(stored: Evidence) -> Evidence:
        others = [item for item in stored.subgroups if item.column != subgroups.column]
        return replace(stored, subgroups=[*others, subgroups])

    _show_save_button(context, add_subgroups, key)


def show_existing_score(evidence: Evidence, context: BreakdownContext | None, key: str) -> None:
    selected_name = None
    if context:
        selected_name = _compare_with_column(evidence, context, key)
    else:
        st.caption(_SAVED_ONLY_MESSAGE.format("the comparisons"))
    scores = [score for score in evidence.existing_scores if score.name != selected_name]
    show_blocks([make_score_block(score) for score in scores], f"{key}_kept")


def _compare_with_column(evidence: Evidence, context: BreakdownContext, key: str) -> str | None:
    columns = {item.name: item for item in list_score_columns(context.cohort)}
    st.markdown("If your table holds a score or test that is already in use, see which ranks best.")
    with st.container(horizontal=True, gap="large"):
        name = st.selectbox(
            "Column that holds the score",
            columns,
            index=None,
            format_func=lambda name: columns[name].title,
            key=key,
            width=420,
        )
        directions = ["higher score", "lower score"]
        direction = st.radio("Higher risk means a", directions, key=f"{key}_way", horizontal=True)
    if name is None:
        return None
    cohort, column, is_higher = context.cohort, columns[name], direction == "higher score"
    score = evaluate_score_column(cohort, context.predictions, column, higher_is_riskier=is_higher)
    show_blocks([make_score_block(score)], f"{key}_chart")
    if column in cohort.predictors:
        st.caption(
            "This column was also offered to the model as a predictor. For a contest between the "
            "two, leave it out and train again."
        )

    def add_score(stored: Evidence) -> Evidence:
        others = [item for item in stored.existing_scores if item.name != score.name]
        return replace(stored, existing_scores=[*others, score])

    if all(score.name != item.name for item in evidence.existing_scores):
        _show_save_button(context, add_score, key)
    return score.name


def _show_save_button(context: BreakdownContext, edit: EvidenceEdit, key: str) -> None:
    if (on_save := context.on_save) is None:
        return

    def save_edit() -> None:
        on_save(edit)
        st.toast("Kept with the model")

    label = "Keep with the model and in its report"
    layout.show_action_button(label, save_edit, key=f"{key}_keep", icon=":material/bookmark_add:")
