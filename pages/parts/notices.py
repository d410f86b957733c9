"""Page banners for background runs, interrupted runs and the tab's model."""

from dataclasses import dataclass

import streamlit as st

from core.reporting import escape_markdown
from pages.parts.library.banners import require_tab_model, show_model_switch, show_pending_save
from pages.parts.library.selection import reset_tab_model
from pages.parts.state import get_workspace
from pages.parts.study_notice import show_model_notice
from pages.parts.workspace import Run, Workspace

_MODEL_PAGES = ("results", "external", "patient", "batch")
_STATUS_LABELS = {"done": "has finished", "failed": "stopped early"}


@dataclass
class NoticeState:
    interruptions: list[str] | None = None  # None until the journal is read.


def show_notices(page: str) -> None:
    workspace = get_workspace()
    unseen_runs = [(key.page, run) for key, run in workspace.runs.items() if not run.acknowledged]
    if page == "train" and any(run_page == page for run_page, _ in unseen_runs):
        reset_tab_model()  # A tab that watches a training run goes on to its model.
    other_runs = [(run_page, run) for run_page, run in unseen_runs if run_page != page]
    with st.container():
        _show_interruptions(workspace)
        if page in _MODEL_PAGES:
            model = require_tab_model()
            show_pending_save(model.id)
            show_model_notice(model)
        any_active = any(run.job.is_active for _, run in other_runs)
        st.fragment(_show_news, run_every=1 if any_active else None)(page, other_runs)


def _show_interruptions(workspace: Workspace) -> None:
    state = workspace.get_state(NoticeState)
    if state.interruptions is None:
        entries = workspace.journal.pop_interrupted() if workspace.journal else []
        state.interruptions = [entry.message for entry in entries]
    if state.interruptions:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning("\n\n".join(map(escape_markdown, state.interruptions)))
            st.button("Dismiss", on_click=state.interruptions.clear)


def _show_news(page: str, other_runs: list[tuple[str, Run]]) -> None:
    if page in _MODEL_PAGES:
        show_model_switch()
    for run_page, run in other_runs:
        job = run.job
        is_new_model = run_page == "train" and job.status == "done" and not job.error
        if job.status == "cancelled" or (is_new_model and page in _MODEL_PAGES):
            continue
        status = (
            f"is under way ({job.progress:.0%})" if job.is_active else _STATUS_LABELS[job.status]
        )
        icon = "hourglass_top" if job.is_active else "error" if job.error else "check_circle"
        with st.container(key=f"notice_{run_page}_{job.token}"):
            st.page_link(
                f"pages/{run_page}.py", label=f"{job.title} {status}", icon=f":material/{icon}:"
            )
