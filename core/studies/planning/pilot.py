"""A pilot cohort as a complete table: what each subject showed, or is expected to have shown, at each candidate time.

Where most of a variable's values at those times were measured, the table is of *measurements*. Each is taken as it is,
and a missing one is its expectation given the subject's visits, under ``features.curve_process``.

For a sparser variable the table is of expected *curves*, without noise. The outcome is then taken to depend on the
curve, and a planned visit sees that through new noise. In both cases the table records how uncertain its entries are.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from ...cohort.cohort import Cohort
from ...cohort.grid import nearest_point, time_span
from ...cohort.outcomes import OutcomeKind, Target
from ...cohort.scaling import subject_scaling
from ...cohort.splits import hold_out
from ...cohort.wild import clip_wild
from ...estimator.schema import Schema
from ...evaluation.splits import check_can_be_split
from ...features.curve_process import (
    FEWEST_FOLLOWED,
    closest_gap,
    fit_process,
    has_curves,
    notes_on_left_out,
    visits_in_batches,
)
from ...support import limits
from ...support.errors import IDATLabError
from ...support.progress import Progress, Watcher
from ...support.text import count, in_full, quote

FEWEST_SUBJECTS = 30
MOST_SUBJECTS = 3_000
"""A larger pilot is sampled."""
MOST_VARIABLES = 12
_MOST_CANDIDATES = 101
_MOST_COLUMNS = 600
"""The limit on variables × candidate times."""
_MOST_EVEN_STEPS = 50
_ROUNDING = 1e-9
_SHARE_FOR_MEASUREMENTS = 0.5
"""The share of a variable's values that must be measured for its table to be of measurements."""


@dataclass(frozen=True, eq=False)
class Pilot:
    """The table. Its *columns* are each variable's candidate times in turn, and then the covariates'."""

    times: np.ndarray
    """The candidate times."""
    n_variables: int
    inputs: np.ndarray
    """Subjects × columns, scaled so that a variable's columns together vary about as much as one covariate."""
    uncertainty: np.ndarray
    """Columns × columns: the covariance of the true values about ``inputs``, averaged over the subjects."""
    noise: np.ndarray
    """For each column, the variance that a new visit adds to its true value. It is 0 for a measurement."""
    measured_share: float
    """The share of the variables' entries in ``inputs`` that were really measured."""
    least_gap: float
    """The time within which the pilot seldom saw a subject twice. It cannot tell what closer visits would add."""
    visits_per_subject: float
    target: Target
    tame_target: Target
    """The same outcomes with any wild one clipped. Regressions are fitted to these, and judged on ``target``."""
    notes: list[str]

    @property
    def kind(self) -> OutcomeKind:
        return self.target.kind

    @property
    def columns_of_times(self) -> np.ndarray:
        """Candidate times × variables: the columns that a visit at each time fills."""
        return np.arange(self.n_variables * len(self.times)).reshape(self.n_variables, -1).T

    @property
    def covariate_columns(self) -> np.ndarray:
        return np.arange(self.n_variables * len(self.times), self.inputs.shape[1])


def pilot_subjects(cohort: Cohort) -> Cohort:
    """The subjects with an outcome, or a sample if they are many. A cohort too small to plan from is refused."""
    n_known = int(cohort.has_outcome.sum())
    if cohort.outcome is None:
        raise IDATLabError("A plan needs a pilot with an outcome. Name its column (--outcome), or define one.")
    if n_known < FEWEST_SUBJECTS:
        raise IDATLabError(
            f"This pilot is too small to plan from: it has {count(n_known, 'subject')} with an outcome, and at least "
            f"{FEWEST_SUBJECTS} are needed. With fewer, the best schedule would be chance."
        )
    check_can_be_split(cohort)
    limits.check_size(len(cohort.variables), MOST_VARIABLES, "variables", "Keep those that the study will measure.")
    known = replace(cohort[cohort.has_outcome], curves=None, notes=())
    if n_known <= MOST_SUBJECTS:
        return known
    note = f"The plan rests on a random {MOST_SUBJECTS:,} of the {n_known:,} subjects."
    sample = known[hold_out(n_known, MOST_SUBJECTS, np.random.default_rng(0), known.target().strata)]
    return replace(sample, notes=(note,))


def candidate_times(cohort: Cohort) -> np.ndarray:
    """The times from which a schedule is chosen: the pilot's own if they are few, and otherwise round, even ones."""
    start, end = time_span(cohort)
    distinct = np.unique(cohort.times[(start <= cohort.times) & (cohort.times <= end)])
    most = min(_MOST_CANDIDATES, _MOST_COLUMNS // len(cohort.variables))
    if len(distinct) <= most:
        return distinct
    least_step = (end - start) / min(_MOST_EVEN_STEPS, most - 1)
    round_steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least_step))
    step = round_steps[round_steps >= least_step][0]
    multiples = np.arange(np.ceil(start / step - _ROUNDING), np.floor(end / step + _ROUNDING) + 1)
    even = np.array([float(in_full(time)) for time in step * multiples])  # 0.3, and not 0.30000000000000004
    return even[_is_near_a_visit(even, distinct)]


def _is_near_a_visit(times: np.ndarray, visit_times: np.ndarray) -> np.ndarray:
    """A mask of the times that are the nearest to some visit. Of any other, the pilot has no evidence."""
    return np.isin(np.arange(len(times)), nearest_point(times, visit_times))


