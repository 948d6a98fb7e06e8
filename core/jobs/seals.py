"""Checksums, by which a run's damaged file is noticed before anything is read from it."""

import json
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..support.files import write_json


def checksum(content: bytes) -> int:
    return zlib.crc32(content)


def write_sealed(path: Path, content: dict[str, Any]) -> None:
    """JSON that holds its own checksum."""
    write_json(path, {**content, "checksum": _of_json(content)})


def is_intact(content: dict[str, Any]) -> bool:
    return content.get("checksum") == _of_json(content)


def first_damaged(folder: Path, checksums: dict[str, int]) -> str | None:
    for name, expected in checksums.items():
        try:
            facts = (folder / name).stat()
            if _of_file(folder / name, facts.st_size, facts.st_mtime_ns) != expected:
                return name
        except OSError:
            return name
    return None


def _of_json(content: dict[str, Any]) -> int:
    return checksum(json.dumps({key: value for key, value in content.items() if key != "checksum"}).encode())


@lru_cache(maxsize=4096)
def _of_file(path: Path, size: int, modified: int) -> int:
    """Pages ask for every run's state several times a second, so a file is read again only once it has changed."""
    return checksum(path.read_bytes())
