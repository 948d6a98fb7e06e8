"""The one function that fits a method to some subjects and tests it on others.

The Train page, ``compare``, sweeps, the scoreboard and the benchmarks all get their results from ``fit_and_test``.
"""

from dataclasses import dataclass

from ..cohort.cohort import Cohort
from ..cohort.outcomes import HeldOut
from ..cohort.outcomes.kind import USUAL_LEVEL
from ..estimator.method import Method
from ..estimator.model import Model, fit_model
from ..features.shared_fits import time_saved
from ..support.estimate import Estimate
from ..support.progress import Watcher
from ..support.seconds import Seconds


@dataclass(frozen=True, eq=False)
class FoldResult:
    """A fitted model, its outputs for the test subjects, and the time that each took."""

    model: Model
    test: HeldOut
    fit_time: Seconds
    """The time that the fit takes alone. It includes that of any curve model that an earlier method fitted for it."""
    prediction_time: Seconds

    def metrics(self) -> dict[str, Estimate]:
        """The test metrics by name. Accuracy and F1 are at the model's own threshold."""
        return self.test.metrics(self.model.calibration.positive)


def fit_and_test(
    method: Method,
    fitting: Cohort,
    test: Cohort,
    watch: Watcher | None = None,
    level: float | None = None,
    group: str | None = None,
) -> FoldResult:
    """Fit an unfitted method to ``fitting``, and predict ``test``, all of whose outcomes are known.

    Give a ``level`` if the intervals will be judged. Without one, no time is spent on cross-fitting them.
    ``group`` is that of ``fit_model``.
    """
    start = Seconds.now()
    with time_saved() as saved:
        model = fit_model(method, fitting, watch, for_intervals=level is not None, group=group)
    fitted = Seconds.now()
    held_out = model.test_on(test, level or USUAL_LEVEL)
    predicted = Seconds.now()
    return FoldResult(model, held_out, fitted.since(start) + saved(), predicted.since(fitted))
