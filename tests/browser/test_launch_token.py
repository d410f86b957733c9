"""Only a browser that has been given the launch token reaches the local user's library."""

import os
import threading
import webbrowser
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import SimpleQueue

import pytest
from playwright.sync_api import expect

from pages.parts.server.launch_token import open_in_browser
from tests.browser.driver import AppDriver, run_server

LOCKED_HEADING = "Open RiskSwarm from its own link"
OPEN_WEBSOCKET_SCRIPT = """url => new Promise(resolve => {
    const socket = new WebSocket(url.replace("http", "ws") + "/_stcore/stream");
    socket.onopen = () => resolve(true);
    socket.onerror = () => resolve(false);
})"""
LOAD_SCRIPT_SCRIPT = """src => new Promise(resolve => document.head.append(
    Object.assign(document.createElement("script"),
        {src, onload: () => resolve(true), onerror: () => resolve(false)})))"""


@pytest.fixture
def other_port_url(tmp_path):
    """An empty page on another loopback port."""
    (tmp_path / "site").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_token_admits_only_the_owner_across_reload_second_tab_and_restart(
    server, open_browser, other_port_url, tmp_path, unused_port, monkeypatch
):
    port, opened_urls = unused_port(), SimpleQueue()
    monkeypatch.setattr(webbrowser, "open", opened_urls.put)
    with run_server(tmp_path / "home", port=port) as first_launch:
        url, token = first_launch.launch_url.split("/?token=")
        owner, stranger = (open_browser(first_launch, use_token=False) for _ in range(2))

        with open_in_browser(first_launch.launch_url):
            file_url = opened_urls.get(timeout=30)
            assert token not in file_url
            assert os.name != "posix" or Path.from_uri(file_url).parent.stat().st_mode & 0o077 == 0
            owner.page.goto(file_url, wait_until="commit")
            expect(owner.page.locator("h1")).to_have_text("RiskSwarm")
        assert not Path.from_uri(file_url).exists()
        assert owner.page.url == f"{url}/"
        assert "riskswarm_access" not in owner.page.evaluate("document.cookie")
        assert token not in str(owner.page.context.cookies())
        media_url = owner.download_report().url

        assert stranger.page.goto(f"{url}/library?token=incorrect").status == 403
        expect(stranger.page.locator("h1")).to_have_text(LOCKED_HEADING)
        assert not stranger.page.evaluate(OPEN_WEBSOCKET_SCRIPT, url)
        assert LOCKED_HEADING in stranger.page.request.put(f"{url}/_stcore/upload_file/a/b").text()
        assert stranger.page.request.get(media_url).status == 403
        guest_headers = {"X-Forwarded-For": "127.0.0.1"}
        assert stranger.page.request.get(media_url, headers=guest_headers).status == 404
        assert owner.page.request.get(media_url).status == 200

        second_tab = owner.page.context.new_page()
        second_tab.goto(f"{url}/_stcore/health")
        assert second_tab.evaluate(OPEN_WEBSOCKET_SCRIPT, url)
        second_tab.goto(other_port_url)
        assert not second_tab.evaluate(OPEN_WEBSOCKET_SCRIPT, url)
        assert not second_tab.evaluate(LOAD_SCRIPT_SCRIPT, f"{url}/vendor/plotly.js?uncached")

        # Another server's cookie neither replaces this one's nor substitutes for it.
        for app in (owner, stranger):
            assert app.page.request.get(server.launch_url).ok
        assert stranger.page.request.get(url).status == 403
        owner.page.reload()
        expect(owner.page.get_by_role("button", name="Download the report")).to_be_visible()

    with run_server(tmp_path / "home", port=port) as second_launch:
        assert second_launch.launch_url != first_launch.launch_url
        assert stranger.page.goto(first_launch.launch_url).status == 403
        expect(owner.page.locator("[data-test-connection-state=CONNECTED]")).to_be_attached()
        owner.navigate_to("Library")
        AppDriver(second_tab, url).open_path("library")
        expect(second_tab.locator("h1")).to_have_text("Model library")
