"""The list of stored runs of one kind, with Open, Rename, Delete and Undo.

Every button is keyed by its run and calls back with it. A click that arrives late, as the second of a double-click
does, then finds its own run or nothing, and never the one that has taken its place.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import pandas as pd
import streamlit as st

from core.jobs import classroom
from core.jobs.job import J, Job
from core.jobs.store import UNDO_SECONDS
from core.support.errors import IDATLabError
from core.support.text import duration, for_markdown, size_label

from . import jobs
from .display import show_table
from .memory import recall, remember
from .messages import guarded

_NOTHING = ""
"""What is chosen after a deletion."""


def show_stored(kind: type[J], result: Callable[[J], str], on_open: Callable[[J], None] = jobs.make_current) -> None:
    """``result`` words a finished run's result."""
    runs = jobs.store().runs(kind)
    if runs:
        show_table(pd.DataFrame([_row(len(runs) - newer, run, result) for newer, run in enumerate(runs)]))
    else:
        st.info("Every run is stored, and can be reopened here.")
    with st.container(gap="xsmall"):
        for deleted in jobs.store().deleted(kind):
            _show_undo(deleted)
    if not runs:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if (run := _choose(kind, runs)) is not None:
            _show_actions(run, on_open)
    st.caption(_where_they_are())


def _choose(kind: type[J], runs: list[J]) -> J | None:
    """At first the newest. It then stays the same run, whatever is renamed, added or deleted."""
    labels, name = jobs.numbered(runs), f"listed_{kind.kind}"
    chosen = recall(name, runs[0].id)
    # The browser knows its choice by the label, so other labels need a new control.
    key = f"{name}_{hash((chosen, *labels.values()))}"
    st.selectbox(
        "Run",
        list(labels),
        list(labels).index(chosen) if chosen in labels else None,
        labels.__getitem__,
        key=key,
        on_change=lambda: remember(name, st.session_state[key] or _NOTHING),
        placeholder="Choose a run",
    )
    return next((run for run in runs if run.id == chosen), None)


def _show_actions(run: J, on_open: Callable[[J], None]) -> None:
    st.button("Open", f"open_{run.id}", on_click=guarded(on_open, run))
    if run.is_live:
        jobs.stop_button(run, "listed")
    elif not run.has_result:
        again = guarded(lambda: on_open(jobs.start(run.again())))
        st.button("Start it again", f"restart_{run.id}", on_click=again, icon=":material/replay:")
    with st.popover("Rename", key=f"rename_{run.id}_{hash(run.name)}"):
        st.text_input("New name", run.name, key=f"name_{run.id}")
        st.button("Save the name", f"save_{run.id}", on_click=guarded(_rename, run))
    with st.popover("Delete", key=f"delete_{run.id}", disabled=run.is_live):
        st.markdown(f"Delete **{for_markdown(run.name)}**, with all that it stored?")
        st.caption(f"You can undo it for {duration(UNDO_SECONDS)}, or until the app is closed.")
        st.button("Delete for good", f"confirm_{run.id}", on_click=guarded(_delete, run), type="primary")


def _show_undo(deleted: Job) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.button("Undo", f"undo_{deleted.id}", on_click=guarded(_restore, deleted), icon=":material/undo:")
        st.markdown(f"**{for_markdown(deleted.name)}**, started {_started(deleted)}, was deleted.")


def _rename(run: Job) -> None:
    remember(f"listed_{run.kind}", run.id)
    run.rename(st.session_state[f"name_{run.id}"])


def _delete(run: Job) -> None:
    run.delete()
    remember(f"listed_{run.kind}", _NOTHING)


def _restore(deleted: Job) -> None:
    store = jobs.store()
    if classroom.is_shared():
        classroom.Workspace(store.home).check_room({path.name: path.read_bytes() for path in deleted.folder.glob("*")})
    store.restore(deleted)
    remember(f"listed_{deleted.kind}", deleted.id)


def _where_they_are() -> str:
    store = jobs.store()
    if not classroom.is_shared():
        return f"Runs are kept in {for_markdown(str(store.folder))}, each with a copy of any data that it used."
    used, most = classroom.Workspace(store.home).stored_bytes(), classroom.STORED_BYTES
    return (
        f"Only this browser can see these runs. They take {size_label(used)} of your {size_label(most)}, and are "
        f"deleted after {classroom.IDLE_HOURS} idle hours. A job may take {duration(classroom.JOB_SECONDS)}."
    )


def _row(number: int, run: J, result: Callable[[J], str]) -> dict[str, Any]:
    try:
        details = run.description
        outcome = result(run) + ", stopped early" * (run.state == "stopped") if run.has_result else run.state
    except IDATLabError:
        details, outcome = "", "failed"
    return {"No.": number, "Run": run.name, "Details": details, "Result": outcome, "Started": _started(run)}


def _started(run: Job) -> str:
    return f"{datetime.fromtimestamp(run.created):%Y-%m-%d %H:%M}" if run.created else "at an unknown time"
