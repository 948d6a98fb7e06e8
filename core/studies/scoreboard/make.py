"""Runs every installed method on every task, and writes assets/scoreboard.json.

    python -m core.studies.scoreboard.make [--model NAME]… [--task NAME]… [--weights PATH]

It resumes where it was interrupted. Rows of methods that it does not run are kept, so one that needs its own
environment can be added from there.
"""

import argparse
import json
import os
import platform
import sys
from dataclasses import asdict
from importlib.metadata import packages_distributions, version
from typing import Any

import numpy as np

from ...cohort.outcomes import HeldOut, Numeric
from ...methods.registry import METHODS
from ...support.estimate import Estimate
from ...support.files import write_bytes
from ..sweeps.cell import held_out_of
from ..sweeps.cell_set import CellSet
from ..sweeps.local import local_workers
from ..sweeps.plan import Sweep
from ..sweeps.running import SweepRun, with_outcomes
from ..sweeps.store import CellStore
from ..sweeps.summary import Results
from .board import PATH, REFERENCE, TIME_ONLY, TWIN_SEEDS, Row
from .tasks import OBSERVED, TASKS, cells_of, cohort_of

Result = dict[str, Any]


def results_of(task: str, models: list[str], settings: dict[str, str], workers: int) -> dict[str, list[Result]]:
    """For each method, a result for each fold."""
    cohort, cells = cohort_of(task), [cell for model in models for cell in cells_of(task, model, settings)]
    found = CellSet(cells, None if cohort is None else with_outcomes(cohort), CellStore())
    list(found.compute(found.missing[::-1], workers))  # the slowest first, so that no worker is left with it at the end
    keyed = list(zip(cells, found.keys, strict=True))
    return {model: [found.results[key] for cell, key in keyed if cell.model == model] for model in models}


def summarise(task: str, model: str, folds: list[Result], reference: list[Result]) -> Row:
    """Intervals are over the test subjects of all folds."""
    cohort = cohort_of(task)
    kind = Numeric() if cohort is None else cohort.outcome_kind
    held_out = HeldOut.pooled([held_out_of(fold, kind) for fold in folds])
    of_idat = HeldOut.pooled([held_out_of(fold, kind) for fold in reference])
    scores = held_out.metrics()
    gap = held_out.loss_minus(of_idat)
    package = METHODS[model].package
    names = packages_distributions().get(package.split(".")[0], []) if package else []
    return Row(
        task=task,
        model=model,
        scores={name: _rounded(scores[name]) for name in (TASKS[task].metric, "AUC") if name in scores},
        minus_idat=_rounded(gap),
        tested=len(held_out),
        fit_seconds=round(float(np.mean([fold["fit_seconds"] for fold in folds])), 2),
        prediction_microseconds=round(float(np.mean([fold["prediction_microseconds"] for fold in folds])), 1),
        parameters=round(np.mean([fold["parameters"] for fold in folds])),
        library=f"{package} {version(names[0])}" if names else None,
    )


def _rounded(estimate: Estimate) -> Estimate:
    return estimate.transformed(lambda value: float(f"{value:.5g}"))


def time_only_ratio(name: str, workers: int) -> Estimate:
    """The two differ by less than one training run does from the next, so this interval is over seeds."""
    task = TASKS[name]
    fixed = {"case": task.case, "noise": task.noise, "device": "cpu"}
    sweep = Sweep({"observed": [OBSERVED]}, [REFERENCE, TIME_ONLY], TWIN_SEEDS, fixed)
    results = Results(sweep, SweepRun(sweep, None).run(workers=workers), simulated=True)
    return _rounded(results.difference(results.paired("log_mse"), TIME_ONLY, REFERENCE).transformed(np.exp))


def _save(rows: list[Row], ratios: dict[str, Estimate]) -> None:
    """One row a line, so that a change shows in a diff."""
    old = json.loads(PATH.read_bytes()) if PATH.exists() else {}
    every = {(row["task"], row["model"]): row for row in [*old.get("rows", []), *map(asdict, rows)]}
    lines = ",\n".join(json.dumps(every[task, m]) for task in TASKS for m in METHODS if (task, m) in every)
    facts = {
        "machine": f"{os.cpu_count()} {platform.machine()} cores",
        "time_only_ratios": old.get("time_only_ratios", {}) | {task: asdict(ratio) for task, ratio in ratios.items()},
    }
    write_bytes(PATH, f'{json.dumps(facts)[:-1]}, "rows": [\n{lines}\n]}}\n'.encode())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", action="append", choices=list(METHODS))
    parser.add_argument("--task", action="append", choices=list(TASKS))
    parser.add_argument("--weights", help="For TabPFN, which is left out without them: a path, or hub.")
    parser.add_argument("--workers", type=int, default=local_workers())
    given, failures = parser.parse_args(), 0
    # The paper's recipe is the same network, trained for many minutes.
    left_out = {"idat-paper", *([] if given.weights else ["tabpfn"])}
    chosen = given.model or [name for name, method in METHODS.items() if method.is_installed and name not in left_out]
    for task in given.task or TASKS:
        models = [model for model in dict.fromkeys([REFERENCE, *chosen]) if model != "bayes" or TASKS[task].case]
        results = results_of(task, models, {"weights": given.weights}, given.workers)
        failed = {model: fold["error"] for model, folds in results.items() for fold in folds if "error" in fold}
        if REFERENCE not in failed:
            rows = [
                summarise(task, m, results[m], results[REFERENCE]) for m in models if m in chosen and m not in failed
            ]
            _save(
                rows, {task: time_only_ratio(task, given.workers)} if TIME_ONLY in chosen and TASKS[task].case else {}
            )
        print(f"{task}: {len(models) - len(failed)} methods", *map(str, failed.items()), sep="\n", file=sys.stderr)
        failures += len(failed)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
