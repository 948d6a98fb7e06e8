"""A numeric outcome: squared error, and conformal prediction intervals."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from ...support.errors import IDATLabError
from ...support.estimate import Estimate, mean_with_interval
from ...support.text import in_full
from ..scaling import centre_and_scale
from ..wild import ordinary_values
from .kind import Calibration, HeldOut, OutcomeKind, Target, constant_outcome_error

LEVEL = 0.9
"""The share of outcomes that prediction intervals aim to cover."""
FEWEST_FOR_CONFORMAL = 9
"""With fewer held-out subjects, the conformal 90% interval is the whole line."""


@dataclass(frozen=True)
class Numeric(OutcomeKind):
    """A numeric outcome. Values and outputs are both one number per subject, in the outcome's own units."""

    name = "regression"
    headline_metric = "RMSE"
    loss_metric = "MSE"
    loss_in_full = "mean squared error"
    distance_in_words = "mean change in the prediction"

    @classmethod
    def of_outcome(cls, outcome: np.ndarray) -> "Numeric":
        return cls()

    @classmethod
    def in_record(cls, entries: Mapping[str, Any]) -> "Numeric":
        return cls()

    @classmethod
    def checked_target(cls, ids: np.ndarray, outcome: np.ndarray, parts: int) -> Target:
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

    def perfect_outputs(self, values: np.ndarray) -> np.ndarray:
        return values

    def predictor(self, model: Any) -> Callable[[Any], Any]:
        return model.predict

    def distances(self, outputs: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.abs(outputs - others)

    def losses(self, values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return (values - outputs) ** 2

    def metrics(self, held_out: HeldOut, calibration: Calibration | None = None) -> dict[str, Estimate]:
        mse = mean_with_interval(held_out.losses, at_least=0.0)
        return {"RMSE": mse.transformed(math.sqrt), "MSE": mse}

    def sweep_metrics(self, held_out: HeldOut) -> dict[str, float]:
        return {"mse": float(held_out.losses.mean())}

    def calibrate(
        self, fitted: Target, held_out: HeldOut, positive: str | None, threshold: float | None
    ) -> tuple[Calibration, list[str]]:
        residuals = held_out.target.values - held_out.outputs
        notes = []
        if len(residuals) < FEWEST_FOR_CONFORMAL:
            notes.append(
                f"Conformal intervals need {FEWEST_FOR_CONFORMAL} held-out subjects, and this fit had "
                f"{len(residuals)}. Its intervals assume normal errors instead."
            )
        return PredictionIntervals(conformal_half_width(residuals)), notes

    def calibration_in_model_file(self, header: dict[str, Any]) -> Calibration:
        half_width = float(header["half_width"])
        if not math.isfinite(half_width):
            raise ValueError("The half-width of the intervals is not finite.")
        return PredictionIntervals(half_width)


@dataclass(frozen=True)
class PredictionIntervals(Calibration):
    """90% prediction intervals, which have the same width for every subject."""

    half_width: float

    def columns(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        return {"prediction": outputs, "lower": outputs - self.half_width, "upper": outputs + self.half_width}

    def coverage(self, held_out: HeldOut) -> np.ndarray:
        interval = self.columns(held_out.outputs)
        observed = held_out.target.values
        return (interval["lower"] <= observed) & (observed <= interval["upper"])

    def summary(self) -> dict[str, Any]:
        return {"interval_half_width": self.half_width}

    def to_header(self) -> dict[str, Any]:
        return {"half_width": self.half_width}


def conformal_half_width(residuals: np.ndarray) -> float:
    """The ⌈0.9(m + 1)⌉-th smallest of m absolute residuals. For too few, that of Student's prediction interval."""
    m = len(residuals)
    if m < FEWEST_FOR_CONFORMAL:
        quantile = scipy.special.stdtrit(m, (1 + LEVEL) / 2)
        return float(quantile * np.sqrt(np.mean(residuals**2)))
    rank = math.ceil(round(LEVEL * (m + 1), 9))  # rounded first, so that 18.000000000000004 stays 18
    return float(np.sort(np.abs(residuals))[rank - 1])
