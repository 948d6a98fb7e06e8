"""The functional linear model of a run's subjects: which of them it uses, what it refuses, and its results."""

from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...cohort.cohort import Cohort
from ...cohort.outcomes import Target
from ...cohort.scaling import ENOUGH_SUBJECTS
from ...cohort.splits import hold_out
from ...estimator.schema import Schema
from ...methods.pretrained.series import Series
from ...support.errors import IDATLabError
from ...support.estimate import Estimate
from ...support.text import count, quote
from .columns import MOST_SHAPES, TRAPEZOID, Covariates, Curves, Term, level_and_shapes, varies
from .regressions import (
    ClassResponse,
    EventResponse,
    NumberResponse,
    Response,
    bias_root_of,
    centred,
    estimates_of,
    fit_slopes,
    resamples,
    tuned,
)

EM_ROUNDS = 3
"""The rounds of EM by which the curve model is fitted to a resample, starting from its fit to everyone."""

# A sample of a large cohort has about this many visits, but neither too few subjects nor too many.
_VISITS_IN_A_SAMPLE = 30_000
_FEWEST_SAMPLED = 300
_MOST_SAMPLED = 3_000
_SCARCEST_IN_A_SAMPLE = 30
"""Within those limits, a sample is enlarged to hold this many of the rarest class, or this many events."""

_SUBJECTS_PER_TERM = 2
_MOST_TERMS = 300
"""The most variables and covariates' columns in all."""
_SHAPES_IN_ALL = 200
"""Many variables share about this many columns for their shapes, and so keep only the smoothest."""
_FEWEST_TIMES = 3


class NotEstimable(IDATLabError):
    """The statement of why these subjects give no coefficient function."""


class Stretch(NamedTuple):
    """Some times over which the band lies wholly on one side of zero."""

    start: float
    end: float
    is_above: bool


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

        prior_sds, response = tuned(x, list(blocks.values()), response)
        fit = fit_slopes(x * prior_sds, response, start=np.zeros(len(prior_sds)))
        resampled = []
        for subjects in resamples(response.strata):
            resampled_x = x[subjects]
            resampled_x[:, block] = curves.refitted(subjects, em_rounds).integrals()
            resampled.append(response.of(subjects).slopes(centred(resampled_x * prior_sds), start=fit.slopes))

        bias_root = bias_root_of(fit, prior_sds, list(blocks.values()))

        def estimates(to_units: np.ndarray, columns: slice) -> list[Estimate]:
            """Each row of ``to_units`` turns these columns' unscaled slopes into one number in the data's units."""
            contrasts = np.zeros((len(to_units), len(prior_sds)))
            contrasts[:, columns] = to_units * prior_sds[columns]
            return estimates_of(contrasts, fit.slopes, np.array(resampled), bias_root)

        to_beta = curves.functions / curves.unit
        to_integral = np.ptp(curves.times) * TRAPEZOID[None] @ to_beta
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

    def _response(self, class_code: int | None) -> Response:
        kind = self.target.kind
        values = self.target.values
        return kind.pick(
            regression=lambda: NumberResponse(values, scale=float(values.std()), noise=float(values.var())),
            classification=lambda: ClassResponse(values == class_code),
            survival=lambda: EventResponse(values),
        )()

    def _check(self, variable: int, response: Response) -> None:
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
        return [variable for variable, values in enumerate(self.encoded.values.T) if varies(values)]

    @cached_property
    def _curves(self) -> dict[int, Curves]:
        n_shapes = int(np.clip(_SHAPES_IN_ALL // len(self._varying), 1, MOST_SHAPES))
        functions = level_and_shapes()[:, : 1 + n_shapes]
        return {variable: Curves.fit(self.encoded, variable, functions) for variable in self._varying}

    @cached_property
    def _covariates(self) -> Covariates:
        return Covariates.of(self.schema, self.encoded)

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
        return np.column_stack([*parts, *filter(varies, flags)]), blocks
