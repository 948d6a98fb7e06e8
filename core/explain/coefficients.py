"""The coefficient function β(t) of a functional linear model, which is fitted beside the transformer:

    outcome = α + sum over the variables of ∫ β(t) X(t) dt + γᵀz.

X is a subject's curve, and z its covariates. The left side is a number, the log odds of one class against the rest, or
a log hazard. X is unknown, so the curve model's scores stand in for it, as in PACE.

β is a constant, its *level*, plus a spline, its *shape*. The slopes have normal priors, and so are shrunk: the level
and γ hardly at all, and the shape by as much as the data suggest, its roughest parts the most.

An interval adds two variances. One is the bootstrap's, over subjects, with the curve model fitted again each time.
The other is the expected square of the bias from shrinking, under the prior. The bootstrap cannot
see that bias, which is large where the visits say little about β.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass, replace
from functools import cache, cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, stdtrit
from sklearn.linear_model import LogisticRegression

from ..cohort.cohort import Cohort
from ..cohort.grid import unit_times
from ..cohort.outcomes import Target
from ..cohort.outcomes.events import risk_sets
from ..cohort.scaling import ENOUGH_SUBJECTS, centre_and_scale, subject_scaling
from ..cohort.splits import hold_out
from ..cohort.wild import ordinary_times
from ..estimator.schema import BLANK, Schema
from ..features.cox import fit_cox
from ..features.curve_model import CurveModel, spline_basis, supported_size
from ..features.mixed_model import MixedModel, fit_mixed_model
from ..methods.pretrained.series import Series
from ..support.errors import IDATLabError
from ..support.estimate import Estimate
from ..support.text import count, quote

RESAMPLES = 50
"""They give only a standard error, for which few are needed."""
EM_ROUNDS = 3
"""The rounds of EM by which the curve model is fitted to a resample, starting from its fit to everyone."""

# A sample of a large cohort has about this many visits, but neither too few subjects nor too many.
_VISITS_IN_A_SAMPLE = 30_000
_FEWEST_SAMPLED = 300
_MOST_SAMPLED = 3_000
_SCARCEST_IN_A_SAMPLE = 30
"""Within those limits, a sample is enlarged to hold this many of the rarest class, or this many events."""

_FEWEST_SUBJECTS = 20
_SUBJECTS_PER_TERM = 2
_MOST_TERMS = 300
"""The most variables and covariates' columns in all."""
_MOST_SHAPES = 11
_SHAPES_IN_ALL = 200
"""Many variables share about this many columns for their shapes, and so keep only the smoothest."""

_SPLINES_IF_SPARSE = 6
_SPLINES_IF_DENSE = 10
_DENSE_VISITS = 8
_FEWEST_TIMES = 3
_EM_TOLERANCE = 1e-3

_WIDE_PRIOR = 2.5
"""The prior sd of a level or of γ, for each sd of its input: in sds of a number, or in log odds or log hazard."""
_SHAPE_PRIOR = 0.5
"""The guess at the prior sd of a lone variable's smoothest shape, on the same scale."""
_TUNING_ROUNDS = 10
_LEAST_NOISE = 1e-6
"""The lower limit on a number's residual variance, as a share of its whole variance."""

_MESH = np.linspace(0, 1, 101)
_TRAPEZOID = np.concatenate([[0.5], np.ones(len(_MESH) - 2), [0.5]]) / (len(_MESH) - 1)


class NotEstimable(IDATLabError):
    """The statement of why these subjects give no coefficient function."""


class Stretch(NamedTuple):
    """Some times over which the band lies wholly on one side of zero."""

    start: float
    end: float
    is_above: bool


class Term(NamedTuple):
    """A numeric covariate, or one category of a covariate against its reference category."""

    covariate: str
    category: str | None = None
    reference: str | None = None

    @property
    def label(self) -> str:
        if self.category is None:
            return f"{self.covariate}, per unit"
        return f"{self.covariate}: {self.category} against {self.reference}"


