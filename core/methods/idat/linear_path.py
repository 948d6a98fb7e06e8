"""The path around the attention: each variable's curve scores, the covariates, and a regression on them.

A few hundred subjects cannot teach attention to weigh visits by their spacing and noise. A curve model learns that
from the visits alone, and summarises a subject's visits in a few *curve scores*: the expected weights of the curves'
principal components. The network starts from the regression, so attention is left with what that misses.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...cohort.outcomes import Classes, Target
from ...features.curve_model import CurveModel, fit_curves
from ...features.linear_head import fit_linear
from ...support.archive import Arrays
from .tokens import Tokenizer, Tokens

_LEAST_SCALE = 1e-10
"""Curve scores that vary less than this are constant, and are not scaled."""
_FEWEST_IN_A_CLASS = 2
"""The fewest subjects per class with which cross-validation can choose a penalty."""


class _Visits(NamedTuple):
    """One variable's visits, as a curve model takes them."""

    subject: np.ndarray
    times: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class PathFeatures:
    """The linear path's features: the curve scores of each variable, then the covariates. Call it on tokens."""

    tokenizer: Tokenizer
    curves: list[CurveModel]
    scales: np.ndarray
    """One scale per variable, so that its scores keep their relative sizes and their variances sum to 1."""

    @classmethod
    def fit(cls, tokenizer: Tokenizer, tokens: Tokens) -> tuple["PathFeatures", np.ndarray]:
        """Fit the curve models and the scales. Also returns these subjects' table of subjects × features."""
        curves = [_fit_curve_model(visits) for visits in _visits_by_variable(tokenizer, tokens)]
        unscaled = cls(tokenizer, curves, scales=np.ones(len(curves)))
        table = unscaled(tokens)

        score_counts = unscaled._score_counts
        ends = np.cumsum(score_counts)
        *scores_by_variable, _covariates = np.split(table, ends, axis=1)
        scales = np.sqrt([scores.var(axis=0).sum() for scores in scores_by_variable])
        scales[scales < _LEAST_SCALE] = 1
        table[:, : ends[-1]] /= np.repeat(scales, score_counts)
        return replace(unscaled, scales=scales), table

    @property
    def _score_counts(self) -> list[int]:
        """How many curve scores each variable has."""
        return [len(model.components.shares) for model in self.curves]

    def __len__(self) -> int:
        return sum(self._score_counts) + len(self.tokenizer.covariate_of_embedding)

    def __call__(self, tokens: Tokens) -> np.ndarray:
        """Subjects × features. Whatever is missing or hidden takes its mean."""
        columns = []
        visits_by_variable = _visits_by_variable(self.tokenizer, tokens)
        for model, scale, visits in zip(self.curves, self.scales, visits_by_variable, strict=True):
            scores = model.scores(visits.subject, visits.times, visits.values, tokens.n_subjects)
            columns.append(scores / scale)
        columns.append(self._covariates(tokens))
        return np.concatenate(columns, axis=1)

    def _covariates(self, tokens: Tokens) -> np.ndarray:
        """A column for each numeric covariate, and an indicator for each category, whose mean is its share."""
        tokenizer = self.tokenizer
        known = tokens.where((tokens.slot >= tokenizer.visit_slots) & (tokens.slot < tokenizer.outcome_slot))

        # There is a column for each of the covariates' embeddings. A category's token has the value 0, so 1 is added.
        column = known.embedding - tokenizer.n_variables
        table = np.zeros((tokens.n_subjects, len(tokenizer.covariate_of_embedding)))
        table[known.subject, column] = known.value + tokenizer.embedding_is_category[column]

        is_known = np.zeros((tokens.n_subjects, len(tokenizer.categories)), dtype=bool)  # subjects × covariates
        is_known[known.subject, known.slot - tokenizer.visit_slots] = True
        means = tokenizer.category_shares or 0.0
        return np.where(is_known[:, tokenizer.covariate_of_embedding], table, means)

    def to_arrays(self) -> Arrays:
        """The curve models and the scales, as the arrays of a model file."""
        arrays = {"curves.scales": self.scales}
        for variable, model in enumerate(self.curves):
            arrays |= model.to_arrays(f"curves.{variable}.")
        return arrays

    @classmethod
    def from_arrays(cls, tokenizer: Tokenizer, arrays: Arrays) -> "PathFeatures":
        """The features that ``to_arrays`` stored."""
        curves = [CurveModel.from_arrays(arrays, f"curves.{variable}.") for variable in range(tokenizer.n_variables)]
        return cls(tokenizer, curves, arrays["curves.scales"])


@dataclass(frozen=True, eq=False)
class LinearPath:
    """A fitted linear path, from which a network's training starts."""

    features: PathFeatures
    regression: np.ndarray
    """(Features + 1) × scores, fitted to all subjects: the slopes, and last the intercepts."""
    correction: np.ndarray
    """Validation subjects × scores. Added to their scores, it gives those of a regression that has not seen them."""


def fit_path(tokenizer: Tokenizer, tokens: Tokens, target: Target, is_validation: np.ndarray) -> LinearPath:
    """Fit the features and the regression to all subjects, and the regression again without the validation ones."""
    features, table = PathFeatures.fit(tokenizer, tokens)
    on_all = _fit_regression(table, target)
    on_training = _fit_regression(table[~is_validation], target[~is_validation])
    design = np.column_stack([table[is_validation], np.ones(is_validation.sum())])
    return LinearPath(features, regression=on_all, correction=design @ (on_training - on_all))


def _fit_regression(table: np.ndarray, target: Target) -> np.ndarray:
    """(Features + 1) × scores: the slopes of a ridge or logistic regression, and last its intercepts."""
    if isinstance(target.kind, Classes):
        class_sizes = np.bincount(target.values)
        if class_sizes.min() < _FEWEST_IN_A_CLASS:
            no_slopes = np.zeros((table.shape[1], target.kind.n_scores))
            return np.vstack([no_slopes, np.log(class_sizes)])
    coefficients = fit_linear(table, target).arrays
    return np.vstack([coefficients["slopes"].T, coefficients["intercepts"]])


def _visits_by_variable(tokenizer: Tokenizer, tokens: Tokens) -> list[_Visits]:
    """Each variable's visit tokens, with their times on [0, 1]."""
    # The slots of the covariates and the outcome come out as variables beyond the last.
    variable_of_token, point = np.divmod(tokens.slot, len(tokenizer.grid))
    times = tokenizer.slot_times[point]
    values = tokens.value.astype(float)
    visits = []
    for variable in range(tokenizer.n_variables):
        chosen = variable_of_token == variable
        visits.append(_Visits(tokens.subject[chosen], times[chosen], values[chosen]))
    return visits


def _fit_curve_model(visits: _Visits) -> CurveModel:
    """The curve model of one variable. One that nobody has is fitted to a single visit without a value."""
    if len(visits.subject) == 0:
        visits = _Visits(subject=np.zeros(1, dtype=np.int64), times=np.zeros(1), values=np.full(1, np.nan))
    return fit_curves(visits.subject, visits.times, visits.values)
