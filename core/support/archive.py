"""The container of stored models and cohorts: a zip of JSON and safetensors. Nothing is pickled."""

import io
import json
import zipfile
from typing import Any

import numpy as np
import safetensors.numpy

from .errors import IDATLabError

Arrays = dict[str, np.ndarray]

_HEADER, _ARRAYS = "header.json", "arrays.safetensors"
_MOST_HEADER_BYTES = 30 * 2**20
"""JSON can take thirty times its size in memory."""


def pack(kind: str, version: int, header: dict[str, Any], arrays: Arrays) -> bytes:
    """The same content always gives the same bytes, so they can serve as a fingerprint."""
    members = {
        _HEADER: json.dumps(
            {"format": f"idatlab-{kind}", "format_version": version, **header}, default=_plain
        ).encode(),
        _ARRAYS: safetensors.numpy.save({name: np.ascontiguousarray(a) for name, a in arrays.items()}),
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def _plain(value: Any) -> Any:
    """For what JSON cannot hold. A random generator cannot be stored, and becomes None."""
    return None if isinstance(value, np.random.RandomState) else value.item()


def unpack(data: bytes, kind: str, version: int, most_bytes: int | None = None) -> tuple[dict[str, Any], Arrays]:
    """The header and arrays of an archive of this kind, written in format ``version`` or an earlier one."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if most_bytes and sum(member.file_size for member in archive.infolist()) > most_bytes:
                raise IDATLabError(
                    f"The {kind} file unpacks to more than the limit of {most_bytes >> 20} MB. "
                    "Choose a file that IDAT Lab saved."
                )
            if most_bytes and archive.getinfo(_HEADER).file_size > _MOST_HEADER_BYTES:
                raise damaged(kind)
            header = json.loads(read_member(archive, _HEADER))
            if header["format"] != f"idatlab-{kind}":
                raise damaged(kind)
            if header["format_version"] > version:
                raise newer_format(kind, header["format_version"], version)
            return header, safetensors.numpy.load(read_member(archive, _ARRAYS))
    except IDATLabError:
        raise
    except Exception as error:  # zipfile, zlib, json and safetensors each raise their own kinds
        raise damaged(kind) from error


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Never unpacks more than the member claims to hold, which zipfile ensures for two methods only."""
    member = archive.getinfo(name)
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise IDATLabError("The zip is encrypted, damaged or packed in an unusual way. Pack it again as a plain zip.")
    with archive.open(member) as content:
        return content.read(member.file_size + 1)


def damaged(kind: str) -> IDATLabError:
    return IDATLabError(
        f"This is not an IDAT Lab {kind} file, or it is damaged or cut short. Save or download it again."
    )


def newer_format(kind: str, found: int, known: int) -> IDATLabError:
    return IDATLabError(
        f"This {kind} was saved by a newer IDAT Lab (format {found}; this version reads up to {known}). "
        "Upgrade IDAT Lab to open it."
    )
