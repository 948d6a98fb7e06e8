"""A sweep from start to finish: which cells are stored already, how long the rest will take, and computing them."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.landmarks import follow_up_for
from ...cohort.storage import cohort_to_bytes
from ...evaluation.splits import choose_test_subjects
from ...methods.registry import METHODS
from ...support.progress import Progress, Watcher
from .cell_store import CellStore, cell_keys
from .placement import placed
from .plan import CellResult, ResultRow, Sweep, SweepCell, plan_cells
from .timing import expected_seconds
from .workers import local_workers, names_a_gpu, run_locally, run_on_cluster

_START_UP_SECONDS = 4.0
"""The time that a worker takes to import what it needs."""
_SIZEABLE_SECONDS = 20.0
"""The minimum expected length of a sweep from which this computer's speed is measured."""
_EARLY_SHARE = 0.1
"""Until this share of the work is done, the expected time is a better guide than the rate so far."""
_LONGEST_INSTANT_CELL = 3.0
_MOST_UNASKED_SECONDS = 90.0
"""The limits on the expected seconds of work that nobody has asked for: of one cell, and of a whole sweep."""


def with_outcomes(cohort: Cohort, landmarks: Sequence[float] = ()) -> Cohort:
    """The subjects with an outcome, and only what a sweep uses of them. Data that cannot be split are refused."""
    choose_test_subjects(cohort)
    kept = replace(cohort[cohort.has_outcome], curves=None, bayes=None, group=None, case=None, notes=())
    return replace(kept, whole_follow_up=follow_up_for(cohort, landmarks)) if landmarks else kept


class CellSet:
    """Some cells of one cohort, with the results that are known so far. ``cohort`` is None for simulations."""

    def __init__(self, cells: list[SweepCell], cohort: Cohort | None, store: CellStore) -> None:
        self._store = store
        self._cohort = cohort
        self.used_a_gpu = False
        """Whether ``compute`` has put any cell on a GPU."""
        self.cohort_bytes = None if cohort is None else cohort_to_bytes(cohort)
        self.keys = cell_keys(cells, self.cohort_bytes)
        """The key of each cell, in the order given. Equal cells have the same key, and are computed once."""
        self.cells = dict(zip(self.keys, cells, strict=True))
        self.expected_seconds = {key: expected_seconds(cell, cohort) for key, cell in self.cells.items()}
        self.results: dict[str, CellResult] = {}
        for key in self.cells:
            stored = store.get(key)
            if stored is not None:
                self.results[key] = stored

    @property
    def missing(self) -> list[str]:
        """The keys of the cells that have no result, cheapest first."""
        keys = self.cells.keys() - self.results.keys()
        return sorted(keys, key=lambda key: (self.expected_seconds[key], key))

    def compute(self, keys: list[str], workers: int, scheduler: str | None = None) -> Generator[str | None, None, None]:
        """Compute these cells in order, and yield each key once its result is in, or None while waiting."""
        self._store.prepare()
        if not keys:
            return
        cells = {key: placed(self.cells[key], self._cohort, is_local=not scheduler) for key in keys}
        self.used_a_gpu |= any(names_a_gpu(cell) for cell in cells.values())
        if scheduler:
            finished_cells = run_on_cluster(cells, self.cohort_bytes, scheduler)
        else:
            finished_cells = run_locally(cells, self.cohort_bytes, workers)
        with closing(finished_cells):
            for finished in finished_cells:
                if finished is None:
                    yield None
                    continue
                self.results[finished.key] = finished.result
                if "error" not in finished.result:  # a failed cell is tried again next time
                    self._store.put(finished.key, finished.result)
                yield finished.key


