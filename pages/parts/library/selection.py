"""The model that each browser tab shows. A tab holds its id; the library holds the model."""

from contextlib import suppress
from dataclasses import dataclass

import streamlit as st

from core.errors import RiskSwarmError
from pages.parts.state import get_tab_state, get_workspace
lazy from core.model import RiskModel
lazy from core.persistence import SHIPPED_MODEL_ID, ModelEdit


@dataclass
class TabSelection:
    model_id: str | None = None  # None until the tab shows a model.


def get_tab_model_id() -> str:
    """Return the id of this tab's model, which is at first the model in use."""
    return get_tab_state(TabSelection).model_id or get_workspace().model_id


def get_tab_model() -> RiskModel:
    """Return the stored version of this tab's model. The tab keeps it until `use_model`."""
    get_tab_state(TabSelection).model_id = model_id = get_tab_model_id()
    return get_workspace().library.open_model(model_id)


def use_model(model_id: str) -> None:
    """Show `model_id` in this tab and in new ones. Raise if it cannot be opened."""
    workspace = get_workspace()
    workspace.library.open_model(model_id)
    workspace.select_model(model_id)
    get_tab_state(TabSelection).model_id = model_id


def reset_tab_model() -> None:
    """Make the next `get_tab_model` return the model that is then in use."""
    get_tab_state(TabSelection).model_id = None


def delete_model(model_id: str) -> None:
    """Delete the model. If it was in use, use another selected one, or the shipped one."""
    workspace = get_workspace()
    workspace.library.delete_model(model_id)
    selected_ids = [get_tab_model_id(), workspace.model_id, workspace.library.get_selected_id()]
    if model_id in selected_ids:
        for candidate_id in [*selected_ids, SHIPPED_MODEL_ID]:
            with suppress(RiskSwarmError):
                use_model(candidate_id)
                return


def edit_model(model_id: str, edit: ModelEdit) -> None:
    """Apply `edit` to the stored model. If that makes a copy of the shipped model, use the copy."""
    edited = get_workspace().library.update_model(model_id, edit)
    if edited.id != model_id:
        use_model(edited.id)
        st.toast("The example model stays as it is. Your change is saved in a copy, now in use.")
