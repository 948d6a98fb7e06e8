"""Unpacking a file, but never past the size limit."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...support import limits
from ...support.archive import read_member
from ...support.errors import IDATLabError

_STREAMS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}


def decompressed(data: bytes) -> bytes:
    """The content of a gzip, bzip2 or xz file. Any other file is returned as it is."""
    opener = next((opener for magic, opener in _STREAMS.items() if data.startswith(magic)), None)
    if opener is None:
        return data
    with _unpacking():
        content: bytes = opener(io.BytesIO(data)).read(limits.FILE_BYTES + 1)
    check_unpacked(len(content))
    return content


def zip_members(data: bytes) -> list[str]:
    """The files in a zip, without those that macOS and editors add."""
    with _unpacking(), zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    check_unpacked(sum(member.file_size for member in members))
    names = [member.filename for member in members if not member.filename.endswith("/")]
    return [name for name in names if not name.startswith("__MACOSX") and not name.split("/")[-1].startswith(".")]


def zip_member(data: bytes, name: str) -> bytes:
    with _unpacking(), zipfile.ZipFile(io.BytesIO(data)) as archive:
        return read_member(archive, name)


def check_unpacked(size: int) -> None:
    if size > limits.FILE_BYTES:
        raise IDATLabError(
            f"The file unpacks to more than the limit of {limits.FILE_BYTES >> 20} MB. "
            "Keep only the columns and subjects that you need."
        )


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except IDATLabError:
        raise
    except (OSError, EOFError, ValueError, RuntimeError, OverflowError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        raise IDATLabError("The file is damaged or cut short, and cannot be unpacked. Save or copy it again.") from None
