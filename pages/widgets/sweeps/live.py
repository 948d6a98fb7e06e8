"""The sidebar's sweep on the page. The instant methods are drawn unasked, and *Run* adds the others to their chart.

A row of results comes from the first of these that has it: the visitor's latest run of the sweep; the
precomputed sweeps, if they hold all of it; the cells that any earlier run stored; and the instant workers.
"""

import hashlib
from dataclasses import replace
from typing import Any

import streamlit as st

from core.jobs.job import Order
from core.jobs.sweeping import SweepJob
from core.methods.registry import method_label
from core.studies.sweeps import sentences, shipped
from core.studies.sweeps.cell_store import CellStore
from core.studies.sweeps.instant import InstantCells
from core.studies.sweeps.plan import ResultRow, SweepCell
from core.studies.sweeps.results import SweepResults
from core.studies.sweeps.run import SweepRun
from core.studies.sweeps.workers import local_workers
from core.support.text import count, duration, for_markdown, joined

from ..shell import jobs
from ..shell.display import csv_name
from ..shell.memory import visitor
from ..shell.messages import guarded
from .form import SweepChoices
from .results import choose_view, show_answer, show_details, show_so_far

INSTANT = InstantCells()
"""All visitors' instant cells."""
_CHART_HEIGHT = 400
_POLL_SECONDS = 0.5
_REDRAW_SECONDS = 1.5
_MOST_WITHOUT_PREVIEW = 60
_LAST_FITS = 15


class LiveSweep:
    """The sidebar's sweep, and what is known of its results. Whatever is wrong with it is refused here."""

    def __init__(self, choices: SweepChoices) -> None:
        self.choices = choices
        self.planned = SweepRun(choices.sweep, choices.cohort, CellStore(jobs.store().home))
        self.seconds_to_run = self.planned.seconds_left()  # before any instant result counts, since a run repeats them
        self.precomputed = shipped.precomputed_rows(choices.sweep) if choices.cohort is None else None
        self.order: Order[SweepJob] = SweepJob.order(choices.sweep, choices.cohort, choices.name, choices.scheduler)
        self.run = next(iter(jobs.store().find(self.order)), None)
        self.instant: dict[str, SweepCell] = {} if self.precomputed else self.planned.instant_cells()

    def ask_for_instant(self) -> int:
        """Take in the instant results so far, have the rest computed, and return how many are still to come."""
        known = INSTANT.ask(self.instant, self.planned.cohort_bytes, visitor())
        self.planned.include(known)
        return len(self.instant) - len(known)

    @property
    def for_run(self) -> list[SweepCell]:
        """The cells that only a run will compute."""
        if self.precomputed:
            return []
        return [cell for key, cell in self.planned.missing_cells.items() if key not in self.instant]

    @property
    def is_running(self) -> bool:
        return self.run is not None and self.run.is_live

    def results(self, rows_of_run: list[ResultRow] | None = None) -> SweepResults:
        """The results so far. ``rows_of_run`` are those of a run, which include its failures."""
        results = SweepResults(self.choices.sweep, self.precomputed or self.planned.rows, self.choices.cohort is None)
        return results.updated(rows_of_run or [])


def show_run_button(live: LiveSweep) -> None:
    """Draw the button that computes and stores the sweep, and say what it would add to the chart."""
    cells = live.for_run
    # The order is bound now, so that a click cannot start a sweep other than the one on the screen.
    start = guarded(jobs.start, live.order)
    st.button(
        "Run the sweep",
        type="primary" if cells else "secondary",
        icon=":material/play_arrow:",
        disabled=live.is_running,
        on_click=start,
        help="In the background. It keeps each fit as it ends, and stores the sweep.",
    )
    if live.is_running:
        return
    if live.precomputed:
        to_run = f"Run computes it here, in about {duration(live.seconds_to_run)}." if live.seconds_to_run else ""
        st.caption(f"**Precomputed,** on our reconstruction of the paper's cases. {to_run}")
    elif not cells:
        is_stored = live.run is not None and live.run.is_complete
        st.caption(f"Every method is on the chart. {'The sweep is stored.' if is_stored else 'Run stores the sweep.'}")
    else:
        st.markdown(_describe_work(live, cells))


