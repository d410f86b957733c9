"""The navigation menu, with pages in workflow order."""

import streamlit as st

_PAGE_TITLES = {
    "home": "Home",
    "data": "Data",
    "train": "Train",
    "results": "Results",
    "compare": "Compare",
    "external": "Validate",
    "patient": "Patient",
    "batch": "Batch",
    "library": "Library",
    "published": "Published methods",
}


def build_menu() -> list[st.Page]:
    # No icons here: Streamlit would fetch a page's icon from Google to use as the favicon.
    return [
        st.Page(f"pages/{name}.py", title=title, default=name == "home")
        for name, title in _PAGE_TITLES.items()
    ]
