"""Moving the landmark of a time to an event, as a sweep does. The end of the inputs and the horizon move with it.

Another landmark needs subjects and visits that a cohort has left out, so it is cut from the ``whole_follow_up``.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..support.errors import IDATLabError, Range
from ..support.text import count, in_full, quote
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
    """The whole follow-up, without the covariate values recorded too late for the first of these landmarks.

    So all landmarks have the same covariates. The result's ``notes`` name those that lost values.
    """
    whole = _whole_follow_up(cohort)
    windows = [_windows_at(whole.recipe.task, landmark)[0] for landmark in landmarks]
    first_end = min(end for _start, end in windows)
    # What was known at a subject's first visit is known at any landmark that the subject takes part in.
    deadlines = np.maximum(first_end, whole.times[whole.offsets[:-1]])
    covariates = dict(whole.covariates)
    notes = list(whole.notes)
    for name, recorded in whole.covariate_times.items():
        is_too_late = (recorded > deadlines) & ~pd.isna(covariates[name])
        covariates[name] = covariates[name].copy()
        covariates[name][is_too_late] = None
        if is_too_late.any():
            notes.append(
                f"For {count(int(is_too_late.sum()), 'subject')}, {quote(name)} was recorded too late for the first "
                f"landmark, {in_full(min(landmarks))}. Those values count as missing at every landmark."
            )
    return replace(whole, covariates=covariates, covariate_times={}, notes=tuple(notes))


def notes_on_landmarks(cohort: Cohort, landmarks: Sequence[float]) -> list[str]:
    """Who is at risk at each landmark, and whatever casts doubt on the results there."""
    sizes = []
    doubts = []
    for landmark in landmarks:
        target = at_landmark(cohort, landmark).target()
        assert isinstance(target.kind, TimeToEvent)
        events = count(int(target.kind.at_horizon(target.values).is_case.sum()), "event")
        sizes.append(f"{len(target):,} at {in_full(landmark)}, with {events} by {in_full(target.kind.horizon)}")
        doubts += [f"At the landmark {in_full(landmark)}: {doubt}" for doubt in target.kind.doubts(target.values)]

    doubts += follow_up_for(cohort, landmarks).notes
    assert isinstance(cohort.outcome_kind, TimeToEvent)
    if cohort.covariates and min(landmarks) < cohort.outcome_kind.landmark:
        doubts.append(f"A covariate that your file gives on every row must be known by {in_full(min(landmarks))}.")
    return [
        f"Each landmark has its own subjects at risk: {'; '.join(sizes)}. The scores change with who is left, and the "
        "Brier score with how common the event is, so methods are best compared at one landmark.",
        *doubts,
    ]


def usual_landmarks(cohort: Cohort) -> list[float]:
    """The cohort's own landmark and one on either side, or none if it cannot be moved."""
    kind = cohort.outcome_kind
    if cohort.whole_follow_up is None or not isinstance(kind, TimeToEvent):
        return []
    step = kind.horizons[0] - kind.landmark
    landmarks = [_without_rounding_error(kind.landmark + steps * step) for steps in (-1, 0, 1)]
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
    moved_end = _without_rounding_error(landmark - (own_landmark - end))
    moved_horizon = _without_rounding_error(landmark + (horizon - own_landmark))
    if moved_end < start:
        raise IDATLabError(
            f"At the landmark {in_full(landmark)}, the inputs would end at {in_full(moved_end)}, before they start. "
            "Choose a later one."
        )
    return (start, moved_end), (landmark, moved_horizon)


def _without_rounding_error(time: float) -> float:
    """The number that a user would have typed, so that an event at 0.9 is not after a horizon of 0.4 + 0.5."""
    return float(in_full(time))
