"""A cohort and its task, in words."""

import numpy as np

from ..support.text import count, joined, range_label, rounded
from .cohort import Cohort
from .outcomes.classes import LEAST_PROBABILITY


def describe_task(cohort: Cohort) -> str:
    """What is predicted from what, and for whom: "predict weight from the visits and age, for 200 subjects"."""
    task = cohort.recipe.task
    outcome = "the outcome" if cohort.outcome_name == "outcome" else cohort.outcome_name
    if task.positive is not None:
        outcome += f" (positive class: {task.positive})"
    visits = "the visits" if cohort.variables == ("value",) else ", ".join(cohort.variables)
    inputs = joined([visits + task.window_label, *cohort.covariates])
    subjects = count(int(cohort.has_outcome.sum()), "subject")
    if task.only:
        column, value = task.only
        subjects += f", only where {column} is {value}"
    return f"predict {outcome} from {inputs}, for {subjects}"


def describe_cohort(cohort: Cohort) -> str:
    """The cohort's size and sparsity and, if it is simulated, how well its outcome can be predicted at best."""
    visits = cohort.visit_counts
    each = count(int(visits[0]), "visit") if np.ptp(visits) == 0 else f"a median of {np.median(visits):g} visits"
    follow_up = range_label(cohort.times.min(), cohort.times.max())
    sentence = f"{count(len(cohort), 'subject')} with {each} each, seen from {follow_up} ({cohort.time_name})."
    if cohort.bayes is None or cohort.outcome is None:
        return sentence
    describe_floor = cohort.outcome_kind.pick(regression=_floor_of_numbers, classification=_floor_of_two_classes)
    return f"{sentence} {describe_floor(cohort.outcome, cohort.bayes)}"


def _floor_of_numbers(outcome: np.ndarray, bayes: np.ndarray) -> str:
    floor = np.mean((outcome - bayes) ** 2)
    return (
        f"The outcome's variance is {rounded(outcome.var())}; "
        f"the best possible prediction, the Bayes floor, leaves an MSE of {rounded(floor)}."
    )


def _floor_of_two_classes(outcome: np.ndarray, probability_of_one: np.ndarray) -> str:
    is_one = outcome == "1"
    true_class_probability = np.where(is_one, probability_of_one, 1 - probability_of_one)
    floor = -np.log(np.maximum(true_class_probability, LEAST_PROBABILITY)).mean()
    return (
        f"{is_one.mean():.1%} have the outcome 1; "
        f"the best possible prediction, the Bayes floor, leaves a log loss of {rounded(floor)}."
    )