def _describe_work(live: LiveSweep, cells: list[SweepCell]) -> str:
    models = {cell.model for cell in cells}
    labels = [method_label(model) for model in live.choices.sweep.models if model in models]
    methods = joined(labels) if len(labels) <= 3 else count(len(labels), "method")
    sentence = f"Adds {count(len(cells), 'fit')} of {methods}: about {duration(live.seconds_to_run)}"
    sentence += f" on {count(local_workers(), 'core')} here"
    if live.choices.scheduler:
        sentence += ", less on a larger cluster"
    return f"{sentence}."


def show_live(live: LiveSweep) -> None:
    """Draw the sweep's answer or its progress, the controls that narrow it, and its details."""
    sweep = live.choices.sweep
    answer_area = st.container()
    # Another sweep has other methods and points, so it starts with no filter.
    design_key = hashlib.sha256(repr((sweep, live.choices.name)).encode()).hexdigest()[:12]
    view = choose_view(sweep, design_key, in_link=True)

    n_to_come = live.ask_for_instant()
    run = live.run
    results = live.results(run.results().rows if run is not None and run.has_result else None)
    with answer_area:
        if run is not None and run.is_live:
            _show_run(live, run)
        elif n_to_come:
            _show_instant_so_far(live)
        else:
            _show_how_run_ended(run)
            if results.rows:
                show_answer(results.only(results.started_models), view, live.choices.cohort)
            else:
                _show_nothing_is_instant(live)
    show_details(results, view, csv_name(f"sweep {live.choices.name}"), live.choices.cohort, live.choices.scheduler)


def _show_run(live: LiveSweep, run: SweepJob) -> None:
    def status(progress: dict[str, Any]) -> str:
        return f"{len(live.results(progress['history']).rows):,} of {run.sweep.n_rows:,} results"

    jobs.show_unfinished(run, status, draw=lambda rows: None, stop_keeps="the results", restart=None)
    _show_run_so_far(live, run)


@st.fragment(run_every=_REDRAW_SECONDS)
def _show_run_so_far(live: LiveSweep, run: SweepJob) -> None:
    """Draw the run's results beside those that the chart had before it, even while it waits in the queue."""
    live.ask_for_instant()
    show_so_far(live.results(run.results().rows))


def _show_instant_so_far(live: LiveSweep) -> None:
    """Draw the instant methods' progress. If there are many fits, the curve of the first seed comes meanwhile.

    Drawing takes time from the workers, so the chart is not drawn again for each result.
    """
    first_seed = [key for key, cell in live.instant.items() if cell.seed == 0]
    has_preview = len(live.instant) > _MOST_WITHOUT_PREVIEW
    if has_preview and INSTANT.wait_for(first_seed, seconds=0):
        _show_instant_progress(live, awaited=list(live.instant))
        results = live.results()
        show_so_far(replace(results, rows=[row for row in results.rows if row["seed"] == 0]))
    else:
        _show_instant_progress(live, awaited=first_seed if has_preview else list(live.instant))
        st.space(_CHART_HEIGHT)


@st.fragment(run_every=_POLL_SECONDS)
def _show_instant_progress(live: LiveSweep, awaited: list[str]) -> None:
    """Draw a progress bar, until the cells with these keys have results."""
    n_cells = len(live.instant)
    n_done = n_cells - live.ask_for_instant()
    st.progress(n_done / n_cells, text=f"{n_done:,} of {count(n_cells, 'instant fit')}")
    # Near the end it is quicker to wait for the last fits than to look again later.
    is_nearly_done = n_cells - n_done <= _LAST_FITS
    if INSTANT.wait_for(awaited, _POLL_SECONDS if is_nearly_done else 0):
        st.rerun()  # the whole page, which also ends the polling


def _show_how_run_ended(run: SweepJob | None) -> None:
    if run is None:
        return
    if run.state == "stopped":
        st.caption("The run was stopped. Run computes only the rest.")
    elif not run.has_result:
        jobs.show_ending(run)


def _show_nothing_is_instant(live: LiveSweep) -> None:
    notes = sentences.reach(live.choices.sweep)
    st.info(for_markdown(" ".join(["These fits take too long to start unasked. Press Run the sweep.", *notes])))
