"""How long work reports its progress, and is told to stop: it calls a watcher after every step."""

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
    """The work's own estimate, where it knows better than its pace so far would suggest."""
    stage: str = ""
    """What is being done. It is empty during the work's first stage."""


Watcher = Callable[[Progress], bool]
"""Called after every step. Returning True stops the work, keeping what is done."""
