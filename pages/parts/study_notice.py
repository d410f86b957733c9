"""A notice for results that come from a study other than the one that is open."""

import streamlit as st
lazy from msgspec.structs import asdict

from core.reporting import escape_markdown
from pages.parts.state import get_workspace
lazy from core.formatting import format_list
lazy from core.model import RiskModel, StudySpec
lazy from core.study import get_study_spec


def show_model_notice(model: RiskModel) -> None:
    table = get_workspace().table
    if table and not (model.recalibration and model.recalibration.sha256 == table.sha256):
        source = model.source
        show_study_notice(
            "This model",
            source.name,
            source.sha256,
            get_study_spec(model),
            compares_cohort=bool(model.spec),
        )


def show_study_notice(
    subject: str, table_name: str, sha256: str, spec: StudySpec, *, compares_cohort: bool = True
) -> None:
    """Say how the open study differs from the one behind `subject`, if it does."""
    if difference := describe_difference(table_name, sha256, spec, compares_cohort=compares_cohort):
        with st.container(key="notice_other_study"):
            st.markdown(f":material/info: {escape_markdown(f'{subject} {difference}')}")


def describe_difference(
    table_name: str, sha256: str, spec: StudySpec, *, compares_cohort: bool = True
) -> str:
    """Complete "This model ...", or return "". A reconstructed spec lacks cohort decisions."""
    draft = get_workspace().drafts.current
    if draft.table is None:
        return ""
    if draft.table.sha256 != sha256:
        origin = "another file of that name" if table_name == draft.name else table_name
        return f"was not built from your open table, {draft.name}, but from {origin}."
    current, outcome = draft.spec, spec.outcome
    if current.outcome.column and (current.outcome.column, set(current.outcome.events)) != (
        outcome.column,
        set(outcome.events),
    ):
        return (
            f"is for a different outcome from the one now chosen: it predicts {outcome.column} = "
            f"{' or '.join(outcome.events)}."
        )
    changes = {
        "prevalence": bool(current.outcome.column)
        and current.outcome.prevalence != outcome.prevalence,
        "corrections": current.read != spec.read,
        "choice of predictors or rows": compares_cohort
        and _normalize_decisions(current) != _normalize_decisions(spec),
    }
    changed = [name for name, is_changed in changes.items() if is_changed]
    return f"was not built with your current {format_list(changed)}." if changed else ""


def _normalize_decisions(spec: StudySpec) -> dict[str, object]:
    return {
        name: set(value) if isinstance(value, tuple) else value
        for name, value in asdict(spec.cohort).items()
    }
