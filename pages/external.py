"""Validate page: external and temporal validation of the active model."""

from functools import partial

import streamlit as st

from core.reporting import escape_markdown
from pages.parts import layout
from pages.parts.external.hold_out import validate_hold_out
from pages.parts.external.result import show_validation
from pages.parts.external.sources import validate_example, validate_upload
from pages.parts.external.state import ValidateState
from pages.parts.external.table import matches_heart_example
from pages.parts.library.selection import get_tab_model
from pages.parts.state import bind_value, get_workspace

model = get_tab_model()
layout.show_heading(
    "Validate in other patients",
    "A model that works where it was built can fail elsewhere. "
    f"Check **{escape_markdown(model.name)}**, unchanged, on patients from another place or time.",
)

sources = {"Upload a cohort": validate_upload, "Hold out sites or dates": validate_hold_out}
if matches_heart_example(model):
    sources = {"The other heart hospitals": validate_example} | sources
state = get_workspace().get_state(ValidateState)
source = state.source if state.source in sources else next(iter(sources))
st.segmented_control(
    "Patients to check it on",
    list(sources),
    required=True,
    **bind_value("external_source", source, partial(setattr, state, "source")),
)
if validation := sources[source](model):
    show_validation(validation)
