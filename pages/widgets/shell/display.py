"""What looks alike on every page: charts with their exports, tables, links between pages, and downloads.

The figures come from core/charts/. This module only puts them on the page.
"""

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

_DOWNLOAD_ICON = ":material/download:"

_CHARTS_ARE_SHORT = "charts_are_short"  # a key of the session's state
_SHORT_HEIGHT = 240
_TALLEST_SHORTENED = 400
"""A taller chart has a row for each of many things, which need their room."""

Click = dict[str, Any]
"""Plotly's description of a clicked point: ``x``, ``y``, ``point_index`` and more."""


# Pages and their sections


def load_assets() -> None:
    """Add the logo, the style sheet and the browser's scripts to the page."""
    st.logo(str(ROOT / "assets/logo.svg"), size="large")
    st.html(ROOT / "assets/style.css")
    script = "".join((ROOT / f"assets/{name}.js").read_text("utf-8") for name in ("clicks", "charts"))
    with st.container(key="script"):
        st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


def page_path(page: str) -> Path:
    """The script of the page that has this name in ``app.PAGES``."""
    return ROOT / f"pages/{page}.py"


def link(page: str, label: str, icon: str) -> None:
    """Draw a link to another of the app's pages."""
    st.page_link(page_path(page), label=label, icon=icon)


def on_demand(label: str, key: str, parameter: str | None = None) -> DeltaGenerator | None:
    """Draw an expander whose content is computed only while it is open. Return it if it is open, and otherwise None.

    The browser draws the content of an ordinary expander even while that is closed, which slows the page. So the
    caller fills this one only if it is returned. Opening or closing it causes a rerun.

    - ``label``: the expander's title.
    - ``key``: its key in the session's state, which holds whether it is open. It must be unique on the page.
    - ``parameter``: the query parameter by which the page's link opens it, or None to leave it out of the link.
    """
    if parameter is not None:
        linked_section(key, parameter)
    section = st.expander(label, key=key, on_change="rerun")
    return section if section.open else None


# Charts


def keep_charts_short(are_short: bool) -> None:
    """Say whether this rerun's charts must leave room for a lesson's card, on a screen 720 pixels high."""
    st.session_state[_CHARTS_ARE_SHORT] = are_short


def _height_of(figure: go.Figure) -> int:
    height = figure.layout.height
    if st.session_state.get(_CHARTS_ARE_SHORT) and height <= _TALLEST_SHORTENED:
        return min(height, _SHORT_HEIGHT)
    return height


def show_chart(
    figure: go.Figure,
    title: str,
    caption: str = "",
    on_click: Callable[[Click], None] | None = None,
    on_select: Callable[[list[Click]], None] | None = None,
) -> None:
    """Draw a figure under its title, with buttons that download it as SVG and its numbers as CSV.

    ``on_click`` gets the point that was clicked, and ``on_select`` the points inside a lasso or box. The title makes
    the chart's key, so no two on a page may be the same.
    """
    key = f"chart_{for_file_name(title)}"

    def pass_on_selection() -> None:
        points = st.session_state[key].selection.points
        if on_select:
            on_select(points)
        elif on_click and points:
            on_click(points[0])

    frame = st.container(gap=None, key=f"frame_{key}")
    with frame.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.markdown(f"**{title}**", width="stretch")
        st.button("SVG", key=f"svg_{key}", icon=_DOWNLOAD_ICON, type="tertiary")  # assets/clicks.js handles the click
        download_table("CSV", lambda: chart_table(figure), csv_name(title), type="tertiary", key=f"csv_{key}")
    frame.plotly_chart(
        figure,
        height=_height_of(figure),
        config=chart_config(title),
        key=key,
        alt=title,
        on_select=pass_on_selection if on_click or on_select else "ignore",
        selection_mode=("points", "box", "lasso") if on_select else "points",
    )
    if caption:
        st.caption(for_markdown(caption))


# Tables


