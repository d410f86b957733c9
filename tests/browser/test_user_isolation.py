"""Isolation of signed-in users and of guests, tested with two browsers."""

import json
import os
import shutil
from contextlib import ExitStack, suppress

import oidc_provider_mock
import pytest
from playwright.sync_api import expect

from tests.browser.driver import ROOT, AppDriver
from tests.support.waiting import wait_until

SECRETS_TEMPLATE = """
[auth]
redirect_uri = "http://127.0.0.1:{port}/oauth2callback"
cookie_secret = "only-for-this-test-and-long-enough-to-sign-with"
client_id = "riskswarm"
client_secret = "anything"
server_metadata_url = "http://127.0.0.1:{provider}/.well-known/openid-configuration"
"""
GUEST_TIMEOUT_SECONDS = 8  # Enough for a reload on a busy machine.
# Runs at the start of each process. In the server, it lists the objects that are still alive.
PROBE_SOURCE = """
import json, pathlib, sys, threading, time, weakref

references = []

def track_instances(tracked_class):
    create = tracked_class.__new__

    def create_and_track(cls, *args, **kwargs):  # Copying and unpickling bypass __init__.
        references.append(weakref.ref(instance := create(cls)))
        return instance

    tracked_class.__new__ = create_and_track

def list_live_names():
    instances = [item for reference in references if (item := reference()) is not None]
    return [f"{type(item).__name__} {getattr(item, 'name', '')}".strip() for item in instances]

def report_live_objects():
    path = pathlib.Path(__file__).with_name("live.part")
    while True:
        path.write_text(json.dumps(list_live_names()))
        path.replace(path.with_suffix(".json"))
        time.sleep(0.1)

if "streamlit" in sys.orig_argv:
    from streamlit.runtime.uploaded_file_manager import UploadedFile
    from core.data.cohort import Cohort
    from core.data.table import Table
    from core.jobs.job import Job
    from core.study.run import Study

    for cls in (UploadedFile, Table, Cohort, Job, Study):
        track_instances(cls)
    threading.Thread(target=report_live_objects, daemon=True).start()
"""
NO_TABLE_MESSAGE = "Training needs a table"


