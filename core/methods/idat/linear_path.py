"""The path around the attention: each variable's curve scores, the covariates, and a regression on them.

A few hundred subjects cannot teach attention to weigh visits by their spacing and noise. A curve model
learns that from the visits alone, so attention is left with what the regression misses.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...cohort.outcomes import Target
from ...features.curve_model import CurveModel, fit_curves
from ...features.heads import LINEAR
from ...support.archive import Arrays
from .tokens import Tokenizer, Tokens

Visits = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Subjects, times and values."""


@dataclass(frozen=True, eq=False)
class Features:
    tokenizer: Tokenizer
    curves: list[CurveModel]
    scales: np.ndarray
    """One a variable, so that its scores keep their relative sizes and their variances sum to 1."""

    @classmethod
    def fit(cls, tokenizer: Tokenizer, tokens: Tokens) -> tuple["Features", np.ndarray]:
        """With these subjects' own features."""
        unmeasured = (np.zeros(1, dtype=np.int64), np.zeros(1), np.full(1, np.nan))
        curves = [fit_curves(*(own if len(own[0]) else unmeasured)) for own in _visits(tokenizer, tokens)]
        raw = cls(tokenizer, curves, np.ones(len(curves)))
        table, ends = raw(tokens), np.cumsum(raw._sizes)
        scales = np.sqrt([scores.var(axis=0).sum() for scores in np.split(table, ends, axis=1)[:-1]])
        scales[scales < 1e-10] = 1
        table[:, : ends[-1]] /= np.repeat(scales, raw._sizes)
        return replace(raw, scales=scales), table

    @property
    def _sizes(self) -> list[int]:
        return [len(model.components[0]) for model in self.curves]

    def __len__(self) -> int:
        return sum(self._sizes) + len(self.tokenizer.kind_is_category)

    def __call__(self, tokens: Tokens) -> np.ndarray:
        """Subjects × features. Whatever is missing or hidden takes its mean."""
        parts = zip(self.curves, self.scales, _visits(self.tokenizer, tokens), strict=True)
        scores = [model.scores(*visits, tokens.n_subjects) / scale for model, scale, visits in parts]
        return np.concatenate([*scores, self._covariates(tokens)], axis=1)

    def _covariates(self, tokens: Tokens) -> np.ndarray:
        """A column for each numeric covariate, and an indicator for each category, whose mean is its share."""
        tokenizer, n = self.tokenizer, tokens.n_subjects
        known = tokens.where((tokens.slot >= tokenizer.visit_slots) & (tokens.slot < tokenizer.outcome_slot))
        column = known.kind - len(self.curves)
        table = np.zeros((n, len(tokenizer.kind_is_category)))
        table[known.subject, column] = known.value + tokenizer.kind_is_category[column]

        is_known = np.zeros((n, len(tokenizer.categories)), dtype=bool)
        is_known[known.subject, known.slot - tokenizer.visit_slots] = True
        return np.where(is_known[:, tokenizer.covariate_of_kind], table, tokenizer.category_shares or 0.0)

    def to_arrays(self) -> Arrays:
        parts = (model.to_arrays(f"curves.{v}.") for v, model in enumerate(self.curves))
        return {"curves.scales": self.scales} | {name: array for part in parts for name, array in part.items()}

    @classmethod
    def from_arrays(cls, tokenizer: Tokenizer, arrays: Arrays) -> "Features":
        curves = [CurveModel.from_arrays(arrays, f"curves.{v}.") for v in range(len(tokenizer.variable_scaling))]
        return cls(tokenizer, curves, arrays["curves.scales"])


def fit_path(
    tokenizer: Tokenizer, tokens: Tokens, target: Target, held: np.ndarray
) -> tuple[Features, np.ndarray, np.ndarray]:
    """The features, the regression on all subjects, and the correction to the outputs of those in the mask ``held``.

    Corrected, their outputs are those of a regression that has not seen them, as validation needs.
    """
    features, x = Features.fit(tokenizer, tokens)
    whole, without = _regression(x, target), _regression(x[~held], target[~held])
    return features, whole, np.c_[x[held], np.ones(held.sum())] @ (without - whole)


def _regression(x: np.ndarray, target: Target) -> np.ndarray:
    """(Features + 1) × outputs: the slopes of a ridge or logistic regression, and last its intercepts."""
    if target.strata is not None and (members := np.bincount(target.strata)).min() < 2:  # too few to choose a penalty
        return np.r_[np.zeros((x.shape[1], target.kind.n_scores)), np.log(members)[None]]
    state = LINEAR.fit(x, target, 0)[0]
    return np.r_[state["slopes"].T, state["intercepts"][None]]


def _visits(tokenizer: Tokenizer, tokens: Tokens) -> list[Visits]:
    variable, point = np.divmod(tokens.slot, len(tokenizer.grid))
    times, values = tokenizer.slot_times[point], tokens.value.astype(float)
    masks = (variable == v for v in range(len(tokenizer.variable_scaling)))
    return [(tokens.subject[own], times[own], values[own]) for own in masks]
