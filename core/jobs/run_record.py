"""The content of a run's run.json: what the run is, what it was asked to do, and which process owns it."""

import os
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import psutil

from ..support.records import from_json

FORMAT_VERSION = 2
_START_TOLERANCE_SECONDS = 5


class Owner(NamedTuple):
    """The app's process that made a run. An unfinished run whose owner has gone was interrupted."""

    pid: int
    started: float
    """The process's start time, which distinguishes it from a later process that was given the same id."""

    @classmethod
    def this_process(cls) -> "Owner":
        return cls(os.getpid(), psutil.Process().create_time())

    def is_alive(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            is_same_process = abs(process.create_time() - self.started) < _START_TOLERANCE_SECONDS
            return is_same_process and process.status() != psutil.STATUS_ZOMBIE
        except (psutil.Error, ValueError):
            return False


@dataclass(frozen=True)
class RunRecord:
    """The content of run.json, except for its checksum. The names of the fields are the file's keys."""

    format_version: int
    kind: str
    """The ``kind`` of the subclass of ``Job`` that does the work."""
    name: str
    description: str
    created: float
    """The time at which the run was created, in seconds since 1970."""
    request: dict[str, Any]
    """The work's settings, which only that subclass understands."""
    code_version: str
    owner: Owner
    files: dict[str, int]
    """The checksums of the run's input files, by name."""

    @classmethod
    def of(cls, content: dict[str, Any]) -> "RunRecord":
        """The record in the file's content, ignoring other keys. Raises ``ValueError`` if it has another shape."""
        return from_json(cls, {key: value for key, value in content.items() if key in _KEYS})


_KEYS = frozenset(field.name for field in fields(RunRecord))
