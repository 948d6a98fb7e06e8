"""Finding the tables in an R file, and reading the one that is chosen.

A table is a data frame, a matrix, or a pair of fdapace's lists. One within a list is named as in R: ``study$visits``.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial

from ....support.errors import IDATLabError
from ....support.text import listing, match_name, quote
from .. import format_names
from ..sheet import Sheet, choose_table
from .columns import Columns, is_matrix
from .curve_lists import paired_lists, read_curve_lists
from .frames import read_frame
from .matrices import DIRECTIONS, read_matrix, with_direction
from .objects import Value, load

_MAX_LIST_DEPTH = 3


class _Rank(IntEnum):
    """A table's claim to be read when the user names none. A *model* is any list with a class, such as an lm."""

    FRAME = 1
    FRAME_IN_MODEL = 2
    CURVES = 3
    CURVES_IN_MODEL = 4
    VIEW = 5
    """Another way to read a table: with one of its matrix columns, or with its curves in a given direction."""


@dataclass(frozen=True)
class _Table:
    rank: _Rank
    read: Callable[[], Columns]
    noun: str
    """What kind of table it is, such as "matrix"."""
    place: str = ""
    """The name of the list whose other members it may use, with its $."""
    view_of: str | None = None
    """The name of the table of which this is a view."""


@dataclass
class _Contents:
    """What a file holds: its tables by name, and the names of its other objects."""

    tables: dict[str, _Table] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)

    def search(self, value: Value, name: str, neighbours: dict[str, Value], depth: int, in_model: bool) -> None:
        """Add an object's tables, or else its name. ``name`` is empty for the one object of an .rds file."""
        n_tables = len(self.tables)
        n_others = len(self.others)
        if "data.frame" in value.classes:
            self._add_frame(value, name, in_model)
        elif is_matrix(value) and (not in_model or "argvals" in neighbours):  # a model's other matrices are no data
            self._add_matrix(value, name, neighbours, in_model)
        elif value.is_list and depth < _MAX_LIST_DEPTH:
            self._search_list(value, name, depth, in_model or bool(set(value.classes) - {"list"}))
        if name and len(self.tables) == n_tables:
            self.others[n_others:] = [name]  # its own name stands for all that it holds

    def _search_list(self, value: Value, name: str, depth: int, in_model: bool) -> None:
        place = f"{name}$" if name else ""
        members = {key or str(number): member for number, (key, member) in enumerate(value.elements, start=1)}
        pairs = paired_lists(members)
        rank = _Rank.CURVES_IN_MODEL if in_model else _Rank.CURVES
        for value_name, time_name in pairs.items():
            read = partial(read_curve_lists, members, value_name, time_name)
            self.tables[place + value_name] = _Table(rank, read, "list", place)
        n_others = len(self.others)
        for key, member in members.items():
            if key not in pairs and key not in pairs.values():
                self.search(member, place + key, members, depth + 1, in_model)
        if in_model:
            del self.others[n_others:]  # a model's many parts are of no interest

    def _add_frame(self, frame: Value, name: str, in_model: bool) -> None:
        frame_name = name or "all columns"
        rank = _Rank.FRAME_IN_MODEL if in_model else _Rank.FRAME
        self.tables[frame_name] = _Table(rank, partial(read_frame, frame), "data frame", place=f"{name}$")
        for column_name, column in frame.elements:
            if is_matrix(column):
                view = _Table(_Rank.VIEW, partial(read_frame, frame, column_name), "matrix", view_of=frame_name)
                self.tables[f"{name}${column_name}".removeprefix("$")] = view

    def _add_matrix(self, matrix: Value, name: str, neighbours: dict[str, Value], in_model: bool) -> None:
        parent, separator, own_name = name.rpartition("$")
        place = parent + separator
        stem = own_name if own_name and not own_name.isdecimal() else "value"
        name = name or "matrix"
        read = partial(read_matrix, matrix, name, stem, neighbours)
        self.tables[name] = _Table(_Rank.CURVES_IN_MODEL if in_model else _Rank.CURVES, read, "matrix", place)
        for direction in DIRECTIONS:
            view = _Table(_Rank.VIEW, partial(read, direction), "matrix", place, view_of=name)
            self.tables[with_direction(name, direction)] = view


def read_r(data: bytes, wanted: str | None, encoding: str | None) -> Sheet:
    """Return the table named ``wanted``, or else the file's only data frame, or else its only table."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # NumPy's, of R's NA, and rdata's, of the unknown file name
        content = load(data, encoding)
        contents = _Contents()
        contents.search(content, name="", neighbours={}, depth=0, in_model=False)
        tables = contents.tables
        if not tables:
            found = f", only {listing(contents.others)}" if contents.others else ""
            raise IDATLabError(
                f"The R file holds no data frame, matrix or lists Ly and Lt{found}. Save one of those by saveRDS. "
                "Of an array of three dimensions, save one slice."
            )
        is_lone_frame = "data.frame" in content.classes and len(tables) == 1  # it has no name to be chosen by
        name = _choose(tables, None if is_lone_frame else wanted)
        table = tables[name]
        columns = table.read()
        is_unnamed = name in ("all columns", "matrix")
        sheet = columns.sheet(format_names.R if is_unnamed else f"the R {table.noun} {quote(name)}")

    main_name = table.view_of or name
    choices = [other for other in tables if tables[other].view_of in (None, main_name)]
    other_tables = [other for other in tables if tables[other].view_of is None and other != main_name]
    used = {table.place + neighbour for neighbour in columns.neighbours_used}
    unused = [other for other in contents.others if other not in used]
    notes = list(sheet.notes)
    if other_tables and wanted is None:
        notes.append(f"Not read: the file's other tables, {listing(other_tables)}. One can be chosen (--sheet).")
    if unused:
        notes.append(f"Not read, being no tables: {listing(unused)}.")
    return replace(sheet, notes=notes, choices=choices)


def _choose(tables: dict[str, _Table], wanted: str | None) -> str:
    """Return the name of the table that is wanted, or of the only one of the best rank. Otherwise ask."""
    if wanted is None:
        best_rank = min(table.rank for table in tables.values())
        best = [name for name, table in tables.items() if table.rank == best_rank]
        if len(best) == 1:
            return best[0]
    elif name := match_name(wanted, tables):
        return name
    # The directions of a matrix are offered only once it is chosen.
    offered = [name for name, table in tables.items() if not table.view_of or tables[table.view_of].noun != "matrix"]
    are_frames = all(tables[name].noun == "data frame" for name in offered)
    return choose_table(offered, wanted, noun="data frame" if are_frames else "table")
