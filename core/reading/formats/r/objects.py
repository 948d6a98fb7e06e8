"""``Value``: an R object whose cells, elements and attributes are converted only when they are asked for.

An R object is a plain vector or list with *attributes*, such as its names. One of them, its class, says what it means.
"""

import contextlib
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from rdata.parser import CharFlags, RObject, RObjectType

from ....support import limits
from .parsing import parse

_NUMBER_TYPES = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)
_COMPACT_TYPES = {b"compact_intseq": RObjectType.INT, b"compact_realseq": RObjectType.REAL}
_DEFERRED_TEXT = b"deferred_string"
_S4_FLAG = 1 << 4


def load(data: bytes, encoding: str | None) -> "Value":
    """Return the object in an .rds file, or the list of those in a workspace. ``encoding`` is the user's choice."""
    tree = parse(data)
    return Value(tree.object, encoding or tree.extra.encoding or "utf-8")


class Value:
    """An R object. ``encoding`` is that of its text, where the text has no mark of its own."""

    def __init__(self, node: RObject, encoding: str) -> None:
        self._encoding = encoding
        self._attribute_list = node.attributes
        self._is_s4 = bool(node.info.gp & _S4_FLAG)
        self._short_form = b""
        # R stores some vectors in a short form (ALTREP): a sequence by its ends, or another vector in a wrapper.
        if node.info.type is RObjectType.ALTREP:
            self._attribute_list = node.value[2]
        while node.info.type is RObjectType.ALTREP and not self._short_form:
            description, state, _ = node.value
            form = _symbol(description.value[0])
            if form.startswith(b"wrap_"):
                node = state.value[0]
            else:
                self._short_form = form
                node = state
        self._node = node

    @property
    def _type(self) -> RObjectType:
        if self._short_form == _DEFERRED_TEXT:
            return RObjectType.STR
        if self._short_form:
            return _COMPACT_TYPES.get(self._short_form, RObjectType.ANY)
        return self._node.info.type

    @property
    def is_numbers(self) -> bool:
        """Whether it is a vector of numbers or truth values. Factors and dates are too."""
        return self._type in _NUMBER_TYPES

    @property
    def is_atomic(self) -> bool:
        """Whether it is a vector of numbers, truth values or text, perhaps shaped as a matrix."""
        return self.is_numbers or self._type is RObjectType.STR

    @property
    def is_list(self) -> bool:
        """Whether it is a list. Data frames, most fitted models and a whole workspace are too."""
        return self._type in (RObjectType.VEC, RObjectType.LIST)

    @property
    def is_null(self) -> bool:
        return self._type is RObjectType.NILVALUE

    @property
    def is_s4(self) -> bool:
        """Whether its class is a formal one, whose attributes may hold much of the content."""
        return self._is_s4

    @property
    def length(self) -> int:
        """The number of cells or elements, which is 0 for what is no vector or list."""
        if self._short_form in _COMPACT_TYPES:
            return int(self._node.value[0])
        if self._short_form == _DEFERRED_TEXT:
            return self._part(self._node.value[0]).length
        if self.is_atomic:
            return len(self._node.value)
        return len(self.elements)

    @cached_property
    def attributes(self) -> dict[str, "Value"]:
        return dict(self._pairs(self._attribute_list))

    def texts_of(self, attribute: str) -> list[str]:
        """Return the text in an attribute, with "" for NA. The list is empty if there is no such attribute."""
        value = self.attributes.get(attribute)
        return [] if value is None else value.texts()

    @cached_property
    def classes(self) -> list[str]:
        """Its classes, from the most specific. AsIs, which only says to leave it whole in a data frame, is left out."""
        return [name for name in self.texts_of("class") if name != "AsIs"]

    @cached_property
    def shape(self) -> tuple[int, ...]:
        if "dim" in self.attributes:
            return tuple(self.attributes["dim"].cells().astype(int).tolist())
        return (self.length,)

    @cached_property
    def elements(self) -> list[tuple[str, "Value"]]:
        """A list's elements with their names, which are empty if it has none."""
        if self._type is RObjectType.LIST:
            return list(self._pairs(self._node))
        if self._type is not RObjectType.VEC:
            return []
        values = [self._part(node) for node in self._node.value]
        names = [""] * len(values)
        if "names" in self.attributes:
            names = self.attributes["names"].texts(errors="replace")
        return list(zip(names, values, strict=True))

    def cells(self, errors: str = "strict") -> np.ndarray:
        """Return an atomic vector's cells. NA is None in text, NaN among doubles, and masked among other numbers.

        ``errors`` says what to do with text that is not in its encoding, as in ``bytes.decode``.
        """
        if self._short_form in _COMPACT_TYPES:
            length, first, step = self._node.value
            limits.check_size(int(length), limits.CELLS, "cells", "Save a smaller table.")
            return first + step * np.arange(length)
        if self._short_form == _DEFERRED_TEXT:  # the result of as.character, still held as numbers
            numbers = as_floats(self._part(self._node.value[0]).cells())
            return np.array([None if np.isnan(number) else f"{number:.15g}" for number in numbers], dtype=object)
        if self._type is RObjectType.STR:
            return np.array([self._decoded(node, errors) for node in self._node.value], dtype=object)
        return self._node.value

    def floats(self) -> np.ndarray:
        """Return a vector of numbers with NaN for NA."""
        return as_floats(self.cells())

    def texts(self, errors: str = "strict") -> list[str]:
        """Return a vector of text, with "" for NA. For any other object the list is empty."""
        if self._type is not RObjectType.STR:
            return []
        return [cell or "" for cell in self.cells(errors)]

    def _part(self, node: RObject) -> "Value":
        return Value(node, self._encoding)

    def _pairs(self, node: RObject | None) -> Iterator[tuple[str, "Value"]]:
        """Yield the names and values in a linked list, the form in which R keeps attributes and workspaces."""
        while node is not None and node.info.type is RObjectType.LIST:
            name = b"" if node.tag is None else _symbol(node.tag)
            first, node = node.value
            yield self._decoded_bytes(name, self._encoding, errors="replace"), self._part(first)

    def _decoded(self, node: RObject, errors: str) -> str | None:
        if node.value is None:
            return None
        encoding = self._encoding
        if node.info.gp & (CharFlags.UTF8.value | CharFlags.ASCII.value):
            encoding = "utf-8"
        elif node.info.gp & CharFlags.LATIN1.value:
            encoding = "cp1252"  # which is how R itself reads this mark
        return self._decoded_bytes(node.value, encoding, errors)

    def _decoded_bytes(self, text: bytes, encoding: str, errors: str) -> str:
        """Return the text in ``encoding``, or else in the file's, or in UTF-8. R does not check what it marks."""
        for candidate in (encoding, self._encoding):
            with contextlib.suppress(UnicodeError, LookupError):
                return text.decode(candidate)
        return text.decode("utf-8", errors)


def as_floats(numbers: np.ndarray) -> np.ndarray:
    """Return numbers with NaN for R's NA, which rdata masks among integers."""
    if isinstance(numbers, np.ma.MaskedArray):
        return np.ma.filled(numbers.astype(float), np.nan)
    return np.asarray(numbers, dtype=float)


def _symbol(node: RObject) -> bytes:
    """Return a symbol's name. After its first use, the file only refers to a symbol."""
    symbol = node.referenced_object or node
    return symbol.value.value
