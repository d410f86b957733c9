"""Measure UI latency in Chromium with the heart example.

python -m benchmarks.app
"""

import re
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.browser_timing import WARM_UP_SECONDS, BrowserTimer, open_browser_timer
from benchmarks.timing import print_heading, print_row
from tests.browser.driver import launch_chromium, open_browser_context, run_server

REPEATS = 3
PAGES = ("Results", "Compare", "Validate", "Patient", "Batch", "Library", "Published", "Data")
FIRST_POINT_CONDITION = (
    "document.querySelector('.st-key-cancel_train') && "
    "document.querySelector('.st-key-live_convergence .scatterlayer .trace')"
)


def time_first_page(home: Path) -> list[float]:
    """From starting the server, through opening a tab, until Home has its buttons."""
    seconds = []
    with launch_chromium() as browser:
        for _ in range(5):
            started = time.perf_counter()
            with run_server(home) as server, open_browser_context(browser, server) as app:
                app.page.goto(server.url, wait_until="commit")
                app.page.wait_for_function("document.querySelector('.st-key-way_upload button')")
                seconds.append(time.perf_counter() - started)
    return seconds


def time_training(timer: BrowserTimer, classifier: str) -> None:
    timer.app.select_option("(classifier)", classifier)
    timer.page.wait_for_timeout(1000)
    label = f"Train to the first chart point: {classifier}"
    timer.time_click_until(label, ".st-key-train button", FIRST_POINT_CONDITION)
    timer.page.get_by_role("button", name="See the results").wait_for()


def time_recipe_selection(timer: BrowserTimer, label: str) -> None:
    for name, text in [("Probability grid", "Ten regression"), ("Recommended", "A swarm picks")]:
        condition = f"document.body.textContent.includes({text!r})"
        timer.time_click_until(label, f"label:has-text('{name}')", condition)


def time_page_actions(timer: BrowserTimer, title: str, repeat: int) -> None:
    page = timer.page
    if title in ("Data", "Results", "Validate"):
        timer.time_tabs(f"A tab of {title}")
    if title == "Results":
        timer.time_click("A tab of Results", "Threshold", "tab")
        with timer.time_action("Move the threshold"):
            page.get_by_role("slider").press("ArrowRight")
        timer.time_click("A tab of Results", "Overview", "tab")
    if title == "Validate":
        for hospital in ("Long Beach", "Switzerland", "Hungary"):
            timer.time_click("Validate in another hospital", hospital, "radio")
    if title == "Patient":
        for textbox in page.get_by_role("textbox").all():
            textbox.fill(re.findall(r"[\d.]+", textbox.get_attribute("placeholder"))[repeat % 2])
            with timer.time_action("Answer a question"):
                page.keyboard.press("Tab")
        timer.time_click("Calculate a risk", "Calculate risk")


def time_all_pages(timer: BrowserTimer) -> None:
    app = timer.app
    time.sleep(WARM_UP_SECONDS)
    timer.time_click("Open the example", "Try the heart disease example")
    app.navigate_to("Train")
    for classifier in ("Logistic", "Blend") * REPEATS:
        time_training(timer, classifier)
    for repeat in range(REPEATS):
        time_recipe_selection(timer, "Choose a recipe")
        for title in (*PAGES, "Train"):
            with timer.time_action(f"Open {title}"):
                timer.page.get_by_test_id("stHeader").get_by_role("link", name=title).click()
            time_page_actions(timer, title, repeat)
    app.start_long_run()
    for _ in range(2):
        time_recipe_selection(timer, "Choose a recipe during a run")
        for title in (*PAGES, "Train"):
            timer.time_navigation("Change page during a run", title)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory) / "home"
        times = {"Server start to first page": time_first_page(home)}
        with open_browser_timer(home) as timer:
            time_all_pages(timer)
    print_heading("Seconds", "Median", "Longest", "Median, complete")
    for label, seconds in (times | timer.seconds).items():
        complete_seconds = timer.complete_seconds.get(label)
        complete = f"{median(complete_seconds):.2f}" if complete_seconds else ""
        print_row(label, f"{median(seconds):.2f}", f"{max(seconds):.2f}", complete)


if __name__ == "__main__":
    main()
