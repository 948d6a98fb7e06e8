"""The definition of a sweep, and its expansion into cells.

A *setting* belongs to the data, as ``observed`` does, or to some methods, as ``epochs`` does. A sweep varies some
settings and fixes others. A *point* is one value for each varied setting. A *cell* is one method's fit and test at
one point, seed and fold. Throughout, ``cohort`` is the user's cohort, or None for a sweep of simulations.
"""

import math
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from ...cohort.cohort import Cohort
from ...cohort.grid import GRID_SIZES
from ...cohort.landmarks import at_landmark
from ...evaluation.splits import USUAL_TEST_FRACTION, check_can_be_split
from ...methods.factory import make_method, settings_of
from ...methods.idat.settings import resolve_settings
from ...methods.registry import FLOOR, METHODS, SIMULATIONS_ONLY, check_suits
from ...simulation import parameters
from ...simulation.simulator import check_simulation, simulated_kind
from ...simulation.sparsity import MECHANISMS
from ...support import limits
from ...support.errors import IDATLabError, Range, check_choice
from ...support.text import in_full, listing

SEED_COUNTS = Range(1, 1_000, whole=True)
_FOLD_COUNTS = Range(2, 20, whole=True)
MESH_MODE_LABELS = {"rebin": "The same visits, re-binned", "fixed-fraction": "A fixed fraction of the mesh"}
BATCH_MODE_LABELS = {"fixed-epochs": "Fixed epochs", "fixed-steps": "Fixed steps"}

Point = dict[str, Any]
"""A value for each varied setting, by the setting's name."""
CellResult = dict[str, Any]
"""A cell's scores and costs by their column names, as they are stored. A failed cell has only an ``error``."""
ResultRow = dict[str, Any]
"""A cell's ``model``, ``seed``, any ``fold`` and its point, and then its ``CellResult``."""


@dataclass(frozen=True)
class Sweep:
    """Which methods to compare, and at which settings. Stored runs hold these field names."""

    vary: dict[str, list[Any]]
    """The values of each varied setting. The first setting is the chart's x axis."""
    models: list[str]
    """The methods' names in the registry."""
    seeds: int = 3
    """The number of times that everything is repeated, with new subjects or a new split."""
    fixed: dict[str, Any] = field(default_factory=dict)
    """Settings of the data, and of those methods that have them."""
    mesh: str = "rebin"
    """The mesh mode, which says what the setting ``grid`` changes.

    With "rebin" it changes only the methods' grid. With "fixed-fraction" it also changes the times at which visits
    can fall.
    """
    batch: str = "fixed-epochs"
    """The batch mode: batch sizes are compared at equal epochs ("fixed-epochs") or equal steps ("fixed-steps")."""
    folds: int | None = None
    """The number of folds of a cohort's cross-validation within each seed, or None for one random split."""

    @property
    def n_rows(self) -> int:
        """The number of rows in the sweep's results: one per point, method, seed and fold."""
        n_points = math.prod(len(values) for values in self.vary.values())
        return n_points * len(self.models) * self.seeds * (self.folds or 1)

    @property
    def landmarks(self) -> list[Any]:
        """The landmarks that take the place of the task's own, if any."""
        if "landmark" in self.fixed:
            return [self.fixed["landmark"]]
        return self.vary.get("landmark", [])

    @property
    def kept_fractions(self) -> list[float]:
        """The fractions of a cohort's visits that thinning keeps."""
        if "observed" in self.vary:
            return self.vary["observed"]
        return [self.fixed.get("observed", COHORT_DEFAULTS.observed)]


@dataclass(frozen=True)
class SimulatedData:
    """How a cell's subjects are simulated. Most fields are arguments of ``draw_cohort``."""

    case: str
    observed: float
    noise: float
    mechanism: str | None
    n: int
    """The number of subjects that are fitted. The ``tested`` ones are drawn in addition."""
    prevalence: float | None
    censored: float | None
    mesh: int
    tested: int = parameters.SWEEP_TEST_SUBJECTS


