"""External validation results, distribution shift and recalibration."""

import weakref
from copy import replace
from functools import partial

import streamlit as st

from core.evidence import Evidence
from core.model import RiskModel
from core.reporting import (
    METRICS,
    escape_markdown,
    format_estimate_with_interval,
    format_two_decimals,
    make_shift_rows,
    plot_calibration,
    plot_shift,
)
from core.validation import ExternalValidation, recalibrate_model
from pages.parts import charts, layout
from pages.parts.evidence.blocks import show_table
from pages.parts.evidence.view import show_evidence
from pages.parts.external.state import ValidateState
from pages.parts.external.table import show_findings
from pages.parts.library.selection import edit_model, get_tab_model_id, use_model
from pages.parts.state import get_workspace

_WARNING_KINDS = {
    "unit_mismatch",
    "missing_predictor",
    "inverted_outcome",
    "case_control",
    "seen_patients",
    "overlap_unchecked",
    "refused_rows",
    "too_few_predictors",
}
_RECALIBRATION_METRICS = ("observed_to_expected", "calibration_slope", "brier", "log_loss", "auc")
MAX_SHIFTS = 40


def show_validation(validation: ExternalValidation) -> None:
    model = get_workspace().library.open_model(validation.model.id)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(escape_markdown(validation.cohort_reference.name), anchor=False)
        if model.id != get_tab_model_id():
            layout.show_action_button(
                "Use the new model", partial(use_model, model.id), icon=":material/check:"
            )
        elif validation.record_check(model).external_validations != model.external_validations:
            layout.show_action_button(
                "Save this check with the model",
                partial(edit_model, model.id, validation.record_check),
                icon=":material/save:",
                help="The patient form and the report will then cite it.",
            )
        elif not validation.is_training_cohort:
            st.badge("Saved with the model", icon=":material/check:", color="gray")
    show_findings(validation.findings, _WARNING_KINDS)
    is_unseen = not validation.is_training_cohort
    show_evidence(
        validation.evidence,
        model.outcome.label,
        model.thresholds,
        model.threshold,
        key="external",
        cohort=validation.cohort if is_unseen else None,
        predictions=validation.predictions if is_unseen else None,
        extra_tabs={
            "How the patients differ": lambda: _show_shifts(validation),
            "Recalibrate": lambda: _show_recalibration(validation, model),
        },
    )


def _show_shifts(validation: ExternalValidation) -> None:
    # A model stores no distribution for a date.
    comparable = (shift for shift in validation.shifts if shift.column.kind != "date")
    shifts = sorted(comparable, key=lambda shift: -shift.distance)[:MAX_SHIFTS]
    if not shifts:
        st.caption("This model reads only dates, which are not compared.")
        return
    show_table(make_shift_rows(shifts))
    st.caption("Numbers are medians with quartiles. The most different predictors come first.")
    selected_index = st.selectbox(
        "Look at one predictor",
        range(len(shifts)),
        format_func=lambda index: shifts[index].column.title,
    )
    charts.show_chart(
        plot_shift(shifts[selected_index]), "shift", alt="The predictor in both cohorts"
    )


def _show_recalibration(validation: ExternalValidation, model: RiskModel) -> None:
    workspace = get_workspace()
    recalibrated = workspace.get_state(ValidateState).recalibrated.get_or_compute(
        (weakref.ref(validation), model.name),  # Weak, so that a removed table is released.
        lambda: recalibrate_model(replace(validation, model=model)),
        "Recalibrating",
    )
    calibration = recalibrated.recalibration
    assert calibration is not None
    effect = (
        "moves every risk in the same direction"
        if calibration.slope == 1
        else "changes the level and spread of the risks"
    )
    st.markdown(
        f"Recalibration fits the model’s risks to these patients. Here it {effect} (new log-odds = "
        f"{format_two_decimals(calibration.intercept)} + {format_two_decimals(calibration.slope)} "
        "× old). It cannot improve the ranking. The figures after it are cross-validated: each "
        "patient is judged by an adjustment made without them."
    )
    variants: dict[str, Evidence] = {
        "As it is": validation.evidence,
        "Recalibrated": recalibrated.evidence,
    }
    for column, (title, evidence) in zip(st.columns(2), variants.items(), strict=True):
        with column:
            st.markdown(f"**{title}**")
            charts.show_chart(
                plot_calibration(evidence), f"recalibration_{title}", alt=f"Calibration: {title}"
            )
    show_table(
        [
            {"Measure": METRICS[name].name}
            | {
                t: format_estimate_with_interval(e.metrics[name], METRICS[name].formatter)
                for t, e in variants.items()
            }
            for name in _RECALIBRATION_METRICS
        ]
    )
    if st.button(
        "Save as a new model and use it",
        key=f"save_{recalibrated.id}",
        type="primary",
        icon=":material/save:",
    ):
        use_model(workspace.library.add_model(recalibrated).id)
        st.switch_page("pages/results.py")
