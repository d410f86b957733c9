"""The stylesheet's selectors still match the elements that Streamlit renders."""

from pathlib import Path

import streamlit
from playwright.sync_api import expect


def test_stylesheet_reaches_the_page_header_buttons_and_captions(server, open_browser):
    app = open_browser(server, color_scheme="dark", viewport={"width": 1800, "height": 900})
    app.open_path()
    page = app.page
    box = page.locator(".st-key-page").bounding_box()
    assert (box["x"], box["width"]) == ((1800 - 76 * 16) / 2, 76 * 16)
    expect(page.locator("header")).to_have_css("border-bottom-width", "1px")
    button = page.get_by_role("button", name="Try the heart disease example")
    expect(button).to_have_css("background-color", "rgb(15, 118, 110)")
    expect(page.get_by_test_id("stCaptionContainer").first).to_have_css("opacity", "0.78")
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator(".st-key-page")).to_have_css("width", "358px")


def test_streamlit_still_has_the_status_widget_whose_stop_button_is_hidden():
    scripts = Path(streamlit.__file__).parent.glob("static/**/*.js")
    assert any(b"stStatusWidget" in script.read_bytes() for script in scripts)
