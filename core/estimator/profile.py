"""A cohort's *profile*: the figures of a paper's first table. A model keeps that of its training subjects.

So a model file alone can show how another cohort differs from them, and whether that may be in other units.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.outcomes import Classes, Target, TimeToEvent
from .schema import BLANK, Schema, covariate_cells

VISIT_COUNT = "visits"
TIME = "time"
VARIABLE = "variable"
COVARIATE = "covariate"
OUTCOME = "outcome"


@dataclass(frozen=True)
class Characteristic:
    """The distribution of one number, or the share of the subjects in one category."""

    role: str
    """One of the five names above."""
    name: str
    category: str | None
    size: int
    """How many known values it is from."""
    mean: float
    sd: float
    percentiles: tuple[float, float, float]
    """The 5th, the 50th and the 95th."""

    @property
    def key(self) -> tuple[str, str, str | None]:
        """What it is a characteristic of. This is the same in any cohort's profile for one model."""
        return self.role, self.name, self.category

    @property
    def label(self) -> str:
        if self.category is None:
            return self.name
        return f"{self.name}: {'blank' if self.category == BLANK else self.category}"


@dataclass(frozen=True)
class Profile:
    """The characteristics of some subjects. A model file of format 1 has none."""

    subjects: int = 0
    characteristics: list[Characteristic] = field(default_factory=list)

    @classmethod
    def of(cls, cohort: Cohort, target: Target, schema: Schema) -> "Profile":
        """The profile of these subjects, in the inputs that a model with this schema has."""
        matched = schema.matched(cohort)
        found = _of_numbers(VISIT_COUNT, "Visits a subject", matched.visit_counts.astype(float))
        found += _of_numbers(TIME, "Time of a visit", matched.times)
        for name, values in zip(matched.variables, matched.values.T, strict=True):
            found += _of_numbers(VARIABLE, name, values)
        for name, categories in schema.covariates.items():
            if categories is None:
                found += _of_numbers(COVARIATE, name, matched.covariates[name])
            else:
                codes = _with_unknown_categories(matched.covariates[name], covariate_cells(name, cohort))
                found += _of_categories(COVARIATE, name, codes, categories)
        if isinstance(target.kind, Classes):
            classes = [str(label) for label in target.kind.labels]
            found += _of_categories(OUTCOME, schema.outcome_name, target.values, classes)
        elif isinstance(target.kind, TimeToEvent):
            found.append(_of_events(schema.outcome_name, target))
        else:
            found += _of_numbers(OUTCOME, schema.outcome_name, target.values)
        return cls(len(cohort), found)

    @property
    def mean_output(self) -> np.ndarray:
        """The mean outcome, the classes' shares, or the risk by the horizon."""
        return np.array([each.mean for each in self.characteristics if each.role == OUTCOME])


def _of_numbers(role: str, name: str, values: np.ndarray, category: str | None = None) -> list[Characteristic]:
    """The one characteristic of these values, or none if no value is known."""
    known = values[~np.isnan(values)]
    if len(known) == 0:
        return []
    low, median, high = np.percentile(known, [5, 50, 95]).tolist()
    return [
        Characteristic(role, name, category, len(known), float(known.mean()), float(known.std()), (low, median, high))
    ]


def _of_events(name: str, target: Target) -> Characteristic:
    """The Kaplan–Meier risk by the horizon, as the share of the subjects who would have the event without censoring."""
    risk = float(target.kind.perfect_outputs(target.values).mean().clip(0, 1))
    return Characteristic(
        OUTCOME, name, "Kaplan–Meier risk", len(target), risk, math.sqrt(risk * (1 - risk)), (0, 0, 1)
    )


def _with_unknown_categories(codes: np.ndarray, cells: np.ndarray | None) -> np.ndarray:
    """The codes, with −1 for a category that training lacked, so that it lowers the shares of the known ones."""
    if cells is None:
        return codes
    return np.where(np.isnan(codes) & pd.notna(cells), -1, codes)


def _of_categories(role: str, name: str, codes: np.ndarray, categories: list[str]) -> list[Characteristic]:
    found = []
    for code, category in enumerate(categories):
        is_member = np.where(np.isnan(codes), np.nan, codes == code)
        found += _of_numbers(role, name, is_member, category)
    return found