@dataclass(frozen=True, eq=False)
class Coefficients:
    """One variable's β(t) and all covariates' γ, in the data's units, with pointwise 95% intervals."""

    variable: str
    times: np.ndarray
    beta: list[Estimate]
    """β at each time: the change in the outcome, for each unit of the variable that lasts for a unit of time."""
    integral: Estimate
    """∫β(t)dt: the change for each unit that lasts throughout. It can be clear even where β's timing is not."""
    gamma: dict[Term, Estimate]

    def clear_stretches(self) -> list[Stretch]:
        """The stretches of time over which the band is clearly above or clearly below zero, earliest first."""
        signs = [estimate.is_clearly_above(0) - estimate.is_clearly_below(0) for estimate in self.beta]
        stretches = []
        for sign, run in groupby(range(len(signs)), key=lambda position: signs[position]):
            times = self.times[list(run)]
            if sign != 0:
                stretches.append(Stretch(float(times[0]), float(times[-1]), is_above=sign > 0))
        return stretches

    def table(self) -> pd.DataFrame:
        """A row for each time of β, one without a time for its integral, and one for each of the covariates' terms."""
        rows = []
        for time, estimate in zip(self.times, self.beta, strict=True):
            rows.append([self.variable, time, None, None, *astuple(estimate)])
        rows.append([self.variable, np.nan, None, None, *astuple(self.integral)])
        for term, estimate in self.gamma.items():
            rows.append([term.covariate, np.nan, term.category, term.reference, *astuple(estimate)])
        return pd.DataFrame(rows, columns=["input", "time", "category", "reference", "coefficient", "low", "high"])


