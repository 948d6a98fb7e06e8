"""Why an estimate is missing, or deserves less trust.

All three estimators give each query a ``Flag`` beside its estimate. A gap is a query that has no estimate.
``explain`` turns the flags into notes for the user.
"""

from enum import IntEnum

import numpy as np


class Flag(IntEnum):
    """How far the estimate at one query can be trusted. ``REASONS`` says what each flag means.

    The flags rise in severity, and where two apply, the larger is reported.
    """

    FINE = 0

    # There is an estimate, to be used with care.
    ISOLATED = 1
    OUTSIDE = 2
    UNFINISHED = 3
    TRUNCATED = 4
    UNDERDETERMINED = 5

    # There is no estimate.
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
    """Return a mask of the queries that have no estimate."""
    return flags >= Flag.EMPTY


def explain(flags: np.ndarray, rows: np.ndarray | None = None) -> list[str]:
    """Return a sentence for each flag that occurs. ``rows`` are the queries' row numbers in their file."""
    notes = []
    for flag, reason in REASONS.items():
        is_flagged = flags == flag
        if is_flagged.any():
            warning = "No estimate" if flag >= Flag.EMPTY else "Take care"
            notes.append(f"{warning} at {_name_queries(is_flagged, rows)}: {reason}.")
    return notes


def _name_queries(is_flagged: np.ndarray, rows: np.ndarray | None) -> str:
    """Say which queries are flagged, as in "3 of 200 queries (the first is row 17)"."""
    count = is_flagged.sum()
    queries = f"{count:,} of {len(is_flagged):,} queries" if len(is_flagged) > 1 else "the query"
    if rows is None:
        return queries
    first_row = rows[is_flagged.argmax()]
    if count > 1:
        return f"{queries} (the first is row {first_row})"
    return f"{queries} (row {first_row})"
