"""Roughly how long a cell takes on one core of the benchmark machine. ``CellStore.pace`` corrects it for this one."""

from ...cohort.cohort import Cohort
from ...methods.idat.settings import resolve_settings
from ...methods.registry import METHODS
from .plan import TESTED, Cell, fitted_subjects

_A_CELL = 0.08
_A_STEP, _A_TOKEN = 0.008, 1.7e-5
_CURVES = 0.2, 0.6
"""A fixed part, and a part for each 1,000 subjects."""
_MICE = 4.0


def expected_seconds(cell: Cell, cohort: Cohort | None) -> float:
    method, n = METHODS[cell.model], fitted_subjects(cell.data, cell.folds, cohort)
    if not method.is_idat:
        imputing = _MICE * (cell.settings.get("imputation") == "mice")
        return _A_CELL + method.expected_seconds(n) + imputing
    settings, mesh = resolve_settings(method.settings | cell.settings), cell.data["mesh"] or 64
    possible, tested = (mesh, TESTED) if cohort is None else (cohort.values.size / len(cohort), len(cohort) - n)
    tokens = 1 + min(max(1, cell.data["observed"] * possible), settings.grid or possible)
    if settings.unobserved == "zero":
        tokens = settings.grid or mesh
    training = n - settings.validation_size(n)
    epochs, size = settings.epochs_for(training), (settings.width / 32) ** 1.3
    work = _A_TOKEN * tokens * size * (epochs * (training + 0.4 * (n - training)) + 0.4 * tested)
    layers = settings.blocks / 2 * (1 if settings.inter_sample else 0.55)
    curves = (_CURVES[0] + _CURVES[1] * min(n / 1_000, 3)) * settings.linear_path
    return _A_CELL + curves + layers * (work + _A_STEP * epochs * settings.batches_for(training))
