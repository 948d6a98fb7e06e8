"""fdapace's lists as a long table. ``Lt`` holds a vector of times for each curve, and ``Ly`` one of values.

The two are *members* of one list, data frame or workspace. Other members may hold each curve's id or outcome.
"""

from typing import Any

import numpy as np
import pandas as pd

from ....support import limits
from ....support.errors import IDATLabError
from ....support.text import count, listing, quote
from .columns import Columns, is_vector
from .objects import Value

_OTHER_TIME_NAMES = {"y": "t", "value": "time"}
"""The name of the list of times for each name of a list of values, besides Lt for Ly."""


def paired_lists(members: dict[str, Value]) -> dict[str, str]:
    """Return the name of each list of values, such as Ly or Ly_test, with that of its times, such as Lt or Lt_test."""
    pairs: dict[str, str] = {}
    for name, values in members.items():
        candidates = [_OTHER_TIME_NAMES.get(name)]
        if name.startswith("Ly"):
            candidates = ["Lt" + name.removeprefix("Ly"), "Lt"]
        for time_name in candidates:
            if time_name in members and _is_list_of_vectors(values) and _is_list_of_vectors(members[time_name]):
                pairs.setdefault(name, time_name)
    return pairs


def read_curve_lists(members: dict[str, Value], value_name: str, time_name: str) -> Columns:
    """Return the columns id, time and value, and one for each other member that has a cell for each curve or time."""
    times = members[time_name]
    values = members[value_name]
    if times.length != values.length:
        raise IDATLabError(
            f"{quote(time_name)} has {count(times.length, 'element')}, but {quote(value_name)} has {values.length:,}. "
            "Give each curve one element in both."
        )
    columns = Columns()
    columns.neighbours_used = {time_name, value_name}
    ids = _ids(members, value_name, time_name, columns)
    lengths = _lengths(times)
    _check_lengths(ids, lengths, _lengths(values), time_name, value_name)
    limits.check_table(int(lengths.sum()), columns=3)
    if (lengths == 0).any():
        columns.notes.append(f"Left out, having no times: the curves {listing(ids[lengths == 0])}.")

    curve_of_row = np.repeat(np.arange(times.length), lengths)
    columns.add("id", ids[curve_of_row])
    columns.add("time", _joined(times, time_name, columns))
    columns.add("value", _joined(values, value_name, columns))
    taken = {*columns.names, *columns.neighbours_used, *paired_lists(members).values()}
    for name, member in members.items():
        if name in taken or member.length != times.length:
            continue
        if member.is_atomic and is_vector(member):
            columns.add_vector(name, member, rows=curve_of_row)
        elif _is_list_of_vectors(member) and np.array_equal(_lengths(member), lengths):
            columns.add(name, _joined(member, name, columns))
        elif _is_list_of_cells(member):
            columns.add(name, _joined(member, name, columns)[curve_of_row])
        else:
            continue
        columns.neighbours_used.add(name)
    return columns


def _is_list_of_vectors(value: Value) -> bool:
    if not value.is_list or value.length == 0 or "data.frame" in value.classes:
        return False
    return all(element.is_atomic or element.is_null for _, element in value.elements)


def _is_list_of_cells(value: Value) -> bool:
    """Return whether each element is a single cell, as in the Lid that MakeFPCAInputs returns."""
    return _is_list_of_vectors(value) and bool((_lengths(value) == 1).all())


def _lengths(vectors: Value) -> np.ndarray:
    return np.array([vector.length for _, vector in vectors.elements])


def _ids(members: dict[str, Value], value_name: str, time_name: str, columns: Columns) -> np.ndarray:
    """Return the curves' ids: those in Lid or id, or else the lists' names, or else their positions."""
    n_curves = members[time_name].length
    id_names = ("lid" + value_name.removeprefix("Ly").casefold(), "lid", "id", "ids")
    for name, member in members.items():
        if name.casefold() not in id_names or member.length != n_curves:
            continue
        ids = _joined(member, name, columns) if _is_list_of_cells(member) else columns.convert(name, member)
        if ids is not None:
            columns.neighbours_used.add(name)
            return ids

    value_ids = members[value_name].texts_of("names")
    time_ids = members[time_name].texts_of("names")
    if value_ids != time_ids and set(value_ids) == set(time_ids):
        raise IDATLabError(
            f"{quote(time_name)} and {quote(value_name)} name the same curves in different orders. Put them in one."
        )
    names = value_ids or time_ids
    if all(names) and len(set(names)) == n_curves:
        return np.array(names, dtype=object)
    columns.notes.append(f"The curves in {quote(value_name)} have no ids, so they were numbered 1 to {n_curves:,}.")
    return np.arange(1, n_curves + 1)


def _check_lengths(ids: np.ndarray, n_times: np.ndarray, n_values: np.ndarray, time_name: str, value_name: str) -> None:
    unequal = np.flatnonzero(n_times != n_values)
    if len(unequal):
        first = unequal[0]
        curve = str(ids[first]).removesuffix(".0")
        raise IDATLabError(
            f"The curve {quote(curve)} (element {first + 1}) has {count(n_times[first], 'time')} in "
            f"{quote(time_name)}, but {count(n_values[first], 'value')} in {quote(value_name)}. "
            "Give each time one value, which may be NA."
        )


def _joined(vectors: Value, name: str, columns: Columns) -> Any:
    """Return the cells of a list of vectors, one vector after another."""
    filled = [vector for _, vector in vectors.elements if vector.length]
    if not filled:
        return np.array([])
    if all(vector.is_numbers and not vector.classes for vector in filled):  # the usual case, and much quicker
        return np.concatenate([vector.floats() for vector in filled])
    parts = [columns.convert(name, vector) for vector in filled]
    if any(part is None for part in parts):
        raise IDATLabError(f"{quote(name)} holds R objects that cannot be read. Save plain numbers, dates or text.")
    return pd.Index(pd.concat([pd.Series(part) for part in parts]))
