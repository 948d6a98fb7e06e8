"""When to see the subjects: schedules that are chosen on some of a pilot's subjects, and judged on the others.

The times that are reported are chosen on everyone. Their error is that of the whole procedure in cross-validation,
where each fold has its own choice. So it is not flattered by the search.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...cohort.splits import folds_of
from ...evaluation.splits import split_stream
from ...support.errors import SEEDS, IDATLabError, Range
from ...support.estimate import Estimate, mean_with_t_interval
from ...support.text import count, in_full, range_label
from .pilot import Pilot
from .schedules import Regression, Schedule, even_schedule, nearest_schedule, outputs_of

FOLDS = 5
_USUAL_VISIT_COUNTS = 10
"""The chart of error against the number of visits goes this far, unless more are asked for."""


@dataclass(frozen=True, eq=False)
class Judged:
    """A schedule, and how well it predicts."""

    times: list[float]
    losses: np.ndarray
    """Each subject's expected squared error, had it been seen at such times. Only their mean is meaningful."""
    error: Estimate
    """The RMSE of a number, and otherwise the Brier score."""

    @property
    def is_resolved(self) -> bool:
        """Whether the pilot can tell the error from zero. A sparse one often cannot, for many visits."""
        return self.error.is_clearly_above(0)

    def minus(self, other: "Judged") -> Estimate:
        """The mean loss less another schedule's, paired by subject."""
        return mean_with_t_interval(self.losses - other.losses)


@dataclass(frozen=True, eq=False)
class VisitPlan:
    """The best schedule of some number of visits, beside the others that it is compared with."""

    pilot: Pilot
    planned: Judged
    even: Judged
    own: Judged | None
    """The user's own schedule, if there is one."""
    all_visits: Judged
    no_visits: Judged
    pilot_error: Estimate
    """The cross-validated error from the visits that the pilot's subjects really had."""
    times_by_fold: list[list[float]]
    """The times that each fold chose. They show how firm the choice is."""
    planned_by_count: dict[int, Judged]
    even_by_count: dict[int, Judged]
    notes: list[str]

    @property
    def metric(self) -> str:
        return self.pilot.kind.pick(regression="RMSE", classification="Brier score", survival="Brier score")


