"""Edits to the drafts, which all of a client's tabs share. A tab only edits what it has shown."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import replace
from typing import Any

import streamlit as st

from core.model import StudySpec
from pages.parts.data.draft import DraftState
from pages.parts.state import bind_value, get_workspace

_SNAPSHOT_KEY = "tab_draft_snapshot"


def check_other_tabs() -> bool:
    """Warn, and return True, if another tab has changed the drafts since this one showed them."""
    is_stale = _is_tab_stale()
    st.session_state[_SNAPSHOT_KEY] = _take_snapshot()
    with st.container():  # Always present, so that the elements below keep their positions.
        if is_stale:
            st.warning(
                "The table, its outcome or its settings were changed in another tab. This page "
                "now shows them as they are: check them, then repeat your last step if you "
                "still want it.",
                icon=":material/tab_duplicate:",
            )
    return is_stale


@contextmanager
def edit_drafts() -> Iterator[DraftState]:
    """Yield the drafts, and record that this tab has seen the changes made in the block."""
    was_stale = _is_tab_stale()
    try:
        yield get_workspace().drafts
    finally:
        if not was_stale:
            st.session_state[_SNAPSHOT_KEY] = _take_snapshot()


def edit_spec(edit: Callable[[StudySpec], StudySpec], *, latest: bool = False) -> None:
    """Edit the current draft, or the `latest` one. A stale tab's edit is discarded."""
    if not _is_tab_stale():
        with edit_drafts() as drafts:
            draft = drafts.latest if latest else drafts.current
            draft.spec = edit(draft.spec)


def undo_replacement() -> None:
    if not _is_tab_stale():
        with edit_drafts() as drafts:
            drafts.undo_replacement()


def open_example(key: str) -> None:
    with edit_drafts() as drafts:
        drafts.open_example(key)


def bind_spec_widget(
    key: str, value: object, edit: Callable[[StudySpec, Any], StudySpec], *, latest: bool = False
) -> dict[str, Any]:
    """Return widget kwargs that show `value`, and apply `edit(spec, new_value)` on a change."""
    return bind_value(
        key, value, lambda new_value: edit_spec(lambda spec: edit(spec, new_value), latest=latest)
    )


def update_cohort(spec: StudySpec, **changes: Any) -> StudySpec:
    return replace(spec, cohort=replace(spec.cohort, **changes))


def update_training(spec: StudySpec, **changes: Any) -> StudySpec:
    return replace(spec, training=replace(spec.training, **changes))


def remove_overrides(spec: StudySpec, names: Iterable[str]) -> StudySpec:
    """Stop allowing and forcing `names`."""
    removed, cohort = set(names), spec.cohort
    return update_cohort(
        spec,
        allowed_features=tuple(name for name in cohort.allowed_features if name not in removed),
        forced_features=tuple(name for name in cohort.forced_features if name not in removed),
    )


def set_excluded_features(spec: StudySpec, names: list[str]) -> StudySpec:
    return update_cohort(remove_overrides(spec, names), excluded_features=tuple(names))


def _is_tab_stale() -> bool:
    return st.session_state.get(_SNAPSHOT_KEY) not in (None, _take_snapshot())


def _take_snapshot() -> list[tuple[str, StudySpec]]:
    drafts = get_workspace().drafts
    return [(draft.widget_key, draft.spec) for draft in (drafts.current, drafts.pending) if draft]
