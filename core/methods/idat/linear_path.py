"""The path around the attention: a regression on each variable's curve scores and residuals, and on the covariates.

A few hundred subjects cannot teach attention to weigh visits by their spacing and noise. A curve model learns that
from the visits alone, and summarises a subject's visits in a few *curve scores*: the expected weights of the curves'
principal components. Beside them stand the subject's mean and last residual from the mean curve, as in the method
``mixed``. The network starts from the regression, so attention is left with what that misses.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.grid import binned, unit_times
from ...cohort.outcomes import Classes, HeldOut, Target
from ...cohort.scaling import subject_scaling
from ...features.curve_features import (
    BY_VARIANCE,
    CurveScores,
    choose_scores,
    joint_sd,
    residual_summaries,
    scores_from_arrays,
    scores_to_arrays,
)
from ...features.curve_model import CurveModel, fit_curves
from ...features.linear_head import fit_linear_by_evidence
from ...support.archive import Arrays
from .tokens import Tokenizer, Tokens

_CLEAR_GAIN = 1.5
"""The gain on validation subjects, in standard errors, from which all that the network adds is kept."""
_LEAST_SHARE = 0.25
"""The share that is always kept. A few validation subjects can miss a real gain, and a small share costs little."""
_FEWEST_IN_A_CLASS = 2
"""The fewest subjects per class with which cross-validation can choose a penalty."""


class _Visits(NamedTuple):
    """One variable's visits, as a curve model takes them to score their subjects."""

    subject: np.ndarray
    times: np.ndarray
    values: np.ndarray
    n_subjects: int


@dataclass(frozen=True, eq=False)
class PathFeatures:
    """The linear path's features: all variables' scores, their residuals, and the covariates. Call it on tokens."""

    tokenizer: Tokenizer
    curves: list[CurveScores]
    scales: np.ndarray
    """One scale per variable, so that its scores keep their relative sizes and their variances sum to 1."""
    residual_scales: np.ndarray
    """The scales of each variable's mean and last residual. It is empty for a model of release 1, which has none."""

    @classmethod
    def fit(cls, tokenizer: Tokenizer, tokens: Tokens, curves: list[CurveScores]) -> tuple["PathFeatures", np.ndarray]:
        """Fit the scales. Also returns these subjects' table of subjects × features."""
        visits_by_variable = _visits_by_variable(tokenizer, tokens)
        scores = _scores(curves, visits_by_variable)
        residuals = _residuals(curves, visits_by_variable)
        scales = np.array([joint_sd(of_variable) for of_variable in scores])
        residual_scales = np.array([subject_scaling(column)[1] for column in residuals.T])
        features = cls(tokenizer, curves, scales, residual_scales)
        return features, features._table(scores, residuals, tokens)

    def __len__(self) -> int:
        n_scores = sum(len(scores) for scores in self.curves)
        return n_scores + len(self.residual_scales) + len(self.tokenizer.covariate_of_embedding)

    def __call__(self, tokens: Tokens) -> np.ndarray:
        """Subjects × features. Whatever is missing or hidden takes its mean."""
        visits_by_variable = _visits_by_variable(self.tokenizer, tokens)
        residuals = np.empty((tokens.n_subjects, 0))
        if len(self.residual_scales) > 0:
            residuals = _residuals(self.curves, visits_by_variable)
        return self._table(_scores(self.curves, visits_by_variable), residuals, tokens)

    def without_inputs(self, table: np.ndarray, remaining: Tokens, is_gone: np.ndarray) -> np.ndarray:
        """The features of ``remaining``, from the same subjects' ``table``, without scoring any curve again.

        Those tokens lack the variables in the mask ``is_gone``, and perhaps some covariates, and no other visit.
        """
        is_gone_column = is_gone.repeat([len(scores) for scores in self.curves])
        if len(self.residual_scales) > 0:
            is_gone_column = np.append(is_gone_column, is_gone.repeat(2))
        of_variables = np.where(is_gone_column, 0.0, table[:, : len(is_gone_column)])
        return np.column_stack([of_variables, self._covariates(remaining)])

    @property
    def residual_columns(self) -> slice:
        n_scores = sum(len(scores) for scores in self.curves)
        return slice(n_scores, n_scores + len(self.residual_scales))

    def without_residuals(self) -> "PathFeatures":
        """The same features, but with zeros in the residuals' columns."""
        return replace(self, residual_scales=np.full_like(self.residual_scales, np.inf))

    def _table(self, scores: list[np.ndarray], residuals: np.ndarray, tokens: Tokens) -> np.ndarray:
        scaled_scores = [of_variable / scale for of_variable, scale in zip(scores, self.scales, strict=True)]
        return np.column_stack([*scaled_scores, residuals / self.residual_scales, self._covariates(tokens)])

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
        scales = {"curves.scales": self.scales, "curves.residual_scales": self.residual_scales}
        return scores_to_arrays(self.curves) | scales

    @classmethod
    def from_arrays(cls, tokenizer: Tokenizer, arrays: Arrays) -> "PathFeatures":
        """The features that ``to_arrays`` stored."""
        curves = scores_from_arrays(arrays, tokenizer.n_variables)
        return cls(tokenizer, curves, arrays["curves.scales"], arrays.get("curves.residual_scales", np.empty(0)))


@dataclass(frozen=True, eq=False)
class LinearPath:
    """A fitted linear path, from which a network's training starts."""

    features: PathFeatures
    regression: np.ndarray
    """(Features + 1) × scores, fitted to all subjects: the slopes, and last the intercepts."""
    correction: np.ndarray
    """Validation subjects × scores. Added to their scores, it gives those of a regression that has not seen them."""
    validation_scores: np.ndarray
    """Validation subjects × scores, from the regression that has not seen them."""
    scores: np.ndarray
    """Subjects × scores, from the regression on all of them."""
    left_out: HeldOut
    """For a numeric outcome, each subject's score from the regression on all the others."""


