"""The job of the Sweeps page."""

import json
from dataclasses import asdict

from ..cohort.cohort import Cohort
from ..cohort.descriptions import describe_task
from ..cohort.storage import cohort_from_bytes, cohort_to_bytes
from ..studies.sweeps.plan import Sweep, describe_sweep
from ..studies.sweeps.running import SweepRun, with_outcomes
from ..studies.sweeps.store import CellStore
from ..studies.sweeps.summary import Results
from ..support.errors import IDATLabError
from ..support.progress import Watcher
from .job import Job, Order


class SweepJob(Job):
    kind = "sweep"

    @classmethod
    def order(cls, sweep: Sweep, cohort: Cohort | None, name: str, scheduler: str | None) -> Order["SweepJob"]:
        files = {} if cohort is None else {"cohort.zip": cohort_to_bytes(with_outcomes(cohort))}
        description = "; ".join([*([] if cohort is None else [describe_task(cohort)]), describe_sweep(sweep)])
        # A list, since a run's key ignores the order of a dictionary, and the first setting is the chart's x axis.
        request = asdict(sweep) | {"vary": list(sweep.vary.items()), "scheduler": scheduler}
        return Order(cls, request, name, description, files)

    def execute(self, watch: Watcher) -> dict[str, bytes]:
        run = SweepRun(self.sweep, self.cohort(), CellStore(self.folder.parents[1]))
        return {"report.json": json.dumps({"rows": run.run(self.scheduler, watch=watch)}).encode()}

    @property
    def sweep(self) -> Sweep:
        request = self._record()["request"]
        return Sweep(dict(request["vary"]), **{k: v for k, v in request.items() if k not in ("vary", "scheduler")})

    @property
    def scheduler(self) -> str | None:
        return self._record()["request"]["scheduler"]

    @property
    def is_complete(self) -> bool:
        try:
            return super().is_complete and not any("error" in row for row in self.results().rows)
        except IDATLabError:
            return False

    @property
    def is_simulated(self) -> bool:
        return not (self.folder / "cohort.zip").exists()

    def cohort(self) -> Cohort | None:
        return None if self.is_simulated else cohort_from_bytes(self._bytes("cohort.zip"))

    def results(self) -> Results:
        """What is done so far, also of a run that failed."""
        if self.has_result:
            return Results(self.sweep, self._json("report.json", "rows")["rows"], self.is_simulated)
        return Results(self.sweep, (self.progress() or {}).get("history", []), self.is_simulated)
