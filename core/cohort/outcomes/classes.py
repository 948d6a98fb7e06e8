"""An outcome of two or more classes: log loss, and the rule that turns probabilities into a class."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy

from ...support import limits
from ...support.archive import Arrays
from ...support.errors import IDATLabError
from ...support.estimate import Estimate, proportion
from ...support.text import count, listing, quote
from ..labels import holds_labels
from ..recipe import Window
from .class_metrics import auc, f1
from .kind import Calibration, HeldOut, OutcomeKind, Target, constant_outcome_error, refuse_follow_up
from .positive_class import has_rare_class, positive_code
from .spread import Traits

LEAST_PROBABILITY = 1e-15
"""The lower limit on a probability, which keeps the log loss finite."""
_FEWEST_OUTSIDE_THE_COMMONEST = 5
"""With fewer test subjects in the other classes, bootstrap intervals are too rough to name a winner."""
# The prior of ``choose_threshold``: a number of imagined positive subjects, and the F1 with which they are found.
_IMAGINED_POSITIVES = 4
_USUAL_F1 = 0.4


@dataclass(frozen=True, eq=False)
class Classes(OutcomeKind):
    """An outcome of classes. Values are codes (positions in ``labels``), and outputs are class probabilities."""

    labels: np.ndarray
    """The classes, sorted."""

    name = "classification"
    headline_metric = "Log loss"
    loss_metric = "Log loss"
    loss_in_full = "log loss"
    distance_in_words = "probability that shifts"

    @classmethod
    def of_outcome(cls, outcome: np.ndarray, later: Window | None) -> "Classes | None":
        if not holds_labels(outcome):
            return None
        known = outcome[~pd.isna(outcome)]
        return cls(np.sort(pd.unique(known)))

    @classmethod
    def in_record(cls, entries: Mapping[str, Any]) -> "Classes | None":
        labels = entries.get("classes")
        if not labels:
            return None
        if len(set(labels)) < len(labels) or len(set(map(type, labels))) > 1:
            raise ValueError("The classes repeat, or mix text and numbers.")
        return cls(np.array(labels, dtype=object if isinstance(labels[0], str) else None))

    @classmethod
    def checked_target(cls, ids: np.ndarray, outcome: np.ndarray, parts: int, later: Window | None) -> Target:
        refuse_follow_up(outcome)
        try:
            labels, codes, class_sizes = np.unique(outcome, return_inverse=True, return_counts=True)
        except TypeError:
            raise IDATLabError("The outcome mixes text and numbers. Write all classes in one way.") from None
        if len(labels) == 1:
            raise constant_outcome_error(quote(labels[0]))
        limits.check_size(len(labels), limits.CLASSES, "classes", "Merge classes, or treat the outcome as a number.")
        too_small = labels[class_sizes < parts]
        if len(too_small):
            verb = "has" if len(too_small) == 1 else "have"
            raise IDATLabError(
                f"Each class needs {count(parts, 'subject')} to appear in every split, and {listing(too_small)} "
                f"{verb} fewer. Correct any misspelling, merge rare classes, or add subjects."
            )
        return Target(ids, codes, cls(labels))

    def encode(self, outcome: np.ndarray) -> np.ndarray:
        """Each subject's code. A class that is not among the labels is refused."""
        codes = np.asarray(pd.Index(self.labels).get_indexer(outcome))
        if (codes < 0).any():
            raise IDATLabError(
                f"The outcome has {listing(pd.unique(outcome[codes < 0]), 4)}, but the model was fitted only to the "
                f"classes {listing(self.labels)}. Write the classes alike, or fit it to subjects of every class."
            )
        return codes

    def strata(self, values: np.ndarray) -> np.ndarray:
        return values

    def ordinary_range(self, values: np.ndarray) -> None:
        return None

    def scaling(self, values: np.ndarray) -> tuple[float, float]:
        return 0.0, 1.0

    def standardise(self, values: np.ndarray) -> np.ndarray:
        return values

    @property
    def n_scores(self) -> int:
        return len(self.labels)

    @property
    def output_shape(self) -> tuple[int, ...]:
        return (len(self.labels),)

    def outputs_from_scores(self, scores: np.ndarray) -> np.ndarray:
        return scipy.special.softmax(scores, axis=1)

    def perfect_outputs(self, values: np.ndarray) -> np.ndarray:
        return np.eye(len(self.labels))[values]

    def predictor(self, model: Any) -> Callable[[Any], Any]:
        return model.predict_proba

    def distances(self, outputs: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The total variation distance: the probability that moves from some classes to others."""
        return np.abs(outputs - others).sum(axis=1) / 2

    def columns(self, outputs: np.ndarray, decisions: np.ndarray) -> dict[str, np.ndarray]:
        probabilities = {f"p_{label}": outputs[:, code] for code, label in enumerate(self.labels)}
        return {"prediction": _labels_of(decisions, self.labels, outputs), **probabilities}

    def losses(self, values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        true_class_probability = outputs[np.arange(len(values)), values]
        return -np.log(np.maximum(true_class_probability, LEAST_PROBABILITY))

    def metrics(self, held_out: HeldOut, positive: int = 1) -> dict[str, Estimate]:
        """The metrics. Without decisions, accuracy and F1 are those of the most probable class."""
        codes = held_out.target.values
        clusters = held_out.clusters
        called = held_out.outputs.argmax(axis=1) if held_out.decisions is None else held_out.decisions
        metrics = {
            "Log loss": held_out.mean_loss(),
            "AUC": auc(codes, held_out.outputs, clusters),
            "Accuracy": proportion(called == codes, clusters),
        }
        if len(self.labels) == 2:
            metrics["F1"] = f1(codes == positive, called == positive, clusters)
        return metrics

    def sweep_metrics(self, held_out: HeldOut) -> dict[str, float]:
        """``mse`` is the Brier score, averaged over the classes."""
        codes = held_out.target.values
        if len(np.unique(codes)) < len(self.labels):
            raise IDATLabError("A class is missing from the tested subjects. Use more of them, or fewer folds.")
        return {
            "mse": float(np.mean((self.perfect_outputs(codes) - held_out.outputs) ** 2)),
            "log_loss": float(held_out.losses.mean()),
            "auc": auc(codes, held_out.outputs).value,
        }

    def shortage(self, values: np.ndarray) -> str | None:
        others = len(values) - np.bincount(values).max()
        if others < _FEWEST_OUTSIDE_THE_COMMONEST:
            return f"too few subjects outside the commonest class ({others})"
        return None

    def calibrate(
        self, fitted: Target, held_out: HeldOut, traits: Traits, positive: str | None, threshold: float | None
    ) -> tuple[Calibration, list[str]]:
        if len(self.labels) != 2:
            if threshold in (None, 0.5):
                return DecisionRule(self.labels), []
            return DecisionRule(self.labels), ["The threshold is for two classes, and was not used."]

        shares = np.bincount(fitted.values) / len(fitted)
        code = positive_code(self.labels.tolist(), shares, positive)
        if threshold is None and len(held_out) and has_rare_class(shares):
            # The rare class is the one that needs a low threshold, whichever of the two is named positive.
            rare = int(shares.argmin())
            rare_class_threshold = choose_threshold(held_out.target.values == rare, held_out.outputs[:, rare])
            threshold = rare_class_threshold if rare == code else 1 - rare_class_threshold

        notes = []
        if threshold not in (None, 0.5):
            notes.append(
                f"{shares[code]:.1%} of subjects had {quote(self.labels[code])}, and it is "
                f"predicted from a probability of {threshold:.3f} on."
            )
        return DecisionRule(self.labels, code, threshold), notes

    def calibration_in_model_file(self, header: dict[str, Any], arrays: Arrays) -> Calibration:
        decision = header["decision"]
        if len(self.labels) != 2:
            return DecisionRule(self.labels)
        if decision["positive"] not in (0, 1):
            raise ValueError("The positive class is neither of the two.")
        threshold = None if decision["threshold"] is None else float(decision["threshold"])
        return DecisionRule(self.labels, int(decision["positive"]), threshold)


@dataclass(frozen=True, eq=False)
class DecisionRule(Calibration):
    """The rule that turns probabilities into a class. A rare one of two is predicted at a probability below 0.5."""

    labels: np.ndarray
    positive: int = 1
    threshold: float | None = None
    """The lowest probability at which the positive class is predicted. None predicts the most probable class."""

    def codes(self, probabilities: np.ndarray) -> np.ndarray:
        """The code of the class that each subject is given."""
        if self.threshold is None:
            return np.asarray(probabilities.argmax(axis=1))
        is_called = probabilities[:, self.positive] >= self.threshold
        return np.where(is_called, self.positive, 1 - self.positive)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The class that each subject is given, or None for one whose probabilities are NaN."""
        return _labels_of(self.codes(probabilities), self.labels, probabilities)

    def decisions(self, outputs: np.ndarray, traits: Traits, level: float) -> np.ndarray:
        return self.codes(outputs)

    def summary(self) -> dict[str, Any]:
        labels = self.labels.tolist()
        positive = labels[self.positive] if len(labels) == 2 else None
        return {"classes": labels, "threshold": self.threshold, "positive": positive}

    def to_header(self) -> dict[str, Any]:
        return {"classes": list(self.labels), "decision": {"positive": self.positive, "threshold": self.threshold}}


def _labels_of(codes: np.ndarray, labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The classes with these codes, or None for a subject whose probabilities are NaN."""
    given = labels[codes]
    is_unknown = np.isnan(probabilities[:, 0])
    if is_unknown.any():
        given = given.astype(object)
        given[is_unknown] = None
    return given


def choose_threshold(is_positive: np.ndarray, probability: np.ndarray) -> float:
    """Half the best F1 on these subjects. For calibrated probabilities, that threshold gives the best F1.

    It is steadier than the threshold at which the best F1 fell. With one or two positives the best F1 is often 1 by
    luck, so they are joined by a few imagined ones, who are found at a usual rate.
    """
    order = np.argsort(-probability, kind="stable")
    # Entry k is for calling the k + 1 likeliest subjects positive.
    calls = np.arange(1, len(order) + 1)
    hits = np.cumsum(is_positive[order]) + _USUAL_F1 * _IMAGINED_POSITIVES
    f1_by_calls = 2 * hits / (calls + is_positive.sum() + 2 * _IMAGINED_POSITIVES)
    ends_a_tie = np.diff(probability[order], append=-1) < 0  # no threshold can separate equal probabilities
    return float(f1_by_calls[ends_a_tie].max() / 2)
