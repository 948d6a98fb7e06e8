"""The job of the Train page: fit a model to a cohort, and test it."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.descriptions import describe_task
from ..cohort.storage import cohort_from_bytes, cohort_to_bytes
from ..evaluation.report import Report, Request
from ..support.progress import Watcher
from ..support.records import from_json
from .job import Job, Order

# Whatever needs scikit-learn or torch is imported late, so that the app can start its worker first.


class Run(Job):
    kind = "training"

    @classmethod
    def order(
        cls, cohort: Cohort, request: Request, name: str, simulation: dict[str, Any] | None = None
    ) -> Order["Run"]:
        """Bad settings or data are refused here. ``simulation`` holds any arguments that made the cohort."""
        from ..evaluation.splits import choose_test_subjects
        from ..methods.factory import make_method
        from ..support.device import choose_device

        is_test = choose_test_subjects(cohort, request.test_fraction, request.seed)
        for rival, settings in request.rivals.items():
            make_method(rival, request.seed, settings)
        method = make_method(request.model, request.seed, request.settings)
        # To ask a GPU what is free would claim some of it for the app. The worker asks, before it trains.
        if choose_device(method.device_name).type == "cpu":
            method.check_memory(cohort[cohort.has_outcome & ~is_test])
        description = f"{describe_task(cohort)}; {request.describe()}"
        files = {"cohort.zip": cohort_to_bytes(cohort)}
        if simulation is not None:
            files["simulation.json"] = json.dumps(simulation).encode()
        return Order(cls, asdict(request), name, description, files)

    def execute(self, watch: Watcher) -> dict[str, bytes]:
        from ..estimator.storage import model_to_bytes
        from ..evaluation.comparison import evaluate

        result = evaluate(self.cohort(), self.request, watch)
        cells = result.predictions.astype(object).where(result.predictions.notna(), None)
        return {
            "model.idat": model_to_bytes(result.model),
            "predictions.json": json.dumps(cells.to_dict("list")).encode(),
            "report.json": json.dumps(asdict(result.report)).encode(),
        }

    @property
    def request(self) -> Request:
        return Request(**self._record()["request"])

    @property
    def simulation(self) -> dict[str, Any] | None:
        return self._json("simulation.json") if (self.folder / "simulation.json").exists() else None

    def cohort_bytes(self) -> bytes:
        return self._bytes("cohort.zip")

    def cohort(self) -> Cohort:
        return cohort_from_bytes(self.cohort_bytes())

    def report(self) -> Report:
        try:
            return from_json(Report, self._json("report.json"))
        except ValueError:
            raise self._damaged("report.json") from None

    def predictions(self) -> pd.DataFrame:
        return pd.DataFrame(self._json("predictions.json"))

    def model_bytes(self) -> bytes:
        return self._bytes("model.idat")
