"""Checks for leakage, where an outcome or covariate such as ``sbp_12`` has a time in its name.

*Leakage* is an input that is measured at or after the outcome. The number in a column's name need not be a time,
as ``PC10`` and ``PHQ-9`` show. So there are two checks: ``without_the_future`` acts where a wide table's other headers
show that the number is a time, and ``note_numbered_columns`` only cautions where it might be one.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ...cohort.recipe import Columns, Recipe, Task
from ...support.errors import IDATLabError
from ...support.text import NUMBER, in_full, listing, quote
from ..cells.wide_headers import Header, split_header
from ..notes import Notes
from ..table import Table
from ..wide.series import WideHeaders

_OR_RENAME = "If the number in a column's name is no time, rename it."
_SCALES_AND_MARKERS = re.compile(r"(phq|gad|ghq|sf|eq|das|il|cd|ca|covid)[ _.-]?\d+[a-z]?", re.IGNORECASE)
"""Names such as PHQ-9 and IL-6, whose number is not a time."""


def without_the_future(table: Table, recipe: Recipe, notes: Notes) -> Recipe:
    """Return the recipe with an input window that ends before a wide table's outcome. A later covariate is refused."""
    columns = recipe.columns
    task = recipe.task
    if not columns.wide:
        return recipe
    _refuse_later_value_of_the_outcome(columns)

    # The number in the name of each input column, and of the outcome and covariates where it is a time.
    headers = WideHeaders.of(table, columns.values)
    input_numbers = _input_times(headers, columns)
    numbers = input_numbers | _timed_outcome_and_covariates(columns, headers)
    if columns.time:
        _refuse_later_visit_numbers(columns, task, input_numbers, numbers)
        return recipe

    times = {name: number / task.time_divisor for name, number in numbers.items()}
    if columns.outcome in times:
        input_times = {name: times[name] for name in input_numbers}
        task = _with_inputs_ended_before(columns.outcome, times[columns.outcome], input_times, task, notes)
    for name in columns.covariates:
        if task.window and name in times and times[name] > task.window[1]:
            raise IDATLabError(
                f"Leakage: the covariate {quote(name)} is measured after the input window, which ends at "
                f"{in_full(task.window[1])}. Leave it out. {_OR_RENAME}"
            )
    return replace(recipe, task=task)


def times_in_covariates_names(table: Table, recipe: Recipe) -> dict[str, float]:
    """Return the time, in the task's unit, of each covariate of a wide table whose header shows when it is measured."""
    columns = recipe.columns
    if not columns.wide or columns.time:
        return {}
    numbers = _timed_outcome_and_covariates(columns, WideHeaders.of(table, columns.values))
    return {name: numbers[name] / recipe.task.time_divisor for name in columns.covariates if name in numbers}


def note_numbered_columns(recipe: Recipe, input_times: np.ndarray, notes: Notes) -> None:
    """Caution where a name's number would mean leakage if it were a time, but nothing shows that it is one."""
    columns = recipe.columns
    task = recipe.task
    if columns.wide and columns.time:
        return

    outcome_time = np.inf
    covariate_times = {}
    for name in _outcome_and_covariates(columns):
        header = _header_with_possible_time(name)
        if header is None:
            continue
        time = header.number / task.time_divisor
        # Without a separator, as in PC10 and x3, the number is seldom a time.
        if name == columns.outcome:
            if header.separator or columns.wide:
                outcome_time = time
        elif header.separator:
            covariate_times[name] = time

    if input_times.min() < outcome_time <= input_times.max():
        notes.add(
            f"If the outcome {quote(columns.outcome)} is measured at {in_full(outcome_time)}, "
            "some inputs do not precede it."
        )
    for name, time in covariate_times.items():
        if time >= outcome_time or (task.window and time > task.window[1]):
            notes.add(f"If the covariate {quote(name)} is measured at {in_full(time)}, it is later than the inputs.")


def _outcome_and_covariates(columns: Columns) -> list[str]:
    return [name for name in (columns.outcome, *columns.covariates) if name]


def _header_with_possible_time(name: str) -> Header | None:
    """Return the parts of a name whose number may be a time, and None for any other name."""
    if _SCALES_AND_MARKERS.fullmatch(name):
        return None
    return split_header(name)


def _refuse_later_value_of_the_outcome(columns: Columns) -> None:
    """Refuse ``sbp_24`` as a covariate for the outcome ``sbp_12``, whatever the inputs' times."""
    outcome = _header_with_possible_time(columns.outcome or "")
    if outcome is None:
        return
    for name in columns.covariates:
        covariate = _header_with_possible_time(name)
        if covariate is None or not covariate.separator:
            continue
        is_same_variable = covariate.stem == outcome.stem and covariate.unit == outcome.unit
        if is_same_variable and covariate.number > outcome.number:
            raise IDATLabError(
                f"Leakage: the covariate {quote(name)} is measured after the outcome {quote(columns.outcome)}. "
                f"Leave it out. {_OR_RENAME}"
            )


