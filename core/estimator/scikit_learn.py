"""The scikit-learn interface to a ``Model``, for users of the Python API. Nothing else in the project needs it.

An estimator stores parameters. Its ``fit`` makes a method from them, fits that, and keeps the resulting model.
"""

import os
import warnings
from collections.abc import Callable
from dataclasses import field, fields, make_dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from ..cohort.cohort import Cohort, cohort_from_array
from ..cohort.outcomes import Classes, Numeric, OutcomeKind, TimeToEvent
from ..cohort.outcomes.classes import DecisionRule
from ..cohort.outcomes.event_metrics import concordance
from ..cohort.outcomes.follow_up import holds_follow_up, is_known
from ..cohort.outcomes.kind import USUAL_LEVEL
from ..support.errors import IDATLabError
from ..support.files import write_bytes
from ..support.text import listing
from .cautions import far_predictions, wild_values
from .method import Method
from .model import ArrayColumns, Model, fit_to_outcome, no_outcome_error
from .predictions import risk_curves_of
from .preparation import Prepared, prepared_outcome
from .storage import model_to_bytes


class Estimator(BaseEstimator):
    """What the estimators of every method and kind of outcome share."""

    _kind: ClassVar[type[OutcomeKind]]
    _method_class: ClassVar[type[Method]]
    _model: Model

    def fit(self, X: Any, y: Any = None, *, group: str | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : Cohort, or array-like of shape (n_subjects, n_times)
            The subjects' visits. In an array, NaN marks a time at which a subject was not observed.
        y : array-like of shape (n_subjects,), default=None
            The outcomes. None takes the cohort's own. A Series indexed by the cohort's ids is matched by id.
            Subjects whose outcome is missing are left out.
        group : str, default=None
            A grouping or covariate of the cohort, such as a centre or a family. Prediction intervals are then
            calibrated by leaving whole groups out, so that they suit a subject of a new group. No prediction changes.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        # Not get_params, since a user's subclass may have other parameters than the method's settings.
        settings = {name: getattr(self, name) for name in self._method_class().settings()}
        method = self._method_class(**settings)
        method.check_settings()
        for stale in ("_model", "n_features_in_", "feature_names_in_"):
            if hasattr(self, stale):
                delattr(self, stale)

        cohort = X if isinstance(X, Cohort) else cohort_from_array(X)
        outcome = _given_outcome(X, y, len(cohort))
        model = fit_to_outcome(method, cohort, outcome, self._kind, group=group)
        if not isinstance(X, Cohort):
            model = replace(model, array_columns=_columns_of(X))
        self._hold(model)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file that ``load_model``, ``idatlab predict`` and the app can open.

        Parameters
        ----------
        path : str or path-like
            The file to write. By custom its name ends in ``.idat``.
        """
        write_bytes(path, model_to_bytes(fitted_model(self)))

    def _hold(self, model: Model) -> None:
        """Keep a fitted model, and set the fitted attributes that describe it."""
        self._model = model
        for name, value in model.method.public_attributes().items():
            setattr(self, name, value)
        if model.array_columns is not None:
            self.n_features_in_ = model.array_columns.count
            if model.array_columns.names:
                self.feature_names_in_ = np.array(model.array_columns.names, dtype=object)

    def _held_model(self) -> Model:
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _prepared(self, X: Any) -> Prepared:
        model = fitted_model(self)
        return model.prepare(X if isinstance(X, Cohort) else _cohort_like_the_fitted_array(X, model))

    def _outputs(self, X: Any) -> np.ndarray:
        """The model's outputs. Its notes on these subjects become warnings, since callers see nothing else."""
        model = fitted_model(self)
        prepared = self._prepared(X)
        outputs = model.outputs_of_prepared(prepared)
        wild = wild_values(model.schema, prepared.cohort)
        far = far_predictions(model.schema, prepared.cohort.ids, outputs[prepared.has_inputs])
        for note in [*prepared.notes, *wild, *far]:
            warnings.warn(note, stacklevel=3)
        return outputs

    def _to_be_scored(self, X: Any, y: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The outcomes, outputs and weights of the subjects that have both an outcome and a prediction."""
        model = fitted_model(self)
        if y is None and not isinstance(X, Cohort):
            raise no_outcome_error()
        if y is None and len(X):
            y = prepared_outcome(X, model.schema, model.kind)
        outcome = _given_outcome(X, y, len(X))
        if holds_follow_up(outcome):
            raise IDATLabError("This outcome is a time to an event, and the model's is not. Give it as in training.")
        if sample_weight is not None and np.shape(sample_weight) != outcome.shape:
            raise IDATLabError(f"sample_weight must hold one weight for each of {len(outcome)} subjects.")

        has_outcome = is_known(outcome)
        subjects = X if isinstance(X, Cohort | pd.DataFrame) else np.asarray(X)
        outputs = self._outputs(subjects[has_outcome])
        is_predicted = ~np.isnan(outputs.reshape(len(outputs), -1)[:, 0])
        scored = np.flatnonzero(has_outcome)[is_predicted]
        weights = None if sample_weight is None else np.asarray(sample_weight)[scored]
        return outcome[scored], outputs[is_predicted], weights


class Regressor(RegressorMixin, Estimator):
    """An estimator of a numeric outcome."""

    _kind = Numeric

    def predict(self, X: Any) -> np.ndarray:
        """Predict each subject's outcome.

        The model applies its own unit of time, window and logarithms to a cohort that does not have them yet.
        A covariate that the cohort lacks, a wild input and a prediction far outside the training outcomes each
        give a warning.

        Parameters
        ----------
        X : Cohort, or array-like of shape (n_subjects, n_times)
            The subjects' visits, in the form that ``fit`` was given.

        Returns
        -------
        predictions : ndarray of shape (n_subjects,)
            NaN, with a warning, for a subject with no visit in the model's window.
        """
        return self._outputs(X)

    def predict_interval(self, X: Any, level: float = USUAL_LEVEL) -> np.ndarray:
        """Give each subject's conformal prediction interval. Its width follows the visits, covariates and prediction.

        Parameters
        ----------
        X : Cohort, or array-like of shape (n_subjects, n_times)
            The subjects' visits, as for ``predict``.
        level : float, default=0.9
            The share of outcomes that the intervals aim to cover, from 0.5 to 0.999. A high level needs many
            training subjects: 19 for 0.95, and 99 for 0.99.

        Returns
        -------
        intervals : ndarray of shape (n_subjects, 2)
            The lower and the upper ends.
        """
        return fitted_model(self).decisions(self._prepared(X), self._outputs(X), level)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Give the R² of the predictions. Subjects without an outcome or a prediction are left out.

        Parameters
        ----------
        X : Cohort, or array-like of shape (n_subjects, n_times)
            The subjects' visits.
        y : array-like of shape (n_subjects,), default=None
            The outcomes. None takes the cohort's own, as the model's task defines them.
        sample_weight : array-like of shape (n_subjects,), default=None
            The subjects' weights.

        Returns
        -------
        score : float
        """
        outcome, predictions, weights = self._to_be_scored(X, y, sample_weight)
        return float(r2_score(outcome.astype(float), predictions, sample_weight=weights))


class Classifier(ClassifierMixin, Estimator):
    """An estimator of an outcome with two or more classes."""

    _kind = Classes

    classes_: np.ndarray
    """The classes, sorted."""
    threshold_: float | None = None
    """The probability from which the positive class is predicted, or None if it is simply the likeliest class."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give each subject's probability of each class.

        The model applies its own unit of time, window and logarithms to a cohort that does not have them yet.

        Parameters
        ----------
        X : Cohort, or array-like of shape (n_subjects, n_times)
            The subjects' visits, in the form that ``fit`` was given.

        Returns
        -------
        probabilities : ndarray of shape (n_subjects, n_classes)
            In the order of ``classes_``. NaN, with a warning, for a subject with no visit in the model's window.
        """
        return self._outputs(X)

    def predict(self, X: Any) -> np.ndarray:
        """Predict each subject's class: by ``threshold_`` if there is one, and otherwise the most probable class.

        Parameters
        ----------
        X : Cohort, or array-like of shape (n_subjects, n_times)
            The subjects' visits, as for ``predict_proba``.

        Returns
        -------
        classes : ndarray of shape (n_subjects,)
            None, with a warning, for a subject with no visit in the model's window.
        """
        return self._decision_rule().decide(self._outputs(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Give the accuracy of the predictions. Subjects without an outcome or a prediction are left out.

        Parameters
        ----------
        X : Cohort, or array-like of shape (n_subjects, n_times)
            The subjects' visits.
        y : array-like of shape (n_subjects,), default=None
            The classes. None takes the cohort's own, as the model's task defines them.
        sample_weight : array-like of shape (n_subjects,), default=None
            The subjects' weights.

        Returns
        -------
        score : float
        """
        outcome, probabilities, weights = self._to_be_scored(X, y, sample_weight)
        predictions = self._decision_rule().decide(probabilities)
        try:
            return float(accuracy_score(outcome, predictions, sample_weight=weights))
        except ValueError:
            raise IDATLabError(
                f"The model predicts the classes {listing(self.classes_)}, and the outcome holds "
                f"{listing(pd.unique(outcome), 3)}. Give an outcome of those classes."
            ) from None

    def _hold(self, model: Model) -> None:
        super()._hold(model)
        rule = cast(DecisionRule, model.calibration)
        self.classes_ = rule.labels
        self.threshold_ = rule.threshold

    def _held_model(self) -> Model:
        """The model, with any classes or threshold that the user has assigned since the fit."""
        rule = cast(DecisionRule, self._model.calibration)
        return replace(self._model, calibration=replace(rule, labels=self.classes_, threshold=self.threshold_))

    def _decision_rule(self) -> DecisionRule:
        return cast(DecisionRule, fitted_model(self).calibration)


class Survival(Estimator):
    """An estimator of a time to an event. It takes a ``Cohort``, whose task has the landmark and the horizon."""

    _kind = TimeToEvent

    def predict(self, X: Cohort) -> np.ndarray:
        """Predict each subject's risk of the event by the horizon, given that it is at risk at the landmark.

        The model applies its own unit of time, window and logarithms to a cohort that does not have them yet.

        Parameters
        ----------
        X : Cohort
            The subjects' visits.

        Returns
        -------
        risks : ndarray of shape (n_subjects,)
            NaN, with a warning, for a subject with no visit in the model's window, or whose follow-up in the cohort
            ends by the landmark.
        """
        return self._outputs(X)

    def predict_risk(self, X: Cohort, at: Any) -> np.ndarray:
        """Give each subject's risk curve.

        Parameters
        ----------
        X : Cohort
            The subjects' visits, as for ``predict``.
        at : float, or array-like of shape (n_times,)
            Times from the landmark to the horizon, in the model's unit. They count from time zero, as the visits' do.

        Returns
        -------
        risks : ndarray of shape (n_subjects, n_times)
            The risk of the event by each time.
        """
        return risk_curves_of(fitted_model(self)).risks(self._outputs(X), at)

    def score(self, X: Cohort, y: Any = None) -> float:
        """Give Harrell's concordance, up to the horizon. Subjects without an outcome or a prediction are left out.

        Parameters
        ----------
        X : Cohort
            The subjects' visits.
        y : ndarray of shape (n_subjects,), default=None
            Records of ``event`` and ``time``, as in a cohort's ``outcome``. None takes the cohort's own.

        Returns
        -------
        score : float
        """
        if not isinstance(X, Cohort) or (y is not None and not holds_follow_up(np.asarray(y))):
            raise IDATLabError("X must be a Cohort, and any y must be records of event and time, as its outcome is.")
        model = fitted_model(self)
        outcome = prepared_outcome(X, model.schema, model.kind) if y is None else _given_outcome(X, y, len(X))
        prepared = self._prepared(replace(X, outcome=outcome))
        is_scored = prepared.cohort.has_outcome
        if not is_scored.any():
            raise no_outcome_error()
        time, event = model.kind.encode(np.asarray(prepared.cohort.outcome)[is_scored]).T
        risks = model.outputs_of_prepared(prepared)[prepared.has_inputs]
        return concordance(time, event == 1, risks[is_scored]).share


def _make_estimator_class(method: type[Method], base: type[Estimator]) -> type[Estimator]:
    """The estimator class of a method that has none of its own: for ``Linear`` and ``Regressor``, ``LinearRegressor``.

    Its parameters are the method's settings.
    """
    parameters = [
        (setting.name, setting.type, field(default=setting.default)) for setting in fields(method) if setting.init
    ]

    def reduce(estimator: Estimator) -> tuple[Any, ...]:
        """Pickle finds a class by its name in a module, where this one is not. So it is told how to make it again."""
        return _blank_estimator, (method, base), estimator.__getstate__()

    name = method.__name__ + base.__name__
    namespace = {"__doc__": method.__doc__, "__reduce__": reduce, "_method_class": method}
    made = make_dataclass(name, parameters, bases=(base,), namespace=namespace, eq=False, repr=False, kw_only=True)
    made.__module__ = __name__
    return made


estimator_class: Callable[..., type[Estimator]] = cache(_make_estimator_class)
"""The same class each time that it is asked for."""


def _blank_estimator(method: type[Method], base: type[Estimator]) -> Estimator:
    return estimator_class(method, base)()


def fitted_model(estimator: Estimator) -> Model:
    """The model inside an estimator, or scikit-learn's ``NotFittedError``."""
    check_is_fitted(estimator)
    return estimator._held_model()


def set_fitted_model(estimator: Estimator, model: Model) -> None:
    """Make an estimator the fitted one that holds this model."""
    estimator._hold(model)


def _columns_of(X: Any) -> ArrayColumns:
    names = [str(name) for name in X.columns] if isinstance(X, pd.DataFrame) else []
    return ArrayColumns(np.shape(X)[1], names)


def _cohort_like_the_fitted_array(X: Any, model: Model) -> Cohort:
    """An array as a cohort, if it has the columns of the one that the model was fitted to."""
    cohort = cohort_from_array(X)
    given = _columns_of(X)
    fitted = model.array_columns
    if fitted is None:
        raise IDATLabError("The model was fitted to a Cohort, and an array has no times. Pass a Cohort.")
    if given.count != fitted.count:
        raise IDATLabError(
            f"X has {given.count} times, but the model was fitted to {fitted.count}. "
            "Use the same columns, with NaN for unobserved."
        )
    if given.names and fitted.names and given.names != fitted.names:
        raise IDATLabError(f"The model was fitted to the columns {listing(fitted.names)}. Keep their order.")
    return cohort


def _given_outcome(X: Any, y: Any, n_subjects: int) -> np.ndarray:
    """One outcome for each subject of ``X``: those of ``y``, or else the cohort's own."""
    if isinstance(X, Cohort):
        y = X.outcome if y is None else _matched_by_id(y, X.ids)
    if y is None:
        raise no_outcome_error()
    outcome = np.asarray(y)
    if outcome.ndim == 2 and outcome.shape[1] == 1:
        outcome = outcome[:, 0]
    if outcome.shape != (n_subjects,):
        raise IDATLabError(
            f"y must hold one outcome for each of {n_subjects} subjects, but its shape is {outcome.shape}."
        )
    return outcome


def _matched_by_id(y: Any, ids: np.ndarray) -> Any:
    """A Series that is indexed by exactly these ids, in their order. Any other ``y`` is returned as it is."""
    if not isinstance(y, pd.Series) or isinstance(y.index, pd.RangeIndex):
        return y
    by_id = y.set_axis(y.index.astype(str))
    if by_id.index.is_unique and set(by_id.index) == set(ids):
        return by_id[ids]
    return y
