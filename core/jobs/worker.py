"""The worker process. It is sent the folders of runs, and does their work."""

import contextlib
import time
import traceback
from pathlib import Path

import psutil

from ..support.errors import IDATLabError
from ..support.process import serve
from ..support.progress import Progress
from .classroom import Workspace, is_shared
from .job import Job

_REPORT_EVERY = 0.25
"""Seconds."""


class _Reporter:
    """Writes progress a few times a second, and passes on a request to stop."""

    def __init__(self, run: Job) -> None:
        self._run = run
        self._started: float | None = None
        self._reported = -_REPORT_EVERY
        self.stopped = False

    def __call__(self, progress: Progress) -> bool:
        now = time.monotonic()
        self._started = self._started or now
        if now - self._reported < _REPORT_EVERY and not progress.stage:
            return False
        self._reported = now
        timed_steps = progress.step - 1
        left = (now - self._started) / timed_steps * (progress.steps - progress.step) if timed_steps else None
        self._run.write_progress({**vars(progress), "seconds_left": progress.seconds_left or left})
        self.stopped = self._run.stop_requested and progress.step < progress.steps
        return self.stopped


def execute(path: str) -> str:
    from ..support.device import release_memory
    from .in_context import Pretraining, RateStudy
    from .sweeping import SweepJob
    from .training import Run

    run = Job(folder := Path(path))
    try:
        run = {kind.kind: kind for kind in (Run, Pretraining, RateStudy, SweepJob)}[run.recorded_kind](folder)
        reporter = _Reporter(run)
        files = run.execute(reporter)
        if is_shared():
            Workspace(folder.parents[1]).check_room(files)
        run.finish(files, reporter.stopped)
    except IDATLabError as error:
        run.fail(str(error))
    except MemoryError:
        run.fail("The computer ran out of memory. Close other programs, or use smaller settings.")
    except Exception as error:
        traceback.print_exc()
        run.fail(f"The run failed on a fault in IDAT Lab ({error!r}). The terminal has details for a bug report.")
    release_memory()
    return run.state


def _leave_a_core() -> None:
    """To the app and the browser, which also come first where there is none to spare."""
    with contextlib.suppress(psutil.Error):
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 5))
    import torch

    torch.set_num_threads(max(1, torch.get_num_threads() - 1))


def _warm_up() -> None:
    """A tiny fit pays for every lazy import before the first real run."""
    from ..evaluation.comparison import evaluate
    from ..evaluation.report import Request
    from ..simulation.simulator import simulate

    evaluate(simulate(n=10), Request(settings={"epochs": 1, "device": "cpu"}))


if __name__ == "__main__":
    serve(execute, _leave_a_core, _warm_up)
