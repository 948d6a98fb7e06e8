"""Background jobs of any kind: starting one, watching it, and the list of stored ones."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import pandas as pd
import streamlit as st

from core.errors import IDATLabError
from core.jobs import classroom
from core.jobs.job import J, Job, Order
from core.jobs.runner import Runner
from core.jobs.store import RunStore
from core.text import duration, for_markdown, size_label

from .display import show_table
from .memory import recall, remember, visitor
from .messages import errors_shown, show_error

History = list[dict[str, Any]]


_RUNNER = Runner(classroom.JOB_SECONDS if classroom.is_shared() else None)
"""One for all visitors. It is not in Streamlit's cache, which any of them can clear."""


def runner() -> Runner:
    return _RUNNER


def store() -> RunStore:
    """This visitor's. Pages reach runs through nothing else."""
    if not classroom.is_shared():
        return RunStore()
    (workspace := classroom.Workspace.of(visitor())).touch()
    return RunStore(workspace.home)


def submit(order: Order[J]) -> tuple[J, bool]:
    """The run, and whether it is new."""
    own = store()
    run, is_new = own.find_or_create(order, classroom.Workspace(own.home).admit if classroom.is_shared() else None)
    if is_new:
        runner().add(run)
    return run, is_new


def current(kind: type[J]) -> J | None:
    """The run of this kind last started or opened here, or else one that is still going."""
    run = store().get(kind, recall(f"run_{kind.kind}")) or next(
        (run for run in store().runs(kind) if run.is_live), None
    )
    if run is not None:
        make_current(run)
    return run


def make_current(run: Job) -> None:
    remember(f"run_{run.kind}", run.id)


def start(order: Order[J]) -> J:
    run, is_new = submit(order)
    if not is_new:
        st.toast(
            f"This run was already {'started, and is shown here' if run.is_live else 'stored, and has been reopened'}."
        )
    make_current(run)
    return run


def show_heading(run: Job) -> None:
    with st.container(gap=None):
        st.subheader(for_markdown(run.name), anchor=False)
        show_description(run)
        if classroom.is_shared() and run.state == "stopped":
            st.caption(f"This server also stops any job after {duration(classroom.JOB_SECONDS)}.")


def show_description(run: Job, with_name: bool = False) -> None:
    if run.state != "failed" and (text := run.description):
        st.caption(for_markdown(f"{run.name}: {text}." if with_name else f"{text[0].upper()}{text[1:]}."))


def show_unfinished(
    run: Job, status: Callable[[dict[str, Any]], str], draw: Callable[[History], None], stop_keeps: str
) -> None:
    """Why it failed, or its live progress: ``status`` in words, and ``draw`` for the results so far."""
    if run.state == "failed":
        show_error(run.failure)
    else:
        _show_progress(run, status, draw, stop_keeps)


@st.fragment(run_every=0.7)
def _show_progress(
    run: Job, status: Callable[[dict[str, Any]], str], draw: Callable[[History], None], stop_keeps: str
) -> None:
    if not run.is_live:
        st.rerun()  # the whole page, which also ends the polling
    progress, stopping = run.progress(), run.stop_requested
    if progress is None:
        ahead = runner().ahead_of(run)
        done, text = 0.0, f"Waiting, number {ahead} in the queue" if ahead else "Starting"
    else:
        done, text = progress["step"] / progress["steps"], status(progress)
        if (left := progress["seconds_left"]) is not None:
            text += f": about {duration(left)} left"
    with st.container(horizontal=True, vertical_alignment="center"), errors_shown():
        st.progress(done, "Stopping" if stopping else text)
        if st.button("Stop", icon=":material/stop:", disabled=stopping, help=f"Keeps {stop_keeps} so far."):
            runner().stop(run)
    if progress is not None and progress["history"]:
        draw(progress["history"])
    st.caption("You can leave this page or refresh it: the work goes on.")


def numbered(runs: list[J]) -> dict[str, str]:
    """By id. The oldest is number 1, so that a new run changes no other's number."""
    return {run.id: f"{len(runs) - newer}. {run.name}" for newer, run in enumerate(runs)}


def show_stored(kind: type[J], result: Callable[[J], str], on_open: Callable[[J], None] = make_current) -> None:
    runs = {run.id: run for run in store().runs(kind)}
    if not runs:
        st.info("Every run is stored, and can be reopened here.")
        return
    rows = [_row(len(runs) - newer, run, result) for newer, run in enumerate(runs.values())]
    show_table(pd.DataFrame(rows))
    labels = numbered(list(runs.values()))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = runs[st.selectbox("Run", list(runs), format_func=lambda run_id: labels[run_id])]
        st.button("Open", on_click=on_open, args=(run,))
        with st.popover("Rename"), errors_shown():
            name = st.text_input("New name", run.name, key=f"name_{run.id}")
            if st.button("Save the name"):
                run.rename(name)
                st.rerun()
        with st.popover("Delete", key=f"delete_{run.id}"), errors_shown():
            st.markdown(f"Delete **{for_markdown(run.name)}**, with all that it stored?")
            if st.button("Delete for good", type="primary"):
                run.delete()
                st.rerun()
    if classroom.is_shared():
        used, most = classroom.Workspace(store().home).stored_bytes(), classroom.STORED_BYTES
        st.caption(
            f"Only this browser can see these runs. They take {size_label(used)} of your {size_label(most)}, and are "
            f"deleted after {classroom.IDLE_HOURS} idle hours. A job may take {duration(classroom.JOB_SECONDS)}."
        )
    else:
        st.caption(f"Runs are kept in {for_markdown(str(store().folder))}, each with a copy of any data that it used.")


def _row(number: int, run: J, result: Callable[[J], str]) -> dict[str, Any]:
    try:
        details = run.description
        outcome = result(run) + ", stopped early" * (run.state == "stopped") if run.has_result else run.state
    except IDATLabError:
        details, outcome = "", "failed"
    started = f"{datetime.fromtimestamp(run.created):%Y-%m-%d %H:%M}" if run.created else ""
    return {"No.": number, "Run": run.name, "Details": details, "Result": outcome, "Started": started}
