"""The registry of workspaces and of their sessions (one per tab): sign-out and expiry."""

import asyncio
import logging
import os
import threading
import time
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from core.execution import release_memory
from core.jobs import format_redacted_traceback
from pages.parts.server import identity, streamlit_compat
from pages.parts.server.identity import ClientIdentity
from pages.parts.workspace import Workspace

# A workspace expires this long after its browser disconnects.
GUEST_TIMEOUT_SECONDS = float(os.environ.get("RISKSWARM_GUEST_SECONDS", 120))
OWNER_TIMEOUT_SECONDS = 8 * 3600
_RECONNECT_SECONDS = 100  # Under Streamlit's 120, after which a tab can no longer be closed.
# A stopped script or a cancelled job keeps its references for a few seconds.
_RELEASE_DELAYS_SECONDS = (0.5, 5)


@dataclass
class _Session:
    client: ClientIdentity
    browser_key: str
    login_id: str | None
    last_seen: float
    is_signed_out: bool = False
    media_names: set[str] = field(default_factory=set)  # The downloads offered to this tab.
    upload_ids: set[str] = field(default_factory=set)  # The uploads that its widgets have read.


_workspaces: dict[ClientIdentity, Workspace] = {}
_sessions: dict[str, _Session] = {}
_lock = threading.Lock()
_logger = logging.getLogger("riskswarm")
_event_loop: asyncio.AbstractEventLoop


def register_session() -> Workspace:
    """Record the current tab as connected, and return its client's workspace."""
    client, session_id = identity.get_client_identity(), streamlit_compat.get_session_id()
    browser_key, now = identity.get_browser_identity().key, time.monotonic()
    with _lock:
        if client not in _workspaces:
            _workspaces[client] = Workspace(client)
        workspace = _workspaces[client]
        workspace.last_seen = now
        if session_id is not None and session_id not in _sessions:
            _sessions[session_id] = _Session(client, browser_key, identity.get_login_id(), now)
    return workspace


def track_uploads() -> None:
    """Record the current tab's uploads. One that no widget has read yet must not be removed."""
    register_session()
    if streamlit_compat.is_server_process() and (session_id := streamlit_compat.get_session_id()):
        upload_ids = streamlit_compat.get_widget_upload_ids(session_id)
        with _lock:
            if session := _sessions.get(session_id):
                session.upload_ids |= upload_ids


def _record_media(session_id: str, url: str) -> None:
    with _lock:
        if session := _sessions.get(session_id):
            session.media_names.add(PurePosixPath(url).name)


def is_media_owner(browser_key: str, media_name: str) -> bool:
    """Streamlit itself serves a download to anyone who has its address."""
    with _lock:
        return any(
            session.browser_key == browser_key and media_name in session.media_names
            for session in _sessions.values()
            if not session.is_signed_out
        )


def sign_out_browser(redirect_path: str) -> None:
    """End every session of the current browser, and send its other tabs to `redirect_path`.

    A run in progress still ends in the account's library.
    """
    browser_key, current_id = identity.get_browser_identity().key, streamlit_compat.get_session_id()
    with _lock:
        for session_id, session in _sessions.items():
            if session.browser_key == browser_key and not session.is_signed_out:
                session.is_signed_out = True
                identity.revoke_login(session.login_id)
                _workspaces.pop(session.client, None)
                if session_id == current_id:  # Streamlit closes it when the tab navigates away.
                    streamlit_compat.clear_session_state(session_id)
                else:
                    _event_loop.call_soon_threadsafe(_redirect_and_close, session_id, redirect_path)


def _redirect_and_close(session_id: str, redirect_path: str) -> None:
    streamlit_compat.redirect_session(session_id, redirect_path)
    streamlit_compat.close_session(session_id)


def _prune_idle_sessions() -> bool:
    """Remove what replaced widgets still hold. Return whether that included an upload."""
    has_removed = False
    for session_id, session in _sessions.items():
        if not streamlit_compat.is_session_idle(session_id):
            continue
        streamlit_compat.remove_stale_callbacks(session_id)
        if session.upload_ids:
            used_ids = streamlit_compat.get_widget_upload_ids(session_id)
            for upload_id in session.upload_ids - used_ids:
                streamlit_compat.remove_upload(session_id, upload_id)
                has_removed = True
            session.upload_ids = used_ids
    return has_removed


def _expire_sessions(now: float) -> bool:
    """Close the sessions whose tabs are gone. Return whether there were any."""
    session_count, timeout_seconds = len(_sessions), min(_RECONNECT_SECONDS, GUEST_TIMEOUT_SECONDS)
    for session_id, session in list(_sessions.items()):
        if streamlit_compat.is_session_connected(session_id):
            session.last_seen = now
            if workspace := _workspaces.get(session.client):
                workspace.last_seen = now
        elif session.is_signed_out or now - session.last_seen > timeout_seconds:
            # Otherwise Streamlit keeps a tab's uploads until another tab closes.
            streamlit_compat.close_session(session_id)
            del _sessions[session_id]
    return len(_sessions) < session_count


def _expire_workspaces(now: float) -> bool:
    """Remove the workspaces whose browsers are gone. Return whether there were any."""
    workspace_count = len(_workspaces)
    for client, workspace in list(_workspaces.items()):
        is_guest = client.kind == "guest"
        timeout_seconds = GUEST_TIMEOUT_SECONDS if is_guest else OWNER_TIMEOUT_SECONDS
        if now - workspace.last_seen > timeout_seconds:
            del _workspaces[client]
            for run in workspace.runs.values() if is_guest else ():
                run.job.cancel()
    return len(_workspaces) < workspace_count


def _release_expired_data() -> None:
    now = time.monotonic()
    with _lock:
        changes = _expire_sessions(now), _expire_workspaces(now), _prune_idle_sessions()
    for delay_seconds in _RELEASE_DELAYS_SECONDS if any(changes) else ():
        _event_loop.call_later(delay_seconds, release_memory)


async def maintain_sessions() -> None:
    """Track downloads and release expired data, until cancelled."""
    global _event_loop
    _event_loop = asyncio.get_running_loop()
    streamlit_compat.observe_media(_record_media)
    while True:
        await asyncio.sleep(1)
        try:
            _release_expired_data()
        except Exception as error:  # One failure must not stop expiry for every client.
            _logger.error("Session expiry failed.\n%s", format_redacted_traceback(error))
