"""What changed since the model whose study is being rerun, and the two models side by side."""

from contextlib import suppress

import streamlit as st

from core.data import Cohort
from core.errors import RiskSwarmError
from core.model import RiskModel
from core.reporting import escape_markdown
from core.study import describe_column_changes
from pages.parts.library.comparison import show_model_table
from pages.parts.state import get_workspace
from pages.parts.training import get_finished_study


def show_rerun(cohort: Cohort) -> None:
    previous = _open_base_model()
    if previous is None or previous.source.sha256 == cohort.table.sha256:
        return
    with st.container(border=True, key="rerun"):
        st.markdown(
            f"**Rerun of {escape_markdown(previous.name)}**, which was built from "
            f"{previous.source.row_count:,} rows of {escape_markdown(previous.source.name)}."
        )
        changes = describe_column_changes(previous, cohort) or ["No column was added or removed."]
        st.markdown("\n".join(f"- {escape_markdown(change)}" for change in changes))
        if previous.spec is None:
            st.caption("That model was saved without its study, so its settings are reconstructed.")
        if study := get_finished_study():
            show_model_table({"Earlier model": previous, "New model": study.model})
            st.caption(
                "Each column is that model's own check on patients it had not seen, with 95% "
                "intervals. The earlier model is not scored on this table, because it may have "
                "been trained on some of these patients and would look too good. So a difference "
                "can come from the patients as well as from the models."
            )


def _open_base_model() -> RiskModel | None:
    workspace = get_workspace()
    if model_id := workspace.drafts.current.base_model_id:
        with suppress(RiskSwarmError):  # It may have been deleted.
            return workspace.library.open_model(model_id)
    return None
