"""Browser test of training, external validation, single and batch prediction, and the report."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from core.data.examples import read_example_bytes
from core.persistence.storage import load_model
from core.reporting.renderers.patient_sheet import DISCLAIMER
from core.reporting.renderers.scored_csv import render_scored_csv

NUMERIC_INPUTS = {
    "age": "61",
    "trestbps": "143",
    "chol": "287.375",
    "thalach": "117",
    "oldpeak": "2,3",
}


def download_file(app, button):
    with app.page.expect_download() as download:
        app.page.get_by_role("button", name=button).first.click()
    return download.value.path().read_bytes()


def fill_patient_form(app, model):
    """Fill in all but the first predictor, and return what was entered."""
    patient = {}
    for column in model.predictors[1:]:
        if column.kind == "category":
            patient[column.name] = column.categories[-1]
            label = column.get_value_label(column.categories[-1])
            app.page.get_by_role("combobox", name=column.title).click()
            app.page.get_by_role("option", name=label, exact=True).click()
            app.wait_until_idle()
    for column in model.predictors[1:]:
        if column.kind == "number":
            patient[column.name] = NUMERIC_INPUTS.get(column.name, "1")
            app.page.get_by_role("textbox", name=column.title).fill(patient[column.name])
    return patient


def test_example_model_is_trained_validated_applied_and_reported(
    start_server, open_browser, tmp_path
):
    server = start_server()
    app = open_browser(server)
    page = app.page
    app.train_example("Logistic regression")
    app.click_button("See the results")
    expect(page.get_by_text("at separating patients")).to_be_visible()
    [model_path] = server.data_directory.rglob("*.riskmodel")
    model = load_model(model_path)

    app.navigate_to("Validate")
    app.click_button("Save this check with the model")
    expect(page.get_by_text("Saved with the model")).to_be_visible()
    [hungary] = load_model(model_path).external_validations
    assert hungary.auc.estimate >= 0.85
    expect(page.get_by_text(f"{hungary.auc.estimate:.3f}", exact=True)).to_be_visible()

    app.navigate_to("Patient")
    risk = page.locator(".sheet .risk")
    patient = fill_patient_form(app, model)
    expect(risk).to_have_count(0)
    app.click_button("Calculate risk")
    assert float(risk.get_attribute("data-risk")) == pytest.approx(model.risk(patient)[0], abs=1e-6)
    expect(page.locator(".sheet")).to_contain_text(
        f"Most useful to measure: {model.predictors[0].title}"
    )
    expect(page.locator(".sheet")).to_contain_text("Hungary")
    expect(page.locator(".st-key-what_if .main-svg").first).to_be_visible()
    assert page.url == f"{server.url}/patient"
    pdf = page.pdf(format="A4")
    assert len(re.findall(rb"/Type\s*/Page\b", pdf)) == 1
    page.evaluate("window.print = () => { window.printed = true }; null")
    app.click_button("Print")
    assert page.evaluate("window.printed")
    page.set_viewport_size({"width": 768, "height": 1024})
    expect(page.locator(".sheet")).to_be_visible()
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
    page.set_viewport_size({"width": 1360, "height": 1000})
    app.click_button("New patient")
    expect(risk).to_have_count(0)

    app.navigate_to("Batch")
    (batch := tmp_path / "long-beach.csv").write_bytes(read_example_bytes("long-beach"))
    app.upload_file(batch)
    scored = download_file(app, "Download the scored table").decode("utf-8-sig")
    assert scored == render_scored_csv(model, model.read_file(batch))
    assert len(pd.read_csv(io.StringIO(scored))) == 200

    app.navigate_to("Results")
    (report := tmp_path / "report.html").write_bytes(download_file(app, "Download the report"))
    page.goto(report.as_uri())
    for expected in (DISCLAIMER, "Hungary", model.source.sha256):
        expect(page.locator("body")).to_contain_text(expected)
    assert app.get_external_requests() == []
    assert NUMERIC_INPUTS["chol"] not in server.log_path.read_text()
