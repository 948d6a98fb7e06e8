"""A cohort as the table that users download, and the arguments that read it back."""

from typing import Any

import pandas as pd

from .cohort import Cohort
from .labels import takes_two_numbers
from .outcomes import Classes


def reading_arguments(cohort: Cohort) -> dict[str, Any]:
    """The arguments with which ``read_cohort`` reads ``cohort.to_frame()`` back as the same cohort."""
    names = list(cohort[:1].to_frame().columns[2:-1])
    values, covariates = names[: len(cohort.variables)], names[len(cohort.variables) :]
    pairs = zip(covariates, cohort.covariates.values(), strict=True)
    labelled = [name for name, cells in pairs if cells.dtype == object]
    if isinstance(cohort.outcome_kind, Classes):
        labelled.append("outcome")
    arguments: dict[str, Any] = {"value": values, "covariate": covariates, "categorical": labelled}
    if cohort.outcome is not None and takes_two_numbers(cohort.outcome):
        arguments["regression"] = True
    if cohort.recipe.task.positive is not None:
        arguments["positive"] = cohort.recipe.task.positive
    return arguments | {"letter_case": "keep"}


def simulation_frame(cohort: Cohort) -> pd.DataFrame:
    """One row a visit, with the Bayes prediction and the group where the cohort has them."""
    truth = {"bayes": cohort.bayes, "group": cohort.group}
    subject = cohort.subject_of_visit
    return cohort.to_frame().assign(**{name: v[subject] for name, v in truth.items() if v is not None})
