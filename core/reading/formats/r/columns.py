"""``Columns``: the sheet that is being made of an R table, with its value labels and notes."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ....support import limits
from ....support.errors import IDATLabError
from ....support.text import listing
from .. import format_names
from ..display_formats import time_text
from ..sheet import Sheet, labels_as_text, typed_sheet
from .classes import CONVERTERS
from .objects import Value

_LABELLED_CLASSES = {"haven_labelled", "haven_labelled_spss", "labelled", "labelled_spss"}
_PLAIN_CLASSES = {*_LABELLED_CLASSES, "vctrs_vctr", "numeric", "double", "integer", "logical", "matrix", "array"}
"""The classes that leave numbers meaning what they say."""
_MISSING_CODES = "The file's own missing-value codes were applied to"
NOT_READ = "Not read, being lists or other R objects: the columns"


class Columns:
    """The columns so far, in order."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.notes: list[str] = []
        self.is_wide = False
        self.neighbours_used: set[str] = set()
        """The names of the objects beside the table that have become part of it."""
        self._in_days: list[str] = []
        self._cells: list[Any] = []
        self._labels: dict[str, dict[Any, str]] = {}
        self._columns_by_remark: dict[str, list[str]] = defaultdict(list)

    def add(self, name: str, cells: Any) -> None:
        """Add a column of cells as NumPy or pandas holds them."""
        self.names.append(name)
        self._cells.append(cells)

    def add_vector(self, name: str, vector: Value, rows: np.ndarray | None = None) -> None:
        """Add an R vector, or its cells at the positions ``rows``. One that cannot be converted gets a note."""
        cells = self.convert(name, vector)
        if cells is not None:
            self.add(name, cells if rows is None else cells[rows])

    def convert(self, name: str, vector: Value) -> Any:
        """Return the cells of the column ``name``, and keep its labels. Return None, with a note, if it has none."""
        remarks: list[str] = []
        try:
            cells = self._cells_by_class(name, vector, remarks)
        except (UnicodeError, IDATLabError):  # the user can settle these
            raise
        except (LookupError, ValueError, TypeError, OverflowError):  # it lacks what its class promises
            cells = None
        if cells is None:
            remarks = [NOT_READ]
        for remark in remarks:
            self.remark(remark, name)
        return cells

    def remark(self, heading: str, name: str) -> None:
        """List a column in the note that starts with ``heading``."""
        if name not in self._columns_by_remark[heading]:
            self._columns_by_remark[heading].append(name)

    def sheet(self, file_format: str) -> Sheet:
        """Return the columns as text."""
        n_rows = max(map(len, self._cells), default=0)
        if n_rows == 0:
            raise IDATLabError("The R table has no rows, or no columns of numbers, dates or text. Choose another.")
        limits.check_table(n_rows, len(self.names))
        sheet = typed_sheet(self.names, self._cells, file_format)
        remarks = [f"{heading} {listing(names)}." for heading, names in self._columns_by_remark.items()]
        notes = [*sheet.notes, *self.notes, *remarks]
        sheet = replace(sheet, in_days=[*sheet.in_days, *self._in_days])
        return replace(sheet, notes=notes, value_labels=labels_as_text(self._labels), is_wide=self.is_wide)

    def _cells_by_class(self, name: str, vector: Value, remarks: list[str]) -> Any:
        if "difftime" in vector.classes and vector.texts_of("units")[0] in ("days", "weeks"):
            remarks.append("Lengths of time were read as days in")
            self._in_days.append(name)
            return np.asarray(CONVERTERS["difftime"](vector) / pd.Timedelta(days=1))
        for class_name in vector.classes:
            if class_name in CONVERTERS:
                return CONVERTERS[class_name](vector)
        if vector.is_s4 or not vector.is_atomic:
            return None
        if vector.is_numbers and not _PLAIN_CLASSES.issuperset(vector.classes):
            remarks.append(f"Read as plain numbers, without the R class {listing(vector.classes[:1])}:")
        stata_format = "".join(vector.texts_of("format.stata"))  # haven leaves months and quarters as numbers
        if vector.is_numbers and stata_format:
            times = time_text(pa.array(vector.floats()), stata_format, format_names.STATA)
            if times is not None:
                return times.to_numpy(zero_copy_only=False)
        if not _LABELLED_CLASSES.intersection(vector.classes):
            return vector.cells()
        self._labels[name] = _value_labels(vector, remarks)
        return _without_missing_codes(vector, remarks)


def is_vector(value: Value) -> bool:
    """Return whether it has one cell a row. So does a matrix of one column, which scale() returns."""
    if "POSIXlt" in value.classes:
        return True
    return value.is_atomic and value.shape[1:] in ((), (1,))


def is_matrix(value: Value) -> bool:
    """Return whether it is a matrix of several columns."""
    return value.is_atomic and len(value.shape) == 2 and value.shape[1] > 1


def _codes(vector: Value) -> np.ndarray:
    return vector.floats() if vector.is_numbers else vector.cells()


def _value_labels(vector: Value, remarks: list[str]) -> dict[Any, str]:
    """Return code → label for a column that haven has read from Stata, SPSS or SAS."""
    if "labels" not in vector.attributes:
        return {}
    named_codes = vector.attributes["labels"]
    labels = {}
    for code, label in zip(_codes(named_codes).tolist(), named_codes.texts_of("names"), strict=False):
        if pd.isna(code):  # a tagged NA, such as Stata's .a, which is missing whatever its label
            remarks.append(_MISSING_CODES)
        else:
            labels[code] = label
    return labels


def _without_missing_codes(vector: Value, remarks: list[str]) -> np.ndarray:
    """Return a labelled column's codes, with NaN or None for those that it declares to mean missing."""
    codes = pd.Series(_codes(vector))
    is_missing = np.zeros(len(codes), dtype=bool)
    if "na_values" in vector.attributes:
        remarks.append(_MISSING_CODES)
        is_missing |= codes.isin(_codes(vector.attributes["na_values"])).to_numpy()
    if "na_range" in vector.attributes:
        remarks.append(_MISSING_CODES)
        low, high = _codes(vector.attributes["na_range"])
        is_missing |= codes.between(low, high).to_numpy()
    return codes.mask(is_missing).to_numpy()
