import errno
import os
import time
from copy import replace
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from core import (
    CohortDecisions,
    Correction,
    OutcomeSpec,
    ReadOptions,
    StudySpec,
    TrainingSpec,
    load_model,
    save_model,
)
from core.classifiers import CLASSIFIER_NAMES, get_classifier
from core.cli.parser import main as run_cli
from core.data.cohort import build_cohort
from core.model.config import ClinicalTest
from core.optimizers import OPTIMIZERS
from core.persistence.library import ModelLibrary
from core.study.recipes import RECIPES, build_training_config
from core.study.resolution import build_study_config
from pages.parts import runs, state
from pages.parts.data.editing import update_cohort
from pages.parts.server import sessions
from tests.support.studies import make_clinical_frame

PAGE_PATH = Path(__file__).parents[2] / "pages" / "train.py"


@pytest.fixture(scope="module", autouse=True)
def worker_cleanup():
    yield
    state.close_job_queue()


@pytest.fixture
def page(monkeypatch):
    """The Train page with the heart example open. `page.workspace` is its workspace."""
    monkeypatch.setattr(sessions, "_workspaces", {})
    page = AppTest.from_file(PAGE_PATH, default_timeout=120).run()
    [page.workspace] = sessions._workspaces.values()
    page.workspace.drafts.open_example("cleveland")
    return page.run().run()  # The first run reports the change as another tab's.


@pytest.fixture
def run_calls(monkeypatch):
    """Record the (cohort, config) of each requested run without running it."""
    calls = []

    def record_run(key, function, table, spec, **kwargs):
        cohort = build_cohort(table, spec.to_cohort_spec())
        calls.append((cohort, build_study_config(spec, cohort)))

    monkeypatch.setattr(runs, "start_run", record_run)
    return calls


def click_train(page):
    page.button("train").click().run()
    while any(run.job.is_active for run in page.workspace.runs.values()):
        time.sleep(0.05)
    assert not page.run().exception


def join_text(elements):
    return " ".join(element.value for element in elements).replace("\\", "").replace("\u2060", "")


def test_default_settings_run_recommended_recipe(page, run_calls):
    click_train(page)
    [(cohort, config)] = run_calls
    assert (cohort.table, config) == (
        page.workspace.table,
        build_training_config(TrainingSpec("recommended")),
    )


def test_each_recipe_gives_same_config_as_cli(page, run_calls):
    for name in RECIPES:
        page.radio("train_recipe").set_value(name).run()
        click_train(page)
    assert [config for _, config in run_calls] == [
        build_training_config(TrainingSpec(name)) for name in RECIPES
    ]


def test_recipe_variant_preserves_recipe(page, run_calls):
    page.radio("train_recipe").set_value("hgsapso").run()
    page.pills("train_classifier_variant").set_value("tree").run()
    page.pills("train_tuner_variant").set_value("gsa").run()
    click_train(page)
    assert run_calls[0][1] == build_training_config(
        TrainingSpec("hgsapso", classifier="tree", tuner="gsa")
    )
    assert page.selectbox("train_classifier").value == "tree"


def test_every_selector_and_classifier_shows_its_summary(page):
    for name, optimizer in OPTIMIZERS.items():
        assert optimizer.summary in join_text(
            page.selectbox("train_selector").select(name).run().caption
        )
    for name in CLASSIFIER_NAMES:
        page.selectbox("train_classifier").select(name).run()
        assert get_classifier(name).summary in join_text(page.caption)


def test_surrogate_classifier_is_shown_and_can_be_disabled(page, run_calls):
    page.selectbox("train_classifier").select("cnn").run()
    surrogate = get_classifier("cnn").surrogate_classifier
    assert get_classifier(surrogate).label in join_text(page.caption)
    click_train(page)
    page.toggle("train_skip_surrogate").set_value(True).run()
    click_train(page)
    assert [config.scoring_classifier for _, config in run_calls] == [surrogate, "cnn"]


def test_the_sample_size_verdict_is_shown_before_the_run(page):
    assert join_text(page.warning) == page.workspace.cohort.sample_size.message


def test_settings_persist_on_reload_and_constraints_reset_for_new_table(page):
    page.selectbox("train_classifier").select("knn").run()
    page.multiselect("train_forced_features").select("age").run()
    reloaded = AppTest.from_file(PAGE_PATH, default_timeout=120)
    reloaded.session_state["riskswarm_visit"] = page.session_state["riskswarm_visit"]
    assert reloaded.run().multiselect("train_forced_features").value == ["age"]
    page.workspace.drafts.open_example("hungary")
    assert reloaded.run().multiselect("train_forced_features").value == []
    assert reloaded.selectbox("train_classifier").value == "knn"


def test_conflicting_constraints_are_reported_before_training(page):
    page.multiselect("train_forced_features").set_value(["age", "sex"]).run()
    page.number_input("train_max_features").set_value(1).run()
    assert "at most 1" in join_text(page.error)
    assert page.button("train").disabled
    page.multiselect("train_excluded_features").select("age").run()
    assert page.multiselect("train_forced_features").value == ["sex"]
    assert not page.button("train").disabled


def test_predictor_limit_is_suspended_for_a_recipe_without_selection(page, run_calls):
    page.number_input("train_max_features").set_value(3).run()
    for recipe in ("hgsapso", "recommended"):
        page.radio("train_recipe").set_value(recipe).run()
        assert ("limit of 3 is not used" in join_text(page.caption)) == (recipe == "hgsapso")
        click_train(page)
    assert [config.max_features for _, config in run_calls] == [None, 3]


