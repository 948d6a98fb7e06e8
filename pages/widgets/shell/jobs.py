"""Background jobs of any kind, as pages see them: starting one, finding the current one, and watching it.

The work itself is in core/jobs/. A page makes an *order*, which says what to compute. The *store* turns that into a
*run*: a ``Job`` with a folder on disk. The *runner* hands runs to a child process in turn, and pages read the
progress and the result from the folder. A run is *live* while it waits in the queue or is being computed.

A *rerun* is something else: one execution of the page's script by Streamlit, as happens after every click.
"""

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
"""The results that a run has reported so far, such as an entry for each epoch."""

_PROGRESS_POLL_SECONDS = 0.7
_OTHER_JOBS_POLL_SECONDS = 2
_DOUBLE_CLICK_SECONDS = 1

# Keys of the session's state
_LAST_STOP_TIME = "jobs_last_stop"  # when a Stop button was last pressed
_SHOWN_RUN_IDS = "jobs_shown"  # the ids of the jobs whose progress this rerun has drawn

_RUNNER = Runner(classroom.JOB_SECONDS if classroom.is_shared() else None)


# Starting and finding runs


def runner() -> Runner:
    """The one runner of all visitors' jobs. It is not in Streamlit's cache, which any visitor can clear."""
    return _RUNNER


def store() -> RunStore:
    """This visitor's store of runs. Pages reach runs through nothing else, which keeps visitors apart."""
    if not classroom.is_shared():
        return RunStore()
    workspace = classroom.Workspace.of(visitor())
    workspace.touch()
    return RunStore(workspace.home)


def submit(order: Order[J]) -> tuple[J, bool]:
    """Queue the order, unless it has a run already. Return the run, and whether it is new."""
    run_store = store()
    check_limits = classroom.Workspace(run_store.home).admit if classroom.is_shared() else None
    run, is_new = run_store.find_or_create(order, check_limits)
    if is_new:
        runner().add(run)
    return run, is_new


def start(order: Order[J]) -> J:
    """Submit the order, and make its run the current one, which is also selected in the list of stored runs."""
    run, is_new = submit(order)
    if not is_new:
        if run.is_live:
            st.toast("This run was already started, and is shown here.")
        else:
            st.toast("This run was already stored, and has been reopened.")
    make_current(run)
    remember(list_choice_name(run.kind), run.id)
    return run


def current(job_type: type[J]) -> J | None:
    """The run of this type that pages show: the one last started or opened here, or else an unfinished one."""
    run = store().get(job_type, recall(_current_run_name(job_type.kind)))
    if run is None:
        run = _unfinished_run(job_type)
    if run is not None:
        make_current(run)
    return run


def make_current(run: Job) -> None:
    """Make this the run that ``current`` returns for its type."""
    remember(_current_run_name(run.kind), run.id)


def list_choice_name(job_kind: str) -> str:
    """The name under which the list of stored runs of this kind keeps the id of its selected run."""
    return f"listed_{job_kind}"


def numbered(runs: list[J]) -> dict[str, str]:
    """A numbered label for each of these runs, by id. They come newest first, as the store lists them.

    The oldest is number 1, so that a new run changes no other's number.
    """
    return {run.id: f"{len(runs) - n_newer}. {run.name}" for n_newer, run in enumerate(runs)}


def _current_run_name(job_kind: str) -> str:
    return f"run_{job_kind}"


def _unfinished_run(job_type: type[J]) -> J | None:
    """The newest live run of this type, or else the newest of all if that was interrupted."""
    runs = store().runs(job_type)  # newest first
    for run in runs:
        if run.is_live:
            return run
    if runs and runs[0].state == "interrupted":
        return runs[0]
    return None


# The run that a page shows


def show_heading(run: Job) -> None:
    """Draw the run's name, and after it the description of its data and settings, unless it has none or has failed."""
    line = f"**{for_markdown(run.name)}**"
    if run.state != "failed" and run.description:
        line += f": {for_markdown(run.description)}."
    if classroom.is_shared() and run.state == "stopped":
        line += f" This server also stops any job after {duration(classroom.JOB_SECONDS)}."
    st.caption(line)


