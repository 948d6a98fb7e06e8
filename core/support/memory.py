"""Refusing work that would not fit in memory, with a setting that would."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import psutil

from .errors import IDATLabError
from .text import joined, size_label

_HEADROOM = 0.8
"""A suggestion uses at most this share of what is free, which changes from moment to moment."""
_CONTAINERS = (
    ("/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"),
    ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def free_memory() -> float:
    """In bytes. A Linux container may have less than its host."""
    free = float(psutil.virtual_memory().available)
    for folder, limit, usage, cached in _CONTAINERS:
        with contextlib.suppress(OSError, ValueError, KeyError):
            room = int(Path(folder, limit).read_text()) - int(Path(folder, usage).read_text())
            details = dict(line.split() for line in Path(folder, "memory.stat").read_text().splitlines())
            free = min(free, room + int(details[cached]))
    return free


def check_memory(need: Callable[..., float], settings: dict[str, int], free: float | None = None) -> None:
    """``need`` takes the ``settings`` by name and gives bytes. Earlier ones are lowered first."""
    free = free_memory() if free is None else free
    if (needed := need(**settings)) <= free:
        return
    lower = next(filter(None, (_lowered(need, settings, [name], free) for name in settings)), None)
    lower = lower or _lowered(need, settings, list(settings), free)
    remedy = "Close other programs, or use fewer subjects or variables."
    if lower:
        remedy = f"With {joined([f'{name}={value}' for name, value in lower.items()])}, it would fit."
    raise IDATLabError(f"This fit needs about {size_label(needed)} of memory, and {size_label(free)} is free. {remedy}")


def _lowered(need: Callable[..., float], settings: dict[str, int], names: list[str], free: float) -> dict[str, int]:
    """Halves whichever of these settings saves most, until the work fits. Empty if it never does."""
    lower: dict[str, int] = {}
    while (now := need(**settings | lower)) > _HEADROOM * free:
        values = settings | lower
        halved = [{name: values[name] // 2} for name in names if values[name] > 1]
        best = min(halved, key=lambda change: need(**values | change), default=None)
        if best is None or need(**values | best) > now:
            return {}
        lower |= best
    return lower
