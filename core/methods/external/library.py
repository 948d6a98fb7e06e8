"""The base of every method that comes from another library. Such a method can be compared, but not saved.

A new one needs only an entry in the registry, which names its ``package``, and:

    class Forest(Library):
        name = "forest"

        def train(self, tables: TrainingTables) -> TrainedModel:
            import forests  # here, so that the method's settings can be listed without the library

            model_class = self.kind.pick(regression=forests.Regressor, classification=forests.Classifier)
            model = model_class(random_state=self.seed).fit(tables.x, tables.y)
            return TrainedModel(self.kind.predictor(model), n_parameters=model.n_leaves)

It is given the imputed grid and the covariates, once for each of its ``grid_sizes``. To give it settings, or other
defaults for them, make it a dataclass, as ``AutoGluon`` is.
"""

import contextlib
import io
import logging
import random
import sys
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...cohort.outcomes import HeldOut, Target
from ...features.head import HeadFit, validation_mask
from ...support.errors import IDATLabError
from ..classical.gridded import ChosenGrid
from ..registry import METHODS, Entry

_MANY_CELLS = 2_000_000
_LEAST_SD = 1e-9
_STAND_IN_FOR_NAN = 1e30
_LEAST_PROBABILITY = 1e-12
_LONGEST_QUOTED_ERROR = 300


@dataclass(frozen=True, eq=False)
class TrainingTables:
    """What a library is trained on. It may use the validation subjects to stop early or to choose its settings."""

    x: np.ndarray
    """Training subjects × standardised inputs, in single precision. No column is constant."""
    y: np.ndarray
    """Their standardised outcomes, or their class codes."""
    x_validation: np.ndarray
    y_validation: np.ndarray

    @property
    def threads(self) -> int:
        """The number of threads, or −1 for all. Several gain nothing on a small table, and slow a busy machine."""
        return 1 if self.x.size < _MANY_CELLS else -1

    @property
    def openmp_threads(self) -> int:
        """``threads``, for a library that uses OpenMP. On a Mac its runtime is not torch's, and several can crash."""
        return 1 if sys.platform == "darwin" else self.threads


@dataclass(frozen=True)
class TrainedModel:
    """All that is needed of a library's fitted model."""

    predict: Callable[[np.ndarray], ArrayLike]
    """The function from rows like those of ``TrainingTables.x`` to standardised outcomes or class probabilities."""
    n_parameters: int
    """How many weights, leaves or coefficients it has."""


class Library(ChosenGrid):
    """A gridded method whose head is another library's model. A subclass must supply ``name`` and ``train``."""

    is_cross_fitted = False  # it is there to be compared, and can take minutes

    @abstractmethod
    def train(self, tables: TrainingTables) -> TrainedModel:
        """Import the library and fit its model. What it prints is hidden, and what it raises is explained."""

    def fit_head(self, x: np.ndarray, target: Target) -> HeadFit:
        y = target.standardised
        is_validation = validation_mask(target, self.seed)
        self._outcome_scaling = target.scaling
        self._columns = _varying_columns(x[~is_validation])  # several libraries refuse a constant column

        if len(self._columns) == 0:
            self._model = _constant_model(self.kind.perfect_outputs(y).mean(axis=0))
        else:
            table = self._table(x)
            tables = TrainingTables(table[~is_validation], y[~is_validation], table[is_validation], y[is_validation])
            if sys.platform == "darwin":
                import_module("torch")  # it can crash later if a library has loaded another OpenMP runtime first
            with _quietly(), _explaining_errors(self.name):
                self._model = self.train(tables)
        return HeadFit(arrays={}, held_out=HeldOut(target[is_validation], self._outputs(x[is_validation])))

    def head_scores(self, x: np.ndarray) -> np.ndarray:
        link = self.kind.pick(regression=_as_a_column, classification=_log_probabilities)
        return link(self._outputs(x))

    def facts(self) -> dict[str, Any]:
        return {"parameters": self._model.n_parameters, "grid_points": len(self.fitted["grid"])}

    def export(self) -> NoReturn:
        raise METHODS[self.name].cannot_be_saved()

    def _table(self, x: np.ndarray) -> np.ndarray:
        """The inputs as the library is given them."""
        return x[:, self._columns].astype(np.float32)

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        """The library's predictions in the outcome's units, or its class probabilities."""
        with _quietly(), _explaining_errors(self.name):
            standardised = np.asarray(self._model.predict(self._table(x)), dtype=float)
        centre, scale = self._outcome_scaling
        return centre + scale * standardised.reshape(len(x), *self.kind.output_shape)


def as_frame(x: np.ndarray) -> pd.DataFrame:
    """The table with the columns x0, x1 and so on, for a library that takes only data frames."""
    return pd.DataFrame(x).add_prefix("x")


def _varying_columns(x: np.ndarray) -> np.ndarray:
    """The positions of the columns that are not constant. NaN counts as a value of its own."""
    sd = np.nan_to_num(x, nan=_STAND_IN_FOR_NAN).std(axis=0)
    return np.flatnonzero(sd > _LEAST_SD)


def _constant_model(output: np.ndarray) -> TrainedModel:
    """A model that gives every subject this output."""
    return TrainedModel(lambda rows: np.tile(output, (len(rows), 1)), n_parameters=output.size)


def _as_a_column(predictions: np.ndarray) -> np.ndarray:
    return predictions[:, None]


def _log_probabilities(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Hide what a library prints, logs and warns, and undo its seeding of the whole process's random streams."""
    python_stream = random.getstate()
    numpy_stream = np.random.get_state()  # noqa: NPY002
    disabled_level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(disabled_level)
        random.setstate(python_stream)
        np.random.set_state(numpy_stream)  # noqa: NPY002


@contextlib.contextmanager
def _explaining_errors(method_name: str) -> Iterator[None]:
    """Turn whatever a library raises into an error that names the method and says what to do."""
    try:
        yield
    except (IDATLabError, MemoryError):
        raise
    except Exception as error:
        entry = METHODS[method_name]
        one_line = " ".join(str(error).split())
        message = one_line[:_LONGEST_QUOTED_ERROR].rstrip(".")
        remedy = _remedy(error, entry)
        raise IDATLabError(f"{entry.label} failed ({type(error).__name__}: {message}). {remedy}") from error


def _remedy(error: Exception, entry: Entry) -> str:
    """What to do about a library's error. A missing OpenMP runtime shows only in the text, of an OSError or another."""
    if sys.platform == "darwin" and "libomp" in str(error):
        return "It needs the OpenMP runtime. Install Homebrew, and run: brew install libomp"
    if sys.platform == "linux" and "libgomp" in str(error):
        return "It needs the OpenMP runtime. Install the system's package libgomp1, or libgomp."
    if isinstance(error, ImportError):
        return f"Install it again: {entry.install}"
    return "Try another method."
