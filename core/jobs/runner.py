"""Hands runs, one at a time, to a warm worker process.

A plain subprocess, because it can die or be killed without harming the app or the runs that wait.
"""

import contextlib
import json
import queue
import subprocess
import sys
import threading

from ..errors import IDATLabError
from ..files import ROOT
from .job import J, Job, Order
from .store import RunStore


class Runner:
    def __init__(self, store: RunStore) -> None:
        self.store = store
        self._waiting: queue.Queue[Job | None] = queue.Queue()
        self._worker: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()
        self._current: Job | None = None
        self._closed = False
        self._dispatcher = threading.Thread(target=self._dispatch, name="idatlab-runner", daemon=True)
        self._dispatcher.start()

    def warm_up(self) -> subprocess.Popen[str]:
        """Start the worker unless it is running: importing torch takes it a few seconds."""
        with self._lock:
            if self._worker is None or self._worker.poll() is not None:
                self._end_worker()
                self._worker = subprocess.Popen(
                    [sys.executable, "-m", "core.jobs.worker"],
                    cwd=ROOT,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            return self._worker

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
        self._closed = True
        self._waiting.put(None)
        if self._worker is not None:
            self._worker.kill()
        self._dispatcher.join()
        self._end_worker()

    def _end_worker(self) -> None:
        if self._worker is not None:
            self._worker.kill()
            for pipe in filter(None, (self._worker.stdin, self._worker.stdout)):
                with contextlib.suppress(OSError):
                    pipe.close()
            self._worker.wait()

    def _dispatch(self) -> None:
        while (run := self._waiting.get()) is not None:
            with self._lock:
                self._current = run
            if run.is_live and not self._closed:
                self._hand_over(run)
            if run.is_live:
                with contextlib.suppress(IDATLabError):
                    run.fail(
                        "The training process ended unexpectedly, perhaps for lack of memory. "
                        "Start it again, with smaller settings if it recurs."
                    )

    def _hand_over(self, run: Job) -> None:
        """Return when the worker has finished the run, or has died."""
        with contextlib.suppress(OSError, ValueError):
            worker = self.warm_up()
            assert worker.stdin and worker.stdout
            worker.stdin.write(json.dumps(str(run.folder)) + "\n")
            worker.stdin.flush()
            if not worker.stdout.readline():
                worker.wait()
