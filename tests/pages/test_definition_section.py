"""The Data page's eligibility rules and derived predictors, without a browser."""

import pytest
from streamlit.testing.v1 import AppTest

from core import run_study
from pages.parts.server import sessions
from tests.pages.test_data_page_state import PAGE_PATH, find_by_label
from tests.support.admissions import SPEC, make_admissions
from tests.support.studies import SINGLE_PROCESS, make_table

FRAME = make_admissions(200)


@pytest.fixture
def page(monkeypatch):
    monkeypatch.setattr(sessions, "_workspaces", {})
    page = AppTest.from_file(PAGE_PATH, default_timeout=90).run()
    [page.workspace] = sessions._workspaces.values()
    page.file_uploader[0].set_value(("a.csv", FRAME.to_csv(index=False).encode(), "text/csv")).run()
    page.tab_name = "Derived predictors"
    run_page(page)
    return page


def run_page(page):
    page.session_state["definition"], page.session_state["definition_tabs"] = True, page.tab_name
    assert not page.run().exception


def set_widget(page, kind, label, value):
    find_by_label(getattr(page, kind), label).set_value(value)
    run_page(page)


def click_button(page, label):
    find_by_label(page.button, label).click()
    run_page(page)


def test_pick_lists_add_and_remove_definitions(page):
    draft = page.workspace.drafts.latest
    set_widget(page, "text_input", "Formula", "weight / hieght")
    assert "at character 10" in page.error[0].value

    set_widget(page, "radio", "Kind of predictor", "Merged categories")
    set_widget(page, "selectbox", "Column whose categories to merge", "ward")
    set_widget(page, "multiselect", "Group 1", ["medical", "surgical"])
    set_widget(page, "text_input", "Name", "service")
    click_button(page, "Add the predictor")
    set_widget(page, "radio", "Kind of predictor", "Bands")
    set_widget(page, "selectbox", "Column to divide", "weight")
    set_widget(page, "text_input", "A new band starts at", "90; 62,5")
    set_widget(page, "text_input", "Name", "size")
    click_button(page, "Add the predictor")
    assert [column.categories for column in draft.table.columns[-2:]] == [
        ("medical or surgical", "obstetric"),
        ("Under 62.5", "62.5 to under 90", "90 or over"),
    ]

    page.tab_name = "Who is eligible"
    run_page(page)
    set_widget(page, "selectbox", "Column", "service")
    set_widget(page, "multiselect", "Values", ["medical or surgical"])
    set_widget(page, "checkbox", "Keep patients for whom it is missing", True)
    expected_count = (FRAME.ward != "obstetric").sum()
    assert any(f"{expected_count} of 200 rows" in block.value for block in page.markdown)
    click_button(page, "Add the rule")
    assert len(draft.spec.cohort.eligibility) == 1

    page.tab_name = "Derived predictors"
    run_page(page)
    click_button(page, "Remove")
    assert "Remove it first" in page.error[0].value
    for page.tab_name in ("Who is eligible", "Derived predictors"):
        run_page(page)
        click_button(page, "Remove")
    assert draft.spec.cohort.eligibility == ()
    assert draft.table.names == (*FRAME.columns, "size")


@pytest.mark.parametrize("name", ["batch", "external"])
def test_new_table_is_read_by_its_inputs(monkeypatch, name):
    monkeypatch.setattr(sessions, "_workspaces", {})
    page = AppTest.from_file(PAGE_PATH.with_stem(name), default_timeout=90).run()
    [workspace] = sessions._workspaces.values()
    model = run_study(make_table(FRAME), SPEC, execution=SINGLE_PROCESS).model
    workspace.select_model(workspace.library.add_model(model).id)
    del page.session_state["state_TabSelection"]
    frame = make_admissions(100, seed=1)
    upload = ("new.csv", frame.to_csv(index=False).encode(), "text/csv")
    page.run().file_uploader[0].set_value(upload).run()
    assert not page.exception and not page.error
    if name == "batch":
        assert find_by_label(page.metric, "Given a risk").value == "100 of 100"
        assert page.dataframe[0].value.warnings.str.contains("Not eligible").any()
    else:
        assert any("leaves out" in block.value for block in page.markdown)