class SweepRun:
    """A checked sweep, ready to run. ``cohort`` is None for simulations. Nothing is computed before ``run``."""

    def __init__(self, sweep: Sweep, cohort: Cohort | None, store: CellStore | None = None) -> None:
        if cohort is not None:
            cohort = with_outcomes(cohort, sweep.landmarks)
        self._store = store or CellStore()
        planned = plan_cells(sweep, cohort)
        self._labels = [labels for labels, _ in planned]
        self._cells = CellSet([cell for _, cell in planned], cohort, self._store)

    @property
    def fits(self) -> int:
        """The number of distinct cells in the sweep."""
        return len(set(self._cells.keys))

    @property
    def missing(self) -> list[str]:
        """The keys of the cells that are still to compute, cheapest first."""
        return self._cells.missing

    @property
    def rows(self) -> list[ResultRow]:
        """The rows whose cells are done. The row of a failed cell has an ``error``."""
        results = self._cells.results
        labelled_keys = zip(self._labels, self._cells.keys, strict=True)
        return [labels | results[key] for labels, key in labelled_keys if key in results]

    @property
    def cohort_bytes(self) -> bytes | None:
        """The cohort as a worker is sent it."""
        return self._cells.cohort_bytes

    @property
    def missing_cells(self) -> dict[str, SweepCell]:
        """The cells that are still to compute, by key."""
        return {key: self._cells.cells[key] for key in self.missing}

    def instant_cells(self) -> dict[str, SweepCell]:
        """The missing cells that may be computed unasked: those of the instant methods, as far as they are quick."""
        by_method: dict[str, dict[str, SweepCell]] = {}
        for key, cell in self.missing_cells.items():  # the cheapest method comes first
            if METHODS[cell.model].is_instant:
                by_method.setdefault(cell.model, {})[key] = cell

        chosen: dict[str, SweepCell] = {}
        total_seconds = 0.0
        for cells in by_method.values():
            seconds = [self._cells.expected_seconds[key] for key in cells]
            if max(seconds) <= _LONGEST_INSTANT_CELL and total_seconds + sum(seconds) <= _MOST_UNASKED_SECONDS:
                chosen |= cells
                total_seconds += sum(seconds)
        return chosen

    def include(self, results: dict[str, CellResult]) -> None:
        """Count these results, by key, as done. They are not stored."""
        self._cells.results |= results

    def seconds_left(self, workers: int | None = None) -> float:
        """The approximate time that the missing cells will take on this computer."""
        missing = self.missing
        if not missing:
            return 0.0
        # Simulate the schedule: each cell goes to the worker that is free first.
        busy_seconds = np.zeros(workers or local_workers())
        for key in missing:
            first_free = busy_seconds.argmin()
            busy_seconds[first_free] += self._cells.expected_seconds[key]
        return float(_START_UP_SECONDS + busy_seconds.max() * self._store.slowness())

    def run(
        self, scheduler: str | None = None, workers: int | None = None, watch: Watcher | None = None
    ) -> list[ResultRow]:
        """Compute the missing cells, here or through a Dask scheduler, and return ``rows``. ``watch`` can stop it."""
        workers = workers or local_workers()
        is_local = not scheduler
        expected = self.seconds_left(workers)
        start = time.monotonic()

        # Progress counts expected milliseconds, since cells differ a thousandfold in cost.
        missing = self.missing
        work = {key: round(1_000 * self._cells.expected_seconds[key]) for key in missing}
        work_done = 1  # not 0, because the time left is estimated by dividing by the work done
        all_work = work_done + sum(work.values())
        rows = self.rows
        with closing(self._cells.compute(missing, workers, scheduler)) as finished_keys:
            for key in finished_keys:
                if key is not None:
                    work_done += work[key]
                    rows = self.rows
                seconds_left = None
                if is_local and work_done < _EARLY_SHARE * all_work:
                    seconds_left = expected * (1 - work_done / all_work)
                if watch is not None and watch(Progress(work_done, all_work, rows, seconds_left)):
                    return rows

        any_failed = any("error" in row for row in rows)
        ran_on_these_cores = is_local and not self._cells.used_a_gpu
        if ran_on_these_cores and expected > _SIZEABLE_SECONDS and not any_failed:
            elapsed = time.monotonic() - start
            self._store.set_slowness(self._store.slowness() * elapsed / expected)
        return rows
