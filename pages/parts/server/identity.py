"""Identify the client as the local owner, an authenticated user or a guest."""

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import streamlit as st

from pages.parts.server import launch_token, streamlit_compat

CLIENT_COOKIE = "riskswarm_visit"
_LOOPBACK_HOSTS = {"localhost", "127.0.0.1", "::1"}
_revoked_login_ids: set[str | None] = set()


@dataclass(frozen=True)
class ClientIdentity:
    kind: Literal["local", "user", "guest"]
    key: str  # Workspace key: a digest of the account or browser token.


def has_invalid_secrets() -> bool:
    """Streamlit treats an invalid secrets file as absent, which would disable sign-in."""
    file_exists = any(Path(path).is_file() for path in st.get_option("secrets.files"))
    return file_exists and not st.secrets.load_if_toml_exists()


def requires_sign_in() -> bool:
    return st.secrets.load_if_toml_exists() and "auth" in st.secrets


def is_authorized() -> bool:
    if has_invalid_secrets():
        return False
    if not requires_sign_in():
        return True
    login_id = get_login_id()
    return login_id is not None and login_id not in _revoked_login_ids


def get_login_id() -> str | None:
    """Identify one sign-in, as opposed to the account. None if the client is not signed in."""
    if not st.user.get("is_logged_in"):
        return None
    return _compute_digest(repr([st.user.get(claim) for claim in ("iss", "sub", "iat", "nonce")]))


def revoke_login(login_id: str | None) -> None:
    """Streamlit's cookie stays valid after sign-out, and a tab can reload before it is deleted."""
    _revoked_login_ids.add(login_id)


def is_shared_server(headers: Mapping[str, str]) -> bool:
    """Whether other computers can reach the server, directly or through a proxy."""
    hosts = st.get_option("server.allowedHosts") or ["*"]
    addresses = {st.get_option("server.address"), *hosts}
    proxied = "X-Forwarded-For" in headers or "Forwarded" in headers
    return proxied or not addresses <= _LOOPBACK_HOSTS


def requires_launch_token(headers: Mapping[str, str]) -> bool:
    """Whether a request with these `headers` would open the local user's library."""
    return not (is_shared_server(headers) or requires_sign_in() or has_invalid_secrets())


def get_client_identity() -> ClientIdentity:
    if requires_sign_in():
        # An email address can be reassigned; the issuer and subject cannot.
        return ClientIdentity("user", _compute_digest(f"{st.user['iss']}\n{st.user['sub']}"))
    return get_browser_identity()


def get_browser_identity() -> ClientIdentity:
    """Computed once per session: `st.context` is empty while the WebSocket is disconnected."""
    if CLIENT_COOKIE not in st.session_state:
        cookies = st.context.cookies
        key = get_browser_key(cookies)
        is_owner = not is_shared_server(st.context.headers) and (
            not streamlit_compat.is_server_process() or launch_token.has_valid_cookie(cookies)
        )
        st.session_state[CLIENT_COOKIE] = ClientIdentity("local" if is_owner else "guest", key)
    browser: ClientIdentity = st.session_state[CLIENT_COOKIE]
    return browser


def get_browser_key(cookies: Mapping[str, str]) -> str:
    """Return a digest of the browser's cookie, or a random key if it has none."""
    cookie = cookies.get(CLIENT_COOKIE)
    return _compute_digest(
        cookie if isinstance(cookie, str) and cookie else secrets.token_urlsafe()
    )


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
