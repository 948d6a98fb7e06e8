"""From a cohort to IDAT's tokens: one for each observed value, known covariate and outcome."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.grid import binned, make_grid, unit_times
from ...cohort.outcomes import Classes, OutcomeKind, Target
from ...cohort.ragged import gather, offsets_of, rank_within
from ...cohort.scaling import centre_and_scale, subject_scaling
from ...estimator.schema import Schema


@dataclass(frozen=True, eq=False)
class Tokens:
    """Flat arrays, subject after subject. A subject's outcome token comes last."""

    subject: np.ndarray
    slot: np.ndarray
    """Where subjects meet in inter-sample attention: a variable at a grid time, a covariate, or the outcome."""
    kind: np.ndarray
    """Which embedding reads the value: a variable, a numeric covariate, a category, or the outcome."""
    value: np.ndarray

    @cached_property
    def offsets(self) -> np.ndarray:
        return offsets_of(np.bincount(self.subject))

    @property
    def n_subjects(self) -> int:
        return len(self.offsets) - 1

    def of_subjects(self, subjects: np.ndarray) -> "Tokens":
        index, sizes = gather(self.offsets, subjects)
        return Tokens(np.repeat(np.arange(len(sizes)), sizes), self.slot[index], self.kind[index], self.value[index])

    def where(self, keep: np.ndarray) -> "Tokens":
        return Tokens(self.subject[keep], self.slot[keep], self.kind[keep], self.value[keep])


