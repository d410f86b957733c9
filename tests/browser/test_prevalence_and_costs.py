import numpy as np
import pandas as pd
from playwright.sync_api import expect

from core.arrays import expit


def type_value(app, label, text):
    app.page.get_by_role("textbox", name=label).fill(text)
    app.page.keyboard.press("Enter")
    app.wait_until_idle()


def test_case_control_table_with_costs_builds_the_clicked_panel(
    start_server, open_browser, tmp_path
):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 4)).round(2), columns=["a", "b", "c", "scan"])
    is_case = rng.random(400) < expit(1.2 * frame.a + 0.8 * frame.b + 0.9 * frame.scan)
    frame.assign(group=np.where(is_case, "case", "control")).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "costs.csv").write_text("predictor,cost\na,0\nb,7.5\nc,5\nscan,900\n")
    app = open_browser(start_server(), viewport={"width": 1360, "height": 1300})
    page = app.page

    app.open_table(tmp_path / "t.csv", "group", "case")
    expect(page.get_by_text("This looks like a case-control table.")).to_be_visible()
    expect(page.locator(".st-key-train button").first).to_be_disabled()
    app.navigate_to("Data")
    type_value(app, "Prevalence", "600")
    expect(page.get_by_text("0.1% to 99.9%")).to_be_visible()
    type_value(app, "Prevalence", "6,5")
    app.navigate_to("Train")
    expect(page.get_by_text("a prevalence of 6.5%")).to_be_visible()

    app.select_option("(classifier)", "Logistic")
    page.get_by_text("Tests to use, and their costs").click()
    app.click_button("Set costs")
    app.upload_file(tmp_path / "costs.csv")
    expect(page.get_by_role("dialog").locator("td", has_text="900")).to_be_attached()
    app.click_button("Use these costs")
    type_value(app, "Tests may cost at most", "905")
    app.train_model()
    app.click_button("See the results")
    expect(page.get_by_text("a population in which 6.5% have the event")).to_be_visible()
    expect(page.get_by_text("per patient, within the limit of 905")).to_be_visible()

    page.get_by_role("tab", name="Fewer tests").click()
    app.wait_until_idle()
    page.locator(".st-key-results_panels .trace").last.locator(".point").first.click(force=True)
    expect(page.get_by_text("uses 1 of 4 predictors. Its tests cost 0 per")).to_be_visible()
    app.click_button("See the results")
    expect(page.get_by_text("The cost of this panel (up to 0) was picked")).to_be_visible()
