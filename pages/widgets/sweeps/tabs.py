"""The Sweeps page's tabs: the precomputed sweeps, the user's own and the stored ones. Starting one opens its tab."""

from collections.abc import Sequence
from typing import Any

import streamlit as st
from streamlit.elements.lib.mutable_tab_container import TabContainer

from core.jobs.job import Order
from core.jobs.sweeping import SweepJob
from core.studies.sweeps import sentences, shipped
from core.studies.sweeps.cell_store import CellStore
from core.studies.sweeps.descriptions import describe_sweep
from core.studies.sweeps.results import SweepResults
from core.studies.sweeps.run import SweepRun
from core.studies.sweeps.workers import local_workers
from core.support.text import count, duration, for_markdown

from ..shell import jobs, lessons, links, stored_runs
from ..shell.display import csv_name
from ..shell.messages import guarded
from .form import SweepChoices
from .results import show_results, show_so_far

_PRECOMPUTED = "Precomputed"
_OWN = "Your sweep"
_STORED = "Stored sweeps"
_SCOREBOARD = "Scoreboard"
_OPEN_TAB = "sweeps_tab"  # a key of the session's state


def draw_tabs(has_run: bool) -> Sequence[TabContainer]:
    """Draw the four tabs. A link opens the one that it is about, and otherwise the user's own sweep comes first."""
    link = links.incoming() or {}
    if "scoreboard" in link:
        st.session_state[_OPEN_TAB] = _SCOREBOARD
    elif "precomputed" in link:
        st.session_state[_OPEN_TAB] = _PRECOMPUTED
    st.session_state.setdefault(_OPEN_TAB, _OWN if has_run else _PRECOMPUTED)
    return st.tabs([_PRECOMPUTED, _OWN, _STORED, _SCOREBOARD], key=_OPEN_TAB, on_change="rerun")


# Starting a sweep


def show_start_button(choices: SweepChoices) -> None:
    """Draw the button that runs the sidebar's sweep, and say how much work that is."""
    planned = SweepRun(choices.sweep, choices.cohort, CellStore(jobs.store().home))
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        if st.button("Run the sweep", type="primary", icon=":material/play_arrow:"):
            _start(SweepJob.order(choices.sweep, choices.cohort, choices.name, choices.scheduler))
        st.markdown(_describe_work(planned, on_cluster=bool(choices.scheduler)))


def show_reach(choices: SweepChoices) -> None:
    """Say which methods of the sidebar's sweep have no mesh or no batch size, if it varies one."""
    notes = sentences.reach(choices.sweep)
    if notes:
        st.caption(for_markdown(" ".join(["In the sidebar's sweep:", *notes])))


def _describe_work(planned: SweepRun, on_cluster: bool) -> str:
    n_missing = len(planned.missing)
    sentence = f"The sidebar's sweep has {count(planned.fits, 'fit')}"
    if n_missing < planned.fits:
        sentence += f", of which {planned.fits - n_missing:,} are stored"
    if n_missing:
        sentence += f": about {duration(planned.seconds_left())} on {count(local_workers(), 'core')} here"
        if on_cluster:
            sentence += ", less on a larger cluster"
    return f"{sentence}."


def _start(order: Order[SweepJob]) -> None:
    _open(jobs.start(order))


def _open(run: SweepJob) -> None:
    jobs.make_current(run)
    st.session_state[_OPEN_TAB] = _OWN


# What the tabs hold


def show_precomputed() -> None:
    """Draw the choice among the sweeps that come with the app, and the results of the chosen one."""
    sweeps = shipped.load()
    # A lesson's card leaves little room, so the chart then comes before all else.
    top = st.container() if lessons.is_open() else None
    choice, about = st.columns([1, 2], vertical_alignment="center")
    name = choice.selectbox(
        "Precomputed sweep", list(sweeps), label_visibility="collapsed", **links.linked("shipped", "precomputed")
    )
    about.caption(
        f"**Precomputed** by `{shipped.COMMAND}`, on our reconstruction of the paper's cases: "
        f"{for_markdown(describe_sweep(sweeps[name].sweep))}."
    )
    show_results(sweeps[name], key=name, file_name=csv_name(f"sweep {name}"), in_link=True, chart_in=top)


def show_current(run: SweepJob | None) -> None:
    """Draw the user's own sweep: its progress while it is live, and then its results."""
    if run is None:
        st.info("Set up a sweep in the sidebar, and press Run the sweep.")
        return
    jobs.show_heading(run)
    was_live = run.is_live
    if not run.has_result:
        _show_unfinished(run)
    if run.is_live:
        return
    if was_live:  # it ended while its progress was drawn, which must not stay above the results
        st.rerun()
    results = run.results()
    if not run.is_complete:
        _show_resume_button(run, n_done=len(results.scored))
    show_results(results, run.id, run.file_name("csv", "sweep"), run.cohort(), run.scheduler)


def _show_unfinished(run: SweepJob) -> None:
    def status(progress: dict[str, Any]) -> str:
        return f"{len(progress['history']):,} of {run.sweep.n_rows:,} results"

    def draw(rows: jobs.History) -> None:
        show_so_far(SweepResults(run.sweep, rows, run.is_simulated))

    jobs.show_unfinished(run, status, draw, stop_keeps="the results", restart=None)


def _show_resume_button(run: SweepJob, n_done: int) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        resume = guarded(lambda: _start(run.again()))
        st.button("Resume", key=f"resume_{run.id}", on_click=resume, icon=":material/resume:")
        st.markdown(f"{n_done:,} of {run.sweep.n_rows:,} results are in. Resume computes only the rest.")


def show_stored() -> None:
    """Draw the list of this visitor's stored sweeps."""
    stored_runs.show_stored(SweepJob, lambda run: count(run.results().fits, "fit"), _open)
