"""Live charts updated from training events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import cast

import streamlit as st
from msgspec import UNSET
from plotly.graph_objects import Figure
from streamlit.delta_generator import DeltaGenerator

from core.classifiers import get_classifier
from core.data import Cohort
from core.execution import (
    FINAL_FOLD,
    Event,
    FoldValidated,
    NetworkEpoch,
    RunStarted,
    SearchStep,
)
from core.model import TrainingConfig
from core.optimizers import OPTIMIZERS
from core.reporting import (
    escape_markdown,
    format_cost,
    format_estimate_with_interval,
    plot_held_out_roc,
    plot_learning_curves,
)
from core.training import collect_traces
from pages.parts import charts, layout
from pages.parts.search_replay import SearchView, show_saved_searches, show_search
from pages.parts.state import get_workspace
from pages.parts.training import TRAINING_RUN, get_training_request


@dataclass
class LiveChartCache:
    """Building a chart slows the run and the UI, so each is rebuilt only on new events."""

    # Chart name -> ((job token, event count), chart)
    entries: dict[str, tuple[tuple[str, int], object]] = field(default_factory=dict)

    def get_or_build[T](self, name: str, version: tuple[str, int], build: Callable[[], T]) -> T:
        if name not in self.entries or self.entries[name][0] != version:
            self.entries[name] = version, build()
        return cast(T, self.entries[name][1])


def show_live_charts(events: list[Event]) -> None:
    request = get_training_request()
    config = request.config
    st.caption(_describe_run(request.cohort, config))
    # The layout depends only on `config`, because moving a chart remounts it.
    columns = []
    if config.selector != "none":
        columns.append(_show_stage("select", "live_convergence", config, events))
    if config.tuner != "none" and set(get_classifier(config.classifier).space) - set(config.params):
        columns.append(_show_stage("tune", "live_tuning", config, events))
    with columns[0] if columns else st.container(width=480):
        _show_roc([event for event in events if isinstance(event, FoldValidated)], config)
    if epochs := [event for event in events if isinstance(event, NetworkEpoch)]:
        _show_network(epochs)


def show_saved_replay() -> None:
    """Offer the search of the model in use, which outlives its run."""
    model = get_workspace().open_selected_model()
    if any(trace.swarm for trace in model.development.convergence):
        label = f"Replay the search behind “{escape_markdown(model.name)}”"
        expander = st.expander(label, icon=":material/replay:", key="replay", on_change="rerun")
        if expander.open:
            with expander, layout.catch_errors():
                show_saved_searches(model, "train_search")


def _describe_run(cohort: Cohort, config: TrainingConfig) -> str:
    """Describe the run's `config`, which may differ from the current widget values."""
    searches = [(config.selector, "predictors chosen by"), (config.tuner, "tuned by")]
    parts = [get_classifier(config.classifier).label]
    parts += [
        f"{phrase} {OPTIMIZERS[name].label.lower()}" for name, phrase in searches if name != "none"
    ]
    if config.panel_size:
        parts.append(f"with the panel of {config.panel_size} that you picked")
    if config.panel_cost is not UNSET:
        parts.append(
            f"with the panel costing up to {format_cost(config.panel_cost)} that you picked"
        )
    return f"This run: {', '.join(parts)}, on {escape_markdown(cohort.table.name)}."


def _show_stage(
    stage: str, key: str, config: TrainingConfig, events: list[Event]
) -> DeltaGenerator:
    workspace = get_workspace()
    job = workspace.runs[TRAINING_RUN].job
    steps = [event for event in events if isinstance(event, SearchStep) and event.stage == stage]

    def build_view() -> SearchView:
        titles = next((event.predictors for event in events if isinstance(event, RunStarted)), [])
        traces = sorted(collect_traces(steps), key=lambda t: (t.fold == FINAL_FOLD, t.fold))
        return SearchView(job.token, stage, config, traces, titles)

    cache = workspace.get_state(LiveChartCache)
    view = cache.get_or_build(key, (job.token, len(steps)), build_view)
    return show_search(view, key, is_live=job.is_active)


def _show_roc(folds: list[FoldValidated], config: TrainingConfig) -> None:
    caption = "The ROC curve and its 95% interval appear as each fold is finished."
    if folds and folds[-1].auc.estimate is not None:  # The first folds may contain only one class.
        latest = folds[-1]
        caption = (
            f"**AUC {format_estimate_with_interval(latest.auc)}** after "
            f"{len(folds)} of {config.outer_fold_count} folds. "
            f"Baseline regression: {latest.baseline_auc.estimate:.2f}."
        )
    _show_cached_chart("roc", "On unseen patients", caption, folds, plot_held_out_roc)


def _show_network(epochs: list[NetworkEpoch]) -> None:
    caption = (
        "One line for each fold. These are all training patients: not a measure of performance."
    )
    with st.grid(2, min_column_width=300, gap="medium"):
        for metric in ("loss", "accuracy"):
            make_figure = partial(plot_learning_curves, metric=metric)
            _show_cached_chart(
                metric, f"The network's {metric} as it learns", caption, epochs, make_figure
            )


def _show_cached_chart[T](
    name: str,
    title: str,
    caption: str,
    events: Sequence[T],
    make_figure: Callable[[Sequence[T]], Figure],
) -> None:
    workspace = get_workspace()
    token, key = workspace.runs[TRAINING_RUN].job.token, f"live_{name}"

    def build_figure() -> Figure:
        return make_figure(events).update_layout(uirevision=token)

    figure = workspace.get_state(LiveChartCache).get_or_build(
        key, (token, len(events)), build_figure
    )
    with charts.show_chart_heading(title, caption):
        charts.show_chart(figure, key, alt=f"{title}. {caption.replace('**', '')}")
