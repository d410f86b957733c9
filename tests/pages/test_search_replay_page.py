from pathlib import Path

from streamlit.testing.v1 import AppTest

LIBRARY_DIRECTORY = Path(__file__).parents[1] / "persistence/format_1/release/library"


def show_searches(path):
    from core.persistence.storage import load_model
    from pages.parts.search_replay import show_saved_searches

    show_saved_searches(load_model(path), "search")


def test_released_model_shows_its_best_costs_without_a_replay():
    [path] = LIBRARY_DIRECTORY.glob("heart*.riskmodel")
    page = AppTest.from_function(show_searches, args=(path,), default_timeout=120).run()
    assert not page.exception
    assert [heading.value for heading in page.subheader] == ["The search for predictors"]
    assert "train it again for a replay" in page.caption[0].value
