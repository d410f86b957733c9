"""The pages that use a model: Patient, Batch, Validate and Library."""

import errno
import gc
import os
import weakref
from copy import replace
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from core import OutcomeSpec, StudySpec
from core.errors import RiskSwarmError
from core.persistence.library import SHIPPED_MODEL_ID
from core.persistence.storage import serialize_model
from pages.parts import runs
from pages.parts.data.draft import StudyDraft
from pages.parts.external.state import BatchState
from pages.parts.server import sessions
from pages.parts.server.identity import CLIENT_COOKIE
from tests.support.studies import get_clinical_study, make_clinical_frame, make_table

PAGES_DIRECTORY = Path(__file__).parents[2] / "pages"


@pytest.fixture
def open_page(monkeypatch):
    """Open a page with the test model active. `page.workspace` is its workspace."""

    def run_page(name):
        monkeypatch.setattr(sessions, "_workspaces", {})
        page = AppTest.from_file(PAGES_DIRECTORY / f"{name}.py", default_timeout=120).run()
        assert not page.exception, "The page fails on first launch, with the shipped model."
        [page.workspace] = sessions._workspaces.values()
        if name != "library":
            model = page.workspace.library.add_model(get_clinical_study().model)
            page.workspace.select_model(model.id)
            del page.session_state["state_TabSelection"]
        return page.run()

    return run_page


def find_by_label(widgets, prefix):
    return next(widget for widget in widgets if widget.label.startswith(prefix))


def click_button(page, label):
    find_by_label(page.button, label).click().run()
    assert not page.exception


def shows_risk(page):
    return any("data-risk" in element.proto.body for element in page.get("html"))


def upload_frame(page, frame):
    page.file_uploader[0].set_value(
        ("new.csv", frame.to_csv(index=False).encode(), "text/csv")
    ).run()


def test_form_starts_empty_and_clears_risk_when_inputs_change(open_page):
    page = open_page("patient")
    assert [widget.value for widget in [*page.text_input, *page.selectbox]] == [""] * 4
    find_by_label(page.text_input, "age").set_value("70")
    find_by_label(page.text_input, "marker").set_value("1,5").run()
    assert not shows_risk(page)
    click_button(page, "Calculate risk")
    assert shows_risk(page)
    assert not shows_risk(find_by_label(page.text_input, "age").set_value("40").run())
    click_button(page, "New patient")
    assert [widget.value for widget in page.text_input] == [""] * 3


@pytest.mark.parametrize(("typed", "reason"), [("", "Too little is known"), ("old", "“old”")])
def test_form_reports_why_input_is_rejected(open_page, typed, reason):
    page = open_page("patient")
    find_by_label(page.text_input, "age").set_value(typed)
    click_button(page, "Calculate risk")
    assert reason in [*page.error, *page.info][0].value
    assert not shows_risk(page)


def test_batch_supports_column_mapping_and_unit_conversion(open_page):
    page, frame = open_page("batch"), make_clinical_frame(80, seed=1)
    upload_frame(
        page, frame.assign(cholesterol=frame.cholesterol / 38.67).rename(columns={"age": "Alter"})
    )
    assert not page.dataframe
    find_by_label(page.selectbox, "**age").select("Alter").run()
    find_by_label(page.selectbox, "Unit of cholesterol").select("mmol/L").run()
    assert not page.warning
    expected = 100 * get_clinical_study().model.risk(frame)
    assert page.dataframe[0].value.risk.to_numpy() == pytest.approx(expected)


def test_batch_reuses_confirmed_matches_unless_the_next_table_contradicts_them(open_page):
    page, frame = open_page("batch"), make_clinical_frame(80, seed=1)
    abbreviated = frame.assign(smoking=frame.smoking.str[:3])
    converted = abbreviated.assign(cholesterol=frame.cholesterol / 38.67)
    upload_frame(page, converted)
    find_by_label(page.selectbox, "Unit of cholesterol").select("mmol/L").run()
    assert not page.dataframe
    click_button(page, "Confirm the matches")
    expected = 100 * get_clinical_study().model.risk(frame)
    assert page.dataframe[0].value.risk.to_numpy() == pytest.approx(expected)
    upload_frame(page, converted[:2])
    assert page.dataframe[0].value.risk.to_numpy() == pytest.approx(expected[:2])
    upload_frame(page, abbreviated[:2])
    assert not page.dataframe
    assert "last time" in page.info[0].value


def test_form_withholds_the_risk_until_a_doubtful_unit_is_stated(open_page):
    page = open_page("patient")
    find_by_label(page.text_input, "age").set_value("70")
    find_by_label(page.text_input, "cholesterol").set_value("5,5")
    click_button(page, "Calculate risk")
    assert not shows_risk(page)
    find_by_label(page.selectbox, "Unit of cholesterol").select("mmol/L").run()
    [expected] = get_clinical_study().model.risk({"age": 70, "cholesterol": 5.5 * 38.67})
    assert any(f'data-risk="{expected:.6f}' in html.proto.body for html in page.get("html"))
    click_button(page, "New patient")
    assert find_by_label(page.text_input, "cholesterol").label == "cholesterol"
    page.toggle[0].set_value(True).run()
    assert find_by_label(page.selectbox, "Unit of marker").value == "same"


