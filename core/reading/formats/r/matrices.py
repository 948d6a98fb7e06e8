"""A matrix of curves as wide columns, with headers such as ``bmi_0`` and ``bmi_6``.

refund keeps a curve in each row of a matrix, and fda one in each column. The *neighbours* of a matrix are the other
objects of its list or workspace. One of them may hold the times, and others may have a cell for each curve.
"""

import re
from typing import Literal

import numpy as np

from ....support import limits
from ....support.errors import Choice, Undecided
from ....support.text import NUMBER, quote
from .columns import Columns, is_vector
from .objects import Value

Direction = Literal["row", "column"]
"""What each curve is in a matrix."""
DIRECTIONS: tuple[Direction, ...] = ("row", "column")

_TIME_NAMES = ("argvals", "t", "tt", "time", "times", "grid", "tgrid", "age", "ages", "day", "days", "week", "weeks")
"""The names of an attribute or neighbour that may hold the times, the likeliest first."""
_TIME_LABEL = re.compile(
    r"(?:t|v|x|time|visit|wave|hour|day|week|month|year|age)?[ _.]?-?[\d.]+ ?[a-z]*"  # 6, week 6, 900 nm
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\d*",
    re.IGNORECASE,
)
_ROLE_NAMES = ("id", "subject", "outcome")
"""The names of a matrix's columns that are no part of the curve."""
_LONG_TABLE_NAMES = ("time", "x")
"""The names of columns that show a matrix to be an ordinary table, such as ``cbind(id, time, value)``."""


def with_direction(name: str, direction: Direction) -> str:
    """Return the name by which the user chooses a matrix together with the direction of its curves."""
    return f"{name} by {direction}"


def read_matrix(
    matrix: Value, name: str, stem: str, neighbours: dict[str, Value], direction: Direction | None = None
) -> Columns:
    """Return a matrix that stands alone. ``name`` is its name as a table, and ``stem`` starts its headers."""
    columns = Columns()
    column_labels = labels_along(matrix, axis=1)
    if direction is None and any(label.casefold() in _LONG_TABLE_NAMES for label in column_labels):
        _add_columns(columns, matrix, stem, column_labels, time_axis=1)
        return columns

    if direction is None:
        direction = _direction_of(matrix, name, neighbours)
        other: Direction = "column" if direction == "row" else "row"
        columns.notes.append(
            f"Each {direction} of {quote(name)} was read as one curve. If each {other} is one, "
            f"choose {quote(with_direction(name, other))} (--sheet)."
        )
    time_axis = 1 if direction == "row" else 0
    ids = labels_along(matrix, axis=1 - time_axis)
    if ids:
        has_id_column = "id" in labels_along(matrix, time_axis)
        columns.add("rownames" if has_id_column else "id", np.array(ids, dtype=object))
    add_curves(columns, matrix, stem, neighbours, time_axis, own_names=_ROLE_NAMES)
    _add_neighbours(columns, neighbours, n_curves=matrix.shape[1 - time_axis])
    return columns


def add_curves(
    columns: Columns,
    matrix: Value,
    stem: str,
    neighbours: dict[str, Value],
    time_axis: int = 1,
    own_names: tuple[str, ...] = (),
) -> None:
    """Add a column for each time of a matrix. Those whose labels are among ``own_names`` keep them as headers."""
    labels = labels_along(matrix, time_axis)
    sources = neighbours | matrix.attributes
    source = _source_of_times(sources, matrix.shape[time_axis])
    if source is not None and not _are_numbers(labels):
        labels = [f"{time:.15g}" for time in sources[source].floats()]
        columns.notes.append(f"The times of {quote(stem)} were taken from {quote(source)}.")
    elif not labels:
        labels = [str(number) for number in range(1, matrix.shape[time_axis] + 1)]
        columns.notes.append(f"The matrix {quote(stem)} has no times, so they were numbered 1 to {len(labels):,}.")
    if source is not None:
        columns.neighbours_used.add(source)

    headers = [label if label.casefold() in own_names else _header(stem, label) for label in labels]
    _add_columns(columns, matrix, stem, headers, time_axis)
    columns.is_wide = True


