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
"""A start and an end, in the converted unit of time."""

OUTCOME_RULES = {
    "column": "A column of the file",
    "mean": "Mean in a later window",
    "last": "Last value in a later window",
    "below": "Ever below a threshold, later",
    "above": "Ever above a threshold, later",
    "event": "Time to an event",
}
"""The ways to define an outcome, each with its label on the page."""

TIME_CONVERSIONS = {
    "days to years": (365.25, "years"),
    "days to months": (365.25 / 12, "months"),
    "days to weeks": (7.0, "weeks"),
    "months to years": (12.0, "years"),
}
"""For each conversion: the number by which times are divided, and the unit that results."""

ROW_NUMBER = "row-number"
"""The ``id`` of a wide table that has no column for it, so that its rows are numbered."""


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
    """Whether the file has one row a subject. Its ``time``, if it has one, is then a stem: ``age`` for ``age_1``."""
    origin: str | None = None
    """The column with each subject's time zero, or ``first-visit``, which is the default for dates."""
    measured: Pairs = ()
    """Variables, each with the flag that is set where its value was really measured."""
    imputed: Pairs = ()
    """Variables, each with the flag that is set where its value was filled in, not measured."""
    groupings: tuple[str, ...] = ()
    """Columns such as a centre, which are no inputs, but by which subjects can be grouped in validation."""

    def named(self) -> list[str]:
        """Every column that has been given a role."""
        flags = [flag for _variable, flag in (*self.measured, *self.imputed)]
        names = [self.id, self.time, self.outcome, self.origin, *self.values, *self.covariates, *self.groupings, *flags]
        return [name for name in names if name]

    def of_subjects(self) -> tuple[str | None, ...]:
        """The columns that describe subjects, and so belong to no variable of a wide table."""
        return (self.id, self.outcome, self.origin, *self.covariates, *self.groupings)

    def required(self) -> list[str]:
        """The named columns without which there are no visits."""
        if self.wide:
            return [] if self.id == ROW_NUMBER else [self.id or "id"]
        values = self.values or ("value",)
        return [self.id or "id", self.time or "time", *values]


