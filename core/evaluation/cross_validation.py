"""Cross-validation: every subject is predicted by fits to the other folds, and all methods get the same folds.

One split is the case of a single fold.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.groups import group_codes
from ..cohort.outcomes import HeldOut
from ..cohort.outcomes.follow_up import outcome_columns
from ..cohort.positive import with_positive_settled
from ..estimator.calibrating import CALIBRATING_STAGE
from ..estimator.cautions import far_outcomes
from ..methods.factory import make_method
from ..methods.registry import method_label
from ..support.errors import IDATLabError
from ..support.progress import Parts, Progress, StopRecorder
from .design import Folds
from .fold import FoldResult, fit_and_test

RIVAL_STAGE = "Comparing with"
"""The words with which progress announces a slow rival's fit."""

Methods = Mapping[str, Mapping[str, Any]]
"""Each method's settings, by its name. The first is the *lead*, whose progress is reported."""
NamedMethods = str | Sequence[str] | Methods
"""One method's name, several names, or several names with their settings."""


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Some methods' outputs for the same rows, each from a fit that did not see that row's subject.

    There is a row for each repeat and tested subject, in that order.
    """

    held_out: dict[str, HeldOut]
    rows: pd.DataFrame
    """Each row's ``subject``, as a position in the cohort, and its ``repeat`` and ``fold``, counted from 1."""
    first_fits: dict[str, FoldResult]
    """Each method's fit without the first fold."""
    thresholds: dict[str, float]
    """The median of the folds' decision thresholds, for each method that has any."""
    doubts: list[str]
    """Warnings of outcomes that are wild beside those of the other folds."""
    left_out: list[str]
    """The reason for each method that was left out."""
    lead_was_stopped: bool
    """Whether the lead's first fit was cut short in its training."""

    @property
    def positive(self) -> int:
        """The code of the positive class, if there are two classes."""
        return next(iter(self.first_fits.values())).model.calibration.positive

    def predictions(self, cohort: Cohort, with_intervals: Collection[str]) -> pd.DataFrame:
        """``id, model, repeat, fold, outcome, prediction``, and the probabilities or, if asked for, the interval.

        A time to an event has the risk by each horizon instead, and last the ``follow_up`` time.
        """
        subjects = self.rows["subject"].to_numpy()
        outcome = np.asarray(cohort.outcome)[subjects]
        tables = []
        for name, held_out in self.held_out.items():
            who = {"id": cohort.ids[subjects], "model": name, "repeat": self.rows["repeat"], "fold": self.rows["fold"]}
            table = pd.DataFrame(who | outcomes_beside_predictions(outcome, held_out))
            tables.append(table if name in with_intervals else table.drop(columns=["lower", "upper"], errors="ignore"))
        return pd.concat(tables, ignore_index=True)


def outcomes_beside_predictions(outcome: np.ndarray, held_out: HeldOut) -> dict[str, np.ndarray]:
    """A table's columns: ``outcome``, then those of the predictions and, for a time to an event, ``follow_up``."""
    assert held_out.decisions is not None
    observed = outcome_columns(outcome)
    first = {"outcome": observed.pop("outcome")}
    return first | held_out.target.kind.columns(held_out.outputs, held_out.decisions) | observed


def with_their_settings(methods: NamedMethods) -> dict[str, dict[str, Any]]:
    """Each method's settings, by its name."""
    if isinstance(methods, Mapping):
        return {name: dict(settings or {}) for name, settings in methods.items()}
    if isinstance(methods, str):
        return {methods: {}}
    if not isinstance(methods, Sequence) or not all(isinstance(name, str) for name in methods):
        raise IDATLabError('Give the methods by their names, such as ["idat-pretrained", "mixed"].')
    return {name: {} for name in methods}


