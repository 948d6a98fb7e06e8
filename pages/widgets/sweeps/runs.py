"""Starting a sweep, and the current one: live, stopped or finished."""

import streamlit as st

from core.jobs.job import Order
from core.jobs.sweeping import SweepJob
from core.studies.sweeps.local import local_workers
from core.studies.sweeps.plan import planned_rows
from core.studies.sweeps.running import SweepRun
from core.studies.sweeps.store import CellStore
from core.studies.sweeps.summary import Results
from core.support.text import count, duration

from ..shell import jobs
from ..shell import stored_runs as stored
from ..shell.messages import guarded
from .form import Form
from .view import show_results, show_so_far

TABS = ["Precomputed", "Your sweep", "Stored sweeps", "Scoreboard"]
TAB_KEY = "sweeps_tab"


def show_start(form: Form) -> None:
    plan = SweepRun(form.sweep, form.cohort, CellStore(jobs.store().home))
    missing, workers = len(plan.missing), local_workers()
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        if st.button("Run the sweep", type="primary", icon=":material/play_arrow:"):
            _start(SweepJob.order(form.sweep, form.cohort, form.name, form.scheduler))
        stored = f", of which {plan.fits - missing:,} are stored" * (missing < plan.fits)
        where = f"{count(workers, 'core')} here" + ", less on a larger cluster" * bool(form.scheduler)
        estimate = f": about {duration(plan.seconds_left())} on {where}" * bool(missing)
        st.markdown(f"The sidebar's sweep has {count(plan.fits, 'fit')}{stored}{estimate}.")


def show_current(run: SweepJob | None) -> None:
    if run is None:
        st.info("Set up a sweep in the sidebar, and press Run the sweep.")
        return
    jobs.show_heading(run)
    if not run.has_result:
        jobs.show_unfinished(
            run,
            lambda progress: f"{len(progress['history']):,} of {planned_rows(run.sweep):,} results",
            lambda rows: show_so_far(Results(run.sweep, rows, run.is_simulated)),
            "the results",
            restart=None,
        )
    if run.is_live:
        return
    results = run.results()
    if not run.is_complete:
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            resume = guarded(lambda: _start(run.again()))
            st.button("Resume", f"resume_{run.id}", on_click=resume, icon=":material/resume:")
            done = len(results.scored)
            st.markdown(f"{done:,} of {planned_rows(run.sweep):,} results are in. Resume computes only the rest.")
    show_results(results, run.id, run.file_name("csv", "sweep"), run.cohort(), run.scheduler)


def show_stored() -> None:
    stored.show_stored(SweepJob, lambda run: count(run.results().fits, "fit"), _open)


def _start(order: Order[SweepJob]) -> None:
    _open(jobs.start(order))


def _open(run: SweepJob) -> None:
    jobs.make_current(run)
    st.session_state[TAB_KEY] = TABS[1]
