"""The head: from the design's table to scores. It is a ridge regression, or else a logistic or a Cox regression.

Logistic regression is solved as a sequence of ridge regressions on *working responses*, as R's ``glm`` does. So a log
odds, too, is exactly a weighted sum over the training subjects. Of three or more classes, each is set against the rest.
Cox's regression is solved in the same way, as the Poisson regression that ``cohort.outcomes.hazards`` describes.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import expit, log_expit, logit

from ...cohort.outcomes import HeldOut, OutcomeKind, Target
from ...cohort.outcomes.events import risk_sets, risks_of
from ...support.archive import Arrays
from .design import Design, Table
from .relevance import relevance_of_columns
from .ridge import Prompt, Ridge, linear_predictor

_MOST_NEWTON_STEPS = 12
_SETTLED = 0.01
"""Newton's steps end when no probability moves by more than this."""
_LEAST_WEIGHT = 1e-4
"""The lower limit on a subject's weight, which keeps its working response finite."""
_LONGEST_STEP = 2.0
"""The most that a step of Cox's regression may raise a log hazard by. Newton's own step can overshoot."""


@dataclass(frozen=True, eq=False)
class Regression:
    """What is kept of one fitted regression. It holds nothing of any one subject."""

    coefficients: np.ndarray
    """The intercept, and then a slope for each column."""
    scalings: np.ndarray
    """Scalings × columns, with each group's relevance."""
    probabilities: np.ndarray
    """Scalings × penalties: each regression's share in the average."""
    weighting: np.ndarray
    """What the training subjects' weights were computed from. ``Link.prompt`` says how."""


class Link(ABC):
    """The part of the head that depends on the kind of outcome."""

    @abstractmethod
    def outcomes(self, target: Target) -> list[np.ndarray]:
        """The subjects' outcomes, in the form that each regression is fitted to."""

    def as_numbers(self, target: Target) -> np.ndarray:
        """Subjects × regressions: stand-ins for those outcomes that least squares can be fitted to, for fine-tuning."""
        return np.column_stack(self.outcomes(target))

    @abstractmethod
    def fit(self, design: Design, table: Table, outcome: np.ndarray) -> tuple[Regression, Ridge]:
        """The regression of one of the ``outcomes``."""

    @abstractmethod
    def prompt(self, table: Table, outcome: np.ndarray, weighting: np.ndarray) -> Prompt:
        """The training subjects with their responses and weights."""

    @abstractmethod
    def scores(self, predictors: np.ndarray) -> np.ndarray:
        """Subjects × scores, from subjects × regressions of linear predictors."""


class Identity(Link):
    """For a number. A subject counts for less where the network expects its outcome to be noisy."""

    def outcomes(self, target: Target) -> list[np.ndarray]:
        return [target.values]

    def fit(self, design: Design, table: Table, outcome: np.ndarray) -> tuple[Regression, Ridge]:
        n_readings = len(design.readings)
        weighting = np.full(n_readings, 1 / n_readings)
        prompt = self.prompt(table, outcome, weighting)
        relevance = relevance_of_columns(prompt, design.scalings(), design.groups(table))
        if n_readings > 1:
            variances = relevance[design.first_columns[:-1]] ** 2
            weighting = variances / variances.sum()
            prompt = self.prompt(table, outcome, weighting)
        scalings = relevance * design.scalings()
        ridge = Ridge.fit(prompt, scalings)
        return Regression(ridge.coefficients, scalings, ridge.probabilities, weighting), ridge

    def prompt(self, table: Table, outcome: np.ndarray, weighting: np.ndarray) -> Prompt:
        """``weighting`` has each variable's share in the subjects' log variances."""
        weights = np.exp(-table.log_variances @ weighting)
        return Prompt(table.x, outcome, weights / weights.mean(), noise_is_known=False)

    def scores(self, predictors: np.ndarray) -> np.ndarray:
        return predictors


class Logit(Link):
    """For classes. Two need one regression, which gives the log odds of the second."""

    def outcomes(self, target: Target) -> list[np.ndarray]:
        indicators = list(target.kind.perfect_outputs(target.values).T)
        return indicators[1:] if len(indicators) == 2 else indicators

    def fit(self, design: Design, table: Table, outcome: np.ndarray) -> tuple[Regression, Ridge]:
        coefficients = np.append(logit(outcome.mean()), np.zeros(table.x.shape[1]))
        prompt = self.prompt(table, outcome, coefficients)
        scalings = design.scalings() * relevance_of_columns(prompt, design.scalings(), design.groups(table))
        for _ in range(_MOST_NEWTON_STEPS):
            start = coefficients
            ridge = Ridge.fit(self.prompt(table, outcome, start), scalings)
            coefficients = ridge.coefficients
            change = expit(linear_predictor(coefficients, table.x)) - expit(linear_predictor(start, table.x))
            if np.abs(change).max() < _SETTLED:
                break
        return Regression(coefficients, scalings, ridge.probabilities, start), ridge

    def prompt(self, table: Table, outcome: np.ndarray, weighting: np.ndarray) -> Prompt:
        """``weighting`` has the coefficients from which Newton's step is taken."""
        log_odds = linear_predictor(weighting, table.x)
        probability = expit(log_odds)
        weights = np.maximum(probability * (1 - probability), _LEAST_WEIGHT)
        return Prompt(table.x, log_odds + (outcome - probability) / weights, weights, noise_is_known=True)

    def scores(self, predictors: np.ndarray) -> np.ndarray:
        if predictors.shape[1] == 1:
            predictors = np.column_stack([-predictors, predictors])
        return np.asarray(log_expit(predictors))


