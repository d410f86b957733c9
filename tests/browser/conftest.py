from contextlib import ExitStack

import pytest

from tests.browser.driver import (
    find_chromium,
    find_free_port,
    launch_chromium,
    open_browser_context,
    run_server,
)
from tests.support.prerequisites import report_missing


@pytest.fixture(scope="session")
def browser():
    if find_chromium() is None:
        report_missing("Chromium; put it on PATH or set RISKSWARM_TEST_BROWSER")
    with launch_chromium() as instance:
        yield instance


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all tests. Each browser has its own workspace; the library is common."""
    with run_server(tmp_path_factory.mktemp("server") / "home") as instance:
        yield instance


@pytest.fixture
def start_server(tmp_path):
    """Start a server of the test's own: start_server(*streamlit_options, port=, env=)."""
    with ExitStack() as servers:
        yield lambda *options, **kwargs: servers.enter_context(
            run_server(tmp_path / "home", *options, **kwargs)
        )


@pytest.fixture
def open_browser(browser):
    """Open a separate browser: open_browser(server, color_scheme="dark") -> App."""
    with ExitStack() as contexts:
        yield lambda server, **options: contexts.enter_context(
            open_browser_context(browser, server, **options)
        )


@pytest.fixture
def app(server, open_browser):
    return open_browser(server)


@pytest.fixture
def unused_port():
    return find_free_port
