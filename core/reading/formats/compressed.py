"""Decompression of gzip, bzip2, xz and zip files, up to the size limit. It precedes the detection of the format."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...support import limits
from ...support.archive import read_member
from ...support.errors import IDATLabError

_OPENERS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"\xfd7zXZ\0": lzma.open,
    rb"BZh[1-9]1AY": bz2.open,
}
"""The function that opens each kind of compressed file, by the pattern of the file's first bytes."""
_ENCRYPTED_FLAG = 0x1


def decompressed(data: bytes) -> bytes:
    """Return the content of a gzip, bzip2 or xz file. Any other file is returned as it is."""
    for signature, opener in _OPENERS.items():
        if re.match(signature, data):
            with _refuse_if_damaged():
                # One byte more than the limit is enough to show that the content is too large.
                content: bytes = opener(io.BytesIO(data)).read(limits.FILE_BYTES + 1)
            check_unpacked(len(content))
            return content
    return data


def zip_members(data: bytes) -> list[str]:
    """Return the names of the files in a zip, without those that macOS and editors add."""
    with _refuse_if_damaged(), zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    check_unpacked(sum(member.file_size for member in members))
    return [member.filename for member in members if _is_visible_file(member.filename)]


def zip_member(data: bytes, name: str) -> bytes:
    """Return the content of one file in a zip."""
    with _refuse_if_damaged(), zipfile.ZipFile(io.BytesIO(data)) as archive:
        member = archive.getinfo(name)
        if member.flag_bits & _ENCRYPTED_FLAG:
            raise IDATLabError("The zip is protected by a password. Unpack it, and choose the file with the table.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise IDATLabError("The zip is packed in an unusual way. Unpack it, and choose the file with the table.")
        return read_member(archive, name)


def check_unpacked(n_bytes: int) -> None:
    """Refuse a file that unpacks to more bytes than the limit."""
    if n_bytes > limits.FILE_BYTES:
        raise IDATLabError(
            f"The file unpacks to more than the limit of {limits.FILE_BYTES // 2**20} MB. "
            "Keep only the columns and rows that you need."
        )


def _is_visible_file(path: str) -> bool:
    is_folder = path.endswith("/")
    is_hidden = path.startswith("__MACOSX") or path.split("/")[-1].startswith(".")
    return not is_folder and not is_hidden


@contextmanager
def _refuse_if_damaged() -> Iterator[None]:
    """Turn the many errors that unpacking a damaged file can raise into one refusal."""
    try:
        yield
    except IDATLabError:  # it is a ValueError, so the next clause would replace its message
        raise
    except (OSError, EOFError, ValueError, RuntimeError, OverflowError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        raise IDATLabError("The file is damaged or cut short, and cannot be unpacked. Save or copy it again.") from None
