"""Checksums, by which damage to a run's file is detected before anything is read from it.

A sealed file is JSON that holds its own checksum. A run's sealed files also hold the checksums of its other files.

Pages ask for the state of hundreds of runs at a time. So what was read from a file is cached under the file's *stamp*,
and the file is read again only once it has changed.
"""

import json
import os
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..support.files import when_free, write_json

Stamp = tuple[str, int, int, int]
"""A file's path, inode, size and time of modification. Replacing the file, or writing to it, gives it a new stamp."""

CACHED_RUNS = 10_000
"""The number of runs that the caches have room for. A larger store still works, but is read again and again."""
_MOST_FILES_IN_A_RUN = 7


def stamp_of(folder: Path, name: str) -> Stamp | None:
    """The present stamp of the file with this name, or None if it is missing."""
    path = f"{folder}{os.sep}{name}"
    try:
        status = os.stat(path)  # noqa: PTH116, since making a Path takes three times as long as the call itself
    except OSError:
        return None
    return path, status.st_ino, status.st_size, status.st_mtime_ns


def checksums(files: dict[str, bytes]) -> dict[str, int]:
    """The checksum of each file's content, by the file's name."""
    return {name: zlib.crc32(content) for name, content in files.items()}


def write_sealed(path: Path, content: dict[str, Any]) -> None:
    """Write the content as JSON, with its checksum."""
    write_json(path, {**content, "checksum": _json_checksum(content)})


def is_intact(content: dict[str, Any]) -> bool:
    """Whether what was read from a sealed file still matches its checksum."""
    return content.get("checksum") == _json_checksum(content)


def first_damaged(folder: Path, expected_checksums: dict[str, int]) -> str | None:
    """The name of the first of these files that is missing or has another checksum, or None if all are intact."""
    for name, expected in expected_checksums.items():
        stamp = stamp_of(folder, name)
        try:
            if stamp is None or _file_checksum(stamp) != expected:
                return name
        except OSError:
            return name
    return None


def _json_checksum(content: dict[str, Any]) -> int:
    unsealed = {key: value for key, value in content.items() if key != "checksum"}
    return zlib.crc32(json.dumps(unsealed).encode())


@lru_cache(maxsize=CACHED_RUNS * _MOST_FILES_IN_A_RUN)
def _file_checksum(stamp: Stamp) -> int:
    """The checksum of the file that has this stamp."""
    path, *_ = stamp
    content = when_free(Path(path).read_bytes)
    return zlib.crc32(content)
