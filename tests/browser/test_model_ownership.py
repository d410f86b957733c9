"""No edit is lost and no model is swapped across tabs, browsers, a reload and a restart."""

import shutil

import pandas as pd
from playwright.sync_api import expect

from core.data.examples import load_example
from core.persistence.library import ModelLibrary, load_shipped_model
from tests.browser.driver import ROOT, AppDriver

COPY_NAME = "Heart disease example (your copy)"


def open_tab(app, path):
    tab = AppDriver(app.page.context.new_page(), app.url)
    tab.open_path(path)
    return tab


def click_preset(app, label):
    app.page.get_by_role("tab", name="Threshold").click()
    app.page.get_by_text(label, exact=True).click()
    app.wait_until_idle()


def expect_model(app, name):
    expect(app.page.locator(".st-key-lead strong")).to_have_text(name)


def expect_text(app, text):
    expect(app.page.get_by_text(text).first).to_be_visible()


def download_file(app, button):
    with app.page.expect_download() as download:
        app.page.get_by_role("button", name=button).click()
    return download.value.path().read_text(encoding="utf-8-sig")


def test_edits_and_models_survive_tabs_runs_reload_and_restart(
    start_server, open_browser, unused_port, tmp_path
):
    port, shipped = unused_port(), load_shipped_model()
    server = start_server(port=port)
    directory = server.data_directory / "library"
    directory.mkdir(parents=True, exist_ok=True)
    # Release 0.1.0 saved an edited shipped model under the shipped model's own id.
    shutil.copy(ROOT / "tests/persistence/format_1/release/library/heart.riskmodel", directory)
    library, app = ModelLibrary(directory), open_browser(server)

    def load_records():
        return {e.record.name: e.record for e in library.list_entries() if e.id != "heart"}

    # Two tabs edit the shipped model, and two different files share a name.
    app.open_path("results")
    second_tab = open_tab(app, "external")
    click_preset(app, "Rule out")
    expect_model(app, COPY_NAME)
    second_tab.page.get_by_text("Upload a cohort").click()
    expect_text(second_tab, "A table with the model’s predictors")
    patients, path = load_example("hungary")[0].raw_cells, tmp_path / "clinic.csv"
    for rows in (patients.iloc[::2], patients.iloc[1::2]):
        rows.to_csv(path, index=False)
        second_tab.upload_file(path)
        second_tab.click_button("Save this check with the model")
        expect_text(second_tab, "Saved with the model")
    [copy] = load_records().values()
    assert copy.threshold == shipped.thresholds["rule-out"]
    check_names = [check.cohort_name for check in copy.external_validations]
    assert check_names[3:] == ["clinic.csv", "clinic.csv (2)"]

    # A run finishes while other tabs show Results and Patient.
    second_tab.navigate_to("Patient")
    heart_rate_input = second_tab.page.get_by_role("textbox", name="Peak heart rate")
    heart_rate_input.fill("117")
    heart_rate_input.press("Enter")
    training_tab = open_tab(app, "train")
    training_tab.click_button("Use the heart disease example")
    training_tab.select_option("(selector)", "None")
    training_tab.select_option("(classifier)", "Logistic")
    [worker] = server.process.children()
    worker.suspend()
    try:
        training_tab.start_training()
        expect(training_tab.page.get_by_role("button", name="Cancel")).to_be_visible()
        app.page.get_by_role("tab", name="Overview").click()
        expect_text(app, "Training is under way")
    finally:
        worker.resume()
    expect_text(app, "A new model is ready")
    [new_name] = load_records().keys() - {COPY_NAME}
    report = download_file(app, "Download the report")
    assert COPY_NAME in report
    assert new_name not in report
    click_preset(app, "Rule in")
    expect_text(app, "aims to clear")
    expect_model(app, COPY_NAME)
    trained = load_records()[new_name]
    assert load_records()[COPY_NAME].threshold == shipped.thresholds["rule-in"]
    assert trained.threshold == trained.thresholds["balanced"]
    second_tab.click_button("Calculate risk")
    expect_model(second_tab, COPY_NAME)
    second_tab.click_button("Use it here")
    expect_model(second_tab, new_name)
    expect(heart_rate_input).to_have_value("117")

    # "See the results" opens the stored version, not the one that the run returned.
    training_tab.click_button("See the results")
    click_preset(training_tab, "Rule out")
    expect_text(training_tab, "set to flag from")
    training_tab.navigate_to("Library")
    expect_text(training_tab, "Comes with RiskSwarm")
    expect(training_tab.page.get_by_role("button", name="Rename")).to_have_count(3)
    training_tab.click_button("Rename")
    training_tab.page.get_by_role("textbox", name="Name").fill("Ward 7")
    training_tab.click_button("Save the name")
    expect(training_tab.page.get_by_role("dialog")).to_have_count(0)
    training_tab.navigate_to("Train")
    training_tab.click_button("See the results")
    expect_model(training_tab, "Ward 7")
    expect_text(training_tab, "set to flag from")
    assert load_records()["Ward 7"].threshold == trained.thresholds["rule-out"]

    # Another browser deletes the model that the first tab shows.
    other_browser = open_browser(server)
    other_browser.open_path("library")
    other_browser.page.locator(f".st-key-delete_{copy.id} button").click()
    other_browser.click_button("Delete for good")
    expect(other_browser.page.get_by_role("button", name="Rename")).to_have_count(2)
    app.page.get_by_text("Balanced", exact=True).click()
    expect_text(app, "This model is not available")
    assert list(load_records()) == ["Ward 7"]

    # Batch keeps its column matches and units through a reload.
    second_tab.navigate_to("Batch")
    cholesterol = pd.to_numeric(patients.chol, errors="coerce") / 38.67
    patients.assign(chol=cholesterol).rename(columns={"age": "Alter"}).to_csv(path, index=False)
    second_tab.upload_file(path)
    second_tab.select_option("Age", "Alter")
    second_tab.page.get_by_role("combobox", name="Unit of Serum cholesterol").click()
    second_tab.page.get_by_role("option", name="mmol/L", exact=True).click()
    second_tab.wait_until_idle()
    expect(second_tab.page.get_by_role("alert")).to_have_count(0)
    second_tab.wait_until_idle()
    scored = download_file(second_tab, "Download the scored table")
    second_tab.open_path("batch")
    assert download_file(second_tab, "Download the scored table") == scored
    second_tab.click_button("Remove the table")
    expect_text(second_tab, "Try the Hungarian patients")

    server.process.terminate()
    server.process.wait()
    restarted = open_browser(start_server(port=port))
    restarted.open_path("patient")
    expect_model(restarted, "Ward 7")
