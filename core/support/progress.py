"""Progress reports from long-running work. The work calls a *watcher* after every step, which can stop it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    """A report that the work has reached ``step`` of its ``steps``."""

    step: int
    steps: int
    history: list[dict[str, Any]]
    """The results so far, for drawing: each finished epoch's losses, for example."""
    seconds_left: float | None = None
    """The work's own estimate of the time left, if it has a better one than its speed so far would give."""
    stage: str = ""
    """A description of the current stage. It is empty during the work's first stage."""


Watcher = Callable[[Progress], bool]
"""A function that is called after every step. Returning True stops the work, keeping what is done."""


class StopRecorder:
    """A watcher that passes progress on to another, and records whether that stopped the work before its end."""

    def __init__(self, watch: Watcher | None) -> None:
        self._watch = watch
        self.stopped = False
        self.last_stage = ""

    def __call__(self, progress: Progress) -> bool:
        self.last_stage = progress.stage
        wants_to_stop = self._watch is not None and self._watch(progress)
        self.stopped |= bool(wants_to_stop) and progress.step < progress.steps
        return self.stopped


class Parts:
    """Reports several pieces of work, such as the fits of a cross-validation, as one. It watches each piece in turn."""

    _STEPS_PER_PART = 10**9
    """So many that a piece's every step shows, and its pace gives the time left from the start."""
    _MAIN_SHARE = 0.8
    """The share of a piece that its main fit stands for. The rest is for whatever follows, such as calibration."""

    def __init__(self, n_parts: int, watch: Watcher | None) -> None:
        self._recorder = StopRecorder(watch)
        self._n_parts = n_parts
        self._part = -1
        self._name = ""
        self._share_done = 0.0

    @property
    def stopped(self) -> bool:
        """Whether the user has asked to stop."""
        return self._recorder.stopped

    def start(self, name: str) -> None:
        """Go on to the next piece, which has this description."""
        self._part += 1
        self._name = name
        self._share_done = 0.0
        self(Progress(0, 1, history=[]))

    def __call__(self, progress: Progress) -> bool:
        # A piece may count its steps anew for each of its own stages, but the whole never goes back.
        share = progress.step / progress.steps
        if self._share_done < self._MAIN_SHARE:
            share *= self._MAIN_SHARE
        else:
            share = self._MAIN_SHARE + (1 - self._MAIN_SHARE) * share
        self._share_done = max(self._share_done, share)
        steps = self._STEPS_PER_PART * self._n_parts
        step = min(int(self._STEPS_PER_PART * (self._part + self._share_done)), steps - 1)
        stage = ". ".join(words for words in (self._name, progress.stage) if words)
        return self._recorder(Progress(step, steps, progress.history, stage=stage))
