"""The worker process. It reads run folders from standard input and answers each with one line."""

import json
import os
import queue
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

from ..errors import IDATLabError
from ..progress import Progress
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
        if now - self._reported < _REPORT_EVERY:
            return False
        self._reported = now
        timed_steps = progress.step - 1
        left = (now - self._started) / timed_steps * (progress.steps - progress.step) if timed_steps else None
        self._run.write_progress({**vars(progress), "seconds_left": left})
        self.stopped = self._run.stop_requested and progress.step < progress.steps
        return self.stopped


def execute(folder: Path) -> None:
    from .in_context import Pretraining, RateStudy
    from .training import Run

    run = Job(folder)
    try:
        run = {kind.kind: kind for kind in (Run, Pretraining, RateStudy)}[run.recorded_kind](folder)
        reporter = _Reporter(run)
        run.finish(run.execute(reporter), reporter.stopped)
    except IDATLabError as error:
        run.fail(str(error))
    except Exception as error:
        traceback.print_exc()
        run.fail(f"The run failed on a fault in IDAT Lab ({error!r}). The terminal has details for a bug report.")


def _warm_up() -> None:
    """A tiny fit pays for every lazy import before the first real run."""
    import torch

    from ..data.simulation import simulate
    from ..experiments.evaluation import evaluate
    from ..experiments.report import Request

    torch.set_num_threads(max(1, torch.get_num_threads() - 1))  # leave a core to the app and the browser
    evaluate(simulate(n=10), Request(settings={"epochs": 1, "device": "cpu"}))


def main() -> None:
    # Ctrl-C reaches the whole process group; the worker leaves when the app does, not before.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers, sys.stdout = sys.stdout, sys.stderr
    folders: queue.Queue[str] = queue.Queue()

    def listen() -> None:
        for line in sys.stdin:
            folders.put(json.loads(line))
        # The pipe closes when the app ends, however it ends, so no worker outlives it.
        os._exit(0)

    listener = threading.Thread(target=listen, daemon=True)
    # On Windows, loading some DLLs blocks while another thread is reading standard input.
    for step in (_warm_up, listener.start) if os.name == "nt" else (listener.start, _warm_up):
        step()
    while True:
        execute(Path(folders.get()))
        print("done", file=answers, flush=True)


if __name__ == "__main__":
    main()
