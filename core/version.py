"""Which code computed a result."""

import hashlib
from functools import cache

from .files import ROOT


@cache
def code_version() -> str:
    """A hash of the code and shipped weights, so that a stored result never stands in for one that would now differ."""
    digest = hashlib.sha256()
    for path in sorted([*(ROOT / "core").rglob("*.py"), *(ROOT / "assets").glob("*.idat")], key=lambda p: p.as_posix()):
        content = path.read_bytes()
        digest.update(content.replace(b"\r\n", b"\n") if path.suffix == ".py" else content)
    return digest.hexdigest()[:16]