def show_unfinished(
    run: J,
    status: Callable[[dict[str, Any]], str],
    draw: Callable[[History], None],
    stop_keeps: str,
    restart: Callable[[Order[J]], object] | None = start,
) -> None:
    """Draw a run that has no result: its progress while it is live, and otherwise why it has ended.

    ``status`` puts the run's progress into words, and ``draw`` draws its results so far. ``stop_keeps`` names what
    stopping would keep, such as "the best model". An ended run gets a button that hands its order to ``restart``.
    A page that has such a button of its own passes None.
    """
    if run.is_live:
        shown_ids = st.session_state.setdefault(_SHOWN_RUN_IDS, set())
        shown_ids.add(run.id)
        _show_progress(run, status, draw, stop_keeps)
        return

    show_ending(run)
    if restart is not None:
        st.button(
            "Start it again",
            key=f"again_{run.id}",
            help="With the data and settings that this run stored.",
            on_click=guarded(lambda: restart(run.again())),
            icon=":material/replay:",
        )


def show_ending(run: Job) -> None:
    """Say why a run has ended without a result."""
    if run.state == "failed":
        show_error(run.failure)
    else:
        st.info(run.failure)


@st.fragment(run_every=_PROGRESS_POLL_SECONDS)
def _show_progress(
    run: Job, status: Callable[[dict[str, Any]], str], draw: Callable[[History], None], stop_keeps: str
) -> None:
    """Draw a live run's progress bar, Stop button and results so far, and redraw them until it ends."""
    if not run.is_live:
        st.rerun()  # the whole page, which also ends the polling

    progress = run.progress()
    if progress is None:
        fraction_done = 0.0
        text = _waiting_text(run)
    else:
        fraction_done = _fraction_done(progress)
        text = status(progress)
        if progress["seconds_left"] is not None:
            text += f": about {duration(progress['seconds_left'])} left"
    if run.stop_requested:
        text = "Stopping"

    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(fraction_done, text=text)
        stop_button(run, where="shown", help=f"Keeps {stop_keeps} so far.")
    show_refusal()
    if progress is not None and progress["history"]:
        draw(progress["history"])
    st.caption("You can leave this page or refresh it: the work goes on.")


def _fraction_done(progress: dict[str, Any]) -> float:
    return progress["step"] / progress["steps"]


def _waiting_text(run: Job) -> str:
    """The state of a live run that has reported no progress yet."""
    n_ahead = runner().ahead_of(run)
    return f"Waiting, number {n_ahead} in the queue" if n_ahead else "Starting"


# The visitor's other jobs, under the status line


def show_other_jobs() -> None:
    """Draw a row for each of the visitor's live jobs, with its Stop button, unless the page shows that job already."""
    shown_ids = st.session_state.pop(_SHOWN_RUN_IDS, set())
    oldest_first = reversed(store().live(Job))
    other_runs = [run for run in oldest_first if run.id not in shown_ids]
    if other_runs:
        _show_job_rows(other_runs)


@st.fragment(run_every=_OTHER_JOBS_POLL_SECONDS)
def _show_job_rows(runs: list[Job]) -> None:
    """Draw each run's Stop button, state and name, and redraw them until one of the runs ends."""
    # A job that was just stopped keeps its row for a moment, or a double-click would stop the one that moves up.
    just_clicked = time.monotonic() < st.session_state.get(_LAST_STOP_TIME, 0) + _DOUBLE_CLICK_SECONDS
    if not just_clicked and not all(run.is_live for run in runs):
        st.rerun()  # the whole page, which also ends the polling
    for run in runs:
        with st.container(horizontal=True, wrap=False, vertical_alignment="center", key=f"going_{run.id}"):
            stop_button(run, where="going")
            st.caption(f"**{_state_text(run)}:** {for_markdown(run.name)}")


def _state_text(run: Job) -> str:
    if run.stop_requested:
        return "Stopping"
    progress = run.progress()
    if progress is None:
        return _waiting_text(run)
    return f"Running, {_fraction_done(progress):.0%} done"


# Stopping


def stop_button(run: Job, where: str, help: str | None = None) -> None:
    """Draw the button that stops a run. ``where`` goes into its key, since a page may have several for one run."""
    st.button(
        "Stop",
        key=f"stop_{where}_{run.id}",
        help=help,
        on_click=guarded(_stop, run),
        icon=":material/stop:",
        disabled=run.stop_requested,
    )


def _stop(run: Job) -> None:
    st.session_state[_LAST_STOP_TIME] = time.monotonic()
    runner().stop(run)
