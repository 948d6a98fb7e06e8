"""Running cells on a Dask cluster."""

import time
from collections.abc import Callable
from typing import Any

from ...support.errors import IDATLabError
from ...support.text import quote
from ...support.version import code_version
from .local import DIED, PATIENCE, Finished

_CONNECT_SECONDS = 10
_WORKERLESS_SECONDS = 3_600
"""A batch system may queue its workers for long, but not for ever."""


def run_on_cluster(cells: dict[str, dict[str, Any]], cohort: bytes | None, address: str) -> Finished:
    """Dask gives a lost worker's cells to the others."""
    try:
        import distributed
    except ImportError:
        raise IDATLabError("A scheduler needs Dask, which is not installed. Run 'pip install distributed'.") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise IDATLabError(
            f"No Dask scheduler could be reached at {quote(address)} ({error}). Start one with 'dask scheduler' and "
            "give its address, such as tcp://127.0.0.1:8786, or give none to use this computer."
        ) from None
    with client:
        # A task, not scattered data, so that the scheduler can make it again when its worker dies.
        shared, task = cohort and client.submit(bytes, cohort), _task(code_version())
        futures = {
            client.submit(task, cell, shared, priority=-rank, pure=False): key
            for rank, (key, cell) in enumerate(cells.items())
        }
        staffed = time.monotonic()
        while futures:
            if not (done := [future for future in futures if future.done()]):
                if client.status != "running":
                    raise IDATLabError("The Dask scheduler was lost. Finished fits are kept: run the sweep again.")
                if client.nthreads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > _WORKERLESS_SECONDS:
                    raise IDATLabError("The Dask scheduler has had no worker for an hour. Start one: 'dask worker'.")
                time.sleep(PATIENCE)
                yield None
            for future in done:
                try:
                    result = future.result()
                except distributed.KilledWorker:
                    result = {"error": DIED}
                except Exception as error:
                    raise IDATLabError(
                        f"The cluster could not run the sweep: {error} Finished fits are kept: run it again."
                    ) from None
                yield futures.pop(future), result


def _task(version: str) -> Callable[[dict[str, Any], bytes | None], dict[str, Any]]:
    # Nested, so that it is sent as code and not by name: a worker may know this package under either of two.
    def idatlab_cell(cell: dict[str, Any], cohort: bytes | None) -> dict[str, Any]:
        from importlib import import_module

        for package in ("idatlab.core", "core"):
            try:
                if import_module(f"{package}.support.version").code_version() == version:
                    return import_module(f"{package}.studies.sweeps.cell").run_cell(cell, cohort)
            except ImportError:
                continue
        raise RuntimeError("a worker lacks this version of IDAT Lab. Install the same one on every worker.")

    return idatlab_cell
