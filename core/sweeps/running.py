"""A sweep from start to finish: what is already stored, what is missing, and computing that."""

import hashlib
import time
from contextlib import closing
from dataclasses import asdict, replace

import numpy as np

from ..data.cohort import Cohort
from ..data.sparsity import visit_quota
from ..data.storage import cohort_to_bytes
from ..progress import Progress, Watcher
from ..text import joined
from .cluster import run_on_cluster
from .cost import expected_seconds
from .local import local_workers, run_locally
from .plan import Row, Sweep, plan_cells
from .store import CellStore, cell_key

_START_UP = 4.0
"""Seconds for a worker to import what it needs."""
_SIZEABLE = 20.0


def with_outcomes(cohort: Cohort) -> Cohort:
    """What a sweep uses of a cohort. Data that cannot be split and fitted are refused."""
    from ..experiments.evaluation import choose_test_subjects  # imports scikit-learn
    from ..experiments.report import Request

    choose_test_subjects(cohort, Request())
    return replace(cohort[cohort.has_outcome], curves=None, bayes=None, group=None, case=None, notes=())


def cautions(sweep: Sweep, cohort: Cohort) -> list[str]:
    """Where thinning cannot come near the fraction asked for, since subjects keep whole visits and at least one."""
    visits, missed = cohort.visit_counts[cohort.has_outcome], []
    for fraction in sweep.vary.get("observed", [sweep.fixed.get("observed", 1)]):
        kept = visit_quota(visits, fraction).sum() / visits.sum()
        if abs(kept - fraction) > 0.15 * fraction:
            missed.append(f"{fraction:.0%} keeps {kept:.0%}")
    return (
        [f"Every subject keeps whole visits, and at least one. So, of all visits, {joined(missed)}."] if missed else []
    )


class SweepRun:
    def __init__(self, sweep: Sweep, cohort: Cohort | None, store: CellStore | None = None) -> None:
        cohort = None if cohort is None else with_outcomes(cohort)
        self._store, self._cohort = store or CellStore(), None if cohort is None else cohort_to_bytes(cohort)
        digest, planned = hashlib.sha256(self._cohort or b"").hexdigest(), plan_cells(sweep, cohort)
        self._labels = [(labels, cell_key(cell, digest)) for labels, cell in planned]
        self._cells = {key: cell for (_, key), (_, cell) in zip(self._labels, planned, strict=True)}
        self._costs = {key: expected_seconds(cell, cohort) for key, cell in self._cells.items()}
        self._results = {key: result for key in self._cells if (result := self._store.get(key))}

    @property
    def fits(self) -> int:
        return len(self._cells)

    @property
    def missing(self) -> list[str]:
        """Cheapest first."""
        return sorted(self._cells.keys() - self._results.keys(), key=lambda key: (self._costs[key], key))

    @property
    def rows(self) -> list[Row]:
        return [labels | self._results[key] for labels, key in self._labels if key in self._results]

    def seconds_left(self, workers: int | None = None) -> float:
        """On this computer."""
        loads = np.zeros(workers or local_workers())
        for key in self.missing:
            loads[loads.argmin()] += self._costs[key]
        return float(loads.max() and _START_UP + loads.max() * self._store.pace())

    def run(self, scheduler: str | None = None, workers: int | None = None, watch: Watcher | None = None) -> list[Row]:
        """Every row that is done. A failed cell has an ``error`` and is not stored, so the next run tries it again."""
        self._store.prepare()
        cells = {key: asdict(self._cells[key]) for key in self.missing}
        if not cells:
            return self.rows
        workers = workers or local_workers()
        expected, start, rows = self.seconds_left(workers), time.monotonic(), self.rows
        # Progress counts expected milliseconds, since cells differ a thousandfold in cost.
        done, total = 1, 1 + sum(round(1_000 * self._costs[key]) for key in cells)
        source = (
            run_on_cluster(cells, self._cohort, scheduler) if scheduler else run_locally(cells, self._cohort, workers)
        )
        with closing(source):
            for finished in source:
                if finished is not None:
                    key, result = finished
                    self._results[key] = result
                    if "error" not in result:
                        self._store.put(key, result)
                    done, rows = done + round(1_000 * self._costs[key]), self.rows
                left = expected * (1 - done / total) if done < 0.1 * total and not scheduler else None
                if watch and watch(Progress(done, total, rows, left)):
                    return rows
        if not scheduler and expected > _SIZEABLE and not any("error" in row for row in rows):
            self._store.set_pace(self._store.pace() * (time.monotonic() - start) / expected)
        return rows
