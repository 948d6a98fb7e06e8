"""The time and memory of ``idat`` with default settings. Part of ``benchmarks.idat``, and never cached.

The *floor* is the error of the best possible prediction, which only a simulation has.
"""

import tempfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import stock_transformer
from benchmarks.harness.output import Targets, print_table
from benchmarks.harness.watch import WatchedProcess, watch_python
from core import Cohort, simulate
from core.evaluation.fold import FoldResult, fit_and_test
from core.methods.factory import make_method
from core.methods.registry import FLOOR, METHODS
from core.simulation.cases import CASES
from core.simulation.parameters import DEFAULTS, FULL_MESH
from core.simulation.simulator import draw_cohort
from core.support.tables import to_csv

FITTED = 900
TESTED = 2_000
TIMED_PREDICTIONS = 20_000
LIBRARY_METHODS = ("ft-transformer", "saint")


# ``idatlab fit`` as a whole process, with its imports and its reading of the file


def against_the_stock_transformer() -> Targets:
    """Compare a whole ``idatlab fit`` with the extrapolated time of the stock transformer's training steps."""
    stock_seconds = stock_transformer.extrapolated_seconds()
    fits = {case: _fit_by_command(case, FITTED) for case in CASES}

    stock_label = (
        f"The stock transformer, extrapolated from {stock_transformer.TIMED_EPOCHS} "
        f"of its {stock_transformer.EPOCHS} epochs"
    )
    rows = [[stock_label, f"{stock_seconds:,.0f}", ""]]
    for case, fit in fits.items():
        rows.append([f"`idatlab fit`, Case {case}*", f"{fit.seconds:.1f}", f"{stock_seconds / fit.seconds:.0f}"])
    print_table(["Work", "Seconds", "Times faster"], rows)

    seconds = max(fit.seconds for fit in fits.values())
    megabytes = max(fit.megabytes for fit in fits.values())
    speed_up = stock_seconds / seconds
    comparison = f"the slowest fit is {speed_up:.0f} times faster than the stock transformer (extrapolated)"
    return {
        f"{comparison}; at least 50": speed_up >= 50,
        f"it takes {seconds:.1f} s and {megabytes:.0f} MB; at most 20 s and 1 GB": seconds <= 20 and megabytes <= 1_000,
    }


def scaling() -> Targets:
    """Fit ten and a hundred times as many subjects."""
    fits = {n: _fit_by_command("I", n) for n in (FITTED, 10 * FITTED, 100 * FITTED)}
    rows = [[f"{n:,}", f"{fit.seconds:.1f}", f"{fit.megabytes:.0f}"] for n, fit in fits.items()]
    print_table(["Subjects", "`idatlab fit`, s", "Peak memory, MB"], rows)

    time_ratio = fits[10 * FITTED].seconds / fits[FITTED].seconds
    memory_ratio = fits[10 * FITTED].megabytes / fits[FITTED].megabytes
    return {
        f"ten times the subjects take {time_ratio:.1f} times as long; at most 11": time_ratio <= 11,
        f"and {memory_ratio:.2f} times the memory; at most 2": memory_ratio <= 2,
    }


def _fit_by_command(case: str, n: int) -> WatchedProcess:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "cohort.csv")
        data.write_text(to_csv(_simulate_without_floor(case, n).to_frame()), encoding="utf-8")
        fit = watch_python("-m", "core.cli", "fit", data, "--out", Path(folder, "model.idat"), "--set", "device=cpu")
    fit.raise_if_failed()
    return fit


def _simulate_without_floor(case: str, n: int) -> Cohort:
    """The default simulation, less the best possible predictions, which are slow to compute for many subjects."""
    return draw_cohort(case, n, DEFAULTS.observed, DEFAULTS.noise, mechanism=None, seed=0, with_bayes=False)


# Fits within this process


def grid_and_prediction() -> Targets:
    """Fit the same visits on a coarse and on a fine grid, and time the prediction of many new subjects."""
    cohort = _simulate_without_floor("I", FITTED + TIMED_PREDICTIONS)
    _warm_up(cohort)
    # Simulated visits are multiples of 0.01. Moved off those, they fill a fine grid too.
    jitter = np.random.default_rng(0).uniform(0, 0.009, len(cohort.times))
    cohort = replace(cohort, times=cohort.times + jitter)
    coarse = _fit_on_cpu("idat", cohort, grid=100)
    fine = _fit_on_cpu("idat", cohort, grid=1_000)

    milliseconds_per_subject = 1_000 * coarse.prediction_time.wall / len(coarse.test)
    header = ["Fit on 100 grid points, s", "The same visits on 1,000, s", "Prediction, ms a subject"]
    row = [f"{coarse.fit_time.wall:.1f}", f"{fine.fit_time.wall:.1f}", f"{milliseconds_per_subject:.2f}"]
    print_table(header, [row])

    time_ratio = fine.fit_time.wall / coarse.fit_time.wall
    return {
        f"ten times the grid takes {time_ratio:.2f} times as long; at most 1.5": time_ratio <= 1.5,
        f"prediction takes {milliseconds_per_subject:.2f} ms a subject; at most 0.3": milliseconds_per_subject <= 0.3,
    }


def against_the_libraries() -> Targets:
    """Compare IDAT with two tabular transformers of another library, on their default grid and on the full one."""
    if not METHODS["saint"].is_installed:
        return {f"FT-Transformer and SAINT were not measured; run {METHODS['saint'].install}": False}
    import_module("deeptab.models")  # so that no fit is charged for it
    cohort = simulate("I", n=FITTED + TESTED)
    _warm_up(cohort)

    floor = fit_and_test(make_method(FLOOR), cohort[:FITTED], cohort[FITTED:])
    idat = _fit_on_cpu("idat", cohort)
    rivals = {}
    for name in LIBRARY_METHODS:
        rivals[f"`{name}`"] = _fit_on_cpu(name, cohort, grid=None)
    for name in LIBRARY_METHODS:
        rivals[f"`{name}`, full grid"] = _fit_on_cpu(name, cohort, grid=FULL_MESH)

    rows = []
    for label, result in {"`idat`": idat, **rivals}.items():
        seconds = result.fit_time.wall
        error_ratio = _mse(result) / _mse(floor)
        rows.append([label, f"{seconds:.1f}", f"{seconds / idat.fit_time.wall:.1f}", f"{error_ratio:.2f}"])
    print_table(["Fit to Case I*", "Seconds", "÷ `idat`", "MSE ÷ floor"], rows)

    targets = {}
    for label, rival in rivals.items():
        speed_up = rival.fit_time.wall / idat.fit_time.wall
        is_met = speed_up >= 5 and _mse(idat) < _mse(rival)
        targets[f"{speed_up:.1f} times faster than {label}; at least 5, at lower error"] = is_met
    return targets


def _fit_on_cpu(name: str, cohort: Cohort, **settings: Any) -> FoldResult:
    """Fit a method to the cohort's first ``FITTED`` subjects, and test it on the rest."""
    method = make_method(name, settings={"device": "cpu", **settings})
    return fit_and_test(method, cohort[:FITTED], cohort[FITTED:])


def _warm_up(cohort: Cohort) -> None:
    """Make a tiny fit, so that no timed one pays for what torch loads at its first."""
    method = make_method("idat", settings={"device": "cpu", "epochs": 1})
    fit_and_test(method, cohort[:50], cohort[50:60])


def _mse(result: FoldResult) -> float:
    return float(result.test.losses.mean())
