"""Hands runs, one at a time, to a warm worker process."""

import queue
import subprocess
import threading

from ..process import Child
from .job import J, Job, Order
from .store import RunStore


class Runner:
    def __init__(self, store: RunStore) -> None:
        self.store = store
        self._waiting: queue.Queue[Job | None] = queue.Queue()
        self._worker = Child("jobs.worker")
        self._lock = threading.Lock()
        self._current: Job | None = None
        self._dispatcher = threading.Thread(target=self._dispatch, name="idatlab-runner", daemon=True)
        self._dispatcher.start()

    def warm_up(self) -> subprocess.Popen[bytes]:
        """Start the worker unless it is running: importing torch takes it a few seconds."""
        return self._worker.start()

    def submit(self, order: Order[J]) -> tuple[J, bool]:
        """The run, and whether it is new."""
        run, is_new = self.store.find_or_create(order)
        if is_new:
            self._waiting.put(run)
        return run, is_new

    def stop(self, run: Job) -> None:
        """A run in progress keeps what it has done; one that waits behind another is cancelled."""
        with self._lock:
            run.request_stop()
            if run != self._current and run.state == "waiting":
                run.fail("This run was stopped before it started. Start it again to run it.")

    def close(self) -> None:
        self._waiting.put(None)
        self._worker.close()
        self._dispatcher.join()

    def _dispatch(self) -> None:
        while (run := self._waiting.get()) is not None:
            with self._lock:
                self._current = run
            if run.is_live:
                self._worker.ask(str(run.folder))
            if run.is_live:
                run.fail(
                    "The worker process ended unexpectedly, perhaps for lack of memory. "
                    "Start the run again, with smaller settings if it recurs."
                )
