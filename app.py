"""IDAT Lab's router. Start it with ``idatlab`` or ``streamlit run app.py``."""

import streamlit as st
from starlette.middleware import Middleware

from core.files import ROOT
from pages.widgets import memory
from pages.widgets.messages import show_unexpected_error


def main() -> None:
    st.set_page_config(page_title="IDAT Lab", page_icon=str(ROOT / "assets/favicon.svg"), layout="wide")
    st.logo(str(ROOT / "assets/logo.svg"), size="large")
    pages = [
        st.Page(ROOT / "pages/home.py", title="Home", default=True),
        st.Page(ROOT / "pages/data.py", title="Data", url_path="data"),
        st.Page(ROOT / "pages/train.py", title="Train", url_path="train"),
        st.Page(ROOT / "pages/inspection.py", title="Inspect", url_path="inspect"),
        st.Page(ROOT / "pages/sweeps.py", title="Sweeps", url_path="sweeps"),
        st.Page(ROOT / "pages/in_context.py", title="In-context regression", url_path="in-context"),
    ]
    page = st.navigation(pages, position="top")
    memory.synchronise()
    page.run()
    memory.synchronise()


# With a folder called pages/, a plain script would be skipped on a cold deep link; st.App is not.
app = st.App(main, middleware=[Middleware(memory.VisitorCookie)], on_script_error=show_unexpected_error)
