"""Select selector/classifier pairs and start the comparison run."""

from collections.abc import Iterable
from copy import replace
from dataclasses import dataclass, field
from itertools import product

import streamlit as st

from core.classifiers import CLASSIFIER_NAMES, get_classifier
from core.data import Cohort
from core.formatting import format_count
from core.model import StudySpec, TrainingConfig
from core.optimizers import OPTIMIZERS
from core.reporting import escape_markdown
from core.validation import MAX_CONFIGS, Comparison, compare_configs, format_pair_name
from pages.parts import runs
from pages.parts.state import get_workspace
from pages.parts.training import estimate_run_seconds, prepare_request
from pages.parts.workspace import RunKey

COMPARISON_RUN = RunKey[Comparison]("compare", page="compare", title="The comparison")


@dataclass
class CompareState:
    selectors: list[str] = field(default_factory=lambda: ["pso", "random"])
    classifiers: list[str] = field(default_factory=lambda: ["logistic", "naive-bayes"])
    # The pairs' names and the fold count of the latest run.
    running: tuple[list[str], int] = field(default_factory=lambda: ([], 0))
    # The table's SHA-256 and the study behind the last successful run.
    origin: tuple[str, StudySpec] | None = None


def select_pairs(cohort: Cohort, *, is_stale: bool) -> None:
    workspace = get_workspace()
    state, spec = workspace.get_state(CompareState), workspace.drafts.current.spec
    st.session_state.setdefault("compare_selectors", state.selectors)
    st.session_state.setdefault("compare_classifiers", state.classifiers)
    with st.container(horizontal=True, gap="medium"):
        selectors = st.multiselect(
            "How predictors are chosen (selectors)",
            [*OPTIMIZERS, "none"],
            format_func=lambda name: OPTIMIZERS[name].label if name != "none" else "Keep them all",
            key="compare_selectors",
        )
        classifiers = st.multiselect(
            "How risk is estimated (classifiers)",
            CLASSIFIER_NAMES,
            format_func=lambda name: get_classifier(name).label,
            key="compare_classifiers",
        )
    state.selectors, state.classifiers = selectors, classifiers
    pairs = list(product(selectors, classifiers))
    if not 1 <= len(pairs) <= MAX_CONFIGS:
        st.caption(
            f"Every selector is paired with every classifier. Choose 1 to {MAX_CONFIGS} pairs."
        )
        return

    configs = {format_pair_name(*pair): _build_pair_config(spec, cohort, *pair) for pair in pairs}
    seconds = sum(estimate_run_seconds(cohort, config) for config in configs.values())
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        clicked = st.button(
            "Compare",
            type="primary",
            icon=":material/play_arrow:",
            disabled=runs.is_running(COMPARISON_RUN),
        )
        st.caption(
            f"{format_count(len(configs), 'pair')} on {escape_markdown(cohort.table.name)}. Takes "
            f"about {runs.format_duration(seconds)}. Rules on predictors, budget, folds and seed "
            f"are those of the Train page.{_describe_surrogates(configs.values())}"
        )
    if clicked and not is_stale:
        state.running = list(configs), next(iter(configs.values())).outer_fold_count

        def record_result(_: object) -> None:
            state.origin = cohort.table.sha256, spec
            for config in configs.values():
                workspace.library.record_configuration(cohort, config)

        runs.start_run(
            COMPARISON_RUN,
            compare_configs,
            cohort,
            configs,
            on_success=record_result,
            expected_seconds=seconds,
        )
        st.rerun()


def _build_pair_config(
    spec: StudySpec, cohort: Cohort, selector: str, classifier: str
) -> TrainingConfig:
    training = replace(
        spec.training.with_recipe("recommended"),
        selector=selector,
        classifier=classifier,
        panel_size=None,
        panel_cost=None,
    )
    return prepare_request(cohort, replace(spec, training=training)).config


def _describe_surrogates(configs: Iterable[TrainingConfig]) -> str:
    surrogates = {
        get_classifier(config.classifier).label: get_classifier(config.scoring_classifier).label
        for config in configs
        if config.selector != "none" and config.scoring_classifier != config.classifier
    }
    return "".join(
        f" For speed, {classifier} has its predictors chosen with {surrogate}."
        for classifier, surrogate in surrogates.items()
    )
