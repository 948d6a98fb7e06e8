"""One run of long work, as a folder on the disk, through which the app and the worker process both see it.

A *run* is one piece of background work with its stored results, and a ``Job`` is the object that reads and writes its
folder. Each type of work is a subclass of ``Job``. The subclass named ``Run`` is the one that trains a model.

An ``Order`` says what to compute. The store makes a folder for it, the runner hands that to the worker, and the worker
calls ``execute`` and ``finish``.

The run's state follows from the files in the folder: run.json is there from the start, progress.json once the work has
begun, and end.json once it has ended. Every file is written atomically; docs/formats.md lists them all.
These three files are *sealed*: each holds a checksum of its own content, so that damage is detected.
"""

import contextlib
import errno
import json
import os
import shutil
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

from ..support.archive import newer_format
from ..support.errors import IDATLabError
from ..support.files import when_free, write_bytes
from ..support.progress import Watcher
from ..support.text import for_file_name
from .run_record import FORMAT_VERSION, RunRecord
from .seals import CACHED_RUNS, Stamp, checksums, first_damaged, is_intact, stamp_of, write_sealed

State = Literal["waiting", "running", "finished", "stopped", "cancelled", "interrupted", "failed"]
"""The state of a run. Three of the states mean that it was ended early:

- "stopped": it was stopped while running, and keeps what it had done.
- "cancelled": it was stopped before it began.
- "interrupted": the app was closed, or died, before the run finished.
"""
_ENDINGS = ("finished", "stopped", "cancelled", "interrupted", "failed")

DELETED = "deleted"
"""The folder, beside the folder of runs, in which a deleted run is kept so that the deletion can be undone."""
_RECORD_FILE = "run.json"
_PROGRESS_FILE = "progress.json"
_STOP_FILE = "stop"
_END_FILE = "end.json"
_SPARE_END_FILE = "spare-end.json"

_CANCELLED = "This run was stopped before it started."
_INTERRUPTED = "The app was closed before this run finished."
_NO_ROOM = "This run's results could not be written. Free some space on the disk, and start it again."


class _Status(NamedTuple):
    state: State
    failure: str = ""