def fit_path(
    cohort: Cohort, tokenizer: Tokenizer, tokens: Tokens, target: Target, is_validation: np.ndarray, components: str
) -> LinearPath:
    """Fit the features and the regression to all subjects, and the regression again without the validation ones.

    ``tokens`` are the cohort's, and ``components`` is the setting of that name.
    """
    models = _fit_curve_models(cohort, tokenizer)
    if components == BY_VARIANCE:
        curves = [CurveScores.leading(model) for model in models]
    else:
        training = np.flatnonzero(~is_validation)
        curves = _predictive_scores(models, tokenizer, tokens.of_subjects(training), target[training])
    features, table = PathFeatures.fit(tokenizer, tokens, curves)
    return _fit_to_features(features, table, target, is_validation)


def without_residuals(path: LinearPath, tokens: Tokens, target: Target, is_validation: np.ndarray) -> LinearPath:
    """The path fitted again with zeros for the residuals.

    Hiding visits in training leaves a score unbiased, but turns the last residual into that of another visit.
    """
    features = path.features.without_residuals()
    return _fit_to_features(features, features(tokens), target, is_validation)


def _fit_to_features(
    features: PathFeatures, table: np.ndarray, target: Target, is_validation: np.ndarray
) -> LinearPath:
    on_all, left_out = _fit_regression(table, target)
    on_training, _ = _fit_regression(table[~is_validation], target[~is_validation])
    design = np.column_stack([table[is_validation], np.ones(is_validation.sum())])
    correction = design @ (on_training - on_all)
    return LinearPath(features, on_all, correction, design @ on_training, table @ on_all[:-1] + on_all[-1], left_out)


def share_to_keep(gains: np.ndarray) -> float:
    """How much to keep of what the network adds to the regression, given what it lowers each validation loss by.

    Those subjects also chose the epoch, so a gain on them that is small beside its standard error is often luck.
    """
    clear_gain = _CLEAR_GAIN * gains.std() / np.sqrt(len(gains))
    if gains.mean() >= clear_gain:
        return 1.0
    if gains.mean() <= _LEAST_SHARE * clear_gain:
        return _LEAST_SHARE
    return float(gains.mean() / clear_gain)


def _fit_curve_models(cohort: Cohort, tokenizer: Tokenizer) -> list[CurveModel]:
    """Each variable's curve model, in the units of the tokens.

    It is fitted in the data's units, so that where the grid keeps every time, the fit is shared with other methods.
    """
    grid = np.array(tokenizer.grid)
    on_grid = binned(cohort, grid)
    models = []
    for values, (token_centre, token_scale) in zip(on_grid.values.T, tokenizer.variable_scaling, strict=True):
        model = fit_curves(on_grid.subject_of_visit, on_grid.times, values)
        centre, scale = model.scaling
        scaling = np.array([centre - token_centre, scale]) / token_scale
        models.append(replace(model, span=unit_times(model.span, grid), scaling=scaling))
    return models


def _predictive_scores(
    models: list[CurveModel], tokenizer: Tokenizer, tokens: Tokens, target: Target
) -> list[CurveScores]:
    """The scores that help to predict these subjects, beside the path's other features."""
    every = [CurveScores.every(model) for model in models]
    _, table = PathFeatures.fit(tokenizer, tokens, every)
    ends = np.cumsum([len(scores) for scores in every])
    *all_scores, other_features = np.split(table, ends, axis=1)
    return choose_scores(models, all_scores, other_features, target)


def _fit_regression(table: np.ndarray, target: Target) -> tuple[np.ndarray, HeldOut]:
    """The kind's regression as (features + 1) × scores, with the intercepts last, and its held-out outputs."""
    if isinstance(target.kind, Classes):
        class_sizes = np.bincount(target.values)
        if class_sizes.min() < _FEWEST_IN_A_CLASS:
            no_slopes = np.zeros((table.shape[1], target.kind.n_scores))
            return np.vstack([no_slopes, np.log(class_sizes)]), HeldOut.of_nobody(target)
    fit = fit_linear_by_evidence(table, target)
    return np.vstack([fit.arrays["slopes"].T, fit.arrays["intercepts"]]), fit.held_out


def _visits_by_variable(tokenizer: Tokenizer, tokens: Tokens) -> list[_Visits]:
    """Each variable's visit tokens, with their times on [0, 1]."""
    # The slots of the covariates and the outcome come out as variables beyond the last.
    variable_of_token, point = np.divmod(tokens.slot, len(tokenizer.grid))
    times = tokenizer.slot_times[point]
    values = tokens.value.astype(float)
    visits = []
    for variable in range(tokenizer.n_variables):
        chosen = variable_of_token == variable
        visits.append(_Visits(tokens.subject[chosen], times[chosen], values[chosen], tokens.n_subjects))
    return visits


def _scores(curves: list[CurveScores], visits_by_variable: list[_Visits]) -> list[np.ndarray]:
    """Each variable's subjects × scores."""
    return [scores(*visits) for scores, visits in zip(curves, visits_by_variable, strict=True)]


def _residuals(curves: list[CurveScores], visits_by_variable: list[_Visits]) -> np.ndarray:
    """Subjects × (2 · variables): the mean and last residuals, which are 0 for a subject without values."""
    pairs = [
        residual_summaries(scores.model, *visits) for scores, visits in zip(curves, visits_by_variable, strict=True)
    ]
    residuals = np.column_stack(pairs)
    return np.where(np.isnan(residuals), 0.0, residuals)
