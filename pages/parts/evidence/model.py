"""Model-specific Results tabs, and persistence of the changes made in them."""

from collections.abc import Callable
from copy import replace
from functools import partial

import streamlit as st
from msgspec import UNSET

from core.evidence import Instability
from core.formatting import format_count
from core.model import RiskModel
from core.reporting import (
    describe_effects,
    escape_markdown,
    format_cost,
    has_diagnostics,
    make_diagnostic_blocks,
    make_effect_blocks,
    make_importance_blocks,
    make_instability_blocks,
    make_panel_blocks,
)
from core.validation import REPEAT_COUNT, bootstrap_instability
from pages.parts import charts, runs
from pages.parts.evidence.blocks import show_blocks, show_table, show_title
from pages.parts.search_replay import show_saved_searches
from pages.parts.state import get_workspace
from pages.parts.training import retrain_with_panel
from pages.parts.workspace import RunKey

_REPEAT_RUN = RunKey[Instability]("repeats", page="results", title="Repeating")


def get_model_tabs(model: RiskModel) -> dict[str, Callable[[], None]]:
    show_searches = partial(show_saved_searches, key="results_search")
    tabs = (
        ("Predictors", model.evidence.predictors, _show_predictors),
        ("Fewer tests", model.evidence.panels, _show_panels),
        ("Stability", model.evidence.instability, _show_instability),
        ("Search", model.development.convergence, show_searches),
        ("Inside the model", has_diagnostics(model), _show_diagnostics),
    )
    return {title: partial(show_tab, model) for title, available, show_tab in tabs if available}


def _show_predictors(model: RiskModel) -> None:
    show_blocks(make_importance_blocks(model), "results_use")
    if effects := make_effect_blocks(model.evidence):
        st.subheader("The shape of each effect", anchor=False)
        st.caption(describe_effects(model))
        show_blocks(effects, "results_effect", column_count=3)


def _show_diagnostics(model: RiskModel) -> None:
    show_blocks(make_diagnostic_blocks(model), "results_workings")


def _show_panels(model: RiskModel) -> None:
    [block] = make_panel_blocks(model)
    assert block.figure is not None
    can_build = get_workspace().get_study(model.id) is not None
    show_title(block)
    panels = model.evidence.panels
    if panels[0].max_cost is UNSET:
        subject, placeholder = "size", "Number of predictors"
        labels = {float(panel.size): format_count(panel.size, "predictor") for panel in panels}
    else:
        subject, placeholder = "cost", "Cost of the tests"
        labels = {
            cost: f"Up to {format_cost(cost)}" for cost in (p.max_cost or 0.0 for p in panels)
        }
    hint = (
        f"Click a point to build the model of that {subject}. Its report will say that the "
        f"{subject} was picked after seeing these results."
        if can_build
        else "To build another panel, train on the table again: a saved model keeps no patients."
    )
    st.caption(escape_markdown(f"{block.caption} {hint}"))
    point = charts.show_chart(block.figure, "results_panels", alt=block.title, clickable=can_build)
    if point and point.get("customdata") in labels:
        retrain_with_panel(model.id, point["customdata"])
    if can_build:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            limit = st.selectbox(
                f"Or pick a {subject} here",
                labels,
                index=None,
                placeholder=placeholder,
                format_func=labels.__getitem__,
                width=220,
            )
            if st.button("Build this model", disabled=limit is None) and limit is not None:
                retrain_with_panel(model.id, limit)
    show_table(block.rows)


def _show_instability(model: RiskModel) -> None:
    workspace = get_workspace()
    study, saved_instability = workspace.get_study(model.id), model.evidence.instability

    def save_instability(instability: Instability) -> None:
        def set_instability(stored: RiskModel) -> RiskModel:
            return replace(stored, evidence=replace(stored.evidence, instability=instability))

        workspace.library.update_model(model.id, set_instability)

    show_blocks(make_instability_blocks(model.evidence), "results_instability")
    if study is None or saved_instability is None or saved_instability.resampled:
        return
    seconds = model.development.seconds * REPEAT_COUNT / (model.config.outer_fold_count + 1)
    label = f"Repeat on {REPEAT_COUNT} resamples (about {runs.format_duration(seconds)})"
    if st.button(label, disabled=runs.is_running(_REPEAT_RUN), icon=":material/replay:"):
        arguments = (bootstrap_instability, study.cohort, model)
        runs.start_run(_REPEAT_RUN, *arguments, on_success=save_instability)
        st.rerun()
    runs.show_run(_REPEAT_RUN)
