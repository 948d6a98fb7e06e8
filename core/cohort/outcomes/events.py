"""A time to an event, for subjects who are still at risk at a *landmark*, and are followed up to a *horizon*.

A method predicts one number: the risk of the event by the horizon. ``RiskCurves`` spreads that over the time before.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...support.archive import Arrays
from ...support.errors import Doubt, IDATLabError
from ...support.estimate import UNKNOWN, Estimate, mean_with_interval
from ...support.text import count, in_full, on_scale
from ..recipe import Window
from .censoring import AtHorizon, KaplanMeier
from .event_metrics import Ranking, concordance, weighted_auc
from .follow_up import holds_follow_up
from .hazards import RiskSets
from .kind import Calibration, HeldOut, OutcomeKind, Target
from .spread import Traits

_SCORES = (-30.0, math.log(30))
"""The limits on the logarithm of a cumulative hazard. Beyond them, a risk could not be told from 0 or 1."""
_FEWEST_TO_COMPARE = 5
"""With fewer cases or controls among the test subjects, intervals are too rough to name a winner."""
_FEW_AT_THE_HORIZON = 10
_JUST_SHORT = 0.002
"""A follow-up that ends within this share of the window before the horizon may have been meant to reach it."""
_MOST_HORIZONS = 5
_ROUND_STEPS = (1, 2, 2.5, 5, 10)


@dataclass(frozen=True)
class TimeToEvent(OutcomeKind):
    """Values are subjects × 2: a time, cut off at the horizon, and 1 for an event then. Outputs are risks.

    A score is the logarithm of the cumulative hazard by the horizon. Decisions are the risks by each of ``horizons``.
    """

    landmark: float
    horizon: float

    name = "survival"
    headline_metric = "Brier score"
    loss_metric = "Brier score"
    loss_in_full = "Brier score"
    distance_in_words = "mean change in the risk"

    @classmethod
    def of_outcome(cls, outcome: np.ndarray, later: Window | None) -> "TimeToEvent | None":
        if not holds_follow_up(outcome) or later is None:
            return None
        return cls(*later)

    @classmethod
    def in_record(cls, entries: Mapping[str, Any]) -> "TimeToEvent | None":
        if not entries.get("later"):
            return None
        landmark, horizon = map(float, entries["later"])
        if not -math.inf < landmark < horizon < math.inf:
            raise ValueError("The horizon does not follow the landmark.")
        return cls(landmark, horizon)

    @property
    def horizons(self) -> np.ndarray:
        """The times at which results are reported: round steps after the landmark, and last the horizon itself."""
        length = self.horizon - self.landmark
        power_of_ten = 10 ** math.floor(math.log10(length / _MOST_HORIZONS))
        step = next(
            factor * power_of_ten for factor in _ROUND_STEPS if round(length / factor / power_of_ten) <= _MOST_HORIZONS
        )
        earlier = [float(in_full(self.landmark + step * number)) for number in range(1, round(length / step))]
        return np.array([*earlier, self.horizon])

    # Outcomes

    @classmethod
    def checked_target(cls, ids: np.ndarray, outcome: np.ndarray, parts: int, later: Window | None) -> Target:
        kind = cls.of_outcome(outcome, later)
        if kind is None:
            raise IDATLabError(
                "The outcome is no time to an event. Read the cohort with its status and follow-up (--rule event)."
            )
        if not (outcome["time"] > kind.landmark).all():
            raise IDATLabError(f"Every subject's follow-up must end after the landmark, {in_full(kind.landmark)}.")
        values = kind.encode(outcome)
        kind.check_enough(values, parts, "to fit and test a model")
        return Target(ids, values, kind)

    def check_enough(self, values: np.ndarray, fewest: int, purpose: str) -> None:
        """Refuse subjects of whom fewer than this have the event, or reach the horizon without it."""
        subjects = self.at_horizon(values)
        n_events = int(subjects.is_case.sum())
        if n_events < fewest:
            found = f"only {count(n_events, 'event')}" if n_events else "no events"
            raise IDATLabError(
                f"The subjects have {found} in {self._window}, and it takes {fewest} {purpose}. Check which statuses "
                "are events (--event), or choose a later horizon (--later)."
            )
        if subjects.is_control.sum() < fewest:
            longest_follow_ups = np.sort(subjects.time)[-fewest:]
            raise IDATLabError(
                f"{self.describe_reach(values)}. It takes {fewest} still at risk there {purpose}. Check the unit of "
                f"time, or choose a horizon before {self._time(longest_follow_ups[0])} (--later)."
            )

    def doubts(self, values: np.ndarray) -> list[str]:
        """Warnings if these subjects have no event, or if the horizon is too late for them."""
        subjects = self.at_horizon(values)
        n_reaching = subjects.is_control.sum()
        doubts = []
        if not subjects.is_case.any():
            doubts.append(f"There are no events in {self._window}.")
        if n_reaching == 0:
            doubts.append(f"{self.describe_reach(values)}.")
        elif n_reaching < _FEW_AT_THE_HORIZON:
            doubts.append(f"{self.describe_reach(values)}, on whom every risk and score there leans.")

        # A study that ends at five years can end at 1,826 days, which are 4.9993 years.
        nearly = self.horizon - _JUST_SHORT * (self.horizon - self.landmark)
        just_short = subjects.time[subjects.is_censored & (subjects.time > nearly)]
        if len(just_short) >= max(_FEW_AT_THE_HORIZON, n_reaching / 10):
            doubts.append(
                f"{count(len(just_short), 'subject')} are censored just before the horizon, so they do not count as "
                f"reaching it. With a horizon before {self._time(just_short.min())}, they would."
            )
        return [Doubt(doubt) for doubt in doubts]

    def describe_reach(self, values: np.ndarray) -> str:
        """A sentence, without its full stop, on how few of these subjects reach the horizon."""
        subjects = self.at_horizon(values)
        horizon = in_full(self.horizon)
        if subjects.is_control.any():
            return f"The horizon, {horizon}, is reached by only {count(int(subjects.is_control.sum()), 'subject')}"
        return f"The horizon, {horizon}, is past the last follow-up, {self._time(subjects.time.max())}"

    def latest_reached(self, values: np.ndarray) -> "TimeToEvent | None":
        """This kind with the last of its ``horizons`` that more than a few of these subjects reach, if there is one."""
        for horizon in self.horizons[::-1]:
            if self.at_horizon(values, horizon).is_control.sum() >= _FEW_AT_THE_HORIZON:
                return TimeToEvent(self.landmark, float(horizon))
        return None

    @property
    def _window(self) -> str:
        return f"({in_full(self.landmark)}, {in_full(self.horizon)}]"

    def _time(self, time: float) -> str:
        """A time, with enough digits to tell it from the horizon."""
        return on_scale(time, min(self.horizon - time, time - self.landmark))

    def encode(self, outcome: np.ndarray) -> np.ndarray:
        is_event = outcome["event"] & (outcome["time"] <= self.horizon)
        return np.column_stack([np.minimum(outcome["time"], self.horizon), is_event])

    def at_horizon(self, values: np.ndarray, horizon: float | None = None) -> AtHorizon:
        """These subjects, seen from the horizon or from an earlier one."""
        return AtHorizon(values[:, 0], values[:, 1] == 1, self.horizon if horizon is None else horizon)

    def strata(self, values: np.ndarray) -> np.ndarray:
        """0 for those who reach the horizon, 1 for those who have the event, and 2 for the censored."""
        subjects = self.at_horizon(values)
        return subjects.is_case + 2 * subjects.is_censored

    def scarcest(self, values: np.ndarray) -> int:
        """No fit needs censored subjects."""
        subjects = self.at_horizon(values)
        return int(min(subjects.is_case.sum(), subjects.is_control.sum()))

    def ordinary_range(self, values: np.ndarray) -> None:
        return None

    def scaling(self, values: np.ndarray) -> tuple[float, float]:
        return 0.0, 1.0

    def standardise(self, values: np.ndarray) -> np.ndarray:
        return values

    def as_numbers(self, values: np.ndarray) -> np.ndarray:
        """The martingale residuals: the events less those expected, on which the log-rank test is built."""
        return values[:, 1] - risk_sets(values).expected_events(np.zeros(len(values)))

    # Outputs

    @property
    def n_scores(self) -> int:
        return 1

    @property
    def output_shape(self) -> tuple[int, ...]:
        return ()

    def outputs_from_scores(self, scores: np.ndarray) -> np.ndarray:
        return risks_of(scores[:, 0])

    def perfect_outputs(self, values: np.ndarray) -> np.ndarray:
        return self.at_horizon(values).pseudo_values

    def predictor(self, model: Any) -> Callable[[Any], Any]:
        return model.predict

    def distances(self, outputs: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.abs(outputs - others)

    def columns(self, outputs: np.ndarray, decisions: np.ndarray) -> dict[str, np.ndarray]:
        by_horizon = {f"risk_at_{in_full(time)}": risks for time, risks in zip(self.horizons, decisions.T, strict=True)}
        return {"prediction": outputs, **by_horizon}

    # Losses and metrics

    def losses(self, values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """The terms of the Brier score. Each depends a little on the other subjects, and can be below zero."""
        return _brier_terms(self.at_horizon(values), outputs)

    def can_be_scored(self, values: np.ndarray) -> bool:
        return self.at_horizon(values).is_reached

    def metrics(self, held_out: HeldOut, positive: int = 1) -> dict[str, Estimate]:
        rankings = self._rankings(held_out)
        estimates = {name: ranking.estimate(held_out.clusters) for name, ranking in rankings.items()}
        return {"Brier score": held_out.mean_loss(), **estimates}

    def paired_metrics(self, held_out: HeldOut, other: HeldOut) -> dict[str, Estimate]:
        others = self._rankings(other)
        return {name: own.minus(others[name], held_out.clusters) for name, own in self._rankings(held_out).items()}

    def _rankings(self, held_out: HeldOut) -> dict[str, Ranking]:
        subjects = self.at_horizon(held_out.target.values)
        return {
            "AUC": weighted_auc(subjects, held_out.outputs),
            "Concordance": concordance(subjects.time, subjects.is_event, held_out.outputs),
        }

    def by_horizon(self, held_out: HeldOut, minus: HeldOut | None = None) -> dict[str, list[Estimate]]:
        """The Brier score and the AUC at each of ``horizons``, or their paired differences from another method's."""
        clusters = held_out.clusters
        brier_scores = []
        areas = []
        for number, horizon in enumerate(self.horizons):
            subjects = self.at_horizon(held_out.target.values, horizon)
            risks = np.asarray(held_out.decisions)[:, number]
            terms = _brier_terms(subjects, risks)
            area = weighted_auc(subjects, risks)
            if minus is None:
                brier_score = mean_with_interval(terms, at_least=0.0, clusters=clusters)
                areas.append(area.estimate(clusters))
            else:
                other_risks = np.asarray(minus.decisions)[:, number]
                brier_score = mean_with_interval(terms - _brier_terms(subjects, other_risks), clusters=clusters)
                areas.append(area.minus(weighted_auc(subjects, other_risks), clusters))
            brier_scores.append(brier_score if subjects.is_reached else UNKNOWN)
        return {"Brier score": brier_scores, "AUC": areas}

    def sweep_metrics(self, held_out: HeldOut) -> dict[str, float]:
        """``mse`` is the Brier score again."""
        self.check_enough(held_out.target.values, 1, "among the tested subjects")
        brier_score = float(held_out.losses.mean())
        shares = {name.lower(): ranking.share for name, ranking in self._rankings(held_out).items()}
        return {"mse": brier_score, "brier_score": brier_score, **shares}

    def shortage(self, values: np.ndarray) -> str | None:
        subjects = self.at_horizon(values)
        if subjects.is_case.sum() < _FEWEST_TO_COMPARE:
            return f"too few events ({subjects.is_case.sum()})"
        if subjects.is_control.sum() < _FEWEST_TO_COMPARE:
            return f"too few subjects followed to the horizon ({subjects.is_control.sum()})"
        return None

    # Calibration

    def calibrate(
        self, fitted: Target, held_out: HeldOut, traits: Traits, positive: str | None, threshold: float | None
    ) -> tuple[Calibration, list[str]]:
        """Here ``held_out`` has the fit's own risks for its own subjects, as the baseline of a Cox model takes."""
        values = held_out.target.values
        events = risk_sets(values)
        if np.ptp(held_out.outputs) > 0:
            return RiskCurves(self, events.times, events.timing(np.log(_hazards(held_out.outputs)))), []
        hazards = _hazards(KaplanMeier.of(values[:, 0], events.is_event).at(events.times).risk)
        return RiskCurves(self, events.times, hazards / hazards[-1]), []

    def calibration_in_model_file(self, header: dict[str, Any], arrays: Arrays) -> Calibration:
        times = arrays["risk_curves.times"]
        timing = arrays["risk_curves.timing"]
        is_rising = (np.diff(times) > 0).all() and (np.diff(timing, prepend=0) >= 0).all()
        if times.shape != timing.shape or not is_rising or timing[-1] != 1:
            raise ValueError("The baseline does not rise from 0 to 1.")
        return RiskCurves(self, times, timing)


