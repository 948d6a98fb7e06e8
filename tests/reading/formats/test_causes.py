"""A sound file that cannot be read is refused with its true cause, and is not called damaged."""

import io
import zipfile

import pytest

from core import IDATLabError, read_cohort
from core.reading.formats import reader_process

pytestmark = pytest.mark.reader


def zipped(members, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def marked_as_encrypted(data):
    flags = data.index(b"PK\1\2") + 8  # in the zip's index
    return data[:flags] + b"\1" + data[flags + 1 :]


FILES = {
    "a PDF file": b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n\0\1",
    "a JSON file": b'[\n  {"id": 1, "time": 0}\n]',
    "a web page": "<html><table>".encode("utf-16"),
    "a Word or PowerPoint file": zipped({"[Content_Types].xml": "", "word/document.xml": ""}),
    "Word or PowerPoint": b"\xd0\xcf\x11\xe0" + "WordDocument\0".encode("utf-16-le"),
    "OpenDocument text": zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": ""}),
    "an image": b"\x89PNG\r\n\x1a\n\0\0",
    "PROC CPORT": b"**COMPRESSED** " * 5,
    "password": marked_as_encrypted(zipped({"a.csv": "id,time\n"})),
    "packed in an unusual way": zipped({"a.csv": "id,time\n"}, zipfile.ZIP_LZMA),
    "not a table in a format": bytes(range(256)),
}


@pytest.mark.parametrize("cause", FILES)
def test_the_refusal_names_the_cause(cause):
    with pytest.raises(IDATLabError, match=cause) as refusal:
        read_cohort(FILES[cause])
    assert "damaged" not in str(refusal.value)


def test_a_file_that_is_slow_to_read_is_told_so(root, monkeypatch):
    monkeypatch.setattr(reader_process, "_SECONDS_FOR_SMALL_FILE", 0.001)
    with pytest.raises(IDATLabError, match="took longer than the limit"):
        read_cohort(root / "tests/fixtures/packages/functional/many.RData")
