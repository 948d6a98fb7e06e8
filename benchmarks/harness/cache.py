"""Finished measurements, kept by code version, so that an interrupted benchmark resumes."""

import json
import sys
from collections.abc import Callable
from typing import Any

from core.support.files import ROOT, write_json
from core.support.version import code_version

FOLDER = ROOT / "benchmarks/.cache"


def cached(measure: Callable[..., Any], *arguments: object) -> Any:
    name = "-".join(map(str, [measure.__name__, *arguments]))
    path = FOLDER / code_version() / f"{name}.json"
    if not path.exists():
        print(f"Measuring {name}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_json(path, measure(*arguments))
    return json.loads(path.read_text())
