"""The one function that fits a method to some subjects and tests it on others.

The Train page, ``compare``, sweeps, the scoreboard and the benchmarks all get their results from ``fit_and_test``.
"""

import time
from dataclasses import dataclass

from ..cohort.cohort import Cohort
from ..cohort.outcomes import HeldOut
from ..estimator.method import Method
from ..estimator.model import Model, fit_model
from ..support.estimate import Estimate
from ..support.progress import Watcher


@dataclass(frozen=True)
class Seconds:
    """Processor time and wall time. Processor time is unaffected by other programs, but leaves out a GPU's work."""

    processor: float
    wall: float

    @classmethod
    def now(cls) -> "Seconds":
        return cls(time.process_time(), time.perf_counter())

    def since(self, earlier: "Seconds") -> "Seconds":
        return Seconds(self.processor - earlier.processor, self.wall - earlier.wall)


@dataclass(frozen=True, eq=False)
class FoldResult:
    """A fitted model, its outputs for the test subjects, and the time that each took."""

    model: Model
    test: HeldOut
    fit_time: Seconds
    prediction_time: Seconds

    def metrics(self) -> dict[str, Estimate]:
        """The test metrics by name. Accuracy and F1 are at the model's own threshold."""
        return self.test.metrics(self.model.calibration)


def fit_and_test(method: Method, fitting: Cohort, test: Cohort, watch: Watcher | None = None) -> FoldResult:
    """Fit an unfitted method to ``fitting``, and predict ``test``, all of whose outcomes are known."""
    start = Seconds.now()
    model = fit_model(method, fitting, watch)
    fitted = Seconds.now()
    held_out = model.test_on(test)
    predicted = Seconds.now()
    return FoldResult(model, held_out, fitted.since(start), predicted.since(fitted))