def labels_along(matrix: Value, axis: int) -> list[str]:
    """Return the names of the rows (axis 0) or the columns (axis 1). The list is empty if there are none."""
    names = matrix.attributes.get("dimnames")
    if names is None:
        return []
    _, labels = names.elements[axis]
    return labels.texts()


def _add_columns(columns: Columns, matrix: Value, stem: str, headers: list[str], time_axis: int) -> None:
    limits.check_table(matrix.shape[1 - time_axis], matrix.shape[time_axis])
    cells = columns.convert(stem, matrix)
    if cells is None:
        return
    positions = np.arange(matrix.length).reshape(matrix.shape, order="F")  # R stores a matrix column by column
    for number, header in enumerate(headers):
        columns.add(header, cells[positions.take(number, axis=time_axis)])


def _header(stem: str, label: str) -> str:
    """Return ``stem_label``, with a number written without an exponent, and without saying the stem twice."""
    if re.fullmatch(NUMBER, label):
        return f"{stem}_{np.format_float_positional(float(label), trim='-')}"
    if _starts_with_stem(label, stem):
        return label
    return f"{stem}_{label}"


def _starts_with_stem(label: str, stem: str) -> bool:
    return re.match(rf"{re.escape(stem)}[\d_. ]", label) is not None


def _are_numbers(labels: list[str]) -> bool:
    return bool(labels) and all(re.fullmatch(NUMBER, label) for label in labels)


def _source_of_times(sources: dict[str, Value], n_times: int) -> str | None:
    """Return the name of the object that is called like times and holds this many rising numbers, or None."""
    for time_name in _TIME_NAMES:
        for name, value in sources.items():
            is_candidate = name.casefold() == time_name and value.is_numbers and not value.classes
            if is_candidate and value.shape == (n_times,) and (np.diff(value.floats()) > 0).all():
                return name
    return None


def _direction_of(matrix: Value, name: str, neighbours: dict[str, Value]) -> Direction:
    """Return whether the rows or the columns are the curves. Where the rows only might be times, ask."""
    row_likeness = _likeness_to_times(labels_along(matrix, axis=0), name)
    column_likeness = _likeness_to_times(labels_along(matrix, axis=1), name)
    sources = neighbours | matrix.attributes
    has_time_per_row, has_time_per_column = (_source_of_times(sources, size) is not None for size in matrix.shape)
    if has_time_per_column and not has_time_per_row:
        return "row"
    only_rows_have_times = has_time_per_row and not has_time_per_column
    if only_rows_have_times and row_likeness > column_likeness:
        return "column"
    if row_likeness < column_likeness or (row_likeness == column_likeness and not only_rows_have_times):
        return "row"
    names = [with_direction(name, direction) for direction in DIRECTIONS]
    raise Undecided(
        f"The rows of {quote(name)} seem to be times, so its curves may be its columns. "
        f"Choose {quote(names[0])} if each row is a curve, or {quote(names[1])} if each column is (--sheet).",
        Choice("Each row is a curve", "sheet", names[0]),
        Choice("Each column is a curve", "sheet", names[1]),
    )


def _likeness_to_times(labels: list[str], name: str) -> int:
    """Return 2 for numbers that ids would not be, such as 0 or 1.5, 1 for labels that may be times, and else 0."""
    if _are_numbers(labels) and not all(label.isdecimal() and int(label) > 0 for label in labels):
        return 2
    stem = name.split("$")[-1]
    if labels and all(_TIME_LABEL.fullmatch(label) or _starts_with_stem(label, stem) for label in labels):
        return 1
    return 0


def _add_neighbours(columns: Columns, neighbours: dict[str, Value], n_curves: int) -> None:
    """Add the neighbours that have a cell for each curve. One called time would make the table look long."""
    taken = {"time", *columns.names, *columns.neighbours_used}
    for name, value in neighbours.items():
        if name not in taken and is_vector(value) and value.is_atomic and value.length == n_curves:
            columns.add_vector(name, value)
            columns.neighbours_used.add(name)
            columns.remark("Added as columns, having a cell for each curve:", name)
