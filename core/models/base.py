"""The scikit-learn interface of every model. A method supplies only its own fitting and state."""

import os
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from .. import limits
from ..archive import Arrays
from ..data.cohort import Cohort, cohort_from_array, label_order
from ..errors import IDATLabError
from ..files import write_bytes
from ..progress import Watcher
from ..text import count, listing, quote
from . import conformal, decisions
from .scaling import centre_and_scale
from .schema import Schema

FEWEST_SUBJECTS = 5


@dataclass(frozen=True)
class Target:
    values: np.ndarray
    """Floats, or class codes from 0."""
    n_classes: int = 0
    """0 for regression."""

    @property
    def strata(self) -> np.ndarray | None:
        return self.values if self.n_classes else None

    @property
    def scaling(self) -> tuple[float, float]:
        """The centre and scale. Class codes are left as they are."""
        return (0.0, 1.0) if self.n_classes else centre_and_scale(self.values)

    @property
    def standardised(self) -> np.ndarray:
        centre, scale = self.scaling
        return self.values if self.n_classes else (self.values - centre) / scale


def held_out(truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """What calibration needs of subjects that were not fitted: residuals, or their codes beside their probabilities."""
    return truth - outputs if outputs.ndim == 1 else np.c_[truth, outputs]


class Model(BaseEstimator):
    _family: ClassVar[str]
    """The name under which a model file records the method."""

    _schema: Schema
    _notes: list[str]

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to a ``Cohort``, or to a subjects × times array with NaN for unobserved.

        ``y`` defaults to the cohort's outcome; a Series indexed by the cohort's ids is matched by id.
        Subjects whose outcome is missing are left out.
        """
        fit_watched(self, X, y)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file that ``load_model`` reads."""
        from .storage import model_to_bytes  # storage imports this module

        write_bytes(path, model_to_bytes(self))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_notes")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        cohort = X if isinstance(X, Cohort) else cohort_from_array(X)
        if len(cohort) == 0:
            raise IDATLabError("The cohort has no subjects. Choose at least one to predict.")
        if not isinstance(X, Cohort):
            if not hasattr(self, "n_features_in_"):
                raise IDATLabError("The model was fitted to a Cohort, and an array has no times. Pass a Cohort.")
            if np.shape(X)[1] != self.n_features_in_:
                raise IDATLabError(
                    f"X has {np.shape(X)[1]} times, but the model was fitted to {self.n_features_in_}. "
                    "Use the same columns, with NaN for unobserved."
                )
            names, fitted_names = _column_names(X), getattr(self, "feature_names_in_", None)
            if names is not None and fitted_names is not None and list(names) != list(fitted_names):
                raise IDATLabError(f"The model was fitted to the columns {listing(fitted_names)}. Keep their order.")
        outputs = self._predict(self._encode(cohort))
        if not (finite := np.isfinite(outputs).reshape(len(outputs), -1).all(axis=1)).all():
            raise IDATLabError(
                f"The values of subject {quote(cohort.ids[finite.argmin()])} are too far from the training "
                "data to compute a prediction. Check their units."
            )
        return outputs

    def _known(self, X: Any, y: Any, weights: Any) -> tuple[Any, np.ndarray, np.ndarray | None]:
        """The subjects that can be scored, their outcomes, and their weights."""
        outcome = _outcome_of(X, y)
        known = ~pd.isna(outcome)
        if weights is not None and np.shape(weights) != known.shape:
            raise IDATLabError(f"sample_weight must hold one weight for each of {len(known)} subjects.")
        X = X if isinstance(X, Cohort | pd.DataFrame) else np.asarray(X)
        return X[known], outcome[known], None if weights is None else np.asarray(weights)[known]

    def _encode(self, cohort: Cohort) -> Cohort:
        return self._schema.encode(cohort)

    def _check_settings(self) -> None:
        """Refuse bad parameters before any work starts."""

    def _check_memory(self, cohort: Cohort) -> None:
        """Refuse a fit to these subjects that would need more than is free."""

    def _target(self, outcome: np.ndarray) -> Target:
        raise NotImplementedError

    def _fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> np.ndarray:
        """Fit to an encoded cohort. Return ``held_out``, which for classes may be empty."""
        raise NotImplementedError

    def _calibrate(self, residuals: np.ndarray) -> list[str]:
        """Use the held-out residuals, and return any notes for the user."""
        return []

    def _set_threshold(self) -> float | None:
        """One that the user has chosen."""
        return None

    def _predict(self, cohort: Cohort) -> np.ndarray:
        """For an encoded cohort: a prediction a subject, or subjects × classes of probabilities."""
        raise NotImplementedError

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        """The method's fitted state, as JSON and arrays."""
        raise NotImplementedError

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        raise NotImplementedError

    def _summary(self) -> dict[str, Any]:
        """Facts about the fit that are worth showing."""
        return {}


class Regressor(RegressorMixin, Model):
    _half_width: float

    def predict(self, X: Any) -> np.ndarray:
        """One prediction a subject."""
        return self._outputs(X)

    def predict_interval(self, X: Any) -> np.ndarray:
        """Subjects × 2: the lower and upper end of the 90% conformal prediction interval."""
        return self.predict(X)[:, None] + self._half_width * np.array([-1.0, 1.0])

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R², against ``y`` or the cohort's outcome."""
        X, outcome, weights = self._known(X, y, sample_weight)
        return super().score(X, outcome.astype(float), weights)

    def _target(self, outcome: np.ndarray) -> Target:
        return numeric_target(outcome)

    def _calibrate(self, residuals: np.ndarray) -> list[str]:
        self._half_width = conformal.half_width(residuals)
        if len(residuals) >= conformal.FEWEST_SUBJECTS:
            return []
        return [
            f"Conformal intervals need {conformal.FEWEST_SUBJECTS} held-out subjects, and this fit had "
            f"{len(residuals)}. Its intervals assume normal errors instead."
        ]


class Classifier(ClassifierMixin, Model):
    classes_: np.ndarray
    threshold_: float | None = None
    _positive = 1

    def predict_proba(self, X: Any) -> np.ndarray:
        """Subjects × classes, in the order of ``classes_``."""
        return self._outputs(X)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each subject or, if there is a ``threshold_``, the class by that."""
        return self._decide(self.predict_proba(X))

    def _decide(self, probabilities: np.ndarray) -> np.ndarray:
        return self.classes_[decisions.decide(probabilities, self._positive, self.threshold_)]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy, against ``y`` or the cohort's outcome."""
        return super().score(*self._known(X, y, sample_weight))

    def _target(self, outcome: np.ndarray) -> Target:
        self.classes_, target = class_target(outcome, fewest=2)
        self._shares = np.bincount(target.values) / len(outcome)
        return target

    def _calibrate(self, residuals: np.ndarray) -> list[str]:
        self._positive, self.threshold_ = decisions.positive_class(self._shares), None
        if len(self.classes_) != 2:
            return ["The threshold is for two classes, and was not used."] * (self._set_threshold() not in (None, 0.5))
        self.threshold_ = self._set_threshold()
        if self.threshold_ is None and len(residuals) and decisions.has_rare_class(self._shares):
            codes, probability = residuals[:, 0], residuals[:, 1 + self._positive]
            self.threshold_ = decisions.choose_threshold(codes == self._positive, probability)
        if self.threshold_ in (None, 0.5):
            return []
        return [
            f"{self._shares[self._positive]:.1%} of subjects had {quote(self.classes_[self._positive])}, and it is "
            f"predicted from a probability of {self.threshold_:.3f} on."
        ]


def fit_watched(model: Model, X: Any, y: Any = None, watch: Watcher | None = None) -> None:
    """``model.fit``, reporting each step to ``watch``."""
    model._check_settings()
    for fitted in ("_notes", "n_features_in_", "feature_names_in_"):
        if hasattr(model, fitted):
            delattr(model, fitted)
    cohort = X if isinstance(X, Cohort) else cohort_from_array(X)
    outcome = _outcome_of(X if isinstance(X, Cohort) else cohort.ids, y)  # the rows of an array have no ids to match
    # In order of id, so that the order of subjects changes neither the split nor the fit.
    order = label_order(cohort.ids)
    order = order[~pd.isna(outcome[order])]
    check_enough_subjects(len(order), FEWEST_SUBJECTS)
    target, cohort = model._target(outcome[order]), cohort[order]
    model._schema = Schema.of(cohort)
    model._check_memory(cohort)
    residuals = model._fit(model._encode(cohort), target, watch)
    if not isinstance(X, Cohort):
        model.n_features_in_ = np.shape(X)[1]
        if (names := _column_names(X)) is not None:
            model.feature_names_in_ = names
    model._notes = model._calibrate(residuals)


def check_enough_subjects(n: int, fewest: int) -> None:
    if n < fewest:
        raise IDATLabError(
            f"Too few subjects to split: {n} with an outcome, and at least {fewest} are needed. "
            "Add subjects, or widen the windows of the task."
        )


def numeric_target(outcome: np.ndarray) -> Target:
    try:
        values = outcome.astype(float)
    except ValueError:
        raise IDATLabError("The outcome holds labels, not numbers. Use a classifier.") from None
    if np.isinf(values).any():
        raise IDATLabError("The outcome has infinite values. Correct them, or mark them missing with NaN.")
    if np.ptp(values) == 0:
        raise _constant(f"{values[0]:g}")
    return Target(values)


def class_target(outcome: np.ndarray, fewest: int) -> tuple[np.ndarray, Target]:
    """The sorted classes and each subject's code, if every class has ``fewest`` subjects."""
    try:
        classes, codes, members = np.unique(outcome, return_inverse=True, return_counts=True)
    except TypeError:
        raise IDATLabError("The outcome mixes text and numbers. Write all classes in one way.") from None
    if len(classes) == 1:
        raise _constant(quote(classes[0]))
    limits.check_size(len(classes), limits.CLASSES, "classes", "Merge classes, or treat the outcome as a number.")
    if (rare := members < fewest).any():
        raise IDATLabError(
            f"Each class needs {count(fewest, 'subject')} to appear in every split, and {listing(classes[rare])} "
            f"{'has' if rare.sum() == 1 else 'have'} fewer. Merge rare classes, or add subjects."
        )
    return classes, Target(codes, len(classes))


def _constant(value: str) -> IDATLabError:
    return IDATLabError(
        f"The outcome does not vary: it is {value} for every subject, so there is nothing to predict. "
        "Choose another outcome."
    )


def _column_names(X: Any) -> np.ndarray | None:
    return np.array([str(name) for name in X.columns], dtype=object) if isinstance(X, pd.DataFrame) else None


def _outcome_of(X: Any, y: Any) -> np.ndarray:
    if isinstance(X, Cohort) and isinstance(y, pd.Series) and not isinstance(y.index, pd.RangeIndex):
        by_id = y.set_axis(y.index.astype(str))
        if by_id.index.is_unique and set(by_id.index) == set(X.ids):
            y = by_id[X.ids]
    if y is None:
        y = X.outcome if isinstance(X, Cohort) else None
    if y is None:
        raise IDATLabError("The data have no outcome. Name its column (--outcome), or in Python pass y.")
    outcome = np.asarray(y)
    if outcome.ndim == 2 and outcome.shape[1] == 1:
        outcome = outcome[:, 0]
    if outcome.shape != (len(X),):
        raise IDATLabError(f"y must hold one outcome for each of {len(X)} subjects, but its shape is {outcome.shape}.")
    return outcome
