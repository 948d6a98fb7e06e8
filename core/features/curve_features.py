"""The features that a curve model gives a subject, and the choice of how many components they include.

The *leading* components explain 99% of the curves' variance, and the rest are *minor*. Where subjects differ far more
in level than in shape, as spectra do, the minor ones can hold most of what predicts the outcome.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..cohort.outcomes import Target
from ..cohort.ragged import group_last, group_mean
from ..support.archive import Arrays
from .curve_model import VARIANCE_KEPT, CurveModel
from .head import MOST_TUNING_SUBJECTS
from .linear_head import ridge_by_leave_one_out

BY_PREDICTION = "predictive"
BY_VARIANCE = "99%"
COMPONENT_RULES = (BY_PREDICTION, BY_VARIANCE)
"""The values of the setting ``components``."""

_SHARES_TRIED = (VARIANCE_KEPT, 0.999, 0.9999, 0.99999, 0.999999, 1.0)
"""The shares of the curves' variance among which prediction error chooses. Each sets every variable's components."""
_LEAST_RELATIVE_SD = 0.1
"""A minor score is magnified to this share of the scores' joint sd, or a head's penalty would hide it."""
_NEGLIGIBLE_SD = 1e-10


@dataclass(frozen=True, eq=False)
class CurveScores:
    """One variable's curve model, and those of its scores that a method uses. Call it on visits."""

    model: CurveModel
    weights: np.ndarray
    """The factor by which each score is multiplied. There is one for each component that is used, largest first."""

    @classmethod
    def leading(cls, model: CurveModel) -> "CurveScores":
        """The leading scores, as they are."""
        return cls(model, np.ones(len(model.components.shares)))

    @classmethod
    def every(cls, model: CurveModel) -> "CurveScores":
        """All the scores, as they are."""
        return cls(model, np.ones(len(model.all_components.shares)))

    def __len__(self) -> int:
        return len(self.weights)

    def __call__(self, subject: np.ndarray, times: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
        """Subjects × scores, from the arguments of ``CurveModel.scores``."""
        return self.weights * self.model.scores(subject, times, values, n, n_components=len(self))


def scores_to_arrays(by_variable: Sequence[CurveScores]) -> Arrays:
    """Every variable's curve model and weights, as the arrays of a model file."""
    arrays: Arrays = {}
    for variable, scores in enumerate(by_variable):
        arrays |= scores.model.to_arrays(f"curves.{variable}.")
        arrays[f"curves.{variable}.weights"] = scores.weights
    return arrays


def scores_from_arrays(arrays: Arrays, n_variables: int) -> list[CurveScores]:
    """What ``scores_to_arrays`` stored. A file of release 1 has no weights, and uses the leading scores."""
    by_variable = []
    for variable in range(n_variables):
        model = CurveModel.from_arrays(arrays, f"curves.{variable}.")
        weights = arrays.get(f"curves.{variable}.weights")
        by_variable.append(CurveScores.leading(model) if weights is None else CurveScores(model, weights))
    return by_variable


def residual_summaries(
    model: CurveModel, subject: np.ndarray, times: np.ndarray, values: np.ndarray, n: int
) -> np.ndarray:
    """Subjects × 2: each subject's mean and last residual from the mean curve, or NaN if it has no value.

    The scores treat a visit's own departure from a smooth curve as noise. These keep it, since it often persists.
    Each subject's visits must be in order of time.
    """
    residuals = model.residuals(times, values)
    return np.column_stack([group_mean(subject, residuals, n), group_last(subject, residuals, n)])


def choose_scores(
    models: Sequence[CurveModel], all_scores: Sequence[np.ndarray], other_inputs: np.ndarray, target: Target
) -> list[CurveScores]:
    """Each variable's leading scores, and as many minor ones as clearly lower the error of a ridge regression.

    ``all_scores`` has each model's subjects × scores, and ``other_inputs`` the standardised columns that stand beside
    them. The fewest components are kept whose leave-one-out error is within a standard error of the least.
    """
    tuning = np.random.default_rng(0).permutation(len(target))[:MOST_TUNING_SUBJECTS]
    outcomes = target.kind.perfect_outputs(target.values[tuning])  # numbers, indicators or pseudo-values
    magnified = [_with_minor_magnified(model, scores) for model, scores in zip(models, all_scores, strict=True)]
    tables = [_relative(scores * used.weights)[tuning] for scores, used in zip(all_scores, magnified, strict=True)]

    def squared_errors(counts: tuple[int, ...]) -> np.ndarray:
        kept = [table[:, :count] for table, count in zip(tables, counts, strict=True)]
        _, errors = ridge_by_leave_one_out(np.column_stack([*kept, other_inputs[tuning]]), outcomes)
        return np.sum(errors.reshape(len(tuning), -1) ** 2, axis=1)

    # A candidate has a number of components for each variable.
    candidates = sorted({tuple(_n_explaining(model, share) for model in models) for share in _SHARES_TRIED})
    chosen = candidates[0]
    if len(candidates) > 1:
        chosen = candidates[_first_as_good_as_best([squared_errors(counts) for counts in candidates])]
    return [replace(used, weights=used.weights[:count]) for used, count in zip(magnified, chosen, strict=True)]


def joint_sd(scores: np.ndarray) -> float:
    """The root of the summed variances of subjects × scores, or 1 if they are constant."""
    sd = float(np.sqrt(scores.var(axis=0).sum()))
    return sd if sd > _NEGLIGIBLE_SD else 1.0


def _relative(scores: np.ndarray) -> np.ndarray:
    return scores / joint_sd(scores)


def _with_minor_magnified(model: CurveModel, scores: np.ndarray) -> CurveScores:
    """All of a model's scores, weighted so that no minor one is too small for a head to use."""
    relative_sds = _relative(scores).std(axis=0)
    is_minor = np.arange(scores.shape[1]) >= len(model.components.shares)
    is_magnified = is_minor & (relative_sds > _NEGLIGIBLE_SD) & (relative_sds < _LEAST_RELATIVE_SD)
    weights = np.ones(scores.shape[1])
    weights[is_magnified] = _LEAST_RELATIVE_SD / relative_sds[is_magnified]
    return CurveScores(model, weights)


def _n_explaining(model: CurveModel, share: float) -> int:
    """The fewest components that explain this share of the curves' variance, or all if those explain less."""
    shares = model.all_components.shares
    return min(1 + int(np.searchsorted(np.cumsum(shares), share)), len(shares))


def _first_as_good_as_best(losses: list[np.ndarray]) -> int:
    """The position of the first candidate whose subjects' losses exceed the best's by at most a standard error."""
    excess = np.array(losses) - min(losses, key=np.mean)  # candidates × subjects
    standard_errors = excess.std(axis=1) / np.sqrt(excess.shape[1])
    return int(np.argmax(excess.mean(axis=1) <= standard_errors))
