"""Render validation evidence as a summary followed by lazily rendered tabs."""

from collections.abc import Callable, Mapping, Sequence

import streamlit as st

from core.data import Cohort
from core.evidence import Evidence, HeldOutPredictions, describe_baseline
from core.reporting import (
    METRICS,
    describe_sample_counts,
    escape_markdown,
    format_precise_percent,
    get_estimate_name,
    make_conclusions,
    make_metric_table,
    make_overview_blocks,
    make_preset_table,
)
from pages.parts import layout
from pages.parts.evidence.blocks import show_block, show_blocks, show_estimate, show_metrics
from pages.parts.evidence.breakdown import (
    BreakdownContext,
    EvidenceEdit,
    show_existing_score,
    show_subgroups,
)
from pages.parts.evidence.threshold import show_threshold

_TONE_ICONS = {
    "good": ":green[:material/check_circle:]",
    "neutral": ":gray[:material/info:]",
    "poor": ":orange[:material/warning:]",
}


def show_evidence(
    evidence: Evidence,
    event_label: str,
    thresholds: Mapping[str, float],
    threshold: float,
    *,
    key: str,
    cohort: Cohort | None = None,
    predictions: HeldOutPredictions | None = None,
    on_threshold: Callable[[float], None] | None = None,
    on_save: Callable[[EvidenceEdit], None] | None = None,
    notes: Sequence[str] = (),
    show_summary_footer: Callable[[], None] | None = None,
    extra_tabs: Mapping[str, Callable[[], None]] | None = None,
) -> None:
    """`event_label` completes "risk of ...". New subgroups need `cohort` and `predictions`."""
    caption = (
        f"Checked on patients the model had not seen: {describe_sample_counts(evidence)}. "
        f"Accuracy, sensitivity and specificity are the {get_estimate_name(evidence)} for "
        f"the Balanced preset, {format_precise_percent(thresholds['balanced'])}."
    )
    if threshold != thresholds["balanced"]:
        caption += f" The model itself is set to flag from {format_precise_percent(threshold)}."
    _show_summary(evidence, event_label)
    st.caption(escape_markdown(" ".join([caption, *notes])))
    with st.container():
        if show_summary_footer:
            show_summary_footer()
    context = BreakdownContext(cohort, predictions, on_save) if cohort and predictions else None
    tabs: dict[str, Callable[[], None]] = {
        "Overview": lambda: show_blocks(
            make_overview_blocks(evidence, event_label), f"{key}_overview"
        ),
        "Threshold": lambda: show_threshold(
            evidence, event_label, thresholds, threshold, f"{key}_threshold", on_threshold
        ),
        **(extra_tabs or {}),
        "Subgroups": lambda: show_subgroups(evidence, context, f"{key}_subgroups"),
        "Existing score": lambda: show_existing_score(evidence, context, f"{key}_score"),
        "All measures": lambda: _show_metric_tables(evidence, thresholds, key),
    }
    containers = st.tabs(list(tabs), key=f"{key}_tabs", on_change="rerun")
    for container, show_tab in zip(containers, tabs.values(), strict=True):
        if container.open:
            with container, layout.catch_errors():
                show_tab()


def _show_summary(evidence: Evidence, event_label: str) -> None:
    with st.container(border=True):
        for conclusion in make_conclusions(evidence, event_label):
            claim, detail = escape_markdown(conclusion.claim), escape_markdown(conclusion.detail)
            separator = " " if conclusion.detail.startswith(" ") else ""
            st.markdown(f"{_TONE_ICONS[conclusion.tone]} **{claim}**{separator}{detail}")
    with st.container(horizontal=True):
        show_metrics(evidence.metrics, ("auc", "accuracy", "sensitivity", "specificity"))
        if evidence.baseline:
            method = describe_baseline(evidence.baseline.name).capitalize()
            help_text = f"{method} on every predictor, validated on the same folds"
            formatter = METRICS["auc"].formatter
            show_estimate("Baseline AUC", evidence.baseline.auc, formatter, help_text)


def _show_metric_tables(evidence: Evidence, thresholds: Mapping[str, float], key: str) -> None:
    show_block(make_metric_table(evidence), f"{key}_measures")
    show_block(make_preset_table(evidence, thresholds), f"{key}_presets")
