"""The swarm and convergence charts of a search, live or replayed from a saved model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import streamlit as st
from msgspec import UNSET
from plotly.graph_objects import Figure
from streamlit.delta_generator import DeltaGenerator

from core.model import ConvergenceTrace, ModelRecord, TrainingConfig
from core.optimizers import OPTIMIZERS
from core.reporting import (
    PopulationSummary,
    make_replay,
    plot_best_costs,
    plot_population_convergence,
    summarize_population,
)
from pages.parts import charts

_TITLES = {"select": "The search for predictors", "tune": "The search for settings"}
_COLUMN_NOTES = {
    "select": "Each column is one candidate, with a dot for each predictor that it uses.",
    "tune": "Each column is one candidate, with each setting between its lowest and highest.",
}
_SCORE_NOTE = "A search score on training patients, not a measure of performance."

_ASSET_DIRECTORY = Path(__file__).parent / "assets"
_mount_swarm = st.components.v2.component(
    "riskswarm_swarm",
    js=(_ASSET_DIRECTORY / "swarm.js").read_text(encoding="utf-8"),
    css=(_ASSET_DIRECTORY / "swarm.css").read_text(encoding="utf-8"),
    isolate_styles=False,
)


@dataclass
class SearchView:
    """One stage's searches, which have one trace per fold."""

    id: str  # The playback position and the zoom persist until it changes.
    stage: str
    config: TrainingConfig
    traces: Sequence[ConvergenceTrace]
    titles: Sequence[str]

    @property
    def budget(self) -> int:
        return self.config.budget if self.stage == "select" else self.config.tuning_budget

    @cached_property
    def summaries(self) -> list[PopulationSummary]:
        return [summarize_population(trace.swarm) for trace in self.traces if trace.swarm]

    @cached_property
    def replays(self) -> list[dict[str, Any]]:
        return [
            make_replay(trace, self.titles, summary.cost_range)
            for trace, summary in zip(self.traces, self.summaries, strict=True)
        ]

    @cached_property
    def figure(self) -> Figure:
        figure = plot_population_convergence(self.summaries, self.budget)
        figure.layout.uirevision = self.id
        return figure


def show_search(
    view: SearchView, key: str, *, is_live: bool = False, chart_height: int = 230
) -> DeltaGenerator:
    """Show the swarm beside its convergence chart, and return the latter's column."""
    name = view.config.selector if view.stage == "select" else view.config.tuner
    chart_note = OPTIMIZERS[name].chart_note if name in OPTIMIZERS else ""
    left, right = st.columns([3, 2], gap="medium")
    with (
        left,
        charts.show_chart_heading(_TITLES[view.stage], f"{_COLUMN_NOTES[view.stage]} {chart_note}"),
    ):
        data = {
            "id": view.id,
            "isLive": is_live,
            "isSelection": view.stage == "select",
            "budget": view.budget,
            "searches": view.replays,
            "chartSelector": f".st-key-{key} .riskswarm-chart",
        }
        _mount_swarm(key=f"swarm_{key}", data=data)
    with right:
        title, caption = (
            "Closing in on the best",
            f"{_SCORE_NOTE} Shaded: the middle half of the candidates. Grey: each fold.",
        )
        with charts.show_chart_heading(title, caption):
            charts.show_chart(view.figure, key, alt=f"{title}. {caption}", height=chart_height)
    return right


def show_saved_searches(model: ModelRecord, key: str) -> None:
    development = model.development
    titles = development.candidate_titles or development.candidates
    for stage, title in _TITLES.items():
        traces = [trace for trace in development.convergence if trace.stage == stage]
        view = SearchView(model.id, stage, model.config, traces, titles)
        if traces and all(trace.swarm for trace in traces):
            show_search(view, f"{key}_{stage}", chart_height=360)
        elif traces:
            caption = (
                f"The best score so far in each fold. {_SCORE_NOTE} This model was saved before "
                "RiskSwarm recorded the swarm; train it again for a replay."
            )
            with charts.show_chart_heading(title, caption):
                charts.show_chart(plot_best_costs(traces, view.budget), f"{key}_{stage}", alt=title)
    if model.config.panel_size or model.config.panel_cost is not UNSET:
        st.caption(
            "You picked this model's panel, so its predictors can differ from the best found."
        )
