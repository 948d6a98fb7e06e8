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
from itertools import product
from typing import Any

import numpy as np

from ...cohort.outcomes import HeldOut, Numeric, OutcomeKind
from ...methods.registry import FLOOR, METHODS
from ...support.estimate import Estimate
from ...support.files import write_bytes
from ..sweeps.cell import held_out_of
from ..sweeps.cell_store import CellStore
from ..sweeps.plan import CellResult, Sweep
from ..sweeps.results import SweepResults
from ..sweeps.run import CellSet, SweepRun, with_outcomes
from ..sweeps.workers import local_workers
from . import board
from .board import IDAT, TIME_ONLY, TIME_ONLY_SEEDS, BoardRow
from .tasks import OBSERVED, TASKS, cells_of, cohort_of


def results_of(task: str, models: list[str], settings: dict[str, Any], workers: int) -> dict[str, list[CellResult]]:
    """Each method's result in each fold of a task. Only the cells that are not stored are computed."""
    cohort = cohort_of(task)
    if cohort is not None:
        cohort = with_outcomes(cohort)
    cells = [cell for model in models for cell in cells_of(task, model, settings)]
    cell_set = CellSet(cells, cohort, CellStore())
    slowest_first = cell_set.missing[::-1]  # so that no worker is left alone with a slow one at the end
    for _ in cell_set.compute(slowest_first, workers):
        pass

    results: dict[str, list[CellResult]] = {model: [] for model in models}
    for cell, key in zip(cells, cell_set.keys, strict=True):
        results[cell.model].append(cell_set.results[key])
    return results


def summarise(task: str, model: str, folds: list[CellResult], idat_folds: list[CellResult]) -> BoardRow:
    """One method's row. Its intervals are over the test subjects of all folds, and its costs are means over folds."""
    held_out = _pooled(task, folds)
    metrics = held_out.metrics()
    shown_metrics = [name for name in (TASKS[task].metric, "AUC") if name in metrics]
    return BoardRow(
        task=task,
        model=model,
        scores={name: _rounded(metrics[name]) for name in shown_metrics},
        minus_idat=_rounded(held_out.loss_minus(_pooled(task, idat_folds))),
        tested=len(held_out),
        fit_seconds=round(_mean_of("fit_seconds", folds), 2),
        prediction_microseconds=round(_mean_of("prediction_microseconds", folds), 1),
        parameters=round(_mean_of("parameters", folds)),
        library=_library_of(model),
    )


def _pooled(task: str, folds: list[CellResult]) -> HeldOut:
    return HeldOut.pooled([held_out_of(fold, _kind_of(task)) for fold in folds])


def _kind_of(task: str) -> OutcomeKind:
    cohort = cohort_of(task)
    return Numeric() if cohort is None else cohort.outcome_kind  # every simulated task has a numeric outcome


def _mean_of(cost: str, folds: list[CellResult]) -> float:
    return float(np.mean([fold[cost] for fold in folds]))


def _rounded(estimate: Estimate) -> Estimate:
    """The estimate to five significant digits, which keeps scoreboard.json small."""
    return estimate.transformed(lambda value: float(f"{value:.5g}"))


def _library_of(model: str) -> str | None:
    """The name and version of the library that a method comes from, or None for one of IDAT Lab's own."""
    package = METHODS[model].package
    if package is None:
        return None
    top_level = package.split(".")[0]
    distributions = packages_distributions().get(top_level)
    return f"{package} {version(distributions[0])}" if distributions else None


def time_only_ratio(task: str, workers: int) -> Estimate:
    """The ratio of IDAT's MSE without inter-sample attention to its MSE with it, in a simulated task.

    The two differ by less than the variation between training runs, so the interval is over seeds.
    """
    sweep = Sweep(
        vary={"observed": [OBSERVED]},
        models=[IDAT, TIME_ONLY],
        seeds=TIME_ONLY_SEEDS,
        fixed={"case": TASKS[task].case, "noise": TASKS[task].noise, "device": "cpu"},
    )
    rows = SweepRun(sweep, cohort=None).run(workers=workers)
    results = SweepResults(sweep, rows, simulated=True)
    log_ratio = results.difference(results.paired("log_mse"), TIME_ONLY, IDAT)
    return _rounded(log_ratio.transformed(np.exp))


def _save(new_rows: list[BoardRow], new_ratios: dict[str, Estimate]) -> None:
    """Put these results into scoreboard.json, in place of any old ones of the same task and method."""
    old = board.load() if board.PATH.exists() else board.Board(machine="", rows=[], time_only_ratios={})
    rows = {(row.task, row.model): row for row in [*old.rows, *new_rows]}
    ratios = old.time_only_ratios | new_ratios

    machine_json = json.dumps(f"{os.cpu_count()} {platform.machine()} cores")
    ratios_json = json.dumps({task: asdict(ratio) for task, ratio in ratios.items()})
    # One row a line, so that a change shows in a diff.
    lines = [json.dumps(asdict(rows[key])) for key in product(TASKS, METHODS) if key in rows]
    rows_json = "[\n" + ",\n".join(lines) + "\n]"
    text = f'{{"machine": {machine_json}, "time_only_ratios": {ratios_json}, "rows": {rows_json}}}\n'
    write_bytes(board.PATH, text.encode())


def _update_task(task: str, chosen: list[str], weights: str | None, workers: int) -> int:
    """Run the chosen methods on one task and save their rows. Returns how many methods failed."""
    is_simulated = TASKS[task].is_simulated
    wanted = [model for model in dict.fromkeys(chosen) if is_simulated or model != FLOOR]
    wanted = [model for model in wanted if METHODS[model].suits(_kind_of(task).name)]
    models = list(dict.fromkeys([IDAT, *wanted]))  # every row is paired with IDAT's
    results = results_of(task, models, {"weights": weights}, workers)
    errors = {}
    for model, folds in results.items():
        for fold in folds:
            if "error" in fold:
                errors[model] = fold["error"]

    if IDAT not in errors:
        rows = [summarise(task, model, results[model], results[IDAT]) for model in wanted if model not in errors]
        ratios = {}
        if is_simulated and TIME_ONLY in wanted:
            ratios[task] = time_only_ratio(task, workers)
        _save(rows, ratios)

    print(f"{task}: {len(models) - len(errors)} methods", file=sys.stderr)
    for model_and_error in errors.items():
        print(model_and_error, file=sys.stderr)
    return len(errors)


def _usual_methods(has_weights: bool) -> list[str]:
    """The methods that are run when none is named."""
    left_out = {"idat-paper"}  # it is the same network as IDAT, trained for many minutes
    if not has_weights:
        left_out.add("tabpfn")
    return [name for name, entry in METHODS.items() if entry.is_installed and name not in left_out]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", action="append", choices=list(METHODS))
    parser.add_argument("--task", action="append", choices=list(TASKS))
    parser.add_argument("--weights", help="For TabPFN, which is left out without them: a path, or hub.")
    parser.add_argument("--workers", type=int, default=local_workers())
    arguments = parser.parse_args()

    chosen = arguments.model or _usual_methods(has_weights=bool(arguments.weights))
    n_failed = 0
    for task in arguments.task or TASKS:
        n_failed += _update_task(task, chosen, arguments.weights, arguments.workers)
    return 1 if n_failed else 0


if __name__ == "__main__":
    sys.exit(main())
