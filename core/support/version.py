"""Which code computed a result."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version

from .files import ROOT

__version__ = "0.2.0"


@cache
def code_version() -> str:
    """A hash of the code and shipped weights, so that a stored result never stands in for one that would now differ."""
    digest = hashlib.sha256()
    for path in sorted([*(ROOT / "core").rglob("*.py"), *(ROOT / "assets").glob("*.idat")], key=lambda p: p.as_posix()):
        content = path.read_bytes()
        digest.update(content.replace(b"\r\n", b"\n") if path.suffix == ".py" else content)
    return digest.hexdigest()[:16]


@cache
def versions() -> dict[str, str]:
    own = {"IDAT Lab": f"{__version__} (code {code_version()})", "Python": platform.python_version()}
    libraries = {name: version(name) for name in ("torch", "numpy", "scipy", "pandas", "scikit-learn")}
    return own | libraries | {"System": f"{platform.system()} on {platform.machine()}"}
