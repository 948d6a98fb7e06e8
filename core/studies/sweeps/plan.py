"""What a sweep varies, and the cells that it comes to."""

import math
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from ...cohort.cohort import Cohort
from ...cohort.grid import GRID_SIZES
from ...methods.factory import make_method, method_class
from ...methods.idat.settings import resolve_settings
from ...methods.registry import METHODS, SIMULATIONS_ONLY
from ...simulation.simulator import check_simulation
from ...simulation.sparsity import FRACTIONS, MECHANISMS
from ...support import limits
from ...support.errors import IDATLabError, Range, check_choice
from ...support.text import count, listing, setting_in_words

TESTED = 2_000
"""Fresh subjects that score a fit to simulated data."""
TEST_SHARE = 0.2
SIMULATED: dict[str, Any] = {
    "case": "I",
    "observed": 0.1,
    "noise": 0.3,
    "mechanism": None,
    "n": 900,
    "prevalence": None,
}
"""The data's settings, and their defaults. ``n`` counts the subjects that are fitted."""
UPLOADED: dict[str, Any] = {"observed": 1.0, "noise": 0.0, "mechanism": "uniform", "n": None}
MESHES = {"rebin": "The same visits, re-binned", "fixed-fraction": "A fixed fraction of the mesh"}
BUDGETS = {"fixed-epochs": "Fixed epochs", "fixed-steps": "Fixed steps"}
_LABELS = {"observed": "observed fraction", "grid": "mesh size", "n": "sample size"}

Row = dict[str, Any]
"""A cell's ``model``, ``seed``, any ``fold`` and the varied settings, then its scores or its ``error``."""


@dataclass(frozen=True)
class Sweep:
    vary: dict[str, list[Any]]
    models: list[str]
    seeds: int = 3
    fixed: dict[str, Any] = field(default_factory=dict)
    """Settings of the data, and of those models that have them."""
    mesh: str = "rebin"
    batch: str = "fixed-epochs"
    folds: int | None = None
    """For a cohort: cross-validate within each seed, in place of one random split."""


@dataclass(frozen=True)
class Cell:
    """One fit and its test. It is plain data, and with the code and any cohort it decides the result."""

    model: str
    settings: dict[str, Any]
    data: dict[str, Any]
    seed: int
    fold: int | None = None
    folds: int | None = None
    detailed: bool = False
    """Whether the result also holds each test subject's ``truth`` and ``outputs``."""


def setting_label(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " "))


def value_label(name: str, value: Any) -> str:
    if name == "observed":
        return f"{100 * value:.3g}%"
    return MECHANISMS[value].label if name == "mechanism" else f"{value:g}" if isinstance(value, float) else str(value)


def describe_sweep(sweep: Sweep) -> str:
    """What is held fixed."""
    parts = [setting_in_words(setting_label(name), value_label(name, value)) for name, value in sweep.fixed.items()]
    parts += [MESHES[sweep.mesh].lower()] * ("grid" in sweep.vary)
    parts += [BUDGETS[sweep.batch].lower()] * ("batch_size" in sweep.vary)
    return ", ".join([*parts, count(sweep.seeds, "seed"), *[f"{sweep.folds} folds"] * bool(sweep.folds)])


def planned_rows(sweep: Sweep) -> int:
    return math.prod(map(len, sweep.vary.values())) * len(sweep.models) * sweep.seeds * (sweep.folds or 1)


def settings_of(model: str) -> set[str]:
    """The seed is not among them: the sweep sets it."""
    return set(method_class(model)().settings()) - {"random_state"}


def tested_share(sweep: Sweep) -> float:
    return 1 / sweep.folds if sweep.folds else TEST_SHARE


def fitted_subjects(data: dict[str, Any], folds: int | None, cohort: Cohort | None) -> int:
    return int(data["n"] or round(len(cohort or ()) * (1 - (1 / folds if folds else TEST_SHARE))))


