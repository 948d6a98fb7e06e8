"""The code that computed a result: the release, a hash of the source, and the versions of the libraries."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version

from .files import ROOT

__version__ = "0.2.0"

_LIBRARIES = ("torch", "numpy", "scipy", "pandas", "scikit-learn")


@cache
def code_version() -> str:
    """A hash of the code and shipped weights, so that a stored result never stands in for one that would now differ."""
    paths = [*(ROOT / "core").rglob("*.py"), *(ROOT / "assets").glob("*.idat"), *(ROOT / "assets").glob("*.weights")]
    digest = hashlib.sha256()
    # Neither the order of the files nor their line ends may depend on the operating system.
    for path in sorted(paths, key=lambda path: path.as_posix()):
        content = path.read_bytes()
        if path.suffix == ".py":
            content = content.replace(b"\r\n", b"\n")
        digest.update(content)
    return digest.hexdigest()[:16]


@cache
def versions() -> dict[str, str]:
    """The versions of IDAT Lab, Python and the numerical libraries, and the system, by name."""
    return {
        "IDAT Lab": f"{__version__} (code {code_version()})",
        "Python": platform.python_version(),
        **{library: version(library) for library in _LIBRARIES},
        "System": f"{platform.system()} on {platform.machine()}",
    }
