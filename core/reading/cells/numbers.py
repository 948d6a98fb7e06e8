"""Numbers as people write them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...support.text import NUMBER
from ..formats.sheet import matches

_SPELLINGS = str.maketrans("０１２３４５６７８９．，＋－−–＜＞\xa0\u2009\u202f’", "0123456789.,+---<>   '")
# In day-7 the dash may be a sign or not, and in No.3 the point is no decimal one.
_PARTS = (
    r"^(?P<limit>[<>]=?|[≤≥])?\s*(?:(?P<before>[^\d+,.<>-]*[^\d+,.<>\pL-])(?P<sign>[+-]?)|(?P<word>[^\d+,.<>-]+)|"
    r"(?P<lone>[+-]?[.,]?))(?P<digits>\d(?:[\d.,' ]*\d)?[.,]?(?:[eE][+-]?\d+)?)"
    r"\s*(?P<after>[^\d.,+-][^\d]*|[^\d\s.,+-]\D*[23])?$"
)
_THOUSANDS = r"[+-]?[1-9]\d{{0,2}}(?:(?:{0}\d{{3}})+|(?: \d{{3}})+|(?:'\d{{3}})+|(?:{0}\d\d)+{0}\d{{3}})(?:{1}\d*)?"


@dataclass(frozen=True)
class Numbers:
    """Each cell, read in both conventions. NaN where it is no number in one."""

    point: np.ndarray
    comma: np.ndarray
    grouped: np.ndarray
    """Whether it has thousands separators in a convention that can read it."""
    limit: np.ndarray
    """−1 for a cell such as <0.5, 1 for one such as >1000, and otherwise 0."""
    unit: np.ndarray
    """What stands around the number, such as ``week #`` or ``#%``, as a place in ``units``."""
    units: list[str]
    """The first is the bare number."""

    @property
    def readable(self) -> np.ndarray:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def ambiguous(self) -> np.ndarray:
        return np.abs(self.point - self.comma) > 0

    def shown_by(self, used: np.ndarray) -> dict[str, int]:
        """The conventions that some used cell requires, each with the first such cell."""
        used = used & (self.unit == 0) | used & (np.count_nonzero(np.bincount(self.unit[used])) == 1)
        only = {"point": np.isnan(self.comma), "comma": np.isnan(self.point)}
        return {mark: int(cells.argmax()) for mark in only if (cells := only[mark] & self.readable & used).any()}


def parse_numbers(text: pa.Array) -> Numbers:
    point = _floats(text)
    has_point = np.asarray(pc.match_substring(text, "."))
    comma, grouped = np.where(has_point, np.nan, point), np.zeros(len(text), dtype=bool)
    limit, unit, units = np.zeros(len(text), dtype=np.int8), np.zeros(len(text), dtype=np.int32), ["#"]
    # Most cells are plain, and done. The rest have no plain form, or may be a thousand such as 1.234.
    odd = np.flatnonzero(np.isnan(point) | (has_point & (np.asarray(pc.binary_length(text)) <= 8)))
    odd = odd[np.isnan(point[odd]) | matches(text.take(odd), r"[+-]?[1-9]\d{0,2}\.\d{3}")]
    parts = pc.extract_regex(_respelled(text.take(odd)), _PARTS)
    odd, parts = odd[np.asarray(parts.is_valid())], parts.drop_null()
    if len(odd):
        body = pc.binary_join_element_wise(*(parts.field(name) for name in ("sign", "lone", "digits")), "")
        (point[odd], by_commas), (comma[odd], by_points) = _read(body, ",", "."), _read(body, ".", ",")
        grouped[odd] = by_commas | by_points
        limit[odd] = matches(parts.field("limit"), ">=?|≥").astype(np.int8) - matches(parts.field("limit"), "<=?|≤")
        around = pc.binary_join_element_wise(parts.field("before"), parts.field("word"), "#", parts.field("after"), "")
        written = pc.replace_substring_regex(pc.utf8_lower(around), r"[\s_]|(\pL\pL)s\b", r"\1")
        found = pa.concat_arrays([pa.array(units), written]).dictionary_encode()
        unit[odd], units = found.indices.to_numpy()[1:], found.dictionary.to_pylist()
    return Numbers(point, comma, grouped, limit, unit, units)


def _respelled(text: pa.Array) -> pa.Array:
    foreign = pc.invert(pc.string_is_ascii(text))
    plain = [cell.translate(_SPELLINGS) for cell in text.filter(foreign).to_pylist()]
    return pc.replace_with_mask(text, foreign, pa.array(plain, pa.string()))


def _read(body: pa.Array, thousands: str, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """The values, and which cells had thousands separators."""
    grouped = matches(body, _THOUSANDS.format(f"[{thousands}]", f"[{decimal}]"))
    joined = pc.replace_substring_regex(body, f"[{thousands}' ]", "")
    values = _floats(pc.replace_substring(joined, decimal, "."))
    return np.where(grouped | np.asarray(pc.equal(joined, body)), values, np.nan), grouped


def _floats(text: pa.Array) -> np.ndarray:
    is_number, values = matches(text, NUMBER), np.full(len(text), np.nan)
    values[is_number] = text.filter(is_number).cast(pa.float64()).to_numpy()
    values[np.isinf(values)] = np.nan
    return values
