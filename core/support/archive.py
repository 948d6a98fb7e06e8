"""The container of stored models and cohorts: a zip of a JSON header and safetensors arrays. Nothing is pickled.

Throughout, ``kind`` is the type of the archive, such as "model" or "cohort", and not a kind of outcome. It is written
in the header, and named in error messages.
"""

import io
import json
import zipfile
from typing import Any

import numpy as np
import safetensors.numpy

from .errors import IDATLabError

Arrays = dict[str, np.ndarray]

_HEADER = "header.json"
_ARRAYS = "arrays.safetensors"
_MAX_HEADER_BYTES = 30 * 2**20
"""The maximum size of a header. It is limited because parsed JSON can take thirty times its size in memory."""
_ENCRYPTED_FLAG = 0x1  # the bit of a zip member's flags that marks it as encrypted
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""The compression methods for which zipfile unpacks no more than it is asked to read."""


def pack(kind: str, version: int, header: dict[str, Any], arrays: Arrays) -> bytes:
    """The bytes of an archive. The same content always gives the same bytes, so they can serve as a fingerprint."""
    full_header = {"format": f"idatlab-{kind}", "format_version": version, **header}
    header_bytes = json.dumps(full_header, default=_json_value).encode()
    array_bytes = safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        # A ZipInfo has a fixed date, whereas a plain file name would get the current time.
        archive.writestr(zipfile.ZipInfo(_HEADER), header_bytes)
        archive.writestr(zipfile.ZipInfo(_ARRAYS), array_bytes)
    return buffer.getvalue()


def _json_value(value: Any) -> Any:
    """Python's equivalent of a numpy scalar. A random generator cannot be stored, and becomes None."""
    if isinstance(value, np.random.RandomState):
        return None
    return value.item()


def unpack(data: bytes, kind: str, version: int, most_bytes: int | None = None) -> tuple[dict[str, Any], Arrays]:
    """The header and arrays of an archive of this kind, written in format ``version`` or an earlier one.

    With ``most_bytes``, an archive that would unpack to more than that many bytes is refused without being read.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if most_bytes:
                _check_unpacked_size(archive, kind, most_bytes)
            header = json.loads(read_member(archive, _HEADER))
            if header["format"] != f"idatlab-{kind}":
                raise damaged(kind)
            if header["format_version"] > version:
                raise newer_format(kind, header["format_version"], version)
            arrays = safetensors.numpy.load(read_member(archive, _ARRAYS))
    except IDATLabError:
        raise
    except Exception as error:  # zipfile, zlib, json and safetensors each raise their own types
        raise damaged(kind) from error
    return header, arrays


def _check_unpacked_size(archive: zipfile.ZipFile, kind: str, most_bytes: int) -> None:
    unpacked_bytes = sum(member.file_size for member in archive.infolist())
    if unpacked_bytes > most_bytes:
        raise IDATLabError(
            f"The {kind} file unpacks to more than the limit of {most_bytes // 2**20} MB. "
            "Choose a file that IDAT Lab saved."
        )
    if archive.getinfo(_HEADER).file_size > _MAX_HEADER_BYTES:
        raise damaged(kind)


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """The content of one file in a zip. It never unpacks more than the zip claims that the file holds."""
    member = archive.getinfo(name)
    is_encrypted = member.flag_bits & _ENCRYPTED_FLAG
    if is_encrypted or member.compress_type not in _BOUNDED_METHODS:
        raise IDATLabError("The zip is encrypted, damaged or packed in an unusual way. Pack it again as a plain zip.")
    with archive.open(member) as content:
        return content.read(member.file_size + 1)


def damaged(kind: str) -> IDATLabError:
    """The error for a file that cannot be read as an archive of this kind."""
    return IDATLabError(
        f"This is not an IDAT Lab {kind} file, or it is damaged or cut short. Save or download it again."
    )


def newer_format(kind: str, stored_version: int, known_version: int) -> IDATLabError:
    """The error for a file in a format that this version of IDAT Lab does not know."""
    return IDATLabError(
        f"This {kind} was saved by a newer IDAT Lab "
        f"(format {stored_version}; this version reads up to {known_version}). Upgrade IDAT Lab to open it."
    )
