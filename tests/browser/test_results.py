import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from core.arrays import expit
from core.data.cohort import build_cohort
from core.data.cohort_spec import CohortSpec
from core.data.reader import convert_frame_to_table
from core.execution.parallel import ExecutionConfig
from core.model.study_spec import TrainingSpec
from core.persistence.library import ModelLibrary
from core.reporting.renderers.html_report import render_report
from core.study.recipes import build_training_config
from core.study.run import run_cohort_study

PHONE_VIEWPORT = {"width": 390, "height": 844}


def open_tab(app, name):
    app.page.get_by_role("tab", name=name).click()
    app.wait_until_idle()


def assert_text_visible(app, text):
    expect(app.page.get_by_text(text).locator("visible=true").first).to_be_visible()


def load_latest_record(server):
    return ModelLibrary(server.data_directory / "library").list_entries()[0].record


def test_results_page_selections_are_included_in_report(start_server, open_browser, tmp_path):
    server = start_server()
    app = open_browser(server, viewport={"width": 1360, "height": 1600})
    page = app.page
    app.train_example("Logistic")
    app.click_button("See the results")

    open_tab(app, "Fewer tests")
    page.locator(".st-key-results_panels .point").nth(1).click(force=True)
    assert_text_visible(app, "The model uses 2 of 13 predictors")
    app.click_button("See the results")
    assert_text_visible(app, "was picked after seeing validated results")

    open_tab(app, "Threshold")
    page.get_by_text("Rule out", exact=True).click()
    assert_text_visible(app, "aims to catch at least 95%")
    app.wait_until_idle()
    rule_out = load_latest_record(server).thresholds["rule-out"]
    assert load_latest_record(server).threshold == rule_out
    page.get_by_role("slider").press("ArrowRight")
    assert_text_visible(app, "picked by hand")
    app.wait_until_idle()
    manual_threshold = load_latest_record(server).threshold
    assert_text_visible(app, f"set to flag from {100 * manual_threshold:g}%")
    assert rule_out < manual_threshold <= rule_out + 0.025

    open_tab(app, "Subgroups")
    app.select_option("Group patients by", "Resting ECG")
    app.click_button("Keep with the model")
    open_tab(app, "Existing score")
    page.get_by_role("combobox", name="Column that holds the score").click()
    page.get_by_role("option", name="Age", exact=True).click()
    assert_text_visible(app, "ranked patients better than Age")
    app.click_button("Keep with the model")
    open_tab(app, "Stability")
    app.click_button("Repeat on 30 resamples")
    assert_text_visible(app, "repeated on 30 resamples")

    app.open_path("results")
    open_tab(app, "Threshold")
    assert_text_visible(app, f"Confusion matrix at {100 * manual_threshold:g}%")
    with page.expect_download() as download:
        app.click_button("Download the report")
    report = tmp_path / "report.html"
    download.value.save_as(report)
    for expected in ("By Resting ECG", "Against Age", "on 30 resamples", "Picked by hand"):
        assert expected in report.read_text(encoding="utf-8")

    app.navigate_to("Compare")
    app.click_button(re.compile("Compare$"))
    expect(page.locator(".st-key-compare_verdict")).to_contain_text(re.compile("better| tie"))
    assert_text_visible(app, "The best of many is optimistic")
    expect(page.get_by_role("row").locator("visible=true")).to_have_count(6)
    assert app.get_external_requests() == []


def test_markup_in_names_is_escaped_in_page_and_report(start_server, open_browser, tmp_path):
    markup = "</script><img src=x> ![a](b) <a href=c>*d*</a> www.e.invalid >= :smile: $f$"
    rng = np.random.default_rng(0)
    level, site = rng.normal(size=200).round(2), rng.choice(["<a href=g>h</a>", "[i](j)"], 200)
    outcome = np.where(rng.random(200) < expit(2 * level), "yes", "no")
    table = convert_frame_to_table(
        pd.DataFrame({markup: level, "site": site, f"ill {markup}": outcome})
    )
    cohort = build_cohort(table, CohortSpec(f"ill {markup}", ("yes",)))
    config = build_training_config(TrainingSpec(selector="none", classifier="logistic"))
    model = run_cohort_study(cohort, config, execution=ExecutionConfig(jobs=1)).model
    server = start_server()
    ModelLibrary(server.data_directory / "library").add_model(model)
    app = open_browser(server)
    page = app.page

    def assert_escaped(container):
        expect(container.locator(".main-svg").first).to_be_visible()
        assert markup in container.inner_text().replace("\u2060", "")
        assert (
            container.locator("img, em, .katex, a").evaluate_all("all => all.map(e => e.outerHTML)")
            == []
        )

    app.open_path("library")
    page.locator(f".st-key-open_{model.id} button").click()
    app.wait_until_idle()
    app.navigate_to("Results")
    for tab in ("Overview", "Threshold", "Predictors", "Subgroups"):
        open_tab(app, tab)
        assert_escaped(page.get_by_test_id("stMain"))

    report = tmp_path / "report.html"
    report.write_text(render_report(model), encoding="utf-8")
    app.requests.clear()
    page.goto(report.as_uri())
    assert_escaped(page.locator("body"))
    charts = page.locator("[id^=chart-]")
    expect(charts.filter(has=page.locator(".main-svg"))).to_have_count(charts.count())
    assert app.requests == [report.as_uri()]


def test_patient_sheet_prints_on_one_page_and_fits_a_phone_as_does_progress(
    start_server, open_browser
):
    app = open_browser(start_server())
    page = app.page
    app.open_path("patient")
    for field in page.locator(".st-key-patient_desk").get_by_role("textbox").all():
        field.fill(re.search(r"to ([\d.]+)", field.get_attribute("placeholder"))[1])
        field.press("Tab")
        app.wait_until_idle()
    app.select_option("Sex", "Male")
    app.click_button("Calculate risk")
    expect(page.locator(".sheet")).to_be_visible()

    page.emulate_media(media="print")
    expect(page.get_by_text("Patient’s name")).to_be_visible()
    expect(page.get_by_text(re.compile(r"Calculated on \d+ \w+ \d{4}"))).to_be_visible()
    expect(page.locator("a, button").locator("visible=true")).to_have_count(0)
    for paper_format in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper_format))) == 1
    page.emulate_media(media="screen")

    page.set_viewport_size(PHONE_VIEWPORT)
    expect(page.locator(".sheet .cohort").first).to_be_hidden()
    for cell in page.locator(".sheet .points").all():
        box = cell.bounding_box()
        assert box["x"] + box["width"] <= PHONE_VIEWPORT["width"]

    page.set_viewport_size({"width": 1360, "height": 1000})
    app.open_example()
    app.start_long_run()
    page.set_viewport_size(PHONE_VIEWPORT)
    page.locator(".st-key-train").scroll_into_view_if_needed()
    cancel = page.get_by_role("button", name="Cancel")
    for control in (page.get_by_role("progressbar"), cancel):
        expect(control).to_be_in_viewport(ratio=0.99)
    cancel.click()
    assert_text_visible(app, "The run was cancelled")
