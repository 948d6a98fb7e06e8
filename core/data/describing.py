"""A cohort and its task, in words."""

import numpy as np

from ..text import count, figure
from .cohort import Cohort


def describe_task(cohort: Cohort) -> str:
    window = cohort.recipe.task.window
    outcome = "the outcome" if cohort.outcome_name == "outcome" else cohort.outcome_name
    inputs = "the visits" if cohort.variables == ("value",) else ", ".join(cohort.variables)
    inputs += f" in [{window[0]:g}, {window[1]:g}]" if window else ""
    subjects = count(int(cohort.has_outcome.sum()), "subject")
    return f"predict {outcome} from {', '.join([inputs, *cohort.covariates])}, for {subjects}"


def describe_cohort(cohort: Cohort) -> str:
    """Its size and sparsity and, if simulated, how well its outcome can be predicted at best."""
    visits = cohort.visit_counts
    each = count(int(visits[0]), "visit") if np.ptp(visits) == 0 else f"a median of {np.median(visits):g} visits"
    sentence = (
        f"{count(len(cohort), 'subject')} with {each} each, "
        f"seen from {cohort.times.min():.4g} to {cohort.times.max():.4g} ({cohort.time_name})."
    )
    if cohort.bayes is None or cohort.outcome is None:
        return sentence
    if cohort.has_classes:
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
