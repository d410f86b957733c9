from playwright.sync_api import expect


def test_upload_is_audited_and_event_is_not_inferred(app, real_data, tmp_path):
    app.open_path("data")
    app.upload_file(real_data / "wild/heart_failure_clinical_records.csv")
    app.select_option("Outcome", "y")
    expect(app.page.get_by_text("It looks like a follow-up time")).to_be_visible()
    expect(app.page.get_by_role("button", name="Train a model")).to_have_count(0)
    app.select_option("Which values are the event?", "1 ·")
    expect(app.page.get_by_text("choose from 11 predictors")).to_be_visible()
    app.select_option("Role of time", "Predictor")
    expect(app.page.get_by_text("choose from 12 predictors")).to_be_visible()

    (tmp_path / "scan.csv").write_bytes(b"%PDF-1.7")
    app.upload_file(tmp_path / "scan.csv")
    expect(app.page.get_by_text("is a PDF document")).to_be_visible()
    app.open_path("data")
    expect(app.page.get_by_text("choose from 12 predictors")).to_be_visible()
