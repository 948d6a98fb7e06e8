"""How fast and how cheaply files past the limits are refused, and how well a fit's memory is foreseen.

    python -m benchmarks.limits

It takes about three minutes, and needs Linux and the dev extra. Exits 1 if a target is missed.
"""

import json
import re
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.harness.output import Targets, print_table, report
from benchmarks.harness.oversized_files import WRITERS
from benchmarks.harness.watch import WatchedProcess, watch_python

_STATUS_OF_REFUSAL = 2


@dataclass(frozen=True)
class LargeFit:
    """A fit to a simulation, which takes enough memory to measure."""

    method: str
    subjects: int
    observed: float
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self.settings.items())
        return f"`{self.method}` {settings}".strip()


FITS = [
    LargeFit("idat", 1_300, 1.0, {"batch_size": 1_040}),
    LargeFit("idat", 400, 0.5, {"batch_size": 320, "width": 128, "hidden": 512, "blocks": 3, "dropout": 0.1}),
    LargeFit("idat", 1_300, 0.1, {"batch_size": 1_040, "unobserved": "zero", "inter_sample": False}),
    LargeFit("idat", 2_600, 0.1, {"batch_size": 2_080, "heads": 16}),
    LargeFit("linear", 60_000, 0.1),
    LargeFit("pace-kernel", 40_000, 0.05),
]


def refusals() -> Targets:
    """Run ``idatlab read`` on each oversized file."""
    rows = []
    processes = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        for description, write in WRITERS.items():
            write(path)
            process = watch_python("-m", "core.cli", "read", path)
            processes.append(process)
            size = f"{path.stat().st_size / 1e6:.3g}"
            limit = _limit_named(process) or "NOT NAMED"
            rows.append([description, size, limit, f"{process.seconds:.1f}", f"{process.megabytes:,.0f}"])
    print_table(["File", "On disk, MB", "Limit named", "Seconds", "Peak memory, MB"], rows)
    return {
        "each is refused by its limit": all(_limit_named(process) for process in processes),
        "within 10 s and 3 GB": all(process.seconds <= 10 and process.megabytes <= 3_000 for process in processes),
    }


def _limit_named(process: WatchedProcess) -> str | None:
    """The limit in the command's error message, such as "200 MB", or None if it did not refuse by a limit."""
    found = re.search(r"limit of ([\d,.]*\d( [MG]B)?)", process.output)
    if process.status != _STATUS_OF_REFUSAL or found is None:
        return None
    return found[1]


def estimates() -> Targets:
    """Compare the memory that each large fit expects to need with what it uses."""
    rows = []
    ratios = []
    for fit in FITS:
        arguments = [fit.method, fit.subjects, fit.observed, json.dumps(fit.settings)]
        measured = json.loads(watch_python("-m", "benchmarks.processes.fit_memory", *arguments).output)
        estimated = measured["estimated_megabytes"]
        used = measured["used_megabytes"]
        ratios.append(estimated / used)
        rows.append([fit.label, f"{fit.subjects:,}", f"{fit.observed:.0%}", f"{estimated:,.0f}", f"{used:,.0f}"])
    print_table(["Fit", "Subjects", "Observed", "Estimated, MB", "Used, MB"], rows)
    return {"each estimate is 0.9 to 2.5 times what was used": all(0.9 <= ratio <= 2.5 for ratio in ratios)}


if __name__ == "__main__":
    sys.exit(report(refusals() | estimates()))
