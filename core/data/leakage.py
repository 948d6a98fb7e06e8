"""Keeping the future out of the inputs, where an outcome or covariate such as ``sbp_12`` has a time in its name."""

from dataclasses import replace

import numpy as np

from ..errors import IDATLabError
from ..text import in_full, listing, quote
from .notes import Notes
from .recipe import Columns, Recipe, Task
from .table import Table
from .wide import measurement_columns, split_header

_OR_RENAME = "If the number in its name is no time, rename the column."


def without_the_future(table: Table, recipe: Recipe, notes: Notes) -> Recipe:
    """The recipe, with its inputs ended before a wide table's outcome. A later covariate is refused."""
    columns, task = recipe.columns, recipe.task
    if not columns.wide:
        return recipe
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
    for name in filter(None, [columns.outcome, *columns.covariates]):
        header = split_header(name)
        if header is None or not header.separator:
            continue
        time = header.number / task.time_divisor
        if name == columns.outcome and input_times.min() < time <= input_times.max():
            notes.add(f"If the outcome {quote(name)} is measured at {in_full(time)}, some inputs do not precede it.")
        elif name != columns.outcome and task.window and time > task.window[1]:
            notes.add(f"If the covariate {quote(name)} is measured at {in_full(time)}, it is later than the inputs.")


def _timed_columns(columns: Columns, series: dict[str, dict[float, str]], inputs: dict[str, float]) -> dict[str, float]:
    """The outcome and covariates whose numbers are times, unlike those of ``cd4`` or of ``PC1`` to ``PC10``.

    Such a name is written like the inputs' headers and lies among their times, or its variable was measured with them.
    """
    times = set(inputs.values())
    headers = [split_header(name, stem) for stem in columns.values for name in series[stem].values()]
    separators = {header.separator for header in headers if header}
    units = {header.unit for header in headers if header} - {""}
    stems = {name: stem for stem, named in series.items() for name in named.values()}
    timed = {}
    for name in filter(None, [columns.outcome, *columns.covariates]):
        header = split_header(name, stems.get(name))
        if header is None or (header.unit and units and header.unit not in units):
            continue
        own_times = set(series.get(header.stem, ()))
        is_alike = header.separator in separators
        is_among = header.number in times or (bool(header.separator) and min(times) < header.number < max(times))
        is_measured_with = len(own_times & times) >= 2 and (is_alike or own_times <= times)
        if (is_alike and is_among) or is_measured_with:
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
        notes.add(f"Not used as inputs, since they do not precede the outcome: {listing(later, 4)}.")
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
