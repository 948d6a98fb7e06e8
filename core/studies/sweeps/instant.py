"""The cells of instant methods, computed unasked for the Sweeps page by a few processes that are kept warm.

Results are kept in memory and shared between visitors. A cell's key is a hash of its data, so only a visitor who has
the same data finds them.
"""

import threading
import time
from collections import OrderedDict
from contextlib import closing
from dataclasses import dataclass, replace

from ...evaluation.report import PRETRAINED
from ...support.process import Child
from .plan import SIMULATION_DEFAULTS, CellResult, SweepCell
from .workers import compute_in, local_workers, new_worker

_MOST_WORKERS = 2
"""Each holds some hundreds of megabytes for as long as the app runs."""
_MOST_KEPT = 40_000
_UNWATCHED_SECONDS = 5.0
"""A page asks several times a second. Cells that it has not asked for in this long are not started."""
_RETRY_SECONDS = 120.0
"""A failure is kept for this long. Its cause, such as a lack of memory, may have passed by then."""
_WARM_UP = SweepCell(PRETRAINED, {"device": "cpu"}, replace(SIMULATION_DEFAULTS, n=20, tested=20), seed=0)

_Batch = dict[str, SweepCell]
"""Cells of the same subjects, by key. One worker does them all, so that they share their curve model."""


@dataclass(eq=False)
class _Wish:
    """What one visitor's page is waiting for."""

    batches: list[_Batch]
    cohort_bytes: bytes | None
    last_asked: float


class InstantCells:
    """The workers, the cells that visitors are waiting for, and the results so far."""

    def __init__(self) -> None:
        self._results: OrderedDict[str, CellResult] = OrderedDict()
        self._failure_times: dict[str, float] = {}
        self._started: set[str] = set()
        """The keys of the cells that a worker has taken, and not finished."""
        self._wishes: OrderedDict[str, _Wish] = OrderedDict()
        """By visitor. Whoever was served last comes last."""
        self._changed = threading.Condition()
        self._has_workers = False
        self._times_forgotten = 0

    def warm_up(self) -> None:
        """Start the workers, unless they are running. They end with this process."""
        with self._changed:
            if not self._has_workers:
                self._has_workers = True
                for _ in range(min(_MOST_WORKERS, local_workers())):
                    threading.Thread(target=self._work, daemon=True, name="idatlab-instant-cells").start()

    def ask(self, cells: dict[str, SweepCell], cohort_bytes: bytes | None, visitor: str) -> dict[str, CellResult]:
        """The results that these cells have so far. The others take the place of whatever the visitor asked before."""
        with self._changed:
            self._drop_old_failures()
            known = {key: self._results[key] for key in cells if key in self._results}
            waiting = {key: cell for key, cell in cells.items() if self._is_new(key)}
            if waiting:
                self._wishes[visitor] = _Wish(_in_batches(waiting), cohort_bytes, time.monotonic())
                self.warm_up()
                self._changed.notify_all()
            else:
                self._wishes.pop(visitor, None)
            return known

    def wait_for(self, keys: list[str], seconds: float) -> bool:
        """Whether the cells with these keys all have results, after waiting at most this long for them."""
        with self._changed:
            return self._changed.wait_for(lambda: all(key in self._results for key in keys), seconds)

    def _is_new(self, key: str) -> bool:
        return key not in self._results and key not in self._started

    def forget(self) -> None:
        """Drop every result, and replace the workers, which hold the last cohort that they were sent."""
        with self._changed:
            self._results.clear()
            self._wishes.clear()
            self._times_forgotten += 1
            self._changed.notify_all()

    def _drop_old_failures(self) -> None:
        for key, failed_at in list(self._failure_times.items()):
            if time.monotonic() - failed_at > _RETRY_SECONDS:
                del self._failure_times[key]
                self._results.pop(key, None)

    def _work(self) -> None:
        while True:
            with closing(new_worker()) as worker:
                self._keep_busy(worker, self._times_forgotten)

    def _keep_busy(self, worker: Child, times_forgotten: int) -> None:
        """Hand a worker one batch after another, until ``forget`` is next called."""
        compute_in(worker, _WARM_UP, None)
        while taken := self._next_batch(times_forgotten):
            batch, cohort_bytes = taken
            for key, cell in batch.items():
                self._record(key, compute_in(worker, _on_the_cpu(cell), cohort_bytes))

    def _record(self, key: str, result: CellResult) -> None:
        with self._changed:
            self._started.discard(key)
            self._results[key] = result
            if "error" in result:
                self._failure_times[key] = time.monotonic()
            if len(self._results) > _MOST_KEPT:
                self._results.popitem(last=False)
            self._changed.notify_all()

    def _next_batch(self, times_forgotten: int) -> tuple[_Batch, bytes | None] | None:
        """Wait for cells that nobody has started, and take a batch of them. Visitors take turns."""
        with self._changed:
            while True:
                self._changed.wait_for(lambda: self._wishes or self._times_forgotten > times_forgotten)
                if self._times_forgotten > times_forgotten:
                    return None
                visitor, wish = self._wishes.popitem(last=False)
                if time.monotonic() - wish.last_asked > _UNWATCHED_SECONDS:
                    continue
                asked = wish.batches.pop(0)
                if wish.batches:
                    self._wishes[visitor] = wish
                batch = {key: cell for key, cell in asked.items() if self._is_new(key)}
                if batch:
                    self._started.update(batch)
                    return batch, wish.cohort_bytes


def _in_batches(cells: dict[str, SweepCell]) -> list[_Batch]:
    """The cells' batches, one replicate after another, so that whole curves come early. Dense ones take longest."""
    batches: dict[object, _Batch] = {}
    for key, cell in sorted(cells.items(), key=lambda item: (item[1].seed, item[1].fold or 0, -item[1].data.observed)):
        batches.setdefault((cell.data, cell.seed, cell.fold), {})[key] = cell
    return list(batches.values())


def _on_the_cpu(cell: SweepCell) -> SweepCell:
    """The cell on the CPU, so that the app claims no memory on a GPU unasked."""
    if cell.model != PRETRAINED:
        return cell
    return replace(cell, settings=cell.settings | {"device": "cpu"})
