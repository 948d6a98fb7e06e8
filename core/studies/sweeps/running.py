"""A sweep from start to finish: what is already stored, what is missing, and computing that."""

import time
from contextlib import closing
from dataclasses import replace

import numpy as np

from ...cohort.cohort import Cohort
from ...evaluation.splits import choose_test_subjects
from ...simulation.sparsity import reachable_share
from ...support.progress import Progress, Watcher
from ...support.text import joined
from .cell_set import CellSet
from .local import local_workers
from .plan import Row, Sweep, plan_cells
from .store import CellStore

_START_UP = 4.0
"""Seconds for a worker to import what it needs."""
_SIZEABLE = 20.0


def with_outcomes(cohort: Cohort) -> Cohort:
    """What a sweep uses of a cohort. Data that cannot be split and fitted are refused."""
    choose_test_subjects(cohort)
    return replace(cohort[cohort.has_outcome], curves=None, bayes=None, group=None, case=None, notes=())


def cautions(sweep: Sweep, cohort: Cohort) -> list[str]:
    """Where thinning cannot reach the fraction asked for, since every subject keeps a visit."""
    visits, missed = cohort.visit_counts[cohort.has_outcome], []
    for fraction in sweep.vary.get("observed", [sweep.fixed.get("observed", 1)]):
        kept = reachable_share(visits, fraction)
        if f"{kept:.0%}" != f"{fraction:.0%}":
            missed.append(f"{fraction:.0%} keeps {kept:.0%}")
    if not missed:
        return []
    return [f"Every subject keeps at least one visit. So, of all visits, {joined(missed)}."]


class SweepRun:
    def __init__(self, sweep: Sweep, cohort: Cohort | None, store: CellStore | None = None) -> None:
        cohort = None if cohort is None else with_outcomes(cohort)
        self._store, planned = store or CellStore(), plan_cells(sweep, cohort)
        self._labels = [labels for labels, _ in planned]
        self._cells = CellSet([cell for _, cell in planned], cohort, self._store)

    @property
    def fits(self) -> int:
        return len(self._cells.costs)

    @property
    def missing(self) -> list[str]:
        return self._cells.missing

    @property
    def rows(self) -> list[Row]:
        results, labelled = self._cells.results, zip(self._labels, self._cells.keys, strict=True)
        return [labels | results[key] for labels, key in labelled if key in results]

    def seconds_left(self, workers: int | None = None) -> float:
        """On this computer."""
        loads = np.zeros(workers or local_workers())
        for key in self.missing:
            loads[loads.argmin()] += self._cells.costs[key]
        return float(loads.max() and _START_UP + loads.max() * self._store.pace())

    def run(self, scheduler: str | None = None, workers: int | None = None, watch: Watcher | None = None) -> list[Row]:
        """Every row that is done. That of a failed cell has an ``error``."""
        workers = workers or local_workers()
        expected, start, rows = self.seconds_left(workers), time.monotonic(), self.rows
        # Progress counts expected milliseconds, since cells differ a thousandfold in cost.
        work = {key: round(1_000 * self._cells.costs[key]) for key in self.missing}
        done, total = 1, 1 + sum(work.values())
        with closing(self._cells.compute(list(work), workers, scheduler)) as finished:
            for key in finished:
                if key is not None:
                    done, rows = done + work[key], self.rows
                left = expected * (1 - done / total) if done < 0.1 * total and not scheduler else None
                if watch and watch(Progress(done, total, rows, left)):
                    return rows
        if not scheduler and expected > _SIZEABLE and not any("error" in row for row in rows):
            self._store.set_pace(self._store.pace() * (time.monotonic() - start) / expected)
        return rows
