"""Running cells on this computer: a process for each core, each on one thread."""

import contextlib
import json
import queue
import threading
from collections.abc import Generator
from typing import Any

import joblib

from ...support.memory import free_memory
from ...support.process import Child

Finished = Generator[tuple[str, dict[str, Any]] | None, None, None]
"""Each cell's key and result as it finishes, with None now and then while none does. Closing it ends the work."""

PATIENCE = 0.25
"""Seconds between those."""
DIED = "The process that ran this fit died, perhaps for lack of memory."
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")} | {"VECLIB_MAXIMUM_THREADS": "1"}
_BYTES_A_WORKER = 700 * 2**20


def local_workers() -> int:
    return int(max(1, min(joblib.cpu_count(), free_memory() // _BYTES_A_WORKER)))


def run_locally(cells: dict[str, dict[str, Any]], cohort: bytes | None, workers: int) -> Finished:
    waiting, finished = list(reversed(cells)), queue.Queue[tuple[str, dict[str, Any]]]()
    children = [Child("studies.sweeps.cell", _ONE_THREAD) for _ in range(min(workers, len(cells)))]

    def feed(child: Child) -> None:
        with contextlib.suppress(IndexError):
            while True:
                key = waiting.pop()
                answer = child.exchange(json.dumps(cells[key]).encode(), cohort or b"")
                finished.put((key, json.loads(answer[0]) if answer else {"error": DIED}))

    threads = [threading.Thread(target=feed, args=(child,), daemon=True) for child in children]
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