class Planner:
    """Plans any number of visits from one pilot. It refuses a pilot whose visits do not predict the outcome."""

    def __init__(self, pilot: Pilot, seed: int = 0) -> None:
        SEEDS.check("The seed", seed)
        self.pilot = pilot
        n = len(pilot.target)
        self._fold_of_subject = folds_of(n, FOLDS, split_stream(seed), pilot.target.strata)
        self._of_folds = [Regression.fit(pilot, self._fold_of_subject != fold) for fold in range(FOLDS)]
        self._of_everyone = Regression.fit(pilot, np.ones(n, dtype=bool))
        self._outputs = outputs_of(pilot.target)
        self._planned: dict[int, tuple[Judged, list[list[int]]]] = {}
        self._losses_of_own_visits = self._losses_as_seen(lambda regression: regression.slopes)
        self._check_visits_predict()

    def plan(self, n_visits: int, own_times: Sequence[float] = ()) -> VisitPlan:
        """The plan for this many visits. The user's ``own_times`` are moved to the nearest candidates."""
        times = self.pilot.times
        check_visit_count(n_visits, times)
        counts = sorted({*range(1, min(_USUAL_VISIT_COUNTS, len(times)) + 1), n_visits})
        planned_by_count = {n: self._best(n)[0] for n in counts}
        even_by_count = {n: self._judge_fixed(even_schedule(times, n)) for n in counts}

        own = None
        notes = list(self.pilot.notes)
        if len(own_times):
            wanted = np.unique(own_times)
            _check_own_times(wanted, times)
            own = self._judge_fixed(nearest_schedule(times, wanted))
            if not np.allclose(own.times, wanted, rtol=0, atol=1e-9 * np.ptp(times)):
                notes.append(f"Your times were moved to the nearest candidates: {', '.join(map(in_full, own.times))}.")
        return VisitPlan(
            pilot=self.pilot,
            planned=planned_by_count[n_visits],
            even=even_by_count[n_visits],
            own=own,
            all_visits=self._judge_fixed(range(len(times))),
            no_visits=self._judge_fixed([]),
            pilot_error=self._error(self._losses_of_own_visits),
            times_by_fold=[times[schedule].tolist() for schedule in self._best(n_visits)[1]],
            planned_by_count=planned_by_count,
            even_by_count=even_by_count,
            notes=notes,
        )

    def _best(self, n_visits: int) -> tuple[Judged, list[list[int]]]:
        """The best schedule on everyone, judged by the folds' own choices; and those choices."""
        if n_visits not in self._planned:
            of_folds = [regression.best_schedule(n_visits) for regression in self._of_folds]
            self._planned[n_visits] = (self._judge(self._of_everyone.best_schedule(n_visits), of_folds), of_folds)
        return self._planned[n_visits]

    def _judge_fixed(self, schedule: Schedule) -> Judged:
        return self._judge(schedule, [schedule] * FOLDS)

    def _judge(self, schedule: Schedule, of_folds: Sequence[Schedule]) -> Judged:
        losses = np.empty(len(self._outputs))
        for fold, regression in enumerate(self._of_folds):
            is_tested = self._fold_of_subject == fold
            losses[is_tested] = self._expected_losses(regression, regression.slopes_for(of_folds[fold]), is_tested)
        return Judged(self.pilot.times[list(schedule)].tolist(), losses, self._error(losses))

    def _error(self, losses: np.ndarray) -> Estimate:
        """The error that these losses stand for."""
        kind = self.pilot.kind
        # Pseudo-values vary more than the events that they stand for, by this much.
        excess = np.mean(self._outputs * (self._outputs - 1), axis=1)
        mean = mean_with_t_interval(losses - kind.pick(regression=0, classification=0, survival=excess))
        # A sparse pilot's estimate can be negative. It then counts as 0, and keeps its margin.
        value = max(mean.value, 0)
        margin = mean.high - mean.value
        return Estimate(value, max(value - margin, 0), value + margin).transformed(kind.error_of_loss)

    def _expected_losses(self, regression: Regression, slopes: np.ndarray, is_tested: np.ndarray) -> np.ndarray:
        """The squared errors that these slopes w would have for the tested subjects, if all their values were known.

        With ẑ a subject's row of the pilot, V its uncertainty, N the new noise, and b the true slopes, that is

            E (y − wᵀz)² = (y − wᵀẑ)² + wᵀ(V + N)w − 2 wᵀVb.

        In a complete pilot V and N are 0. Otherwise the regression's own b̂ would favour the times that it chose.
        So b is b̂ + H⁻¹ẑ (y − b̂ᵀẑ), where H is the covariance of ẑ: the tested subjects correct it.
        """
        inputs = self.pilot.inputs[is_tested] - regression.input_means
        outputs = self._outputs[is_tested] - regression.output_means
        spread = self.pilot.uncertainty @ slopes  # Vw, as columns × outputs
        of_unseen = np.sum(spread * (slopes - 2 * regression.slopes), axis=0) + self.pilot.noise @ slopes**2
        residuals = outputs - inputs @ regression.slopes
        correction = inputs @ (self._inverse_information @ spread) * residuals
        return np.mean((outputs - inputs @ slopes) ** 2 + of_unseen - 2 * correction, axis=1)

    @cached_property
    def _inverse_information(self) -> np.ndarray:
        """H⁻¹, with the regression's own penalty, or the directions that the pilot barely sees would swamp it."""
        information = self._of_everyone.covariance - self.pilot.uncertainty
        return np.linalg.inv(information + self._of_everyone.penalty)

    def _losses_as_seen(self, slopes_of: Callable[[Regression], np.ndarray]) -> np.ndarray:
        """The cross-validated squared errors of some slopes, on the pilot's table as it stands."""
        losses = np.empty(len(self._outputs))
        for fold, regression in enumerate(self._of_folds):
            is_tested = self._fold_of_subject == fold
            inputs = self.pilot.inputs[is_tested] - regression.input_means
            outputs = self._outputs[is_tested] - regression.output_means
            losses[is_tested] = np.mean((outputs - inputs @ slopes_of(regression)) ** 2, axis=1)
        return losses

    def _check_visits_predict(self) -> None:
        """Refuse the pilot unless its own visits clearly lower the cross-validated error."""
        gains = self._losses_as_seen(lambda regression: regression.slopes_for([])) - self._losses_of_own_visits
        if not mean_with_t_interval(gains).is_clearly_above(0):
            rival = "the covariates alone" if len(self.pilot.covariate_columns) else "giving everyone the mean"
            raise IDATLabError(
                f"In this pilot of {count(len(gains), 'subject')}, a linear regression on the curves does not predict "
                f"the outcome clearly better than {rival}. So no schedule can be recommended. The link may be absent, "
                "nonlinear, or too weak for so few subjects."
            )


def check_visit_count(n_visits: int, times: np.ndarray) -> None:
    """Refuse a number of visits that these candidate times cannot give."""
    if n_visits > len(times):
        raise IDATLabError(
            f"{count(n_visits, 'visit')} cannot be planned, since there are only {count(len(times), 'time')} to "
            f"choose from. Ask for {len(times)} or fewer (--visits)."
        )
    Range(1, len(times), whole=True).check("The number of visits", n_visits)


def _check_own_times(wanted: np.ndarray, times: np.ndarray) -> None:
    if len(wanted) > len(times):
        raise IDATLabError(f"Your schedule has {len(wanted)} visits, but there are only {len(times)} candidate times.")
    margin = np.diff(times).min()
    outside = wanted[(wanted < times[0] - margin) | (wanted > times[-1] + margin)]
    if len(outside):
        raise IDATLabError(
            f"The pilot says nothing of the time {in_full(outside[0])}. "
            f"Choose times from {range_label(times[0], times[-1])}."
        )
