"""IDAT Lab's router. Start it with ``idatlab`` or ``streamlit run app.py``.

Streamlit executes ``main`` again after every click, which is called a *rerun*. (A *run* is a background job and its
stored results.) ``main`` draws what all pages share, and between those parts it executes the chosen page's script
from pages/.
"""

import streamlit as st
from starlette.middleware import Middleware

from core.support.files import ROOT
from pages.widgets import serving
from pages.widgets.shell import datasets, lessons, links, memory
from pages.widgets.shell.display import load_assets, page_path
from pages.widgets.shell.messages import show_unexpected_error
from pages.widgets.shell.status import show_status

# Each page's title and its path in the URL, by the name of its script. The empty path is the front page.
PAGES = {
    "home": ("Home", ""),
    "data": ("Data", "data"),
    "train": ("Train", "train"),
    "inspection": ("Inspect", "inspect"),
    "sweeps": ("Sweeps", "sweeps"),
    "plan": ("Plan", "plan"),
    "in_context": ("In-context regression", "in-context"),
}


def main() -> None:
    """Draw the menu, the status line, the card of any open lesson, and the chosen page."""
    st.set_page_config(page_title="IDAT Lab", page_icon=str(ROOT / "assets/favicon.svg"), layout="wide")
    load_assets()
    page = st.navigation(_menu(), position="top")
    memory.synchronise()  # after a refresh, this brings back the visitor's choices
    memory.note_page(page.title)
    lessons.switch_page_if_asked()

    status_area = st.container(key="status")
    with st.container():
        lesson_buttons = lessons.show_card()
    with links.followed():
        datasets.follow_link()
        page.run()

    # The status line is at the top but is filled last, since the page may have changed the cohort or the run.
    names_by_title = {title: name for name, (title, _) in PAGES.items()}
    with status_area:
        show_status(names_by_title[page.title], lesson_buttons)
    memory.synchronise()  # and this records what the page has changed


def _menu() -> list[st.Page]:
    pages = []
    for name, (title, url_path) in PAGES.items():
        if url_path:
            pages.append(st.Page(page_path(name), title=title, url_path=url_path))
        else:
            pages.append(st.Page(page_path(name), title=title, default=True))
    return pages


# With a folder called pages/, Streamlit would skip a plain script if the first request after starting were for one of
# those pages. It never skips an st.App.
app = st.App(
    main,
    lifespan=serving.lifespan,
    middleware=[Middleware(memory.VisitorCookie)],
    on_script_error=show_unexpected_error,
)
