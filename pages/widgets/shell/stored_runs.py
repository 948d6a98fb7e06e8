"""The list of stored runs of one kind, with Open, Rename, Delete and Undo. Each page that starts jobs ends with one.

Every button has its run's id in its key, and passes that run to its callback. So a click that arrives late, such as
the second of a double-click, acts on its own run or on nothing, and never on the run that has taken its place.
"""

import math
from collections.abc import Callable
from datetime import datetime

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

_NO_RUN = ""
"""The selection after a deletion, in place of a run's id."""
_ROWS_A_PAGE = 10
"""Each row reads its run's results, and the browser draws each cell as Markdown, so a long table would be slow."""


def show_stored(
    job_type: type[J], describe_result: Callable[[J], str], on_open: Callable[[J], None] = jobs.make_current
) -> None:
    """Draw the table of the visitor's runs of this type, and the buttons that act on the chosen one.

    ``describe_result`` puts a finished run's result into a few words. ``on_open`` gets the run that is opened.
    """
    runs = jobs.store().runs(job_type)
    if runs:
        _show_page_of_table(job_type, runs, describe_result)
    else:
        st.info("Every run is stored, and can be reopened here.")
    with st.container(gap="xsmall"):
        for deleted in jobs.store().deleted(job_type):
            _show_undo(deleted)
    if not runs:
        return

    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = _run_control(job_type, runs)
        if chosen is not None:
            _show_actions(chosen, on_open)
    st.caption(_storage_note())


def _show_page_of_table(job_type: type[J], runs: list[J], describe_result: Callable[[J], str]) -> None:
    """Draw one page of the table of runs and, if there are more pages, the control that turns them."""
    table_area = st.container()
    n_pages = math.ceil(len(runs) / _ROWS_A_PAGE)
    page = 1
    if n_pages > 1:
        page = st.pagination(n_pages, key=f"page_of_{job_type.kind}")
    n_newer = (page - 1) * _ROWS_A_PAGE
    runs_on_page = runs[n_newer : n_newer + _ROWS_A_PAGE]
    with table_area:
        show_table(_table_of(runs_on_page, len(runs) - n_newer, describe_result))


def _table_of(runs: list[J], first_number: int, describe_result: Callable[[J], str]) -> pd.DataFrame:
    """A row for each run, newest first. Their numbers count down from ``first_number``, as in ``jobs.numbered``."""
    rows = []
    for n_newer, run in enumerate(runs):
        try:
            details = run.description
            result = _result_text(run, describe_result)
        except IDATLabError:  # its files are damaged
            details = ""
            result = "failed"
        number = first_number - n_newer
        rows.append({"No.": number, "Run": run.name, "Details": details, "Result": result, "Started": _started(run)})
    return pd.DataFrame(rows)


def _result_text(run: J, describe_result: Callable[[J], str]) -> str:
    if not run.has_result:
        return run.state
    if run.state == "stopped":
        return f"{describe_result(run)}, stopped early"
    return describe_result(run)


def _started(run: Job) -> str:
    if not run.created:
        return "at an unknown time"
    return f"{datetime.fromtimestamp(run.created):%Y-%m-%d %H:%M}"


def _run_control(job_type: type[J], runs: list[J]) -> J | None:
    """Draw the control that chooses one of the runs, and return that run, or None after a deletion.

    At first it is the newest. It then stays the same run, whatever is renamed, added or deleted.
    """
    runs_by_id = {run.id: run for run in runs}
    run_ids = list(runs_by_id)
    labels = jobs.numbered(runs)
    choice_name = jobs.list_choice_name(job_type.kind)
    chosen_id = recall(choice_name, default=run_ids[0])
    # The browser identifies the selection by its label, so a change of labels needs a new key, and thus a new control.
    key = f"{choice_name}_{hash((chosen_id, *labels.values()))}"

    def remember_choice() -> None:
        remember(choice_name, st.session_state[key] or _NO_RUN)

    st.selectbox(
        "Run",
        run_ids,
        index=run_ids.index(chosen_id) if chosen_id in run_ids else None,
        format_func=lambda run_id: labels[run_id],
        key=key,
        on_change=remember_choice,
        placeholder="Choose a run",
    )
    return runs_by_id.get(chosen_id)


def _show_actions(run: J, on_open: Callable[[J], None]) -> None:
    """Draw Open, Rename and Delete, and for a run without a result either Stop or Start it again."""

    def start_again() -> None:
        new_run = jobs.start(run.again())
        on_open(new_run)

    st.button("Open", key=f"open_{run.id}", on_click=guarded(on_open, run))
    if run.is_live:
        jobs.stop_button(run, where="listed")
    elif not run.has_result:
        st.button("Start it again", key=f"restart_{run.id}", on_click=guarded(start_again), icon=":material/replay:")

    with st.popover("Rename", key=f"rename_{run.id}_{hash(run.name)}"):
        st.text_input("New name", value=run.name, key=f"name_{run.id}")
        st.button("Save the name", key=f"save_{run.id}", on_click=guarded(_rename, run))
    with st.popover("Delete", key=f"delete_{run.id}", disabled=run.is_live):
        st.markdown(f"Delete **{for_markdown(run.name)}**, with all that it stored?")
        st.caption(f"You can undo it for {duration(UNDO_SECONDS)}, or until the app is closed.")
        st.button("Delete for good", key=f"confirm_{run.id}", on_click=guarded(_delete, run), type="primary")


def _show_undo(deleted: Job) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.button("Undo", key=f"undo_{deleted.id}", on_click=guarded(_restore, deleted), icon=":material/undo:")
        st.markdown(f"**{for_markdown(deleted.name)}**, started {_started(deleted)}, was deleted.")


def _rename(run: Job) -> None:
    remember(jobs.list_choice_name(run.kind), run.id)
    run.rename(st.session_state[f"name_{run.id}"])


def _delete(run: Job) -> None:
    run.delete()
    remember(jobs.list_choice_name(run.kind), _NO_RUN)


def _restore(deleted: Job) -> None:
    """Bring a deleted run back, and choose it. On a shared server, the workspace must have room for it."""
    store = jobs.store()
    if classroom.is_shared():
        files = {path.name: path.read_bytes() for path in deleted.folder.glob("*")}
        classroom.Workspace(store.home).check_room(files)
    store.restore(deleted)
    remember(jobs.list_choice_name(deleted.kind), deleted.id)


def _storage_note() -> str:
    """Where the runs are kept or, on a shared server, who can see them and what the limits are."""
    store = jobs.store()
    if not classroom.is_shared():
        return f"Runs are kept in {for_markdown(str(store.folder))}, each with a copy of any data that it used."
    used = size_label(classroom.Workspace(store.home).stored_bytes())
    allowed = size_label(classroom.STORED_BYTES)
    return (
        f"Only this browser can see these runs. They take {used} of your {allowed}, and are "
        f"deleted after {classroom.IDLE_HOURS} idle hours. A job may take {duration(classroom.JOB_SECONDS)}."
    )
