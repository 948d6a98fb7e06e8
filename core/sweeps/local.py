"""Running cells on this computer: a process for each core, each on one thread."""

import contextlib
import queue
import tempfile
import threading
from collections.abc import Generator
from pathlib import Path
from typing import Any

import joblib
import psutil

from ..process import Child

Finished = Generator[tuple[str, dict[str, Any]] | None, None, None]
"""Each cell's key and result as it finishes, with None now and then while none does. Closing it ends the work."""

PATIENCE = 0.25
"""Seconds between those."""
DIED = "The process that ran this fit died, perhaps for lack of memory."
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")} | {"VECLIB_MAXIMUM_THREADS": "1"}
_BYTES_A_WORKER = 700 * 2**20


def local_workers() -> int:
    return int(max(1, min(joblib.cpu_count(), psutil.virtual_memory().available // _BYTES_A_WORKER)))


def run_locally(cells: dict[str, dict[str, Any]], cohort: bytes | None, workers: int) -> Finished:
    waiting, finished = list(reversed(cells)), queue.Queue[tuple[str, dict[str, Any]]]()
    children = [Child("sweeps.cell", _ONE_THREAD) for _ in range(min(workers, len(cells)))]

    def feed(child: Child, path: str | None) -> None:
        with contextlib.suppress(IndexError):
            while True:
                key = waiting.pop()
                finished.put((key, child.ask({"cell": cells[key], "cohort": path}) or {"error": DIED}))

    with tempfile.TemporaryDirectory(prefix="idatlab-") as folder:
        path = Path(folder, "cohort.zip")
        path.write_bytes(cohort or b"")
        threads = [threading.Thread(target=feed, args=(c, cohort and str(path)), daemon=True) for c in children]
        try:
            for thread in threads:
                thread.start()
            left = len(cells)
            while left:
                try:
                    result, left = finished.get(timeout=PATIENCE), left - 1
                except queue.Empty:
                    yield None
                else:
                    yield result
        finally:
            waiting.clear()
            for child in children:
                child.close()
