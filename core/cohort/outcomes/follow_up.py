"""How a cohort holds a time to an event: as records of an ``event`` and a ``time``, as scikit-survival does.

The time is that of the event or, without one, of *censoring*: the end of follow-up. It is on the visits' own axis,
and is not cut off at the horizon.
"""

import numpy as np
import pandas as pd

FOLLOW_UP = np.dtype([("event", bool), ("time", float)])


def follow_up_records(is_event: np.ndarray, time: np.ndarray) -> np.ndarray:
    """The subjects' records. A time of NaN marks one that is unknown."""
    records = np.empty(len(time), dtype=FOLLOW_UP)
    records["event"] = is_event
    records["time"] = time
    return records


def holds_follow_up(outcome: np.ndarray | None) -> bool:
    """Whether these outcomes are times to an event."""
    return outcome is not None and outcome.dtype.names == FOLLOW_UP.names


def is_known(outcome: np.ndarray) -> np.ndarray:
    """A mask of the outcomes that are known, whatever their kind."""
    return ~pd.isna(outcome["time"] if holds_follow_up(outcome) else outcome)


def outcome_columns(outcome: np.ndarray, name: str = "outcome") -> dict[str, np.ndarray]:
    """Outcomes of any kind as a table's columns. A time to an event takes two: ``follow_up``, and then 1 or 0."""
    if not holds_follow_up(outcome):
        return {name: outcome}
    return {"follow_up": outcome["time"], name: np.where(is_known(outcome), outcome["event"], np.nan)}
