"""An R data frame as columns. Unlike pandas', it can hold a matrix or a list as one column."""

import numpy as np

from .columns import NOT_READ, Columns, is_matrix, is_vector
from .curve_lists import paired_lists, read_curve_lists
from .matrices import add_curves, labels_along
from .objects import Value


def read_frame(frame: Value, only_matrix: str | None = None) -> Columns:
    """Return the frame's plain columns and its matrices, or only one of those. Lists of curves make a long table."""
    frame.texts_of("names")  # refuses names that are not in their encoding
    members = dict(frame.elements)
    pairs = paired_lists(members)
    if pairs and only_matrix is None:
        value_name, time_name = next(iter(pairs.items()))
        columns = read_curve_lists(members, value_name, time_name)
        for name in members:
            if name not in columns.neighbours_used:
                columns.remark("Not read beside the lists of curves: the columns", name)
        return columns

    columns = Columns()
    matrices = [name for name, column in frame.elements if is_matrix(column) and only_matrix in (None, name)]
    row_names = frame.texts_of("row.names")
    if matrices and not row_names:
        row_names = labels_along(members[matrices[0]], axis=0)
    if row_names:
        columns.add("rownames", np.array(row_names, dtype=object))
    for name, column in frame.elements:
        if is_vector(column):
            columns.add_vector(name, column)
        elif not is_matrix(column):
            columns.remark(NOT_READ, name)
        elif name in matrices:
            add_curves(columns, column, name, neighbours=frame.attributes)
    columns.neighbours_used.clear()  # these were the frame's own attributes
    return columns
