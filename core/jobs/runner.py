"""Hands runs, one at a time and in order, to a warm worker process."""

import contextlib
import signal
import subprocess
import threading

from ..support.errors import IDATLabError
from ..support.process import Child
from ..support.text import duration
from .job import Job

_GRACE = 0.1
"""The share of the time limit that a run gets to stop by itself."""
_CLOSED_FROM_OUTSIDE = {-getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)}
"""The worker's exit statuses when its terminal is closed or the computer shuts down, which reach it before the app."""


class Runner:
    """With ``most_seconds``, a run that takes longer is stopped, and then killed."""

    def __init__(self, most_seconds: float | None = None) -> None:
        self._most_seconds = most_seconds
        self._worker = Child("jobs.worker")
        self._changed = threading.Condition()
        self._queue: list[Job] = []
        """The first is being done."""
        self._closed = False
        self._dispatcher = threading.Thread(target=self._dispatch, name="idatlab-runner", daemon=True)
        self._dispatcher.start()

    def warm_up(self) -> subprocess.Popen[bytes]:
        """Start the worker unless it is running: importing torch takes it a few seconds."""
        return self._worker.start()

    def add(self, run: Job) -> None:
        with self._changed:
            self._queue.append(run)
            self._changed.notify()

    def ahead_of(self, run: Job) -> int:
        """How many runs must end before this one starts."""
        with self._changed:
            return next((place for place, other in enumerate(self._queue) if other.folder == run.folder), 0)

    def stop(self, run: Job) -> None:
        """A run in progress keeps what it has done; one that waits behind another is cancelled."""
        with self._changed:
            run.request_stop()
            if place := self.ahead_of(run):
                self._queue.pop(place).cancel()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._worker.close()
        self._dispatcher.join()

    def _dispatch(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._closed)
                if not self._queue:
                    return
                run = self._queue[0]
            if run.is_live:
                self._execute(run)
            with self._changed:
                self._queue.pop(0)

    def _execute(self, run: Job) -> None:
        if self._closed:
            run.interrupt()
            return
        worker = self.warm_up()
        asking = threading.Thread(target=self._worker.ask, args=(str(run.folder),), daemon=True)
        asking.start()
        asking.join(self._most_seconds)
        failure = (
            "The worker process ended unexpectedly, perhaps for lack of memory. "
            "Start the run again, with smaller settings if it recurs."
        )
        if self._most_seconds and asking.is_alive():
            failure = f"This run passed the limit of {duration(self._most_seconds)}. Use smaller settings."
            with contextlib.suppress(IDATLabError):
                run.request_stop()
            asking.join(_GRACE * self._most_seconds)
            if asking.is_alive():
                self.warm_up().kill()
                asking.join()
        if not run.is_live:
            return
        if self._closed or worker.poll() in _CLOSED_FROM_OUTSIDE:
            run.interrupt()
        else:
            run.fail(failure)
