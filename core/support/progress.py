"""How long work reports, and is told to stop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    step: int
    steps: int
    history: list[dict[str, Any]]
    """The results so far, for drawing: each finished epoch's losses, for example."""
    seconds_left: float | None = None
    """Where the work knows better than its pace so far."""
    stage: str = ""
    """What is being done, once it is no longer the work's first part."""


Watcher = Callable[[Progress], bool]
"""Called after every step. Returning True stops the work, keeping what is done."""