def plan_cells(sweep: Sweep, cohort: Cohort | None) -> list[tuple[Row, Cell]]:
    """Each row's labels and its cell. Rows share a cell where a setting does not affect their model.

    ``cohort`` is None for simulations. Whatever is wrong with the sweep as a whole is refused here.
    """
    _check(sweep, cohort)
    defaults = SIMULATED if cohort is None else UPLOADED
    known = {name: settings_of(name) for name in sweep.models}
    usable = set(defaults).union(*known.values(), ["grid"] * (sweep.mesh == "fixed-fraction"))
    if unknown := [name for name in (*sweep.vary, *sweep.fixed) if name not in usable]:
        raise IDATLabError(
            f"Neither the data nor any chosen method has the setting {listing(unknown)}. "
            f"Add a method that has it, or choose among {listing(sorted(usable), 40)}."
        )
    rows = []
    for values in product(*sweep.vary.values()):
        point = dict(zip(sweep.vary, values, strict=True))
        chosen = sweep.fixed | point
        data = _data(sweep, {name: chosen.get(name, default) for name, default in defaults.items()}, chosen, cohort)
        for model in sweep.models:
            settings = {name: value for name, value in chosen.items() if name in known[model]}
            make_method(model, settings=settings)
            if "batch_size" in point and "batch_size" in settings:
                n = fitted_subjects(data, sweep.folds, cohort)
                settings["epochs"] = _epochs(sweep, model, settings, n)
                if settings["batch_size"] is not None:  # all batches larger than the cohort are one fit
                    settings["batch_size"] = min(settings["batch_size"], n)
            for seed, fold in product(range(sweep.seeds), range(sweep.folds) if sweep.folds else [None]):
                labels = {"model": model, "seed": seed} | ({} if fold is None else {"fold": fold}) | point
                rows.append((labels, Cell(model, settings, data, seed, fold, sweep.folds)))
    return rows


def _check(sweep: Sweep, cohort: Cohort | None) -> None:
    if not sweep.models or not sweep.vary:
        raise IDATLabError("Choose at least one method (--model), and a setting to vary (--vary).")
    for name, values in {"the methods": sweep.models, **sweep.vary}.items():
        if not values or len(set(values)) < len(values):
            raise IDATLabError(f"Give {name} at least one value, and none twice.")
    for model in sweep.models:
        check_choice("The model", model, METHODS)
    if both := [name for name in sweep.vary if name in sweep.fixed]:
        raise IDATLabError(f"{listing(both)} is both varied and fixed. Keep one.")
    Range(1, 1_000, whole=True).check("The number of seeds", sweep.seeds)
    check_choice("The mesh", sweep.mesh, MESHES)
    check_choice("The batch budget", sweep.batch, BUDGETS)
    if sweep.folds is not None:
        Range(2, 20, whole=True).check("The number of folds", sweep.folds)
    limits.check_size(planned_rows(sweep), limits.SWEEP_CELLS, "fits", "Use fewer values, methods or seeds.")
    if cohort is None:
        if sweep.folds:
            raise IDATLabError("Simulations are scored on fresh subjects, so they have no folds. Leave --folds out.")
        return
    if "bayes" in sweep.models:
        raise IDATLabError(SIMULATIONS_ONLY)
    if "mechanism" in sweep.vary and sweep.vary.get("observed", [sweep.fixed.get("observed", 1)]) == [1]:
        raise IDATLabError("With every visit kept, the mechanism changes nothing. Keep fewer (--observed).")


def _data(sweep: Sweep, data: dict[str, Any], chosen: dict[str, Any], cohort: Cohort | None) -> dict[str, Any]:
    mesh = chosen.get("grid") if sweep.mesh == "fixed-fraction" else None
    if data["n"] is not None or cohort is None:
        most = limits.SUBJECTS - TESTED if cohort is None else fitted_subjects({"n": None}, sweep.folds, cohort)
        Range(5, most, whole=True).check("The number of subjects to fit, n,", data["n"])
    if cohort is None:
        mesh = 101 if mesh is None else mesh
        check_simulation(
            data["case"],
            data["n"] + TESTED,
            data["observed"],
            data["noise"],
            data["mechanism"],
            mesh,
            data["prevalence"],
        )
    else:
        FRACTIONS.check("The observed fraction", data["observed"])
        Range(0, 100).check("The added noise", data["noise"])
        check_choice("The mechanism", data["mechanism"], MECHANISMS)
        if mesh is not None:
            GRID_SIZES.check("grid", mesh)
    return data | {"observed": float(data["observed"]), "noise": float(data["noise"]), "mesh": mesh}


def _epochs(sweep: Sweep, model: str, settings: dict[str, Any], n: int) -> int:
    """Those of the preset's batch size, or as many as make about the same number of steps."""
    own = resolve_settings(METHODS[model].settings | settings)
    usual = resolve_settings(METHODS[model].settings | settings | {"batch_size": None})
    training = n - own.validation_size(n)
    epochs = usual.epochs_for(training)
    if sweep.batch == "fixed-epochs":
        return epochs
    return max(1, round(epochs * usual.batches_for(training) / own.batches_for(training)))
