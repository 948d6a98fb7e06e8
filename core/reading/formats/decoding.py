"""From a text file in any encoding to UTF-8 with plain line ends, before its separator is sought."""

import re

import chardet

from ...support.errors import IDATLabError
from ...support.text import quote

FORMATS = "CSV, Excel, Parquet, Stata, SPSS, SAS or R"

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# A table has few letters to judge by, so each further candidate is also a further way to misread Windows-1252, the
# commonest. Big5, Thai's cp874 and DOS's cp850 are left out for that reason: with them, "död" becomes Chinese, "±2"
# Thai and "µg/L" "Ág/L".
_CODE_PAGES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),  # Windows
    *("cp932", "euc_jis_2004", "gb18030", "cp949"),  # Japanese, Chinese and Korean
    *("mac-roman", "iso8859-2", "koi8-r", "cp866"),
)
_ASCII_LINE = re.compile(rb"\n[\x01-\x09\x0b-\x7f]*(?=\n)")
_END_PADDING = "\0\x1a"
"""What old programs leave after the last line."""
_OTHER_DOCUMENT = re.compile(rb"\s*(%PDF|\{\\rtf|<(\?xml|html|!doctype|table)|\[?\s*\{\s*\")", re.IGNORECASE)
"""The start of a PDF, RTF, XML, HTML or JSON file."""


def as_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """Return the text as UTF-8, with ``\\n`` as its line end and no byte-order marks.

    If the user named no ``encoding``, it is detected. A code page can only be guessed, and so is added to ``notes``.
    """
    if encoding is None:
        encoding = _detect_encoding(data)
        if encoding not in _UNICODE:
            notes.append(f"The file is not UTF-8 and was read as {encoding}. If letters look wrong, say (--encoding).")
    # Files that were pasted together have byte-order marks in the middle too.
    utf8 = _decode(data, encoding).rstrip(_END_PADDING).replace("\ufeff", "").encode()
    if b"\0" in utf8 or _OTHER_DOCUMENT.match(utf8[:200]):
        raise _not_a_table()
    for line_end in (b"\r\r\n", b"\r\n", b"\r"):
        utf8 = utf8.replace(line_end, b"\n")
    return utf8


def _detect_encoding(data: bytes) -> str:
    """Return Python's name for the likeliest encoding."""
    # chardet weighs only the first 16 kB, and a table's first accent may come much later.
    sample = _ASCII_LINE.sub(b"", data)
    unpadded_size = len(sample.rstrip(_END_PADDING.encode()))
    encoding = chardet.detect(
        sample, max_bytes=max(unpadded_size, 1), include_encodings=_UNICODE + _CODE_PAGES, compat_names=False
    )["encoding"]
    if encoding is None:
        raise _not_a_table()
    return encoding


def _decode(data: bytes, encoding: str) -> str:
    """Return the text, or refuse the file with the first row that does not fit the encoding."""
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        row = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise IDATLabError(
            f"Row {row} is not text in the encoding {quote(encoding)}. Name the right one (--encoding), "
            "or save the file as UTF-8."
        ) from None


def _not_a_table() -> IDATLabError:
    return IDATLabError(f"This is not a table in a format that can be read, or it is damaged. Save it as {FORMATS}.")
