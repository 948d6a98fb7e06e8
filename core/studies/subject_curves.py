"""Each subject's curve without measurement noise, with a pointwise band, and its scores.

Within the cohort's span of time, the curve is its expectation given the subject's visits, under
``features.curve_process``. That includes the times after a subject's own last visit.

Past the span nobody was seen, so a *forecast* assumes that curves go on as they did: a time h after the span's end
follows from the end and from h before it, just as the end follows from h and 2h before it.
Times before the span are treated in the same way.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..cohort.cohort import Cohort
from ..cohort.outcomes.intervals import check_level
from ..cohort.outcomes.kind import USUAL_LEVEL
from ..cohort.ragged import gather
from ..cohort.wild import clip_wild
from ..features.curve_process import CurveProcess, fit_process, has_curves, notes_on_left_out, visits_in_batches
from ..support import limits
from ..support.errors import IDATLabError
from ..support.text import count, in_full, on_scale, quote, range_label, rounded

_FURTHEST_FORECAST = 0.5
"""How far outside the cohort's span a time may lie, as a share of that span."""
_DRAWN_FORECAST = 0.1
_DRAWN_STEPS = 100
_SAME_VALUE = 1e-10
"""Two anchors count as one if their difference has less than this share of their variance."""


@dataclass(frozen=True, eq=False)
class SubjectCurves:
    """Some subjects' curves of one variable. ``estimate``, ``lower`` and ``upper`` are subjects × times."""

    ids: np.ndarray
    variable: str
    times: np.ndarray
    estimate: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    def table(self) -> pd.DataFrame:
        """A row for each subject and time."""
        return pd.DataFrame(
            {
                "id": np.repeat(self.ids, len(self.times)),
                "variable": self.variable,
                "time": np.tile(self.times, len(self.ids)),
                "estimate": self.estimate.ravel(),
                "lower": self.lower.ravel(),
                "upper": self.upper.ravel(),
            }
        )


@dataclass(frozen=True, eq=False)
class _Steps:
    """The curve at each of some times, as a step from two *anchors* within the cohort's span.

    X(time) = mean + slopes · (X(anchors) − their means) + an independent innovation. The anchors are the span's nearest
    time, and one as far inside the span as the time is outside it. So within the span both are the time itself.
    """

    anchors: np.ndarray
    """Times × 2."""
    means: np.ndarray
    slopes: np.ndarray
    """Times × 2."""
    innovation_variances: np.ndarray

    @classmethod
    def to(cls, times: np.ndarray, process: CurveProcess) -> "_Steps":
        nearest = times.clip(*process.model.span)
        last_three = nearest[:, None] - (times - nearest)[:, None] * np.arange(3)  # the end, h before, and 2h before
        covariance = process.covariance(last_three, last_three)  # times × 3 × 3
        with_earlier = covariance[:, 0, 1:]
        inverse = np.linalg.pinv(covariance[:, 1:, 1:], rcond=_SAME_VALUE, hermitian=True)
        slopes = np.einsum("tab,tb->ta", inverse, with_earlier)
        innovation_variances = covariance[:, 0, 0] - np.sum(slopes * with_earlier, axis=1)
        anchors = last_three[:, :2]
        means = 2 * process.mean(anchors[:, 0]) - process.mean(anchors[:, 1])
        return cls(anchors, means, slopes, innovation_variances)

    def covariance_with(self, visit_times: np.ndarray, process: CurveProcess) -> np.ndarray:
        """Subjects × visits × times: the covariance of the curve at some visits' times with that at these times."""
        nearest, inner = (process.covariance(visit_times, anchor) for anchor in self.anchors.T)
        return self.slopes[:, 0] * nearest + self.slopes[:, 1] * inner

    def variances(self, process: CurveProcess) -> np.ndarray:
        """The curve's variance at each time, for a subject of whom nothing is known."""
        of_anchors = process.covariance(self.anchors, self.anchors)
        return np.einsum("ta,tab,tb->t", self.slopes, of_anchors, self.slopes) + self.innovation_variances


def reconstruct(
    process: CurveProcess,
    cohort: Cohort,
    variable: int,
    times: np.ndarray,
    level: float = USUAL_LEVEL,
    subjects: np.ndarray | None = None,
) -> SubjectCurves:
    """The curves of the subjects at these positions, or of all. One who lacks the variable gets the cohort's own."""
    _check_within_reach(times, process, cohort.variables[variable])
    positions = np.arange(len(cohort)) if subjects is None else subjects
    steps = _Steps.to(times, process)

    estimate = np.tile(steps.means, (len(positions), 1))
    variances = np.tile(steps.variances(process), (len(positions), 1))
    for visits in visits_in_batches(cohort, variable, len(times), positions):
        with_times = steps.covariance_with(visits.times, process)
        weights = process.weights(visits, with_times)
        estimate[visits.subjects] += process.expected_deviations(visits, weights)
        variances[visits.subjects] -= np.sum(weights * with_times, axis=1)

    margin = ndtri((1 + level) / 2) * np.sqrt(variances.clip(min=0))
    name = cohort.variables[variable]
    return SubjectCurves(cohort.ids[positions], name, times, estimate, estimate - margin, estimate + margin)


