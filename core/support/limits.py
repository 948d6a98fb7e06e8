"""The sizes past which work is refused before it starts."""

from .errors import IDATLabError

FILE_BYTES = 200 * 2**20
"""Also once unpacked."""
ROWS = 5_000_000
COLUMNS = 20_000
CELLS = 100_000_000
"""Rows × columns, which a compressed or sparse file can make far more than its bytes."""
SUBJECTS = 200_000
GRID_POINTS = 1_000
GRID_CELLS = 100_000_000
"""Subjects × variables × grid points, for the methods that fill in the whole grid."""
SWEEP_CELLS = 20_000
CLASSES = 50
CATEGORIES = 200
VARIABLES = 500
"""That one column may name."""
PROMPT_POINTS = 100_000
"""In the constructed transformer's context."""


def check_table(rows: int, columns: int) -> None:
    check_size(rows, ROWS, "rows", "Keep only the subjects that you need.")
    check_size(columns, COLUMNS, "columns", "Keep only the columns that you need.")
    check_size(rows * columns, CELLS, "cells", "Keep only the columns and subjects that you need.")


def check_size(count: int, limit: int, things: str, remedy: str) -> None:
    if count > limit:
        raise IDATLabError(f"{count:,} {things} are more than the limit of {limit:,}. {remedy}")
