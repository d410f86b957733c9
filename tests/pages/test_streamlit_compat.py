"""Contract tests: each fails if Streamlit or Starlette changes a private API that the app uses."""

import ast
import asyncio
import io
import logging
import weakref
from pathlib import Path
from types import SimpleNamespace

import pytest
import streamlit as st
from starlette.formparsers import MultiPartParser
from starlette.requests import Request
from starlette.responses import Response
from streamlit import net_util
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.runtime import Runtime, RuntimeConfig
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.uploaded_file_manager import UploadedFileRec
from streamlit.testing.v1 import AppTest
from streamlit.web.server.server_util import is_url_from_allowed_origins
from streamlit.web.server.starlette import starlette_auth_routes

from pages.parts.server import streamlit_compat as compat

ROOT = Path(__file__).parents[2]


class Tab:
    """A client of a real Streamlit runtime, without the web server."""

    client_context = None

    def __init__(self, runtime):
        self.runtime, self.messages = runtime, []
        self.session_id = runtime.connect_session(self, {})

    def write_forward_msg(self, message):
        self.messages.append(message)

    def list_elements(self, kind):
        elements = [message.delta.new_element for message in self.messages]
        return [getattr(element, kind) for element in elements if element.HasField(kind)]

    async def run_script(self, upload_id=None):
        message = BackMsg(rerun_script={})
        if upload_id:
            record = UploadedFileRec(upload_id, "table.csv", "text/csv", b"age\n63\n")
            self.runtime.uploaded_file_mgr.add_file(self.session_id, record)
            widget = message.rerun_script.widget_states.widgets.add()
            widget.id = self.list_elements("file_uploader")[0].id
            widget.file_uploader_state_value.uploaded_file_info.add(file_id=upload_id)
        self.messages.clear()
        self.runtime.handle_backmsg(self.session_id, message)
        assert not compat.is_session_idle(self.session_id)
        while not any(message.HasField("script_finished") for message in self.messages):
            await asyncio.sleep(0.01)
        while not compat.is_session_idle(self.session_id):
            await asyncio.sleep(0.01)


@pytest.fixture
def server(monkeypatch):
    """A runtime with one tab. `server.run(coroutine)` drives its event loop."""
    observed = SimpleNamespace(uploads={}, media=[], argument=None)

    def run_page():
        observed.session_id = compat.get_session_id()
        if st.file_uploader("Table", key="table"):
            upload = st.session_state["table"]
            observed.uploads[upload.file_id] = weakref.ref(upload)
            st.button("Remove", key=upload.file_id, on_click=print, args=(observed.argument,))
        st.download_button("Immediate", b"immediate")
        st.download_button("Deferred", lambda: b"deferred")

    async def start_runtime():
        await runtime.start()
        compat.observe_media(lambda *arguments: observed.media.append(arguments))
        tab = Tab(runtime)
        await tab.run_script()
        return tab

    async def stop_runtime():
        runtime.stop()
        await runtime.stopped

    monkeypatch.setattr(Runtime, "_instance", None)
    storage, uploads = MemoryMediaFileStorage("/media"), MemoryUploadedFileManager("/upload")
    runtime = Runtime(RuntimeConfig(__file__, storage, uploads, script_entrypoint=run_page))
    with asyncio.Runner() as runner:
        tab = runner.run(start_runtime())
        yield SimpleNamespace(runtime=runtime, tab=tab, observed=observed, run=runner.run)
        runner.run(stop_runtime())


def download_deferred_file(server):
    file_id = server.tab.list_elements("download_button")[1].deferred_file_id
    return server.runtime.media_file_mgr.execute_deferred(file_id)


def test_is_server_process_is_true_only_with_a_real_runtime(server):
    def show_result():
        import streamlit as st

        from pages.parts.server.streamlit_compat import is_server_process

        st.text(is_server_process())

    assert compat.is_server_process()
    assert AppTest.from_function(show_result, default_timeout=60).run().text[0].value == "False"
    assert not compat.is_server_process()


def test_get_server_url_has_the_configured_host_and_port():
    host, port = st.get_option("browser.serverAddress"), st.get_option("server.port")
    assert compat.get_server_url() == f"http://{host}:{port}"


def test_get_session_id_identifies_the_running_session(server):
    assert server.observed.session_id == server.tab.session_id
    assert compat.get_session_id() is None


def test_is_session_connected_and_is_session_idle_are_false_after_a_disconnect(server):
    session_id = server.tab.session_id
    assert compat.is_session_connected(session_id)
    assert compat.is_session_idle(session_id)
    server.runtime.disconnect_session(session_id)
    assert not compat.is_session_connected(session_id)
    assert not compat.is_session_idle(session_id)


def test_redirect_session_sends_the_url_at_once(server):
    compat.redirect_session(server.tab.session_id, "/target")
    assert server.tab.messages[-1].auth_redirect.url == "/target"


def test_clear_session_state_releases_widget_values_and_callbacks(server):
    server.observed.argument = {"table"}
    argument = weakref.ref(server.observed.argument)
    server.run(server.tab.run_script("upload"))
    server.observed.argument = None
    server.runtime.disconnect_session(server.tab.session_id)
    references = [argument, server.observed.uploads["upload"]]
    assert None not in [reference() for reference in references]
    compat.clear_session_state(server.tab.session_id)
    assert [reference() for reference in references] == [None, None]


