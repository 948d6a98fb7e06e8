"""IDAT's default settings against their targets: error, time, memory and interval coverage.

    python -m benchmarks.accuracy

Each fit is a whole ``idatlab fit`` process on a CPU, start-up included. Finished fits are cached by code
version, so an interrupted run resumes. Exits 1 if a target is missed.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from benchmarks.output import print_table, report
from core import Cohort, load_model, read_cohort, simulate
from core.data.building import build_cohort
from core.data.examples import EXAMPLES, example_table
from core.data.export import to_csv
from core.files import ROOT, write_json
from core.models.registry import make_model
from core.version import code_version

SEEDS = range(5)
"""The defaults were tuned on seeds from 100 up."""
FITTED, TESTED = 900, 2_000
CACHE = ROOT / "benchmarks/.cache"

# ru_maxrss starts at the size of the parent process, so a small process must stand between this one and the fit.
_MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure(fitting: Cohort, test: Cohort, seed: int) -> dict[str, float]:
    """Fit through the command line, and score IDAT, the simple methods and the floor on ``test``."""
    with tempfile.TemporaryDirectory() as folder:
        data, saved = Path(folder, "cohort.csv"), Path(folder, "model.idat")
        data.write_text(to_csv(fitting.to_frame()), encoding="utf-8")
        fit = ["fit", str(data), "--value", fitting.variables[0], "--out", str(saved), "--seed", str(seed)]
        command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "core.cli", *fit, "--set", "device=cpu"]
        start = time.perf_counter()
        peak = int(subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout)
        seconds = time.perf_counter() - start
        model, fitting = load_model(saved, device="cpu"), read_cohort(data, value=fitting.variables[0])
    predictions = {"idat": model.predict(test)}
    predictions |= {name: make_model(name, False, seed).fit(fitting).predict(test) for name in ("summary", "mean")}
    if test.bayes is not None:
        predictions["floor"] = test.bayes
    lower, upper = model.predict_interval(test).T
    return {
        **{name: float(np.mean((test.outcome - predicted) ** 2)) for name, predicted in predictions.items()},
        "coverage": float(np.mean((lower <= test.outcome) & (test.outcome <= upper))),
        "seconds": seconds,
        "megabytes": peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024),
    }


def cached(name: str, compute: Callable[[], dict[str, float]]) -> dict[str, float]:
    path = CACHE / code_version() / f"{name}.json"
    if not path.exists():
        print(f"Fitting {name}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_json(path, compute())
    return json.loads(path.read_text())


def simulated_fits(case: str) -> pd.DataFrame:
    rows = []
    for seed in SEEDS:
        cohort = simulate(case, n=FITTED + TESTED, observed=0.1, noise=0.3, seed=seed)
        rows.append(cached(f"case-{case}-{seed}", partial(measure, cohort[:FITTED], cohort[FITTED:], seed)))
    return pd.DataFrame(rows)


def real_fits(name: str) -> tuple[int, pd.DataFrame]:
    cohort = build_cohort(example_table(name), EXAMPLES[name].recipe)[0]
    cohort = cohort[cohort.has_outcome]
    folds = enumerate(KFold(5, shuffle=True, random_state=0).split(cohort.ids))
    rows = [cached(f"{name}-{k}", partial(measure, cohort[fit], cohort[test], k)) for k, (fit, test) in folds]
    return len(cohort), pd.DataFrame(rows)


def shared_cells(fits: pd.DataFrame) -> list[str]:
    coverage = fits["coverage"]
    return [
        f"{coverage.mean():.1%} ({coverage.min():.1%}–{coverage.max():.1%})",
        f"{fits['seconds'].max():.1f}",
        f"{fits['megabytes'].max():.0f}",
    ]


def main() -> int:
    shared = ["Coverage (range)", "Slowest fit, s", "Peak memory, MB"]
    targets: dict[str, bool] = {}
    rows = []
    for case in ("I", "II", "III"):
        fits = simulated_fits(case)
        ratio = fits["idat"] / fits["floor"]
        errors = [f"{fits['floor'].mean():.4f}", f"{ratio.mean():.2f} ({ratio.min():.2f}–{ratio.max():.2f})"]
        rows.append([case, *errors, f"{(fits['summary'] / fits['floor']).mean():.2f}", *shared_cells(fits)])
        targets[f"Case {case}: MSE at most 1.6 times the floor, for every seed"] = ratio.max() <= 1.6
        targets[f"Case {case}: every fit within 20 s"] = fits["seconds"].max() <= 20
        targets[f"Case {case}: every fit within 1 GB"] = fits["megabytes"].max() <= 1000
        targets[f"Case {case}: mean coverage 86–94%"] = 0.86 <= fits["coverage"].mean() <= 0.94
    print_table(["Case", "Floor MSE", "IDAT ÷ floor (range)", "`summary` ÷ floor", *shared], rows)

    rows = []
    for name in ("wages", "cholesterol", "bilirubin"):
        subjects, fits = real_fits(name)
        rmse = fits[["mean", "summary", "idat"]].mean() ** 0.5
        behind = rmse["idat"] / rmse["summary"]
        rows.append([name, f"{subjects:,}", *(f"{x:#.4g}" for x in rmse), f"{behind:.3f}", *shared_cells(fits)])
        if name != "bilirubin":
            targets[f"{name}: RMSE at most 1.05 times summary's"] = behind <= 1.05
            targets[f"{name}: mean coverage 86–94%"] = 0.86 <= fits["coverage"].mean() <= 0.94
    print_table(["Task", "Subjects", "`mean` RMSE", "`summary` RMSE", "IDAT RMSE", "IDAT ÷ `summary`", *shared], rows)

    return report(targets)


if __name__ == "__main__":
    sys.exit(main())
