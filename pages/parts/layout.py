"""Shared page layout: styles, headings, error display and empty states."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import streamlit as st

from core.jobs import ErrorReport
from core.reporting import escape_markdown

_ASSET_DIRECTORY = Path(__file__).parent / "assets"
_logger = logging.getLogger("riskswarm")


def apply_page_style() -> None:
    logo = (_ASSET_DIRECTORY / "mark.svg").read_text(encoding="utf-8")
    st.set_page_config(page_title="RiskSwarm", page_icon=logo, layout="wide")
    st.logo(logo, size="large")
    st.html(_ASSET_DIRECTORY / "app.css")


def show_heading(title: str, subtitle: str = "") -> None:
    """Show the page's `title` and `subtitle`. Both are Markdown."""
    st.set_page_config(page_title=f"{title} · RiskSwarm" if title != "RiskSwarm" else title)
    st.title(title, anchor=False)
    if subtitle:
        st.container(key="lead").markdown(subtitle)


def show_error(error: object) -> None:
    """Show `error` with Markdown escaped, because it may contain user input."""
    st.error(escape_markdown(str(error)), icon=":material/error:")


@contextmanager
def catch_errors() -> Iterator[None]:
    """Show any exception raised in the block as a message, and suppress it."""
    try:
        yield
    except Exception as error:
        report = ErrorReport.from_exception(error)
        if report.traceback is None:
            show_error(report.message)
        else:
            _logger.error("A page failed.\n%s", report.traceback)
            show_error(
                f"This page met a fault in RiskSwarm ({type(error).__name__}). Nothing saved is "
                "affected. The server's log shows where it happened, without any patient's values."
            )


def show_action_button(label: str, action: Callable[[], None], **button_options: Any) -> None:
    """Show a button whose click calls `action` as bound at render time, not in the next run."""
    st.button(label, on_click=catch_errors()(action), **button_options)


def show_next_button(label: str) -> bool:
    return st.button(label, type="primary", icon=":material/arrow_forward:", icon_position="right")


def link_to_page(page: str, label: str) -> None:
    """Show a primary button that switches to `page`, such as "train"."""
    if show_next_button(label):
        st.switch_page(f"pages/{page}.py")


def show_empty_state(message: str, page: str, label: str) -> NoReturn:
    """Show `message` and a link to the prerequisite `page`, then stop the script."""
    with st.container(border=True):
        st.markdown(message)
        link_to_page(page, label)
    st.stop()
