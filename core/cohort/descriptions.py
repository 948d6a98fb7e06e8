"""A cohort and its task, in words."""

import numpy as np

from ..support.text import count, figure, range_label
from .cohort import Cohort
from .outcomes import Classes


def describe_task(cohort: Cohort) -> str:
    """What is predicted from what, and for whom."""
    task = cohort.recipe.task
    outcome = "the outcome" if cohort.outcome_name == "outcome" else cohort.outcome_name
    if task.positive is not None:
        outcome += f" (positive class: {task.positive})"
    visits = "the visits" if cohort.variables == ("value",) else ", ".join(cohort.variables)
    inputs = ", ".join([visits + task.window_label, *cohort.covariates])
    subjects = count(int(cohort.has_outcome.sum()), "subject")
    if task.only:
        subjects += f", only where {task.only[0]} is {task.only[1]}"
    return f"predict {outcome} from {inputs}, for {subjects}"


def describe_cohort(cohort: Cohort) -> str:
    """Its size and sparsity and, if simulated, how well its outcome can be predicted at best."""
    visits = cohort.visit_counts
    each = count(int(visits[0]), "visit") if np.ptp(visits) == 0 else f"a median of {np.median(visits):g} visits"
    sentence = (
        f"{count(len(cohort), 'subject')} with {each} each, "
        f"seen from {range_label(cohort.times.min(), cohort.times.max())} ({cohort.time_name})."
    )
    if cohort.bayes is None or cohort.outcome is None:
        return sentence
    if isinstance(cohort.outcome_kind, Classes):
        is_one = cohort.outcome == "1"
        loss = -np.log(np.maximum(np.where(is_one, cohort.bayes, 1 - cohort.bayes), 1e-15)).mean()
        return (
            f"{sentence} {is_one.mean():.1%} have the outcome 1; "
            f"the best possible prediction, the Bayes floor, leaves a log loss of {figure(loss)}."
        )
    floor = np.mean((cohort.outcome - cohort.bayes) ** 2)
    return (
        f"{sentence} The outcome's variance is {figure(cohort.outcome.var())}; "
        f"the best possible prediction, the Bayes floor, leaves an MSE of {figure(floor)}."
    )
