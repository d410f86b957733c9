"""Regenerate the walk-through's screenshots: `python -m docs.images.retake`."""

import tempfile
from pathlib import Path

from tests.browser.driver import AppDriver, launch_chromium, open_browser_context, run_server

PATIENT = {
    "Age": "58",
    "Sex": "Male",
    "Chest pain": "Non-anginal",
    "Resting systolic": "140",
    "Peak heart": "142",
    "Angina on": "Yes",
    "ST depression": "1.2",
    "ST slope": "Flat",
    "Major vessels": "1",
}


def take_screenshot(app: AppDriver, name: str, delay_ms: int = 2500) -> None:
    app.page.mouse.move(0, 0)
    app.page.wait_for_timeout(delay_ms)
    app.page.screenshot(path=Path(__file__).with_name(f"{name}.png"))


def enter_patient(app: AppDriver) -> None:
    for label, value in PATIENT.items():
        if app.page.get_by_role("combobox", name=label).count():
            app.select_option(label, value)
        for textbox in app.page.get_by_role("textbox", name=label).all():
            textbox.fill(value)
            textbox.press("Tab")
            app.wait_until_idle()
    app.click_button("Calculate risk")


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as directory,
        launch_chromium() as browser,
        run_server(Path(directory) / "home") as server,
        open_browser_context(browser, server, viewport={"width": 1280, "height": 1040}) as app,
    ):
        app.open_path()
        app.click_button("Try the heart disease example")
        take_screenshot(app, "data")
        app.navigate_to("Train")
        app.start_training()
        app.page.get_by_text(" of 5 folds").filter(has_not_text="1 of").wait_for()
        take_screenshot(app, "train", 300)
        app.click_button("See the results")
        take_screenshot(app, "results")
        app.navigate_to("Validate")
        take_screenshot(app, "validate")
        app.navigate_to("Patient")
        enter_patient(app)
        app.page.locator("h1").scroll_into_view_if_needed()
        take_screenshot(app, "patient")


if __name__ == "__main__":
    main()
