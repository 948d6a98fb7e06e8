"""Checksums, by which damage to a run's file is detected before anything is read from it.

A sealed file is JSON that holds its own checksum. A run's sealed files also hold the checksums of its other files.
"""

import json
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..support.files import write_json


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
        path = folder / name
        try:
            status = path.stat()
            actual = _file_checksum(path, status.st_size, status.st_mtime_ns)
        except OSError:
            return name
        if actual != expected:
            return name
    return None


def _json_checksum(content: dict[str, Any]) -> int:
    unsealed = {key: value for key, value in content.items() if key != "checksum"}
    return zlib.crc32(json.dumps(unsealed).encode())


@lru_cache(maxsize=4096)
def _file_checksum(path: Path, size: int, modified: int) -> int:
    """A file's checksum. ``size`` and ``modified`` serve only as the cache's key.

    Pages ask for every run's state several times a second, so a file is read again only once it has changed.
    """
    return zlib.crc32(path.read_bytes())
