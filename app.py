"""IDAT Lab's router. Start it with ``idatlab`` or ``streamlit run app.py``."""

import streamlit as st
from starlette.middleware import Middleware

from core.support.files import ROOT
from pages.widgets import serving
from pages.widgets.shell import datasets, lessons, links, memory
from pages.widgets.shell.display import load_assets, page_path
from pages.widgets.shell.messages import show_unexpected_error
from pages.widgets.shell.status import show_status

PAGES = {
    "home": ("Home", ""),
    "data": ("Data", "data"),
    "train": ("Train", "train"),
    "inspection": ("Inspect", "inspect"),
    "sweeps": ("Sweeps", "sweeps"),
    "in_context": ("In-context regression", "in-context"),
}


def main() -> None:
    st.set_page_config(page_title="IDAT Lab", page_icon=str(ROOT / "assets/favicon.svg"), layout="wide")
    load_assets()
    pages = [
        st.Page(page_path(name), title=title, url_path=path or None, default=not path)
        for name, (title, path) in PAGES.items()
    ]
    page = st.navigation(pages, position="top")
    memory.synchronise()
    lessons.move()
    status = st.container(key="status")
    with st.container():
        lessons.show_card()
    with links.followed():
        datasets.follow_link()
        page.run()
    with status:  # last, since the page may have changed the cohort or the run
        show_status(next(name for name, (title, _) in PAGES.items() if title == page.title))
    memory.synchronise()


# With a folder called pages/, a plain script would be skipped on a cold deep link; st.App is not.
app = st.App(
    main,
    lifespan=serving.lifespan,
    middleware=[Middleware(memory.VisitorCookie)],
    on_script_error=show_unexpected_error,
)
