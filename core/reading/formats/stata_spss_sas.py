"""Reading the files of Stata, SPSS and SAS with pyreadstat, in the child process.

These formats store a category as a numeric *code*, and beside the table the *value labels* that name the codes.
``display_formats`` reads their dates and times.

Many files do not say how their text is encoded, or say it wrongly, and pyreadstat would then garble or drop letters
without an error. So the text is usually read *raw*, as one character for each byte, and decoded here.
"""

import codecs
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import chardet
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyreadstat

from ...support import limits
from ...support.errors import Choice, IDATLabError, Undecided
from ...support.text import listing, quote
from ..options import TableLocation
from . import format_names
from .cell_text import as_arrow
from .display_formats import is_business_calendar, time_text
from .sheet import Sheet, choose_table, labels_as_text, typed_sheet

_READERS: dict[str, Callable[..., Any]] = {
    format_names.STATA: pyreadstat.read_dta,
    format_names.SPSS: pyreadstat.read_sav,
    format_names.SPSS_PORTABLE: pyreadstat.read_por,
    format_names.SAS: pyreadstat.read_sas7bdat,
    format_names.SAS_TRANSPORT: pyreadstat.read_xport,
}

_RECORD_BYTES = 80
"""The length of the records of which a SAS transport file is made."""
_TRANSPORT_HEADER = re.compile(rb"HEADER RECORD\*{7}(?P<kind>LIBRARY |LIBV8   |MEMBER  |MEMBV8  )HEADER RECORD!{7}")
_NAME_BYTES = {b"MEMBER  ": 8, b"MEMBV8  ": 32}
"""The length of a data set's name, by the header that starts the data set in version 5, and in versions 8 and 9."""
_NAME_OFFSET = 2 * _RECORD_BYTES + 8

_RAW = "ISO-8859-1"
"""The encoding in which each byte is the character of the same number."""
_DOUBTFUL_CLAIMS = (None, "UTF-8", "WINDOWS-1252")
"""What programs write as a file's encoding when they do not know it."""
_UNICODE_STATA = re.compile(rb"<stata_dta><header><release>(?!117)")
_LIKELY_ENCODINGS = ("utf-8", "cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949", "big5", "mac-roman")
_MAX_ENCODINGS_OFFERED = 4
_OTHER_SCRIPT = re.compile(rb"(?:[\x80-\xff].?){4}")
"""More bytes outside ASCII, close together, than a word in a Western language has."""

_Labels = dict[str, dict[Any, str]]


@dataclass(frozen=True)
class _Table:
    """What a file holds, with its numbers as they are stored."""

    columns: dict[str, pa.Array]
    displays: list[str]
    """Each column's display format."""
    labels: _Labels
    """Column → code → label."""
    label_sets: dict[str, str]
    """The name of each column's set of labels, by which a SAS catalogue knows it."""
    with_missing_codes: list[str]
    """The columns for which the file declares codes that mean missing."""


def read_stata_spss_sas(data: bytes, file_format: str, location: TableLocation, catalog: bytes) -> Sheet:
    """Return the table in a file of this format. ``catalog`` is SAS's separate file of value labels, if any."""
    notes: list[str] = []
    data_sets: dict[str, bytes] = {}
    if file_format == format_names.SAS_TRANSPORT:
        if len(data) % _RECORD_BYTES:
            notes.append("The file ends in the middle of a record. If it was cut short, its last rows are missing.")
        data_sets = _data_sets(data)
        data = data_sets[choose_table(list(data_sets), location.sheet, noun="data set")]

    table = _decoded_table(data, file_format, location.encoding, notes)
    if table.with_missing_codes:
        notes.append(f"The file's own missing-value codes were applied to {listing(table.with_missing_codes)}.")
    sheet = typed_sheet(list(table.columns), _with_times(table, file_format, notes), file_format)
    labels = labels_as_text(_catalog_labels(catalog, table) if catalog else table.labels)
    return replace(sheet, notes=[*sheet.notes, *notes], value_labels=labels, choices=list(data_sets))


def _data_sets(data: bytes) -> dict[str, bytes]:
    """Return each data set in a SAS transport file, by name, as a transport file of its own.

    pyreadstat reads only the first, and takes all that follows it for more rows.
    """
    headers = [header for header in _TRANSPORT_HEADER.finditer(data) if header.start() % _RECORD_BYTES == 0]
    bounds = pairwise([*(header.start() for header in headers), len(data)])
    library = b""
    data_sets: dict[str, bytes] = {}
    for header, (start, end) in zip(headers, bounds, strict=True):
        part = data[start:end]
        if header["kind"] not in _NAME_BYTES:
            library = part
            continue
        name = part[_NAME_OFFSET : _NAME_OFFSET + _NAME_BYTES[header["kind"]]].decode(_RAW).strip(" \0")
        if not name or name in data_sets:  # files that were joined end to end can repeat a name
            name = f"{name} {len(data_sets) + 1}".strip()
        data_sets[name] = library + part
    if not data_sets:
        raise ValueError("A transport file has at least one data set.")
    return data_sets


