"""The sizes past which work is refused before it starts."""

from .errors import IDATLabError

FILE_BYTES = 200 * 2**20
ROWS = 5_000_000
SUBJECTS = 200_000
GRID_POINTS = 1_000
GRID_CELLS = 100_000_000
"""Subjects × variables × grid points, for the methods that fill in the whole grid."""
SWEEP_CELLS = 20_000
CLASSES = 50
CATEGORIES = 200
PROMPT_POINTS = 100_000
"""In the constructed transformer's context."""


def check_size(count: int, limit: int, things: str, remedy: str) -> None:
    if count > limit:
        raise IDATLabError(f"{count:,} {things} are more than the limit of {limit:,}. {remedy}")
