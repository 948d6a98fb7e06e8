"""One run's folder, whatever the work. Every file in it is written atomically; docs/formats.md lists them."""

import contextlib
import errno
import json
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

import psutil

from ..support.archive import newer_format
from ..support.errors import IDATLabError
from ..support.files import write_bytes
from ..support.progress import Watcher
from ..support.text import for_file_name
from .seals import checksum, first_damaged, is_intact, write_sealed

FORMAT_VERSION = 1

State = Literal["waiting", "running", "finished", "stopped", "cancelled", "interrupted", "failed"]
"""A stopped run keeps what it had done. A cancelled one had not begun, and an interrupted one lost its app."""

DELETED = "deleted"
"""The folder, beside that of the runs, in which a deleted one waits for a possible Undo."""
_ENDINGS = ("finished", "stopped", "cancelled", "interrupted", "failed")
_CANCELLED = "This run was stopped before it started."
_INTERRUPTED = "The app was closed before this run finished."
_NO_ROOM = "This run's results could not be written. Free some space on the disk, and start it again."
_SPARE_END = "spare-end.json"
_RECORD = {
    "kind": str,
    "name": str,
    "description": str,
    "files": dict,
    "created": int | float,
    "request": dict,
    "owner": list,
}


@dataclass(frozen=True)
class Job:
    """A view of one run's folder. Every property reads the disk, so any process sees the present state."""

    folder: Path

    kind: ClassVar[str]
    """The name under which run.json records the subclass."""

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def name(self) -> str:
        try:
            return str(self._record()["name"])
        except IDATLabError:
            return f"Unreadable run {self.id}"

    @property
    def created(self) -> float:
        try:
            return float(self._record()["created"])
        except IDATLabError:
            return 0.0

    @property
    def description(self) -> str:
        return str(self._record()["description"])

    @property
    def recorded_kind(self) -> str:
        """An unreadable run counts as a training run, so that it is listed somewhere and can be deleted."""
        try:
            return str(self._record()["kind"])
        except IDATLabError:
            return "training"

    @property
    def state(self) -> State:
        return self._state()[0]

    @property
    def is_live(self) -> bool:
        return self.state in ("waiting", "running")

    @property
    def has_result(self) -> bool:
        return self.state in ("finished", "stopped")

    @property
    def is_complete(self) -> bool:
        """Whether running it again could add nothing."""
        return self.state == "finished"

    @property
    def failure(self) -> str:
        """Why it has ended without a result."""
        return self._state()[1]

    @property
    def stop_requested(self) -> bool:
        return (self.folder / "stop").exists()

    def progress(self) -> dict[str, Any] | None:
        """``step``, ``steps``, ``seconds_left`` and ``history``, once the work has begun."""
        try:
            return self._sealed("progress.json", "step", "steps", "seconds_left", "history")
        except IDATLabError:
            return None

    def file_name(self, extension: str, content: str = "") -> str:
        """For a download. The end of the run's id tells apart runs of one name."""
        return f"{for_file_name(f'{content} {self.name}')}-{self.id[-6:]}.{extension}"

    def again(self) -> "Order[Self]":
        """The order that repeats this run, from the data that it stored."""
        record = self._record()
        if name := first_damaged(self.folder, record["files"]):
            raise self._damaged(name)
        files = {name: self._bytes(name) for name in record["files"]}
        return Order(type(self), record["request"], record["name"], record["description"], files)

    def rename(self, name: str) -> None:
        if not name.strip():
            raise IDATLabError("A run's name cannot be blank. Type a name.")
        write_sealed(self.folder / "run.json", {**self._record(), "name": name.strip()})

    def request_stop(self) -> None:
        write_bytes(self.folder / "stop", b"")

    def write_progress(self, progress: dict[str, Any]) -> None:
        write_sealed(self.folder / "progress.json", progress)

    def execute(self, watch: Watcher) -> dict[str, bytes]:
        """Do the work, in the worker, and return the files of its result."""
        raise NotImplementedError

    def finish(self, files: dict[str, bytes], stopped: bool) -> None:
        try:
            checksums = self._write_all(files)
            # Written last: a run counts as finished only once all its files are in place.
            write_sealed(self.folder / "end.json", {"state": "stopped" if stopped else "finished", "files": checksums})
        except IDATLabError:
            for name in files:
                (self.folder / name).unlink(missing_ok=True)
            raise
        (self.folder / _SPARE_END).unlink(missing_ok=True)

    def fail(self, message: str) -> None:
        self._end_without_result("failed", message)

    def cancel(self) -> None:
        self._end_without_result("cancelled", _CANCELLED)

    def interrupt(self) -> None:
        self._end_without_result("interrupted", _INTERRUPTED)

    def begin(self, record: dict[str, Any], files: dict[str, bytes]) -> None:
        # On a full disk nothing can be written, but a file can still be renamed.
        write_sealed(self.folder / _SPARE_END, {"state": "failed", "message": _NO_ROOM})
        write_sealed(self.folder / "run.json", {**record, "files": self._write_all(files)})

    def delete(self) -> None:
        """Move it out of the store. ``RunStore`` can bring it back, until it purges it."""
        if self.is_live:
            raise IDATLabError("This run is still going. Stop it before deleting it.")
        destination = self.folder.parents[1] / DELETED / self.id
        try:
            destination.parent.mkdir(exist_ok=True, mode=0o700)
            os.utime(self.folder)  # the time of deletion
            self.folder.rename(destination)
        except FileNotFoundError:  # by a second click, or in another tab
            pass
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise IDATLabError(f"Cannot delete this run: {error.strerror}. Close whatever has it open.") from None
            shutil.rmtree(self.folder, ignore_errors=True)  # deleting is how room is made, so it must not need any

    def _end_without_result(self, state: State, message: str) -> None:
        try:
            write_sealed(self.folder / "end.json", {"state": state, "message": message})
        except IDATLabError:
            with contextlib.suppress(OSError):
                (self.folder / _SPARE_END).replace(self.folder / "end.json")

    def _write_all(self, files: dict[str, bytes]) -> dict[str, int]:
        for name, content in files.items():
            write_bytes(self.folder / name, content)
        return {name: checksum(content) for name, content in files.items()}

    def _state(self) -> tuple[State, str]:
        try:
            record = self._record()
            if (self.folder / "end.json").exists():
                end = self._sealed("end.json", "state")
                if end["state"] not in _ENDINGS:
                    raise self._damaged("end.json")
                if name := first_damaged(self.folder, record["files"] | end.get("files", {})):
                    raise self._damaged(name)
                if end.get("message", "").startswith(_CANCELLED):  # which version 0.1 recorded as failed
                    return "cancelled", _CANCELLED
                return end["state"], end.get("message", "")
        except IDATLabError as error:
            return "failed", str(error)
        if not _is_alive(record["owner"]):
            return "interrupted", _INTERRUPTED
        return "running" if (self.folder / "progress.json").exists() else "waiting", ""

    def _record(self) -> dict[str, Any]:
        version = self._json("run.json", "format_version")["format_version"]
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise newer_format("run", version, FORMAT_VERSION)
        record = self._sealed("run.json")
        if not all(isinstance(record.get(key), kind) for key, kind in _RECORD.items()):
            raise self._damaged("run.json")
        return record

    def _bytes(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except OSError:
            raise self._damaged(name) from None

    def _json(self, name: str, *required: str) -> dict[str, Any]:
        try:
            content = json.loads(self._bytes(name))
        except ValueError:
            raise self._damaged(name) from None
        if not isinstance(content, dict) or any(key not in content for key in required):
            raise self._damaged(name)
        return content

    def _sealed(self, name: str, *required: str) -> dict[str, Any]:
        if not is_intact(content := self._json(name, *required)):
            raise self._damaged(name)
        return content

    def _damaged(self, name: str) -> IDATLabError:
        return IDATLabError(f"This run's file {name} is missing or damaged. Delete the run and start it again.")


J = TypeVar("J", bound=Job)


@dataclass(frozen=True)
class Order(Generic[J]):
    """What a job is made from. The request, the files and the code decide its result."""

    kind: type[J]
    request: dict[str, Any]
    name: str
    description: str = ""
    files: dict[str, bytes] = field(default_factory=dict)


def _is_alive(owner: list[Any]) -> bool:
    """The start time tells the owner from a later process that was given the same id."""
    try:
        pid, started = owner
        process = psutil.Process(pid)
        return abs(process.create_time() - started) < 5 and process.status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, TypeError, ValueError):
        return False
