"""Finished cells on disk, one small file each, so that no sweep computes a cell twice.

A cell's *key* names its file. It is a hash of everything that determines the result: the cell, the cohort and the code.
"""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...support.errors import IDATLabError
from ...support.files import home_folder, write_json
from ...support.version import code_version
from .plan import CellResult, SweepCell

_KEY_LENGTH = 24
_PACE_FILE = "pace.json"


def cell_keys(cells: list[SweepCell], cohort_bytes: bytes | None) -> list[str]:
    """The key of each of these cells of one cohort. Equal cells have the same key."""
    cohort_digest = hashlib.sha256(cohort_bytes or b"").hexdigest()
    keys = []
    for cell in cells:
        identity = json.dumps([asdict(cell), cohort_digest, code_version()], sort_keys=True)
        keys.append(hashlib.sha256(identity.encode()).hexdigest()[:_KEY_LENGTH])
    return keys


class CellStore:
    """The folder of finished cells. It also keeps a note of this computer's speed."""

    def __init__(self, home: Path | None = None) -> None:
        self.folder = home_folder(home) / "cells"

    def prepare(self) -> None:
        """Make the folder, so that a place that cannot be written to is refused before any work is done."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise IDATLabError(
                f"Cannot store results in '{self.folder}': {error.strerror}. "
                "Set IDATLAB_HOME to a folder that you can write to."
            ) from None

    def get(self, key: str) -> CellResult | None:
        """A cell's result, or None. A damaged file counts as missing, so its cell is computed again."""
        return self._read(f"{key}.json", required_number="mse")

    def put(self, key: str, result: CellResult) -> None:
        write_json(self.folder / f"{key}.json", result)

    def slowness(self) -> float:
        """The ratio of actual time to the time that ``timing`` expects, in this computer's last sizeable sweep."""
        note = self._read(_PACE_FILE, required_number="ratio")
        return 1.0 if note is None else note["ratio"]

    def set_slowness(self, ratio: float) -> None:
        write_json(self.folder / _PACE_FILE, {"ratio": ratio})

    def _read(self, file_name: str, required_number: str) -> dict[str, Any] | None:
        """The JSON object in a file, or None if it is unreadable or has no number under ``required_number``."""
        try:
            content = json.loads((self.folder / file_name).read_bytes())
        except (OSError, ValueError):
            return None
        if isinstance(content, dict) and isinstance(content.get(required_number), float):
            return content
        return None