def _with_times(table: _Table, file_format: str, notes: list[str]) -> list[pa.Array]:
    """Return the columns, with the text of dates and times in place of the numbers that are displayed as such."""
    columns = []
    for (name, column), display in zip(table.columns.items(), table.displays, strict=True):
        times = None
        if not _is_text(column):
            times = time_text(column, display, file_format)
        if is_business_calendar(display):
            notes.append(f"Column {quote(name)} counts the days of a business calendar, and was read as numbers.")
        columns.append(column if times is None else times)
    return columns


def _read_table(data: bytes, file_format: str, **encoding: str) -> _Table:
    """Read the file, if the size that it declares is within the limits. pyreadstat is given any ``encoding``."""

    def read(**options: Any) -> tuple[pd.DataFrame, Any]:
        return _READERS[file_format](io.BytesIO(data), disable_datetime_conversion=True, **encoding, **options)

    if file_format == format_names.SPSS:
        _, header = read(metadataonly=True, user_missing=True)  # so that it lists the missing-value codes
    else:
        _, header = read(metadataonly=True)
    limits.check_table(header.number_rows or 0, header.number_columns)
    frame, metadata = read(row_limit=limits.ROWS + 1)
    limits.check_table(*frame.shape)

    columns = {}
    for name, stored_type in metadata.readstat_variable_types.items():
        columns[name] = as_arrow(frame[name])
        if stored_type == "float":
            columns[name] = columns[name].cast(pa.float32())  # so that 23.8 is not 23.799999237
        is_long_text = file_format == format_names.STATA and metadata.variable_storage_width[name] == 0
        if is_long_text and encoding:  # pyreadstat reads Stata's strL as UTF-8, whatever it is told
            raw_texts = [text.encode().decode(_RAW) for text in frame[name].fillna("")]
            columns[name] = pa.array(raw_texts, pa.string())
    displays = [display or "" for display in metadata.original_variable_types.values()]
    with_missing_codes = [name for name, codes in header.missing_ranges.items() if codes]
    return _Table(columns, displays, metadata.variable_value_labels, metadata.variable_to_label, with_missing_codes)


def _catalog_labels(catalog: bytes, table: _Table) -> _Labels:
    """Return the value labels that a SAS catalogue has for the table's columns. It names its own encoding."""
    _, metadata = pyreadstat.read_sas7bcat(io.BytesIO(catalog))
    labels = metadata.value_labels
    return {column: labels[name] for column, name in table.label_sets.items() if name in labels}


def _is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


# Encodings


def _decoded_table(data: bytes, file_format: str, named: str | None, notes: list[str]) -> _Table:
    """Return the table with its text in the encoding that the user ``named``, or else in the file's own."""
    if file_format == format_names.SPSS_PORTABLE:  # it lists its own characters, and pyreadstat takes no encoding
        table = _read_table(data, file_format)
        if any("\ufffd" in text for text in _texts_outside_ascii(table)):
            notes.append("Some letters are not among a portable file's, and are lost. To keep them, save it as sav.")
        return table

    claimed = None
    is_claim_wrong = False
    if named is None:
        try:
            claimed = _claimed_encoding(data, file_format)
            if claimed not in _DOUBTFUL_CLAIMS:
                return _read_table(data, file_format)
        except (UnicodeError, pyreadstat.ReadstatError):  # if the file is damaged, it cannot be read raw either
            is_claim_wrong = True

    table = _raw_table(data, file_format)
    raw_texts = _texts_outside_ascii(table)
    if not raw_texts:  # any fault was in text that is not used, such as the description of a column
        return table
    stored = [text.encode(_RAW) for text in raw_texts]
    if is_claim_wrong:
        raise _question_of_encoding(stored, named)
    encoding = named or _likeliest_encoding(stored, claimed, notes)
    texts = _decoded(stored, encoding)
    if texts is None:
        raise _question_of_encoding(stored, named)
    if not _is_valid(stored, encoding):
        notes.append(
            f"Some text ends in a part of a letter, which was dropped. If the file is not in {encoding}, "
            "name its encoding (--encoding)."
        )
    return _with_texts(table, dict(zip(raw_texts, texts, strict=True)))


