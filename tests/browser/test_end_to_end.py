"""End-to-end tests from upload to prediction, by mouse and by keyboard."""

import csv
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from core.persistence.storage import load_model

ROOT = Path(__file__).parents[2]
PATIENT = {"age": "67", "pressure": "151", "smoker": "current"}
PATIENT |= {f"marker{index}": "0.4" for index in range(9)}
# Records each distinct frame of the three charts while the Cancel button is visible.
RECORD_CHARTS_JS = """() => {
  window.seen = { convergence: new Set(), roc: new Set() };
  window.swarmFrames = new Set();
  setInterval(() => {
    if (!document.querySelector('.st-key-cancel_train')) return;
    swarmFrames.add(document.querySelector('.swarm-summary')?.textContent);
    for (const [name, drawings] of Object.entries(window.seen)) {
      const lines = document.querySelectorAll(`.st-key-live_${name} .scatterlayer .js-line`);
      if (lines.length > 1) drawings.add([...lines].map(line => line.getAttribute('d')).join());
    }
  }, 50);
}"""


@pytest.fixture
def cohort_file(tmp_path):
    """Mixed types with missing values. Only age, pressure and smoker are informative."""
    rng, row_count = np.random.default_rng(5), 700
    table = pd.DataFrame(
        {
            "age": rng.integers(35, 85, row_count),
            "pressure": rng.normal(135, 18, row_count).round(),
            "smoker": rng.choice(["never", "former", "current"], row_count),
            **{f"marker{index}": rng.normal(size=row_count).round(2) for index in range(9)},
        }
    )
    score = (table.age - 62) / 12 + (table.pressure - 135) / 20 + (table.smoker == "current")
    table["status"] = np.where(score > rng.logistic(size=row_count), "stroke", "well")
    table.loc[rng.random(row_count) < 0.08, "pressure"] = np.nan
    table.to_csv(tmp_path / "clinic.csv", index=False)
    return tmp_path / "clinic.csv"


def predict_with_cli(model_file, directory):
    pd.DataFrame([PATIENT]).to_csv(directory / "patient.csv", index=False)
    command = [sys.executable, "-m", "core", "predict", model_file, directory / "patient.csv"]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=True)
    [row] = csv.DictReader(io.StringIO(output.stdout))
    return float(row["risk"])


def test_training_updates_live_charts_and_app_risk_matches_cli(server, app, cohort_file, tmp_path):
    page, existing_models = app.page, set(server.list_saved_models())
    app.open_table(cohort_file, outcome="status", event="stroke")
    page.evaluate(RECORD_CHARTS_JS)
    app.train_model()
    frame_counts = page.evaluate("[seen.convergence.size, seen.roc.size]")
    assert min(frame_counts) >= 2
    assert page.evaluate("[...swarmFrames].filter(Boolean).length") >= 2

    [model_file] = set(server.list_saved_models()) - existing_models
    model = load_model(model_file)
    assert model.config.recipe == "recommended"
    assert {"age", "pressure", "smoker"} <= {column.name for column in model.predictors}
    # The playback ends on the final model's search.
    expect(page.get_by_role("button", name="Replay", exact=True)).to_be_visible()
    best_names = page.locator(".swarm-summary span").inner_text().split("\xa0· ")
    assert best_names == [column.title for column in model.predictors]
    app.click_button("See the results")
    auc = model.evidence.metrics["auc"].estimate
    expect(page.get_by_test_id("stMetricValue").first).to_have_text(f"{auc:.3f}")

    app.navigate_to("Patient")
    for column in model.predictors:
        if column.kind == "category":
            app.select_option(column.title, PATIENT[column.name])
        else:
            page.get_by_role("textbox", name=column.title).fill(PATIENT[column.name])
            page.keyboard.press("Tab")
            app.wait_until_idle()
    app.click_button("Calculate risk")
    displayed_risk = float(page.locator("[data-risk]").get_attribute("data-risk"))
    assert displayed_risk == pytest.approx(predict_with_cli(model_file, tmp_path), abs=1e-4)


def focus_by_tabbing(app, target):
    expect(target).to_be_visible()
    for _ in range(120):
        app.page.keyboard.press("Tab")
        if target.evaluate("target => target === document.activeElement"):
            return
    pytest.fail(f"Tab never reaches {target}")


def test_the_example_can_be_trained_by_keyboard_alone(app):
    page, keyboard = app.page, app.page.keyboard
    app.open_path()
    for target in (
        page.get_by_role("button", name="Try the heart disease example"),
        page.get_by_role("button", name="Train a model"),
    ):
        focus_by_tabbing(app, target)
        keyboard.press("Enter")
    focus_by_tabbing(app, page.get_by_role("combobox", name="(classifier)"))
    keyboard.press("ControlOrMeta+a")
    keyboard.type("Naive")
    keyboard.press("ArrowDown")
    keyboard.press("Enter")
    app.wait_until_idle()
    for target in (
        page.locator(".st-key-train button"),
        page.get_by_role("button", name="See the results"),
    ):
        focus_by_tabbing(app, target)
        keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Results")
    expect(page.locator(".st-key-lead")).to_contain_text("Naive Bayes")
