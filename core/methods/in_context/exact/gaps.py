"""The reasons why an estimate is missing or unreliable.

All three estimators give each query an ``EstimateFlag`` beside its estimate. A gap is a query that has no estimate.
``notes_on_flags`` turns the flags into notes for the user.
"""

from enum import IntEnum

import numpy as np


class EstimateFlag(IntEnum):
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
    EstimateFlag.ISOLATED: "far from every point, in a hole in the data",
    EstimateFlag.UNFINISHED: "gradient descent has not converged. Raise the depth, or use whitening",
    EstimateFlag.OUTSIDE: "outside the range of the data, so extrapolated",
    EstimateFlag.TRUNCATED: "the fit strays far from every observed y, and was truncated. Try a wider bandwidth",
    EstimateFlag.UNDERDETERMINED: "too few distinct points in the window for the degree, so this is the minimum-norm "
    "solution, which leans towards the middle of y. Widen the bandwidth or lower the degree",
    EstimateFlag.EMPTY: "no point lies in the window. Widen the bandwidth",
    EstimateFlag.UNSTABLE: "the window's design is so nearly singular that rounding error would decide the estimate. "
    "Widen the bandwidth or lower the degree",
    EstimateFlag.DIVERGED: "the network's output ran away on these data. Use the exact estimator",
    EstimateFlag.TOO_FAR: "too far outside the range of the data",
    EstimateFlag.MISSING: "a covariate is missing",
}


def is_gap(flags: np.ndarray) -> np.ndarray:
    """Return a mask of the queries that have no estimate."""
    return flags >= EstimateFlag.EMPTY


def notes_on_flags(flags: np.ndarray, rows: np.ndarray | None = None) -> list[str]:
    """Return a sentence for each flag that occurs. ``rows`` are the queries' row numbers in their file."""
    notes = []
    for flag, reason in REASONS.items():
        is_flagged = flags == flag
        if is_flagged.any():
            warning = "No estimate" if flag >= EstimateFlag.EMPTY else "Take care"
            notes.append(f"{warning} at {_describe_queries(is_flagged, rows)}: {reason}.")
    return notes


def _describe_queries(is_flagged: np.ndarray, rows: np.ndarray | None) -> str:
    """Say which queries are flagged, as in "3 of 200 queries (the first is row 17)"."""
    count = is_flagged.sum()
    queries = f"{count:,} of {len(is_flagged):,} queries" if len(is_flagged) > 1 else "the query"
    if rows is None:
        return queries
    first_row = rows[is_flagged.argmax()]
    if count > 1:
        return f"{queries} (the first is row {first_row})"
    return f"{queries} (row {first_row})"