@pytest.fixture
def provider_stack():
    """Closing it stops the provider."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def server_with_sign_in(tmp_path, start_server, unused_port, provider_stack):
    provider = provider_stack.enter_context(oidc_provider_mock.run_server_in_thread())
    port = unused_port()
    secrets = tmp_path / ".streamlit" / "secrets.toml"
    secrets.parent.mkdir()
    secrets.write_text(SECRETS_TEMPLATE.format(port=port, provider=provider.server_port))
    return start_server(port=port, env={"NO_PROXY": "127.0.0.1"})


def sign_in(app, name):
    app.page.get_by_role("button", name="Sign in").click()
    app.page.locator("input[name=sub]").fill(name)
    app.page.keyboard.press("Enter")
    expect(app.page.get_by_text(f"Signed in as {name}")).to_be_visible()
    assert "sign_in_error" not in app.page.url


def count_listed_models(app):
    app.open_path("library")
    return app.page.get_by_role("button", name="Rename").count()


def assert_workspace_is_empty(url, app):
    app.page.goto(url)
    expect(app.page.get_by_text(NO_TABLE_MESSAGE)).to_be_visible()
    app.wait_until_idle()
    assert app.page.locator(".riskswarm-chart").count() == 0
    assert count_listed_models(app) == 0


def test_users_are_isolated_and_sign_out_ends_every_tab(
    server_with_sign_in, open_browser, provider_stack
):
    first, second = open_browser(server_with_sign_in), open_browser(server_with_sign_in)
    first.open_path("train")  # The server's first page request.
    expect(first.page.get_by_role("button", name="Sign in")).to_be_visible()
    assert first.page.get_by_text(NO_TABLE_MESSAGE).count() == 0

    sign_in(first, "first")
    first.train_example("Logistic")
    second.open_path()
    second.page.get_by_role("button", name="Sign in").click()
    second.page.get_by_role("button", name="Deny access").click()
    expect(second.page.get_by_text("Sign-in was refused")).to_be_visible()
    second.open_path("oauth2callback?code=expired&state=unknown")
    expect(second.page.get_by_text("Sign-in could not be completed")).to_be_visible()
    sign_in(second, "second")
    assert_workspace_is_empty(first.page.url, second)
    assert count_listed_models(first) == 1
    [model_path] = server_with_sign_in.list_saved_models()
    assert model_path.parent.parent == server_with_sign_in.data_directory / "users"

    other_tab = AppDriver(first.page.context.new_page(), first.url)
    media_url = other_tab.download_report().url
    assert first.page.request.get(media_url).ok
    assert second.page.request.get(media_url).status == 404
    cookies_before_sign_out = first.page.context.cookies()

    first.page.get_by_role("button", name="Sign out").click()
    expect(other_tab.page.get_by_role("button", name="Sign in")).to_be_visible()
    assert other_tab.page.get_by_role("button", name="Download the report").count() == 0
    first.page.context.add_cookies(cookies_before_sign_out)
    assert first.page.request.get(media_url).status == 404
    other_tab.open_path("library")
    expect(other_tab.page.get_by_role("button", name="Sign in")).to_be_visible()
    second.navigate_to("Home")
    expect(second.page.get_by_text("Signed in as second")).to_be_visible()

    first.page.get_by_role("button", name="End session").click()
    sign_in(first, "first")
    first.navigate_to("Train")
    expect(first.page.get_by_text(NO_TABLE_MESSAGE)).to_be_visible()
    assert count_listed_models(first) == 1

    provider_stack.close()
    second.page.get_by_role("button", name="Sign out").click()
    second.page.get_by_role("button", name="Sign in").click()
    expect(second.page.get_by_text("sign-in service cannot be reached")).to_be_visible()


def test_guests_are_isolated_and_their_data_is_released(start_server, open_browser, tmp_path):
    def list_live_objects():
        names = json.loads((tmp_path / "live.json").read_text())
        # The examples' tables are public, and cached for all users.
        return {name for name in names if not name.startswith("Table") or ".csv" in name}

    (tmp_path / "sitecustomize.py").write_text(PROBE_SOURCE)
    env = {
        "RISKSWARM_GUEST_SECONDS": str(GUEST_TIMEOUT_SECONDS),
        "PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)]),
    }
    host_options = ("--server.allowedHosts=127.0.0.1", "--server.allowedHosts=riskswarm.test")
    server = start_server(*host_options, env=env)
    first, second = open_browser(server), open_browser(server)
    replaced_path, table_path = (
        shutil.copy(ROOT / "core/data/examples/hepatitis.csv", tmp_path / name)
        for name in ("replaced.csv", "patients.csv")
    )
    first.open_path("batch")
    first.upload_file(replaced_path)
    expect(first.page.get_by_role("button", name="Remove the table")).to_be_visible()
    first.wait_until_idle()
    assert "Table replaced.csv" in list_live_objects()
    first.upload_file(table_path)
    wait_until(lambda: not any("replaced.csv" in name for name in list_live_objects()), 20)

    first.open_table(table_path, "class", "1")
    first.select_option("(classifier)", "Logistic")
    first.train_model()
    expect(first.page.get_by_text("You are a guest")).to_be_visible()
    url, media_url = first.page.url, first.download_report().url
    assert count_listed_models(first) == 1
    assert_workspace_is_empty(url, second)
    assert second.page.request.get(media_url).status == 404
    assert not server.data_directory.exists()
    assert {"Table patients.csv", "Cohort", "Job", "Study"} <= list_live_objects()

    # The server's last session, which shows the table, is the one that Streamlit itself retains.
    second.page.goto("about:blank")
    first.open_path("data")
    first.page.goto("about:blank")
    with suppress(AssertionError):  # The next assertion names the objects.
        wait_until(lambda: not list_live_objects(), GUEST_TIMEOUT_SECONDS + 20)
    assert list_live_objects() == set()
    assert first.page.request.get(media_url).status == 404
    assert_workspace_is_empty(url, first)
