"""Imports heavy modules and starts the worker on background threads."""

import pkgutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import streamlit as st
lazy from threadpoolctl import threadpool_limits

from pages.parts.state import get_job_queue
lazy from core.classifiers import CLASSIFIER_NAMES, get_classifier
lazy from core.data import load_example
lazy from core.persistence import load_shipped_model
lazy from core.reporting import make_overview_blocks, plot_held_out_roc

# Streamlit needs the first two to draw the logo and the icons.
_STARTUP_MODULES = ("numpy", "PIL.Image", "core.jobs.journal")
_RENDER_DELAY_SECONDS = 0.3  # Deferred imports wait this long, so the first page renders first.


def _import_startup_modules() -> None:
    for module in _STARTUP_MODULES:
        import_module(module)
    threadpool_limits(1)  # Spinning threads would take the cores from a run and from the browser.


def _import_deferred_modules() -> None:
    _page_waiting.wait(_RENDER_DELAY_SECONDS)
    get_job_queue()
    for module in pkgutil.walk_packages([str(Path(__file__).parents[1])], "pages.parts."):
        import_module(module.name)

    for name in CLASSIFIER_NAMES:
        get_classifier(name)
    load_example("cleveland")
    # Plotly loads each kind of trace when it is first drawn.
    make_overview_blocks(load_shipped_model().evidence, "")
    plot_held_out_roc([]).to_json()


_startup_thread = threading.Thread(target=_import_startup_modules, daemon=True)
_deferred_thread = threading.Thread(target=_import_deferred_modules, daemon=True)
_page_waiting = threading.Event()
_start_lock = threading.Lock()


def start_imports() -> None:
    """Call it as the server starts: the browser takes longer than this to load its scripts."""
    _start_once(_startup_thread)


def wait_for_startup_imports() -> None:
    # A thread can see a package that another has only half imported, so pages wait.
    if _startup_thread.is_alive():
        _startup_thread.join()


@contextmanager
def defer_imports() -> Iterator[None]:
    with st.empty():
        if _deferred_thread.is_alive():
            _page_waiting.set()
            with st.spinner("Getting ready"):
                _deferred_thread.join()
    try:
        yield
    finally:
        _start_once(_deferred_thread)


def _start_once(thread: threading.Thread) -> None:
    with _start_lock:
        if thread.ident is None:
            thread.start()
