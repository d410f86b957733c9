"""Run the app on a free loopback port and drive it in Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
TIMEOUT_MS = 120_000
expect.set_options(timeout=TIMEOUT_MS)


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass
class Server:
    url: str
    data_directory: Path
    log_path: Path
    process: psutil.Popen
    launch_url: str  # As printed by the server: with the launch token, if it requires one.

    def list_saved_models(self):
        return sorted(self.data_directory.rglob("*.riskmodel"))


def find_launch_url(output):
    return re.findall(r"^ +(http://\S+)", output, re.MULTILINE)[-1]


@contextmanager
def run_server(data_directory, *options, port=None, env=None):
    port = port or find_free_port()
    url, log_path = f"http://127.0.0.1:{port}", data_directory.with_suffix(".log")
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(ROOT / "app.py"), *options]
    command += ["--server.address=127.0.0.1", f"--server.port={port}", "--server.headless=true"]
    command += ["--browser.gatherUsageStats=false"]
    env = os.environ | {"RISKSWARM_HOME": str(data_directory)} | (env or {})
    with log_path.open("ab") as output:
        process = psutil.Popen(
            command, cwd=data_directory.parent, env=env, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _ in range(TIMEOUT_MS // 100):
            assert process.poll() is None, log_path.read_text()
            with suppress(OSError), opener.open(f"{url}/_stcore/health", timeout=5):
                break
            time.sleep(0.1)
        yield Server(url, data_directory, log_path, process, find_launch_url(log_path.read_text()))
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
            _, alive = psutil.wait_procs([process], timeout=15)
            for remaining in alive:
                remaining.kill()


class AppDriver:
    """Page object for one browser. `page` is the Playwright page."""

    def __init__(self, page, url):
        self.page, self.url = page, url
        self.requests = []
        page.context.on("request", lambda request: self.requests.append(request.url))

    def wait_until_idle(self):
        """Wait until the page's script has finished."""
        self.page.wait_for_timeout(150)
        self.page.wait_for_selector('[data-test-script-state="notRunning"] h1')
        expect(self.page.get_by_test_id("stSkeleton")).to_have_count(0)

    def open_path(self, path=""):
        self.page.goto(f"{self.url}/{path}")
        self.wait_until_idle()

    def navigate_to(self, title):
        """Click the menu link `title`."""
        heading, previous_url = self.page.locator("h1").first, self.page.url
        previous_heading = heading.inner_text()
        link = self.page.get_by_test_id("stHeader").get_by_role("link", name=title, exact=True)
        link.click()
        if link.evaluate("link => link.href").rstrip("/") != previous_url.rstrip("/"):
            expect(heading).not_to_have_text(previous_heading)
        self.wait_until_idle()

    def click_button(self, name):
        self.page.get_by_role("button", name=name).first.click()
        self.wait_until_idle()

    def select_option(self, label, option):
        """Select `option` in the select box or multi-select named `label`."""
        combobox = self.page.get_by_role("combobox", name=label).first
        combobox.click()
        if combobox.is_editable():  # Long option lists are virtualized.
            combobox.fill(option)
        self.page.get_by_role(
            "option", name=re.compile(rf"(?<!\w){re.escape(option)}")
        ).first.click()
        self.page.keyboard.press("Tab")  # Closes a multi-select. Escape would clear the choice.
        self.wait_until_idle()

    def upload_file(self, path):
        self.page.locator("input[type=file]").first.set_input_files(path)
        self.wait_until_idle()

    def open_example(self):
        self.open_path()
        self.click_button("Try the heart disease example")
        expect(self.page.locator("h1")).not_to_have_text("RiskSwarm")
        self.navigate_to("Train")

    def open_table(self, path, outcome, event):
        """Upload `path` and go to the Train page."""
        self.open_path()
        self.click_button("Upload my table")
        self.upload_file(path)
        self.select_option("Outcome", outcome)
        self.select_option("Which values are the event?", event)
        self.click_button("Train a model")

    def start_training(self):
        self.page.locator(".st-key-train button:enabled").click()

    def train_model(self):
        self.start_training()
        expect(self.page.get_by_role("button", name="See the results")).to_be_visible()
        self.wait_until_idle()

    def train_example(self, classifier=None):
        """Open the heart example and train a model on it."""
        self.open_example()
        if classifier:
            self.select_option("(classifier)", classifier)
        self.train_model()

    def start_long_run(self):
        """Start a run that emits frequent events and outlasts any test."""
        self.select_option("(selector)", "Random")
        self.select_option("(classifier)", "Support vector")
        self.page.get_by_text("Advanced").click()
        for label in ("Folds that validate the model", "Folds that guide the search"):
            self.page.get_by_role("spinbutton", name=label).fill("20")
            self.page.keyboard.press("Enter")
            self.wait_until_idle()
        self.start_training()
        expect(self.page.get_by_role("button", name="Cancel")).to_be_visible()

    def download_report(self):
        self.open_path("results")
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name="Download the report").click()
        return download.value

    def get_external_requests(self):
        local_prefixes = ("http://127.0.0.1:", "data:", "blob:", "file:")
        return [url for url in self.requests if not url.startswith(local_prefixes)]


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
    executable = next(filter(None, map(shutil.which, names)), None)
    return os.environ.get("RISKSWARM_TEST_BROWSER") or executable


@contextmanager
def launch_chromium():
    # Other hosts fail to resolve, so an external request is recorded but never sent.
    offline_flags = [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=find_chromium(), args=[*offline_flags, "--disable-gpu"]
        )


@contextmanager
def open_browser_context(browser, server, use_token=True, **options):
    """Open a browser context with its own cookies, and exchange the server's launch token."""
    options = {"viewport": {"width": 1360, "height": 1000}} | options
    with browser.new_context(**options) as context:
        context.set_default_timeout(TIMEOUT_MS)
        if use_token and "token=" in server.launch_url:
            context.request.get(server.launch_url, max_redirects=0)
        yield AppDriver(context.new_page(), server.url)