@dataclass(frozen=True)
class Tokenizer:
    """The grid and the scaling, learned from the subjects that a model is fitted to."""

    grid: list[float]
    variable_scaling: list[tuple[float, float]]
    covariate_scaling: list[tuple[float, float]]
    categories: list[int | None]
    """How many each covariate has; None for a numeric one."""
    outcome_scaling: tuple[float, float]
    outcome_kind: OutcomeKind
    category_shares: list[float] | None = None
    """For each of the covariates' kinds: its share of the subjects, or 0 if it is numeric. Older files have None."""

    @classmethod
    def fit(cls, cohort: Cohort, target: Target, schema: Schema, grid_points: int | None) -> "Tokenizer":
        shares: list[float] = []
        for name, levels in schema.covariates.items():
            shares += schema.category_shares.get(name) or [0.0] * len(levels or [name])
        return cls(
            grid=make_grid(cohort, grid_points).tolist(),
            variable_scaling=[centre_and_scale(values) for values in cohort.values.T],
            covariate_scaling=[subject_scaling(cells) for cells in cohort.covariates.values()],
            categories=[None if levels is None else len(levels) for levels in schema.covariates.values()],
            outcome_scaling=target.scaling,
            outcome_kind=target.kind,
            category_shares=shares,
        )

    def to_state(self) -> dict[str, Any]:
        """As a model file holds it. There, the kind of outcome is ``n_classes``, which is 0 for numbers."""
        state = asdict(self)
        del state["outcome_kind"]
        n_classes = len(self.outcome_kind.labels) if isinstance(self.outcome_kind, Classes) else 0
        return state | {"n_classes": n_classes}

    @classmethod
    def from_state(cls, state: dict[str, Any], kind: OutcomeKind) -> "Tokenizer":
        stored = {name: value for name, value in state.items() if name != "n_classes"}
        return cls(**stored, outcome_kind=kind)

    @property
    def visit_slots(self) -> int:
        """Slots below this are variable × len(grid) + grid point. Covariates follow, then the outcome."""
        return len(self.variable_scaling) * len(self.grid)

    @property
    def outcome_slot(self) -> int:
        return self.visit_slots + len(self.categories)

    @cached_property
    def _first_kinds(self) -> np.ndarray:
        """Each covariate's first kind, and last the kind of a hidden outcome."""
        return len(self.variable_scaling) + offsets_of(np.array([n or 1 for n in self.categories]))

    @property
    def n_kinds(self) -> int:
        return int(self._first_kinds[-1]) + 1 + self.outcome_kind.n_scores

    @cached_property
    def kind_is_category(self) -> np.ndarray:
        """For each of the covariates' kinds."""
        return np.array([n is not None for n in self.categories for _ in range(n or 1)], dtype=bool)

    @cached_property
    def covariate_of_kind(self) -> np.ndarray:
        """For each of the covariates' kinds, the covariate that it belongs to."""
        return np.repeat(np.arange(len(self.categories)), np.diff(self._first_kinds))

    @cached_property
    def slot_times(self) -> np.ndarray:
        """The time of each visit slot, on [0, 1]."""
        return np.tile(unit_times(np.array(self.grid)), len(self.variable_scaling))

    def tokenize(self, cohort: Cohort) -> Tokens:
        """Values that share a grid point are averaged. Every outcome is hidden."""
        n, points = len(cohort), len(self.grid)
        cohort = binned(cohort, np.array(self.grid))
        subject, point = cohort.subject_of_visit, np.searchsorted(self.grid, cohort.times)
        parts = []
        for v, (centre, scale) in enumerate(self.variable_scaling):
            parts.append((subject, v * points + point, np.full(len(point), v), (cohort.values[:, v] - centre) / scale))
        for c, column in enumerate(cohort.covariates.values()):
            kind, (centre, scale) = np.full(n, self._first_kinds[c]), self.covariate_scaling[c]
            if self.categories[c] is None:
                value = (column - centre) / scale
            else:
                kind, value = kind + np.nan_to_num(column).astype(np.int64), 0 * column
            parts.append((np.arange(n), np.full(n, self.visit_slots + c), kind, value))
        parts.append((np.arange(n), np.full(n, self.outcome_slot), np.full(n, self._first_kinds[-1]), np.zeros(n)))
        subject, slot, kind, value = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        with np.errstate(over="ignore"):  # the prediction is then not finite, and refused
            tokens = Tokens(subject, slot, kind, value.astype(np.float32))
        order = np.lexsort((slot, subject))
        return tokens.where(order[~np.isnan(value[order])])

    def hide_inputs(self, tokens: Tokens, rate: float, rng: np.random.Generator) -> Tokens:
        """Drop each visit and covariate token at this rate, leaving every subject a visit."""
        luck = rng.random(len(tokens.slot))
        luckiest_visit = rank_within(tokens.subject, np.where(tokens.slot < self.visit_slots, -luck, 1)) == 0
        return tokens.where((luck >= rate) | luckiest_visit | (tokens.slot == self.outcome_slot))

    def show_outcomes(self, tokens: Tokens, outcome: np.ndarray, shown: np.ndarray) -> Tokens:
        """Put the scaled outcome into the outcome token of the subjects in the mask ``shown``."""
        kind, value, at = tokens.kind.copy(), tokens.value.copy(), tokens.offsets[1:][shown] - 1
        # A number is the value of one embedding. Each class has an embedding of its own, and no value.
        embedding, shown_value = self.outcome_kind.pick(
            regression=(0, outcome[shown]), classification=(outcome[shown], 0)
        )
        kind[at] += 1 + embedding
        value[at] = shown_value
        return replace(tokens, kind=kind, value=value)

    def zero_fill(self, tokens: Tokens) -> Tokens:
        """The appendix's form: a token at every grid point, with value 0 where nothing was observed."""
        n, is_visit = tokens.n_subjects, tokens.slot < self.visit_slots
        value = np.zeros((n, self.visit_slots), dtype=np.float32)
        value[tokens.subject[is_visit], tokens.slot[is_visit]] = tokens.value[is_visit]
        subject, slot = np.divmod(np.arange(value.size), self.visit_slots)
        rest = tokens.where(~is_visit)
        filled = Tokens(
            np.r_[subject, rest.subject],
            np.r_[slot, rest.slot],
            np.r_[slot // len(self.grid), rest.kind],
            np.r_[value.ravel(), rest.value],
        )
        return filled.where(np.lexsort((filled.slot, filled.subject)))
