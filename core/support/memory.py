"""Checks that work fits in the free memory. Work that does not is refused, with a suggestion of lower settings."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

from .errors import IDATLabError
from .text import joined, size_label

_HEADROOM = 0.8
"""The maximum share of the free memory that suggested settings may use, since that amount keeps changing."""


@dataclass(frozen=True)
class _ControlGroup:
    """Where one version of Linux's control groups reports a container's memory, which psutil does not read."""

    folder: Path
    limit_file: str
    usage_file: str
    cache_statistic: str
    """The line of memory.stat that counts cached files, whose memory is given up on demand."""

    def free_bytes(self) -> int:
        limit = int((self.folder / self.limit_file).read_text())
        usage = int((self.folder / self.usage_file).read_text())
        lines = (self.folder / "memory.stat").read_text().splitlines()
        statistics = dict(line.split() for line in lines)
        return limit - usage + int(statistics[self.cache_statistic])


_CONTROL_GROUPS = (
    _ControlGroup(Path("/sys/fs/cgroup"), "memory.max", "memory.current", "inactive_file"),
    _ControlGroup(
        Path("/sys/fs/cgroup/memory"), "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"
    ),
)


def free_memory() -> float:
    """The bytes of memory that this process could still use. A Linux container may have less than its host."""
    free = float(psutil.virtual_memory().available)
    for group in _CONTROL_GROUPS:
        with contextlib.suppress(OSError, ValueError, KeyError):  # no such group, or it has no limit
            free = min(free, group.free_bytes())
    return free


def check_memory(need: Callable[..., float], settings: dict[str, int], free: float | None = None) -> None:
    """Refuse work that needs more than the ``free`` bytes, by default the computer's, and suggest lower settings.

    ``need`` takes the ``settings`` by name and returns the bytes needed. Earlier settings are lowered first.
    """
    if free is None:
        free = free_memory()
    needed = need(**settings)
    if needed <= free:
        return
    suggestion = _suggestion(need, settings, budget=_HEADROOM * free)
    if suggestion:
        assignments = [f"{name}={value}" for name, value in suggestion.items()]
        remedy = f"With {joined(assignments)}, it would fit."
    else:
        remedy = "Close other programs, or use fewer subjects or variables."
    raise IDATLabError(f"This fit needs about {size_label(needed)} of memory, and {size_label(free)} is free. {remedy}")


def _suggestion(need: Callable[..., float], settings: dict[str, int], budget: float) -> dict[str, int]:
    """Lower settings with which the work fits. One setting is lowered if that is enough, and otherwise several."""
    for name in settings:
        lowered = _halve_until_it_fits(need, settings, [name], budget)
        if lowered:
            return lowered
    return _halve_until_it_fits(need, settings, list(settings), budget)


def _halve_until_it_fits(
    need: Callable[..., float], settings: dict[str, int], names: list[str], budget: float
) -> dict[str, int]:
    """Keep halving the named setting that saves most. Return the changed settings, or {} if the work never fits."""
    current = dict(settings)
    lowered: dict[str, int] = {}
    needed = need(**current)
    while needed > budget:
        need_if_halved = {}
        for name in names:
            if current[name] > 1:
                trial = current | {name: current[name] // 2}
                need_if_halved[name] = need(**trial)
        if not need_if_halved:
            return {}
        best = min(need_if_halved, key=lambda name: need_if_halved[name])
        if need_if_halved[best] > needed:
            return {}
        current[best] //= 2
        lowered[best] = current[best]
        needed = need_if_halved[best]
    return lowered
