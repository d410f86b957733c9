"""Threshold controls and classification metrics at that threshold."""

from collections.abc import Callable, Mapping

import streamlit as st

from core.evidence import Evidence
from core.reporting import (
    PRESET_NAMES,
    THRESHOLD_METRICS,
    describe_threshold,
    find_preset,
    format_precise_percent,
    get_curve_point,
    make_confusion_table,
    make_preset_table,
    make_threshold_blocks,
)
from pages.parts import layout
from pages.parts.evidence.blocks import show_block, show_blocks, show_metrics


def show_threshold(
    evidence: Evidence,
    event_label: str,
    thresholds: Mapping[str, float],
    threshold: float,
    key: str,
    on_change: Callable[[float], None] | None,
) -> None:
    """The slider's steps and figures are those of `evidence.by_threshold`, and no others.

    If `on_change` is None, the selected threshold is not saved.
    """
    state, preset_key, slider_key = st.session_state, f"{key}_preset", f"{key}_slider"
    selected_key = f"{key}_selected"
    # Of steps that print alike, keep the model's own thresholds, which sort last.
    own_thresholds = {*thresholds.values(), threshold}
    by_label = {
        format_precise_percent(step): step
        for step in sorted(evidence.by_threshold.thresholds, key=own_thresholds.__contains__)
    }
    # Reset the selection if the saved threshold has changed since the last render.
    if slider_key not in state or state.get(f"{key}_saved") != (threshold, thresholds):
        state[selected_key] = threshold
    state[f"{key}_saved"] = threshold, thresholds
    selected = state[selected_key]
    point = get_curve_point(evidence, selected)
    state[slider_key] = format_precise_percent(point.threshold)
    if thresholds.get(state.get(preset_key, "")) != selected:  # Presets can coincide.
        state[preset_key] = find_preset(thresholds, selected)

    def select_threshold(new_threshold: float) -> None:
        state[selected_key] = new_threshold
        if on_change and new_threshold != threshold:
            with layout.catch_errors():
                on_change(new_threshold)

    with st.container(horizontal=True, gap="large", vertical_alignment="top"):
        preset = st.segmented_control(
            "Presets",
            PRESET_NAMES,
            format_func=PRESET_NAMES.__getitem__,
            key=preset_key,
            on_change=lambda: select_threshold(thresholds.get(state[preset_key], selected)),
        )
        st.select_slider(
            "Flag patients whose risk is at least",
            sorted(by_label, key=by_label.__getitem__),
            key=slider_key,
            on_change=lambda: select_threshold(by_label[state[slider_key]]),
        )
    notes = [describe_threshold(preset)]
    if point.threshold != selected:
        notes.append(
            f"It flags from {format_precise_percent(selected)}, which lies between two steps: the "
            f"slider and its figures are at the nearer one, {point.label}."
        )
    if on_change:
        notes.append("Your choice is saved with the model.")
    st.caption(" ".join(notes))

    with st.container(horizontal=True, border=True, key=f"{key}_metrics"):
        show_metrics(point.confusion.metrics, THRESHOLD_METRICS)
    show_blocks(make_threshold_blocks(evidence, point, event_label), f"{key}_chart")
    show_block(make_confusion_table(evidence, point, event_label), f"{key}_matrix")
    show_block(make_preset_table(evidence, thresholds), f"{key}_presets")
