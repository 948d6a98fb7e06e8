"""One subject, with visits or covariates that the user has changed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..support.errors import IDATLabError

Covariate = float | str | None
"""One subject's value of a covariate: a number, a category, or None for unknown."""


def with_visits(subject: Cohort, rows: np.ndarray) -> Cohort:
    """A cohort of one subject, with these visits in place of its own. Each row is a time, then each variable's value.

    Rows at equal times are averaged. A row is skipped if it has no time, no value, or is outside the task's window.
    """
    task = subject.recipe.task
    rows = rows[task.in_window(rows[:, 0])]
    times = rows[:, 0]
    values = pd.DataFrame(rows[:, 1:])
    visits = values.groupby(times).mean().dropna(how="all")
    if visits.empty:
        raise IDATLabError(
            f"A prediction needs a visit{task.window_label} with a time and a value. Add one, or undo the edits."
        )
    return replace(
        subject,
        times=visits.index.to_numpy(float),
        values=visits.to_numpy(float),
        offsets=np.array([0, len(visits)]),
        bayes=None,  # a simulated subject's best possible prediction was for its own visits
    )


def covariate_of(subject: Cohort, name: str) -> Covariate:
    """This covariate in a cohort of one subject. As for a model, it is unknown if recorded after the inputs' window."""
    (value,) = subject.covariates[name].tolist()
    recorded = subject.covariate_times.get(name)
    is_too_late = recorded is not None and subject.recipe.task.after_window(recorded)[0]
    return None if is_too_late or pd.isna(value) else value


def with_covariates(subject: Cohort, values: dict[str, Covariate]) -> Cohort:
    """A cohort of one subject, with these covariates in place of its own. None makes one unknown."""
    covariates = dict(subject.covariates)
    for name, value in values.items():
        covariates[name] = np.array([value], dtype=subject.covariates[name].dtype)  # as a float, None is NaN
    # A model ignores a covariate that was recorded after its window, but one that is typed in is meant to count.
    recorded_at = {name: times for name, times in subject.covariate_times.items() if name not in values}
    return replace(subject, covariates=covariates, covariate_times=recorded_at, bayes=None)
