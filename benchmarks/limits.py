"""How fast and how cheaply files past the limits are refused, and how well a fit's memory is foreseen.

    python -m benchmarks.limits

It takes about three minutes, and needs Linux and the dev extra. Exits 1 if a target is missed.
"""

import gzip
import json
import lzma
import re
import struct
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import openpyxl
import pandas as pd
import psutil

from benchmarks.harness.output import print_table, report
from benchmarks.harness.watch import watch_python
from core.support import limits

_HEADER, _BLOCK = b"id,time,value\n", b"1,0,1\n" * 2**22


def _sheet_of(path: Path, blocks: int) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("xl/workbook.xml", "")
        with book.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.writelines([_BLOCK] * blocks)


def _stray_cell(path: Path) -> None:
    book = openpyxl.Workbook()
    for row, column in ((1, 1), (1_000_000, 300)):
        book.worksheets[0].cell(row, column, 1)
    book.save(path)


def _counting_rds(path: Path) -> None:
    """R stores 1:n as three numbers. This is saveRDS(1:2e9)."""

    def symbol(name: bytes) -> bytes:
        return struct.pack(">4i", 2, 1, 0x40009, len(name)) + name

    start = b"X\n" + struct.pack(">4i", 3, 0x40200, 0x30500, 5) + b"UTF-8" + struct.pack(">i", 238)
    end = struct.pack(">7i3di", 2, 13, 1, 13, 254, 14, 3, 2e9, 1, 1, 254)
    path.write_bytes(start + symbol(b"compact_intseq") + symbol(b"base") + end)


def _many_subjects(path: Path) -> None:
    rest = b",1" * 16 + b"\n"
    header = b"id,time,value" + b"".join(b",x%d" % n for n in range(14)) + b"\n"
    path.write_bytes(header + b"".join(b"%d%s" % (n, rest) for n in range(limits.ROWS)))


FILES: dict[str, Callable[[Path], object]] = {
    "A CSV of 226 MB": lambda path: path.write_bytes(_HEADER + _BLOCK * 9),
    "A CSV of 33 million rows": lambda path: path.write_bytes(_HEADER + _BLOCK * 8),
    "A CSV of 5 million subjects and 17 columns": _many_subjects,
    "One row of 200 million commas": lambda path: path.write_bytes(b"," * 200_000_000),
    "A gzip of 5 GB": lambda path: path.write_bytes(gzip.compress(_BLOCK) * 200),
    "An xz of 5 GB": lambda path: path.write_bytes(lzma.compress(_BLOCK, preset=1) * 200),
    "A workbook with a sheet of 2 GB": lambda path: _sheet_of(path, 80),
    "A workbook with one stray cell, far away": _stray_cell,
    "A Parquet file of 100 million rows": lambda path: pd.DataFrame({"id": np.zeros(10**8, np.int8)}).to_parquet(path),
    "A Parquet file that repeats a text to 5 GB": lambda path: pd.DataFrame(
        {"id": pd.Categorical.from_codes(np.zeros(10**6, np.int8), ["x" * 5_000])}
    ).to_parquet(path),
    "An R file of 2 billion numbers": _counting_rds,
}

FITS: list[tuple[str, int, float, dict[str, Any]]] = [
    ("idat", 1_300, 1.0, {"batch_size": 1_040}),
    ("idat", 400, 0.5, {"batch_size": 320, "width": 128, "hidden": 512, "blocks": 3, "dropout": 0.1}),
    ("idat", 1_300, 0.1, {"batch_size": 1_040, "unobserved": "zero", "inter_sample": False}),
    ("idat", 2_600, 0.1, {"batch_size": 2_080, "heads": 16}),
    ("linear", 60_000, 0.1, {}),
    ("pace-kernel", 40_000, 0.05, {}),
]


def refusals() -> dict[str, bool]:
    rows, runs = [], []
    with tempfile.TemporaryDirectory() as folder:
        for name, write in FILES.items():
            write(path := Path(folder, "file"))
            runs.append(run := watch_python("-m", "core.cli", "read", path))
            cause = re.search(r"limit of ([\d,.]*\d( [MG]B)?)", run.output) if run.status == 2 else None
            size, limit = f"{path.stat().st_size / 1e6:.3g}", cause[1] if cause else "NOT NAMED"
            rows.append([name, size, limit, f"{run.seconds:.1f}", f"{run.megabytes:,.0f}"])
    print_table(["File", "On disk, MB", "Limit named", "Seconds", "Peak memory, MB"], rows)
    return {
        "each is refused by its limit": all(row[2] != "NOT NAMED" for row in rows),
        "within 10 s and 3 GB": all(run.seconds <= 10 and run.megabytes <= 3_000 for run in runs),
    }


def estimates() -> dict[str, bool]:
    rows, ratios = [], []
    for number, (name, n, observed, settings) in enumerate(FITS):
        expected, used = json.loads(watch_python("-m", "benchmarks.limits", number).output)
        ratios.append(expected / used)
        changed = ", ".join(f"{key}={value}" for key, value in settings.items())
        rows.append([f"`{name}` {changed}".strip(), f"{n:,}", f"{observed:.0%}", f"{expected:,.0f}", f"{used:,.0f}"])
    print_table(["Fit", "Subjects", "Observed", "Estimated, MB", "Used, MB"], rows)
    return {"each estimate is 0.9 to 2.5 times what was used": all(0.9 <= ratio <= 2.5 for ratio in ratios)}


def _fit(name: str, n: int, observed: float, settings: dict[str, Any]) -> None:
    from core.estimator.model import fit_model
    from core.methods.factory import make_method
    from core.simulation.simulator import draw_cohort

    cohort, needs = draw_cohort("I", n, observed, 0.3, None, 0, with_bayes=False), []
    fit_model(make_method("idat", 0, {"epochs": 1, "device": "cpu"}), cohort[:10])  # for its imports
    method = make_method(name, 0, settings | ({"epochs": 2, "device": "cpu"} if name == "idat" else {}))
    module = {"idat": "idat.footprint", "linear": "classical.gridded"}.get(name, "classical.pipeline")
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = psutil.Process().memory_info().rss
    with patch(f"core.methods.{module}.check_memory", lambda need, levers, *_: needs.append(need(**levers))):
        fit_model(method, cohort)
    peak = 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    print(json.dumps([needs[0] / 1e6, (peak - before) / 1e6]))


if __name__ == "__main__":
    if sys.argv[1:]:
        _fit(*FITS[int(sys.argv[1])])
    else:
        sys.exit(report(refusals() | estimates()))
