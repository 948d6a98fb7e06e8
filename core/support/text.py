"""Text for people to read: words and lists, numbers, what users type, and escaping.

The ``for_…`` functions escape, so that a user's text stays text wherever it is shown.
"""

import html
import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
"""The pattern of a decimal number, with any sign and exponent."""

_LONGEST_QUOTE = 60
_NO_BREAK_SPACE = "\xa0"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_KEYWORDS = {"true": True, "false": False, "none": None}

_ASCII_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_STILL_ACTIVE_IN_MARKDOWN = re.compile(
    r"""
      \\: (?=\\/)                            # the colon of https://
    | www (?=\\\.)                           # www.
    | \\@                                    # an e-mail address
    | (?<!\S) (?:\\[-<>=~]){2,3} (?!\S)      # -> or <= and their like, as a word
    """,
    re.VERBOSE,
)
"""Text that Markdown transforms even when escaped. It is matched after each punctuation mark has got a backslash."""
_WORD_JOINER = "\u2060"
_FORMULA_START = re.compile(r"[\t\r]|\s*[-=+@＝＋－＠]")
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d")
_LONGEST_FILE_NAME = 60


# Words and lists


def count(n: int, noun: str) -> str:
    """A number with its noun: ``1 visit``, ``2,000 visits``."""
    ending = "" if n == 1 else "s"
    return f"{n:,} {noun}{ending}"


def quote(value: Any) -> str:
    """A user's value in quotation marks: shortened, and with no character that a terminal would obey."""
    start = str(value)[: _LONGEST_QUOTE + 1]
    text = "".join(_printable(character) for character in start)
    if len(text) > _LONGEST_QUOTE:
        text = text[: _LONGEST_QUOTE - len("...")] + "..."
    return f"'{text}'"


def _printable(character: str) -> str:
    """The character itself, or else Python's escape for it."""
    if character.isprintable() or character == _NO_BREAK_SPACE:
        return character
    return repr(character).strip("'")


def listing(items: Iterable[Any], most: int = 8, word: str = "") -> str:
    """The first ``most`` items, quoted, and how many more there are.

    If all are shown, any ``word``, such as "or", stands before the last.
    """
    values = list(items)
    shown = [quote(value) for value in values[:most]]
    if len(values) > most:
        return f"{', '.join(shown)} and {len(values) - most:,} more"
    if word:
        return joined(shown, word)
    return ", ".join(shown)


def joined(names: list[str], word: str = "and") -> str:
    """One or more names as a phrase: ``a``, ``a and b``, ``a, b and c``."""
    others = ", ".join(names[:-1])
    last = names[-1]
    if others and last:
        return f"{others} {word} {last}"
    return others or last


def setting_in_words(name: str, value: Any) -> str:
    """A setting as a phrase: ``batch size 32``, ``linear path off``, ``on the CPU``."""
    if name == "device":
        return _device_in_words(value)
    if name == "preset":
        return f"the {value} preset"
    if name == "tune":
        return "fine-tuning" if value else "no fine-tuning"
    if isinstance(value, bool):
        value = "on" if value else "off"
    elif value is None:
        value = "automatic"
    return f"{name.replace('_', ' ')} {value}"


def _device_in_words(device: Any) -> str:
    if device == "auto":
        return "on the best device"
    if device == "cpu":
        return "on the CPU"
    return f"on {str(device).upper()}"


# Numbers. Adding 0.0 turns −0.0 into 0.0.


def number_label(value: float) -> str:
    """The shortest text that reads back as ``value``, without a trailing ``.0``."""
    return repr(float(value) + 0.0).removesuffix(".0")


def in_full(value: float) -> str:
    """A number that the user gave, such as a window's end, without the noise of arithmetic: ``2018``, ``0.3``."""
    return f"{value + 0.0:.12g}"


def on_scale(value: float, span: float) -> str:
    """A time or measurement, rounded to about a hundredth of ``span``, the range of such values.

    Among years from 2010 to 2019 it gives ``2018.25``, and among days from 0 to 4,000 it gives ``2018``.
    """
    if math.isfinite(value) and 0 < span < math.inf:
        value = round(float(value), _decimals_for(span))
    return in_full(value)


def range_label(low: float, high: float) -> str:
    """A range, with its ends rounded to suit its length: ``2010 to 2019``."""
    span = high - low
    return f"{on_scale(low, span)} to {on_scale(high, span)}"


def moment(time: float, span: float, time_name: str) -> str:
    """A time with its name, in a follow-up of length ``span``: ``2018 (year)``."""
    written = on_scale(time, span)
    if time_name == "time":
        return f"time {written}"
    return f"{written} ({time_name})"


