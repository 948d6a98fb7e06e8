"""From text in any encoding to UTF-8 with plain line ends."""

import codecs
import re
from itertools import islice

import charset_normalizer

from ...support.errors import IDATLabError
from ...support.text import quote

FORMATS = "CSV, Excel, Parquet, Stata, SPSS, SAS or R"
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def as_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    encoding = encoding or _wide_encoding(data)
    if encoding is None:
        data = data.rstrip(b"\0\x1a")
        _check_is_text(data)
        if not (data.isascii() or _is_utf8(data)):
            encoding = _guess(data)
            notes.append(f"The file is not UTF-8 and was read as {encoding}. If letters look wrong, say (--encoding).")
    if encoding is not None:
        try:
            data = data.decode(encoding).encode()
        except UnicodeError as error:
            row = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise IDATLabError(
                f"Row {row} is not text in the encoding {quote(encoding)}. Name the right one (--encoding), "
                "or save the file as UTF-8."
            ) from None
        _check_is_text(data)
    return data.replace(codecs.BOM_UTF8, b"").replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _wide_encoding(data: bytes) -> str | None:
    """By its byte-order mark, or by a zero in every other byte."""
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    even, odd = data[:400:2], data[1:400:2]
    for zeros, letters, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if 2 * zeros.count(0) > len(zeros) and 0 not in letters:
            return encoding
    return None


def _check_is_text(data: bytes) -> None:
    if b"\0" in data or re.match(rb"\s*(%PDF|\{\\rtf|<(\?xml|html|!doctype|table)|\[?\s*\{\s*\")", data[:200], re.I):
        raise IDATLabError(f"This is not a table in a format that can be read, or it is damaged. Save it as {FORMATS}.")


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _guess(data: bytes) -> str:
    """From the lines that are not ASCII, which may lie far apart."""
    lines = (found[0] for found in re.finditer(rb"(?m)^[^\n\x80-\xff]*+[\x80-\xff][^\n]*", data))
    matches = charset_normalizer.from_bytes(data if len(data) < 10_000 else b"\n".join(islice(lines, 300))[:200_000])
    best = matches.best()
    if best is None:
        raise IDATLabError("The file's text encoding is not recognised. Name it (--encoding), or save it as UTF-8.")
    # A table has too few letters to tell related code pages apart, and Windows-1252 is the commonest.
    western = any("cp1252" in m.could_be_from_charset and m.chaos <= best.chaos + 0.05 for m in matches)
    return "cp1252" if western else best.encoding
