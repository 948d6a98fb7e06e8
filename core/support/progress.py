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
