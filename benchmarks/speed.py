"""The time and memory of ``idat`` with default settings. Part of ``benchmarks.idat``, and never cached."""

import tempfile
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness.output import print_table
from benchmarks.harness.stock_transformer import recipe_seconds
from benchmarks.harness.watch import Watched, watch_python
from core import Cohort, simulate
from core.estimator.model import Model, fit_model
from core.methods.factory import make_method
from core.methods.registry import METHODS
from core.simulation.simulator import draw_cohort
from core.support.tables import to_csv

Targets = dict[str, bool]


def whole_fit(case: str, n: int) -> Watched:
    """``idatlab fit`` as a process, at 10% observed."""
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "cohort.csv")
        data.write_text(to_csv(draw_cohort(case, n, 0.1, 0.3, None, 0, with_bayes=False).to_frame()), encoding="utf-8")
        fit = watch_python("-m", "core.cli", "fit", data, "--out", Path(folder, "model.idat"), "--set", "device=cpu")
    if fit.status:
        raise RuntimeError(fit.output)
    return fit


def timed_fit(name: str, cohort: Cohort, **settings: Any) -> tuple[Model, float]:
    method, start = make_method(name, 0, {"device": "cpu", **settings}), time.perf_counter()
    return fit_model(method, cohort), time.perf_counter() - start


def against_the_recipe() -> Targets:
    recipe, fits = recipe_seconds(), {case: whole_fit(case, 900) for case in ("I", "II", "III")}
    rows = [[f"`idatlab fit`, Case {c}*", f"{f.seconds:.1f}", f"{recipe / f.seconds:.0f}"] for c, f in fits.items()]
    print_table(["Work", "Seconds", "Times faster"], [["The paper's recipe", f"{recipe:,.0f}", ""], *rows])
    seconds, megabytes = max(fit.seconds for fit in fits.values()), max(fit.megabytes for fit in fits.values())
    return {
        f"the slowest fit is {recipe / seconds:.0f} times faster than the recipe; at least 50": recipe >= 50 * seconds,
        f"it takes {seconds:.1f} s and {megabytes:.0f} MB; at most 20 s and 1 GB": seconds <= 20 and megabytes <= 1_000,
    }


def against_the_libraries() -> Targets:
    if not METHODS["saint"].is_installed:
        return {f"FT-Transformer and SAINT were not measured; run {METHODS['saint'].install}": False}
    import_module("deeptab.models")
    cohort, found = simulate("I", n=2_900), {}
    test = cohort[900:]
    timed_fit("idat", cohort[:50], epochs=1)
    for name, grid in (("idat", None), *((m, g) for g in (None, 101) for m in ("ft-transformer", "saint"))):
        model, seconds = timed_fit(name, cohort[:900], grid=grid)
        error = np.mean((model.outputs(test) - test.outcome) ** 2) / np.mean((test.bayes - test.outcome) ** 2)  # type: ignore[operator]
        found[f"`{name}`" + ", full grid" * bool(grid)] = seconds, error
    own_seconds, own_error = found["`idat`"]
    rows = [[name, f"{s:.1f}", f"{s / own_seconds:.1f}", f"{error:.2f}"] for name, (s, error) in found.items()]
    print_table(["Fit to Case I*", "Seconds", "÷ `idat`", "MSE ÷ floor"], rows)
    return {
        f"{s / own_seconds:.1f} times faster than {name}; at least 5, at lower error": s >= 5 * own_seconds
        and own_error < error
        for name, (s, error) in list(found.items())[1:]
    }


def scaling() -> Targets:
    fits = {n: whole_fit("I", n) for n in (900, 9_000, 90_000)}
    rows = [[f"{n:,}", f"{fit.seconds:.1f}", f"{fit.megabytes:.0f}"] for n, fit in fits.items()]
    print_table(["Subjects", "`idatlab fit`, s", "Peak memory, MB"], rows)
    seconds, memory = fits[9_000].seconds / fits[900].seconds, fits[9_000].megabytes / fits[900].megabytes
    return {
        f"ten times the subjects take {seconds:.1f} times as long; at most 11": seconds <= 11,
        f"and {memory:.2f} times the memory; at most 2": memory <= 2,
    }


def grid_and_prediction() -> Targets:
    cohort = draw_cohort("I", 20_900, 0.1, 0.3, None, 0, with_bayes=False)
    jittered = replace(cohort, times=cohort.times + np.random.default_rng(0).uniform(0, 0.009, len(cohort.times)))
    timed_fit("idat", cohort[:50], epochs=1)
    (model, coarse), (_, fine) = (timed_fit("idat", jittered[:900], grid=grid) for grid in (100, 1_000))
    new, start = jittered[900:], time.perf_counter()
    model.outputs(new)
    each = 1e3 * (time.perf_counter() - start) / len(new)
    header = ["Fit on 100 grid points, s", "The same visits on 1,000, s", "Prediction, ms a subject"]
    print_table(header, [[f"{coarse:.1f}", f"{fine:.1f}", f"{each:.2f}"]])
    return {
        f"ten times the grid takes {fine / coarse:.2f} times as long; at most 1.5": fine <= 1.5 * coarse,
        f"prediction takes {each:.2f} ms a subject; at most 0.3": each <= 0.3,
    }
