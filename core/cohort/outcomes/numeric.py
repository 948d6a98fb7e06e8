"""A numeric outcome: squared error, and the prediction intervals of ``intervals``."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...support.archive import Arrays
from ...support.errors import IDATLabError
from ...support.estimate import Estimate
from ...support.text import in_full
from ..recipe import Window
from ..scaling import centre_and_scale
from ..wild import ordinary_values
from .intervals import FEWEST_FOR_CONFORMAL, FittedIntervals, intervals_in_model_file
from .kind import Calibration, HeldOut, OutcomeKind, Target, constant_outcome_error, refuse_follow_up
from .spread import Traits


@dataclass(frozen=True)
class Numeric(OutcomeKind):
    """A numeric outcome. Values and outputs are both one number per subject, in the outcome's own units."""

    name = "regression"
    headline_metric = "RMSE"
    loss_metric = "MSE"
    loss_in_full = "mean squared error"
    distance_in_words = "mean change in the prediction"

    @classmethod
    def of_outcome(cls, outcome: np.ndarray, later: Window | None) -> "Numeric":
        return cls()

    @classmethod
    def in_record(cls, entries: Mapping[str, Any]) -> "Numeric":
        return cls()

    @classmethod
    def checked_target(cls, ids: np.ndarray, outcome: np.ndarray, parts: int, later: Window | None) -> Target:
        refuse_follow_up(outcome)
        try:
            values = outcome.astype(float)
        except ValueError:
            raise IDATLabError("The outcome holds labels, not numbers. Use a classifier.") from None
        if np.isinf(values).any():
            raise IDATLabError("The outcome has infinite values. Correct them, or mark them missing with NaN.")
        if np.ptp(values) == 0:
            raise constant_outcome_error(in_full(values[0]))
        return Target(ids, values, cls())

    def encode(self, outcome: np.ndarray) -> np.ndarray:
        return outcome.astype(float)

    def strata(self, values: np.ndarray) -> None:
        return None

    def ordinary_range(self, values: np.ndarray) -> tuple[float, float]:
        return ordinary_values(values, subject=np.arange(len(values)))

    def scaling(self, values: np.ndarray) -> tuple[float, float]:
        return centre_and_scale(values)

    def standardise(self, values: np.ndarray) -> np.ndarray:
        centre, scale = self.scaling(values)
        return (values - centre) / scale

    @property
    def n_scores(self) -> int:
        return 1

    @property
    def output_shape(self) -> tuple[int, ...]:
        return ()

    def outputs_from_scores(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0]

    def error_of_loss(self, mean_loss: float) -> float:
        return float(np.sqrt(mean_loss))

    def perfect_outputs(self, values: np.ndarray) -> np.ndarray:
        return values

    def predictor(self, model: Any) -> Callable[[Any], Any]:
        return model.predict

    def distances(self, outputs: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.abs(outputs - others)

    def columns(self, outputs: np.ndarray, decisions: np.ndarray) -> dict[str, np.ndarray]:
        lower, upper = decisions.T
        return {"prediction": outputs, "lower": lower, "upper": upper}

    def covered(self, held_out: HeldOut) -> np.ndarray | None:
        if held_out.decisions is None:
            return None
        lower, upper = held_out.decisions.T
        observed = held_out.target.values
        return (lower <= observed) & (observed <= upper)

    def losses(self, values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return (values - outputs) ** 2

    def metrics(self, held_out: HeldOut, positive: int = 1) -> dict[str, Estimate]:
        mse = held_out.mean_loss()
        return {"RMSE": mse.transformed(math.sqrt), "MSE": mse}

    def sweep_metrics(self, held_out: HeldOut) -> dict[str, float]:
        return {"mse": float(held_out.losses.mean())}

    def calibrate(
        self, fitted: Target, held_out: HeldOut, traits: Traits, positive: str | None, threshold: float | None
    ) -> tuple[Calibration, list[str]]:
        notes = []
        if len(held_out) < FEWEST_FOR_CONFORMAL:
            notes.append(
                f"Conformal intervals need {FEWEST_FOR_CONFORMAL} held-out subjects, and this fit had "
                f"{len(held_out)}. Its intervals assume normal errors instead."
            )
        return FittedIntervals.of(held_out, traits), notes

    def calibration_in_model_file(self, header: dict[str, Any], arrays: Arrays) -> Calibration:
        return intervals_in_model_file(header, arrays)
