"""Conformal prediction intervals for a numeric outcome.

A held-out subject's *score* is its absolute error, divided by its spread. A new subject's interval is the prediction
± its own spread × a quantile of those scores. So the widths fit the subject, and the coverage does not rest on the
model of the spread being right.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from ...support.archive import Arrays
from ...support.errors import IDATLabError, Range
from ...support.text import count, in_full
from .kind import USUAL_LEVEL, Calibration, HeldOut
from .spread import Spread, Traits

LEVELS = Range(0.5, 0.999)
_MOST_SCORES = 5_000
"""The maximum number of subjects that calibrate. More would change the coverage by under half a percent."""
_SCORES = "intervals.scores"


def level_label(level: float) -> str:
    """A level as a percentage, such as 90% or 97.5%."""
    return f"{in_full(100 * level)}%"


def fewest_for(level: float) -> int:
    """The number of held-out subjects below which the conformal interval at this level is the whole line."""
    return math.ceil(round(level / (1 - level), 9))


FEWEST_FOR_CONFORMAL = fewest_for(USUAL_LEVEL)


def check_level(level: float, n_held_out: int = _MOST_SCORES) -> None:
    """Refuse a level that is out of range, or that this many subjects are too few for.

    Up to the usual level none is too few, since Student's interval then stands in.
    """
    LEVELS.check("The level", level)
    if level <= USUAL_LEVEL or n_held_out >= fewest_for(level):
        return
    highest = max(USUAL_LEVEL, math.floor(100 * n_held_out / (n_held_out + 1)) / 100)
    raise IDATLabError(
        f"A {level_label(level)} interval needs the errors of {fewest_for(level):,} subjects, and the fit has only "
        f"{count(n_held_out, 'subject')} to give them. Choose a level of at most {level_label(highest)} (--level)."
    )


def conformal_quantile(scores: np.ndarray, level: float) -> float:
    """The ⌈level × (m + 1)⌉-th smallest of m scores. For too few, the half-width of Student's prediction interval."""
    m = len(scores)
    check_level(level, m)
    if m < fewest_for(level):
        quantile = scipy.special.stdtrit(m, (1 + level) / 2)
        return float(quantile * np.sqrt(np.mean(scores**2)))
    rank = math.ceil(round(level * (m + 1), 9))  # rounded first, so that 18.000000000000004 stays 18
    return float(np.sort(scores)[rank - 1])


@dataclass(frozen=True, eq=False)
class FittedIntervals(Calibration):
    """Intervals at any level, whose width follows the subject."""

    spread: Spread
    scores: np.ndarray
    """The held-out subjects' scores, sorted."""
    half_width: float
    """The median half-width of their 90% intervals."""

    @classmethod
    def of(cls, held_out: HeldOut, traits: Traits) -> "FittedIntervals":
        """The intervals that these subjects' errors call for."""
        used = np.sort(np.random.default_rng(0).permutation(len(held_out))[:_MOST_SCORES])
        predictions = held_out.outputs[used]
        errors = np.abs(held_out.target.values[used] - predictions)
        spread, left_out_spreads = Spread.fit(errors, predictions, traits.of_subjects(used))
        scores = np.sort(errors / left_out_spreads)
        half_width = np.median(left_out_spreads) * conformal_quantile(scores, USUAL_LEVEL)
        return cls(spread, scores, float(half_width))

    def decisions(self, outputs: np.ndarray, traits: Traits, level: float) -> np.ndarray:
        half_widths = self.spread(outputs, traits) * conformal_quantile(self.scores, level)
        return np.column_stack([outputs - half_widths, outputs + half_widths])

    def summary(self) -> dict[str, Any]:
        return {"interval_half_width": self.half_width}

    def to_header(self) -> dict[str, Any]:
        return {"half_width": self.half_width}

    def to_arrays(self) -> Arrays:
        return self.spread.to_arrays() | {_SCORES: self.scores}


@dataclass(frozen=True)
class ConstantIntervals(Calibration):
    """The intervals of a model file of format 1: at 90%, and of one width for everyone."""

    half_width: float

    def decisions(self, outputs: np.ndarray, traits: Traits, level: float) -> np.ndarray:
        check_level(level)
        if level != USUAL_LEVEL:
            raise IDATLabError(
                "This model was saved by an earlier IDAT Lab, which kept only its 90% interval. "
                "Choose that level (--level), or fit the model again."
            )
        return np.column_stack([outputs - self.half_width, outputs + self.half_width])

    def summary(self) -> dict[str, Any]:
        return {"interval_half_width": self.half_width}

    def to_header(self) -> dict[str, Any]:
        return {"half_width": self.half_width}


def intervals_in_model_file(header: dict[str, Any], arrays: Arrays) -> Calibration:
    """The intervals that either class stored."""
    half_width = float(header["half_width"])
    if not math.isfinite(half_width):
        raise ValueError("The half-width of the intervals is not finite.")
    if _SCORES not in arrays:
        return ConstantIntervals(half_width)
    return FittedIntervals(Spread.from_arrays(arrays), arrays[_SCORES], half_width)
