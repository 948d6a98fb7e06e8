"""How a table becomes a cohort: which column is what, and the prediction task.

A model stores its recipe, and prepares new files by it.
"""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from ..support.errors import IDATLabError, check_choice
from ..support.text import in_full
from .conventions import Conventions, Pairs

Window = tuple[float, float]

OUTCOME_RULES = {
    "column": "A column of the file",
    "mean": "Mean in a later window",
    "last": "Last value in a later window",
    "below": "Ever below a threshold, later",
    "above": "Ever above a threshold, later",
    "event": "An event in a later window",
}

# Name → the divisor, and the unit that results.
TIME_CONVERSIONS = {
    "days to years": (365.25, "years"),
    "days to months": (365.25 / 12, "months"),
    "days to weeks": (7.0, "weeks"),
    "months to years": (12.0, "years"),
}


@dataclass(frozen=True)
class Columns:
    """The columns in each role. A role left empty is filled by the column called id, time or value."""

    id: str | None = None
    time: str | None = None
    values: tuple[str, ...] = ()
    """In a wide file, the stems of the headers: ``bmi`` for ``bmi_7`` and ``bmi_11``."""
    outcome: str | None = None
    covariates: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    """Covariates, or the outcome, whose numbers are labels."""
    wide: bool = False
    """If a wide file names a time, it is the stem of the columns that hold each visit's own: ``age`` for ``age_1``."""
    origin: str | None = None
    """The column with each subject's time zero, or ``first-visit``, which is the default for dates."""
    measured: Pairs = ()
    """Variables, each with the flag that is set where its value was really measured."""
    imputed: Pairs = ()
    """Likewise, but set where it was not."""

    def named(self) -> list[str]:
        flags = [flag for _, flag in (*self.measured, *self.imputed)]
        return list(
            filter(None, [self.id, self.time, self.outcome, self.origin, *self.values, *self.covariates, *flags])
        )

    def required(self) -> list[str]:
        """The named columns without which there are no visits."""
        return [self.id or "id", *([] if self.wide else [self.time or "time", *(self.values or ["value"])])]


@dataclass(frozen=True)
class Task:
    """What is predicted from what. The default is the outcome column, from all visits."""

    only: tuple[str, str] | None = None
    """Use only the rows in which this column has this value."""
    time_conversion: str | None = None
    window: Window | None = None
    """Inputs come from the visits in [start, end]."""
    log_inputs: tuple[str, ...] = ()
    rule: str = "column"
    variable: str | None = None
    """The variable that the rule summarises; for an event, the status column."""
    later: Window | None = None
    """The outcome comes from (start, end]."""
    threshold: float | None = None
    follow_up: str | None = None
    """The column with the time of the event, or of the end of follow-up."""
    events: tuple[str, ...] = ()
    """The values of the status column that count as an event."""
    log_outcome: bool = False
    regression: bool = False
    """Whether an outcome that takes just two numbers stays numeric. Otherwise they are two classes."""
    positive: str | None = None
    """Of two classes, the one that precision, recall and the threshold refer to. None leaves it to their names."""

    def __post_init__(self) -> None:
        check_choice("The outcome rule", self.rule, OUTCOME_RULES)
        check_choice("The time conversion", self.time_conversion, [None, *TIME_CONVERSIONS])
        if self.window and not self.window[0] <= self.window[1]:
            raise IDATLabError("The input window ends before it starts. Swap its ends.")
        if self.log_outcome and self.rule not in ("column", "mean", "last"):
            raise IDATLabError("A yes-or-no outcome has no logarithm. Turn the log transform off.")
        if self.rule != "column":
            self._check_later_outcome()

    def _check_later_outcome(self) -> None:
        if self.variable is None:
            raise IDATLabError(f"Choose the {'status column' if self.rule == 'event' else 'outcome variable'}.")
        if self.window is None or self.later is None:
            raise IDATLabError("An outcome from a later window needs both windows. Give their starts and ends.")
        if not self.later[0] < self.later[1]:
            raise IDATLabError("The outcome window is empty. Make it end after it starts.")
        if self.later[0] < self.window[1]:
            raise IDATLabError(
                f"Leakage: the outcome window starts at {in_full(self.later[0])}, before the input window ends at "
                f"{in_full(self.window[1])}, so the model could see what it is asked to predict. "
                f"Start the outcome window at {in_full(self.window[1])} or later, or end the input window earlier."
            )
        if self.rule in ("below", "above") and (self.threshold is None or not math.isfinite(self.threshold)):
            raise IDATLabError("Give the threshold, on the variable's own scale.")
        if self.rule == "event" and not (self.follow_up and self.events):
            raise IDATLabError("Choose the follow-up time column and the status values that count as an event.")

    @property
    def time_divisor(self) -> float:
        return TIME_CONVERSIONS[self.time_conversion][0] if self.time_conversion else 1.0

    def in_window(self, times: np.ndarray) -> np.ndarray:
        """A mask of the times, in the converted unit, from which inputs may come."""
        start, end = self.window or (-math.inf, math.inf)
        return (times >= start) & (times <= end)

    @property
    def window_label(self) -> str:
        """Such as `` in [0, 2.5]``, to follow a noun. Empty where every visit is an input."""
        return f" in [{in_full(self.window[0])}, {in_full(self.window[1])}]" if self.window else ""

    @property
    def later_label(self) -> str:
        """The same for the outcome's window, such as `` in (3.5, 5.5]``."""
        return f" in ({in_full(self.later[0])}, {in_full(self.later[1])}]" if self.later else ""


@dataclass(frozen=True)
class Recipe:
    columns: Columns = field(default_factory=Columns)
    task: Task = field(default_factory=Task)
    conventions: Conventions = field(default_factory=Conventions)

    def inputs_only(self) -> "Recipe":
        """The recipe for a file to be predicted, which needs no outcome."""
        task = self.task
        return Recipe(
            replace(self.columns, outcome=None),
            Task(task.only, task.time_conversion, task.window, task.log_inputs),
            self.conventions,
        )

    def to_json(self) -> dict[str, Any]:
        """Pages tell a run's cohort by its stored bytes, so an option that is not used must not change them."""
        content = asdict(self)
        for option in ("regression", "positive"):
            if not content["task"][option]:
                del content["task"][option]
        return content
