"""ASGI middleware: access control, sign-in failures and the browser cookie."""

import secrets
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from pages.parts.server import identity, launch_token, sessions, streamlit_compat

_ASSET_DIRECTORY = Path(__file__).parents[1] / "assets"
SIGN_IN_ERROR_PARAMETER = "sign_in_error"
_NO_STORE = {"Cache-Control": "no-store"}


def get_route_path(route: str = "") -> str:
    return str(PurePosixPath("/", st.get_option("server.baseUrlPath"), route))


def _is_cross_origin(headers: Headers, is_local: bool) -> bool:
    """Cookies ignore the port, so a page on another local port sends ours with its requests."""
    if "origin" in headers:
        origin, host = urlsplit(headers["origin"]).netloc, headers.get("host")
        # Some proxies drop the port from the Host header.
        return origin != host and (is_local or origin.rpartition(":")[0] != host)
    # Scripts, images and frames are requested without an Origin header.
    is_embedded = headers.get("sec-fetch-dest") != "document"
    return is_local and is_embedded and headers.get("sec-fetch-site") in ("same-site", "cross-site")


def _make_denial(connection: HTTPConnection, http_response: Response) -> ASGIApp:
    return WebSocketClose(1008) if connection.scope["type"] == "websocket" else http_response


def _render_locked_page() -> Response:
    page, logo = (
        (_ASSET_DIRECTORY / name).read_text(encoding="utf-8")
        for name in ("locked.html", "mark.svg")
    )
    return HTMLResponse(page.replace("<!-- logo -->", logo), 403, _NO_STORE)


def _exchange_token(connection: HTTPConnection) -> Response:
    """Redirect to the same address without the token, and set the cookie if the token is valid."""
    response = RedirectResponse(connection.url.remove_query_params("token"), 303, _NO_STORE)
    if launch_token.is_valid_token(connection.query_params["token"]):
        launch_token.set_cookie(response, secure=connection.url.is_secure)
    return response


def _intercept_request(connection: HTTPConnection) -> ASGIApp | None:
    """Return the response that replaces the app's, or None if the request is allowed."""
    is_local = identity.requires_launch_token(connection.headers)
    path = connection.scope["path"]
    if _is_cross_origin(connection.headers, is_local):
        return _make_denial(connection, HTMLResponse("Cross-origin requests are refused.", 403))
    if is_local:
        if connection.scope["type"] == "http" and "token" in connection.query_params:
            return _exchange_token(connection)
        is_public = path == get_route_path("_stcore/health")
        if not is_public and not launch_token.has_valid_cookie(connection.cookies):
            return _make_denial(connection, _render_locked_page())
    elif path.startswith(f"{get_route_path('media')}/"):
        browser_key = identity.get_browser_key(connection.cookies)
        if not sessions.is_media_owner(browser_key, PurePosixPath(path).name):
            return _make_denial(connection, HTMLResponse("This download has expired.", 404))
    return None


def _add_access_control(app: ASGIApp) -> ASGIApp:
    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        response = (
            None if scope["type"] == "lifespan" else _intercept_request(HTTPConnection(scope))
        )
        await (response or app)(scope, receive, send)

    return handle_request


def _find_sign_in_error(connection: HTTPConnection, response_start: Message) -> str | None:
    """Streamlit returns from a failed sign-in without a message, or with a bare error page."""
    if connection.scope["path"] == get_route_path("auth/login"):
        return "unreachable" if response_start["status"] >= 400 else None
    if "error" in connection.query_params:
        return "refused"
    # A provider also returns to the callback after sign-out, without a code.
    is_signed_in = streamlit_compat.sets_login_cookie(Headers(raw=response_start["headers"]))
    return "failed" if "code" in connection.query_params and not is_signed_in else None


def _add_sign_in_errors(app: ASGIApp) -> ASGIApp:
    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") not in (
            get_route_path("auth/login"),
            get_route_path("oauth2callback"),
        ):
            return await app(scope, receive, send)

        async def send_with_error(message: Message) -> None:
            if message["type"] == "http.response.start" and (
                error := _find_sign_in_error(HTTPConnection(scope), message)
            ):
                message["status"] = 303
                location = f"{get_route_path()}?{SIGN_IN_ERROR_PARAMETER}={error}"
                MutableHeaders(scope=message)["Location"] = location
            await send(message)

        return await app(scope, receive, send_with_error)

    return handle_request


def _needs_browser_cookie(connection: HTTPConnection) -> bool:
    is_page = "text/html" in connection.headers.get("accept", "")
    return is_page and identity.CLIENT_COOKIE not in connection.cookies


def _add_browser_cookie(app: ASGIApp) -> ASGIApp:
    """Give each browser a cookie, so that a reload finds its workspace and a copied link cannot."""

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not _needs_browser_cookie(HTTPConnection(scope)):
            return await app(scope, receive, send)

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                secure = "; Secure" if scope["scheme"] == "https" else ""
                cookie = f"{identity.CLIENT_COOKIE}={secrets.token_urlsafe()}; Path=/{secure}"
                headers.append("Set-Cookie", f"{cookie}; HttpOnly; SameSite=Lax")
                headers.update(_NO_STORE)  # A proxy must not serve the cookie to other clients.
            await send(message)

        return await app(scope, receive, send_with_cookie)

    return handle_request


MIDDLEWARE = [
    Middleware(_add_access_control),
    Middleware(_add_sign_in_errors),
    Middleware(_add_browser_cookie),
]
