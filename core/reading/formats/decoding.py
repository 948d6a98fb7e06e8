"""From the bytes of a text file, in any encoding, to text. One call of chardet detects the encoding."""

import re

import chardet

from ...support.errors import IDATLabError
from ...support.text import quote

FORMATS = "CSV, Excel, Parquet, Stata, SPSS, SAS or R"
"""What a refusal tells the user to save the file as."""

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# A table has few letters to judge by, so each further candidate is also a further way to misread Windows-1252, the
# commonest. Thai's cp874 and DOS's cp850 are left to --encoding for that reason: "°C" and "µg/L" would match them.
_CODE_PAGES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),  # Windows
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),  # Japanese, Chinese and Korean
    *("mac-roman", "koi8-r", "cp866"),
)
# chardet weighs only the first 16 kB, and rows of numbers mislead it, so it is not shown the rows that are plain ASCII.
# Shown whole files, it misreads a German table with one "Größe" as Chinese, and guesses blindly after a late accent.
_ASCII_ROW = re.compile(rb"[\r\n]++[^\r\n\x80-\xff]*+(?![^\r\n])")


def decode(data: bytes, encoding: str | None, notes: list[str]) -> str:
    """Return the text in the ``encoding`` that the user named, or else in the likeliest one.

    A code page can only be guessed, so the guess is added to ``notes``.
    """
    if encoding is None:
        encoding = chardet.detect(
            _ASCII_ROW.sub(b"", data),
            max_bytes=len(data) + 1,
            include_encodings=_UNICODE + _CODE_PAGES,
            compat_names=False,
        )["encoding"]
        if encoding is None:
            raise not_a_table()
        if encoding in _CODE_PAGES:
            notes.append(f"The file is not UTF-8 and was read as {encoding}. If letters look wrong, say (--encoding).")
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        start = error.start if isinstance(error, UnicodeDecodeError) else 0
        row = data.count(b"\n", 0, start) + 1
        raise IDATLabError(
            f"Row {row} is not text in the encoding {quote(encoding)}. Name the right one (--encoding), "
            "or save the file as UTF-8."
        ) from None


def not_a_table() -> IDATLabError:
    """Return the refusal of a file that is in none of the formats."""
    return IDATLabError(f"This is not a table in a format that can be read, or it is damaged. Save it as {FORMATS}.")