@dataclass(frozen=True)
class CohortData:
    """What a cell does to the user's cohort before it fits."""

    observed: float
    """The share of visits that is kept."""
    noise: float
    """The error that is added to the measurements, in units of each variable's standard deviation."""
    mechanism: str
    """The name of the rule that decides which visits are kept."""
    n: int | None
    """The number of subjects to fit, from those that are not tested, or None for all of them."""
    mesh: int | None
    """The number of times into which visits are binned, or None for no binning."""
    landmark: float | None = None
    """For a time to an event, a landmark in place of the task's own. The inputs' end and the horizon move with it."""


SIMULATION_DEFAULTS = SimulatedData(
    case=parameters.SWEEP_DEFAULTS.case,
    observed=parameters.SWEEP_DEFAULTS.observed,
    noise=parameters.SWEEP_DEFAULTS.noise,
    mechanism=parameters.SWEEP_DEFAULTS.mechanism,
    n=parameters.SWEEP_DEFAULTS.n,
    prevalence=parameters.SWEEP_DEFAULTS.prevalence,
    censored=parameters.SWEEP_DEFAULTS.censored,
    mesh=parameters.FULL_MESH,
)
COHORT_DEFAULTS = CohortData(observed=1.0, noise=0.0, mechanism=parameters.THINNING_MECHANISM, n=None, mesh=None)

# The fields that a sweep can vary or fix by name. The mesh is not one of them: it follows the setting ``grid``.
SIMULATION_SETTINGS = frozenset(vars(SIMULATION_DEFAULTS)) - {"mesh"}
_FEWEST_SUGGESTED = 15
METHODS_OWN_SETTINGS = {"grid": "mesh", "batch_size": "batch size"}
"""The usual settings to vary that only some methods have, each with the noun for what the others lack."""
_COHORT_SETTINGS = frozenset(vars(COHORT_DEFAULTS)) - {"mesh"}


@dataclass(frozen=True)
class SweepCell:
    """One fit and its test. It is plain data. Together with the code and any cohort, it determines the result."""

    model: str
    settings: dict[str, Any]
    """The method's settings."""
    data: SimulatedData | CohortData
    seed: int
    fold: int | None = None
    """The index of the fold that is tested, or None without cross-validation."""
    folds: int | None = None
    detailed: bool = False
    """Whether the result also holds each test subject's id, outcome and output."""


def tested_share(folds: int | None) -> float:
    """The share of a cohort's subjects that one cell tests."""
    return 1 / folds if folds else USUAL_TEST_FRACTION


def fitted_subjects(data: SimulatedData | CohortData, folds: int | None, cohort: Cohort | None) -> int:
    """The approximate number of subjects that a cell fits."""
    if data.n is not None:
        return int(data.n)
    assert cohort is not None  # a simulation always has its n
    return _untested_subjects(len(cohort), folds)


