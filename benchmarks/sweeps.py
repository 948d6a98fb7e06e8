"""PACE against the floor, and the time that the Sweeps page's first sweep takes.

    python -m benchmarks.sweeps

It takes about four minutes, on an otherwise idle machine. Exits 1 if a target is missed.
"""

import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from benchmarks.harness.output import print_table, report
from core.jobs.runner import Runner
from core.jobs.store import RunStore
from core.jobs.sweeping import SweepJob
from core.studies.sweeps.cell import run_cell
from core.studies.sweeps.plan import Sweep, plan_cells
from core.studies.sweeps.presets import FIRST_SWEEP
from core.studies.sweeps.running import SweepRun
from core.studies.sweeps.store import CellStore


def pace() -> dict[str, bool]:
    rows, targets = [], {}
    for case, model, most in (("I", "pace-linear", 1.10), ("II", "pace-kernel", 1.20)):
        for observed in (0.1, 0.2):
            plan = plan_cells(Sweep({"observed": [observed]}, [model, "bayes"], 5, {"case": case, "n": 1_000}), None)
            fits = pd.DataFrame(labels | run_cell(asdict(cell), None) for labels, cell in plan).set_index(
                ["model", "seed"]
            )
            ratio, seconds = fits.loc[model, "mse"] / fits.loc["bayes", "mse"], fits.loc[model, "fit_seconds"].max()
            spread = f"{ratio.mean():.2f} ({ratio.min():.2f}–{ratio.max():.2f})"
            rows.append([case, f"{observed:.0%}", f"`{model}`", spread, f"{seconds:.1f}"])
            targets[f"{model}, {observed:.0%}: within {most} times the floor, for every seed"] = ratio.max() <= most
            targets[f"{model}, {observed:.0%}: every fit within 3 s"] = seconds <= 3
    print_table(["Case", "Observed", "Method", "MSE ÷ floor (range)", "Slowest fit, s"], rows)
    return targets


def first_sweep() -> dict[str, bool]:
    """Through the app's job runner, from a cold worker and an empty store."""
    with tempfile.TemporaryDirectory() as folder:
        plan, runner = SweepRun(FIRST_SWEEP, None, CellStore(Path(folder))), Runner()
        estimate, start, first = plan.seconds_left(), time.perf_counter(), float("inf")
        run, _ = RunStore(Path(folder)).find_or_create(SweepJob.order(FIRST_SWEEP, None, "benchmark", None))
        runner.add(run)
        while run.is_live:
            if run.results().rows:
                first = min(first, time.perf_counter() - start)
            time.sleep(0.2)
        seconds, whole = time.perf_counter() - start, run.is_complete
        runner.close()
    row = [str(plan.fits), f"{first:.1f}", f"{seconds:.0f}", f"{estimate:.0f}"]
    print_table(["Fits", "First point, s", "Whole sweep, s", "Estimate shown, s"], [row])
    return {"first points within 10 s": first <= 10, "whole sweep within 3 minutes": whole and seconds <= 180}


if __name__ == "__main__":
    sys.exit(report(pace() | first_sweep()))
