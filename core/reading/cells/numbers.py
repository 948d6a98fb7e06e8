"""Numbers as people write them: ``1.234,5``, ``<0.5``, ``23.8 kg``, ``Week 4``.

Each cell is read with both *decimal marks*, the point and the comma. Most cells can be read with only one, or mean the
same with both. For those such as 1,234, which do not, ``values`` settles the mark.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...support.text import NUMBER
from ..formats.sheet import matches

BARE = 0
"""The unit of a number that has nothing around it."""

# Full-width digits and signs, dashes, unusual spaces and the curly apostrophe.
_TO_ASCII = str.maketrans("０１２３４５６７８９．，＋－−–＜＞\xa0\u2009\u202f’", "0123456789.,+---<>   '")

# A word may not be followed by a sign or a point: in day-7 the dash may be a hyphen, and No.3 does not mean 0.3.
_PIECES = (
    r"^(?P<limit>[<>]=?|[≤≥])?\s*"
    r"(?:(?P<before>[^\d+,.<>-]*[^\d+,.<>\pL-])(?P<sign>[+-]?)"  # ends in no letter: "$", "day -"
    r"|(?P<word>[^\d+,.<>-]+)"  # touches the digits: "week"
    r"|(?P<lone>[+-]?[.,]?))"  # nothing but a sign and a leading mark: "-."
    r"(?P<digits>\d(?:[\d.,' ]*\d)?[.,]?(?:[eE][+-]?\d+)?)"
    r"\s*(?P<after>[^\d.,+-][^\d]*|[^\d\s.,+-]\D*[23])?$"  # "kg", or with a power "kg/m2"
)

_MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2}\.\d{3}"
_LONGEST_MAYBE_THOUSANDS = len("-123.456")


@dataclass(frozen=True)
class Numbers:
    """Some texts, read as numbers. Each array has one entry per text."""

    point: np.ndarray
    """The value if the decimal mark is a point, or NaN if the cell is then not a number."""
    comma: np.ndarray
    """The value if the decimal mark is a comma, or NaN if the cell is then not a number."""
    grouped: np.ndarray
    """Whether it has thousands separators, under a mark with which it can be read."""
    limit: np.ndarray
    """The side of a detection limit: −1 for a cell such as <0.5, 1 for one such as >1000, and otherwise 0."""
    unit: np.ndarray
    """The unit, which is any text around the number, as a position in ``units``."""
    units: list[str]
    """The distinct units, with # for the number, such as ``week#`` or ``#%``. The first is the bare number."""

    @property
    def readable(self) -> np.ndarray:
        """Whether the cell is a number with either mark."""
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def ambiguous(self) -> np.ndarray:
        """Whether the cell is a number with both marks, but not the same one."""
        return np.abs(self.point - self.comma) > 0

    @property
    def is_plain(self) -> np.ndarray:
        """Whether the cell has neither a unit nor the sign of a limit."""
        return (self.limit == 0) & (self.unit == BARE)

    def values_with(self, mark: str | None) -> np.ndarray:
        """The value of each cell. ``mark`` settles the ambiguous ones, and is the point unless it is ``"comma"``."""
        takes_comma = np.isnan(self.point)
        if mark == "comma":
            takes_comma |= self.ambiguous
        return np.where(takes_comma, self.comma, self.point)

    def marks_shown(self, used: np.ndarray) -> list[str]:
        """The decimal marks that some used cell requires. Where the units differ, only bare numbers count."""
        n_units = np.count_nonzero(np.bincount(self.unit[used]))
        if n_units != 1:
            used = used & (self.unit == BARE)
        used = used & self.readable
        marks = []
        if np.isnan(self.comma[used]).any():
            marks.append("point")
        if np.isnan(self.point[used]).any():
            marks.append("comma")
        return marks


