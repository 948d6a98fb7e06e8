"""The job of the Sweeps page: a sweep that runs in the background, and is kept in the run store."""

import json
from dataclasses import asdict

from ..cohort.cohort import Cohort
from ..cohort.descriptions import describe_task
from ..cohort.storage import cohort_from_bytes, cohort_to_bytes
from ..studies.sweeps.cell_store import CellStore
from ..studies.sweeps.descriptions import describe_sweep
from ..studies.sweeps.plan import ResultRow, Sweep
from ..studies.sweeps.results import SweepResults
from ..studies.sweeps.run import SweepRun, with_outcomes
from ..support.errors import IDATLabError
from ..support.progress import Watcher
from ..support.records import from_json
from .job import Job, Order

_COHORT_FILE = "cohort.zip"
_REPORT_FILE = "report.json"


class SweepJob(Job):
    """One run of a sweep. Its request holds the fields of the ``Sweep``, and the ``scheduler``."""

    kind = "sweep"

    @classmethod
    def order(cls, sweep: Sweep, cohort: Cohort | None, name: str, scheduler: str | None) -> Order["SweepJob"]:
        """The order for a sweep of this cohort, or of simulations if it is None."""
        files = {}
        description = describe_sweep(sweep)
        if cohort is not None:
            files[_COHORT_FILE] = cohort_to_bytes(with_outcomes(cohort, sweep.landmarks))
            description = f"{describe_task(cohort)}; {description}"
        # ``vary`` is stored as a list, because its order matters and a run's key ignores the order of a dictionary.
        # The first setting is the chart's x axis.
        request = asdict(sweep) | {"vary": list(sweep.vary.items()), "scheduler": scheduler}
        return Order(cls, request, name, description, files)

    def execute(self, watch: Watcher) -> dict[str, bytes]:
        home = self.folder.parents[1]  # on a shared server, each visitor has their own
        run = SweepRun(self.sweep, self.cohort(), CellStore(home))
        rows = run.run(self.scheduler, watch=watch)
        return {_REPORT_FILE: json.dumps({"rows": rows}).encode()}

    @property
    def sweep(self) -> Sweep:
        fields = {name: value for name, value in self.record.request.items() if name != "scheduler"}
        return from_json(Sweep, fields | {"vary": dict(fields["vary"])})

    @property
    def scheduler(self) -> str | None:
        """The address of the Dask scheduler that computes the sweep, or None for this computer."""
        return self.record.request["scheduler"]

    @property
    def is_complete(self) -> bool:
        """Whether the sweep has finished, and no fit failed. Running it again would retry any failed fit."""
        if not super().is_complete:
            return False
        try:
            return not any("error" in row for row in self.results().rows)
        except IDATLabError:
            return False

    @property
    def is_simulated(self) -> bool:
        return not (self.folder / _COHORT_FILE).exists()

    def cohort(self) -> Cohort | None:
        """The cohort that the sweep splits, or None for simulations."""
        return None if self.is_simulated else cohort_from_bytes(self._bytes(_COHORT_FILE))

    def results(self) -> SweepResults:
        """The results so far, even if the run is still going or has failed."""
        return SweepResults(self.sweep, self._rows(), self.is_simulated)

    def _rows(self) -> list[ResultRow]:
        if self.has_result:
            return self._json(_REPORT_FILE, "rows")["rows"]
        progress = self.progress()
        return [] if progress is None else progress["history"]
