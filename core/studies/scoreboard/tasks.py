"""The scoreboard's tasks, and the fits that each takes."""

from dataclasses import dataclass
from functools import cache

from ...cohort.cohort import Cohort
from ...reading.assembly.cohort_builder import build_cohort
from ...reading.examples import EXAMPLES, example_table
from ..sweeps.plan import SIMULATED, UPLOADED, Cell, settings_of

OBSERVED = 0.2


@dataclass(frozen=True)
class BoardTask:
    label: str
    metric: str
    case: str | None = None
    noise: float = 0.0
    folds: int | None = None
    """For a real task. None is one 80/20 split, which is enough for a large cohort."""


TASKS = {
    **{
        f"{case}{star}": BoardTask(f"Case {case}{star}", "MSE", case, noise)
        for star, noise in (("", 0.0), ("*", 0.3))
        for case in ("I", "II", "III")
    },
    "bilirubin": BoardTask(EXAMPLES["bilirubin"].label, "RMSE", folds=5),
    "liver-event": BoardTask(EXAMPLES["liver-event"].label, "Log loss", folds=5),
    "wages": BoardTask(EXAMPLES["wages"].label, "RMSE", folds=5),
    "cholesterol": BoardTask(EXAMPLES["cholesterol"].label, "RMSE"),
}
SIMULATIONS = [name for name, task in TASKS.items() if task.case]


@cache
def cohort_of(name: str) -> Cohort | None:
    return None if TASKS[name].case else build_cohort(example_table(name), EXAMPLES[name].recipe)[0]


def cells_of(name: str, model: str, given: dict[str, str]) -> list[Cell]:
    """All methods get the same subjects, and their default settings but for those ``given``."""
    task, known = TASKS[name], settings_of(model)
    settings = {key: value for key, value in ({"device": "cpu"} | given).items() if key in known}
    data = UPLOADED | {"mesh": None}
    if task.case:
        data = SIMULATED | {"case": task.case, "noise": task.noise, "observed": OBSERVED, "mesh": 101}
    folds = range(task.folds) if task.folds else [None]
    return [Cell(model, settings, data, 0, fold, task.folds, detailed=True) for fold in folds]
