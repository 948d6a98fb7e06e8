"""One subject, with visits that the user has changed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..support.errors import IDATLabError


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
