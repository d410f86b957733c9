"""Access to the state of the current tab and client, and to the server's job queue."""

import threading
from collections.abc import Callable
from typing import Any

import streamlit as st

from pages.parts.server import sessions
from pages.parts.workspace import Workspace
lazy from core.jobs import JobQueue

_queues: list[JobQueue] = []
_lock = threading.Lock()


def get_workspace() -> Workspace:
    return sessions.register_session()


def get_tab_state[T](state_type: type[T]) -> T:
    """Like `Workspace.get_state`, but private to this browser tab and lost on a reload."""
    return st.session_state.setdefault(f"state_{state_type.__name__}", state_type())


def bind_value[T](key: str, value: T, on_change: Callable[[T], object]) -> dict[str, Any]:
    """Return kwargs that make a widget show `value` and pass the user's changes to `on_change`."""
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: on_change(st.session_state[key])}


def get_job_queue() -> JobQueue:
    """The one queue. The first call starts its worker."""
    with _lock:
        if not _queues:
            _queues.append(JobQueue())
            _queues[0].start()
        return _queues[0]


def close_job_queue() -> None:
    with _lock:
        while _queues:
            _queues.pop().close()
