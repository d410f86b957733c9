"""Cohort sources for external validation: a bundled example or an upload."""

from contextlib import suppress
from functools import partial

import streamlit as st

from core.data import EXAMPLES, Table, load_example
from core.errors import RiskSwarmError
from core.evidence import Evidence
from core.model import DEFAULT_MAPPING, ColumnMapping, RiskModel
from core.reporting import escape_markdown, format_metric, format_percent
from core.validation import ExternalValidation, derive_outcome, validate_externally
from pages.parts.data.typed_values import parse_typed_prevalence
from pages.parts.evidence.blocks import show_table
from pages.parts.external.matching import match_table
from pages.parts.external.state import CachedValue, PatientUpload, ValidateState
from pages.parts.external.table import read_upload, upload_patients
from pages.parts.state import bind_value, get_workspace

HOSPITALS = {"hungary": "Hungary", "long-beach": "Long Beach", "switzerland": "Switzerland"}


def validate_example(model: RiskModel) -> ExternalValidation:
    st.markdown(
        "Three more hospitals recorded the same tests as Cleveland. Go through them in turn, and "
        "watch two things: whether the model still **ranks** patients well (AUC), and whether it "
        "predicts the right **number** of events (observed : expected, ideally 1)."
    )
    state = get_workspace().get_state(ValidateState)
    key = (
        st.segmented_control(
            "Hospital",
            list(HOSPITALS),
            required=True,
            format_func=HOSPITALS.__getitem__,
            **bind_value("external_hospital", state.hospital, partial(setattr, state, "hospital")),
        )
        or state.hospital
    )
    table, cohort_spec = load_example(key)
    mapping = DEFAULT_MAPPING  # The model's event may be severe disease only.
    if table.codebook and model.outcome.label == table.codebook.event_label:
        mapping = ColumnMapping(outcome=cohort_spec.outcome, events=cohort_spec.events)
    cache = state.by_hospital.setdefault(key, CachedValue())
    validation = _get_validation(model, table, mapping, cache)
    validations = [state.by_hospital[site].value for site in HOSPITALS if site in state.by_hospital]
    rows = [
        _format_summary_row(f"{model.validation_cohort.name} (its own validation)", model.evidence)
    ]
    rows += [
        _format_summary_row(v.cohort_reference.name, v.evidence)
        for v in validations
        if v and v.model.id == model.id
    ]
    show_table(rows)
    st.caption(escape_markdown(f"{EXAMPLES[key].summary} Data: {EXAMPLES[key].credit}."))
    return validation


def validate_upload(model: RiskModel) -> ExternalValidation | None:
    state = get_workspace().get_state(ValidateState)
    upload = upload_patients(model, "A table with the model’s predictors and the outcome", state)
    if upload is None:
        return None
    table = upload.with_outcome.get_or_compute(
        model.id, lambda: _add_outcome(model, read_upload(model, upload))
    )
    mapping = match_table(model, upload, table, needs_outcome=True)
    if mapping is None:
        return None
    prevalence = _ask_prevalence(model, upload)
    return _get_validation(model, table, mapping, upload.validation, prevalence)


def _add_outcome(model: RiskModel, table: Table) -> Table:
    with suppress(RiskSwarmError):  # The matching step then asks for the outcome.
        return derive_outcome(model, table)
    return table


def _ask_prevalence(model: RiskModel, upload: PatientUpload) -> float | None:
    is_expanded = bool(model.config.prevalence)
    with st.expander("Were these patients selected by their outcome?", is_expanded, type="compact"):
        st.text_input(
            "If so, the prevalence in their population (%)",
            placeholder="Leave blank to use the table’s own share",
            width=360,
            **bind_value(
                f"{upload.token}_prevalence",
                upload.prevalence_text,
                partial(setattr, upload, "prevalence_text"),
            ),
        )
    return parse_typed_prevalence(upload.prevalence_text)


def _get_validation(
    model: RiskModel,
    table: Table,
    mapping: ColumnMapping,
    cache: CachedValue[ExternalValidation],
    prevalence: float | None = None,
) -> ExternalValidation:
    study = get_workspace().get_study(model.id)
    development = study.cohort if study else None
    return cache.get_or_compute(
        (model.id, model.threshold, table, mapping, prevalence),
        lambda: validate_externally(model, table, mapping, development, prevalence),
        f"Checking the model on {table.row_count:,} patients",
    )


def _format_summary_row(name: str, evidence: Evidence) -> dict[str, str]:
    return {
        "Checked in": name,
        "Patients": f"{evidence.patient_count:,}",
        "Had the event": format_percent(evidence.event_rate),
        "AUC (95% interval)": format_metric(evidence.metrics, "auc"),
        "Observed : expected": format_metric(evidence.metrics, "observed_to_expected"),
    }
