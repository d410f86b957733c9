"""Submit background jobs and show their progress and a Cancel button."""

import math
from collections.abc import Callable
from typing import Any

import streamlit as st

from core.formatting import format_count
from core.reporting import escape_markdown
from pages.parts import layout
from pages.parts.state import get_job_queue, get_workspace
from pages.parts.workspace import Run, RunKey
lazy from core.execution import Event
lazy from core.jobs import Job

REFRESH_SECONDS = 0.4


def start_run[T](
    key: RunKey[T],
    function: Callable[..., T],
    *args: Any,
    on_success: Callable[[T], None] | None = None,
    expected_seconds: float | None = None,
) -> None:
    """Queue `function(*args, emit=, execution=)`, which `show_run(key)` polls.

    Its result replaces `Workspace.get_result(key)`; a failure leaves the previous one. Then
    `on_success(result)` is called, even after a disconnect, so it cannot use Streamlit.
    """
    if is_running(key):
        return
    workspace = get_workspace()

    def store_result(job: Job) -> None:
        workspace.set_result(key, job.result)
        if on_success:
            on_success(job.result)

    job = get_job_queue().submit(
        function,
        *args,
        on_done=store_result,
        title=key.title,
        expected_seconds=expected_seconds,
        journal=workspace.journal,
    )
    workspace.runs[key] = Run(job)


def is_running[T](key: RunKey[T]) -> bool:
    run = get_workspace().runs.get(key)
    return run is not None and run.job.is_active


def show_run[T](
    key: RunKey[T],
    show_events: Callable[[list[Event]], None] | None = None,
    show_success: Callable[[], None] | None = None,
) -> T | None:
    """Poll the run `key` and return its last successful result, or None.

    `show_events(events)` is called on each poll, and once more if the run succeeds.
    `show_success()` replaces the progress bar once the run has succeeded.
    """
    workspace = get_workspace()
    if run := workspace.runs.get(key):
        job, was_active = run.job, run.job.is_active

        @st.fragment(run_every=REFRESH_SECONDS if was_active else None)
        def poll_job() -> None:
            if was_active and not job.is_active:
                st.rerun()
            with st.container(key=f"status_{key.name}"):
                if was_active:
                    _show_progress(key.name, job)
                else:
                    run.acknowledged = True
                    _show_final_status(job, show_success)
            if show_events and (was_active or job.status == "done"):
                with st.container(key=f"watch_{key.name}"), layout.catch_errors():
                    show_events(list(job.events))

        poll_job()
    return workspace.get_result(key)


def format_duration(seconds: float) -> str:
    """Format `seconds` as a rounded duration."""
    if seconds < 90:
        count, unit = math.ceil(seconds) if seconds < 20 else 5 * round(seconds / 5), "second"
    elif seconds < 5400:
        count, unit = round(seconds / 60), "minute"
    else:
        count, unit = round(seconds / 3600), "hour"
    return format_count(max(count, 1), unit)


def _show_progress(name: str, job: Job) -> None:
    if job.status == "queued" and job.queue_position:
        message = f"Waiting for the server: you are number {job.queue_position} in the queue"
    else:
        message = escape_markdown(job.activity or "Starting")
        if (remaining := job.remaining_seconds) is not None:
            message += f" · about {format_duration(remaining)} left"
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        st.progress(min(job.progress, 1.0), message)
        st.button("Cancel", key=f"cancel_{name}", on_click=job.cancel, icon=":material/close:")


def _show_final_status(job: Job, show_success: Callable[[], None] | None) -> None:
    if job.error:
        layout.show_error(job.error)
    if job.status == "cancelled":
        st.info("The run was cancelled. Earlier results are unchanged.")
    elif job.status == "done" and show_success:
        show_success()
