"""The tab of stored sweeps: their list, and under it the one that is open, with the data that it stored."""

from typing import Any

import streamlit as st

from core.jobs.sweeping import SweepJob
from core.studies.sweeps.results import SweepResults
from core.support.text import count

from ..shell import jobs, stored_runs
from ..shell.messages import guarded
from .results import choose_view, show_answer, show_details, show_so_far


def show_stored() -> None:
    """Draw the list of this visitor's stored sweeps, and the one that was last started or opened."""
    stored_runs.show_stored(SweepJob, lambda run: count(run.results().fits, "fit"))
    run = jobs.current(SweepJob)
    if run is not None:
        _show_run(run)


def _show_run(run: SweepJob) -> None:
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
    cohort = run.cohort()
    answer_area = st.container()
    view = choose_view(run.sweep, run.id, in_link=False)
    with answer_area:
        show_answer(results, view, cohort)
    show_details(results, view, run.file_name("csv", "sweep"), cohort, run.scheduler)


def _show_unfinished(run: SweepJob) -> None:
    def status(progress: dict[str, Any]) -> str:
        return f"{len(progress['history']):,} of {run.sweep.n_rows:,} results"

    def draw(rows: jobs.History) -> None:
        show_so_far(SweepResults(run.sweep, rows, run.is_simulated))

    jobs.show_unfinished(run, status, draw, stop_keeps="the results", restart=None)


def _show_resume_button(run: SweepJob, n_done: int) -> None:
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        resume = guarded(lambda: jobs.start(run.again()))
        st.button("Resume", key=f"resume_{run.id}", on_click=resume, icon=":material/resume:")
        st.markdown(f"{n_done:,} of {run.sweep.n_rows:,} results are in. Resume computes only the rest.")
