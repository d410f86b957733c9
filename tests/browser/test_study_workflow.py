"""Work on the Data page survives detours, a reload, a second tab and a restart."""

from playwright.sync_api import expect

from core import load_model
from tests.browser.driver import AppDriver
from tests.support.studies import make_clinical_frame

SUMMARY = "The model will give the risk of outcome = yes"


def expect_text(app, text):
    expect(app.page.get_by_text(text).first).to_be_visible(timeout=30_000)


def correct_age(app, entries):
    app.page.get_by_role("tab", name="Correct a column").click()
    for label, text in entries.items():
        app.page.get_by_role("textbox", name=label).press_sequentially(text)
    app.click_button("Apply")


def test_study_survives_detours_and_can_be_restored_and_rerun(start_server, open_browser, tmp_path):
    frame = make_clinical_frame(260)
    frame.loc[:4, "age"] = 77
    frame[:200].to_csv(tmp_path / "clinic.csv", index=False)
    newer = frame.drop(columns="cholesterol").assign(weight=frame.cholesterol / 3)
    newer.to_csv(tmp_path / "newer.csv", index=False)
    frame.assign(outcome="no").to_csv(tmp_path / "no_events.csv", index=False)
    (tmp_path / "letter.pdf").write_bytes(b"%PDF-1.7")
    server = start_server()
    app = open_browser(server)
    app.open_path("data")
    app.upload_file(tmp_path / "clinic.csv")
    app.select_option("Outcome", "outcome")
    app.select_option("Which values are the event?", "yes")
    correct_age(app, {"Add missing codes": "77"})  # Without Enter.
    expect_text(app, "5 of 200 values are read as missing")

    app.upload_file(tmp_path / "letter.pdf")
    expect_text(app, "is a PDF document")
    app.click_button("Dismiss")
    expect(app.page.get_by_text("is a PDF document")).to_have_count(0)
    app.upload_file(tmp_path / "no_events.csv")
    expect_text(app, "stays in use")
    app.open_path("data")
    app.select_option("Or open an example", "Hepatitis")
    expect_text(app, "This replaced clinic.csv")
    app.click_button("Undo")
    expect_text(app, SUMMARY)

    app.click_button("Train a model")
    app.select_option("(selector)", "None")
    app.select_option("(classifier)", "Logistic")
    app.train_model()
    [model_path] = server.list_saved_models()
    original = load_model(model_path).spec
    assert "77" in original.read.corrections["age"].missing_codes

    second_tab = AppDriver(app.page.context.new_page(), server.url)
    second_tab.open_path("data")
    second_tab.select_option("Outcome", "smoking")
    second_tab.select_option("Which values are the event?", "current")
    app.start_training()
    expect_text(app, "changed in another tab")
    expect_text(app, "Risk of smoking = current")
    expect(app.page.get_by_role("button", name="Cancel")).to_have_count(0)
    app.navigate_to("Patient")
    expect_text(app, "for a different outcome from the one now chosen")
    second_tab.page.close()
    assert len(server.list_saved_models()) == 1

    server.process.terminate()
    server.process.wait(30)
    server = start_server()
    app = open_browser(server)
    app.open_path("data")
    app.upload_file(tmp_path / "clinic.csv")
    expect_text(app, "You have built a model from this table before")
    app.click_button("Restore its outcome")
    expect_text(app, SUMMARY)

    app.upload_file(tmp_path / "newer.csv")
    expect_text(app, "stays in use")
    app.click_button("Rerun on this table")
    expect_text(app, "No longer in the table: “cholesterol”")
    expect_text(app, "New, and left out: “weight”")
    expect_text(app, "The earlier model is not scored on this table")
    [rerun] = [load_model(path) for path in server.list_saved_models() if path != model_path]
    assert rerun.source.row_count == 260
    assert (rerun.spec.read, rerun.spec.training) == (original.read, original.training)
