"""A cohort as the table that users download, and the arguments that read it back."""

from typing import Any

import pandas as pd

from .cohort import Cohort
from .labels import holds_labels, takes_two_numbers
from .outcomes import TimeToEvent
from .recipe import downloaded_event_task


def reading_arguments(cohort: Cohort) -> dict[str, Any]:
    """The arguments with which ``read_cohort`` reads ``cohort.to_frame()`` back as the same cohort."""
    # The table may have renamed an input, so the names are taken from there.
    _id, _time, *inputs, _outcome = cohort[:1].to_frame().columns
    is_event = isinstance(cohort.outcome_kind, TimeToEvent)
    if is_event:
        inputs.pop()  # the follow-up time
    variables = inputs[: len(cohort.variables)]
    covariates = dict(zip(inputs[len(variables) :], cohort.covariates.values(), strict=False))
    groupings = inputs[len(variables) + len(covariates) :]

    categorical = [name for name, cells in covariates.items() if holds_labels(cells)]
    categorical += cohort.outcome_kind.pick(regression=[], classification=["outcome"], survival=[])
    arguments: dict[str, Any] = {"value": variables, "covariate": list(covariates), "categorical": categorical}
    if groupings:
        arguments["grouping"] = groupings
    if is_event:
        task = downloaded_event_task(cohort.recipe.task.window, cohort.recipe.task.later)
        arguments |= {"inputs": task.window, "rule": task.rule, "of": task.variable, "event": list(task.events)}
        arguments |= {"follow_up": task.follow_up, "later": task.later}
    elif cohort.outcome is not None and takes_two_numbers(cohort.outcome):
        arguments["regression"] = True
    if cohort.recipe.task.positive is not None:
        arguments["positive"] = cohort.recipe.task.positive
    arguments["letter_case"] = "keep"
    return arguments


def simulation_frame(cohort: Cohort) -> pd.DataFrame:
    """One row a visit, with the Bayes prediction and the group where the cohort has them."""
    frame = cohort.to_frame()
    if cohort.bayes is not None:
        frame["bayes"] = cohort.bayes[cohort.subject_of_visit]
    if cohort.group is not None:
        frame["group"] = cohort.group[cohort.subject_of_visit]
    return frame