@dataclass(frozen=True)
class Task:
    """What is predicted from what. The default is the outcome column, from all visits."""

    only: tuple[str, str] | None = None
    """A column and a value. Only the rows in which that column has that value are used."""
    time_conversion: str | None = None
    """A key of ``TIME_CONVERSIONS``."""
    window: Window | None = None
    """The inputs' window: inputs come from the visits in [start, end]. The outcome's window is ``later``."""
    log_inputs: tuple[str, ...] = ()
    """The variables that are replaced by their logarithms."""
    rule: str = "column"
    """A key of ``OUTCOME_RULES``."""
    variable: str | None = None
    """The variable that the rule summarises; for an event, the status column."""
    later: Window | None = None
    """The outcome's window, (start, end], which must follow ``window``. For an event: the landmark, and the horizon."""
    threshold: float | None = None
    """The value that the rules "below" and "above" compare with."""
    follow_up: str | None = None
    """The column with the time of the event, or of the end of follow-up. Only subjects still at risk are kept."""
    events: tuple[str, ...] = ()
    """The values of the status column that count as an event."""
    log_outcome: bool = False
    regression: bool = False
    """Whether an outcome that takes just two numbers stays numeric. Otherwise they are two classes."""
    positive: str | None = None
    """The class, of two, that precision, recall and the threshold refer to. None lets ``positive_code`` choose."""

    def __post_init__(self) -> None:
        check_choice("The outcome rule", self.rule, OUTCOME_RULES)
        check_choice("The time conversion", self.time_conversion, [None, *TIME_CONVERSIONS])
        if self.window and not self.window[0] <= self.window[1]:
            raise IDATLabError("The input window ends before it starts. Swap its ends.")
        if self.log_outcome and self.rule not in ("column", "mean", "last"):
            raise IDATLabError("Only an outcome that is a number has a logarithm. Turn the log transform off.")
        if self.rule != "column":
            self._check_later_outcome()

    def _check_later_outcome(self) -> None:
        if self.variable is None:
            wanted = "status column" if self.rule == "event" else "outcome variable"
            raise IDATLabError(f"Choose the {wanted} (--of).")
        if self.window is None or self.later is None:
            raise IDATLabError("An outcome from a later window needs that window (--later) and the inputs' (--inputs).")
        if not self.later[0] < self.later[1]:
            if self.rule == "event":
                raise IDATLabError("The horizon must come after the landmark. Both count from time zero (--later).")
            raise IDATLabError("The outcome window is empty. Make it end after it starts.")
        if self.later[0] < self.window[1]:
            start = "landmark" if self.rule == "event" else "start of the outcome window"
            raise IDATLabError(
                f"Leakage: the {start} is at {in_full(self.later[0])}, before the input window ends at "
                f"{in_full(self.window[1])}, so the model could see what it is asked to predict. "
                f"Move it to {in_full(self.window[1])} or later, or end the input window earlier."
            )
        if self.rule in ("below", "above") and (self.threshold is None or not math.isfinite(self.threshold)):
            raise IDATLabError("Give the threshold, on the variable's own scale (--threshold).")
        if self.rule == "event" and not self.follow_up:
            raise IDATLabError("Choose the column that says when each subject's follow-up ended (--follow-up).")
        if self.rule == "event" and not self.events:
            raise IDATLabError("Choose which values of the status count as the event (--event).")

    @property
    def time_divisor(self) -> float:
        """The number by which the file's times are divided."""
        if self.time_conversion is None:
            return 1.0
        divisor, _unit = TIME_CONVERSIONS[self.time_conversion]
        return divisor

    @property
    def converted_unit(self) -> str | None:
        """The unit to which times are converted, or None if they keep the file's."""
        if self.time_conversion is None:
            return None
        _divisor, unit = TIME_CONVERSIONS[self.time_conversion]
        return unit

    def in_window(self, times: np.ndarray) -> np.ndarray:
        """A mask of the times, in the converted unit, from which inputs may come."""
        start, end = self.window or (-math.inf, math.inf)
        return (times >= start) & (times <= end)

    def after_window(self, times: np.ndarray) -> np.ndarray:
        """A mask of the times, in the converted unit, that are too late for a covariate to count as known."""
        _start, end = self.window or (-math.inf, math.inf)
        return times > end

    @property
    def window_label(self) -> str:
        """The inputs' window, such as `` in [0, 2.5]``, to follow a noun. Empty where every visit is an input."""
        if not self.window:
            return ""
        start, end = self.window
        return f" in [{in_full(start)}, {in_full(end)}]"

    @property
    def later_label(self) -> str:
        """The outcome's window, such as `` in (3.5, 5.5]``, to follow a noun. Empty where it has none."""
        if not self.later:
            return ""
        start, end = self.later
        return f" in ({in_full(start)}, {in_full(end)}]"


def downloaded_event_task(window: Window | None, later: Window | None) -> Task:
    """The task that reads a time to an event from a cohort's own table, which ``Cohort.to_frame`` gives."""
    return Task(window=window, rule="event", variable="outcome", later=later, follow_up="follow_up", events=("1",))


@dataclass(frozen=True)
class Recipe:
    """Everything that is needed to turn a table into a cohort."""

    columns: Columns = field(default_factory=Columns)
    task: Task = field(default_factory=Task)
    conventions: Conventions = field(default_factory=Conventions)

    def inputs_only(self) -> "Recipe":
        """The recipe for a file to be predicted, which needs no outcome."""
        task = self.task
        inputs = Task(
            only=task.only, time_conversion=task.time_conversion, window=task.window, log_inputs=task.log_inputs
        )
        return Recipe(replace(self.columns, outcome=None, groupings=()), inputs, self.conventions)

    def inputs_of_those_at_risk(self) -> "Recipe":
        """The recipe for a file to be predicted, which also says whose follow-up ended before the landmark."""
        recipe = self.inputs_only()
        return replace(recipe, task=replace(recipe.task, follow_up=self.task.follow_up, later=self.task.later))

    def to_json(self) -> dict[str, Any]:
        """The recipe as a stored cohort holds it.

        Pages recognise a run's cohort by its stored bytes. The options that version 0.1 lacks are therefore left out
        unless they are used, so that its runs still match their cohorts.
        """
        content = asdict(self)
        for option in ("regression", "positive"):
            if not content["task"][option]:
                del content["task"][option]
        if not self.columns.groupings:
            del content["columns"]["groupings"]
        for option in ("statuses", "time_of", "time_with", "blank", "time_unit"):
            if not content["conventions"][option]:
                del content["conventions"][option]
        return content