def show_table(table: pd.DataFrame) -> None:
    """Draw a few rows of text, with the first column as their labels."""
    # Streamlit reads every cell as Markdown, and the headers too.
    escaped = table.astype(str).map(for_markdown)
    escaped = escaped.rename(columns=for_markdown)
    st.table(escaped.set_index(escaped.columns[0]), border="horizontal")


@dataclass
class _Editor:
    """An editable table that is on the screen. Streamlit reports its edits as changes to the rows it began with."""

    key: str
    initial_rows: np.ndarray
    edited_rows: np.ndarray

    def shows(self, rows: np.ndarray) -> bool:
        """Whether the table is still on the screen, and holds these rows."""
        return self.key in st.session_state and np.array_equal(self.edited_rows, rows, equal_nan=True)


def edit_numbers(name: str, rows: np.ndarray, columns: Sequence[str], on_change: Callable[[np.ndarray], None]) -> None:
    """Draw a table whose cells can be edited, and whose rows added and deleted. An empty cell is NaN.

    After each edit, ``on_change`` gets all the rows. Replacing the table would lose the keyboard focus, and whatever
    is typed next. So the same table is kept, with its initial rows and its edits, until something else changes
    ``rows``.
    """
    editor = st.session_state.get(f"table_{name}")
    if editor is None or not editor.shows(rows):
        editor = _Editor(key=f"numbers_{uuid.uuid4().hex}", initial_rows=rows, edited_rows=rows)
        st.session_state[f"table_{name}"] = editor

    def pass_on_edits() -> None:
        changes = st.session_state[editor.key]
        editor.edited_rows = _with_changes(editor.initial_rows, changes)
        on_change(editor.edited_rows)

    # The columns are identified by their positions, and the user's names for them are only labels.
    column_config = {str(position): st.column_config.NumberColumn(label) for position, label in enumerate(columns)}
    st.data_editor(
        pd.DataFrame(editor.initial_rows, columns=list(column_config)),
        key=editor.key,
        on_change=pass_on_edits,
        num_rows="dynamic",
        column_config=column_config,
        height=320,
    )


def _with_changes(initial_rows: np.ndarray, changes: dict[str, Any]) -> np.ndarray:
    """The rows after the edits, deletions and additions that ``st.data_editor`` reports."""
    rows = initial_rows.copy()
    for row, cells in changes["edited_rows"].items():
        for column, value in cells.items():
            rows[int(row), int(column)] = np.nan if value is None else value
    rows = np.delete(rows, changes["deleted_rows"], axis=0)

    n_columns = rows.shape[1]
    added_rows = np.empty((len(changes["added_rows"]), n_columns))
    for row, cells in enumerate(changes["added_rows"]):
        added_rows[row] = [cells.get(str(column)) for column in range(n_columns)]  # None becomes NaN
    return np.vstack([rows, added_rows])


# Downloads


def download(label: str, content: Callable[[], bytes | str], file: str, help: str | None, **options: Any) -> None:
    """Draw a button that downloads a file of this name, whose content is made only when the button is pressed.

    The ``options`` go to ``st.download_button``.
    """
    media_type, _ = mimetypes.guess_type(file)
    st.download_button(
        label,
        data=content,
        file_name=file,
        mime=media_type or "application/octet-stream",
        icon=_DOWNLOAD_ICON,
        on_click="ignore",
        help=help,
        **options,
    )


def download_table(
    label: str, table: Callable[[], pd.DataFrame], file: str, help: str | None = None, **options: Any
) -> None:
    """Draw a button that downloads a table as CSV. The table is made only when the button is pressed."""
    download(label, lambda: to_spreadsheet_csv(table()), file, help, **options)


def download_model(content: Callable[[], bytes], file: str, help: str) -> None:
    download("Download the model", content, file, help)


def csv_name(words: str) -> str:
    """A file name made of these words, for a download that belongs to no run."""
    return f"{for_file_name(words)}.csv"
