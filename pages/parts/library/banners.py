"""Banners about the tab's model: it is unavailable or unsaved, or another one is in use."""

import streamlit as st

from core.errors import RiskSwarmError
from core.reporting import escape_markdown
from pages.parts import layout
from pages.parts.library.selection import get_tab_model, get_tab_model_id, use_model
from pages.parts.state import get_workspace
lazy from core.model import RiskModel


def require_tab_model() -> RiskModel:
    """Return the tab's model, or stop the script. Another model is never silently substituted."""
    try:
        return get_tab_model()
    except RiskSwarmError as error:
        layout.show_heading("This model is not available")
        message = f"{escape_markdown(str(error))} It cannot be used or changed."
    return layout.show_empty_state(message, "library", "Choose another model")


def show_model_switch() -> None:
    """Offer the model in use, if this tab shows another."""
    workspace = get_workspace()
    if (model_id := workspace.model_id) == get_tab_model_id():
        return
    try:
        name = escape_markdown(workspace.library.open_model(model_id).name)
    except RiskSwarmError:
        return
    news = "A new model is ready:" if workspace.get_study(model_id) else "Another tab has opened"
    with st.container(key="notice_model", horizontal=True, vertical_alignment="center"):
        st.markdown(f"{news} **{name}**. This tab has kept its model.", width="stretch")
        if st.button("Use it here", key=f"switch_{model_id}", icon=":material/swap_horiz:"):
            use_model(model_id)
            st.rerun()


def show_pending_save(model_id: str) -> None:
    """Offer to repeat a failed save."""
    library = get_workspace().library
    if not library.is_pending(model_id):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning("Saving this model failed. You can use and export it until RiskSwarm is closed.")
        clicked = st.button("Try saving again", key=f"save_{model_id}", icon=":material/save:")
    if clicked:
        with layout.catch_errors():
            library.save_pending(model_id)
            st.rerun()
