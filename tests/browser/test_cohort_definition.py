"""From pick-lists on the Data page to a patient form that asks for the inputs."""

import pytest
from playwright.sync_api import expect

from core import load_model
from tests.support.admissions import BMI, make_admissions


def expect_text(app, text):
    expect(app.page.get_by_text(text).first).to_be_visible(timeout=15_000)


def type_text(app, label, text):
    app.page.get_by_role("textbox", name=label, exact=True).fill(text)
    app.page.keyboard.press("Tab")
    app.wait_until_idle()


def click_text(app, text):
    app.page.get_by_text(text, exact=True).first.click()
    app.wait_until_idle()


def type_date(app, label, text):
    app.page.get_by_role("group", name=label).get_by_role("spinbutton").first.click()
    app.page.keyboard.type(text.replace("-", ""))
    app.wait_until_idle()


def test_rules_and_derived_predictors_reach_the_patient_form(start_server, open_browser, tmp_path):
    make_admissions(300).to_csv(tmp_path / "admissions.csv", index=False)
    server = start_server()
    app = open_browser(server)
    app.open_path("data")
    app.upload_file(tmp_path / "admissions.csv")
    app.select_option("Outcome", "died")
    app.select_option("Which values are the event?", "yes")
    click_text(app, "Eligibility rules and derived predictors")
    click_text(app, "Derived predictors")
    type_text(app, "Formula", BMI.expression)
    type_text(app, "Name", "bmi")
    expect_text(app, "Missing in 0 rows")
    app.click_button("Add the predictor")
    click_text(app, "Age from two dates")
    app.select_option("Earlier date", "born")
    app.select_option("Later date", "admitted")
    type_text(app, "Name", "age")
    app.click_button("Add the predictor")
    click_text(app, "Who is eligible")
    app.select_option("Column", "age")
    type_text(app, "Value", "18")
    expect_text(app, "of 300 rows would remain")
    app.click_button("Add the rule")
    expect_text(app, "18 leaves out 19 rows")

    app.click_button("Train a model")
    app.select_option("(selector)", "None")
    app.select_option("(classifier)", "Logistic")
    app.train_model()
    app.navigate_to("Patient")
    expect(app.page.get_by_role("textbox", name="bmi")).to_have_count(0)
    patient = {"born": "2010-06-01", "height": "170", "weight": "90", "admitted": "2026-05-31"}
    for name, text in patient.items():
        (type_date if "-" in text else type_text)(app, name, text)
    app.click_button("Calculate risk")
    expect_text(app, "Not eligible")
    [path] = server.list_saved_models()
    shown_risk = float(app.page.locator("[data-risk]").get_attribute("data-risk"))
    assert shown_risk == pytest.approx(load_model(path).risk(patient)[0], abs=1e-6)