def sizes_within(cohort: Cohort, wanted: list[int]) -> list[int]:
    """These sample sizes or, if the cohort is too small for the last, the most that it allows and its halvings."""
    most = _untested_subjects(int(cohort.has_outcome.sum()), folds=None)
    if most == 0 or most >= wanted[-1]:
        return wanted
    halvings = [most // 2**times for times in reversed(range(len(wanted)))]
    return [size for size in halvings if size >= _FEWEST_SUGGESTED] or [most]


def tested_folds(folds: int | None) -> list[int | None]:
    """The values of ``SweepCell.fold`` within one seed: each fold's index, or only None without cross-validation."""
    return list(range(folds)) if folds else [None]


def _untested_subjects(n_subjects: int, folds: int | None) -> int:
    return round(n_subjects * (1 - tested_share(folds)))


# From a sweep to its cells


def plan_cells(sweep: Sweep, cohort: Cohort | None) -> list[tuple[ResultRow, SweepCell]]:
    """The labels and the cell of each row of the results. Whatever is wrong with the sweep is refused here.

    Where a setting does not affect a method, several rows have equal cells.
    """
    _check_design(sweep)
    _check_suits_the_data(sweep, cohort)
    _check_setting_names(sweep, cohort)

    planned = []
    for values in product(*sweep.vary.values()):
        point = dict(zip(sweep.vary, values, strict=True))
        chosen = sweep.fixed | point
        data = _simulated_data(sweep, chosen) if cohort is None else _cohort_data(sweep, chosen, cohort)
        n_fitted = fitted_subjects(data, sweep.folds, cohort)
        for model in sweep.models:
            check_suits(model, _kind_of_outcome(data, cohort))
            settings = _method_settings(sweep, model, chosen, n_fitted)
            for seed, fold in product(range(sweep.seeds), tested_folds(sweep.folds)):
                labels: ResultRow = {"model": model, "seed": seed}
                if fold is not None:
                    labels["fold"] = fold
                planned.append((labels | point, SweepCell(model, settings, data, seed, fold, sweep.folds)))
    return planned


def _kind_of_outcome(data: SimulatedData | CohortData, cohort: Cohort | None) -> str:
    if isinstance(data, SimulatedData):
        return simulated_kind(data.prevalence, data.censored)
    assert cohort is not None
    return cohort.outcome_kind.name


def _simulated_data(sweep: Sweep, chosen: dict[str, Any]) -> SimulatedData:
    """The simulation that the chosen settings describe. Invalid values are refused."""
    data = replace(SIMULATION_DEFAULTS, **_only(chosen, SIMULATION_SETTINGS))
    mesh = _mesh_of_visits(sweep, chosen)
    if mesh is not None:
        data = replace(data, mesh=mesh)
    parameters.FITTED_SUBJECT_COUNTS.check("The number of subjects to fit, n,", data.n)
    parameters.TESTED_SUBJECT_COUNTS.check("The number of subjects to test", data.tested)
    n_drawn = data.n + data.tested
    check_simulation(
        data.case, n_drawn, data.observed, data.noise, data.mechanism, data.mesh, data.prevalence, data.censored
    )
    # 1 and 1.0 differ in JSON, and must not give two cells.
    return replace(data, observed=float(data.observed), noise=float(data.noise))


def _cohort_data(sweep: Sweep, chosen: dict[str, Any], cohort: Cohort) -> CohortData:
    """The changes to the cohort that the chosen settings describe. Invalid values are refused."""
    data = replace(COHORT_DEFAULTS, **_only(chosen, _COHORT_SETTINGS), mesh=_mesh_of_visits(sweep, chosen))
    if data.landmark is not None:
        cohort = at_landmark(cohort, data.landmark)
        landmark = float(data.landmark)
        data = replace(data, landmark=landmark)
        try:
            check_can_be_split(cohort)
        except IDATLabError as error:
            raise IDATLabError(f"At the landmark {in_full(landmark)}: {error}") from None
    if data.n is not None:
        possible_counts = replace(parameters.FITTED_SUBJECT_COUNTS, high=_untested_subjects(len(cohort), sweep.folds))
        possible_counts.check("The number of subjects to fit, n,", data.n)
    parameters.OBSERVED_FRACTIONS.check("The observed fraction", data.observed)
    parameters.NOISE_LEVELS.check("The added noise", data.noise)
    check_choice("The mechanism", data.mechanism, MECHANISMS)
    if data.mesh is not None:
        GRID_SIZES.check("grid", data.mesh)
    return replace(data, observed=float(data.observed), noise=float(data.noise))


def _mesh_of_visits(sweep: Sweep, chosen: dict[str, Any]) -> int | None:
    """The number of times at which visits can fall, or None if the sweep does not change it."""
    return chosen.get("grid") if sweep.mesh == "fixed-fraction" else None


def _method_settings(sweep: Sweep, model: str, chosen: dict[str, Any], n_fitted: int) -> dict[str, Any]:
    """Those of the chosen settings that this method has, checked, and adjusted if the batch size is varied."""
    settings = _only(chosen, frozenset(settings_of(model)))
    make_method(model, settings=settings)  # refuses bad values
    if "batch_size" in sweep.vary and "batch_size" in settings:
        settings["epochs"] = _comparable_epochs(sweep.batch, METHODS[model].settings | settings, n_fitted)
        if settings["batch_size"] is not None:  # all batch sizes above the cohort's size give the same fit
            settings["batch_size"] = min(settings["batch_size"], n_fitted)
    return settings


def _comparable_epochs(batch_mode: str, idat_settings: dict[str, Any], n_fitted: int) -> int:
    """The number of epochs that makes this batch size comparable with the preset's batch size.

    In the mode "fixed-epochs" it is the preset's number of epochs. In "fixed-steps" it is the number that gives about
    the preset's number of steps.
    """
    requested = resolve_settings(idat_settings)
    usual = resolve_settings(idat_settings | {"batch_size": None})
    n_training = n_fitted - requested.validation_size(n_fitted)
    usual_epochs = usual.epochs_for(n_training)
    if batch_mode == "fixed-epochs":
        return usual_epochs
    usual_steps = usual_epochs * usual.batches_for(n_training)
    return max(1, round(usual_steps / requested.batches_for(n_training)))


def _only(settings: dict[str, Any], names: frozenset[str]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name in names}


# Checks of a sweep as a whole


def _check_design(sweep: Sweep) -> None:
    """Refuse a sweep that is empty, contradicts itself or is too large."""
    if not sweep.models or not sweep.vary:
        raise IDATLabError("Choose at least one method (--model), and a setting to vary (--vary).")
    for name, values in {"the methods": sweep.models, **sweep.vary}.items():
        if not values or len(set(values)) < len(values):
            raise IDATLabError(f"Give {name} at least one value, and none twice.")
    for model in sweep.models:
        check_choice("The model", model, METHODS)
    varied_and_fixed = [name for name in sweep.vary if name in sweep.fixed]
    if varied_and_fixed:
        raise IDATLabError(f"{listing(varied_and_fixed)} is both varied and fixed. Keep one.")
    SEED_COUNTS.check("The number of seeds", sweep.seeds)
    check_choice("The mesh", sweep.mesh, MESH_MODE_LABELS)
    check_choice("The batch budget", sweep.batch, BATCH_MODE_LABELS)
    if sweep.folds is not None:
        _FOLD_COUNTS.check("The number of folds", sweep.folds)
    limits.check_size(sweep.n_rows, limits.SWEEP_CELLS, "fits", "Use fewer values, methods or seeds.")


def _check_suits_the_data(sweep: Sweep, cohort: Cohort | None) -> None:
    """Refuse options that do not apply to this sweep's data, whether simulated or a cohort."""
    if cohort is None:
        if sweep.landmarks:
            raise IDATLabError("A simulation's visits all come before its one landmark. Vary that of a file instead.")
        if sweep.folds:
            raise IDATLabError("Simulations are scored on fresh subjects, so they have no folds. Leave --folds out.")
        return
    if FLOOR in sweep.models:
        raise IDATLabError(SIMULATIONS_ONLY)
    if "mechanism" in sweep.vary and sweep.kept_fractions == [1]:
        raise IDATLabError("With every visit kept, the mechanism changes nothing. Keep fewer (--observed).")


def _check_setting_names(sweep: Sweep, cohort: Cohort | None) -> None:
    """Refuse a setting that neither the data nor any chosen method has."""
    usable = set(SIMULATION_SETTINGS if cohort is None else _COHORT_SETTINGS)
    for model in sweep.models:
        usable |= settings_of(model)
    if sweep.mesh == "fixed-fraction":
        usable.add("grid")
    unknown = [name for name in (*sweep.vary, *sweep.fixed) if name not in usable]
    for name, noun in METHODS_OWN_SETTINGS.items():
        if name in unknown:
            raise IDATLabError(f"None of these methods has a {noun}, so it would change nothing. Add IDAT, which has.")
    if unknown:
        raise IDATLabError(
            f"Neither the data nor any chosen method has the setting {listing(unknown)}. "
            f"Add a method that has it, or choose among {listing(sorted(usable), most=40)}."
        )