@dataclass(frozen=True, eq=False)
class RiskCurves(Calibration):
    """The way from a risk by the horizon to the risk by any earlier time, under proportional hazards.

    For a Cox model, this gives its usual curves. Where everyone has the same risk, it gives Kaplan–Meier's.
    """

    kind: TimeToEvent
    times: np.ndarray
    """The times of the training subjects' events."""
    timing: np.ndarray
    """The share of the cumulative hazard by the horizon that has accrued by each."""

    def risks(self, outputs: np.ndarray, times: Any) -> np.ndarray:
        """Subjects × times: the risk of the event after the landmark, and by each of these times."""
        accrued = np.append(0.0, self.timing)[np.searchsorted(self.times, self.checked(times), side="right")]
        return -np.expm1(-np.outer(_hazards(outputs), accrued))

    def checked(self, times: Any) -> np.ndarray:
        """One time or several as an array, or the horizon for None. Any outside the model's window is refused."""
        try:
            asked = np.atleast_1d(np.asarray(self.kind.horizon if times is None else times, dtype=float))
        except (TypeError, ValueError):
            asked = np.empty(0)
        if asked.ndim != 1 or len(asked) == 0:
            raise IDATLabError("Give the times as numbers, such as 3,5 (--at).")
        outside = asked[~((self.kind.landmark <= asked) & (asked <= self.kind.horizon))]
        if len(outside):
            raise IDATLabError(
                f"The model gives risks from its landmark, {in_full(self.kind.landmark)}, to its horizon, "
                f"{in_full(self.kind.horizon)}, and {in_full(outside[0])} is outside those. Times count from time "
                "zero, as the visits' do, and not from the landmark (--at)."
            )
        return asked

    def decisions(self, outputs: np.ndarray, traits: Traits, level: float) -> np.ndarray:
        return self.risks(outputs, self.kind.horizons)

    def summary(self) -> dict[str, Any]:
        return {"landmark": self.kind.landmark, "horizon": self.kind.horizon}

    def to_header(self) -> dict[str, Any]:
        return {"later": [self.kind.landmark, self.kind.horizon]}

    def to_arrays(self) -> Arrays:
        return {"risk_curves.times": self.times, "risk_curves.timing": self.timing}


def risk_sets(values: np.ndarray) -> RiskSets:
    """The risk sets of subjects with these encoded outcomes."""
    return RiskSets(values[:, 0], values[:, 1] == 1)


def risks_of(scores: np.ndarray) -> np.ndarray:
    """The risks that these logarithms of cumulative hazards give."""
    return -np.expm1(-np.exp(scores.clip(*_SCORES)))


def _hazards(risks: np.ndarray) -> np.ndarray:
    """The cumulative hazards that give these risks."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return (-np.log1p(-np.minimum(risks, 1))).clip(*np.exp(_SCORES))


def _brier_terms(subjects: AtHorizon, risks: np.ndarray) -> np.ndarray:
    return subjects.terms((subjects.is_case - risks) ** 2)
