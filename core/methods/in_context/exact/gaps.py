"""Why an estimate is missing, or deserves less trust."""

from enum import IntEnum

import numpy as np


class Flag(IntEnum):
    """From ``EMPTY`` on, there is no estimate. Where two apply, the later one is reported."""

    FINE = 0
    ISOLATED = 1
    OUTSIDE = 2
    UNFINISHED = 3
    TRUNCATED = 4
    UNDERDETERMINED = 5
    EMPTY = 6
    UNSTABLE = 7
    DIVERGED = 8
    TOO_FAR = 9
    MISSING = 10


REASONS = {
    Flag.ISOLATED: "far from every point, in a hole in the data",
    Flag.UNFINISHED: "gradient descent has not converged. Raise the depth, or use whitening",
    Flag.OUTSIDE: "outside the range of the data, so extrapolated",
    Flag.TRUNCATED: "the fit strays far from every observed y, and was truncated. Try a wider bandwidth",
    Flag.UNDERDETERMINED: "too few distinct points in the window for the degree, so this is the minimum-norm "
    "solution, which leans towards the middle of y. Widen the bandwidth or lower the degree",
    Flag.EMPTY: "no point lies in the window. Widen the bandwidth",
    Flag.UNSTABLE: "the window's design is so nearly singular that rounding error would decide the estimate. "
    "Widen the bandwidth or lower the degree",
    Flag.DIVERGED: "the network's output ran away on these data. Use the exact estimator",
    Flag.TOO_FAR: "too far outside the range of the data",
    Flag.MISSING: "a covariate is missing",
}


def is_gap(flags: np.ndarray) -> np.ndarray:
    return flags >= Flag.EMPTY


def explain(flags: np.ndarray, rows: np.ndarray | None = None) -> list[str]:
    """A sentence for each flag that occurs. ``rows`` are the queries' row numbers in their file."""
    notes = []
    for flag, reason in REASONS.items():
        if (found := flags == flag).any():
            where = f"{found.sum():,} of {len(flags):,} queries" if len(flags) > 1 else "the query"
            if rows is not None:
                where += f" ({'the first is ' * bool(found.sum() > 1)}row {rows[found.argmax()]})"
            notes.append(f"{'No estimate' if flag >= Flag.EMPTY else 'Take care'} at {where}: {reason}.")
    return notes
