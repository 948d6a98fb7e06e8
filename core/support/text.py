"""Wording for messages, and escaping so that users' text stays text wherever it is shown."""

import html
import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"


def count(n: int, noun: str) -> str:
    """``1 visit``, ``2,000 visits``."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def quote(value: Any) -> str:
    """Shortened, and with no character that a terminal would obey."""
    text = "".join(c if c.isprintable() or c == "\xa0" else repr(c)[1:-1] for c in str(value)[:61])
    return f"'{text if len(text) <= 60 else text[:57] + '...'}'"


def listing(items: Iterable[Any], most: int = 8, word: str = "") -> str:
    """The first few items, quoted, and how many more there are. A ``word`` stands before the last of few."""
    values = list(items)
    if word and len(values) <= most:
        return joined([quote(value) for value in values], word)
    shown = ", ".join(quote(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def joined(names: list[str], word: str = "and") -> str:
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def number_label(value: float) -> str:
    """The shortest text that reads back as ``value``, without a trailing ``.0``."""
    return repr(float(value) + 0.0).removesuffix(".0")


def in_full(value: float) -> str:
    """A number that the user gave, such as a window's end, without the noise of arithmetic: ``2018``, ``0.3``."""
    return f"{value + 0.0:.12g}"


def on_scale(value: float, span: float) -> str:
    """A time or measurement, rounded to about a hundredth of ``span``, the range of its like.

    Among years from 2010 to 2019 it gives ``2018.25``, and among days from 0 to 4,000 it gives ``2018``.
    """
    if not (math.isfinite(value) and 0 < span < math.inf):
        return in_full(value)
    return in_full(round(float(value), _decimals_for(span)))


def range_label(low: float, high: float) -> str:
    """``2010 to 2019``."""
    return f"{on_scale(low, high - low)} to {on_scale(high, high - low)}"


def moment(time: float, span: float, time_name: str) -> str:
    """A time with its name, in a follow-up of length ``span``: ``2018 (year)``."""
    written = on_scale(time, span)
    return f"time {written}" if time_name == "time" else f"{written} ({time_name})"


def _decimals_for(span: float) -> int:
    """The decimals that show three significant digits of a positive number."""
    return max(2 - math.floor(math.log10(span)), 0)


def size_label(size: float) -> str:
    """Of bytes."""
    return f"{size / 2**30:,.1f} GB" if size >= 2**30 else f"{size / 2**20:,.0f} MB"


def folded(name: str) -> str:
    """Equal for names that differ only in letter case, spacing or the encoding of accents."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 6_000 else f"{seconds / 3_600:.1f} hours"


def parse_value(text: str) -> Any:
    """A setting as typed: a number, a percentage, true, false, none, or else text."""
    text = text.strip()
    if re.fullmatch(f"{NUMBER} *%", text):
        return float(text[:-1]) / 100
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def five_digits(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:#.5g}"


def roughly(value: float) -> str:
    """One significant digit of a small number, such as ``3 × 10⁻¹²``."""
    if not 0 < abs(value) < 0.01:
        return f"{value:.2g}"
    digit, exponent = f"{value:.0e}".split("e")
    return f"{digit} × 10{str(int(exponent)).translate(str.maketrans('-0123456789', '⁻⁰¹²³⁴⁵⁶⁷⁸⁹'))}"


def for_markdown(text: str) -> str:
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
    # Even when escaped, bare addresses become links, and -> and <= become symbols. An invisible word joiner stops it.
    return re.sub(r"(\\:(?=\\/)|www(?=\\\.)|\\@|(?<!\S)(?:\\[-<>=~]){2,3}(?!\S))", "\\1\u2060", escaped)


def for_plotly(text: str) -> str:
    # % and $ would start a hover template field and a formula.
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def for_spreadsheet(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if isinstance(cell, str) and re.match(r"[\t\r]|\s*[-=+@＝＋－＠]", cell) and not re.fullmatch(NUMBER, cell):
        return f"'{cell}"
    return cell


def for_file_name(text: str) -> str:
    name = re.sub(r"[^\w]+", "-", text).strip("-").lower()[:60] or "idatlab"
    return name + "-data" * bool(re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", name))  # which Windows reserves


def figure(value: float, width: float = 0.0) -> str:
    """A result, to three significant digits and without an exponent for ordinary sizes.

    It gets more where three could not tell apart the ends of an interval of this ``width``.
    """
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:#.3g}"
    decimals = _decimals_for(abs(float(f"{value:.3g}")))
    if 1e-9 * abs(value) < width < math.inf:
        decimals = max(decimals, _decimals_for(10 * width))
    grouping = "," if abs(value) >= 10_000 else ""  # so that a year is not written 2,018
    return f"{value:{grouping}.{decimals}f}"


def setting_in_words(name: str, value: Any) -> str:
    """``batch size 32``, ``linear path off``, ``on the CPU``."""
    if name == "device":
        return (
            "on the best device" if value == "auto" else "on the CPU" if value == "cpu" else f"on {str(value).upper()}"
        )
    if name == "preset":
        return f"the {value} preset"
    words = {True: "on", False: "off"}[value] if isinstance(value, bool) else "automatic" if value is None else value
    return f"{name.replace('_', ' ')} {words}"