def _check_within_reach(times: np.ndarray, process: CurveProcess, name: str) -> None:
    start, end = process.model.span
    reach = _FURTHEST_FORECAST * (end - start)
    too_far = times[(times < start - reach) | (times > end + reach)]
    if len(too_far):
        raise IDATLabError(
            f"The time {in_full(too_far[0])} is too far outside the visits of {quote(name)}, which run from "
            f"{range_label(start, end)}. Choose times from {range_label(start - reach, end + reach)} (--at)."
        )


def times_to_draw(process: CurveProcess) -> np.ndarray:
    """Even times over the cohort's span, and a little past it."""
    start, end = process.model.span
    n_steps = round(_DRAWN_STEPS * (1 + _DRAWN_FORECAST))
    return start + (end - start) * np.arange(n_steps + 1) / _DRAWN_STEPS


def scores(process: CurveProcess, cohort: Cohort, variable: int, subjects: np.ndarray) -> np.ndarray:
    """The scores on the leading components, in the variable's unit, of the subjects at these positions.

    The eigenfunctions have a mean square of 1. So the mean curve, plus each score times its eigenfunction, is the
    smooth part of the subject's curve.
    """
    visits, counts = gather(cohort.offsets, subjects)
    subject_of_visit = np.repeat(np.arange(len(subjects)), counts)
    values = clip_wild(cohort.values[:, variable])[visits]
    _, scale = process.model.scaling
    return scale * process.model.scores(subject_of_visit, cohort.times[visits], values, len(subjects))


def scores_table(process: CurveProcess, cohort: Cohort, variable: int) -> pd.DataFrame:
    """A row of scores for each subject."""
    of_everyone = scores(process, cohort, variable, np.arange(len(cohort)))
    columns = {f"score_{number}": column for number, column in enumerate(of_everyone.T, start=1)}
    return pd.DataFrame({"id": cohort.ids, "variable": cohort.variables[variable], **columns})


# All variables at once, for the command line


def variables_with_curves(cohort: Cohort) -> list[int]:
    """The positions of the variables that have curves. If none has, the first is given, so that it is refused."""
    return [variable for variable in range(len(cohort.variables)) if has_curves(cohort, variable)] or [0]


def curves_table(cohort: Cohort, times: np.ndarray, level: float) -> pd.DataFrame:
    """A row for each subject, variable and time, in that order."""
    check_level(level)
    variables = variables_with_curves(cohort)
    limits.check_size(len(cohort) * len(variables) * len(times), limits.ROWS, "rows", "Ask for fewer times (--at).")
    tables = [
        reconstruct(fit_process(cohort, variable), cohort, variable, times, level).table() for variable in variables
    ]
    subject_of_row = np.tile(np.repeat(np.arange(len(cohort)), len(times)), len(tables))
    return pd.concat(tables).iloc[np.argsort(subject_of_row, kind="stable")]


def all_scores(cohort: Cohort) -> pd.DataFrame:
    """The ``scores_table`` of each variable in turn. One with fewer components has blanks."""
    variables = variables_with_curves(cohort)
    return pd.concat([scores_table(fit_process(cohort, variable), cohort, variable) for variable in variables])


def notes_on_curves(cohort: Cohort, times: np.ndarray) -> list[str]:
    """What a reader of ``curves_table`` should know: what is left out, clipped, assumed or forecast."""
    variables = variables_with_curves(cohort)
    notes = notes_on_left_out(cohort, variables)
    for variable in variables:
        notes += notes_on_variable(cohort, variable)
        process = fit_process(cohort, variable)
        notes.append(describe_noise(process, cohort, variable))
        start, end = process.model.span
        if times.min() < start or times.max() > end:
            notes.append(
                f"The visits of {quote(cohort.variables[variable])} run from {on_scale(start, end - start)} to "
                f"{on_scale(end, end - start)}. Outside that, curves are assumed to go on changing as they did."
            )
    return notes


def describe_noise(process: CurveProcess, cohort: Cohort, variable: int) -> str:
    """What the variable's curves leave out."""
    unit = "" if cohort.time_name == "time" else f" ({cohort.time_name})"
    return (
        f"The curves of {quote(cohort.variables[variable])} leave out noise with an sd of "
        f"{rounded(np.sqrt(process.noise_variance))}. Visits are seldom closer in time than "
        f"{process.closest_gap:.2g}{unit}, so any faster change counts as noise."
    )


def notes_on_variable(cohort: Cohort, variable: int) -> list[str]:
    """Notes on the subjects who lack the variable, and on its values that were clipped."""
    name = quote(cohort.variables[variable])
    values = cohort.values[:, variable]
    is_measured = ~np.isnan(values)
    notes = []
    n_lacking = len(cohort) - len(np.unique(cohort.subject_of_visit[is_measured]))
    if n_lacking:
        notes.append(f"For {count(n_lacking, 'subject')} without {name}, the curve and band are the whole cohort's.")
    if len(np.unique(cohort.times[is_measured])) < 3:
        notes.append(f"With only two times, change in {name} cannot be told from noise, so its band is a guess.")
    n_clipped = int(np.sum((clip_wild(values) != values) & is_measured))
    if n_clipped:
        notes.append(f"{count(n_clipped, 'value')} of {name} far from all others counted as the nearest ordinary one.")
    return notes
