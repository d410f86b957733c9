"""Every real dataset can be uploaded and enables the Train button."""

from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from core.data.outcome import parse_outcome_column
from core.jobs.queue import JobQueue
from pages.parts import state
from pages.parts.server import sessions
from pages.parts.server.identity import CLIENT_COOKIE
from tests.data.test_real_files import FILES

PAGES_DIRECTORY = Path(__file__).parents[2] / "pages"
# Events and rows after pandas' drop_duplicates, for the files that contain copies.
DISTINCT_COUNTS = {
    "uci/processed.va.data": (148, 199),
    "uci/breast-cancer-wisconsin.data": (238, 691),
    "uci/ilpd.csv": (406, 570),
    "wild/heart_kaggle_303.csv": (138, 302),
    "wild/heart_kaggle_1025.csv": (138, 302),
    "wild/diabetes_data_upload.csv": (173, 251),
}


@pytest.fixture(autouse=True)
def no_worker(monkeypatch):
    """These tests do not train, and worker start-up would occupy a core."""
    monkeypatch.setattr(state, "_queues", [JobQueue()])


def test_no_real_table_is_missing_from_the_list(real_data):
    paths = [*real_data.glob("uci/*"), *real_data.glob("wild/*")]
    assert {path.relative_to(real_data).as_posix() for path in paths} == set(FILES)


@pytest.mark.parametrize("name", FILES)
def test_a_real_table_is_uploaded_and_ready_to_train(real_data, monkeypatch, name):
    outcome, events, row_count, event_count, _ = FILES[name]
    monkeypatch.setattr(sessions, "_workspaces", {})
    page = AppTest.from_file(PAGES_DIRECTORY / "data.py", default_timeout=120).run()
    [workspace] = sessions._workspaces.values()
    path = real_data / name
    page.file_uploader[0].set_value((path.name, path.read_bytes(), "text/plain")).run()
    next(widget for widget in page.selectbox if widget.label == "Outcome").select(outcome).run()
    column, _ = parse_outcome_column(workspace.table, outcome)
    expected = set(events.split())
    selected = [
        value for value in column.categories if expected & {value, column.get_value_label(value)}
    ]
    page.multiselect[0].set_value(selected).run()
    assert not page.exception and not page.error
    distinct_events, distinct_rows = DISTINCT_COUNTS.get(name, (event_count, row_count))
    [summary] = [block.value for block in page.markdown if "The model will give" in block.value]
    assert f"in {distinct_events:,} of {distinct_rows:,} rows" in summary
    assert ("copies counted once" in summary) == (name in DISTINCT_COUNTS)

    client_token = page.session_state[CLIENT_COOKIE]
    page = AppTest.from_file(PAGES_DIRECTORY / "train.py", default_timeout=120)
    page.session_state[CLIENT_COOKIE] = client_token
    page.run()
    assert not page.exception and not page.error
    assert not page.button("train").disabled
    assert (workspace.cohort.row_count, workspace.cohort.event_count) == (row_count, event_count)
