"""The limits on the sizes of data and work, and the checks that refuse anything larger before work starts."""

from .errors import IDATLabError

# A file, and the table in it
FILE_BYTES = 200 * 2**20
"""The maximum size of a file, and also of its content once unpacked."""
ROWS = 5_000_000
COLUMNS = 20_000
CELLS = 100_000_000
"""The maximum of rows × columns. A compressed or sparse file can have far more cells than bytes."""

# A cohort
SUBJECTS = 200_000
CLASSES = 50
CATEGORIES = 200
VARIABLES = 500
"""The maximum number of variables that one column may name."""

# The work done on it
GRID_POINTS = 1_000
GRID_CELLS = 100_000_000
"""The maximum of subjects × variables × grid points, for the methods that fill in the whole grid."""
SWEEP_CELLS = 20_000
"""The maximum number of fits in one sweep."""
PROMPT_POINTS = 100_000
"""The maximum number of points in the constructed transformer's context."""
FEWEST_TO_FINE_TUNE = 100
"""The minimum number of subjects for fine-tuning. A fifth of them must be able to tell its gain from chance."""


def check_table(rows: int, columns: int) -> None:
    """Refuse a table with too many rows, columns or cells."""
    check_size(rows, ROWS, "rows", "Keep only the rows that you need.")
    check_size(columns, COLUMNS, "columns", "Keep only the columns that you need.")
    check_size(rows * columns, CELLS, "cells", "Keep only the columns and rows that you need.")


def check_size(count: int, limit: int, noun: str, remedy: str) -> None:
    """Refuse a count over its limit. ``noun`` is the plural of what is counted, and ``remedy`` a whole sentence."""
    if count > limit:
        raise IDATLabError(f"{count:,} {noun} are more than the limit of {limit:,}. {remedy}")
