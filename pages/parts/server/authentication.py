"""The sign-in page and the account footer."""

from collections.abc import Mapping

import streamlit as st
from streamlit.errors import StreamlitAuthError

from core.reporting import escape_markdown
from pages.parts import layout
from pages.parts.server.identity import get_client_identity, has_invalid_secrets
from pages.parts.server.middleware import SIGN_IN_ERROR_PARAMETER, get_route_path
from pages.parts.server.sessions import sign_out_browser

_SIGN_IN_ERRORS = {
    "unreachable": (
        "The sign-in service cannot be reached. Try again in a moment; if this continues, tell "
        "whoever runs this server."
    ),
    "refused": (
        "Sign-in was refused or cancelled. Try again, or ask whoever runs this server to give "
        "your account access."
    ),
    "failed": (
        "Sign-in could not be completed. Try again; if this continues, tell whoever runs this "
        "server."
    ),
}


def show_sign_in_page() -> None:
    layout.show_heading("RiskSwarm", "Sign in to reach your own tables, runs and models.")
    if has_invalid_secrets():
        layout.show_error(
            "The server's sign-in settings (secrets.toml) cannot be read, so nobody is admitted. "
            "Ask whoever runs it to correct that file."
        )
        return
    if message := _SIGN_IN_ERRORS.get(st.query_params.get(SIGN_IN_ERROR_PARAMETER, "")):
        layout.show_error(message)
    providers = [
        name
        for name, section in st.secrets.auth.items()
        if isinstance(section, Mapping) and "client_id" in section
    ]
    for provider in providers or [None]:
        label = f"Sign in with {escape_markdown(provider)}" if provider else "Sign in"
        if st.button(label, type="primary", icon=":material/login:"):
            try:
                st.login(provider)
            except StreamlitAuthError:
                layout.show_error(
                    "The server's sign-in settings (secrets.toml) are incomplete. "
                    "Ask whoever runs it to correct that file."
                )


def show_account() -> None:
    kind = get_client_identity().kind
    if kind == "local":
        return
    with st.container(key="account", horizontal=True, vertical_alignment="center"):
        if kind == "guest":
            st.caption(
                "You are a guest on a shared server. Nobody else can see your table or models, and "
                "they are erased when you leave. Export a model from the Library to keep it."
            )
        else:
            name = st.user.get("name") or st.user.get("email") or st.user["sub"]
            st.caption(f"Signed in as {escape_markdown(str(name))}", width="content")
            if st.button("Sign out", type="tertiary", icon=":material/logout:"):
                sign_out_browser(get_route_path())
                st.logout()
                st.stop()
