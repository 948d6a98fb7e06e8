"""The worker process. The runner sends it the folder of one run after another, and it does their work.

It ends each run itself, with its result or with the reason for its failure. Slow imports are made inside the
functions, once the process is listening to the app and has lowered its own priority.
"""

import contextlib
import sys
import time
import traceback
from pathlib import Path

import psutil

from ..support.errors import IDATLabError
from ..support.process import serve
from ..support.progress import Progress
from .classroom import Workspace, is_shared
from .job import Job

_SECONDS_BETWEEN_REPORTS = 0.25
if sys.platform == "win32":
    _LOW_PRIORITY = psutil.BELOW_NORMAL_PRIORITY_CLASS
else:
    _LOW_PRIORITY = 5  # a Unix "nice" value


def execute(path: str) -> str:
    """Do the work of the run in this folder, and return the state in which it ended."""
    from ..support.device import release_memory

    job_types = _job_types()
    run = Job(Path(path))
    try:
        job_type = job_types[run.recorded_kind]
        _finish(job_type(run.folder))
    except IDATLabError as error:
        run.fail(str(error))
    except MemoryError:
        run.fail("The computer ran out of memory. Close other programs, or use smaller settings.")
    except Exception as error:
        traceback.print_exc()
        run.fail(f"The run failed on a fault in IDAT Lab ({error!r}). The terminal has details for a bug report.")
    release_memory()
    return run.state


def _job_types() -> dict[str, type[Job]]:
    """Every subclass of ``Job``, by the ``kind`` under which run.json records it."""
    from .in_context import Pretraining, RateStudy
    from .sweeping import SweepJob
    from .training import Run

    return {job_type.kind: job_type for job_type in (Run, Pretraining, RateStudy, SweepJob)}


def _finish(run: Job) -> None:
    """Compute the run's result, and store it."""
    reporter = _Reporter(run)
    files = run.execute(reporter)
    if is_shared():
        home = run.folder.parents[1]
        Workspace(home).check_room(files)
    run.finish(files, reporter.stopped)


class _Reporter:
    """The watcher of a run's work. It writes the progress a few times a second, and passes on a request to stop."""

    def __init__(self, run: Job) -> None:
        self._run = run
        self._first_step_ended: float | None = None
        self._last_report = -_SECONDS_BETWEEN_REPORTS
        self._stage = ""
        self.stopped = False
        """Whether the work was told to stop before its last step."""

    def __call__(self, progress: Progress) -> bool:
        now = time.monotonic()
        if self._first_step_ended is None:
            self._first_step_ended = now
        # A new stage is always reported, because the next report may be far off.
        if now - self._last_report < _SECONDS_BETWEEN_REPORTS and progress.stage == self._stage:
            return self.stopped

        self._stage = progress.stage
        self._last_report = now
        seconds_left = _seconds_left(progress, elapsed=now - self._first_step_ended)
        self._run.write_progress(vars(progress) | {"seconds_left": seconds_left})
        self.stopped = self._run.stop_requested and progress.step < progress.steps
        return self.stopped


def _seconds_left(progress: Progress, elapsed: float) -> float | None:
    """The work's own estimate, or else one from its pace in the ``elapsed`` seconds since its first step ended."""
    if progress.seconds_left:
        return progress.seconds_left
    timed_steps = progress.step - 1  # the clock started after the first step
    if timed_steps <= 0:
        return None
    return elapsed / timed_steps * (progress.steps - progress.step)


# Before the first run


def _give_way_to_the_app() -> None:
    """Leave a core to the app and the browser, and give them priority if there is no core to spare."""
    with contextlib.suppress(psutil.Error):
        psutil.Process().nice(_LOW_PRIORITY)
    import torch

    torch.set_num_threads(max(1, torch.get_num_threads() - 1))


def _warm_up() -> None:
    """Make a tiny fit, so that every slow import is done before the first real run."""
    from ..evaluation.comparison import evaluate
    from ..evaluation.report import Request
    from ..simulation.simulator import simulate

    evaluate(simulate(n=10), Request(settings={"epochs": 1, "device": "cpu"}))


if __name__ == "__main__":
    serve(execute, _give_way_to_the_app, _warm_up)