def test_model_satisfies_forced_excluded_and_max_features(page):
    page.selectbox("train_classifier").select("logistic").run()
    page.multiselect("train_forced_features").select("fbs").run()
    page.multiselect("train_excluded_features").set_value(["ca", "thal"]).run()
    page.number_input("train_max_features").set_value(3).run()
    click_train(page)
    [entry] = page.workspace.library.list_entries()
    final = [column.name for column in entry.record.predictors]
    for selected in [final, *entry.record.development.selected_by_fold]:
        assert "fbs" in selected
        assert not {"ca", "thal"} & set(selected)
        assert len(selected) <= 3


def test_full_disk_is_reported_and_preserves_both_models(page, monkeypatch):
    def raise_enospc(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    page.selectbox("train_classifier").select("naive-bayes").run()
    click_train(page)
    previous_model = page.workspace.open_selected_model()
    page.selectbox("train_classifier").select("logistic").run()
    monkeypatch.setattr(os, "fsync", raise_enospc)
    click_train(page)
    assert "saving it failed" in join_text(page.error)
    assert "No space left" in join_text(page.error)
    assert page.workspace.open_selected_model().config.classifier == "logistic"
    reopened = ModelLibrary(page.workspace.directory)
    assert [reopened.open_model(e.id).id for e in reopened.list_entries()] == [previous_model.id]

    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    page.button("save_again").click().run()
    assert not page.error
    assert len(reopened.list_entries()) == 2


def test_allowed_feature_is_a_candidate_but_not_forced(page, run_calls):
    page.workspace.drafts.open_example("wisconsin")
    draft = page.workspace.drafts.current
    draft.spec = update_cohort(draft.spec, allowed_features=("id",))
    page.run().button("train").click().run()
    [(cohort, config)] = run_calls
    assert "id" in cohort.names
    assert config.forced_features == ()


def test_exported_study_reproduces_an_app_run_on_the_command_line(page, tmp_path):
    table_path, study_path = tmp_path / "clinic.csv", tmp_path / "study.toml"
    app_path, cli_path = tmp_path / "app.riskmodel", tmp_path / "cli.riskmodel"
    frame = make_clinical_frame(150).assign(record_id=range(150))
    frame.to_csv(table_path, index=False)
    drafts = page.workspace.drafts
    options = ReadOptions(corrections={"age": Correction(possible=(None, 75.0), unit="years")})
    drafts.open_file("clinic.csv", table_path.read_bytes(), options)
    drafts.latest.spec = StudySpec(
        outcome=OutcomeSpec("outcome", ("yes",), "relapse"),
        cohort=CohortDecisions(allowed_features=("record_id",)),
        training=TrainingSpec(clinical_tests=(ClinicalTest("Assay", 20.0, ("marker",)),)),
        read=options,
    )
    drafts.promote_pending()
    page.run().selectbox("train_classifier").select("logistic").run()
    page.multiselect("train_forced_features").select("smoking").run()
    page.multiselect("train_excluded_features").select("cholesterol").run()
    for name, value in {"max_features": 3, "budget": 40, "outer_fold_count": 3, "seed": 5}.items():
        page.number_input(f"train_{name}").set_value(value).run()
    click_train(page)
    save_model(page.workspace.open_selected_model(), app_path)

    assert run_cli(["export", str(app_path), "--out", str(study_path)]) == 0
    arguments = ["train", table_path, "--study", study_path, "--jobs", 1, "--out", cli_path]
    assert run_cli(list(map(str, arguments))) == 0
    expected, actual = load_model(app_path), load_model(cli_path)
    assert expected.development.candidates == ["age", "marker", "smoking", "record_id"]
    assert (expected.config.seed, expected.config.outer_fold_count) == (5, 3)
    for name in ("spec", "config", "predictors", "evidence", "thresholds", "cohort"):
        assert getattr(actual, name) == getattr(expected, name)
    assert actual.assess(frame).equals(expected.assess(frame))
    library = page.workspace.library
    cohort = build_cohort(drafts.current.table, actual.spec.to_cohort_spec())
    assert library.record_configuration(cohort, actual.config) == 1


def test_comparison_says_when_the_open_study_has_changed(page):
    compare = AppTest.from_file(PAGE_PATH.with_name("compare.py"), default_timeout=120)
    compare.session_state["riskswarm_visit"] = page.session_state["riskswarm_visit"]
    compare.run().multiselect("compare_selectors").set_value(["none"]).run()
    compare.multiselect("compare_classifiers").set_value(["naive-bayes"]).run()
    compare.button[0].click().run()
    while any(run.job.is_active for run in page.workspace.runs.values()):
        time.sleep(0.05)
    assert compare.run().subheader and "This comparison" not in join_text(compare.markdown)

    drafts = page.workspace.drafts
    drafts.reread_latest(ReadOptions(corrections={"chol": Correction(possible=(None, 400.0))}))
    assert "not built with your current corrections" in join_text(compare.run().markdown)
    drafts.current.spec = replace(drafts.current.spec, outcome=OutcomeSpec("num", ("3", "4")))
    assert "different outcome" in join_text(compare.run().markdown)
    drafts.open_example("hungary")
    assert "not built from your open table" in join_text(compare.run().markdown)
