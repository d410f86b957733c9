"""The Data page's controls, without a browser."""

from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from core.errors import RiskSwarmError
from pages.parts.data.typed_values import parse_typed_number
from pages.parts.server import sessions
from pages.parts.server.identity import CLIENT_COOKIE

PAGE_PATH = Path(__file__).parents[2] / "pages" / "data.py"
ROWS = [
    f"{40 + n % 37};{n % 7 + 1},{n * 37 % 900 + 100};{'yes' if n % 3 else 'no'}" for n in range(60)
]


def find_by_label(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def get_page_text(page):
    assert not page.exception and not page.error
    return " ".join(block.value for block in page.markdown)


def open_tab(page, name):
    page.session_state["data_tabs"] = name
    return page.run()


@pytest.fixture
def page(monkeypatch):
    monkeypatch.setattr(sessions, "_workspaces", {})
    page = AppTest.from_file(PAGE_PATH, default_timeout=90).run()
    [page.workspace] = sessions._workspaces.values()
    data = "\n".join(["age;level;ill", *ROWS, *ROWS]).encode()
    page.file_uploader[0].set_value(("clinic.csv", data, "text/csv")).run()
    find_by_label(page.selectbox, "Outcome").select("ill").run()
    assert "The model will give" not in get_page_text(page)
    return page.multiselect[0].select("yes").run()


def test_correcting_ambiguous_column_makes_it_a_predictor(page):
    assert "choose from 1 predictor." in get_page_text(page)
    open_tab(page, "Correct a column")
    find_by_label(page.selectbox, "Column to correct").select("level")
    open_tab(page, "Correct a column")
    find_by_label(page.selectbox, "Decimal mark").select(",")
    find_by_label(page.button, "Apply").click()
    assert "choose from 2 predictors." in get_page_text(open_tab(page, "Correct a column"))
    assert "Your corrections are in use." in get_page_text(page)


def test_invalid_read_options_leave_table_unchanged(page):
    open_tab(page, "How the file was read").number_input[0].set_value(5000)
    find_by_label(page.button, "Read it again").click()
    assert "The table is unchanged" in open_tab(page, "How the file was read").error[0].value
    assert "40 of 60 rows" in get_page_text(page.run())


def test_table_one_and_the_roles_describe_the_cohort(page):
    assert "With the event (n = 40)" in open_tab(page, "Table 1").dataframe[0].value.columns
    assert find_by_label(page.selectbox, "Role of age").value == "predictor"
    ambiguous = find_by_label(page.selectbox, "Role of level")
    assert ambiguous.value == "unused" and "Predictor" not in ambiguous.options


def test_refused_role_can_be_corrected(page):
    apply_correction(page, "age", {"Add missing codes": "41"})
    find_by_label(page.selectbox, "Role of age").select("frequency").run()
    assert "cannot be the frequency" in page.error[0].value
    find_by_label(page.selectbox, "Role of age").select("later").run()
    assert "No column is left" in page.error[0].value
    find_by_label(page.selectbox, "Role of age").select("predictor").run()
    assert "choose from 1 predictor." in get_page_text(page)


def test_unlabelled_event_prompts_for_label(page):
    page.multiselect[0].set_value(["no"]).run()
    assert "plain name" in page.info[0].value
    assert not page.text_input[0].set_value("recovery").run().info
    assert "**risk of recovery**" in get_page_text(page)


def test_button_removes_duplicate_rows(page):
    assert "You removed them" in get_page_text(
        find_by_label(page.button, "Remove the copies").click().run()
    )


def test_reopening_example_resets_cohort_spec(page):
    page.selectbox("data_example").select("hepatitis").run()
    find_by_label(page.selectbox, "Outcome").select("sex").run()
    page.selectbox("data_example").select("hepatitis").run()
    assert "**risk of death**" in get_page_text(page)


def apply_correction(page, column, entries):
    open_tab(page, "Correct a column")
    find_by_label(page.selectbox, "Column to correct").select(column)
    open_tab(page, "Correct a column")
    for label, text in entries.items():
        find_by_label(page.text_input, label).set_value(text)
    find_by_label(page.button, "Apply").click()
    return open_tab(page, "Correct a column")


def test_limits_accept_a_decimal_comma_and_must_be_in_order(page):
    apply_correction(page, "age", {"Lowest possible": "90", "Highest possible": "80,5"})
    assert "is above its highest" in page.error[0].value
    assert page.workspace.table.options.corrections == {}
    apply_correction(page, "age", {"Lowest possible": "2,5", "Highest possible": "80,5"})
    column = page.workspace.table.get_column("age")
    assert (column.valid_min, column.valid_max) == (2.5, 80.5)


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        (" ", "", None),
        ("-2,5", "", -2.5),
        ("1.234", "", 1.234),
        ("1,234.5", "", 1234.5),
        ("0,125", "", 0.125),
    ],
)
def test_typed_number_is_read_with_either_decimal_mark(text, decimal, expected):
    assert parse_typed_number(text, "Limit", decimal) == expected


@pytest.mark.parametrize(
    ("text", "decimal"), [("1,234", ""), ("1.234", ","), ("<5", ""), ("5 mg", ""), ("nan", "")]
)
def test_ambiguous_typed_number_is_refused(text, decimal):
    with pytest.raises(RiskSwarmError, match="Limit"):
        parse_typed_number(text, "Limit", decimal)


def test_unit_does_not_change_the_kind(page):
    rows = "\n".join(f"{n % 2},{n % 5}" for n in range(40))
    page.file_uploader[0].set_value(("flags.csv", f"flag,grade\n{rows}".encode(), "text/csv")).run()
    apply_correction(page, "flag", {"Unit": "points"})
    column = page.workspace.drafts.latest.table.get_column("flag")
    assert (column.kind, column.unit) == ("category", "points")


def test_open_table_survives_unusable_uploads_and_examples(page):
    apply_correction(page, "age", {"Add missing codes": "41; 42"})
    workspace = page.workspace
    expected = workspace.cohort
    assert expected.table.get_column("age").missing_codes[-2:] == ("41", "42")
    for content in (b"Dear colleague,\nthank you.", b"age,ill\n" + b"50,no\n61,no\n" * 20):
        page.file_uploader[0].set_value(("other.csv", content, "text/csv")).run()
        assert workspace.cohort is expected
    find_by_label(page.selectbox, "Outcome").select("ill").run()
    page.multiselect[0].select("no").run()
    assert page.error and workspace.cohort is expected
    page.selectbox("data_example").select("hepatitis").run()
    assert workspace.cohort.outcome.label == "death"
    page.selectbox("data_example").select("wisconsin").run()
    page.button("undo_table").click().run()
    assert workspace.cohort is expected
    assert find_by_label(page.selectbox, "Outcome").value == "ill"


def test_stale_tab_cannot_change_an_outcome_that_it_has_not_shown(page):
    second_tab = AppTest.from_file(PAGE_PATH, default_timeout=90)
    second_tab.session_state[CLIENT_COOKIE] = page.session_state[CLIENT_COOKIE]
    second_tab.run().multiselect[0].set_value(["no"]).run()
    find_by_label(page.selectbox, "Outcome").select("age").run()
    assert "another tab" in page.warning[0].value
    assert page.multiselect[0].value == ["no"]
    assert page.workspace.cohort.outcome.events == ("no",)
    page.multiselect[0].set_value(["yes"]).run()
    assert not page.warning
    assert second_tab.run().warning and second_tab.multiselect[0].value == ["yes"]
