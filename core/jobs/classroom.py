"""Serving a group, with ``idatlab app --shared``: each visitor's private workspace, its caps, and its expiry.

A workspace is a home folder with a run store of its own. The key to it is the cookie in the visitor's browser.
"""

import contextlib
import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..support.errors import IDATLabError
from ..support.files import home_folder
from ..support.text import size_label
from .job import J, Job, Order, forget_cached_runs
from .store import RunStore

SWITCH = "IDATLAB_SHARED"
"""The environment variable that tells the server and its workers that ``idatlab app --shared`` started them."""

# The limits for each visitor
LIVE_JOBS = 2
JOB_SECONDS = 600
STORED_BYTES = 200 * 2**20
UPLOAD_MEGABYTES = 20
SIMULATED_SUBJECTS = 10_000
IDLE_HOURS = 24
"""A workspace is removed after this long without a visit."""


def is_shared() -> bool:
    return os.environ.get(SWITCH) == "1"


@dataclass(frozen=True)
class Workspace:
    """One visitor's folder on a shared server."""

    home: Path

    @classmethod
    def of(cls, key: str) -> "Workspace":
        """The workspace of this key. Its folder is named by a hash, so that no message or listing gives a key away."""
        name = hashlib.sha256(key.encode()).hexdigest()[:32]
        return cls(_workspaces_folder() / name)

    def touch(self) -> None:
        """Record a visit, which postpones the workspace's expiry."""
        with contextlib.suppress(OSError):  # it has no folder until it stores something
            os.utime(self.home)

    def live_jobs(self) -> int:
        """The number of the workspace's runs that are waiting or running."""
        return len(RunStore(self.home).live(Job))

    def stored_bytes(self) -> int:
        """The total size of the runs. Sweeps' stored cells are not counted: they are small, and cannot be deleted."""
        total = 0
        for path in self.home.glob("runs/*/*"):
            with contextlib.suppress(OSError):
                total += path.stat().st_size
        return total

    def admit(self, order: Order[J]) -> None:
        """Refuse a new job that would exceed a limit, or reach outside the workspace."""
        _check_request(order.request)
        if self.live_jobs() >= LIVE_JOBS:
            raise IDATLabError(
                f"You have {LIVE_JOBS} jobs going, the most on this shared server. Wait for one, or stop it."
            )
        self.check_room(order.files)

    def check_room(self, files: dict[str, bytes]) -> None:
        """Refuse files that would take the workspace over its storage limit."""
        new_bytes = sum(len(content) for content in files.values())
        if self.stored_bytes() + new_bytes > STORED_BYTES:
            raise IDATLabError(
                f"Your runs would pass the {size_label(STORED_BYTES)} that a visitor may store here. "
                "Delete some under Stored runs."
            )


def _check_request(request: dict[str, Any]) -> None:
    """Refuse settings, at any depth of a request, that reach outside the workspace or ask for too many subjects."""
    # A sweep lists what it varies as pairs of a name and its values. As a dictionary, the values get their names.
    varied = dict(request.get("vary", []))
    settings = list(_named_values(request | {"vary": varied}))
    for name, value in settings:
        if name in ("scheduler", "weights") and value:
            raise IDATLabError("On a shared server, a job cannot name a scheduler or a file of weights.")
    for name, value in settings:
        if name == "n" and isinstance(value, int | float) and value > SIMULATED_SUBJECTS:
            raise IDATLabError(f"On a shared server, a sample size can be at most {SIMULATED_SUBJECTS:,}.")


def _named_values(content: object, name: str = "") -> Iterator[tuple[str, object]]:
    """A (key, value) pair for each value in nested dictionaries and lists. The key is the innermost enclosing one."""
    if isinstance(content, dict):
        for key, value in content.items():
            yield from _named_values(value, key)
    elif isinstance(content, list):
        for value in content:
            yield from _named_values(value, name)
    else:
        yield name, content


def remove_idle_workspaces() -> None:
    """Remove the workspaces that have had no visit for ``IDLE_HOURS``, unless a job in them is still going."""
    for workspace in _workspaces():
        with contextlib.suppress(OSError):
            idle_seconds = time.time() - workspace.home.stat().st_mtime
            if idle_seconds > 3_600 * IDLE_HOURS and workspace.live_jobs() == 0:
                shutil.rmtree(workspace.home)
                forget_cached_runs()


def every_store() -> list[RunStore]:
    """This computer's own run store, and those of all visitors."""
    visitors_stores = [RunStore(workspace.home) for workspace in _workspaces()]
    return [RunStore(), *visitors_stores]


def _workspaces() -> list[Workspace]:
    return [Workspace(home) for home in _workspaces_folder().glob("*")]


def _workspaces_folder() -> Path:
    return home_folder() / "workspaces"
