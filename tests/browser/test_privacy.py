"""No page makes an external request, even if a table contains link or image markup."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

# The reserved .invalid domain never resolves, and the test's browser resolves no name anyway.
IMAGE = "![scan](http://marked.invalid/a.png)"
TAG = "<img src=//marked.invalid/b>"
LINK = '<a href="//marked.invalid">x</a>'
STYLED = "**bold** $x^2$ :red[dose]"
CATEGORY = "[yes](http://marked.invalid)"
INJECTED_SELECTOR = '[src*="marked.invalid"], [href*="marked.invalid"], .katex'
COLUMN_NAMES = [IMAGE, TAG, LINK, STYLED]
PAGES = ["Home", "Data", "Train", "Results", "Compare", "Validate", "Patient", "Batch", "Library"]


@pytest.fixture
def markup_file(tmp_path):
    rng, row_count = np.random.default_rng(2), 240
    values = rng.normal(size=(row_count, 4)).round(2)
    table = pd.DataFrame(values, columns=COLUMN_NAMES)
    table[STYLED] = np.where(values[:, 3] > 0, CATEGORY, "no")
    table[f"result {TAG}"] = np.where(
        values.sum(axis=1) > rng.logistic(size=row_count), f"ill {IMAGE}", "well"
    )
    path = tmp_path / "![file](marked.invalid) $x$.csv"
    table.to_csv(path, index=False)
    return path


def assert_markup_is_escaped(app):
    """Check the page and each of its tabs."""
    page = app.page
    for tab in [None, *page.get_by_role("tab").all()]:
        if tab is not None:
            tab.click()
        app.wait_until_idle()
        expect(page.locator(".riskswarm-chart:visible:not(.js-plotly-plot)")).to_have_count(0)
        assert page.locator(INJECTED_SELECTOR).count() == 0, page.url
        assert page.locator("svg a").count() == 0, page.url
        assert page.get_by_text("fault in RiskSwarm").count() == 0, page.url


def test_pages_and_report_escape_markup_and_make_no_external_requests(
    server, app, markup_file, tmp_path
):
    page = app.page
    app.open_table(markup_file, outcome="result", event="ill")
    app.select_option("(classifier)", "Logistic")
    app.train_model()
    ticks = page.locator(".swarm-label")
    expect(ticks).to_have_count(len(COLUMN_NAMES))
    assert sorted(ticks.all_text_contents()) == sorted(COLUMN_NAMES)

    for title in [*PAGES, "Published methods"]:
        app.navigate_to(title)
        if title in ("Validate", "Batch"):
            app.upload_file(markup_file)
            expect(page.get_by_test_id("stMetric").first).to_be_visible()
        elif title == "Patient":
            for textbox in page.get_by_role("textbox").all():
                textbox.fill("9")
                textbox.press("Tab")
                app.wait_until_idle()
            app.click_button("Calculate risk")
            expect(page.locator(".sheet")).to_contain_text(TAG)
        assert_markup_is_escaped(app)

    app.navigate_to("Results")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the report").click()
    download.value.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri(), wait_until="networkidle")
    for name in COLUMN_NAMES:
        expect(page.locator("body")).to_contain_text(name)
    assert page.locator(INJECTED_SELECTOR).count() == 0

    assert len(app.requests) > 20
    assert app.get_external_requests() == []
    assert "marked.invalid" not in server.log_path.read_text()
