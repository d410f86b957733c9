"""A saved model's searches can be replayed by a server that did not run them."""

from playwright.sync_api import expect

from core.data.cohort import build_cohort
from core.data.examples import load_example
from core.model.study_spec import TrainingSpec
from core.persistence.filesystem import get_library_directory
from core.persistence.library import ModelLibrary
from core.reporting.number_formatting import format_params
from core.study.recipes import build_training_config
from core.study.run import run_cohort_study
from tests.support.studies import SINGLE_PROCESS


def get_best_names(swarm):
    return swarm.locator(".swarm-summary span").inner_text().split("\xa0· ")


def test_saved_searches_can_be_scrubbed_and_replayed(
    start_server, open_browser, tmp_path, monkeypatch
):
    cohort = build_cohort(*load_example("cleveland"))
    config = build_training_config(
        TrainingSpec(selector="sflo", classifier="knn", tuner="pso", budget=60, outer_fold_count=2)
    )
    model = run_cohort_study(cohort, config, execution=SINGLE_PROCESS).model
    monkeypatch.setenv("RISKSWARM_HOME", str(tmp_path / "home"))
    library = ModelLibrary(get_library_directory(None))
    library.select_model(library.add_model(model).id)

    app = open_browser(start_server())
    page, script_errors = app.page, []
    page.on("pageerror", lambda error: script_errors.append(error))
    app.open_path("results")
    page.get_by_role("tab", name="Search").click()
    selection, tuning = page.locator(".swarm").nth(0), page.locator(".swarm").nth(1)
    final_titles = [column.title for column in model.predictors]
    assert get_best_names(selection) == final_titles
    assert ", ".join(get_best_names(tuning)) in format_params(model.development.params)

    selection.get_by_role("combobox").select_option("Fold 1")
    titles = {column.name: column.title for column in cohort.predictors}
    assert get_best_names(selection) == [titles[n] for n in model.development.selected_by_fold[0]]
    expect(page.locator(".js-plotly-plot .nsewdrag:visible")).to_have_count(2)
    selection.get_by_role("slider").fill("1")
    expect(selection).to_contain_text("Best after 24 of 60 candidates")
    expect(selection.locator(".swarm-heading")).to_contain_text(["Group 1", "Group 4"])
    assert 1 <= selection.locator(".swarm-member.moved").count() <= 4
    expect(page.locator(".swarm-cursor")).to_be_visible()
    selection.get_by_role("button", name="Play").click()
    expect(selection.get_by_role("button", name="Replay")).to_be_visible()
    expect(selection).to_contain_text("Best of 60 candidates")

    app.navigate_to("Train")
    page.get_by_text("Replay the search behind").click()
    assert get_best_names(selection) == final_titles
    assert script_errors == []
