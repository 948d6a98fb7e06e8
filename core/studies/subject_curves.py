"""Each subject's curve without measurement noise, with a pointwise band, and its scores.

Within the cohort's span of time, the curve is its expectation given the subject's visits, under
``features.curve_process``. That includes the times after a subject's own last visit.

Past the span nobody was seen, so a *forecast* assumes that curves go on as they did: the step from the span's end to
a time h later is like the step that led there from h earlier. Times before the span are treated in the same way.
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
from ..features.curve_process import CurveProcess, fit_process, has_curves, visits_in_batches
from ..support import limits
from ..support.errors import IDATLabError
from ..support.text import count, in_full, listing, on_scale, quote, range_label, rounded

_FURTHEST_FORECAST = 0.5
"""How far outside the cohort's span a time may lie, as a share of that span."""
_DRAWN_FORECAST = 0.1
_DRAWN_STEPS = 100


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
    """The curve at each of some times, as a step from an *anchor*: the nearest time within the cohort's span.

    X(time) = mean + slope × (X(anchor) − its mean) + an independent innovation. Within the span there is no step.
    """

    anchors: np.ndarray
    means: np.ndarray
    slopes: np.ndarray
    innovation_variances: np.ndarray

    @classmethod
    def to(cls, times: np.ndarray, process: CurveProcess) -> "_Steps":
        anchors = times.clip(*process.model.span)
        mirrored = 2 * anchors - times  # as far inside the span as the time is outside it
        covariance = _covariance_of_pairs(process, anchors, mirrored)
        slopes = covariance / _covariance_of_pairs(process, mirrored, mirrored)
        innovation_variances = _covariance_of_pairs(process, anchors, anchors) - slopes * covariance
        means = 2 * process.mean(anchors) - process.mean(mirrored)
        return cls(anchors, means, slopes, innovation_variances)


def _covariance_of_pairs(process: CurveProcess, times: np.ndarray, other_times: np.ndarray) -> np.ndarray:
    """The covariance of the curve at each time with the curve at the corresponding other time."""
    return process.covariance(times[:, None], other_times[:, None]).ravel()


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

    deviations = np.zeros((len(positions), len(times)))  # at the anchors, as are the variances
    variances = np.tile(_covariance_of_pairs(process, steps.anchors, steps.anchors), (len(positions), 1))
    for visits in visits_in_batches(cohort, variable, len(times), positions):
        with_anchors = process.covariance(visits.times, steps.anchors)  # subjects × visits × times
        weights = process.weights(visits, with_anchors)
        deviations[visits.subjects] = process.expected_deviations(visits, weights)
        variances[visits.subjects] -= np.sum(weights * with_anchors, axis=1)

    estimate = steps.means + steps.slopes * deviations
    variances = steps.slopes**2 * variances + steps.innovation_variances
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
    notes = []
    left_out = [name for variable, name in enumerate(cohort.variables) if variable not in variables]
    if left_out:
        notes.append(f"Left out, for too few repeated values or none that vary: {listing(left_out)}.")
    for variable in variables:
        notes += notes_on_variable(cohort, variable)
        process = fit_process(cohort, variable)
        notes.append(describe_noise(process, cohort.variables[variable]))
        start, end = process.model.span
        if times.min() < start or times.max() > end:
            notes.append(
                f"The visits of {quote(cohort.variables[variable])} run from {on_scale(start, end - start)} to "
                f"{on_scale(end, end - start)}. Outside that, curves are assumed to go on changing as they did."
            )
    return notes


def describe_noise(process: CurveProcess, name: str) -> str:
    """What the curves of the variable with this name leave out."""
    return (
        f"The curves of {quote(name)} leave out noise with an sd of {rounded(np.sqrt(process.noise_variance))}. That "
        f"includes any real change within less than {process.closest_gap:.2g}, since visits are seldom closer."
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
    n_clipped = int(np.sum((clip_wild(values) != values) & is_measured))
    if n_clipped:
        notes.append(f"{count(n_clipped, 'value')} of {name} far from all others counted as the nearest ordinary one.")
    return notes
