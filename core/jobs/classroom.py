"""Serving a group: each visitor's private workspace, its caps, and its expiry."""

import contextlib
import hashlib
import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from ..support.errors import IDATLabError
from ..support.files import home_folder
from ..support.text import size_label
from .job import J, Job, Order
from .store import RunStore

SWITCH = "IDATLAB_SHARED"
"""The environment variable by which ``idatlab app --shared`` tells the server and its workers."""
LIVE_JOBS = 2
JOB_SECONDS = 600
STORED_BYTES = 200 * 2**20
UPLOAD_MEGABYTES = 20
SIMULATED_SUBJECTS = 10_000
IDLE_HOURS = 24


def is_shared() -> bool:
    return os.environ.get(SWITCH) == "1"


@dataclass(frozen=True)
class Workspace:
    home: Path

    @classmethod
    def of(cls, key: str) -> "Workspace":
        """The folder is named by a hash, so that no message or listing gives the key away."""
        return cls(home_folder() / "workspaces" / hashlib.sha256(key.encode()).hexdigest()[:32])

    def touch(self) -> None:
        with contextlib.suppress(OSError):  # it has no folder until it stores something
            os.utime(self.home)

    def stored_bytes(self) -> int:
        """Of its runs. The scores that sweeps keep are small, and cannot be deleted from the app."""
        total = 0
        for path in self.home.glob("runs/*/*"):
            with contextlib.suppress(OSError):
                total += path.stat().st_size
        return total

    def admit(self, order: Order[J]) -> None:
        """Refuse a new job that would pass a cap, or reach outside the workspace."""
        settings = _flattened(order.request | {"vary": dict(order.request.get("vary", []))})
        if any(value and name in ("scheduler", "weights") for name, value in settings):
            raise IDATLabError("On a shared server, a job cannot name a scheduler or a file of weights.")
        if any(name == "n" and isinstance(n, int | float) and n > SIMULATED_SUBJECTS for name, n in settings):
            raise IDATLabError(f"On a shared server, a sample size can be at most {SIMULATED_SUBJECTS:,}.")
        if sum(run.is_live for run in RunStore(self.home).runs(Job)) >= LIVE_JOBS:
            raise IDATLabError(
                f"You have {LIVE_JOBS} jobs going, the most on this shared server. Wait for one, or stop it."
            )
        self.check_room(order.files)

    def check_room(self, files: dict[str, bytes]) -> None:
        if self.stored_bytes() + sum(map(len, files.values())) > STORED_BYTES:
            raise IDATLabError(
                f"Your runs would pass the {size_label(STORED_BYTES)} that a visitor may store here. "
                "Delete some under Stored runs."
            )


def _flattened(part: object, name: str = "") -> list[tuple[str, object]]:
    """Each value in a request, with the name that it stands under."""
    if isinstance(part, dict):
        return [pair for key, value in part.items() for pair in _flattened(value, key)]
    return [pair for value in part for pair in _flattened(value, name)] if isinstance(part, list) else [(name, part)]


def remove_idle_workspaces() -> None:
    for home in (home_folder() / "workspaces").glob("*"):
        with contextlib.suppress(OSError):
            is_idle = time.time() - home.stat().st_mtime > 3_600 * IDLE_HOURS
            if is_idle and not any(run.is_live for run in RunStore(home).runs(Job)):
                shutil.rmtree(home)


def every_store() -> list[RunStore]:
    """This computer's own, and those of all visitors."""
    return [RunStore(), *map(RunStore, (home_folder() / "workspaces").glob("*"))]
