"""One subject, with visits that the user has changed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..support.errors import IDATLabError


def with_visits(subject: Cohort, rows: np.ndarray) -> Cohort:
    """Each row is a time, then a value of each variable. Unfinished rows are skipped, and equal times averaged.

    Visits outside the task's window are no inputs, and are skipped too.
    """
    task = subject.recipe.task
    rows = rows[task.in_window(rows[:, 0])]
    visits = pd.DataFrame(rows[:, 1:]).groupby(rows[:, 0]).mean().dropna(how="all")
    if visits.empty:
        raise IDATLabError(
            f"A prediction needs a visit{task.window_label} with a time and a value. Add one, or undo the edits."
        )
    offsets = np.array([0, len(visits)])
    return replace(
        subject, times=visits.index.to_numpy(float), values=visits.to_numpy(float), offsets=offsets, bayes=None
    )
