"""Keeping the future out of the inputs, where an outcome or covariate such as ``sbp_12`` has a time in its name."""

import re
from dataclasses import replace

import numpy as np

from ...cohort.recipe import Columns, Recipe, Task
from ...support.errors import IDATLabError
from ...support.text import in_full, listing, quote
from ..cells.wide_headers import Header, measurement_columns, split_header
from ..notes import Notes
from ..table import Table

_OR_RENAME = "If the number in a column's name is no time, rename it."
_SCALES_AND_MARKERS = re.compile(r"(phq|gad|ghq|sf|eq|das|il|cd|ca|covid)[ _.-]?\d+[a-z]?", re.IGNORECASE)
"""Names such as PHQ-9 and IL-6, whose number is no time."""


def without_the_future(table: Table, recipe: Recipe, notes: Notes) -> Recipe:
    """The recipe, with its inputs ended before a wide table's outcome. A later covariate is refused."""
    columns, task = recipe.columns, recipe.task
    if not columns.wide:
        return recipe
    _check_same_variable(columns)
    series = measurement_columns(table.names, columns.values)
    inputs = {name: number for stem in columns.values for number, name in series[stem].items()}
    numbers = inputs | _timed_columns(columns, series, inputs)
    if columns.time:
        _check_visit_numbers(columns, task, inputs, numbers)
        return recipe

    times = {name: number / task.time_divisor for name, number in numbers.items()}
    if columns.outcome in times:
        task = _ended_before(columns.outcome, times[columns.outcome], {n: times[n] for n in inputs}, task, notes)
    for name in columns.covariates:
        if task.window and name in times and times[name] > task.window[1]:
            raise IDATLabError(
                f"Leakage: the covariate {quote(name)} is measured after the input window, which ends at "
                f"{in_full(task.window[1])}. Leave it out. {_OR_RENAME}"
            )
    return replace(recipe, task=task)


def note_numbered_columns(recipe: Recipe, input_times: np.ndarray, notes: Notes) -> None:
    """Where a name's number would mean leakage if it were a time, but nothing shows that it is one."""
    columns, task = recipe.columns, recipe.task
    if columns.wide and columns.time:
        return
    times = {}
    for name in filter(None, [columns.outcome, *columns.covariates]):
        header = _header(name)
        if header is None:
            continue
        time = header.number / task.time_divisor
        if header.separator or (columns.wide and name == columns.outcome):  # PC10 and x3 are seldom times
            times[name] = time
    outcome_time = times.pop(columns.outcome or "", np.inf)
    if input_times.min() < outcome_time <= input_times.max():
        notes.add(
            f"If the outcome {quote(columns.outcome)} is measured at {in_full(outcome_time)}, "
            "some inputs do not precede it."
        )
    for name, time in times.items():
        if time >= outcome_time or (task.window and time > task.window[1]):
            notes.add(f"If the covariate {quote(name)} is measured at {in_full(time)}, it is later than the inputs.")


def _check_same_variable(columns: Columns) -> None:
    """Refuse ``sbp_24`` as a covariate for the outcome ``sbp_12``, whatever the inputs' times."""
    outcome = _header(columns.outcome or "")
    for name in columns.covariates:
        header = _header(name)
        if outcome is None or header is None or not header.separator:
            continue
        if (header.stem, header.unit) == (outcome.stem, outcome.unit) and header.number > outcome.number:
            raise IDATLabError(
                f"Leakage: the covariate {quote(name)} is measured after the outcome {quote(columns.outcome)}. "
                f"Leave it out. {_OR_RENAME}"
            )


def _header(name: str) -> Header | None:
    """The parts of a name whose number may be a time."""
    return None if _SCALES_AND_MARKERS.fullmatch(name) else split_header(name)


def _timed_columns(columns: Columns, series: dict[str, dict[float, str]], inputs: dict[str, float]) -> dict[str, float]:
    """The outcome and covariates whose numbers are times, unlike those of ``death_5y`` or of ``PC1`` to ``PC10``."""
    times = set(inputs.values())
    input_headers = [split_header(name, stem) for stem in columns.values for name in series[stem].values()]
    separators = {header.separator for header in input_headers if header}
    units = {header.unit for header in input_headers if header}
    stems = {name: stem for stem, named in series.items() for name in named.values()}

    def is_measured_with_the_inputs(header: Header) -> bool:
        own_times = set(series.get(header.stem, ()))
        is_alike = header.separator in separators or own_times <= times
        return is_alike and len(own_times & times) >= 2 and (header.unit in units or "" in units or not header.unit)

    def looks_like_an_input(header: Header) -> bool:
        is_alike = header.separator in separators and header.unit in {*units, ""}
        is_between = bool(header.separator) and min(times) < header.number < max(times)
        return is_alike and (header.number in times or is_between)

    timed = {}
    for name in filter(None, [columns.outcome, *columns.covariates]):
        header = split_header(name, stems.get(name))
        if header and (is_measured_with_the_inputs(header) or (_header(name) and looks_like_an_input(header))):
            timed[name] = header.number
    return timed


def _ended_before(outcome: str, when: float, inputs: dict[str, float], task: Task, notes: Notes) -> Task:
    earlier = [time for time in inputs.values() if time < when]
    if not earlier or (task.window and task.window[1] >= when):
        raise IDATLabError(
            f"Leakage: the outcome {quote(outcome)} is measured at {in_full(when)}, and the inputs do not end "
            f"before that. End the input window earlier, or choose a later outcome. {_OR_RENAME}"
        )
    if task.window is not None:
        return task
    if later := [name for name, time in inputs.items() if time >= when and name != outcome]:
        notes.add(f"Not used as inputs, since they do not precede the outcome: {listing(later, 4)}. {_OR_RENAME}")
    return replace(task, window=(min(earlier), max(earlier)))


def _check_visit_numbers(columns: Columns, task: Task, inputs: dict[str, float], numbers: dict[str, float]) -> None:
    """For a table whose headers count the visits, each at a time of the subject's own."""
    outcome_visit = numbers.get(columns.outcome or "", np.inf)
    if outcome_visit <= max(inputs.values()):
        raise IDATLabError(
            f"Leakage: the outcome {quote(columns.outcome)} is measured at one of the inputs' visits, at a time of "
            "each subject's own. Define the outcome from a later window on the app's Data page."
        )
    for name in columns.covariates:
        visit = numbers.get(name, -np.inf)
        if visit >= outcome_visit or (task.window and visit > min(inputs.values())):
            raise IDATLabError(
                f"Leakage: the covariate {quote(name)} is measured at a later visit, which need not precede the "
                f"outcome. Leave it out. {_OR_RENAME}"
            )
