"""Some cells of one cohort: which are stored, and computing the rest."""

import hashlib
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict
from typing import Any

from ...cohort.cohort import Cohort
from ...cohort.storage import cohort_to_bytes
from .cluster import run_on_cluster
from .cost import expected_seconds
from .local import run_locally
from .plan import Cell
from .store import CellStore, cell_key


class CellSet:
    """``cohort`` is None for simulations."""

    def __init__(self, cells: list[Cell], cohort: Cohort | None, store: CellStore) -> None:
        self._store, self._cohort = store, None if cohort is None else cohort_to_bytes(cohort)
        digest = hashlib.sha256(self._cohort or b"").hexdigest()
        self.keys = [cell_key(cell, digest) for cell in cells]
        """One for each cell. Equal cells share theirs."""
        self._cells = dict(zip(self.keys, cells, strict=True))
        self.costs = {key: expected_seconds(cell, cohort) for key, cell in self._cells.items()}
        self.results: dict[str, dict[str, Any]] = {key: result for key in self._cells if (result := store.get(key))}

    @property
    def missing(self) -> list[str]:
        """Cheapest first."""
        return sorted(self._cells.keys() - self.results.keys(), key=lambda key: (self.costs[key], key))

    def compute(self, keys: list[str], workers: int, scheduler: str | None = None) -> Generator[str | None, None, None]:
        """Each key as it is done, and None now and then. A failed cell is not stored, so it is tried again."""
        self._store.prepare()
        cells = {key: asdict(self._cells[key]) for key in keys}
        if not cells:
            return
        source = (
            run_on_cluster(cells, self._cohort, scheduler) if scheduler else run_locally(cells, self._cohort, workers)
        )
        with closing(source):
            for finished in source:
                if finished is not None:
                    self.results[finished[0]] = finished[1]
                    if "error" not in finished[1]:
                        self._store.put(*finished)
                yield finished and finished[0]
