"""The sweeps that come with the app: the one that the Sweeps page starts with, and the precomputed ones.

This command remakes the precomputed results in assets/sweeps.json, and resumes where it was interrupted:

    python -m core.studies.sweeps.shipped [NAME ...]

With names, it remakes those and keeps the others.
"""

import json
import sys
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from ...simulation.sparsity import MECHANISMS
from ...support.files import ROOT, write_json
from ...support.records import from_json
from ...support.text import listing
from .plan import CellResult, ResultRow, Sweep, SweepCell, plan_cells
from .results import SweepResults
from .run import SweepRun

PATH = ROOT / "assets/sweeps.json"


# What the Sweeps page starts with

USUAL_VALUES: dict[str, list[Any]] = {
    "observed": [0.1, 0.2, 0.5, 0.8, 1.0],
    "grid": [6, 11, 26, 51, 101],
    "batch_size": [16, 32, 64, 128, 256],
    "n": [50, 100, 200, 400, 800],
    "noise": [0.0, 0.15, 0.3, 0.6, 1.0],
    "mechanism": list(MECHANISMS),
}
"""The settings that the page can vary, and the values that it suggests for each."""
PANEL_VALUES: dict[str, list[Any]] = {"noise": [0.0, 0.3], "observed": [0.1, 0.2, 0.5], "n": [100, 200, 400]}
"""Fewer values for a second varied setting, since each gets a panel of the chart."""

FIRST_SWEEP = Sweep(
    vary={"observed": USUAL_VALUES["observed"]},
    models=["idat", "idat-pretrained", "mixed", "bayes"],
    # For so few subjects, these epochs and batches give as many steps as IDAT's defaults, with 40% of the work.
    fixed={"case": "I", "n": 200, "tested": 300, "epochs": 16, "batch_size": 32},
)


# The precomputed sweeps, which the page offers as presets


def _fixed_settings(case: str, **others: float) -> dict[str, Any]:
    return {"case": case, "n": 500, **others, "device": "cpu"}


def _sparsity_sweep(case: str) -> Sweep:
    return Sweep(
        vary={"observed": USUAL_VALUES["observed"], "noise": PANEL_VALUES["noise"]},
        models=[
            *("idat", "idat-pretrained", "idat-time-only", "mixed", "pace-linear", "pace-kernel", "pace-nn"),
            *("linear", "boosting", "summary", "mean", "bayes"),
        ],
        fixed=_fixed_settings(case),
    )


def _mesh_sweep(mesh_mode: str) -> Sweep:
    return Sweep(
        vary={"grid": USUAL_VALUES["grid"]},
        models=["idat", "idat-pretrained", "mixed", "pace-linear", "linear", "boosting", "bayes"],
        fixed=_fixed_settings("I", observed=0.2, noise=0.3),
        mesh=mesh_mode,
    )


def _batch_sweep(batch_mode: str) -> Sweep:
    return Sweep(
        vary={"batch_size": USUAL_VALUES["batch_size"]},
        models=["idat", "idat-pretrained", "idat-time-only", "mixed", "pace-linear", "bayes"],
        fixed=_fixed_settings("I", observed=0.1, noise=0.3),
        batch=batch_mode,
    )


SWEEPS = {
    "Sparsity, Case I": _sparsity_sweep("I"),
    "Sparsity, Case II": _sparsity_sweep("II"),
    "Sparsity, Case III": _sparsity_sweep("III"),
    "Borrowing, Case III": Sweep(
        vary={"observed": [0.1, 0.2, 0.5, 1.0]},
        models=["idat", "idat-time-only", "pace-nn", "pace-linear", "linear", "bayes"],
        seeds=12,  # its differences are small, and take more seeds to show
        fixed=_fixed_settings("III", noise=0.3),
    ),
    "Mesh, the same visits": _mesh_sweep("rebin"),
    "Mesh, a fixed fraction": _mesh_sweep("fixed-fraction"),
    "Batch size, fixed epochs": _batch_sweep("fixed-epochs"),
    "Batch size, fixed steps": _batch_sweep("fixed-steps"),
}


@dataclass(frozen=True)
class _StoredSweep:
    """One entry of assets/sweeps.json."""

    sweep: Sweep
    rows: list[ResultRow]


@cache
def load() -> dict[str, SweepResults]:
    """The results of the precomputed sweeps, by name."""
    return {name: SweepResults(stored.sweep, stored.rows, simulated=True) for name, stored in _read().items()}


def precomputed_rows(sweep: Sweep) -> list[ResultRow] | None:
    """The rows of a sweep of simulations if every one of its cells is precomputed, and otherwise None."""
    known = _results_by_cell()
    rows = []
    for labels, cell in plan_cells(sweep, None):
        if _identity(cell) not in known:
            return None
        rows.append(labels | known[_identity(cell)])
    return rows


@cache
def _results_by_cell() -> dict[str, CellResult]:
    results = {}
    for precomputed in load().values():
        for (labels, cell), row in zip(plan_cells(precomputed.sweep, None), precomputed.rows, strict=True):
            results[_identity(cell)] = {name: value for name, value in row.items() if name not in labels}
    return results


def _identity(cell: SweepCell) -> str:
    """What decides a cell's result, which the device does not."""
    settings = sorted((name, value) for name, value in cell.settings.items() if name != "device")
    return repr((cell.model, settings, cell.data, cell.seed))


def _read() -> dict[str, _StoredSweep]:
    return from_json(dict[str, _StoredSweep], json.loads(PATH.read_bytes()))


def _compute(name: str) -> _StoredSweep:
    """Run one of ``SWEEPS``, or exit if any of its fits fails."""
    run = SweepRun(SWEEPS[name], cohort=None)
    print(f"{name}: {len(run.missing)} of {run.fits} fits, about {run.seconds_left():.0f} s", file=sys.stderr)
    rows = run.run()
    failed = [row for row in rows if "error" in row]
    if failed:
        sys.exit(f"{name}: {len(failed)} failed, the first with {failed[0]}")
    rounded_rows = [row | {"mse": float(f"{row['mse']:.6g}")} for row in rows]
    return _StoredSweep(SWEEPS[name], rounded_rows)


def main(names: list[str]) -> None:
    unknown = [name for name in names if name not in SWEEPS]
    if unknown:
        sys.exit(f"There is no sweep {listing(unknown)}. The names are {listing(SWEEPS, most=len(SWEEPS))}.")
    stored = _read() if names else {}
    for name in names or SWEEPS:
        stored[name] = _compute(name)
    write_json(PATH, {name: asdict(stored[name]) for name in SWEEPS if name in stored})


if __name__ == "__main__":
    main(sys.argv[1:])