def test_unknown_outcome_codes_require_explicit_event_selection(open_page):
    page, frame = open_page("external"), make_clinical_frame(200, seed=1)
    upload_frame(page, frame.assign(outcome=frame.outcome.map({"yes": "dead", "no": "alive"})))
    assert not page.metric
    find_by_label(page.multiselect, "Values that mean").select("dead").run()
    assert float(find_by_label(page.metric, "AUC").value.replace("\\", "")) > 0.7


def test_development_cohort_excludes_held_out_site(open_page, monkeypatch):
    page, run_calls = open_page("external"), []
    monkeypatch.setattr(
        runs, "start_run", lambda name, function, *args, **kwargs: run_calls.append(args)
    )
    monkeypatch.setattr("pages.parts.training.estimate_run_seconds", lambda cohort, config: 1.0)
    table = make_table(make_clinical_frame().assign(site=["A", "B"] * 200))
    spec = StudySpec(outcome=OutcomeSpec("outcome", ("yes",)))
    page.workspace.drafts.open_draft(StudyDraft(table.name, table=table, spec=spec))
    page.segmented_control[0].set_value("Hold out sites or dates").run()
    find_by_label(page.selectbox, "Column").select("site").run()
    find_by_label(page.multiselect, "Hold out").select("B").run()
    click_button(page, "Build and check")
    [(split, _)] = run_calls
    assert set(split.development.table.raw_cells.site) == {"A"}


def test_library_imports_once_compares_models_and_rejects_corrupt_file(open_page):
    page = open_page("library")
    for classifier in ("logistic", "knn"):
        content = serialize_model(replace(get_clinical_study(classifier).model, name=classifier))
        page.file_uploader[0].set_value(("m.riskmodel", content, "application/zip")).run()
    entries = page.run().workspace.library.list_entries()
    assert len(entries) == 2
    assert sum("patients’ rows" in text.value for text in page.markdown) == 1
    page.multiselect[0].set_value([entry.id for entry in entries]).run()
    [table] = [html.proto.body for html in page.get("html") if "<table" in html.proto.body]
    assert table.count('scope="col"') == 3
    page.file_uploader[0].set_value(("m.riskmodel", content[:999], "application/zip")).run()
    assert "damaged" in page.error[0].value
    assert len(page.workspace.library.list_entries()) == 2


def test_validate_keeps_outcome_matches_and_units_in_a_new_session(open_page):
    page, frame = open_page("external"), make_clinical_frame(200, seed=1)
    frame = frame.assign(
        cholesterol=frame.cholesterol / 38.67,
        outcome=frame.outcome.map({"yes": "dead", "no": "ok"}),
    )
    upload_frame(page, frame.rename(columns={"age": "Alter", "outcome": "Status"}))
    find_by_label(page.selectbox, "Outcome").select("Status").run()
    find_by_label(page.multiselect, "Values that mean").select("dead").run()
    find_by_label(page.selectbox, "**age").select("Alter").run()
    find_by_label(page.selectbox, "Unit of cholesterol").select("mmol/L").run()
    reloaded = AppTest.from_file(PAGES_DIRECTORY / "external.py", default_timeout=120)
    reloaded.session_state[CLIENT_COOKIE] = page.session_state[CLIENT_COOKIE]
    assert not reloaded.run().warning
    assert [m.value for m in reloaded.metric] == [m.value for m in page.metric] != []


def test_unreadable_file_keeps_the_table_and_removal_releases_it(open_page):
    page = open_page("batch")
    upload_frame(page, make_clinical_frame(80, seed=1))
    table = weakref.ref(page.workspace.get_state(BatchState).upload.table.value)
    page.file_uploader[0].set_value(("empty.csv", b"\n", "text/csv")).run()
    assert page.error
    assert len(page.dataframe[0].value) == 80
    click_button(page, "Remove the table")
    gc.collect()
    assert not page.dataframe
    assert table() is None


@pytest.mark.parametrize("tab_shows_deleted_model", [True, False])
def test_deleting_the_model_in_use_selects_a_remaining_one(open_page, tab_shows_deleted_model):
    def run_delete(model_id):
        from pages.parts.library.selection import delete_model

        delete_model(model_id)

    page = open_page("batch")
    library, tab_selection = page.workspace.library, page.session_state["state_TabSelection"]
    expected_id = deleted_id = tab_selection.model_id
    if tab_shows_deleted_model:
        expected_id = SHIPPED_MODEL_ID
    else:
        deleted_id = library.import_file(library.export_model(expected_id)).id
        page.workspace.select_model(deleted_id)
    script = AppTest.from_function(run_delete, args=(deleted_id,))
    script.session_state[CLIENT_COOKIE] = page.session_state[CLIENT_COOKIE]
    script.session_state["state_TabSelection"] = tab_selection
    assert not script.run().exception
    assert {tab_selection.model_id, page.workspace.model_id, library.get_selected_id()} == {
        expected_id
    }


def test_library_offers_to_repeat_a_failed_save(open_page, monkeypatch):
    def raise_enospc(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    page, study = open_page("library"), get_clinical_study()
    with monkeypatch.context() as patch, pytest.raises(RiskSwarmError, match="No space left"):
        patch.setattr(os, "fsync", raise_enospc)
        page.workspace.library.save_run(study.model, study.cohort)
    assert "Saving this model failed" in page.run().warning[0].value
    click_button(page, "Try saving again")
    assert not page.warning
    assert (page.workspace.directory / f"{study.model.id}.riskmodel").exists()
