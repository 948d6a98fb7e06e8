"""Finished cells on disk, one small file each, so that no sweep computes one twice."""

import contextlib
import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...support.errors import IDATLabError
from ...support.files import home_folder, write_json
from ...support.version import code_version
from .plan import Cell


def cell_key(cell: Cell, cohort_digest: str) -> str:
    identity = json.dumps([asdict(cell), cohort_digest, code_version()], sort_keys=True)
    return hashlib.sha256(identity.encode()).hexdigest()[:24]


class CellStore:
    def __init__(self, home: Path | None = None) -> None:
        self.folder = home_folder(home) / "cells"

    def prepare(self) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise IDATLabError(
                f"Cannot store results in '{self.folder}': {error.strerror}. "
                "Set IDATLAB_HOME to a folder that you can write to."
            ) from None

    def get(self, key: str) -> dict[str, Any] | None:
        """A damaged file counts as missing, and is computed again."""
        return self._read(key, "mse")

    def put(self, key: str, result: dict[str, Any]) -> None:
        write_json(self.folder / f"{key}.json", result)

    def pace(self) -> float:
        """How many times longer than expected this computer's last sizeable sweep took."""
        return float((self._read("pace", "ratio") or {"ratio": 1})["ratio"])

    def set_pace(self, ratio: float) -> None:
        self.put("pace", {"ratio": ratio})

    def _read(self, name: str, needed: str) -> dict[str, Any] | None:
        with contextlib.suppress(OSError, ValueError):
            content = json.loads((self.folder / f"{name}.json").read_bytes())
            if isinstance(content, dict) and isinstance(content.get(needed), float):
                return content
        return None
