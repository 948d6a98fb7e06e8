"""The editable table that gives a time to each visit's label, or to each header of a wide file.

Its edits go to the reading option *Times of labels*, from which the file is then read again.
"""

import uuid
from dataclasses import dataclass, field

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.cohort.recipe import Columns
from core.reading.option_table import OPTIONS
from core.reading.options import as_label_times
from core.reading.table import Table
from core.reading.time_table import NEEDS_A_TIME, entries_for, time_rows
from core.support.errors import Choice

from ..shell.memory import recall, remember
from ..shell.messages import Answer

_ASKED = "labels_asked_about"
_ROWS_IN_VIEW = 8
_PIXELS_PER_ROW = 35


@dataclass
class _Editor:
    """A table on the screen. Streamlit lays its edits over any new rows, so times from elsewhere need a new one."""

    labels: list[str]
    time_of: dict[str, str]
    """The times that were given, as of the last edit."""
    key: str = field(default_factory=lambda: f"times_{uuid.uuid4().hex}")


def time_editor(table: Table, columns: Columns, answer: Answer, below_questions: DeltaGenerator) -> None:
    """Draw the table, if the file has labels. Once the user has been asked for a time, it stays ``below_questions``."""
    rows = time_rows(table, columns)
    if not rows:
        return
    labels = [row.label for row in rows]
    time_of = dict(table.conventions.time_of)
    editor = st.session_state.get("time_editor")
    if editor is None or (editor.labels, editor.time_of) != (labels, time_of):
        editor = st.session_state["time_editor"] = _Editor(labels, time_of)

    def pass_on_edits() -> None:
        edited_rows = st.session_state[editor.key]["edited_rows"]
        entries = entries_for(rows, {int(position): cells["time"] for position, cells in edited_rows.items()})
        editor.time_of |= dict(as_label_times(entries))
        answer(Choice("", "time_of", entries))

    if any(row.source == NEEDS_A_TIME for row in rows) or (columns.wide and not columns.values):
        remember(_ASKED, labels)
    was_asked = recall(_ASKED) == labels
    place = below_questions if was_asked else st.container()
    noun = "header" if columns.wide else "label"
    with place.expander(OPTIONS["time_of"].control.label, expanded=was_asked, icon=":material/schedule:"):
        st.caption(f"Type each time, all in one unit. Delete one to leave its {noun} out. A model remembers them.")
        st.data_editor(
            pd.DataFrame(rows),
            key=editor.key,
            on_change=pass_on_edits,
            hide_index=True,
            column_order=["label", "variable", "source", "time"] if columns.wide else ["label", "source", "time"],
            column_config={
                "label": st.column_config.TextColumn(noun.capitalize(), disabled=True),
                "variable": st.column_config.TextColumn("Variable", disabled=True),
                "source": st.column_config.TextColumn("Status", disabled=True),
                "time": st.column_config.NumberColumn("Time", format="%.6g"),
            },
            placeholder="",
            height=_PIXELS_PER_ROW * (min(len(rows), _ROWS_IN_VIEW) + 1) + 3,
        )