class FunctionalRegression:
    """The model for some training subjects, who are in the units of ``schema``. A large cohort is sampled."""

    def __init__(self, schema: Schema, cohort: Cohort, target: Target) -> None:
        visits_per_subject = len(cohort.times) / len(cohort)
        for_scarcest = _SCARCEST_IN_A_SAMPLE * len(cohort) / max(target.kind.scarcest(target.values), 1)
        wanted = max(_VISITS_IN_A_SAMPLE / visits_per_subject, for_scarcest)
        n_sampled = int(np.clip(wanted, _FEWEST_SAMPLED, _MOST_SAMPLED))
        sampled = np.flatnonzero(hold_out(len(cohort), n_sampled, np.random.default_rng(0), target.strata, spare=0))
        self.schema = schema
        self.n_given = len(cohort)
        self.encoded = schema.encode(cohort[sampled])
        self.target = schema.without_wild_outcomes(target[sampled])

    def coefficients(self, variable: int, class_code: int | None = None, em_rounds: int = EM_ROUNDS) -> Coefficients:
        """This variable's β(t), adjusted for the other inputs, and γ. Raise ``NotEstimable`` if the data give none.

        For classes, ``class_code`` is the one whose log odds are modelled.
        """
        response = self._response(class_code)
        self._check(variable, response)
        x, blocks = self._design
        curves = self._curves[variable]
        block = blocks[variable]

        prior_sds, response = _tuned(x, list(blocks.values()), response)
        fit = _fit(x * prior_sds, response, start=np.zeros(len(prior_sds)))
        resampled = []
        for subjects in _resamples(response.strata):
            resampled_x = x[subjects]
            resampled_x[:, block] = curves.refitted(subjects, em_rounds).integrals()
            resampled.append(response.of(subjects).slopes(_centred(resampled_x * prior_sds), start=fit.slopes))

        bias_root = _bias_root(fit, prior_sds, list(blocks.values()))

        def estimates(to_units: np.ndarray, columns: slice) -> list[Estimate]:
            """Each row of ``to_units`` turns these columns' unscaled slopes into one number in the data's units."""
            contrasts = np.zeros((len(to_units), len(prior_sds)))
            contrasts[:, columns] = to_units * prior_sds[columns]
            return _estimates(contrasts, fit.slopes, np.array(resampled), bias_root)

        to_beta = curves.functions / curves.unit
        to_integral = np.ptp(curves.times) * _TRAPEZOID[None] @ to_beta
        terms = self._covariates.terms
        gammas = estimates(np.diag(1 / self._covariates.scales), slice(len(terms)))
        return Coefficients(
            variable=self.schema.variables[variable],
            times=curves.times,
            beta=estimates(to_beta, block),
            integral=estimates(to_integral, block)[0],
            gamma=dict(zip(terms, gammas, strict=True)),
        )

    @property
    def covariates_left_out(self) -> list[str]:
        """The covariates that have no coefficient, because they are constant or too few subjects have them."""
        with_terms = {term.covariate for term in self._covariates.terms}
        return [name for name in self.schema.covariates if name not in with_terms]

    def _response(self, class_code: int | None) -> "_Response":
        kind = self.target.kind
        values = self.target.values
        return kind.pick(
            regression=lambda: _Number(values, scale=float(values.std()), noise=float(values.var())),
            classification=lambda: _Class(values == class_code),
            survival=lambda: _Event(values),
        )()

    def _check(self, variable: int, response: "_Response") -> None:
        """Refuse a variable or an outcome that says too little."""
        name = quote(self.schema.variables[variable])
        n_terms = len(self._varying) + len(self._covariates.terms)
        if n_terms > _MOST_TERMS:
            raise NotEstimable(f"It has {n_terms:,} variables, covariates and categories. The limit is {_MOST_TERMS}.")
        n_informative, noun = response.informative()
        needed = max(response.fewest, _SUBJECTS_PER_TERM * n_terms)
        if n_informative < needed:
            where = f" in its sample of {len(self.target):,}" if len(self.target) < self.n_given else ""
            raise NotEstimable(f"It needs at least {needed:,} {noun}, and has {n_informative:,}{where}.")
        if response.scale == 0:
            raise NotEstimable("The outcome hardly ever varies.")
        if variable not in self._varying:
            raise NotEstimable(f"{name} is constant, or too few subjects have it.")
        series, _ = Series.of(self.encoded, variable)
        n_followed = int(np.sum(series.visit_counts > 1))
        if n_followed < ENOUGH_SUBJECTS or self._curves[variable].unit == 0:
            raise NotEstimable(
                f"{name} was measured more than once in {count(n_followed, 'subject')}, "
                "which is too few to learn how it changes over time."
            )
        if len(np.unique(series.times)) < _FEWEST_TIMES:
            raise NotEstimable(f"{name} was measured at only two times, from which change cannot be told from noise.")

    @cached_property
    def _varying(self) -> list[int]:
        """The positions of the variables that are used, and are not constant."""
        return [variable for variable, values in enumerate(self.encoded.values.T) if _varies(values)]

    @cached_property
    def _curves(self) -> dict[int, "_Curves"]:
        n_shapes = int(np.clip(_SHAPES_IN_ALL // len(self._varying), 1, _MOST_SHAPES))
        functions = _level_and_shapes()[:, : 1 + n_shapes]
        return {variable: _Curves.fit(self.encoded, variable, functions) for variable in self._varying}

    @cached_property
    def _covariates(self) -> "_Covariates":
        return _Covariates.of(self.schema, self.encoded)

    @cached_property
    def _design(self) -> tuple[np.ndarray, dict[int, slice]]:
        """Subjects × columns, and each variable's columns. The covariates' terms come first.

        Last come flags on the subjects who lack an input, and so were given its mean. Their slopes are not reported.
        """
        parts = [self._covariates.x]
        blocks = {}
        start = len(self._covariates.terms)
        for variable, curves in self._curves.items():
            parts.append(curves.integrals())
            blocks[variable] = slice(start, start + parts[-1].shape[1])
            start = blocks[variable].stop

        flags = [np.isnan(values) for values in self.encoded.covariates.values()]
        flags += [curves.place < 0 for curves in self._curves.values()]
        return np.column_stack([*parts, *filter(_varies, flags)]), blocks


# The columns


@cache
def _level_and_shapes() -> np.ndarray:
    """Mesh × functions, of which β is a weighted sum: a constant, and then orthogonal splines, smoothest first.

    With weights of equal variance, the splines sum to one whose B-spline coefficients are a random walk. So the prior
    is the first-difference penalty of P-splines.
    """
    size = 1 + _MOST_SHAPES
    steps = spline_basis(_MESH, size) @ np.tri(size, size - 1, k=-1)  # mesh × the walk's steps
    steps -= _TRAPEZOID @ steps
    _, sizes, directions = np.linalg.svd(np.sqrt(_TRAPEZOID)[:, None] * steps, full_matrices=False)
    return np.column_stack([np.ones(len(_MESH)), steps @ directions.T / sizes[0]])


@dataclass(frozen=True, eq=False)
class _Curves:
    """One variable's visits and its curve model."""

    series: Series
    place: np.ndarray
    """Each subject's number in ``series``, or −1 if it lacks the variable."""
    model: CurveModel
    functions: np.ndarray
    """Mesh × the functions of which β is a weighted sum."""

    @classmethod
    def fit(cls, cohort: Cohort, variable: int, functions: np.ndarray) -> "_Curves":
        """The curve model on a basis whose size depends on the visits' times alone.

        AIC often chooses too few splines to show β's shape in sparse data, and too many to resample in dense data.
        """
        series, subjects = Series.of(cohort, variable)
        place = np.full(len(cohort), -1)
        place[subjects] = np.arange(len(subjects))

        span = np.array(ordinary_times(series.times, series.subject))
        usual_size = _SPLINES_IF_DENSE if series.visit_counts.mean() >= _DENSE_VISITS else _SPLINES_IF_SPARSE
        size = supported_size(unit_times(series.times, span), usual_size)
        start = CurveModel(
            span=span,
            scaling=np.array(centre_and_scale(series.values)),
            mean=np.zeros(size),
            covariance=0.25 + 0.25 * np.eye(size),
            noise=np.array([0.5]),
        )
        return cls(series, place, _by_em(start, series, tolerance=_EM_TOLERANCE), functions)

    def refitted(self, subjects: np.ndarray, em_rounds: int) -> "_Curves":
        """The curves of a resample of the subjects."""
        has_visits = self.place[subjects] >= 0
        series = self.series[self.place[subjects][has_visits]]
        place = np.where(has_visits, np.cumsum(has_visits) - 1, -1)
        model = _by_em(self.model, series, tolerance=0, most_rounds=em_rounds) if has_visits.any() else self.model
        return _Curves(series, place, model, self.functions)

    @property
    def times(self) -> np.ndarray:
        """The mesh, in the data's unit of time."""
        first, last = self.model.span
        return np.linspace(first, last, len(_MESH))

    @property
    def unit(self) -> float:
        """An integral of standardised values over the mesh, times this, is in the data's units of value × time."""
        _, scale = self.model.scaling
        return float(scale * np.ptp(self.model.span))

    def integrals(self) -> np.ndarray:
        """Subjects × functions: ∫ f(t) X(t) dt, where X is the standardised expected curve, less the mean curve."""
        series = self.series
        scores = self.model.all_scores(series.subject, series.times, series.values, series.n_subjects)
        eigenfunctions = spline_basis(_MESH, len(self.model.mean)) @ self.model.all_components.eigenfunctions
        inner_products = eigenfunctions.T @ (_TRAPEZOID[:, None] * self.functions)  # components × functions
        integrals = np.zeros((len(self.place), self.functions.shape[1]))
        integrals[self.place >= 0] = scores @ inner_products
        return integrals


def _by_em(start: CurveModel, series: Series, tolerance: float, most_rounds: int = 20) -> CurveModel:
    """The curve model that EM reaches for these visits, with the span, scaling and basis of ``start``."""
    centre, scale = start.scaling
    basis = start.basis(series.times)
    standardised = (series.values - centre) / scale
    first = MixedModel(start.mean, start.covariance, float(start.noise[0]))
    fit, _ = fit_mixed_model(series.subject, basis, standardised, first, most_rounds=most_rounds, tolerance=tolerance)
    return replace(start, mean=fit.mean, covariance=fit.covariance, noise=np.array([fit.noise]))


class _Covariates(NamedTuple):
    """The covariates' terms. A covariate's commonest category is its reference."""

    terms: list[Term]
    x: np.ndarray
    """Subjects × terms: standardised numbers, and indicators of categories."""
    scales: np.ndarray
    """What each term's values were divided by."""

    @classmethod
    def of(cls, schema: Schema, encoded: Cohort) -> "_Covariates":
        terms = []
        columns = [np.empty((len(encoded), 0))]
        scales = []
        for name, categories in schema.covariates.items():
            values = encoded.covariates[name]
            if not _varies(values):
                continue
            if categories is None:
                centre, scale = subject_scaling(values)
                terms.append(Term(name))
                columns.append(np.nan_to_num((values - centre) / scale))
                scales.append(scale)
                continue
            labels = ["(blank)" if category == BLANK else category for category in categories]
            codes, sizes = np.unique(values[~np.isnan(values)].astype(int), return_counts=True)
            reference = codes[sizes.argmax()]
            for code in codes[codes != reference]:
                terms.append(Term(name, labels[code], labels[reference]))
                columns.append(values == code)
                scales.append(1.0)
        return cls(terms, np.column_stack(columns), np.array(scales))


def _varies(values: np.ndarray) -> bool:
    return len(np.unique(values[~np.isnan(values)])) > 1


def _centred(x: np.ndarray) -> np.ndarray:
    return x - x.mean(axis=0)


# The regressions. Their columns are centred, and scaled so that every slope has a standard normal prior.


@dataclass(frozen=True, eq=False)
class _Response(ABC):
    """Some subjects' outcomes, and the regression that suits their kind."""

    values: np.ndarray
    scale: float = 1.0
    """The size of an ordinary difference on the left side of the model."""

    fewest = ENOUGH_SUBJECTS
    """The fewest ``informative`` subjects that a regression needs."""

    def of(self, subjects: np.ndarray) -> "_Response":
        return replace(self, values=self.values[subjects])

    def with_noise_of(self, predictors: np.ndarray, freedom: float) -> "_Response":
        """The response with its noise, if that is unknown, estimated from a fit with these degrees of freedom."""
        return self

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """A code for each subject. Every resample has as many of each as the cohort."""

    @abstractmethod
    def informative(self) -> tuple[int, str]:
        """The number of subjects that limits how much can be estimated, and what to call them."""

    @abstractmethod
    def slopes(self, x: np.ndarray, start: np.ndarray) -> np.ndarray:
        """The slopes that have the highest posterior density. An iteration may begin at ``start``."""

    @abstractmethod
    def weights(self, predictors: np.ndarray) -> np.ndarray:
        """Each subject's information about its linear predictor, given those without the intercept."""


@dataclass(frozen=True, eq=False)
class _Number(_Response):
    """Ridge regression."""

    noise: float = 1.0
    """The variance of an outcome about its prediction."""

    fewest = _FEWEST_SUBJECTS

    def with_noise_of(self, predictors: np.ndarray, freedom: float) -> "_Number":
        residuals = _centred(self.values) - predictors
        noise = residuals @ residuals / max(len(residuals) - 1 - freedom, 1)
        return replace(self, noise=max(noise, _LEAST_NOISE * self.scale**2))

    @property
    def strata(self) -> np.ndarray:
        return np.zeros(len(self.values))

    def informative(self) -> tuple[int, str]:
        return len(self.values), "subjects"

    def slopes(self, x: np.ndarray, start: np.ndarray) -> np.ndarray:
        return np.linalg.solve(x.T @ x + self.noise * np.eye(x.shape[1]), x.T @ _centred(self.values))

    def weights(self, predictors: np.ndarray) -> np.ndarray:
        return np.full(len(predictors), 1 / self.noise)


class _Class(_Response):
    """Logistic regression. The values say who is in the class."""

    @property
    def strata(self) -> np.ndarray:
        return self.values

    def informative(self) -> tuple[int, str]:
        n_members = int(self.values.sum())
        n_others = len(self.values) - n_members
        if n_members <= n_others:
            return n_members, "subjects in this class"
        return n_others, "subjects outside this class"

    def slopes(self, x: np.ndarray, start: np.ndarray) -> np.ndarray:
        return np.asarray(LogisticRegression(C=1, solver="newton-cholesky").fit(x, self.values).coef_[0])

    def weights(self, predictors: np.ndarray) -> np.ndarray:
        reach = np.abs(predictors).max() + math.log(len(predictors))
        intercept = brentq(lambda shift: expit(predictors + shift).sum() - self.values.sum(), -reach, reach)
        probabilities = expit(predictors + intercept)
        return np.asarray(probabilities * (1 - probabilities))


class _Event(_Response):
    """Cox's regression. The values are subjects × (time, whether it ended in the event)."""

    @property
    def strata(self) -> np.ndarray:
        return self.values[:, 1]

    def informative(self) -> tuple[int, str]:
        return int(self.values[:, 1].sum()), "events"

    def slopes(self, x: np.ndarray, start: np.ndarray) -> np.ndarray:
        return fit_cox(x, risk_sets(self.values), penalty=1.0, start=start).slopes

    def weights(self, predictors: np.ndarray) -> np.ndarray:
        """Those of the Poisson regression that Cox's is, given its baseline."""
        return risk_sets(self.values).expected_events(predictors)


class _Fit(NamedTuple):
    """A regression on columns whose slopes have standard normal priors."""

    slopes: np.ndarray
    predictors: np.ndarray
    covariance: np.ndarray
    """The slopes' posterior covariance, C. True slopes b are estimated as b − Cb, on average."""


def _fit(x: np.ndarray, response: _Response, start: np.ndarray) -> _Fit:
    x = _centred(x)
    slopes = response.slopes(x, start)
    predictors = x @ slopes
    weights = response.weights(predictors)
    about_mean = x - np.average(x, axis=0, weights=weights)  # since the intercept is estimated too
    information = about_mean.T @ (weights[:, None] * about_mean)
    return _Fit(slopes, predictors, np.linalg.inv(information + np.eye(len(slopes))))


def _tuned(x: np.ndarray, blocks: list[slice], response: _Response) -> tuple[np.ndarray, _Response]:
    """Each column's prior sd, and the response with its noise, by MacKay's iteration for the evidence.

    A shape's variance becomes its squared slopes over its degrees of freedom. The guess counts as one more degree, or
    a weak signal would make β flat.
    """
    shapes = [slice(block.start + 1, block.stop) for block in blocks]
    guess = _SHAPE_PRIOR * response.scale / math.sqrt(len(blocks))
    prior_sds = np.full(x.shape[1], _WIDE_PRIOR * response.scale)
    for shape in shapes:
        prior_sds[shape] = guess

    slopes = np.zeros(x.shape[1])
    for _ in range(_TUNING_ROUNDS):
        fit = _fit(x * prior_sds, response, start=slopes / prior_sds)
        slopes = fit.slopes * prior_sds
        freedom = 1 - np.diag(fit.covariance)
        response = response.with_noise_of(fit.predictors, freedom.sum())
        for shape in shapes:
            prior_sds[shape] = math.sqrt((slopes[shape] @ slopes[shape] + guess**2) / (freedom[shape].sum() + 1))
    return prior_sds, response


def _bias_root(fit: _Fit, prior_sds: np.ndarray, blocks: list[slice]) -> np.ndarray:
    """A matrix R, such that the bias that shrinking gives the slopes has the expected square RRᵀ.

    The true slopes are taken to follow their prior, but with a shape that may be as large as its level: a variable
    that matters may do so at only some times. That allowance fades as the data give the shape degrees of freedom.
    """
    freedom = 1 - np.diag(fit.covariance)
    true_sds = prior_sds.copy()
    for block in blocks:
        level = fit.slopes[block.start] * prior_sds[block.start]
        shape = slice(block.start + 1, block.stop)
        true_sds[shape] = np.sqrt(prior_sds[shape] ** 2 + level**2 / (freedom[shape].sum() + 1))
    return fit.covariance * (true_sds / prior_sds)


def _resamples(strata: np.ndarray) -> np.ndarray:
    """Resamples × subjects: positions that are drawn with replacement within each stratum."""
    rng = np.random.default_rng(0)
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    return np.column_stack([rng.choice(positions, (RESAMPLES, len(positions))) for positions in members])


def _estimates(
    contrasts: np.ndarray, slopes: np.ndarray, resampled: np.ndarray, bias_root: np.ndarray
) -> list[Estimate]:
    """The estimate of each row of ``contrasts`` times the slopes, given the resamples × slopes of the bootstrap."""
    values = contrasts @ slopes
    sampling_variances = np.var(resampled @ contrasts.T, axis=0, ddof=1)
    squared_biases = np.sum((contrasts @ bias_root) ** 2, axis=1)
    margins = stdtrit(len(resampled) - 1, 0.975) * np.sqrt(sampling_variances + squared_biases)
    return [Estimate(*ends) for ends in np.column_stack([values, values - margins, values + margins]).tolist()]
