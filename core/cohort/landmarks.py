"""Moving the landmark of a time to an event, as a sweep does. The end of the inputs and the horizon move with it.

Another landmark needs subjects and visits that a cohort has left out, so it is cut from the ``whole_follow_up``.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..support.errors import IDATLabError, Range
from ..support.text import in_full
from .cohort import Cohort, with_values
from .outcomes import TimeToEvent
from .recipe import Task, Window

_TIMES = Range(-1e300, 1e300)


def at_landmark(cohort: Cohort, landmark: float) -> Cohort:
    """The subjects who are at risk at this landmark, with their visits up to it."""
    whole = _whole_follow_up(cohort)
    window, later = _windows_at(whole.recipe.task, landmark)
    task = replace(whole.recipe.task, window=window, later=later)
    at_risk = whole[np.asarray(whole.outcome)["time"] > landmark]
    is_input = task.in_window(at_risk.times)
    if not is_input.any():
        raise IDATLabError(f"Nobody with a visit is at risk at the landmark {in_full(landmark)}. Choose another.")
    moved = with_values(at_risk, np.where(is_input[:, None], at_risk.values, np.nan))
    return replace(moved, recipe=replace(moved.recipe, task=task))


def follow_up_for(cohort: Cohort, landmarks: Sequence[float]) -> Cohort:
    """The whole follow-up, without the covariate values recorded too late for the first of these landmarks."""
    whole = _whole_follow_up(cohort)
    windows = [_windows_at(whole.recipe.task, landmark)[0] for landmark in landmarks]
    first_end = min(end for _start, end in windows)
    # What was known at a subject's first visit is known at any landmark that the subject takes part in.
    deadlines = np.maximum(first_end, whole.times[whole.offsets[:-1]])
    covariates = dict(whole.covariates)
    for name, recorded in whole.covariate_times.items():
        covariates[name] = covariates[name].copy()
        covariates[name][recorded > deadlines] = None
    return replace(whole, covariates=covariates, covariate_times={})


def usual_landmarks(cohort: Cohort) -> list[float]:
    """The cohort's own landmark and one on either side, or none if it cannot be moved."""
    kind = cohort.outcome_kind
    if cohort.whole_follow_up is None or not isinstance(kind, TimeToEvent):
        return []
    step = kind.horizons[0] - kind.landmark
    landmarks = [float(in_full(kind.landmark + steps * step)) for steps in (-1, 0, 1)]
    assert cohort.recipe.task.window is not None
    start, end = cohort.recipe.task.window
    return landmarks if end - step >= start else landmarks[1:]


def _whole_follow_up(cohort: Cohort) -> Cohort:
    if cohort.whole_follow_up is None:
        raise IDATLabError(
            "Only a time to an event from a file (--rule event), without thinning, has a landmark to move."
        )
    return cohort.whole_follow_up


def _windows_at(task: Task, landmark: float) -> tuple[Window, Window]:
    """The windows of the inputs and of the outcome."""
    _TIMES.check("The landmark", landmark)
    assert task.window is not None
    assert task.later is not None
    start, end = task.window
    own_landmark, horizon = task.later
    moved_end = landmark - (own_landmark - end)
    if moved_end < start:
        raise IDATLabError(f"The landmark {in_full(landmark)} comes before the inputs' window. Choose a later one.")
    return (start, moved_end), (landmark, landmark + (horizon - own_landmark))
