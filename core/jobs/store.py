"""The run store: one folder a run, keyed so that a repeated run is found and not computed."""

import contextlib
import hashlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Callable
from pathlib import Path

import psutil
from filelock import FileLock

from ..support.errors import IDATLabError
from ..support.files import home_folder
from ..support.version import code_version
from .job import DELETED, FORMAT_VERSION, J, Job, Order

UNDO_SECONDS = 600
"""For how long a deleted run can be brought back."""


class RunStore:
    def __init__(self, home: Path | None = None) -> None:
        self.home = home_folder(home)
        self.folder = self.home / "runs"

    def runs(self, kind: type[J]) -> list[J]:
        """Newest first. The kind ``Job`` gives all."""
        runs = [kind(folder) for folder in self.folder.glob("[0-9a-f]*-*") if folder.is_dir()]
        runs = [run for run in runs if kind is Job or run.recorded_kind == kind.kind]
        return sorted(runs, key=lambda run: run.created, reverse=True)

    def get(self, kind: type[J], run_id: str | None) -> J | None:
        return next((kind(folder) for folder in self.folder.glob("*-*") if folder.name == run_id), None)

    def find(self, order: Order[J]) -> list[J]:
        """The runs of the same data, settings, seed and code, newest first."""
        return sorted(map(order.kind, self.folder.glob(f"{_key(order)}-*")), key=lambda run: -run.created)

    def find_or_create(self, order: Order[J], admit: Callable[[Order[J]], None] | None = None) -> tuple[J, bool]:
        """The finished or live run of this order, or else a new one; and whether it is new. ``admit`` may refuse."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with FileLock(self.folder / ".lock"):
                for run in self.find(order):
                    if run.is_complete or (run.is_live and not run.stop_requested):
                        return run, False
                if admit:
                    admit(order)
                return self._create(order), True
        except OSError as error:
            raise IDATLabError(
                f"Cannot store runs in '{self.folder}': {error.strerror}. "
                "Free some space, or set IDATLAB_HOME to a folder that you can write to."
            ) from None

    def deleted(self, kind: type[J]) -> list[J]:
        """The runs that can still be brought back, the last deleted first."""
        self.purge()
        runs = [kind(folder) for folder in self._deletion_times()]
        return [run for run in runs if run.recorded_kind == kind.kind]

    def restore(self, deleted: Job) -> None:
        if (self.folder / deleted.id).exists():  # by a second click, or in another tab
            return
        try:
            deleted.folder.rename(self.folder / deleted.id)
        except OSError:
            raise IDATLabError("This run has been removed from the disk, and cannot be brought back.") from None

    def purge(self, older_than: float = UNDO_SECONDS) -> None:
        """Remove from the disk the runs that were deleted more than this many seconds ago."""
        for folder, when in self._deletion_times().items():
            if time.time() - when >= older_than:
                shutil.rmtree(folder, ignore_errors=True)

    def _deletion_times(self) -> dict[Path, float]:
        """The latest first."""
        times = {}
        for folder in (self.home / DELETED).glob("*-*"):
            with contextlib.suppress(OSError):
                times[folder] = folder.stat().st_mtime
        return dict(sorted(times.items(), key=lambda item: -item[1]))

    def _create(self, order: Order[J]) -> J:
        run_id = f"{_key(order)}-{uuid.uuid4().hex[:6]}"
        record = {
            "format_version": FORMAT_VERSION,
            "kind": order.kind.kind,
            "name": order.name,
            "description": order.description,
            "created": time.time(),
            "request": order.request,
            "code_version": code_version(),
            "owner": [os.getpid(), psutil.Process().create_time()],
        }
        for abandoned in self.folder.glob(".*-*"):  # by a killed app, since drafts are made under the lock
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = self.folder / f".{run_id}"
        draft.mkdir()
        try:
            Job(draft).begin(record, order.files)
            return order.kind(draft.rename(self.folder / run_id))
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _key(order: Order[J]) -> str:
    identity = json.dumps([order.kind.kind, order.request, code_version()], sort_keys=True).encode()
    return hashlib.sha256(b"".join([*order.files.values(), identity])).hexdigest()[:20]
