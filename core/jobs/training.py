"""The job of the Train page: test a model and its rivals on a cohort, and fit the final model.

The page calls ``order``, the worker process calls ``execute``, and the page reads the result back through the other
methods. Whatever needs scikit-learn or torch is imported late, so that the app can start its worker first.
"""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.descriptions import describe_task
from ..cohort.storage import cohort_from_bytes, cohort_to_bytes
from ..evaluation.report import Report, Request
from ..reading.origin import Origin
from ..support.progress import Watcher
from ..support.records import from_json
from .job import Job, Order

# The inputs
_COHORT_FILE = "cohort.zip"
_SIMULATION_FILE = "simulation.json"
_ORIGIN_FILE = "origin.json"

# The results
_MODEL_FILE = "model.idat"
_PREDICTIONS_FILE = "predictions.json"
_HELD_OUT_FILE = "held-out.json"
_REPORT_FILE = "report.json"


class Run(Job):
    """A training run. It keeps its cohort, and then the model file, every subject's prediction and the report."""

    kind = "training"

    @classmethod
    def order(
        cls,
        cohort: Cohort,
        request: Request,
        name: str,
        simulation: dict[str, Any] | None = None,
        origin: Origin | None = None,
    ) -> Order["Run"]:
        """The order for a run with this name. Bad settings or data are refused here, before anything is stored.

        If the cohort was simulated, ``simulation`` holds the arguments of ``simulate`` that drew it. If it was read,
        it has an ``origin``.
        """
        _check(cohort, request)
        description = f"{describe_task(cohort)}; {request.describe()}"
        files = {_COHORT_FILE: cohort_to_bytes(cohort)}
        if simulation is not None:
            files[_SIMULATION_FILE] = json.dumps(simulation).encode()
        if origin is not None:
            files[_ORIGIN_FILE] = json.dumps(asdict(origin)).encode()
        return Order(cls, asdict(request), name, description, files)

    def execute(self, watch: Watcher) -> dict[str, bytes]:
        from ..estimator.storage import model_to_bytes
        from ..evaluation.comparison import evaluate

        evaluation = evaluate(self.cohort(), self.request, watch)
        return {
            _MODEL_FILE: model_to_bytes(evaluation.model),
            _PREDICTIONS_FILE: _table_to_json(evaluation.predictions),
            _HELD_OUT_FILE: _table_to_json(evaluation.held_out_predictions),
            _REPORT_FILE: json.dumps(vars(evaluation.report), default=asdict).encode(),
        }

    # Its inputs

    @property
    def request(self) -> Request:
        return from_json(Request, self.record.request)

    @property
    def simulation(self) -> dict[str, Any] | None:
        """The arguments of ``simulate`` that draw the cohort again, or None if it was not simulated."""
        if not (self.folder / _SIMULATION_FILE).exists():
            return None
        return self._json(_SIMULATION_FILE)

    @property
    def origin(self) -> Origin | None:
        """The file that the cohort was read from, and how. It is None for a simulation, and for a run of format 1."""
        if not (self.folder / _ORIGIN_FILE).exists():
            return None
        return from_json(Origin, self._json(_ORIGIN_FILE))

    def cohort_bytes(self) -> bytes:
        """The cohort as it is stored. Two runs have the same data if these are equal."""
        return self._bytes(_COHORT_FILE)

    def cohort(self) -> Cohort:
        return cohort_from_bytes(self.cohort_bytes())

    # Its results

    def report(self) -> Report:
        try:
            return from_json(Report, self._json(_REPORT_FILE))
        except ValueError:
            raise self._damaged(_REPORT_FILE) from None

    def predictions(self) -> pd.DataFrame:
        """The kept model's prediction for every subject, with the ``observed`` outcome and the ``subset``.

        That is "fitting" or "no outcome" or, if the model is not a final one, also "test".
        """
        return pd.DataFrame(self._json(_PREDICTIONS_FILE))

    @property
    def has_held_out_predictions(self) -> bool:
        """Whether the run kept them, as one of format 1 did not."""
        return (self.folder / _HELD_OUT_FILE).exists()

    def held_out_predictions(self) -> pd.DataFrame:
        """Every method's predictions for the subjects that it was tested on, as ``idatlab validate`` writes them."""
        return pd.DataFrame(self._json(_HELD_OUT_FILE))

    def model_bytes(self) -> bytes:
        """The file of the model that was kept: the final one, unless the run was stopped or is of format 1."""
        return self._bytes(_MODEL_FILE)


def _check(cohort: Cohort, request: Request) -> None:
    """Refuse an unsuitable design, any method's bad settings, and a model too large for the memory."""
    from ..methods.factory import make_method
    from ..support.device import available_devices

    request.design.apply(cohort, request.seed).check_level(request.level, cohort)
    for rival, settings in request.rivals.items():
        make_method(rival, request.seed, settings, cohort.outcome_kind.name)
    method = make_method(request.model, request.seed, request.settings, cohort.outcome_kind.name)
    # Asking a GPU for its free memory would claim some for the app. So the worker checks a fit that may use one.
    if method.device_name == "cpu" or available_devices() == ["cpu"]:
        method.check_memory(cohort[cohort.has_outcome])


def _table_to_json(table: pd.DataFrame) -> bytes:
    """The table as JSON: a list per column, with null for missing values. Unlike ``to_json``, it keeps every digit."""
    cells = table.astype(object).where(table.notna(), None)
    return json.dumps(cells.to_dict("list")).encode()
