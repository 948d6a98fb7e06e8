"""The scikit-learn interface of every model. A method supplies only its own fitting and state."""

import os
import warnings
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from ..cohort.cohort import Cohort, cohort_from_array
from ..cohort.labels import label_order
from ..cohort.outcomes import conformal, decisions
from ..cohort.positive import has_rare_class, positive_code
from ..cohort.scaling import centre_and_scale
from ..support import limits
from ..support.archive import Arrays
from ..support.errors import IDATLabError
from ..support.files import write_bytes
from ..support.progress import Watcher
from ..support.text import count, in_full, listing, quote
from .preparation import Prepared, prepare, prepared_outcome
from .schema import Schema
from .unknown_categories import predict_mixture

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
        from ..methods.loading import model_to_bytes  # storage imports this module

        write_bytes(path, model_to_bytes(self))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_notes")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _outputs(self, X: Any) -> np.ndarray:
        """Predictions, or subjects × classes of probabilities. NaN for a subject with no visit that the model uses."""
        return self._prepared_outputs(self._prepare(X))

    def _warned_outputs(self, X: Any) -> np.ndarray:
        """For the public methods, whose callers have nowhere else to read the notes."""
        prepared = self._prepare(X)
        outputs = self._prepared_outputs(prepared)
        far = self._schema.far_predictions(prepared.cohort.ids, outputs[prepared.has_inputs])
        for note in [*prepared.notes, *self._schema.wild_values(prepared.cohort), *far]:
            warnings.warn(note, stacklevel=3)
        return outputs

    def _prepare(self, X: Any) -> Prepared:
        check_is_fitted(self)
        if isinstance(X, Cohort) and len(X) == 0:
            raise IDATLabError("The cohort has no subjects. Choose at least one to predict.")
        return prepare(X if isinstance(X, Cohort) else self._array_cohort(X), self._schema)

    def _prepared_outputs(self, prepared: Prepared) -> np.ndarray:
        predicted = checked_finite(self._predict_mixture(self._encode(prepared.cohort)), prepared.cohort)
        outputs = np.full((len(prepared.has_inputs), *predicted.shape[1:]), np.nan)
        outputs[prepared.has_inputs] = predicted
        return outputs

    def _predict_mixture(self, encoded: Cohort) -> np.ndarray:
        return predict_mixture(self._predict, encoded, self._schema.category_shares)

    def _array_cohort(self, X: Any) -> Cohort:
        cohort = cohort_from_array(X)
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
        return cohort

    def _scored(self, X: Any, y: Any, weights: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The outcomes, outputs and weights of the subjects that have both an outcome and a prediction."""
        check_is_fitted(self)
        if y is None and isinstance(X, Cohort) and len(X):
            y = prepared_outcome(X, self._schema, classes=isinstance(self, Classifier))
        outcome = _outcome_of(X, y)
        known = np.flatnonzero(~pd.isna(outcome))
        if weights is not None and np.shape(weights) != outcome.shape:
            raise IDATLabError(f"sample_weight must hold one weight for each of {len(outcome)} subjects.")
        X = X if isinstance(X, Cohort | pd.DataFrame) else np.asarray(X)
        outputs = self._warned_outputs(X[~pd.isna(outcome)])
        is_predicted = ~np.isnan(outputs.reshape(len(outputs), -1)[:, 0])
        known = known[is_predicted]
        return outcome[known], outputs[is_predicted], None if weights is None else np.asarray(weights)[known]

    def _positive_label(self) -> Any:
        """Of two classes, the one that the threshold refers to. None for any other outcome."""
        return None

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
        """One prediction a subject.

        The model applies its own unit of time, window and logarithms to a cohort that does not have them yet.
        A subject with no visit in that window gets NaN. That, a covariate that the cohort lacks, a wild input
        and a prediction far outside the training outcomes come with a warning.
        """
        return self._warned_outputs(X)

    def predict_interval(self, X: Any) -> np.ndarray:
        """Subjects × 2: the lower and upper end of the 90% conformal prediction interval."""
        return self.predict(X)[:, None] + self._half_width * np.array([-1.0, 1.0])

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R², against ``y`` or the cohort's outcome."""
        outcome, predictions, weights = self._scored(X, y, sample_weight)
        return float(r2_score(outcome.astype(float), predictions, sample_weight=weights))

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
        """Subjects × classes, in the order of ``classes_``. NaN for a subject with no visit in the model's window."""
        return self._warned_outputs(X)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each subject or, if there is a ``threshold_``, the class by that."""
        return self._decide(self.predict_proba(X))

    def _decide(self, probabilities: np.ndarray) -> np.ndarray:
        labels = self.classes_[decisions.decide(probabilities, self._positive, self.threshold_)]
        if (is_unknown := np.isnan(probabilities[:, 0])).any():
            labels = labels.astype(object)
            labels[is_unknown] = None
        return labels

    def _positive_label(self) -> Any:
        return self.classes_.tolist()[self._positive] if len(self.classes_) == 2 else None

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy, against ``y`` or the cohort's outcome."""
        outcome, probabilities, weights = self._scored(X, y, sample_weight)
        try:
            return float(accuracy_score(outcome, self._decide(probabilities), sample_weight=weights))
        except ValueError:
            raise IDATLabError(
                f"The model predicts the classes {listing(self.classes_)}, and the outcome holds "
                f"{listing(pd.unique(outcome), 3)}. Give an outcome of those classes."
            ) from None

    def _target(self, outcome: np.ndarray) -> Target:
        self.classes_, target = class_target(outcome, fewest=2)
        self._shares = np.bincount(target.values) / len(outcome)
        return target

    def _calibrate(self, residuals: np.ndarray) -> list[str]:
        self._positive, self.threshold_ = 1, None
        if len(self.classes_) != 2:
            return ["The threshold is for two classes, and was not used."] * (self._set_threshold() not in (None, 0.5))
        self._positive = positive_code(self.classes_.tolist(), self._shares, self._schema.recipe.task.positive)
        self.threshold_ = self._set_threshold()
        if self.threshold_ is None and len(residuals) and has_rare_class(self._shares):
            # It is the rare class that needs calling early, whichever of the two is named positive.
            rare = int(self._shares.argmin())
            threshold = decisions.choose_threshold(residuals[:, 0] == rare, residuals[:, 1 + rare])
            self.threshold_ = threshold if rare == self._positive else 1 - threshold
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
    schema = model._schema = Schema.of(cohort, target.values, is_numeric=not target.n_classes)
    assert schema.safeguards is not None
    notes = [*schema.safeguards.notes_on_fit(cohort), *schema.wild_outcomes(cohort.ids, target.values)]
    if schema.outcome_range is not None:
        low, high = schema.outcome_range
        target = replace(target, values=target.values.clip(low, high))
    model._check_memory(cohort)
    residuals = model._fit(model._encode(cohort), target, watch)
    if not isinstance(X, Cohort):
        model.n_features_in_ = np.shape(X)[1]
        if (names := _column_names(X)) is not None:
            model.feature_names_in_ = names
    model._notes = [*notes, *model._calibrate(residuals)]


def checked_finite(outputs: np.ndarray, cohort: Cohort) -> np.ndarray:
    if not (finite := np.isfinite(outputs).reshape(len(outputs), -1).all(axis=1)).all():
        raise IDATLabError(
            f"The values of subject {quote(cohort.ids[finite.argmin()])} are too far from the training "
            "data to compute a prediction. Check their units."
        )
    return outputs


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
        raise _constant(in_full(values[0]))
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
            f"{'has' if rare.sum() == 1 else 'have'} fewer. "
            "Correct any misspelling, merge rare classes, or add subjects."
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
