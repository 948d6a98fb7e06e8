"""The run store: one folder per run, keyed so that a repeated run is looked up and not computed again.

A run's folder is runs/KEY-SUFFIX. The key is a hash of the order and the code, and a random suffix distinguishes runs
with the same key. A new run is first written as a *draft*, whose name has a leading dot, so that nobody sees it half
made.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from ..support.errors import IDATLabError
from ..support.files import home_folder, when_free
from ..support.version import code_version
from .job import DELETED, J, Job, Order
from .run_record import FORMAT_VERSION, Owner, RunRecord
from .seals import CACHED_RUNS, checksums

UNDO_SECONDS = 600
"""The time for which a deleted run can be restored."""
_RUN_NAME = re.compile("[0-9a-f].*-")
_DRAFT_NAMES = ".*-*"

_as_path = lru_cache(maxsize=CACHED_RUNS)(Path)
"""The ``Path`` for this text. Making a new one for each run would take half the time of a listing."""


class RunStore:
    """The runs that are kept in one home folder."""

    def __init__(self, home: Path | None = None) -> None:
        self.home = home_folder(home)
        self.folder = self.home / "runs"

    def runs(self, job_type: type[J]) -> list[J]:
        """The runs of this subclass of ``Job``, newest first. ``Job`` itself gives all."""
        return _newest_first(_of_kind(job_type, self._every_run_as(job_type)))

    def live(self, job_type: type[J]) -> list[J]:
        """Those of ``runs`` that are waiting or running. The files of runs that have ended are not read."""
        live_runs = [run for run in self._every_run_as(job_type) if run.is_live]
        return _newest_first(_of_kind(job_type, live_runs))

    def _every_run_as(self, job_type: type[J]) -> list[J]:
        """A view of this type for each run in the store, whatever its kind."""
        try:
            with os.scandir(self.folder) as entries:
                paths = [entry.path for entry in entries if _RUN_NAME.match(entry.name) and entry.is_dir()]
        except OSError:  # the store has no folder until its first run
            return []
        return [job_type(_as_path(path)) for path in paths]

    def get(self, job_type: type[J], run_id: str | None) -> J | None:
        """The run with this id, or None."""
        # The id is compared and never joined to a path, so it cannot lead out of the store.
        for folder in self.folder.glob("*-*"):
            if folder.name == run_id:
                return job_type(folder)
        return None

    def find(self, order: Order[J]) -> list[J]:
        """The runs of the same data, settings, seed and code, newest first."""
        folders = self.folder.glob(f"{_key(order)}-*")
        return _newest_first(order.job_type(folder) for folder in folders)

    def find_or_create(self, order: Order[J], admit: Callable[[Order[J]], None] | None = None) -> tuple[J, bool]:
        """A run for this order, and whether it is new. A finished or live run of the same order is reused.

        ``admit`` is called before a new run is made, and may refuse it by raising.
        """
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with FileLock(self.folder / ".lock"):
                for run in self.find(order):
                    if run.is_complete or (run.is_live and not run.stop_requested):
                        return run, False
                if admit is not None:
                    admit(order)
                return self._create(order), True
        except OSError as error:
            raise IDATLabError(
                f"Cannot store runs in '{self.folder}': {error.strerror}. "
                "Free some space, or set IDATLAB_HOME to a folder that you can write to."
            ) from None

    def _create(self, order: Order[J]) -> J:
        """Make the order's folder. The caller holds the lock."""
        run_id = f"{_key(order)}-{uuid.uuid4().hex[:6]}"
        record = RunRecord(
            format_version=FORMAT_VERSION,
            kind=order.job_type.kind,
            name=order.name,
            description=order.description,
            created=time.time(),
            request=order.request,
            code_version=code_version(),
            owner=Owner.this_process(),
            files=checksums(order.files),
        )
        # Drafts are made under the lock, so an existing draft was left by an app that was killed.
        for abandoned in self.folder.glob(_DRAFT_NAMES):
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = self.folder / f".{run_id}"
        draft.mkdir()
        try:
            Job(draft).begin(record, order.files)
            folder = when_free(draft.rename, self.folder / run_id)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return order.job_type(folder)

    def deleted(self, job_type: type[J]) -> list[J]:
        """The runs that can still be brought back, the last deleted first."""
        self.purge()
        deletion_times = self._deletion_times()
        folders = sorted(deletion_times, key=lambda folder: deletion_times[folder], reverse=True)
        runs = [job_type(folder) for folder in folders]
        return [run for run in runs if run.recorded_kind == job_type.kind]

    def restore(self, deleted: Job) -> None:
        """Bring a deleted run back into the store."""
        destination = self.folder / deleted.id
        if destination.exists():  # already restored, by a second click or in another tab
            return
        try:
            when_free(deleted.folder.rename, destination)
        except OSError:
            raise IDATLabError("This run has been removed from the disk, and cannot be brought back.") from None

    def purge(self, older_than: float = UNDO_SECONDS) -> None:
        """Remove from the disk the runs that were deleted more than this many seconds ago."""
        for folder, deleted_at in self._deletion_times().items():
            if time.time() - deleted_at >= older_than:
                shutil.rmtree(folder, ignore_errors=True)

    def _deletion_times(self) -> dict[Path, float]:
        """The time of deletion of each deleted run, by its folder."""
        times = {}
        for folder in (self.home / DELETED).glob("*-*"):
            with contextlib.suppress(OSError):  # restored or purged meanwhile
                times[folder] = folder.stat().st_mtime
        return times


def _of_kind(job_type: type[J], runs: list[J]) -> list[J]:
    """The runs that were recorded as this subclass of ``Job``. ``Job`` itself gives all."""
    if job_type is Job:
        return runs
    return [run for run in runs if run.recorded_kind == job_type.kind]


def _newest_first(runs: Iterable[J]) -> list[J]:
    return sorted(runs, key=lambda run: run.created, reverse=True)


def _key(order: Order[J]) -> str:
    """A hash of everything that determines the order's result: its files, its kind, its request and the code."""
    digest = hashlib.sha256()
    for content in order.files.values():
        digest.update(content)
    identity = [order.job_type.kind, order.request, code_version()]
    digest.update(json.dumps(identity, sort_keys=True).encode())
    return digest.hexdigest()[:20]
