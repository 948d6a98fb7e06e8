"""Charts, links and downloads, alike on every page."""

from collections.abc import Callable

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from core.data.export import to_spreadsheet_csv
from core.files import ROOT
from core.text import for_file_name, for_markdown


def show_chart(figure: go.Figure, title: str, caption: str = "") -> None:
    st.markdown(f"**{title}**")
    config = {
        "displaylogo": False,
        "toImageButtonOptions": {"format": "svg", "filename": for_file_name(title)},
    }
    st.plotly_chart(figure, config=config, key=f"chart_{for_file_name(title)}", alt=title)
    if caption:
        st.caption(for_markdown(caption))


def link(page: str, label: str, icon: str) -> None:
    st.page_link(ROOT / f"pages/{page}.py", label=label, icon=icon)


def download_table(label: str, table: Callable[[], pd.DataFrame], name: str, help: str | None = None) -> None:
    """The table is made only when the button is pressed."""
    st.download_button(
        label,
        lambda: to_spreadsheet_csv(table()),
        file_name=f"{for_file_name(name)}.csv",
        mime="text/csv",
        icon=":material/download:",
        on_click="ignore",
        help=help,
    )
