"""Where cells are computed: in one-threaded processes on this computer, or on a Dask cluster.

Both ways take cells by their keys, start them in the order given, and yield each as it finishes.
"""

import json
import queue
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import joblib

from ...support.errors import IDATLabError
from ...support.memory import free_memory
from ...support.process import Child
from ...support.text import quote
from ...support.version import code_version
from .plan import CellResult, SweepCell

if TYPE_CHECKING:
    from distributed import Client, Future

WORKER_DIED = "The process that ran this fit died, perhaps for lack of memory."

_POLL_SECONDS = 0.25
_BYTES_PER_WORKER = 700 * 2**20
_ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
_CONNECT_SECONDS = 10
_WORKERLESS_SECONDS = 3_600  # a batch system may queue its workers for long, but not for ever


@dataclass(frozen=True)
class FinishedCell:
    key: str
    result: CellResult


FinishedCells = Generator[FinishedCell | None, None, None]
"""A generator of each cell as it finishes.

While it waits, it yields None a few times a second, so that the caller can stop the work by closing the generator.
"""


# This computer


def local_workers() -> int:
    """The number of processes to run on this computer: one per core, as far as the free memory allows."""
    memory_allows = free_memory() // _BYTES_PER_WORKER
    return int(max(1, min(joblib.cpu_count(), memory_allows)))


def new_worker() -> Child:
    """A one-threaded process that computes cells. It starts with its first."""
    return Child("studies.sweeps.cell", _ONE_THREAD)


def compute_in(worker: Child, cell: SweepCell, cohort_bytes: bytes | None) -> CellResult:
    """Have a worker compute a cell, and wait for the result."""
    answer = worker.exchange(json.dumps(asdict(cell)).encode(), cohort_bytes or b"")
    return {"error": WORKER_DIED} if answer is None else json.loads(answer[0])


def names_a_gpu(cell: SweepCell) -> bool:
    """Whether the cell's settings put it on a GPU."""
    return str(cell.settings.get("device")).startswith(("cuda", "mps"))  # TabPFN also takes cuda:1


def run_locally(cells: dict[str, SweepCell], cohort_bytes: bytes | None, workers: int) -> FinishedCells:
    """Compute the cells in child processes. If one dies, its cell fails and another process takes its place.

    The first process takes all the cells for a GPU, and then helps with the others.
    """
    # The keys are reversed, because pop() takes from the end.
    gpu_keys = [key for key in reversed(cells) if names_a_gpu(cells[key])]
    cpu_keys = [key for key in reversed(cells) if not names_a_gpu(cells[key])]
    finished: queue.Queue[FinishedCell] = queue.Queue()

    def feed(child: Child, waiting_keys: list[str]) -> None:
        while True:
            try:
                key = waiting_keys.pop()
            except IndexError:  # checking for an empty list first would race with the other threads
                return
            finished.put(FinishedCell(key, compute_in(child, cells[key], cohort_bytes)))

    def keep_busy(child: Child) -> None:
        if child is children[0]:
            feed(child, gpu_keys)
        feed(child, cpu_keys)

    useful_workers = len(cpu_keys) + (1 if gpu_keys else 0)
    children = [new_worker() for _ in range(min(workers, useful_workers))]
    try:
        for child in children:
            threading.Thread(target=keep_busy, args=(child,), daemon=True).start()
        n_left = len(cells)
        while n_left:
            try:
                finished_cell = finished.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                yield None
            else:
                n_left -= 1
                yield finished_cell
    finally:
        gpu_keys.clear()
        cpu_keys.clear()
        for child in children:
            child.close()


# A Dask cluster


def run_on_cluster(cells: dict[str, SweepCell], cohort_bytes: bytes | None, address: str) -> FinishedCells:
    """Compute the cells through the Dask scheduler at this address. Dask gives a lost worker's cells to the others."""
    with _connect(address) as client:
        # The cohort is sent as a task, not as scattered data, so that the scheduler can recreate it if a worker dies.
        shared_cohort = None if cohort_bytes is None else client.submit(bytes, cohort_bytes)
        compute = _remote_function(code_version())
        pending_keys = {}
        for rank, (key, cell) in enumerate(cells.items()):
            future = client.submit(compute, asdict(cell), shared_cohort, priority=-rank, pure=False)
            pending_keys[future] = key

        last_had_workers = time.monotonic()
        while pending_keys:
            done = [future for future in pending_keys if future.done()]
            for future in done:
                yield FinishedCell(pending_keys.pop(future), _result_of(future))
            if done:
                continue
            if client.status != "running":
                raise IDATLabError("The Dask scheduler was lost. Finished fits are kept: run the sweep again.")
            if client.nthreads():
                last_had_workers = time.monotonic()
            elif time.monotonic() - last_had_workers > _WORKERLESS_SECONDS:
                raise IDATLabError("The Dask scheduler has had no worker for an hour. Start one: 'dask worker'.")
            time.sleep(_POLL_SECONDS)
            yield None


def _connect(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError:
        raise IDATLabError("A scheduler needs Dask, which is not installed. Run 'pip install distributed'.") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise IDATLabError(
            f"No Dask scheduler could be reached at {quote(address)} ({error}). Start one with 'dask scheduler' and "
            "give its address, such as tcp://127.0.0.1:8786, or give none to use this computer."
        ) from None


def _result_of(future: "Future") -> CellResult:
    """A finished task's result. A cell that kills its workers fails alone, and any other fault ends the sweep."""
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        return {"error": WORKER_DIED}
    except Exception as error:
        raise IDATLabError(
            f"The cluster could not run the sweep: {error} Finished fits are kept: run it again."
        ) from None


def _remote_function(version: str) -> Callable[[dict[str, Any], bytes | None], CellResult]:
    """The function that a Dask worker calls per cell. It uses the worker's ``run_cell``, if the versions match."""

    # The function is nested, so that it is sent as code and not by name. A worker knows this package as
    # "idatlab.core" if it is installed there, and as "core" if it runs in a checkout.
    def idatlab_cell(content: dict[str, Any], cohort_bytes: bytes | None) -> CellResult:
        from importlib import import_module

        for package in ("idatlab.core", "core"):
            try:
                if import_module(f"{package}.support.version").code_version() == version:
                    return import_module(f"{package}.studies.sweeps.cell").run_cell(content, cohort_bytes)
            except ImportError:
                continue
        raise RuntimeError("a worker lacks this version of IDAT Lab. Install the same one on every worker.")

    return idatlab_cell
