"""What a kind of outcome must supply, and the two containers that carry outcomes together with their kind.

Three forms of a prediction recur:

* *scores* are what a regression or a network computes: subjects × ``n_scores``, unbounded.
* *outputs* are what a method returns: one number or risk per subject, or subjects × classes of probabilities.
* *decisions* are what a ``Calibration`` makes of outputs: subjects × the two ends of an interval, class codes, or
  subjects × horizons of risks.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

from ...support.archive import Arrays
from ...support.errors import IDATLabError
from ...support.estimate import UNKNOWN, Estimate, mean_with_interval, proportion
from ..recipe import Window
from .follow_up import holds_follow_up
from .spread import Traits

Option = TypeVar("Option")

USUAL_LEVEL = 0.9
"""The share of outcomes that prediction intervals aim to cover, unless the user chooses another."""


class OutcomeKind(ABC):
    """The behaviour that is specific to one kind of outcome. ``values`` are outcomes as ``encode`` gives them."""

    name: ClassVar[str]
    """The name of the task, such as "regression". It is also this kind's keyword in ``pick``."""
    headline_metric: ClassVar[str]
    """The key of ``metrics`` that leads a report. Lower is better."""
    loss_metric: ClassVar[str]
    """The key of ``metrics`` that is the mean of ``losses``."""
    loss_in_full: ClassVar[str]
    """The full name of that loss, for an axis title."""
    distance_in_words: ClassVar[str]
    """A description of the mean of ``distances``, for an axis title."""

    def pick(self, **by_kind: Option) -> Option:
        """The option under this kind's name: ``kind.pick(regression=Ridge, classification=LogisticRegression)``.

        Code that lists no option for a kind refuses it, so a new kind is never silently taken for an old one.
        """
        if self.name not in by_kind:
            raise IDATLabError(f"This is available for {' and '.join(by_kind)}, but not for {self.name}.")
        return by_kind[self.name]

    @property
    def headline_in_words(self) -> str:
        """The headline metric inside a sentence: "RMSE" or "log loss"."""
        return _inside_a_sentence(self.headline_metric)

    @property
    def loss_in_words(self) -> str:
        """The loss inside a sentence: "MSE" or "log loss"."""
        return _inside_a_sentence(self.loss_metric)

    def error_of_loss(self, mean_loss: float) -> float:
        """A mean loss on the scale on which errors are reported."""
        return mean_loss

    # Recognising the kind

    @classmethod
    @abstractmethod
    def of_outcome(cls, outcome: np.ndarray, later: Window | None) -> "OutcomeKind | None":
        """An instance of this kind if it fits a cohort's outcomes and their window, otherwise None."""

    @classmethod
    @abstractmethod
    def in_record(cls, entries: Mapping[str, Any]) -> "OutcomeKind | None":
        """An instance of this kind if it fits these entries of a model file's header or a report, otherwise None."""

    # Outcomes

    @classmethod
    @abstractmethod
    def checked_target(cls, ids: np.ndarray, outcome: np.ndarray, parts: int, later: Window | None) -> "Target":
        """These known outcomes as a target, or an error if they cannot be split ``parts`` ways and fitted."""

    @abstractmethod
    def encode(self, outcome: np.ndarray) -> np.ndarray:
        """Known outcomes as the numbers that methods are fitted to and tested on."""

    @abstractmethod
    def strata(self, values: np.ndarray) -> np.ndarray | None:
        """Codes of the groups that every split should hold in proportion, or None if there are no such groups."""

    def scarcest(self, values: np.ndarray) -> int:
        """The size of the smallest stratum that every fit needs members of, or else the number of subjects."""
        strata = self.strata(values)
        return len(values) if strata is None or len(values) == 0 else int(np.bincount(strata).min())

    def as_numbers(self, values: np.ndarray) -> np.ndarray:
        """One number for each subject, by which two groups' outcomes can be compared."""
        return values

    @abstractmethod
    def ordinary_range(self, values: np.ndarray) -> tuple[float, float] | None:
        """The range outside which an outcome is a wild value, or None if no outcome can be wild."""

    @abstractmethod
    def scaling(self, values: np.ndarray) -> tuple[float, float]:
        """The centre and scale by which a network's scores are brought back to the outcome's units."""

    @abstractmethod
    def standardise(self, values: np.ndarray) -> np.ndarray:
        """The values as a network is trained on them."""

    # Outputs

    @property
    @abstractmethod
    def n_scores(self) -> int:
        """How many scores a method computes for each subject."""

    @property
    @abstractmethod
    def output_shape(self) -> tuple[int, ...]:
        """The shape of one subject's output."""

    @abstractmethod
    def outputs_from_scores(self, scores: np.ndarray) -> np.ndarray:
        """The inverse link function, on subjects × ``n_scores``."""

    @abstractmethod
    def perfect_outputs(self, values: np.ndarray) -> np.ndarray:
        """The outputs of a method that knew these outcomes. Their mean is the best output that ignores the inputs."""

    @abstractmethod
    def predictor(self, model: Any) -> Callable[[Any], Any]:
        """The method of a fitted scikit-learn style model that gives outputs."""

    @abstractmethod
    def distances(self, outputs: np.ndarray, others: np.ndarray) -> np.ndarray:
        """How far apart each subject's two outputs are."""

    @abstractmethod
    def columns(self, outputs: np.ndarray, decisions: np.ndarray) -> dict[str, np.ndarray]:
        """The columns of a table of predictions, by name. The first is ``prediction``."""

    def covered(self, held_out: "HeldOut") -> np.ndarray | None:
        """A mask of the subjects whose outcome is inside their prediction interval, or None without intervals."""
        return None

    # Losses and metrics

    @abstractmethod
    def losses(self, values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Each subject's loss."""

    def can_be_scored(self, values: np.ndarray) -> bool:
        """Whether the mean of ``losses`` says what it should for subjects with these outcomes."""
        return True

    @abstractmethod
    def metrics(self, held_out: "HeldOut", positive: int = 1) -> dict[str, Estimate]:
        """Every metric of a report, by name, with its interval over the subjects. The headline comes first.

        ``positive`` is the code of the positive class, if there are two classes.
        """

    def paired_metrics(self, held_out: "HeldOut", other: "HeldOut") -> dict[str, Estimate]:
        """Any metrics besides the loss whose paired difference from another method's is reported, by name."""
        return {}

    @abstractmethod
    def sweep_metrics(self, held_out: "HeldOut") -> dict[str, float]:
        """The metrics of one fit in a sweep, by their column names. Every kind has ``mse``."""

    def shortage(self, values: np.ndarray) -> str | None:
        """The reason, other than their number, why these test subjects cannot tell methods apart, or None."""
        return None

    # Calibration

    @abstractmethod
    def calibrate(
        self, fitted: "Target", held_out: "HeldOut", traits: Traits, positive: str | None, threshold: float | None
    ) -> tuple["Calibration", list[str]]:
        """The calibration of a method, and notes on it for the user.

        The method was fitted to ``fitted``, and gave ``held_out`` without having seen those subjects' outcomes.
        ``traits`` are theirs. ``positive`` and ``threshold`` are the class and the decision threshold that the user
        chose, if any.
        """

    @abstractmethod
    def calibration_in_model_file(self, header: dict[str, Any], arrays: Arrays) -> "Calibration":
        """The calibration that ``Calibration.to_header`` and ``to_arrays`` wrote."""


class Calibration(ABC):
    """The rule that turns a fitted method's outputs into decisions. It is learned from held-out subjects."""

    positive: int = 1
    """The code of the class that the threshold and F1 refer to, if there are two classes."""

    @abstractmethod
    def decisions(self, outputs: np.ndarray, traits: Traits, level: float) -> np.ndarray:
        """Each subject's prediction interval at this level, the code of its class, or its risks by horizon."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The facts about the calibration that ``idatlab fit`` prints."""

    @abstractmethod
    def to_header(self) -> dict[str, Any]:
        """The entries of a model file's header that store the calibration. They also identify its kind."""

    def to_arrays(self) -> Arrays:
        """The arrays of a model file that store the rest of it."""
        return {}


@dataclass(frozen=True, eq=False)
class Target:
    """Some subjects' known outcomes, encoded for fitting. Index it with a mask or positions."""

    ids: np.ndarray
    values: np.ndarray
    kind: OutcomeKind

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, subjects: np.ndarray | slice) -> "Target":
        return replace(self, ids=self.ids[subjects], values=self.values[subjects])

    @property
    def strata(self) -> np.ndarray | None:
        return self.kind.strata(self.values)

    @property
    def scarcest(self) -> int:
        return self.kind.scarcest(self.values)

    @property
    def scaling(self) -> tuple[float, float]:
        return self.kind.scaling(self.values)

    @property
    def standardised(self) -> np.ndarray:
        return self.kind.standardise(self.values)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A method's outputs for subjects whose outcomes it has not seen, beside those outcomes."""

    target: Target
    outputs: np.ndarray
    decisions: np.ndarray | None = None
    """What each fit's own calibration made of its outputs, or None if that was not asked."""
    clusters: np.ndarray | None = None
    """A code for each row. Rows of one group of subjects, or of one subject, share it, as confidence intervals need."""

    @classmethod
    def of_nobody(cls, fitted: Target) -> "HeldOut":
        """An empty ``HeldOut``, for a method whose calibration needs no held-out subjects."""
        return cls(fitted[:0], np.empty((0, *fitted.kind.output_shape)))

    @classmethod
    def pooled(cls, folds: Sequence["HeldOut"]) -> "HeldOut":
        """The subjects of several folds, one fold after another."""
        ids = np.concatenate([fold.target.ids for fold in folds])
        values = np.concatenate([fold.target.values for fold in folds])
        outputs = np.concatenate([fold.outputs for fold in folds])
        decided = [fold.decisions for fold in folds if fold.decisions is not None]
        decisions = np.concatenate(decided) if decided else None
        return cls(Target(ids, values, folds[0].target.kind), outputs, decisions)

    def __getitem__(self, rows: np.ndarray) -> "HeldOut":
        decisions = None if self.decisions is None else self.decisions[rows]
        clusters = None if self.clusters is None else self.clusters[rows]
        return HeldOut(self.target[rows], self.outputs[rows], decisions, clusters)

    def __len__(self) -> int:
        return len(self.target)

    @cached_property
    def n_subjects(self) -> int:
        """The number of different subjects. A repeated cross-validation has several rows for each."""
        return len(set(self.target.ids))

    @cached_property
    def losses(self) -> np.ndarray:
        """Each subject's loss."""
        return self.target.kind.losses(self.target.values, self.outputs)

    @property
    def can_be_scored(self) -> bool:
        return self.target.kind.can_be_scored(self.target.values)

    def metrics(self, positive: int = 1) -> dict[str, Estimate]:
        return self.target.kind.metrics(self, positive)

    def mean_loss(self) -> Estimate:
        if not self.can_be_scored:
            return UNKNOWN
        return mean_with_interval(self.losses, at_least=0.0, clusters=self.clusters)

    def coverage(self) -> Estimate | None:
        """The share of outcomes inside their prediction intervals, or None without intervals."""
        is_covered = self.target.kind.covered(self)
        return None if is_covered is None else proportion(is_covered, self.clusters)

    def paired_losses(self, other: "HeldOut") -> np.ndarray:
        """Each subject's loss here, minus the same subject's loss under another method."""
        if not np.array_equal(self.target.ids, other.target.ids):
            raise ValueError("Losses can be paired only between the same subjects, in the same order.")
        return self.losses - other.losses

    def loss_minus(self, other: "HeldOut") -> Estimate:
        """The mean of ``paired_losses``. Below zero, this method is the better one."""
        if not self.can_be_scored:
            return UNKNOWN
        return mean_with_interval(self.paired_losses(other), clusters=self.clusters)


def constant_outcome_error(value: str) -> IDATLabError:
    return IDATLabError(
        f"The outcome does not vary: it is {value} for every subject, so there is nothing to predict. "
        "Choose another outcome."
    )


def refuse_follow_up(outcome: np.ndarray) -> None:
    """Refuse a time to an event, where a number or a class is wanted."""
    if holds_follow_up(outcome):
        raise IDATLabError('The outcome is a time to an event. Use make_estimator(name, kind="survival").')


def _inside_a_sentence(metric: str) -> str:
    return metric if metric.isupper() or metric.startswith("Brier") else metric.lower()
