"""Time user actions in the browser with `performance.now()`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.timing import time_call
from tests.browser.driver import AppDriver, launch_chromium, open_browser_context, run_server

# Records timestamps for the user's action, the first frame after each script run ends, and
# the frame that has the last chart or control.
_TIMER_SCRIPT = """
window.stopwatch = {};
const waitForPaint = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
for (const kind of ["click", "keydown", "change"])
  addEventListener(kind, () => { stopwatch.acted = performance.now() }, true);
async function recordResponse() {
  stopwatch.started ??= stopwatch.acted;
  await waitForPaint();
  if (!document.querySelector("[data-test-script-state=notRunning]")) return;
  stopwatch.shown = performance.now();
  const charts = [...document.querySelectorAll(".riskswarm-chart")];
  const isBlank = (chart) => chart.isConnected && !chart.data;
  const hasSkeleton = () => document.querySelector("[data-testid=stSkeleton]");
  while (window.riskswarmWaiting?.size || charts.some(isBlank) || hasSkeleton())
    await waitForPaint();
  stopwatch.complete = performance.now();
}
const scriptState = { subtree: true, attributeFilter: ["data-test-script-state"] };
new MutationObserver(recordResponse).observe(document, scriptState);
// A script that ends within one frame never shows as running.
const { send } = WebSocket.prototype;
WebSocket.prototype.send = function (message) {
  this.addEventListener("message", recordResponse);
  send.call(this, message);
};
"""
_CLICK_AND_WAIT_SCRIPT = """async ([target, condition]) => {
  const isShown = new Function(`return ${condition}`), started = performance.now();
  target.click();
  // Polling on every frame of a long wait would slow the job.
  const pause = () => new Promise((done) => setTimeout(done, (performance.now() - started) / 100));
  while (!isShown()) await pause().then(() => new Promise(requestAnimationFrame));
  return (performance.now() - started) / 1000;
}"""
_PAUSE_MS = 400
WARM_UP_SECONDS = 8  # The worker starts while a user reads the first page.


class BrowserTimer:
    """Collects durations in seconds, by label."""

    def __init__(self, app: AppDriver) -> None:
        self.app, self.page = app, app.page
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.complete_seconds: dict[str, list[float]] = defaultdict(list)
        self.page.add_init_script(_TIMER_SCRIPT)

    @contextmanager
    def time_action(self, label: str) -> Iterator[None]:
        """Time from the block's action to the first paint, and to the complete render."""
        self.page.evaluate("window.stopwatch = {}")
        yield
        self._wait_until_idle()
        self.page.wait_for_function("stopwatch.complete >= stopwatch.shown")
        timestamps = self.page.evaluate("stopwatch")
        self.seconds[label].append((timestamps["shown"] - timestamps["started"]) / 1000)
        self.complete_seconds[label].append((timestamps["complete"] - timestamps["started"]) / 1000)

    def time_click_until(self, label: str, selector: str, condition: str) -> None:
        """For auto-refreshing pages: time a click until the JavaScript `condition` is true."""
        target = self.page.locator(selector).first.element_handle()
        self.seconds[label].append(self.page.evaluate(_CLICK_AND_WAIT_SCRIPT, [target, condition]))
        self._wait_until_idle()

    def time_click(self, label: str, name: str, role: str = "button") -> None:
        with self.time_action(label):
            self.page.get_by_role(role, name=name).first.click()

    def select_option(self, combobox: str, option: str) -> None:
        self.page.get_by_role("combobox", name=combobox).fill(option)
        self.page.get_by_role("option", name=option).first.wait_for()
        self.page.keyboard.press("Enter")
        self.page.keyboard.press("Tab")  # Closes a multi-select.

    def time_upload(self, label: str, path: Path) -> None:
        with self.time_action(label):
            self.page.locator("input[type=file]").first.set_input_files(path)

    def time_download(self, label: str, button: str) -> None:
        def download_file() -> None:
            with self.page.expect_download() as download:
                self.page.get_by_role("button", name=button).click()
            download.value.path()

        self.seconds[label].append(time_call(download_file)[0])

    def time_navigation(self, label: str, title: str) -> None:
        previous = self.page.locator("h1").inner_text()
        condition = (
            f"(document.querySelector('h1')?.innerText ?? {previous!r}) !== {previous!r} && "
            "document.querySelector('[data-test-script-state=notRunning]')"
        )
        link = f"[data-testid=stHeader] a:has-text('{title}'):visible"
        self.time_click_until(label, link, condition)

    def time_tabs(self, label: str) -> None:
        first, *others = self.page.get_by_role("tab").locator("visible=true").all_inner_texts()
        for name in [*others, first]:
            self.time_click(label, name, "tab")

    def _wait_until_idle(self) -> None:
        self.page.wait_for_timeout(_PAUSE_MS)
        self.app.wait_until_idle()


@contextmanager
def open_browser_timer(home: Path) -> Iterator[BrowserTimer]:
    """Start a server and a browser, and open the Home page."""
    with (
        launch_chromium() as browser,
        run_server(home) as server,
        open_browser_context(browser, server) as app,
    ):
        timer = BrowserTimer(app)
        app.open_path()
        yield timer