@dataclass(frozen=True)
class Job:
    """A view of one run's folder. Every property looks at the disk, so any process sees the present state."""

    folder: Path

    kind: ClassVar[str]
    """The name under which run.json records the subclass."""

    # What the run is

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def record(self) -> RunRecord:
        """The content of run.json. A file that is damaged, or in a newer format, is refused."""
        stamp = stamp_of(self.folder, _RECORD_FILE)
        if stamp is None:
            raise self._damaged(_RECORD_FILE)
        return _cached_record(self, stamp)

    def _read_record(self) -> RunRecord:
        content = self._json(_RECORD_FILE, "format_version")
        # The version is checked first, since a newer format may compute its checksum in another way.
        version = content["format_version"]
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise newer_format("run", version, FORMAT_VERSION)
        if not is_intact(content):
            raise self._damaged(_RECORD_FILE)
        try:
            return RunRecord.of(content)
        except ValueError:
            raise self._damaged(_RECORD_FILE) from None

    @property
    def name(self) -> str:
        try:
            return self.record.name
        except IDATLabError:
            return f"Unreadable run {self.id}"

    @property
    def created(self) -> float:
        try:
            return self.record.created
        except IDATLabError:
            return 0.0

    @property
    def description(self) -> str:
        return self.record.description

    @property
    def recorded_kind(self) -> str:
        """The ``kind`` in run.json. An unreadable run counts as training, so that it is listed and can be deleted."""
        try:
            return self.record.kind
        except IDATLabError:
            return "training"

    def file_name(self, extension: str, content: str = "") -> str:
        """A name for a download of this ``content``. The end of the run's id distinguishes runs of one name."""
        stem = for_file_name(f"{content} {self.name}")
        return f"{stem}-{self.id[-6:]}.{extension}"

    # The run's state and progress

    @property
    def state(self) -> State:
        return self._status().state

    @property
    def is_live(self) -> bool:
        """Whether the run is waiting or running. No file of a run that has ended is read to find that out."""
        has_ended = stamp_of(self.folder, _END_FILE) is not None
        return not has_ended and self.state in ("waiting", "running")

    @property
    def has_result(self) -> bool:
        return self.state in ("finished", "stopped")

    @property
    def is_complete(self) -> bool:
        """Whether the run did all its work, so that repeating it would add nothing."""
        return self.state == "finished"

    @property
    def failure(self) -> str:
        """The reason why the run ended without a result. It is empty for any other run."""
        return self._status().failure

    @property
    def stop_requested(self) -> bool:
        return (self.folder / _STOP_FILE).exists()

    def progress(self) -> dict[str, Any] | None:
        """The last report, with ``step``, ``steps``, ``seconds_left`` and ``history``; or None before the first."""
        try:
            return self._sealed_json(_PROGRESS_FILE, "step", "steps", "seconds_left", "history")
        except IDATLabError:
            return None

    def _status(self) -> _Status:
        """The run's state, from its files. A run with a damaged file counts as failed."""
        try:
            record = self.record
            end_stamp = stamp_of(self.folder, _END_FILE)
            if end_stamp is not None:
                return self._ending(record, _cached_end(self, end_stamp))
        except IDATLabError as error:
            return _Status("failed", str(error))
        if not record.owner.is_alive():
            return _Status("interrupted", _INTERRUPTED)
        if (self.folder / _PROGRESS_FILE).exists():
            return _Status("running")
        return _Status("waiting")

    def _ending(self, record: RunRecord, end: dict[str, Any]) -> _Status:
        """The status in ``end``, the content of end.json, once the inputs and results have been checked for damage."""
        if end["state"] not in _ENDINGS:
            raise self._damaged(_END_FILE)
        self._check_files(record.files | end.get("files", {}))
        message = end.get("message", "")
        if message.startswith(_CANCELLED):  # version 0.1 recorded a cancelled run as failed
            return _Status("cancelled", _CANCELLED)
        return _Status(end["state"], message)

    # What the user can do with it

    def again(self) -> "Order[Self]":
        """The order that repeats this run, from the data that it stored."""
        record = self.record
        self._check_files(record.files)
        files = {name: self._bytes(name) for name in record.files}
        return Order(type(self), record.request, record.name, record.description, files)

    def rename(self, name: str) -> None:
        name = name.strip()
        if not name:
            raise IDATLabError("A run's name cannot be blank. Type a name.")
        renamed = replace(self.record, name=name)
        write_sealed(self.folder / _RECORD_FILE, asdict(renamed))

    def request_stop(self) -> None:
        write_bytes(self.folder / _STOP_FILE, b"")

    def delete(self) -> None:
        """Move the run out of the store. ``RunStore`` can restore it until it is purged."""
        if self.is_live:
            raise IDATLabError("This run is still going. Stop it before deleting it.")
        home = self.folder.parents[1]
        destination = home / DELETED / self.id
        try:
            destination.parent.mkdir(exist_ok=True, mode=0o700)
            os.utime(self.folder)  # records the time of deletion
            when_free(self.folder.rename, destination)
        except FileNotFoundError:  # already deleted, by a second click or in another tab
            pass
        except OSError as error:
            is_disk_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            if not is_disk_full:
                raise IDATLabError(f"Cannot delete this run: {error.strerror}. Close whatever has it open.") from None
            shutil.rmtree(self.folder, ignore_errors=True)  # deleting must work on a full disk, to free space

    # What the store, the runner and the worker do with it

    def begin(self, record: RunRecord, files: dict[str, bytes]) -> None:
        """Fill an empty folder with the input files and their record."""
        # On a full disk nothing can be written, but a file can still be renamed. So a spare end.json is written now.
        write_sealed(self.folder / _SPARE_END_FILE, {"state": "failed", "message": _NO_ROOM})
        self._write_files(files)
        write_sealed(self.folder / _RECORD_FILE, asdict(record))

    def execute(self, watch: Watcher) -> dict[str, bytes]:
        """Do the work, in the worker, and return the files of its result."""
        raise NotImplementedError

    def write_progress(self, progress: dict[str, Any]) -> None:
        write_sealed(self.folder / _PROGRESS_FILE, progress)

    def finish(self, files: dict[str, bytes], stopped: bool) -> None:
        """Store the result's files and end the run. If any cannot be written, none is kept."""
        state = "stopped" if stopped else "finished"
        try:
            self._write_files(files)
            # Written last: a run counts as finished only once all its files are in place.
            write_sealed(self.folder / _END_FILE, {"state": state, "files": checksums(files)})
        except IDATLabError:
            for name in files:
                (self.folder / name).unlink(missing_ok=True)
            raise
        (self.folder / _SPARE_END_FILE).unlink(missing_ok=True)

    def fail(self, message: str) -> None:
        self._end_without_result("failed", message)

    def cancel(self) -> None:
        self._end_without_result("cancelled", _CANCELLED)

    def interrupt(self) -> None:
        self._end_without_result("interrupted", _INTERRUPTED)

    def _end_without_result(self, state: State, message: str) -> None:
        try:
            write_sealed(self.folder / _END_FILE, {"state": state, "message": message})
        except IDATLabError:
            with contextlib.suppress(OSError):
                (self.folder / _SPARE_END_FILE).replace(self.folder / _END_FILE)

    def _write_files(self, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            write_bytes(self.folder / name, content)

    # Reading the run's files. Subclasses use these too. Whatever cannot be read is reported as damaged.

    def _bytes(self, name: str) -> bytes:
        try:
            return when_free((self.folder / name).read_bytes)
        except OSError:
            raise self._damaged(name) from None

    def _json(self, name: str, *required_keys: str) -> dict[str, Any]:
        """The content of a file that holds a JSON object with at least these keys."""
        try:
            content = json.loads(self._bytes(name))
        except ValueError:
            raise self._damaged(name) from None
        if not isinstance(content, dict) or any(key not in content for key in required_keys):
            raise self._damaged(name)
        return content

    def _sealed_json(self, name: str, *required_keys: str) -> dict[str, Any]:
        """The content of a JSON file that must also match its own checksum."""
        content = self._json(name, *required_keys)
        if not is_intact(content):
            raise self._damaged(name)
        return content

    def _check_files(self, expected_checksums: dict[str, int]) -> None:
        name = first_damaged(self.folder, expected_checksums)
        if name is not None:
            raise self._damaged(name)

    def _damaged(self, name: str) -> IDATLabError:
        return IDATLabError(f"This run's file {name} is missing or damaged. Delete the run and start it again.")


@lru_cache(maxsize=CACHED_RUNS)
def _cached_record(job: Job, stamp: Stamp) -> RunRecord:
    """The content of the job's run.json, which has this stamp. All callers share it, so none may change it."""
    return job._read_record()


@lru_cache(maxsize=CACHED_RUNS)
def _cached_end(job: Job, stamp: Stamp) -> dict[str, Any]:
    """The content of the job's end.json, which has this stamp. All callers share it, so none may change it."""
    return job._sealed_json(_END_FILE, "state")


def forget_cached_runs() -> None:
    """Drop from memory what was read from runs' files. Their names and messages can quote a user's data."""
    _cached_record.cache_clear()
    _cached_end.cache_clear()


J = TypeVar("J", bound=Job)


@dataclass(frozen=True)
class Order(Generic[J]):
    """The specification of a new run. The request, the files and the code determine its result."""

    job_type: type[J]
    request: dict[str, Any]
    """The work's settings, in a form that JSON can hold."""
    name: str
    description: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    """The input files, such as the cohort, by name."""
