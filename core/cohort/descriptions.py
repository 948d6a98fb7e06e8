"""A cohort and its task, in words."""

import numpy as np

from ..support.errors import Doubt
from ..support.text import count, in_full, joined, on_scale, range_label, rounded
from .cohort import Cohort
from .outcomes import Classes, OutcomeKind, TimeToEvent
from .outcomes.classes import LEAST_PROBABILITY
from .recipe import Task


def describe_task(cohort: Cohort) -> str:
    """What is predicted from what, and for whom: "predict weight from the visits and age, for 200 subjects"."""
    task = cohort.recipe.task
    outcome = "the outcome" if cohort.outcome_name == "outcome" else cohort.outcome_name
    is_event = isinstance(cohort.outcome_kind, TimeToEvent)
    if is_event:
        outcome = f"the risk of {outcome}"
    if task.positive is not None:
        outcome += f" (positive class: {task.positive})"
    visits = "the visits" if cohort.variables == ("value",) else ", ".join(cohort.variables)
    inputs = joined([visits + task.window_label, *cohort.covariates])
    subjects = count(int(cohort.has_outcome.sum()), "subject")
    if is_event:
        subjects += " at risk at the landmark"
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
    if isinstance(cohort.outcome_kind, TimeToEvent) and cohort.has_outcome.any():
        return f"{sentence} {describe_events(cohort)}"
    if cohort.bayes is None or cohort.outcome is None:
        return sentence
    describe_floor = cohort.outcome_kind.pick(regression=_floor_of_numbers, classification=_floor_of_two_classes)
    return f"{sentence} {describe_floor(cohort.outcome, cohort.bayes)}"


def describe_events(cohort: Cohort) -> str:
    """What became of the subjects at risk, their Kaplan–Meier risk and, in a simulation, their true risk."""
    target = cohort.target()
    assert isinstance(target.kind, TimeToEvent)
    subjects = target.kind.at_horizon(target.values)
    sentences = [
        f"Between the landmark ({in_full(target.kind.landmark)}) and the horizon ({in_full(subjects.horizon)}), "
        f"{subjects.is_case.sum():,} had the event, {subjects.is_censored.sum():,} were censored, and "
        f"{subjects.is_control.sum():,} stayed at risk."
    ]
    if subjects.is_reached:
        sentences.append(f"The Kaplan–Meier risk by the horizon is {subjects.risk().as_percentages()}.")
    if cohort.bayes is not None:
        sentences.append(f"Their mean true risk is {cohort.bayes.mean():.1%}.")
    return " ".join(sentences)


def outcomes_to_show(cohort: Cohort) -> np.ndarray:
    """A number or a label for each subject, to colour or name it by. A time to an event gives how its window ended."""
    kind = cohort.outcome_kind
    outcome = np.asarray(cohort.outcome)
    if not isinstance(kind, TimeToEvent):
        return outcome
    subjects = kind.at_horizon(kind.encode(outcome))
    return np.select([subjects.is_case, subjects.is_control], ["event", "no event"], "censored").astype(object)


def describe_ending(subject: Cohort) -> str:
    """A sentence on how one subject's follow-up ended."""
    is_event, time = np.asarray(subject.outcome)[0].item()
    assert isinstance(subject.outcome_kind, TimeToEvent)
    written = on_scale(time, subject.outcome_kind.horizon - subject.outcome_kind.landmark)
    if is_event:
        return f"The subject had the event at {written}."
    return f"The subject was followed until {written}, without the event."


def cautions_on_old_events(task: Task, kind: OutcomeKind) -> list[str]:
    """A warning for a model or a cohort of version 0.1, whose event is a class of yes or no. Otherwise none."""
    if task.rule != "event" or not isinstance(kind, Classes):
        return []
    return [
        Doubt(
            "This comes from IDAT Lab 0.1, which read an event as yes or no. It left out the subjects censored "
            "inside the window and kept every event, so its probabilities overstate the risk, and its calibration "
            "cannot show that. Read the data again, and fit a model of the time to the event."
        )
    ]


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
