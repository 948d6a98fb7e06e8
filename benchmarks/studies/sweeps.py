"""PACE against the floor, and the time that the Sweeps page's first sweep takes.

    python -m benchmarks.studies.sweeps

It takes about four minutes, on an otherwise idle machine. Exits 1 if a target is missed.

*PACE* is functional principal component analysis for sparse curves. The *floor* is the error of the best possible
prediction, which only a simulation has.
"""

import math
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from benchmarks.harness.output import Targets, print_table, report
from core.jobs.runner import Runner
from core.jobs.store import RunStore
from core.jobs.sweeping import SweepJob
from core.methods.registry import FLOOR
from core.studies.sweeps.cell import run_cell
from core.studies.sweeps.cell_store import CellStore
from core.studies.sweeps.plan import Sweep, plan_cells
from core.studies.sweeps.run import SweepRun
from core.studies.sweeps.shipped import FIRST_SWEEP

SEEDS = 5
FITTED = 1_000
_SECONDS_BETWEEN_LOOKS = 0.2


def pace() -> Targets:
    """Each PACE method on the case that suits it: how near the floor it comes, and how long a fit takes."""
    rows = []
    targets = {}
    for case, name, most in (("I", "pace-linear", 1.10), ("II", "pace-kernel", 1.20)):
        for observed in (0.1, 0.2):
            fits = _fit_each_seed(name, case, observed)
            floor = _fit_each_seed(FLOOR, case, observed)
            ratios = fits["mse"] / floor["mse"]
            slowest = fits["fit_seconds"].max()

            spread = f"{ratios.mean():.2f} ({ratios.min():.2f}–{ratios.max():.2f})"
            rows.append([case, f"{observed:.0%}", f"`{name}`", spread, f"{slowest:.1f}"])
            targets[f"{name}, {observed:.0%}: within {most} times the floor, for every seed"] = ratios.max() <= most
            targets[f"{name}, {observed:.0%}: every fit within 3 s"] = slowest <= 3
    print_table(["Case", "Observed", "Method", "MSE ÷ floor (range)", "Slowest fit, s"], rows)
    return targets


def _fit_each_seed(name: str, case: str, observed: float) -> pd.DataFrame:
    """A sweep's result for each seed. The fits are made here, one at a time, and never taken from a store."""
    sweep = Sweep({"observed": [observed]}, [name], seeds=SEEDS, fixed={"case": case, "n": FITTED})
    results = [run_cell(asdict(cell), None) for _, cell in plan_cells(sweep, cohort=None)]
    return pd.DataFrame(results)


def first_sweep() -> Targets:
    """Run the sweep that the page offers first, through the app's job runner, from a cold worker and an empty store."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        planned = SweepRun(FIRST_SWEEP, cohort=None, store=CellStore(home))
        estimated_seconds = planned.seconds_left()
        runner = Runner()

        start = time.perf_counter()
        order = SweepJob.order(FIRST_SWEEP, cohort=None, name="benchmark", scheduler=None)
        job, _ = RunStore(home).find_or_create(order)
        runner.add(job)
        first_point_seconds = math.inf
        while job.is_live:
            if job.results().rows:
                first_point_seconds = min(first_point_seconds, time.perf_counter() - start)
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        seconds = time.perf_counter() - start
        is_complete = job.is_complete
        runner.close()

    row = [str(planned.fits), f"{first_point_seconds:.1f}", f"{seconds:.0f}", f"{estimated_seconds:.0f}"]
    print_table(["Fits", "First point, s", "Whole sweep, s", "Estimate shown, s"], [row])
    return {
        "first points within 10 s": first_point_seconds <= 10,
        "whole sweep within 3 minutes": is_complete and seconds <= 180,
    }


if __name__ == "__main__":
    sys.exit(report(pace() | first_sweep()))
