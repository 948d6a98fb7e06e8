"""The app's queue of runs. A thread hands them, one at a time and in order, to a worker process that is kept warm.

The worker ends each run itself. The runner steps in only where it could not: it died, was killed, or the app closed.
"""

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
_CLOSED_FROM_OUTSIDE = {-signal.SIGTERM}
"""The worker's exit statuses when its terminal is closed or the computer shuts down, which reach it before the app."""
if hasattr(signal, "SIGHUP"):  # Windows has none
    _CLOSED_FROM_OUTSIDE.add(-signal.SIGHUP)
_WORKER_DIED = (
    "The worker process ended unexpectedly, perhaps for lack of memory. "
    "Start the run again, with smaller settings if it recurs."
)


class Runner:
    """A queue of runs and its worker. With ``most_seconds``, a run that takes longer is stopped, and then killed."""

    def __init__(self, most_seconds: float | None = None) -> None:
        self._most_seconds = most_seconds
        self._worker = Child("jobs.worker")
        self._queue: list[Job] = []
        """The first is being done."""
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
        """How many runs must end before this one starts. It is 0 for a run that is not in the queue."""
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
        """Have the worker do one run, and see that the run has an ending whatever becomes of the worker."""
        if self._closed:
            run.interrupt()
            return
        worker = self.warm_up()
        # Asking blocks until the answer comes, so another thread asks while this one keeps the time.
        asking = threading.Thread(target=self._worker.ask, args=(str(run.folder),), daemon=True)
        asking.start()
        asking.join(timeout=self._most_seconds)
        failure = _WORKER_DIED
        if self._most_seconds and asking.is_alive():
            failure = f"This run passed the limit of {duration(self._most_seconds)}. Use smaller settings."
            self._stop_or_kill(run, asking, grace_seconds=_GRACE * self._most_seconds)

        if not run.is_live:  # the worker has ended it
            return
        if self._closed or worker.poll() in _CLOSED_FROM_OUTSIDE:
            run.interrupt()
        else:
            run.fail(failure)

    def _stop_or_kill(self, run: Job, asking: threading.Thread, grace_seconds: float) -> None:
        """Ask an overdue run to stop, and kill the worker if it does not."""
        with contextlib.suppress(IDATLabError):  # the disk may be too full for the request
            run.request_stop()
        asking.join(timeout=grace_seconds)
        if asking.is_alive():
            self.warm_up().kill()
            asking.join()
