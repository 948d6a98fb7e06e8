"""Background jobs of any kind: starting one, and watching it."""

import time
from collections.abc import Callable
from typing import Any

import streamlit as st

from core.jobs import classroom
from core.jobs.job import J, Job, Order
from core.jobs.runner import Runner
from core.jobs.store import RunStore
from core.support.text import duration, for_markdown

from .memory import recall, remember, visitor
from .messages import guarded, show_error, show_refusal

History = list[dict[str, Any]]

_LAST_STOP = "jobs_last_stop"
_SHOWN = "jobs_shown"
"""The ids of the jobs whose progress this run of the page has drawn."""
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
    """The run of this kind last started or opened here, or else one that is going or was the last, and interrupted."""
    run = store().get(kind, recall(f"run_{kind.kind}"))
    if run is None:
        runs = store().runs(kind)
        unfinished = [run for run in runs if run.is_live] or [run for run in runs[:1] if run.state == "interrupted"]
        run = next(iter(unfinished), None)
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
    remember(f"listed_{run.kind}", run.id)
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
    run: J,
    status: Callable[[dict[str, Any]], str],
    draw: Callable[[History], None],
    stop_keeps: str,
    restart: Callable[[Order[J]], object] | None = start,
) -> None:
    """Its live progress, with ``status`` in words and ``draw`` for the results so far, or why it has ended.

    An ended run gets a button that hands its order to ``restart``, unless the page has one of its own.
    """
    if run.is_live:
        st.session_state.setdefault(_SHOWN, set()).add(run.id)
        _show_progress(run, status, draw, stop_keeps)
        return
    if run.state == "failed":
        show_error(run.failure)
    else:
        st.info(run.failure)
    if restart is not None:
        why = "With the data and settings that this run stored."
        again = guarded(lambda: restart(run.again()))
        st.button("Start it again", f"again_{run.id}", why, again, icon=":material/replay:")


@st.fragment(run_every=0.7)
def _show_progress(
    run: Job, status: Callable[[dict[str, Any]], str], draw: Callable[[History], None], stop_keeps: str
) -> None:
    if not run.is_live:
        st.rerun()  # the whole page, which also ends the polling
    progress, stopping = run.progress(), run.stop_requested
    if progress is None:
        done, text = 0.0, _waiting(run)
    else:
        done, text = progress["step"] / progress["steps"], status(progress)
        if (left := progress["seconds_left"]) is not None:
            text += f": about {duration(left)} left"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(done, "Stopping" if stopping else text)
        stop_button(run, "shown", f"Keeps {stop_keeps} so far.")
    show_refusal()
    if progress is not None and progress["history"]:
        draw(progress["history"])
    st.caption("You can leave this page or refresh it: the work goes on.")


def show_other_jobs() -> None:
    """Each of the visitor's jobs that is going, with its Stop, unless the page shows it already."""
    live = [run for run in reversed(store().runs(Job)) if run.is_live]
    shown = st.session_state.pop(_SHOWN, set())
    if others := [run for run in live if run.id not in shown]:
        _show_going(others)


@st.fragment(run_every=2)
def _show_going(runs: list[Job]) -> None:
    # A job that was just stopped keeps its row for a moment, or a double-click would stop the one that moves up.
    just_clicked = time.monotonic() < st.session_state.get(_LAST_STOP, 0) + 1
    if not just_clicked and not all(run.is_live for run in runs):
        st.rerun()  # the whole page, which also ends the polling
    for run in runs:
        with st.container(horizontal=True, wrap=False, vertical_alignment="center", key=f"going_{run.id}"):
            progress = run.progress()
            state = _waiting(run) if progress is None else f"Running, {progress['step'] / progress['steps']:.0%} done"
            stop_button(run, "going")
            st.caption(f"**{'Stopping' if run.stop_requested else state}:** {for_markdown(run.name)}")


def stop_button(run: Job, where: str, help: str | None = None) -> None:
    """``where`` tells apart one run's buttons on a page."""
    st.button(
        "Stop", f"stop_{where}_{run.id}", help, guarded(_stop, run), icon=":material/stop:", disabled=run.stop_requested
    )


def _stop(run: Job) -> None:
    st.session_state[_LAST_STOP] = time.monotonic()
    runner().stop(run)


def _waiting(run: Job) -> str:
    ahead = runner().ahead_of(run)
    return f"Waiting, number {ahead} in the queue" if ahead else "Starting"


def numbered(runs: list[J]) -> dict[str, str]:
    """By id. The oldest is number 1, so that a new run changes no other's number."""
    return {run.id: f"{len(runs) - newer}. {run.name}" for newer, run in enumerate(runs)}
