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
from .job import Job, Order

# Whatever needs scikit-learn or torch is imported late, so that the app can start its worker first.


class Run(Job):
    kind = "training"

    @classmethod
    def order(
        cls, cohort: Cohort, request: Request, name: str, simulation: dict[str, Any] | None = None
    ) -> Order["Run"]:
        """Bad settings or data are refused here. ``simulation`` holds any arguments that made the cohort."""
        from ..evaluation.comparison import choose_test_subjects
        from ..methods.registry import make_model
        from ..support.device import choose_device

        is_test = choose_test_subjects(cohort, request)
        for rival, settings in request.rivals.items():
            make_model(rival, cohort.has_classes, request.seed, settings)
        model = make_model(request.model, cohort.has_classes, request.seed, request.settings)
        # To ask a GPU what is free would claim some of it for the app. The worker asks, before it trains.
        if choose_device(getattr(model, "device", "cpu")).type == "cpu":
            model._check_memory(cohort[cohort.has_outcome & ~is_test])
        description = f"{describe_task(cohort)}; {request.describe()}"
        files = {"cohort.zip": cohort_to_bytes(cohort)}
        if simulation is not None:
            files["simulation.json"] = json.dumps(simulation).encode()
        return Order(cls, asdict(request), name, description, files)

    def execute(self, watch: Watcher) -> dict[str, bytes]:
        from ..evaluation.comparison import evaluate
        from ..methods.loading import model_to_bytes

        result = evaluate(self.cohort(), self.request, watch)
        cells = result.predictions.astype(object).where(result.predictions.notna(), None)
        return {
            "model.idat": model_to_bytes(result.model),
            "predictions.json": json.dumps(cells.to_dict("list")).encode(),
            "report.json": json.dumps(result.report.to_json()).encode(),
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
            return Report(**self._json("report.json"))
        except TypeError:
            raise self._damaged("report.json") from None

    def predictions(self) -> pd.DataFrame:
        return pd.DataFrame(self._json("predictions.json"))

    def model_bytes(self) -> bytes:
        return self._bytes("model.idat")