class LogHazard(Link):
    """For a time to an event. The regression gives the logarithm of the cumulative hazard by the horizon."""

    def outcomes(self, target: Target) -> list[np.ndarray]:
        return [target.values]

    def as_numbers(self, target: Target) -> np.ndarray:
        return target.kind.as_numbers(target.values)[:, None]

    def fit(self, design: Design, table: Table, outcome: np.ndarray) -> tuple[Regression, Ridge]:
        start = np.zeros(1 + table.x.shape[1])
        prompt = self.prompt(table, outcome, start)
        scalings = design.scalings() * relevance_of_columns(prompt, design.scalings(), design.groups(table))
        ridge = Ridge.fit(prompt, scalings)
        for _ in range(_MOST_NEWTON_STEPS):
            before = linear_predictor(start, table.x)
            after = linear_predictor(ridge.coefficients, table.x)
            if np.abs(risks_of(after) - risks_of(before)).max() < _SETTLED:
                break
            share_of_step = _LONGEST_STEP / max((after - before).max(), _LONGEST_STEP)
            start = start + share_of_step * (ridge.coefficients - start)
            ridge = Ridge.fit(self.prompt(table, outcome, start), scalings)
        return Regression(ridge.coefficients, scalings, ridge.probabilities, start), ridge

    def prompt(self, table: Table, outcome: np.ndarray, weighting: np.ndarray) -> Prompt:
        """``weighting`` has the coefficients from which Newton's step is taken. The baseline hazard follows them."""
        events = risk_sets(outcome)
        log_hazards = linear_predictor(weighting, table.x)
        log_hazards += events.intercept(log_hazards)
        expected = events.expected_events(log_hazards)
        weights = np.maximum(expected, _LEAST_WEIGHT)
        return Prompt(table.x, log_hazards + (events.is_event - expected) / weights, weights, noise_is_known=True)

    def scores(self, predictors: np.ndarray) -> np.ndarray:
        return predictors


def link_of(kind: OutcomeKind) -> Link:
    return kind.pick(regression=Identity(), classification=Logit(), survival=LogHazard())


@dataclass(frozen=True, eq=False)
class Head:
    """A fitted head."""

    kind: OutcomeKind
    regressions: list[Regression]

    @classmethod
    def fit(cls, design: Design, table: Table, target: Target) -> tuple["Head", HeldOut]:
        """The head, and each training subject's output when it is left out of the regressions."""
        link = link_of(target.kind)
        regressions = []
        left_out = []
        for outcome in link.outcomes(target):
            regression, ridge = link.fit(design, table, outcome)
            regressions.append(regression)
            left_out.append(ridge.leave_one_out())
        head = cls(target.kind, regressions)
        return head, HeldOut(target, head.outputs_from_predictors(np.column_stack(left_out)))

    def outputs(self, table: Table) -> np.ndarray:
        predictors = [linear_predictor(regression.coefficients, table.x) for regression in self.regressions]
        return self.outputs_from_predictors(np.column_stack(predictors))

    def outputs_from_predictors(self, predictors: np.ndarray) -> np.ndarray:
        """The outputs, from subjects × regressions of linear predictors."""
        return self.kind.outputs_from_scores(link_of(self.kind).scores(predictors))

    def ridge(self, table: Table, target: Target, number: int = 0) -> Ridge:
        """One of the regressions in full, from the subjects to whom it was fitted. It has their attention weights."""
        link = link_of(self.kind)
        regression = self.regressions[number]
        prompt = link.prompt(table, link.outcomes(target)[number], regression.weighting)
        return Ridge.fit(prompt, regression.scalings, regression.probabilities)

    def to_arrays(self) -> Arrays:
        """The arrays of a model file. Each has a first axis for the regressions."""
        names = [field.name for field in fields(Regression)]
        return {f"head.{name}": np.stack([getattr(each, name) for each in self.regressions]) for name in names}

    @classmethod
    def from_arrays(cls, arrays: Arrays, kind: OutcomeKind) -> "Head":
        """The head that ``to_arrays`` stored."""
        stacks = [arrays[f"head.{field.name}"] for field in fields(Regression)]
        return cls(kind, [Regression(*parts) for parts in zip(*stacks, strict=True)])
