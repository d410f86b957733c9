"""Library page: list, import and compare saved models."""

from contextlib import suppress

import streamlit as st

from core.errors import RiskSwarmError
from core.reporting import escape_markdown
from pages.parts import layout
from pages.parts.library.cards import (
    LibraryState,
    show_corrupt_card,
    show_heart_model_card,
    show_model_card,
)
from pages.parts.library.comparison import show_comparison
from pages.parts.library.selection import get_tab_model_id
from pages.parts.state import get_tab_state, get_workspace

PAGE_SIZE = 10

workspace, state = get_workspace(), get_tab_state(LibraryState)
retention = "until you leave" if workspace.client.kind == "guest" else "after RiskSwarm is closed"
layout.show_heading("Model library", f"Every finished run is here, and stays here {retention}.")
with suppress(RiskSwarmError):
    name = workspace.library.open_model(get_tab_model_id()).name
    st.markdown(f"In use on the other pages: **{escape_markdown(name)}**")

with st.expander("Import a model file", icon=":material/upload:"), layout.catch_errors():
    if upload := st.file_uploader(
        "A .riskmodel file", type="riskmodel", key=f"import_{state.import_count}"
    ):
        imported = workspace.library.import_file(upload.getvalue())
        st.toast(f"Imported {escape_markdown(imported.name)}.")
        state.import_count += 1
        st.rerun()

entries = workspace.library.list_entries()
records = {entry.id: entry.record for entry in entries if entry.record}
if len(records) > 1:
    show_comparison(records)

visible_count = state.page_count * PAGE_SIZE
for entry in entries[:visible_count]:
    if entry.record:
        show_model_card(entry.id, entry.record)
    else:
        show_corrupt_card(entry)
if len(entries) > visible_count and st.button(f"Show more ({len(entries) - visible_count} older)"):
    state.page_count += 1
    st.rerun()
show_heart_model_card()
