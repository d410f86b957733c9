"""Widgets for the prevalence of the event in the population that a model is for."""

from copy import replace

import streamlit as st

from core.data import SAMPLE_PREVALENCE, Cohort, Prevalence
from core.model import StudySpec
from core.reporting import escape_markdown, format_precise_percent
from core.study import is_case_control
from pages.parts import layout
from pages.parts.data.editing import bind_spec_widget
from pages.parts.data.typed_values import format_typed_percent, parse_typed_prevalence


def needs_prevalence(cohort: Cohort, spec: StudySpec) -> bool:
    return spec.outcome.prevalence is None and is_case_control(cohort)


def edit_prevalence(cohort: Cohort, spec: StudySpec, *, latest: bool) -> None:
    """Ask if `cohort` seems to be sampled by outcome; otherwise offer a collapsed option."""
    stated, is_detected = spec.outcome.prevalence, is_case_control(cohort)
    prevalence = stated if isinstance(stated, float) else None
    label, share = escape_markdown(cohort.outcome.label), f"{cohort.target.event_rate:.0%}"
    if is_detected:
        container = st.container(border=True, key="prevalence")
        container.markdown(
            f"**This looks like a case-control table.** Its {share} of events may not be how "
            "common the event is, so the risks need the true figure."
        )
    else:
        container = st.expander("Were patients selected by their outcome?", type="compact")
        container.write(
            f"In a case-control study or an enriched sample, the table's {share} of events is not "
            "how common the event is. Otherwise leave this blank."
        )
    with container:
        st.text_input(
            "Prevalence where the model will be used (%)",
            placeholder="For example, 6",
            width=360,
            disabled=is_detected and stated == SAMPLE_PREVALENCE,
            **bind_spec_widget(
                "prevalence_text", format_typed_percent(prevalence), _set_text, latest=latest
            ),
        )
        if is_detected:
            st.checkbox(
                f"Patients were not selected by their outcome: use the table's {share}",
                **bind_spec_widget(
                    "prevalence_sample", stated == SAMPLE_PREVALENCE, _set_sample, latest=latest
                ),
            )
    with container if is_detected else st.container():
        if prevalence:
            st.caption(
                "Risks, thresholds, predictive values and net benefit will refer to a population "
                f"in which the risk of {label} is {format_precise_percent(prevalence)}. Counts "
                "remain those of your table."
            )


def _set_text(spec: StudySpec, text: str) -> StudySpec:
    with layout.catch_errors():
        return _set_prevalence(spec, parse_typed_prevalence(text))
    return spec


def _set_sample(spec: StudySpec, is_checked: bool) -> StudySpec:
    return _set_prevalence(spec, SAMPLE_PREVALENCE if is_checked else None)


def _set_prevalence(spec: StudySpec, prevalence: Prevalence | None) -> StudySpec:
    return replace(spec, outcome=replace(spec.outcome, prevalence=prevalence))
