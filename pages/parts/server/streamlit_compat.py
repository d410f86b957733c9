"""Every use of a private Streamlit or Starlette API. Each function has a contract test."""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import streamlit as st
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartParser
from streamlit import net_util
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.session_manager import SessionClientDisconnectedError
from streamlit.runtime.uploaded_file_manager import UploadedFile
from streamlit.web.server.server_util import get_url
from streamlit.web.server.starlette.starlette_server_config import USER_COOKIE_NAME

from core.jobs import RedactionFilter


def is_server_process() -> bool:
    """False if the script runs without a web server, as under AppTest, which mocks the runtime."""
    return Runtime.exists() and type(Runtime.instance()) is Runtime


def get_server_url() -> str:
    return get_url(st.get_option("browser.serverAddress"))


def get_session_id() -> str | None:
    context = get_script_run_ctx()
    return context.session_id if context else None


def is_session_connected(session_id: str) -> bool:
    return Runtime.instance().is_active_session(session_id)


def is_session_idle(session_id: str) -> bool:
    """Whether the session is connected and no script is running in it."""
    session = Runtime.instance().get_app_session(session_id)
    return session is not None and session._scriptrunner is None


def redirect_session(session_id: str, url: str) -> None:
    """Navigate a connected tab to `url`. Call it on the server's event loop."""
    message = ForwardMsg()
    message.auth_redirect.url = url
    if client := Runtime.instance().get_client(session_id):
        with suppress(SessionClientDisconnectedError):
            client.write_forward_msg(message)


def clear_session_state(session_id: str) -> None:
    """Streamlit's send loop references its last session, even a closed one, until the next."""
    if info := Runtime.instance()._session_mgr.get_session_info(session_id):
        state = info.session.session_state
        state.clear()
        state._new_widget_state.widget_metadata.clear()
        info.session._fragment_storage.clear()


def close_session(session_id: str) -> None:
    """Release a session's state, uploads and downloads. Call it on the server's event loop."""
    runtime = Runtime.instance()
    clear_session_state(session_id)
    runtime.close_session(session_id)
    # The first pass only marks a download for deletion.
    for _ in range(2):
        runtime.media_file_mgr.remove_orphaned_files()


def get_widget_upload_ids(session_id: str) -> set[str]:
    """Return the ids of the files in a connected session's single-file uploaders."""
    session, upload_ids = Runtime.instance().get_app_session(session_id), set()
    if session is not None:
        for key in session.session_state:
            with suppress(KeyError):  # A widget that this session has not rendered.
                if isinstance(value := session.session_state[key], UploadedFile):
                    upload_ids.add(value.file_id)
    return upload_ids


def remove_upload(session_id: str, upload_id: str) -> None:
    """Release a file that no widget shows. Call it while the session is idle."""
    runtime: Any = Runtime.instance()
    runtime.uploaded_file_mgr.remove_file(session_id, upload_id)
    # A widget's previous value is otherwise kept until the next script run.
    previous_values = runtime.get_app_session(session_id).session_state._old_state
    for key, value in list(previous_values.items()):
        if isinstance(value, UploadedFile) and value.file_id == upload_id:
            previous_values[key] = None


def remove_stale_callbacks(session_id: str) -> None:
    """Streamlit keeps every past widget's callbacks, and their closures can hold a table.

    Call it while the session is idle.
    """
    runtime: Any = Runtime.instance()
    state = runtime.get_app_session(session_id).session_state
    metadata_by_id = state._new_widget_state.widget_metadata
    for widget_id in metadata_by_id.keys() - set(state):
        del metadata_by_id[widget_id]


def observe_media(on_media: Callable[[str, str], None]) -> None:
    """Call `on_media(session_id, url)` for each download or image, before its tab has the URL."""
    manager: Any = Runtime.instance().media_file_mgr
    add, execute_deferred = manager.add, manager.execute_deferred

    def add_and_notify(*args: Any, **kwargs: Any) -> str:
        url: str = add(*args, **kwargs)
        on_media(get_session_id() or "", url)
        return url

    def execute_and_notify(file_id: str) -> str:
        session_id = manager._deferred_callables.get(file_id, {}).get("session_id", "")
        url: str = execute_deferred(file_id)
        on_media(session_id, url)
        return url

    manager.add, manager.execute_deferred = add_and_notify, execute_and_notify


def sets_login_cookie(response_headers: Headers) -> bool:
    """Whether a response completes a sign-in. Failures redirect to the same address."""
    return any(
        cookie.startswith(f"{USER_COOKIE_NAME}=") and "Max-Age=0" not in cookie
        for cookie in response_headers.getlist("set-cookie")
    )


def disable_ip_lookups() -> None:
    """Streamlit queries an external service for this host's IP on a cross-origin connection."""
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]


def keep_uploads_in_memory() -> None:
    """Starlette spools uploads over 1 MB to a temporary file."""
    MultiPartParser.spool_max_size = sys.maxsize


def redact_error_log() -> None:
    """Streamlit logs exceptions from callbacks and fragments, whose messages can quote a cell."""
    logging.getLogger("streamlit.error_util").addFilter(RedactionFilter())
