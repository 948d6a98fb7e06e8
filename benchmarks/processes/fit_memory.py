"""Fit a method in a new process, and print its estimated and used memory as JSON. ``benchmarks.limits`` runs it.

    python -m benchmarks.processes.fit_memory METHOD SUBJECTS OBSERVED SETTINGS_AS_JSON

Nothing is predicted, since the estimate is of the fit alone. It needs Linux, for the process's peak memory.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil

from core.estimator.model import fit_model
from core.methods.factory import make_method
from core.simulation.parameters import DEFAULTS
from core.simulation.simulator import draw_cohort

_MEMORY_CHECKS = {
    "idat": "core.methods.idat.footprint.check_memory",
    "linear": "core.methods.classical.gridded.check_memory",
    "pace-kernel": "core.methods.classical.pipeline.check_memory",
}
"""The function to which each method hands its estimate. It is replaced here by one that records the estimate."""


def main(name: str, n: int, observed: float, settings: dict[str, Any]) -> None:
    cohort = draw_cohort("I", n, observed, DEFAULTS.noise, mechanism=None, seed=0, with_bayes=False)
    # A tiny fit comes first, so that the memory of what a fit imports is not counted.
    fit_model(make_method("idat", settings={"epochs": 1, "device": "cpu"}), cohort[:10])
    if name == "idat":
        settings = settings | {"epochs": 2, "device": "cpu"}
    method = make_method(name, settings=settings)

    estimates = []

    def record_estimate(need: Callable[..., float], settings: dict[str, int], free: float | None = None) -> None:
        estimates.append(need(**settings))

    _reset_peak()
    bytes_before = psutil.Process().memory_info().rss
    with patch(_MEMORY_CHECKS[name], record_estimate):
        fit_model(method, cohort)
    bytes_used = _peak_bytes() - bytes_before
    print(json.dumps({"estimated_megabytes": estimates[0] / 1e6, "used_megabytes": bytes_used / 1e6}))


def _reset_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")  # see "man proc_pid_clear_refs"


def _peak_bytes() -> int:
    """The most memory that this process has held since ``_reset_peak``: its "high water mark"."""
    status = Path("/proc/self/status").read_text()
    kibibytes = status.partition("VmHWM:")[2].split()[0]
    return 1024 * int(kibibytes)


if __name__ == "__main__":
    name, n, observed, settings = sys.argv[1:]
    main(name, int(n), float(observed), json.loads(settings))
