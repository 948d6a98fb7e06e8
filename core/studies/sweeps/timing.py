"""Roughly how long a cell takes on one core of the benchmark machine.

The estimate orders the cells, cheapest first, and weighs them in the progress bar. ``CellStore.slowness`` corrects
it for this computer.
"""

from ...cohort.cohort import Cohort
from ...evaluation.report import PRETRAINED
from ...methods.idat.settings import IDATSettings, resolve_settings
from ...methods.pretrained.tokens import MOST_TOKENS
from ...methods.registry import METHODS
from ...support.limits import FEWEST_TO_FINE_TUNE
from .plan import SimulatedData, SweepCell, fitted_subjects

_SECONDS_PER_CELL = 0.08  # the overhead of any cell
_SECONDS_FOR_MICE = 4.0  # imputation by chained equations

# IDAT's network, at the usual width and with two blocks
_SECONDS_PER_STEP = 0.008
_SECONDS_PER_TOKEN = 1.7e-5
_USUAL_WIDTH = 32
_USUAL_BLOCKS = 2
_WIDTH_EXPONENT = 1.3  # a token's cost grows as this power of the width
_FORWARD_SHARE = 0.4  # the cost of predicting a subject, relative to training on one
_TIME_ONLY_SHARE = 0.55  # the cost of a block without inter-sample attention, relative to a block with it
_USUAL_GRID = 64  # the assumed number of grid points, where the fit will choose its own

# The curve model (PACE) that IDAT fits for its linear path
_SECONDS_FOR_CURVES = 0.2
_CURVE_SECONDS_PER_THOUSAND_SUBJECTS = 0.6
_MAX_CURVE_SUBJECTS = 3_000  # the curve model is fitted to at most this many, so its cost stops growing here

# The pretrained IDAT, for each variable
_SECONDS_PER_PRETRAINED_FIT = 0.04
_SECONDS_PER_READ_TOKEN = 0.9e-5
_READINGS_PER_FIT = 2  # the cost of fitting a subject, relative to predicting one
_SECONDS_FOR_TUNING = 3.5  # the part of fine-tuning that does not grow with the cohort
_READINGS_PER_TUNED_SUBJECT = 370  # of a subject who is in every batch
_TUNING_BATCH = 192
_FITS_IN_TUNING = 9  # one for each epoch, to validate it


def expected_seconds(cell: SweepCell, cohort: Cohort | None) -> float:
    """The time to draw or split this cell's subjects, to fit its method and to test it."""
    entry = METHODS[cell.model]
    n_fitted = fitted_subjects(cell.data, cell.folds, cohort)
    if entry.is_idat:
        return _idat_seconds(cell, cohort, n_fitted)
    if cell.model == PRETRAINED:
        return _pretrained_seconds(cell, cohort, n_fitted)
    seconds = _SECONDS_PER_CELL + entry.expected_seconds(n_fitted)
    if cell.settings.get("imputation") == "mice":
        seconds += _SECONDS_FOR_MICE
    return seconds


def _test_size_and_visits(cell: SweepCell, cohort: Cohort | None, n_fitted: int) -> tuple[int, float]:
    """The number of test subjects, and a subject's number of possible visits, counted once for each variable."""
    if isinstance(cell.data, SimulatedData):
        return cell.data.tested, cell.data.mesh
    assert cohort is not None
    return len(cohort) - n_fitted, cohort.values.size / len(cohort)


def _pretrained_seconds(cell: SweepCell, cohort: Cohort | None, n_fitted: int) -> float:
    n_tested, possible_visits = _test_size_and_visits(cell, cohort, n_fitted)
    n_variables = 1 if cohort is None else len(cohort.variables)
    visits = max(1, cell.data.observed * possible_visits / n_variables)
    reading_seconds = _SECONDS_PER_READ_TOKEN * min(visits, MOST_TOKENS)  # one subject's pass through the network

    fit_seconds = _SECONDS_PER_PRETRAINED_FIT + _READINGS_PER_FIT * n_fitted * reading_seconds
    seconds = fit_seconds + n_tested * reading_seconds
    if cell.settings.get("tune") and n_fitted >= FEWEST_TO_FINE_TUNE:
        step_seconds = _READINGS_PER_TUNED_SUBJECT * min(n_fitted, _TUNING_BATCH) * reading_seconds
        seconds += _SECONDS_FOR_TUNING + step_seconds + _FITS_IN_TUNING * fit_seconds
    return _SECONDS_PER_CELL + n_variables * seconds


def idat_step_size(cell: SweepCell, cohort: Cohort | None) -> float:
    """About how many numbers the state of a training batch holds, in a cell of IDAT."""
    settings = resolve_settings(METHODS[cell.model].settings | cell.settings)
    n_fitted = fitted_subjects(cell.data, cell.folds, cohort)
    _, possible_visits = _test_size_and_visits(cell, cohort, n_fitted)
    return min(settings.batch_size, n_fitted) * _tokens_per_subject(cell, settings, possible_visits) * settings.width


def _tokens_per_subject(cell: SweepCell, settings: IDATSettings, possible_visits: float) -> float:
    if settings.unobserved == "zero":  # every time of the grid is a token
        data_grid_size = cell.data.mesh or _USUAL_GRID
        return settings.grid or data_grid_size
    visits = max(1, cell.data.observed * possible_visits)
    visit_tokens = min(visits, settings.grid or possible_visits)
    return visit_tokens + 1  # the outcome has a token too


def _idat_seconds(cell: SweepCell, cohort: Cohort | None, n_fitted: int) -> float:
    settings = resolve_settings(METHODS[cell.model].settings | cell.settings)
    n_tested, possible_visits = _test_size_and_visits(cell, cohort, n_fitted)
    tokens_per_subject = _tokens_per_subject(cell, settings, possible_visits)

    n_validation = settings.validation_size(n_fitted)
    n_training = n_fitted - n_validation
    epochs = settings.epochs_for(n_training)
    # The unit of work is one subject's pass through the network in training.
    subject_passes = epochs * (n_training + _FORWARD_SHARE * n_validation) + _FORWARD_SHARE * n_tested
    width_factor = (settings.width / _USUAL_WIDTH) ** _WIDTH_EXPONENT
    token_seconds = _SECONDS_PER_TOKEN * tokens_per_subject * width_factor * subject_passes
    step_seconds = _SECONDS_PER_STEP * epochs * settings.batches_for(n_training)
    depth_factor = settings.blocks / _USUAL_BLOCKS
    if not settings.inter_sample:
        depth_factor *= _TIME_ONLY_SHARE

    curve_seconds = 0.0
    if settings.linear_path:
        thousands = min(n_fitted, _MAX_CURVE_SUBJECTS) / 1_000
        curve_seconds = _SECONDS_FOR_CURVES + _CURVE_SECONDS_PER_THOUSAND_SUBJECTS * thousands
    return _SECONDS_PER_CELL + curve_seconds + depth_factor * (token_seconds + step_seconds)