def parse_numbers(text: pa.Array) -> Numbers:
    """Read each cell with both decimal marks."""
    # Most cells are as a computer writes them, and need no more than this.
    point = _floats(text)
    has_point = np.asarray(pc.match_substring(text, "."))
    comma = np.where(has_point, np.nan, point)
    grouped = np.zeros(len(text), dtype=bool)
    limit = np.zeros(len(text), dtype=np.int8)
    unit = np.full(len(text), BARE, dtype=np.int32)

    # The others are taken apart. Any that do not fit the pattern are not numbers, and stay NaN.
    others = _positions_to_parse_fully(text, point, has_point)
    pieces = pc.extract_regex(_in_ascii(text.take(others)), _PIECES)
    others = others[np.asarray(pieces.is_valid())]
    pieces = pieces.drop_null()
    if len(others) == 0:
        return Numbers(point, comma, grouped, limit, unit, units=["#"])

    signed_digits = _concatenate(pieces.field("sign"), pieces.field("lone"), pieces.field("digits"))
    point[others], is_grouped_by_commas = _read_digits(signed_digits, thousands=",", decimal=".")
    comma[others], is_grouped_by_points = _read_digits(signed_digits, thousands=".", decimal=",")
    grouped[others] = is_grouped_by_commas | is_grouped_by_points
    limit[others[matches(pieces.field("limit"), "<=?|≤")]] = -1
    limit[others[matches(pieces.field("limit"), ">=?|≥")]] = 1
    unit[others], units = _read_units(pieces)
    return Numbers(point, comma, grouped, limit, unit, units)


def _positions_to_parse_fully(text: pa.Array, floats: np.ndarray, has_point: np.ndarray) -> np.ndarray:
    """The positions of the cells that are not plain floats, or that may be thousands, as 1.234 may."""
    is_short = np.asarray(pc.binary_length(text)) <= _LONGEST_MAYBE_THOUSANDS  # spares most cells the pattern
    candidates = np.flatnonzero(np.isnan(floats) | (has_point & is_short))
    is_no_float = np.isnan(floats[candidates])
    may_be_thousands = matches(text.take(candidates), _MAYBE_THOUSANDS)
    return candidates[is_no_float | may_be_thousands]


def _in_ascii(text: pa.Array) -> pa.Array:
    """The cells with their digits, signs and separators in ASCII."""
    is_foreign = pc.invert(pc.string_is_ascii(text))
    respelled = [cell.translate(_TO_ASCII) for cell in text.filter(is_foreign).to_pylist()]
    return pc.replace_with_mask(text, is_foreign, pa.array(respelled, pa.string()))


def _read_digits(digits: pa.Array, thousands: str, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """The values with this separator and mark, and which had separators. Misplaced separators give NaN."""
    is_grouped = matches(digits, _grouped_number(thousands, decimal))
    without_separators = pc.replace_substring_regex(digits, f"[{thousands}' ]", "")
    has_no_separator = np.asarray(pc.equal(without_separators, digits))
    values = _floats(pc.replace_substring(without_separators, decimal, "."))
    return np.where(is_grouped | has_no_separator, values, np.nan), is_grouped


def _grouped_number(thousands: str, decimal: str) -> str:
    """The pattern of a number whose thousands are separated in one of the usual ways."""
    groups = [
        rf"(?:[{thousands}]\d\d\d)+",  # 1,234,567
        r"(?: \d\d\d)+",  # 1 234 567
        r"(?:'\d\d\d)+",  # 1'234'567, as in Switzerland
        rf"(?:[{thousands}]\d\d)+[{thousands}]\d\d\d",  # 12,34,567, as in India
    ]
    return rf"[+-]?[1-9]\d?\d?(?:{'|'.join(groups)})(?:[{decimal}]\d*)?"


def _read_units(pieces: pa.StructArray) -> tuple[np.ndarray, list[str]]:
    """Each cell's unit as a position in a list of the units, and that list, which starts with the bare number."""
    around = _concatenate(pieces.field("before"), pieces.field("word"), "#", pieces.field("after"))
    # Letter case, spacing and a plural's s make no difference: "1 Month" and "3 months" have one unit.
    normalised = pc.replace_substring_regex(pc.utf8_lower(around), r"[\s_]|(\pL\pL)s\b", r"\1")
    encoded = pa.concat_arrays([pa.array(["#"]), normalised]).dictionary_encode()
    return encoded.indices.to_numpy()[1:], encoded.dictionary.to_pylist()


def _concatenate(*texts: pa.Array | str) -> pa.Array:
    """The texts joined cell by cell, with nothing between them."""
    return pc.binary_join_element_wise(*texts, "")


def _floats(text: pa.Array) -> np.ndarray:
    """The values of the cells that are finite floats as a computer writes them, and NaN for the rest."""
    is_number = matches(text, NUMBER)
    values = np.full(len(text), np.nan)
    values[is_number] = text.filter(is_number).cast(pa.float64()).to_numpy()
    values[np.isinf(values)] = np.nan
    return values
