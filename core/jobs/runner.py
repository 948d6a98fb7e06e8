"""The app's queue of runs. A thread hands them, one at a time and in order, to a worker process that stays running.

The worker records the end of each run. The runner does so only if the worker died or was killed, or the app closed.
"""

import contextlib
import signal
import subprocess
import sys
import threading

from ..support.errors import IDATLabError
from ..support.process import Child
from ..support.text import duration
from .job import Job

_GRACE = 0.1
"""The extra time that an overdue run gets to stop by itself, as a fraction of the time limit."""
# The worker's exit statuses when its terminal is closed or the computer shuts down, which it learns before the app.
if sys.platform == "win32":
    _CLOSED_FROM_OUTSIDE = {0xC000013A}  # STATUS_CONTROL_C_EXIT
else:
    _CLOSED_FROM_OUTSIDE = {-signal.SIGTERM, -signal.SIGHUP}
_WORKER_DIED = (
    "The worker process ended unexpectedly, perhaps for lack of memory. "
    "Start the run again, with smaller settings if it recurs."
)


class Runner:
    """A queue of runs and its worker. With ``most_seconds``, a run that takes longer is stopped, and then killed."""

    def __init__(self, most_seconds: float | None = None) -> None:
        self._time_limit_seconds = most_seconds
        self._worker = Child("jobs.worker")
        self._queue: list[Job] = []
        """The runs that have not ended, in order. The first is in progress."""
        self._closed = False
        self._changed = threading.Condition()
        """Guards ``_queue`` and ``_closed``, and wakes the dispatcher when they change."""
        self._dispatcher = threading.Thread(target=self._dispatch, name="idatlab-runner", daemon=True)
        self._dispatcher.start()

    def warm_up(self) -> subprocess.Popen[bytes]:
        """The worker's process, which is started unless it is running: importing torch takes it a few seconds."""
        return self._worker.start()

    def add(self, run: Job) -> None:
        with self._changed:
            self._queue.append(run)
            self._changed.notify()

    def ahead_of(self, run: Job) -> int:
        """The number of runs that must end before this one starts. It is 0 for a run that is not in the queue."""
        with self._changed:
            for position, queued in enumerate(self._queue):
                if queued.folder == run.folder:
                    return position
        return 0

    def stop(self, run: Job) -> None:
        """Stop a run. One in progress keeps what it has done; one that waits behind another is cancelled."""
        with self._changed:
            run.request_stop()
            position = self.ahead_of(run)
            if position > 0:
                waiting = self._queue.pop(position)
                waiting.cancel()

    def close(self) -> None:
        """Kill the worker, and mark the runs in the queue as interrupted."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._worker.close()
        self._dispatcher.join()

    def _dispatch(self) -> None:
        """Work through the queue, until the runner is closed and the queue is empty."""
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
        """Have the worker do one run, and make sure that its end is recorded whatever happens to the worker."""
        if self._closed:
            run.interrupt()
            return
        worker = self.warm_up()
        # Asking blocks until the answer comes, so another thread asks while this one enforces the time limit.
        request_thread = threading.Thread(target=self._worker.ask, args=(str(run.folder),), daemon=True)
        request_thread.start()
        request_thread.join(timeout=self._time_limit_seconds)
        failure = _WORKER_DIED
        if self._time_limit_seconds and request_thread.is_alive():
            failure = f"This run passed the limit of {duration(self._time_limit_seconds)}. Use smaller settings."
            self._stop_or_kill(run, request_thread, grace_seconds=_GRACE * self._time_limit_seconds)

        if not run.is_live:  # the worker has ended it
            return
        if self._closed or worker.poll() in _CLOSED_FROM_OUTSIDE:
            run.interrupt()
        else:
            run.fail(failure)

    def _stop_or_kill(self, run: Job, request_thread: threading.Thread, grace_seconds: float) -> None:
        """Ask an overdue run to stop, and kill the worker if it does not."""
        with contextlib.suppress(IDATLabError):  # the disk may be too full for the request
            run.request_stop()
        request_thread.join(timeout=grace_seconds)
        if request_thread.is_alive():
            self.warm_up().kill()
            request_thread.join()
