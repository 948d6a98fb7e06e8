"""What the methods of other libraries share. Each library is imported only when its method is fitted."""

import contextlib
import io
import logging
import random
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...cohort.outcomes import HeldOut, OutcomeKind, Target
from ...features.heads import Fit, validation_mask
from ...support.errors import IDATLabError
from ..classical.gridded import ChosenGrid
from ..registry import METHODS


@dataclass(frozen=True)
class Split:
    """Standardised outcomes or class codes, of the training and the validation subjects."""

    x: np.ndarray
    y: np.ndarray
    x_validation: np.ndarray
    y_validation: np.ndarray
    kind: OutcomeKind
    seed: int

    @property
    def threads(self) -> int:
        """More than one gains nothing on a small table, and costs much on a busy machine. −1 is all."""
        return 1 if self.x.size < 2_000_000 else -1

    def predictor(self, model: Any) -> Callable[[Any], Any]:
        """The method of a scikit-learn style model that gives outcomes or class probabilities."""
        return self.kind.predictor(model)


def as_frame(x: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(x).add_prefix("x")


@dataclass(frozen=True)
class Trained:
    predict: Callable[[np.ndarray], Any]
    """Outcomes or class probabilities."""
    parameters: int
    """Weights, leaves or coefficients."""


class Library(ChosenGrid):
    """A subclass supplies ``_train``. Such a model is for comparison, and cannot be saved."""

    def _train(self, split: Split) -> Trained:
        raise NotImplementedError

    def _fit_inputs(self, x: np.ndarray, target: Target, seed: int) -> Fit:
        (centre, scale), y, held = target.scaling, target.standardised, validation_mask(target, seed)
        # A constant column says nothing, and several libraries refuse one.
        used = np.flatnonzero(np.nan_to_num(x[~held], nan=1e30).std(axis=0) > 1e-9)
        if len(used):
            x32 = x[:, used].astype(np.float32)
            with self._contained():
                trained = self._train(Split(x32[~held], y[~held], x32[held], y[held], target.kind, seed))
        else:
            level = np.atleast_1d(self.kind.perfect_outputs(y).mean(axis=0))
            trained = Trained(lambda rows: np.tile(level, (len(rows), 1)), len(level))
        state: dict[str, Any] = {"trained": trained, "used": used, "outcome": (centre, scale)}
        held_out = HeldOut(target[held], self._outputs_of(state, x[held]))
        state["held_out_loss"] = held_out.losses.mean(keepdims=True)
        return state, held_out

    def _scores(self, x: np.ndarray) -> np.ndarray:
        link = self.kind.pick(regression=_as_a_column, classification=_log_probabilities)
        return link(self._outputs_of(self._fitted, x))

    def _outputs_of(self, state: dict[str, Any], x: np.ndarray) -> np.ndarray:
        centre, scale = state["outcome"]
        with self._contained():
            outputs = np.asarray(state["trained"].predict(x[:, state["used"]].astype(np.float32)), dtype=float)
        return centre + scale * outputs.reshape(len(x), *self.kind.output_shape)

    def facts(self) -> dict[str, Any]:
        trained: Any = self._fitted["trained"]
        return {"parameters": trained.parameters, "grid_points": len(self._fitted["grid"])}

    def export(self) -> Any:
        raise METHODS[self.name].cannot_be_saved()

    @contextlib.contextmanager
    def _contained(self) -> Iterator[None]:
        """Libraries print, warn, seed the whole process, and fail in their own ways."""
        streams, logged = (random.getstate(), np.random.get_state()), logging.root.manager.disable  # noqa: NPY002
        logging.disable(logging.WARNING)
        try:
            with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
                warnings.simplefilter("ignore")
                yield
        except (IDATLabError, MemoryError):
            raise
        except Exception as error:
            method, said = METHODS[self.name], " ".join(str(error).split())[:300].rstrip(".")
            remedy = f"Install it again: {method.install}" if isinstance(error, ImportError) else "Try another method."
            raise IDATLabError(f"{method.label} failed ({type(error).__name__}: {said}). {remedy}") from error
        finally:
            logging.disable(logged)
            random.setstate(streams[0])
            np.random.set_state(streams[1])  # noqa: NPY002


def _as_a_column(predictions: np.ndarray) -> np.ndarray:
    return predictions[:, None]


def _log_probabilities(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, 1e-12))