def match_name(name: str, names: Collection[str]) -> str | None:
    """The name itself if it is among ``names``, or else one of them that differs only in letter case, or None."""
    if name in names:
        return name
    for other in names:
        if other.casefold() == name.casefold():
            return other
    return None


def rounded(value: float, width: float = 0.0) -> str:
    """A result, to three significant digits and without an exponent for ordinary sizes.

    It gets more digits where three could not tell apart the ends of an interval of this ``width``.
    """
    if 0 < abs(value) < 1e-4 and 1e-3 <= width < math.inf:  # near zero, in an interval of ordinary size
        return f"{value:z.{_decimals_for(width)}f}"
    is_ordinary = 1e-4 <= abs(value) < 1e15
    if not is_ordinary:
        return f"{value:#.3g}"
    to_three_digits = float(f"{value:.3g}")  # 99.96 rounds to 100, and so gets no decimals
    decimals = _decimals_for(abs(to_three_digits))
    has_width = 1e-9 * abs(value) < width < math.inf  # more than rounding error
    if has_width:
        decimals = max(decimals, _decimals_for(10 * width))  # two significant digits of the width
    grouping = "," if abs(value) >= 10_000 else ""  # so that a year is not written 2,018
    return f"{value:{grouping}.{decimals}f}"


def _decimals_for(number: float) -> int:
    """The number of decimals that show three significant digits of a positive number."""
    return max(2 - math.floor(math.log10(number)), 0)


def percentage(share: float) -> str:
    """A share as a whole percentage. Only none is written as 0%, and only all as 100%."""
    if 0 < share < 0.01:
        return "under 1%"
    if 0.99 < share < 1:
        return "over 99%"
    return f"{share:.0%}"


def five_digits(value: float) -> str:
    """A number to five significant digits. A large one is written whole, such as ``1,234,567``."""
    if 1e4 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:#.5g}"


def roughly(value: float) -> str:
    """A number to two significant digits, or to one if it is small, such as ``3 × 10⁻¹²``."""
    is_small = 0 < abs(value) < 0.01
    if not is_small:
        return f"{value:.2g}"
    digit, exponent = f"{value:.0e}".split("e")
    superscript = str(int(exponent)).translate(_SUPERSCRIPTS)
    return f"{digit} × 10{superscript}"


def size_label(size: float) -> str:
    """A number of bytes, in MB or GB."""
    if size >= 2**30:
        return f"{size / 2**30:,.1f} GB"
    return f"{size / 2**20:,.0f} MB"


def duration(seconds: float) -> str:
    """A length of time: in seconds up to 100, then in minutes up to 100, and then in hours."""
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 100 * 60:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds / 3_600:.1f} hours"


# What users type


def folded(name: str) -> str:
    """A form that is equal for names that differ only in letter case, spacing or the encoding of accents."""
    words = unicodedata.normalize("NFC", name).casefold().split()
    return " ".join(words)


def parse_value(text: str) -> Any:
    """The value of a setting as typed: a number, a percentage, true, false, none, or else text."""
    text = text.strip()
    if re.fullmatch(f"{NUMBER} *%", text):
        return float(text.removesuffix("%")) / 100
    for number_type in (int, float):
        try:
            return number_type(text)
        except ValueError:
            continue
    return _KEYWORDS.get(text.lower(), text)


# Escaping


def for_markdown(text: str) -> str:
    """Text on one line, which Streamlit's Markdown shows as it is."""
    one_line = " ".join(text.split())
    escaped = _ASCII_PUNCTUATION.sub(r"\\\g<0>", one_line)  # a backslash before each mark
    # Even when escaped, bare addresses become links, and -> and <= become symbols. An invisible word joiner stops it.
    return _STILL_ACTIVE_IN_MARKDOWN.sub(r"\g<0>" + _WORD_JOINER, escaped)


def for_plotly(text: str) -> str:
    """Text that a chart shows as it is."""
    # % and $ would start a hover template field and a formula.
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def for_spreadsheet(cell: Any) -> Any:
    """The cell, with the apostrophe that marks it as text if a spreadsheet would run it as a formula."""
    if isinstance(cell, str) and _FORMULA_START.match(cell) and not re.fullmatch(NUMBER, cell):
        return f"'{cell}"
    return cell


def for_file_name(text: str) -> str:
    """The text's words in lower case, joined by hyphens, as a name that every system allows for a file."""
    hyphenated = re.sub(r"\W+", "-", text).strip("-").lower()
    name = hyphenated[:_LONGEST_FILE_NAME] or "idatlab"
    if _RESERVED_ON_WINDOWS.fullmatch(name):
        return f"{name}-data"
    return name
