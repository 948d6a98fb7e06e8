"""Charts, links and downloads, alike on every page."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from core.data.export import to_spreadsheet_csv
from core.files import ROOT
from core.text import for_file_name, for_markdown

Click = dict[str, Any]
"""Plotly's account of a clicked point: ``x``, ``y``, ``point_index`` and more."""


def show_chart(
    figure: go.Figure, title: str, caption: str = "", on_click: Callable[[Click], None] | None = None
) -> None:
    key = f"chart_{for_file_name(title)}"

    def clicked() -> None:
        if on_click and (points := st.session_state[key].selection.points):
            on_click(points[0])

    st.markdown(f"**{title}**")
    config = {
        "displaylogo": False,
        "toImageButtonOptions": {"format": "svg", "filename": for_file_name(title)},
    }
    on_select: Any = clicked if on_click else "ignore"
    st.plotly_chart(figure, config=config, key=key, alt=title, on_select=on_select, selection_mode="points")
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


def download_model(content: Callable[[], bytes], name: str, help: str) -> None:
    st.download_button(
        "Download the model",
        content,
        file_name=f"{for_file_name(name)}.idat",
        mime="application/octet-stream",
        icon=":material/download:",
        on_click="ignore",
        help=help,
    )
