"""What the methods of other libraries share. Each library is imported only when its method is fitted."""

import contextlib
import io
import logging
import random
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ...cohort.outcomes.losses import subject_losses
from ...estimator.base import Target, held_out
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
    n_classes: int
    seed: int

    @property
    def threads(self) -> int:
        """More than one gains nothing on a small table, and costs much on a busy machine. −1 is all."""
        return 1 if self.x.size < 2_000_000 else -1

    def predictor(self, model: Any) -> Callable[[Any], Any]:
        """The method of a scikit-learn style model that gives outcomes or class probabilities."""
        return model.predict_proba if self.n_classes else model.predict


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

    _family: ClassVar[str]

    def _train(self, split: Split) -> Trained:
        raise NotImplementedError

    def _fit_inputs(self, x: np.ndarray, target: Target, seed: int) -> Fit:
        (centre, scale), y, held = target.scaling, target.standardised, validation_mask(target, seed)
        # A constant column says nothing, and several libraries refuse one.
        used = np.flatnonzero(np.nan_to_num(x[~held], nan=1e30).std(axis=0) > 1e-9)
        if len(used):
            x32 = x[:, used].astype(np.float32)
            with self._contained():
                trained = self._train(Split(x32[~held], y[~held], x32[held], y[held], target.n_classes, seed))
        else:
            level = np.bincount(y) / len(y) if target.n_classes else np.zeros(1)
            trained = Trained(lambda rows: np.tile(level, (len(rows), 1)), len(level))
        state: dict[str, Any] = {"trained": trained, "used": used, "outcome": (centre, scale, target.n_classes)}
        outputs = self._outputs_of(state, x[held])
        state["held_out_loss"] = subject_losses(target.values[held], outputs).mean(keepdims=True)
        return state, held_out(target.values[held], outputs)

    def _scores(self, x: np.ndarray) -> np.ndarray:
        outputs = self._outputs_of(self._fitted, x)
        return np.log(np.maximum(outputs, 1e-12)) if outputs.ndim == 2 else outputs[:, None]

    def _outputs_of(self, state: dict[str, Any], x: np.ndarray) -> np.ndarray:
        centre, scale, n_classes = state["outcome"]
        with self._contained():
            outputs = np.asarray(state["trained"].predict(x[:, state["used"]].astype(np.float32)), dtype=float)
        return outputs if n_classes else centre + scale * outputs.ravel()

    def _summary(self) -> dict[str, Any]:
        trained: Any = self._fitted["trained"]
        return {"parameters": trained.parameters, "grid_points": len(self._fitted["grid"])}

    def _export(self) -> Any:
        raise METHODS[self._family].cannot_be_saved()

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
            method, said = METHODS[self._family], " ".join(str(error).split())[:300].rstrip(".")
            remedy = f"Install it again: {method.install}" if isinstance(error, ImportError) else "Try another method."
            raise IDATLabError(f"{method.label} failed ({type(error).__name__}: {said}). {remedy}") from error
        finally:
            logging.disable(logged)
            random.setstate(streams[0])
            np.random.set_state(streams[1])  # noqa: NPY002
