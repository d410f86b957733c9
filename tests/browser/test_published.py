import re

from playwright.sync_api import expect

from core.replication.papers import PAPERS
from core.replication.results import load_replication
from core.reporting.number_formatting import format_estimate_with_interval
from core.reporting.renderers.replication_markdown import format_points
from core.study.recipes import RECIPES


def compile_cell_pattern(text):
    """Match `text` in a table cell, where a word joiner (U+2060) follows punctuation."""
    return re.compile("\u2060?".join(map(re.escape, text)))


def test_the_page_shows_the_stored_table_its_command_and_labelled_demonstrations(app):
    stored, page = load_replication(), app.page
    app.open_path("published")
    expect(page.get_by_text(stored.command, exact=True)).to_be_visible()
    expect(page.get_by_text("Demonstration", exact=True)).to_have_count(4)
    page.get_by_text("Indian liver disease", exact=True).click()
    liver = next(result for result in stored.results if result.dataset == "liver")
    row = page.get_by_role("row").filter(has_text=compile_cell_pattern(liver.variant))
    expect(row).to_contain_text(
        compile_cell_pattern(format_estimate_with_interval(liver.nested.accuracy, format_points))
    )
    assert not app.get_external_requests()


def test_recipe_button_opens_train_page_with_recipe_selected(app):
    recipe = "fshdl-hddc"
    app.open_example()
    app.open_path("published")
    app.page.get_by_role("tab", name=PAPERS[recipe].short_name).click()
    app.click_button("Use this recipe on my data")
    expect(app.page.get_by_text(RECIPES[recipe].summary)).to_be_visible()
