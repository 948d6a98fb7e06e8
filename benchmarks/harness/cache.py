"""Finished measurements, kept for each version of the code, so that an interrupted benchmark resumes."""

import json
import sys
from collections.abc import Callable

from core.support.files import ROOT, write_json
from core.support.version import code_version

FOLDER = ROOT / "benchmarks/.cache"


def cached(measure: Callable[..., dict[str, float]], *arguments: object) -> dict[str, float]:
    """The result of ``measure(*arguments)``, which is computed only if this version of the code has not stored it."""
    name = "-".join(map(str, [measure.__name__, *arguments]))
    path = FOLDER / code_version() / f"{name}.json"
    if not path.exists():
        print(f"Measuring {name}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_json(path, measure(*arguments))
    return json.loads(path.read_text())