@dataclass(frozen=True)
class _InputHeaders:
    """How the inputs' headers are written, which is the evidence that the number in another header is a time."""

    times: set[float]
    separators: set[str]
    units: set[str]
    """The units after the numbers, such as the m of ``bmi_12m``. A header without a unit adds the empty string."""

    @classmethod
    def of(cls, headers: Collection[Header]) -> "_InputHeaders":
        return cls(
            times={header.number for header in headers},
            separators={header.separator for header in headers},
            units={header.unit for header in headers},
        )

    def share_visits_with(self, header: Header, series_times: set[float]) -> bool:
        """Return whether the header's own series, such as sbp_0 to sbp_24, was measured along with the inputs."""
        is_alike = header.separator in self.separators or series_times <= self.times
        shares_two_times = len(series_times & self.times) >= 2
        has_fitting_unit = header.unit in self.units or "" in self.units or not header.unit
        return is_alike and shares_two_times and has_fitting_unit

    def resemble(self, header: Header) -> bool:
        """Return whether one header is written as the inputs' are, with a number at or between their times."""
        has_fitting_unit = header.unit in self.units or not header.unit
        is_alike = header.separator in self.separators and has_fitting_unit
        is_between = bool(header.separator) and min(self.times) < header.number < max(self.times)
        return is_alike and (header.number in self.times or is_between)


def _input_times(headers: WideHeaders, columns: Columns) -> dict[str, float]:
    """Return the time of each of the input variables' columns. The user is asked for any that is not known."""
    series = headers.series(without=set(columns.of_subjects()))
    return {name: time for stem in columns.values for time, names in series[stem].items() for name in names}


def _timed_outcome_and_covariates(columns: Columns, headers: WideHeaders) -> dict[str, float]:
    """Return the outcome and covariates whose numbers are times, or that were given one, each with that time.

    The numbers in ``death_5y``, and in ``PC1`` to ``PC10``, do not count as times.
    """
    numbered = headers.numbered
    input_times = _input_times(headers, columns)
    inputs = {name: numbered[name] for name in input_times if name in numbered}
    style = _InputHeaders.of(inputs.values())
    input_stems = {header.stem for header in inputs.values()}
    timed = {}
    for name in _outcome_and_covariates(columns):
        given = headers.given.get(name)
        has_time = given is not None and not np.isnan(given.time)
        if given is not None and (given.is_whole or (has_time and not re.fullmatch(NUMBER, given.key))):
            if has_time:
                timed[name] = given.time
            continue
        header = numbered.get(name)
        if header is None or not inputs:
            continue
        series_times = {other.number for other in numbered.values() if other.stem == header.stem}
        looks_like_an_input = not _SCALES_AND_MARKERS.fullmatch(name) and style.resemble(header)
        if header.stem in input_stems or looks_like_an_input or style.share_visits_with(header, series_times):
            timed[name] = given.time if given and has_time else _on_the_inputs_scale(name, inputs, input_times, headers)
    return timed


def _on_the_inputs_scale(
    name: str, inputs: dict[str, Header], input_times: dict[str, float], headers: WideHeaders
) -> float:
    """Return the time that a header's number stands for. If the inputs' numbers are no times, it may be asked for."""
    header = headers.numbered[name]
    for input_name, twin in inputs.items():
        if (twin.number, twin.unit) == (header.number, header.unit):
            return input_times[input_name]
    first_stem = next(iter(inputs.values())).stem
    stem = header.stem if any(each.stem == header.stem for each in inputs.values()) else first_stem
    beside = {input_name: each for input_name, each in inputs.items() if each.stem == stem}
    is_rescaled = any(input_times[input_name] != each.number for input_name, each in beside.items())
    if is_rescaled or stem == header.stem:
        labels = headers.as_labels(beside | {name: header._replace(may_repeat=True)})
        if labels.is_unsure[-1]:
            raise labels.question("To tell which inputs precede it", np.arange(len(labels.labels)) == len(beside))
    return header.number


def _with_inputs_ended_before(
    outcome: str, outcome_time: float, input_times: dict[str, float], task: Task, notes: Notes
) -> Task:
    """Return the task with an input window that ends before the outcome. A user's window is only checked."""
    earlier_times = [time for time in input_times.values() if time < outcome_time]
    if not earlier_times or (task.window and task.window[1] >= outcome_time):
        raise IDATLabError(
            f"Leakage: the outcome {quote(outcome)} is measured at {in_full(outcome_time)}, and the inputs do not end "
            f"before that. End the input window earlier, or choose a later outcome. {_OR_RENAME}"
        )
    if task.window is not None:
        return task
    too_late = [name for name, time in input_times.items() if time >= outcome_time and name != outcome]
    if too_late:
        notes.add(
            f"Not used as inputs, since they do not precede the outcome: {listing(too_late, most=4)}. {_OR_RENAME}"
        )
    return replace(task, window=(min(earlier_times), max(earlier_times)))


def _refuse_later_visit_numbers(
    columns: Columns, task: Task, input_numbers: dict[str, float], numbers: dict[str, float]
) -> None:
    """Refuse leakage in a table whose headers number the visits, and whose visit times differ by subject."""
    first_input_visit = min(input_numbers.values())
    last_input_visit = max(input_numbers.values())
    outcome_visit = numbers.get(columns.outcome or "", np.inf)
    if outcome_visit <= last_input_visit:
        raise IDATLabError(
            f"Leakage: the outcome {quote(columns.outcome)} is measured at one of the inputs' visits, at a time of "
            "each subject's own. Define the outcome from a later window (--rule)."
        )
    for name in columns.covariates:
        covariate_visit = numbers.get(name, -np.inf)
        if covariate_visit >= outcome_visit or (task.window and covariate_visit > first_input_visit):
            raise IDATLabError(
                f"Leakage: the covariate {quote(name)} is measured at a later visit, which need not precede the "
                f"outcome. Leave it out. {_OR_RENAME}"
            )