def _raw_table(data: bytes, file_format: str) -> _Table:
    """Return the table with one character for each byte of its text."""
    try:
        return _read_table(data, file_format, encoding=_RAW)
    except UnicodeError:
        if file_format != format_names.STATA or b"<strls>GSO" not in data:
            raise
        raise IDATLabError(
            "The file has long texts (strL) in another encoding than UTF-8, which cannot be read. "
            "Convert it with Stata's 'unicode translate', or save it as CSV."
        ) from None


def _claimed_encoding(data: bytes, file_format: str) -> str | None:
    """Return the encoding that the file names or implies. Stata before 14 and SAS's transport files have none."""
    if _UNICODE_STATA.match(data):
        return "UTF-8"
    if file_format not in (format_names.SPSS, format_names.SAS):
        return None
    _, header = _READERS[file_format](io.BytesIO(data), metadataonly=True, disable_datetime_conversion=True)
    claimed: str | None = header.file_encoding
    return claimed


def _likeliest_encoding(stored: list[bytes], claimed: str | None, notes: list[str]) -> str:
    """Return UTF-8 if the file claims it or the text fits it, which is hardly ever chance, or else Windows-1252."""
    if claimed == "UTF-8" or _is_valid(stored, "utf-8"):
        return "utf-8"
    if any(_OTHER_SCRIPT.search(text) for text in stored) and _likely_encodings(stored)[:1] != ["cp1252"]:
        raise _question_of_encoding(stored, named=None)
    if claimed is None:
        example = quote(stored[0].decode("cp1252", "replace"))
        notes.append(
            f"The file does not name its encoding, and was read as cp1252. If letters look wrong, as they may in "
            f"{example}, name the right one (--encoding)."
        )
    return "cp1252"


def _question_of_encoding(stored: list[bytes], named: str | None) -> Undecided:
    """Return the error that asks for the encoding. Each choice shows how it reads the first of the texts."""
    encodings = _likely_encodings(stored)[:_MAX_ENCODINGS_OFFERED]
    choices = [Choice(f"{name}: {quote(stored[0].decode(name))}", "encoding", name) for name in encodings]
    expected = f"the encoding {quote(named)}" if named else "the encoding that its format or its header implies"
    examples = f", such as {listing(encodings, word='or')}" if encodings else ""
    return Undecided(f"The file's text is not in {expected}. Name the right one{examples} (--encoding).", *choices)


def _likely_encodings(stored: list[bytes]) -> list[str]:
    """Return the usual encodings in which all the texts can be read, with chardet's guess first."""
    possible = [name for name in _LIKELY_ENCODINGS if _is_valid(stored, name)]
    if not possible:
        return []
    guess = chardet.detect(b"\n".join(stored), include_encodings=possible, compat_names=False)["encoding"]
    return sorted(possible, key=lambda name: name != guess)


def _is_valid(stored: list[bytes], encoding: str) -> bool:
    try:
        for text in stored:
            text.decode(encoding)
    except UnicodeError:
        return False
    return True


def _decoded(stored: list[bytes], encoding: str) -> list[str] | None:
    """Return the texts, or None if one is not in this encoding. A column's width may have cut the last letter short."""
    new_decoder = codecs.getincrementaldecoder(encoding)
    try:
        return [new_decoder().decode(text, final=False) for text in stored]
    except UnicodeError:
        return None


def _texts_outside_ascii(table: _Table) -> list[str]:
    """Return the different cells, labels and names that are not plain ASCII."""
    texts: list[Any] = []
    for column in filter(_is_text, table.columns.values()):
        texts += column.filter(pc.invert(pc.string_is_ascii(column))).unique().to_pylist()
    for label_of_code in table.labels.values():
        texts += [*label_of_code.values(), *label_of_code]
    texts += table.columns
    return [text for text in dict.fromkeys(texts) if isinstance(text, str) and not text.isascii()]


def _with_texts(table: _Table, new_texts: dict[str, str]) -> _Table:
    """Return the table with these texts replaced, in its cells, its labels and its names."""

    def new(text: Any) -> Any:
        return new_texts.get(text, text)

    columns = {}
    for name, column in table.columns.items():
        columns[new(name)] = column
        if _is_text(column) and not pc.all(pc.string_is_ascii(column)).as_py():
            encoded = column.dictionary_encode()
            texts = pa.array([new(text) for text in encoded.dictionary.to_pylist()], pa.string())
            columns[new(name)] = texts.take(encoded.indices)
    labels = {}
    for name, label_of_code in table.labels.items():
        labels[new(name)] = {new(code): new(label) for code, label in label_of_code.items()}
    label_sets = {new(name): label_set for name, label_set in table.label_sets.items()}
    return _Table(columns, table.displays, labels, label_sets, [new(name) for name in table.with_missing_codes])
