"""From the bytes of a text file, in any encoding, to text. One call of chardet detects the encoding."""

import re
from itertools import islice

import chardet

from ...support.errors import IDATLabError
from ...support.text import quote

FORMATS = "CSV, Excel, Parquet, Stata, SPSS, SAS or R"
"""What a refusal tells the user to save the file as."""

_OTHER_FORMATS = {
    "a PDF file": rb"\s*%PDF",
    "an RTF document": rb"\s*\{\\rtf",
    "a web page (HTML)": rb"(?i)\s*<(html|!doctype|table)",
    "an XML file": rb"(?i)\s*<\?xml",
    "a JSON file": rb"\s*(\[?\s*\{\s*\"|\[\s*\[)",
    "an OpenDocument text or presentation": rb"PK\x03\x04.{26}mimetype[a-z./]+opendocument\.(text|presentation)",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a 7z, RAR or Zstandard archive": rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd",
    "an HDF5 or MATLAB file": rb"\x89HDF|MATLAB \d\.\d MAT-file",
    "an Arrow or Feather file": rb"ARROW1\0|FEA1\0",
    "a SQLite database": rb"SQLite format 3\0",
    "a SAS catalogue of value labels": rb"\0{12}\xc2\xea\x81\x63",
    "a SAS file made by PROC CPORT": rb"\*\*COMPRESSED\*\*",
    "an encrypted SPSS or Parquet file": rb".{8}ENCRYPTEDSAV|PARE[\x00-\x1f]",
}
"""The pattern of the first bytes of each kind of file that is chosen by mistake."""

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# A table has few letters to judge by, so each further candidate is also a further way to misread Windows-1252, the
# commonest. Thai's cp874 and DOS's cp850 are left to --encoding for that reason: "°C" and "µg/L" would match them.
_CODE_PAGES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),  # Windows
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"),  # Japanese, Chinese and Korean
    *("mac-roman", "koi8-r", "cp866"),
)
_ASCII_ROW = re.compile(rb"[\r\n]++[^\r\n\x80-\xff]*+(?![^\r\n])")
_NON_ASCII_CELL = re.compile(rb"(?<![^,;\t\r\n])[^,;\t\r\n\x80-\xff]*+[\x80-\xff][^,;\t\r\n\0\x1a]*")
_START_OF_HEADER = re.compile(rb"[^\r\n\x80-\xff]{0,200}")
_MAX_CELLS = 10_000


def decode(data: bytes, encoding: str | None, notes: list[str]) -> str:
    """Return the text in the ``encoding`` that the user named, or else in the likeliest one.

    A code page can only be guessed, so the guess is added to ``notes``.
    """
    if encoding is None:
        guess = chardet.detect(_words_of(data), include_encodings=_UNICODE + _CODE_PAGES, compat_names=False)
        encoding = guess["encoding"]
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


def _words_of(data: bytes) -> bytes:
    """Return what chardet is to judge: the header's first words, and each different cell that is not plain ASCII.

    chardet is made for prose. A table's numbers and endlessly repeated labels mislead it, and it would not reach a
    late accent. Of 660 small made-up tables in 13 code pages, it gets 509 right whole, and 623 from their words.
    """
    if b"\0" in data[:1_000].rstrip(b"\0"):  # UTF-16 and UTF-32 cannot be cut at single bytes
        return data
    other_rows = b"" if data.isascii() else _ASCII_ROW.sub(b"", data)  # the check is much quicker than the search
    cells = _NON_ASCII_CELL.finditer(other_rows)
    different_cells = dict.fromkeys(cell[0] for cell in islice(cells, _MAX_CELLS))
    header = _START_OF_HEADER.findall(data[:200])[0]
    header_words = re.findall(rb"[A-Za-z]+", header)
    return b"\n".join([*header_words, *different_cells, b""])


def refuse_other_format(data: bytes) -> None:
    """Refuse a file whose first bytes show a format that cannot be read, and name that format."""
    for description, signature in _OTHER_FORMATS.items():
        if re.match(signature, data[:200], re.DOTALL):
            raise not_a_table(description)


def not_a_table(description: str | None = None) -> IDATLabError:
    """Return the refusal of a file that is in none of the formats. ``description`` says what it is, if known."""
    if description is None:
        return IDATLabError(
            "This is not a table in a format that can be read: it is not text, and has no known format's first bytes. "
            f"Save the table as {FORMATS}."
        )
    return IDATLabError(
        f"This is {description}, not a table in a format that can be read. Save the table as {FORMATS}."
    )
