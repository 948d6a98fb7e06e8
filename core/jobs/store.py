"""The run store: one folder a run, every file in it written atomically. docs/formats.md describes it."""

import hashlib
import json
import os
import shutil
import time
import uuid
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import platformdirs
import psutil
from filelock import FileLock

from ..archive import newer_format
from ..data.cohort import Cohort
from ..data.storage import cohort_from_bytes, cohort_to_bytes
from ..errors import IDATLabError
from ..experiments.report import Report, Request
from ..files import ROOT, write_bytes, write_json

FORMAT_VERSION = 1

State = Literal["waiting", "running", "finished", "stopped", "failed"]

_INTERRUPTED = "The app was closed before this run finished. Train it again."


@cache
def code_version() -> str:
    """A hash of the computing code, so that a stored result never stands in for one that would now differ."""
    digest = hashlib.sha256()
    for path in sorted((ROOT / "core").rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class Run:
    """A view of one run's folder. Every property reads the disk, so any process sees the present state."""

    folder: Path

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
    def request(self) -> Request:
        return Request(**self._record()["request"])

    @property
    def state(self) -> State:
        return self._state()[0]

    @property
    def is_live(self) -> bool:
        return self.state in ("waiting", "running")

    @property
    def failure(self) -> str:
        return self._state()[1]

    @property
    def stop_requested(self) -> bool:
        return (self.folder / "stop").exists()

    def progress(self) -> dict[str, Any] | None:
        """``step``, ``steps``, ``seconds_left`` and ``history``, once training has begun."""
        try:
            return self._json("progress.json")
        except IDATLabError:
            return None

    def cohort(self) -> Cohort:
        return cohort_from_bytes(self._bytes("cohort.zip"))

    def report(self) -> Report:
        try:
            return Report(**self._json("report.json"))
        except TypeError:
            raise self._damaged("report.json") from None

    def predictions(self) -> pd.DataFrame:
        return pd.DataFrame(self._json("predictions.json"))

    def model_bytes(self) -> bytes:
        return self._bytes("model.idat")

    def rename(self, name: str) -> None:
        if not name.strip():
            raise IDATLabError("A run's name cannot be blank. Type a name.")
        write_json(self.folder / "run.json", {**self._record(), "name": name.strip()})

    def request_stop(self) -> None:
        write_bytes(self.folder / "stop", b"")

    def write_progress(self, progress: dict[str, Any]) -> None:
        write_json(self.folder / "progress.json", progress)

    def finish(self, model: bytes, report: Report, predictions: pd.DataFrame) -> None:
        write_bytes(self.folder / "model.idat", model)
        cells = predictions.astype(object).where(predictions.notna(), None)
        write_json(self.folder / "predictions.json", cells.to_dict("list"))
        write_json(self.folder / "report.json", report.to_json())
        # Written last: a run counts as finished only once all its files are in place.
        write_json(self.folder / "end.json", {"state": "stopped" if report.stopped else "finished"})

    def fail(self, message: str) -> None:
        write_json(self.folder / "end.json", {"state": "failed", "message": message})

    def delete(self) -> None:
        if self.is_live:
            raise IDATLabError("This run is still training. Stop it before deleting it.")
        shutil.rmtree(self.folder, ignore_errors=True)

    def _state(self) -> tuple[State, str]:
        try:
            record = self._record()
            if (self.folder / "end.json").exists():
                end = self._json("end.json", "state")
                return end["state"], end.get("message", "")
        except IDATLabError as error:
            return "failed", str(error)
        if not _is_alive(*record["owner"]):
            return "failed", _INTERRUPTED
        return "running" if (self.folder / "progress.json").exists() else "waiting", ""

    def _record(self) -> dict[str, Any]:
        version = self._json("run.json", "format_version")["format_version"]
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise newer_format("run", version, FORMAT_VERSION)
        return self._json("run.json", "name", "created", "request", "owner")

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

    def _damaged(self, name: str) -> IDATLabError:
        return IDATLabError(f"This run's file {name} is missing or damaged. Delete the run and train it again.")


class RunStore:
    def __init__(self, home: Path | None = None) -> None:
        home = home or Path(os.environ.get("IDATLAB_HOME") or platformdirs.user_data_dir("idatlab", appauthor=False))
        self.folder = home.expanduser().resolve() / "runs"

    def runs(self) -> list[Run]:
        """Newest first."""
        runs = [Run(folder) for folder in self.folder.glob("[0-9a-f]*-*") if folder.is_dir()]
        return sorted(runs, key=lambda run: run.created, reverse=True)

    def get(self, run_id: str | None) -> Run | None:
        return next((Run(folder) for folder in self.folder.glob("*-*") if folder.name == run_id), None)

    def find_or_create(self, cohort: Cohort, request: Request, name: str) -> tuple[Run, bool]:
        """The finished or live run of the same data, settings, seed and code, or else a new one; and which."""
        data = cohort_to_bytes(cohort)
        identity = json.dumps([asdict(request), code_version()], sort_keys=True).encode()
        key = hashlib.sha256(data + identity).hexdigest()[:20]
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with FileLock(self.folder / ".lock"):
                for run in map(Run, self.folder.glob(f"{key}-*")):
                    if run.state == "finished" or (run.is_live and not run.stop_requested):
                        return run, False
                return self._create(key, data, request, name), True
        except OSError as error:
            raise IDATLabError(
                f"Cannot store runs in '{self.folder}': {error.strerror}. "
                "Free some space, or set IDATLAB_HOME to a folder that you can write to."
            ) from None

    def _create(self, key: str, cohort: bytes, request: Request, name: str) -> Run:
        run_id = f"{key}-{uuid.uuid4().hex[:6]}"
        record = {
            "format_version": FORMAT_VERSION,
            "name": name,
            "created": time.time(),
            "request": asdict(request),
            "code_version": code_version(),
            "owner": [os.getpid(), psutil.Process().create_time()],
        }
        draft = self.folder / f".{run_id}"
        draft.mkdir()
        try:
            write_bytes(draft / "cohort.zip", cohort)
            write_json(draft / "run.json", record)
            return Run(draft.rename(self.folder / run_id))
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _is_alive(pid: int, started: float) -> bool:
    """The start time tells the owner from a later process that was given the same id."""
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - started) < 5 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