def tabulate(subjects: Cohort, watch: Watcher | None = None) -> Pilot:
    """The table of the subjects that ``pilot_subjects`` gave."""
    times = candidate_times(subjects)
    variables = [variable for variable in range(len(subjects.variables)) if has_curves(subjects, variable)]
    if not variables or len(times) < 2:
        raise IDATLabError(
            "This pilot shows nothing of how curves change, so no visit times can be planned. That needs values that "
            f"vary, and at least {FEWEST_FOLLOWED} subjects with two or more of them."
        )
    notes = [*subjects.notes, *notes_on_left_out(subjects, variables)]

    tables = []
    for n_done, variable in enumerate(variables):
        if watch is not None:
            watch(Progress(n_done, len(variables), [], stage=f"Fitting the curves of {subjects.variables[variable]}"))
        is_known = _is_near_a_visit(times, subjects.times[~np.isnan(subjects.values[:, variable])])
        tables.append(_VariableTable.of(subjects, variable, times[is_known]).spread_over(is_known))
        if not is_known.all():
            notes.append(
                f"The pilot never measured {quote(subjects.variables[variable])} near "
                f"{count(int(np.sum(~is_known)), 'candidate time')}. A visit there is taken to tell nothing of it."
            )

    target = subjects.target()
    schema = Schema.of(subjects, target)
    covariates = _standardised(schema.covariate_table(schema.encode(subjects)))
    no_uncertainty = np.zeros((covariates.shape[1], covariates.shape[1]))
    return Pilot(
        times=times,
        n_variables=len(variables),
        inputs=np.column_stack([*(table.deviations for table in tables), covariates]),
        uncertainty=block_diag(*(table.uncertainty for table in tables), no_uncertainty),
        noise=np.concatenate([*(table.noise for table in tables), np.zeros(covariates.shape[1])]),
        measured_share=float(np.mean([table.measured_share for table in tables])),
        least_gap=(1 - _ROUNDING) * closest_gap(subjects.subject_of_visit, subjects.times),
        visits_per_subject=float(subjects.visit_counts.mean()),
        target=target,
        tame_target=schema.without_wild_outcomes(target),
        notes=notes,
    )


@dataclass(frozen=True, eq=False)
class _VariableTable:
    """One variable's part of the ``Pilot``'s fields."""

    deviations: np.ndarray
    """Subjects × candidate times: each value's expected distance from the mean curve."""
    uncertainty: np.ndarray
    noise: np.ndarray
    measured_share: float

    @classmethod
    def of(cls, cohort: Cohort, variable: int, times: np.ndarray) -> "_VariableTable":
        """The table of the variable at this position. If everyone has it at every time, no model is needed."""
        values = cohort.values[:, variable]
        is_entry = np.isin(cohort.times, times) & ~np.isnan(values)
        measured_share = is_entry.sum() / (len(cohort) * len(times))
        if measured_share < 1:
            return cls._expected(cohort, variable, times, measured_share)
        measured = clip_wild(values)[is_entry].reshape(len(cohort), len(times))
        deviations = measured - measured.mean(axis=0)
        total_sd = np.sqrt(deviations.var(axis=0).sum()) or 1.0
        return cls(deviations / total_sd, np.zeros((len(times), len(times))), np.zeros(len(times)), measured_share)

    def spread_over(self, is_known: np.ndarray) -> "_VariableTable":
        """The table for all candidate times, of which it has those in the mask. The others get columns of zeros."""
        placing = np.eye(len(is_known))[is_known]  # its times × all times
        uncertainty = placing.T @ self.uncertainty @ placing
        return _VariableTable(self.deviations @ placing, uncertainty, self.noise @ placing, self.measured_share)

    @classmethod
    def _expected(cls, cohort: Cohort, variable: int, times: np.ndarray, measured_share: float) -> "_VariableTable":
        process = fit_process(cohort, variable)
        n = len(cohort)
        # A measurement shares its noise with a visit at that very time, which therefore leaves no doubt about it.
        noise_in_table = process.noise_variance if measured_share >= _SHARE_FOR_MEASUREMENTS else 0.0
        covariance = process.covariance(times, times) + noise_in_table * np.eye(len(times))
        deviations = np.zeros((n, len(times)))
        explained = np.zeros_like(covariance)
        for visits in visits_in_batches(cohort, variable, len(times), np.arange(n)):
            is_at_time = visits.times[..., None] == times
            shared_noise = is_at_time * noise_in_table / visits.n_averaged[..., None]
            with_times = process.covariance(visits.times, times) + shared_noise  # subjects × visits × times
            weights = process.weights(visits, with_times)
            deviations[visits.subjects] = process.expected_deviations(visits, weights)
            explained += np.tensordot(weights, with_times, axes=([0, 1], [0, 1]))

        total_variance = np.trace(covariance)
        uncertainty = (covariance - explained / n) / total_variance
        new_noise = np.full(len(times), process.noise_variance - noise_in_table) / total_variance
        return cls(deviations / np.sqrt(total_variance), uncertainty, new_noise, measured_share)


def _standardised(covariates: np.ndarray) -> np.ndarray:
    """The columns that vary, standardised, with the mean in place of a missing value."""
    columns = [np.empty((len(covariates), 0))]
    for column in covariates.T:
        centre, scale = subject_scaling(column)
        standardised = np.nan_to_num((column - centre) / scale)
        if standardised.any():
            columns.append(standardised)
    return np.column_stack(columns)
