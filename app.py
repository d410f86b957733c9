"""RiskSwarm's web app: navigation and start-up. Open it with `python run.py` or `riskswarm`."""

import streamlit as st

from pages.parts import charts, layout
from pages.parts.menu import build_menu
from pages.parts.notices import show_notices
from pages.parts.server import asgi, authentication, preload, sessions
from pages.parts.server.identity import is_authorized
from pages.parts.server.middleware import MIDDLEWARE


def main() -> None:
    preload.wait_for_startup_imports()
    layout.apply_page_style()
    authorized = is_authorized()
    page = st.navigation(build_menu(), position="top" if authorized else "hidden")
    if not authorized:
        authentication.show_sign_in_page()
        return
    sessions.track_uploads()
    body = st.container(key="page")
    # Rendered before the page, which may call st.stop().
    authentication.show_account()
    charts.preload_plotly()
    with body, preload.defer_imports(), layout.catch_errors():
        show_notices(page.url_path)
        page.run()


# With a script path instead of a callable, a direct page URL would bypass authentication.
app = st.App(main, lifespan=asgi.lifespan, routes=asgi.build_routes(), middleware=MIDDLEWARE)

if __name__ == "__main__":
    main()
