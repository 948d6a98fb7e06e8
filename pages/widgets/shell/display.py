"""Charts, links and downloads, alike on every page."""

import mimetypes
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.charts.style import chart_config
from core.export.chart_data import chart_table
from core.support.files import ROOT
from core.support.tables import to_spreadsheet_csv
from core.support.text import for_file_name, for_markdown

from .links import linked_section

_DOWNLOAD = ":material/download:"

Click = dict[str, Any]
"""Plotly's account of a clicked point: ``x``, ``y``, ``point_index`` and more."""


@dataclass
class _EditedTable:
    key: str
    start: np.ndarray
    now: np.ndarray


def load_assets() -> None:
    st.logo(str(ROOT / "assets/logo.svg"), size="large")
    st.html(ROOT / "assets/style.css")
    with st.container(key="script"):
        st.html(f"<script>{(ROOT / 'assets/clicks.js').read_text('utf-8')}</script>", unsafe_allow_javascript=True)


def show_chart(
    figure: go.Figure,
    title: str,
    caption: str = "",
    on_click: Callable[[Click], None] | None = None,
    on_select: Callable[[list[Click]], None] | None = None,
) -> None:
    """``on_select`` gets the points inside a lasso or box."""
    key = f"chart_{for_file_name(title)}"

    def selected() -> None:
        points = st.session_state[key].selection.points
        if on_select:
            on_select(points)
        elif on_click and points:
            on_click(points[0])

    frame = st.container(gap=None, key=f"frame_{key}")
    with frame.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.markdown(f"**{title}**", width="stretch")
        st.button("SVG", f"svg_{key}", icon=_DOWNLOAD, type="tertiary")  # assets/clicks.js answers it
        download_table("CSV", lambda: chart_table(figure), csv_name(title), type="tertiary", key=f"csv_{key}")
    frame.plotly_chart(
        figure,
        config=chart_config(title),
        key=key,
        alt=title,
        on_select=selected if on_click or on_select else "ignore",
        selection_mode=("points", "box", "lasso") if on_select else "points",
    )
    if caption:
        st.caption(for_markdown(caption))


def on_demand(label: str, key: str, parameter: str | None = None) -> DeltaGenerator | None:
    """An expander, or None while it is shut: a browser draws even what is hidden, and the page waits for that.

    With a ``parameter``, links say whether it is open.
    """
    if parameter is not None:
        linked_section(key, parameter)
    section = st.expander(label, key=key, on_change="rerun")
    return section if section.open else None


def edit_numbers(name: str, rows: np.ndarray, columns: Sequence[str], on_change: Callable[[np.ndarray], None]) -> None:
    """A table whose cells can be edited, and whose rows added and deleted. An empty cell is NaN.

    A new table would lose the focus, and whatever is typed next. So it stays, holding its edits to the rows that it
    began with, until ``rows`` are changed by something else.
    """
    table = st.session_state.get(f"table_{name}")
    if table is None or table.key not in st.session_state or not np.array_equal(table.now, rows, equal_nan=True):
        table = st.session_state[f"table_{name}"] = _EditedTable(f"numbers_{uuid.uuid4().hex}", rows, rows)

    def apply() -> None:
        changes, edited = st.session_state[table.key], table.start.copy()
        for row, cells in changes["edited_rows"].items():
            for column, value in cells.items():
                edited[int(row), int(column)] = np.nan if value is None else value
        added = [[cells.get(str(j)) for j in range(len(columns))] for cells in changes["added_rows"]]
        remaining = np.delete(edited, changes["deleted_rows"], axis=0)
        table.now = np.r_[remaining, np.array(added, dtype=float).reshape(-1, len(columns))]
        on_change(table.now)

    labels = {str(j): st.column_config.NumberColumn(column) for j, column in enumerate(columns)}
    frame = pd.DataFrame(table.start, columns=list(labels))
    st.data_editor(frame, key=table.key, on_change=apply, num_rows="dynamic", column_config=labels, height=320)


def show_table(table: pd.DataFrame) -> None:
    """For a few rows of text. Streamlit reads every cell as Markdown, and the headers too."""
    escaped = table.astype(str).map(for_markdown).rename(columns=for_markdown)
    st.table(escaped.set_index(escaped.columns[0]), border="horizontal")


def page_path(page: str) -> Path:
    return ROOT / f"pages/{page}.py"


def link(page: str, label: str, icon: str) -> None:
    st.page_link(page_path(page), label=label, icon=icon)


def download(label: str, content: Callable[[], bytes | str], file: str, help: str | None, **look: Any) -> None:
    """The content is made only when the button is pressed."""
    kind = mimetypes.guess_type(file)[0] or "application/octet-stream"
    st.download_button(label, content, file, kind, icon=_DOWNLOAD, on_click="ignore", help=help, **look)


def download_table(
    label: str, table: Callable[[], pd.DataFrame], file: str, help: str | None = None, **look: Any
) -> None:
    download(label, lambda: to_spreadsheet_csv(table()), file, help, **look)


def csv_name(words: str) -> str:
    """For a download that belongs to no run."""
    return f"{for_file_name(words)}.csv"


def download_model(content: Callable[[], bytes], file: str, help: str) -> None:
    download("Download the model", content, file, help)
