"""A model: a fitted method, with everything that users need around it. Pages, commands and studies work with this.

A cohort reaches the method through ``preparation`` (the task's units and window), ``schema`` (names and codes),
``safeguards`` (scarce and wild inputs) and ``unknown_categories``, in that order.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.groups import group_codes
from ..cohort.labels import label_order
from ..cohort.outcomes import Calibration, HeldOut, OutcomeKind, Target, TimeToEvent
from ..cohort.outcomes.follow_up import is_known
from ..cohort.outcomes.kind import USUAL_LEVEL
from ..support.errors import IDATLabError
from ..support.progress import StopRecorder, Watcher
from ..support.text import quote
from .calibrating import calibrating_folds, cross_fit, traits_of, traits_of_held_out
from .cautions import notes_on_fit
from .method import Method
from .preparation import Prepared, prepare
from .profile import Profile
from .schema import Schema
from .unknown_categories import predict_mixture

FEWEST_SUBJECTS = 5
_NOT_CROSS_FITTED = (
    "The fit was stopped before its intervals were calibrated on further folds, so they may be too narrow."
)


@dataclass(frozen=True)
class ArrayColumns:
    """The columns of the subjects × times array that a model was fitted to, in place of a cohort."""

    count: int
    names: list[str]
    """The column names. The list is empty unless the array was a data frame."""


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted method with its calibration and notes. It is made by ``fit_model``, or read from a model file."""

    method: Method
    calibration: Calibration
    notes: list[str]
    """What the user should know about the fit."""
    profile: Profile
    """That of the training subjects."""
    array_columns: ArrayColumns | None = None

    @property
    def schema(self) -> Schema:
        return self.method.schema

    @property
    def kind(self) -> OutcomeKind:
        return self.method.kind

    def prepare(self, cohort: Cohort) -> Prepared:
        """The cohort in the model's unit of time, within its window, with its logarithms, and still at risk."""
        if len(cohort) == 0:
            raise IDATLabError("The cohort has no subjects. Choose at least one to predict.")
        return prepare(cohort, self.schema, self.kind)

    def outputs(self, cohort: Cohort) -> np.ndarray:
        """Each subject's output. It is NaN for a subject with no visit that the model uses, or who is not at risk."""
        return self.outputs_of_prepared(self.prepare(cohort))

    def outputs_of_prepared(self, prepared: Prepared) -> np.ndarray:
        """As ``outputs``, for a cohort that has been through ``prepare``."""
        predicted = self.outputs_of_encoded(self.method.encode(prepared.cohort))
        check_finite(predicted, prepared.cohort)
        outputs = np.full((len(prepared.has_inputs), *predicted.shape[1:]), np.nan)
        outputs[prepared.has_inputs] = predicted
        return outputs

    def outputs_of_encoded(self, encoded: Cohort) -> np.ndarray:
        """The method's outputs, averaged over the categories of any covariate that is unknown."""
        return predict_mixture(self.method.predict, encoded, self.schema.category_shares)

    def decisions(self, prepared: Prepared, outputs: np.ndarray, level: float) -> np.ndarray:
        """What the calibration makes of the ``outputs_of_prepared``: intervals at this level, for example."""
        traits = traits_of(self.schema.encode(prepared.cohort), self.schema)
        # A subject without inputs borrows another's traits. Its output is NaN, and so is its interval.
        rows = np.maximum(np.cumsum(prepared.has_inputs) - 1, 0)
        return self.calibration.decisions(outputs, traits.of_subjects(rows), level)

    def test_on(self, cohort: Cohort, level: float = USUAL_LEVEL) -> HeldOut:
        """The outputs for new subjects beside their outcomes, which are all known, and which the method never sees."""
        values = self.kind.encode(np.asarray(cohort.outcome))
        prepared = self.prepare(replace(cohort, outcome=None))
        outputs = self.outputs_of_prepared(prepared)
        return HeldOut(Target(cohort.ids, values, self.kind), outputs, self.decisions(prepared, outputs, level))


def fit_model(
    method: Method, cohort: Cohort, watch: Watcher | None = None, for_intervals: bool = True, group: str | None = None
) -> Model:
    """Fit a method to a cohort's own outcome. Subjects without one are left out.

    Where only the outputs will be used, ``for_intervals=False`` saves any fits that serve just to calibrate intervals.
    With ``group``, the name of a column such as a centre, the intervals are for a subject of a new group.
    """
    return fit_to_outcome(method, cohort, outcome_of(cohort), type(cohort.outcome_kind), watch, for_intervals, group)


def fit_to_outcome(
    method: Method,
    cohort: Cohort,
    outcome: np.ndarray,
    kind: type[OutcomeKind],
    watch: Watcher | None = None,
    for_intervals: bool = True,
    group: str | None = None,
) -> Model:
    """Fit a method to any ``outcome`` of the cohort's subjects, taken to be of this ``kind``."""
    # In order of id, so that the order of subjects changes neither the split nor the fit.
    order = label_order(cohort.ids)
    order = order[is_known(outcome[order])]
    check_enough_subjects(len(order), FEWEST_SUBJECTS)
    cohort = cohort[order]
    parts = 2  # training and validation
    target = kind.checked_target(cohort.ids, outcome[order], parts, cohort.recipe.task.later)
    groups = None if group is None else group_codes(cohort, group)

    schema = Schema.of(cohort, target)
    notes = notes_on_fit(schema, cohort, target)
    profile = Profile.of(cohort, target, schema)
    target = schema.without_wild_outcomes(target)

    method.bind(schema, target.kind)
    method.check_memory(cohort)
    encoded = method.encode(cohort)
    recorder = StopRecorder(watch)
    held_out = method.fit(encoded, target, recorder)
    folds = calibrating_folds(method, target, held_out, groups) if for_intervals else []
    if folds:
        cross_fitted = None if recorder.stopped else cross_fit(method, encoded, target, folds, watch)
        if cross_fitted is None:
            notes.append(_NOT_CROSS_FITTED)
        else:
            held_out = cross_fitted

    if isinstance(target.kind, TimeToEvent):  # a baseline hazard belongs to the fit's own subjects
        held_out = HeldOut(target, method.predict(encoded))
    traits = traits_of_held_out(held_out, encoded, schema)
    positive = schema.recipe.task.positive
    threshold = method.decision_threshold()
    calibration, calibration_notes = target.kind.calibrate(target, held_out, traits, positive, threshold)
    return Model(method, calibration, [*notes, *calibration_notes], profile)


def outcome_of(cohort: Cohort) -> np.ndarray:
    """The cohort's outcome, or an error if it has none."""
    if cohort.outcome is None:
        raise no_outcome_error()
    return cohort.outcome


def no_outcome_error() -> IDATLabError:
    return IDATLabError("The data have no outcome. Name its column (--outcome), or in Python pass y.")


def check_enough_subjects(n: int, fewest: int) -> None:
    if n < fewest:
        raise IDATLabError(
            f"Too few subjects to split: {n} with an outcome, and at least {fewest} are needed. "
            "Add subjects, or widen the windows of the task."
        )


def check_finite(outputs: np.ndarray, cohort: Cohort) -> None:
    """Refuse outputs that have overflowed, naming the first subject affected."""
    is_finite = np.isfinite(outputs).reshape(len(outputs), -1).all(axis=1)
    if not is_finite.all():
        raise IDATLabError(
            f"The values of subject {quote(cohort.ids[is_finite.argmin()])} are too far from the training "
            "data to compute a prediction. Check their units."
        )
