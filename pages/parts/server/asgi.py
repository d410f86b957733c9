"""ASGI additions to Streamlit: the Plotly route and the lifespan hook."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

import streamlit as st
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
lazy from plotly.offline import get_plotlyjs

from core.execution import use_system_allocator
from pages.parts import state
from pages.parts.server import identity, launch_token, preload, sessions, streamlit_compat
from pages.parts.server.middleware import get_route_path


def get_plotly_url() -> str:
    return get_route_path("vendor/plotly.js")


def build_routes() -> list[Route]:
    def serve_plotly(request: Request) -> Response:
        # Compressing it for each browser would take longer than sending it.
        headers = {"Cache-Control": "max-age=3600", "Content-Encoding": "identity"}
        return Response(get_plotlyjs(), media_type="text/javascript", headers=headers)

    return [Route(get_plotly_url(), serve_plotly)]


def _make_launch_url() -> str:
    url = streamlit_compat.get_server_url()
    return f"{url}/?token={launch_token.TOKEN}" if identity.requires_launch_token({}) else url


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    streamlit_compat.disable_ip_lookups()
    streamlit_compat.keep_uploads_in_memory()
    streamlit_compat.redact_error_log()
    # Each of a page's elements passes between threads, and would wait 5 ms behind a busy one.
    sys.setswitchinterval(0.001)
    use_system_allocator()
    preload.start_imports()
    maintenance_task = asyncio.create_task(sessions.maintain_sessions())
    url = _make_launch_url()
    print(f"\n  To open RiskSwarm, paste this address into a browser:\n\n  {url}\n", flush=True)
    is_headless = st.get_option("server.headless")
    try:
        with nullcontext() if is_headless else launch_token.open_in_browser(url):
            yield
    finally:
        maintenance_task.cancel()
        state.close_job_queue()