def cross_validate(
    cohort: Cohort,
    methods: Methods,
    folds: Folds,
    seed: int = 0,
    *,
    levels: Mapping[str, float] | None = None,
    dispensable: Collection[str] = (),
    quick: Collection[str] = (),
    parts: Parts | None = None,
) -> CrossValidation:
    """Test these methods on each fold of a cohort whose outcomes are all known.

    - ``levels``: the level of the intervals, for each method whose intervals will be judged.
    - ``dispensable``: the methods that are left out if they fail. Any other's failure is an error.
    - ``parts``: is told of each fold. If it stops the work, the result is that of the finished folds. The first fold
      is always finished, but after a stop only by the lead, as it stands, and by the ``quick`` methods.
    """
    cohort = with_positive_settled(cohort)
    parts = parts or Parts(len(folds), None)
    tester = _Tester(dict(methods), seed, levels or {}, folds.group, dispensable, quick, parts)
    first_fits: dict[str, FoldResult] = {}
    finished: list[_TestedFold] = []
    doubts: list[str] = []
    for repeat, fold, is_test in folds.test_masks():
        results = tester.test_fold(cohort[~is_test], cohort[is_test], folds.name_of(repeat, fold), not finished)
        if results is None:
            break
        first_fits = first_fits or results  # the later folds' models are not kept, since they may be many and large
        finished.append(_TestedFold.of(results, is_test, repeat, fold))
        if repeat == 0:
            lead = next(iter(results.values()))
            doubts += far_outcomes(lead.model.schema, lead.test.target)  # all methods have the same schema

    rows = pd.concat([fold.rows for fold in finished], ignore_index=True).sort_values(["repeat", "subject"])
    clusters = _clusters(rows["subject"].to_numpy(), cohort, folds.group)
    held_out = {}
    thresholds = {}
    for name in tester.methods:
        pooled = HeldOut.pooled([fold.held_out[name] for fold in finished])
        held_out[name] = replace(pooled[rows.index.to_numpy()], clusters=clusters)
        known = [fold.thresholds[name] for fold in finished if fold.thresholds[name] is not None]
        if known:
            thresholds[name] = float(np.median(np.array(known)))
    first_fits = {name: first_fits[name] for name in tester.methods}
    rows = rows.reset_index(drop=True)
    return CrossValidation(held_out, rows, first_fits, thresholds, doubts, tester.left_out, tester.lead_was_stopped)


def _clusters(subject_of_row: np.ndarray, cohort: Cohort, group: str | None) -> np.ndarray | None:
    """The code of each row's group or, if subjects have several rows, of its subject. Otherwise None.

    A run that was stopped after testing only one group is about that group, and its subjects are the units.
    """
    if group is not None:
        group_of_row = group_codes(cohort, group)[subject_of_row]
        return group_of_row if np.ptp(group_of_row) > 0 else None
    if len(np.unique(subject_of_row)) < len(subject_of_row):
        return subject_of_row
    return None


class _TestedFold(NamedTuple):
    """What is kept of every fold."""

    rows: pd.DataFrame
    held_out: dict[str, HeldOut]
    thresholds: dict[str, float | None]

    @classmethod
    def of(cls, results: dict[str, FoldResult], is_test: np.ndarray, repeat: int, fold: int) -> "_TestedFold":
        return cls(
            rows=pd.DataFrame({"subject": np.flatnonzero(is_test), "repeat": repeat + 1, "fold": fold + 1}),
            held_out={name: result.test for name, result in results.items()},
            thresholds={name: result.model.calibration.summary().get("threshold") for name, result in results.items()},
        )


@dataclass
class _Tester:
    """Fits and tests the methods on one fold after another. Its fields are the arguments of ``cross_validate``."""

    methods: dict[str, Mapping[str, Any]]
    """Those that have not been left out."""
    seed: int
    levels: Mapping[str, float]
    group: str | None
    dispensable: Collection[str]
    quick: Collection[str]
    parts: Parts
    left_out: list[str] = field(default_factory=list)
    lead_was_stopped: bool = False

    def test_fold(self, fitting: Cohort, test: Cohort, fold_name: str, is_first: bool) -> dict[str, FoldResult] | None:
        """Each method's result, or None if a stop abandoned the fold."""
        self.parts.start(fold_name.capitalize())
        if self.parts.stopped and not is_first:
            return None
        lead, *rivals = self.methods
        recorder = StopRecorder(self.parts)
        results = {lead: self._test(lead, fitting, test, fold_name, recorder)}
        if is_first:
            self.lead_was_stopped = recorder.stopped and not recorder.last_stage.startswith(CALIBRATING_STAGE)

        history = results[lead].model.method.loss_history()  # which the page goes on drawing
        for name in rivals:
            if name not in self.quick:
                self.parts(Progress(0, 1, history, stage=f"{RIVAL_STAGE} {method_label(name)}"))
            if self.parts.stopped and not is_first:
                return None
            try:
                if self.parts.stopped and name not in self.quick:
                    raise IDATLabError("The run was stopped before its turn.")
                results[name] = self._test(name, fitting, test, fold_name)
            except IDATLabError as error:
                if name not in self.dispensable:
                    raise
                del self.methods[name]
                self.left_out.append(f"{method_label(name)} is left out. {error}")
        return None if recorder.stopped and not is_first else results

    def _test(
        self, name: str, fitting: Cohort, test: Cohort, fold_name: str, watch: StopRecorder | None = None
    ) -> FoldResult:
        method = make_method(name, self.seed, dict(self.methods[name]), fitting.outcome_kind.name)
        try:
            return fit_and_test(method, fitting, test, watch, self.levels.get(name), self.group)
        except IDATLabError as error:
            if not fold_name:
                raise
            raise IDATLabError(f"{method_label(name)} failed in {fold_name}. {error}") from None