def test_close_session_releases_uploads_and_downloads_of_a_disconnected_tab(server):
    runtime, session_id = server.runtime, server.tab.session_id
    server.run(server.tab.run_script("upload"))
    names = [
        Path(url).name for url in (server.observed.media[0][1], download_deferred_file(server))
    ]
    runtime.disconnect_session(session_id)
    assert all(map(runtime.media_file_mgr.read_file, names))
    compat.close_session(session_id)
    assert not any(map(runtime.media_file_mgr.read_file, names))
    assert runtime.uploaded_file_mgr.get_files(session_id, ["upload"]) == []


def test_get_widget_upload_ids_and_remove_upload_release_a_replaced_file(server):
    session_id = server.tab.session_id
    for upload_id in ("replaced", "current"):
        server.run(server.tab.run_script(upload_id))
        assert compat.get_widget_upload_ids(session_id) == {upload_id}
    compat.remove_upload(session_id, "replaced")
    assert server.observed.uploads["replaced"]() is None
    assert server.observed.uploads["current"]() is not None
    stored = server.runtime.uploaded_file_mgr.get_files(session_id, ["replaced", "current"])
    assert [record.file_id for record in stored] == ["current"]


def test_remove_stale_callbacks_releases_only_the_arguments_of_removed_widgets(server):
    references = []
    for upload_id in ("replaced", "current"):
        server.observed.argument = {upload_id}
        references.append(weakref.ref(server.observed.argument))
        server.run(server.tab.run_script(upload_id))
    server.observed.argument = None
    assert [reference() for reference in references] == [{"replaced"}, {"current"}]
    compat.remove_stale_callbacks(server.tab.session_id)
    assert [reference() for reference in references] == [None, {"current"}]


def test_observe_media_reports_immediate_and_deferred_downloads(server):
    urls = server.tab.list_elements("download_button")[0].url, download_deferred_file(server)
    assert server.observed.media == [(server.tab.session_id, url) for url in urls]


def test_sets_login_cookie_distinguishes_sign_in_from_deletion():
    request, signed_in, cleared = Request({"type": "http", "headers": []}), Response(), Response()
    asyncio.run(
        starlette_auth_routes._set_auth_cookie(signed_in, {"sub": "a"}, {}, request=request)
    )
    starlette_auth_routes._clear_auth_cookie(cleared, request)
    assert compat.sets_login_cookie(signed_in.headers)
    assert not compat.sets_login_cookie(cleared.headers)


def test_disable_ip_lookups_rejects_a_foreign_origin_without_a_socket(monkeypatch):
    def fail_on_lookup(*args, **kwargs):
        raise pytest.fail.Exception("an outside lookup was attempted")

    monkeypatch.setattr(net_util, "_make_blocking_http_get", fail_on_lookup)
    monkeypatch.setattr("socket.socket", fail_on_lookup)
    for name in ("get_external_ip", "get_internal_ip"):
        monkeypatch.setattr(net_util, name, fail_on_lookup)
    compat.disable_ip_lookups()
    assert not is_url_from_allowed_origins("http://elsewhere.invalid")


def test_keep_uploads_in_memory_prevents_spooling_to_disk(monkeypatch):
    async def is_upload_in_memory():
        async def receive():
            part = b'--b\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n'
            return {"type": "http.request", "body": part + bytes(2**21) + b"\r\n--b--\r\n"}

        headers = [(b"content-type", b"multipart/form-data; boundary=b")]
        async with Request({"type": "http", "headers": headers}, receive).form() as form:
            return isinstance(form["f"].file._file, io.BytesIO)

    monkeypatch.setattr(MultiPartParser, "spool_max_size", 2**20)
    assert not asyncio.run(is_upload_in_memory())
    compat.keep_uploads_in_memory()
    assert asyncio.run(is_upload_in_memory())


def test_redact_error_log_withholds_the_message_of_an_uncaught_exception(monkeypatch, caplog):
    logger = logging.getLogger("streamlit.error_util")
    monkeypatch.setattr(logger, "filters", [])
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    compat.redact_error_log()
    AppTest.from_string("raise ValueError('zebedee'.title())", default_timeout=60).run()
    assert "ValueError (message withheld" in caplog.text
    assert "Zebedee" not in caplog.text


def test_every_compat_function_is_named_by_a_contract_test():
    tree = ast.parse(Path(compat.__file__).read_text(encoding="utf-8"))
    test_names = " ".join(name for name in globals() if name.startswith("test_"))
    functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    assert [name for name in functions if name not in test_names] == []


def test_no_other_module_imports_streamlit_internals():
    public_modules = {"errors", "components", "delta_generator", "typing"}
    for path in {ROOT / "app.py", *ROOT.glob("pages/**/*.py")} - {Path(compat.__file__)}:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    package, *submodules = f"{prefix}{alias.name}".split(".")
                    assert package != "streamlit" or set(submodules[:1]) <= public_modules, path
