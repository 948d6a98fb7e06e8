"""The scoreboard's tasks, and the cells that each takes. A cell is one fit and its test, as in a sweep."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from ...cohort.cohort import Cohort
from ...methods.factory import settings_of
from ...reading.examples import EXAMPLES, cohort_of_visits_alone
from ..sweeps.plan import (
    COHORT_DEFAULTS,
    SIMULATION_DEFAULTS,
    CohortData,
    SimulatedData,
    SweepCell,
    tested_folds,
)

OBSERVED = 0.2
"""The observed fraction of the simulated tasks, as in Table 3 of the IDAT paper."""
STARRED_NOISE = 0.3
"""The standard deviation of the measurement error in the cases with a star, such as I*."""


@dataclass(frozen=True)
class BoardTask:
    """One column of the scoreboard: a simulated case, or one of the real examples."""

    label: str
    metric: str
    """The score by which its methods are ranked. Lower is better."""
    loss: str = "MSE"
    """The name of the mean loss, by which each method is compared with IDAT."""
    case: str | None = None
    """The case that is simulated, or None for a real task."""
    noise: float = 0.0
    folds: int | None = None
    """The number of folds of a real task. None means one 80/20 split, which is enough for a large cohort."""

    @property
    def is_simulated(self) -> bool:
        return self.case is not None


TASKS = {
    "I": BoardTask("Case I", "MSE", case="I"),
    "II": BoardTask("Case II", "MSE", case="II"),
    "III": BoardTask("Case III", "MSE", case="III"),
    "I*": BoardTask("Case I*", "MSE", case="I", noise=STARRED_NOISE),
    "II*": BoardTask("Case II*", "MSE", case="II", noise=STARRED_NOISE),
    "III*": BoardTask("Case III*", "MSE", case="III", noise=STARRED_NOISE),
    "bilirubin": BoardTask(EXAMPLES["bilirubin"].label, "RMSE", folds=5),
    "liver-event": BoardTask(EXAMPLES["liver-event"].label, "Brier score", loss="Brier score", folds=5),
    "wages": BoardTask(EXAMPLES["wages"].label, "RMSE", folds=5),
    "cholesterol": BoardTask(EXAMPLES["cholesterol"].label, "RMSE"),
}
SIMULATED_TASKS = [name for name, task in TASKS.items() if task.is_simulated]
REAL_TASKS = [name for name, task in TASKS.items() if not task.is_simulated]


@cache
def cohort_of(name: str) -> Cohort | None:
    """The cohort of a real task, or None for a simulated one."""
    if TASKS[name].is_simulated:
        return None
    return cohort_of_visits_alone(name)


def cells_of(name: str, model: str, given_settings: dict[str, Any]) -> list[SweepCell]:
    """One method's cell for each fold of a task. Given settings that the method does not have are ignored."""
    task = TASKS[name]
    known = settings_of(model)
    offered = {"device": "cpu"} | given_settings
    settings = {setting: value for setting, value in offered.items() if setting in known}
    data: SimulatedData | CohortData = COHORT_DEFAULTS
    if task.case is not None:
        data = replace(SIMULATION_DEFAULTS, case=task.case, noise=task.noise, observed=OBSERVED)
    return [
        SweepCell(model, settings, data, seed=0, fold=fold, folds=task.folds, detailed=True)
        for fold in tested_folds(task.folds)
    ]
