"""From an encoded cohort to IDAT's tokens: one for each observed value, known covariate and outcome.

Besides its subject and its value, a token has two numbers. Both count through the variables, then the covariates,
and last the outcome.

* Its *slot* says where subjects meet in inter-sample attention. There is one for each variable at each grid time
  (the *visit slots*), one for each covariate, and one for the outcome.
* Its *embedding* says which of the network's learned vectors read the value. There is one for each variable, numeric
  covariate and category, one for a hidden outcome, and then one for a shown number or for each shown class.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.grid import binned, make_grid, unit_times
from ...cohort.outcomes import OutcomeKind, Target, TimeToEvent
from ...cohort.ragged import gather, offsets_of, rank_within
from ...cohort.scaling import centre_and_scale, subject_scaling
from ...estimator.schema import Schema
from ...support.archive import Arrays
from ...support.records import from_json

_NAMES_IN_FILES = ("subject", "slot", "kind", "value")
"""What model files call the fields of ``Tokens``, in order."""


@dataclass(frozen=True, eq=False)
class Tokens:
    """Flat arrays with one entry per token, subject after subject. A subject's outcome token comes last."""

    subject: np.ndarray
    slot: np.ndarray
    embedding: np.ndarray
    value: np.ndarray
    """The standardised value. It is 0 for a category, a class or a hidden outcome, whose embedding says everything."""

    @classmethod
    def merged(cls, sets: list["Tokens"]) -> "Tokens":
        """Several sets of tokens as one, in order of subject and then of slot."""
        tokens = cls(
            subject=np.concatenate([tokens.subject for tokens in sets]),
            slot=np.concatenate([tokens.slot for tokens in sets]),
            embedding=np.concatenate([tokens.embedding for tokens in sets]),
            value=np.concatenate([tokens.value for tokens in sets]),
        )
        return tokens.where(np.lexsort((tokens.slot, tokens.subject)))

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where each subject's tokens start, and last where they all end."""
        return offsets_of(np.bincount(self.subject))

    @property
    def n_subjects(self) -> int:
        return len(self.offsets) - 1

    def of_subjects(self, subjects: np.ndarray) -> "Tokens":
        """The tokens of the subjects at these positions, who are numbered afresh from 0 in that order."""
        index, sizes = gather(self.offsets, subjects)
        subject = np.repeat(np.arange(len(sizes)), sizes)
        return Tokens(subject, self.slot[index], self.embedding[index], self.value[index])

    def where(self, keep: np.ndarray) -> "Tokens":
        """The tokens in this mask or at these positions. Subjects keep their numbers."""
        return Tokens(self.subject[keep], self.slot[keep], self.embedding[keep], self.value[keep])

    def to_arrays(self, prefix: str) -> Arrays:
        """The arrays of a model file, whose names start with ``prefix``."""
        arrays = (self.subject, self.slot, self.embedding, self.value)
        return {prefix + name: array for name, array in zip(_NAMES_IN_FILES, arrays, strict=True)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> "Tokens":
        """The tokens that ``to_arrays`` stored."""
        return cls(*(arrays[prefix + name].copy() for name in _NAMES_IN_FILES))


@dataclass(frozen=True, kw_only=True)
class _TokenizerState:
    """What a tokenizer learns from the subjects that a model is fitted to, as a model file holds it."""

    grid: list[float]
    variable_scaling: list[tuple[float, float]]
    """The centre and scale of each variable. The other scalings are such pairs too."""
    covariate_scaling: list[tuple[float, float]]
    categories: list[int | None]
    """The number of categories of each covariate; None for a numeric one."""
    outcome_scaling: tuple[float, float]
    category_shares: list[float] | None = None
    """For each of the covariates' embeddings: its share of the subjects, or 0 if numeric. Older files have None."""


@dataclass(frozen=True, kw_only=True)
class Tokenizer(_TokenizerState):
    """The numbering of slots and embeddings. It turns cohorts into tokens, and alters tokens for training."""

    outcome_kind: OutcomeKind

    @classmethod
    def fit(cls, cohort: Cohort, target: Target, schema: Schema, grid_points: int | None) -> "Tokenizer":
        """Learn the scalings, and a grid of at most ``grid_points`` times. None leaves that number to ``make_grid``."""
        categories = [None if levels is None else len(levels) for levels in schema.covariates.values()]
        category_shares: list[float] = []
        for name, n_embeddings in zip(schema.covariates, _embeddings_per_covariate(categories), strict=True):
            no_shares = [0.0] * n_embeddings
            category_shares += schema.category_shares.get(name) or no_shares
        return cls(
            grid=make_grid(cohort, grid_points).tolist(),
            variable_scaling=[centre_and_scale(values) for values in cohort.values.T],
            covariate_scaling=[subject_scaling(cells) for cells in cohort.covariates.values()],
            categories=categories,
            outcome_scaling=target.scaling,
            category_shares=category_shares,
            outcome_kind=target.kind,
        )

    def to_state(self) -> dict[str, Any]:
        """The tokenizer as a model file holds it. There, the kind of outcome is ``n_classes``: 0 for any other."""
        state = {field.name: getattr(self, field.name) for field in fields(_TokenizerState)}
        n_classes = self.outcome_kind.pick(regression=0, classification=self.outcome_kind.n_scores, survival=0)
        return state | {"n_classes": n_classes}

    @classmethod
    def from_state(cls, state: dict[str, Any], outcome_kind: OutcomeKind) -> "Tokenizer":
        """The tokenizer that ``to_state`` stored, in a file for this kind of outcome."""
        learned = {name: value for name, value in state.items() if name != "n_classes"}
        checked = from_json(_TokenizerState, learned)
        return cls(**vars(checked), outcome_kind=outcome_kind)

    # Slots

    @property
    def n_variables(self) -> int:
        return len(self.variable_scaling)

    @property
    def visit_slots(self) -> int:
        """The number of visit slots. Each is numbered variable × len(grid) + grid point."""
        return self.n_variables * len(self.grid)

    @property
    def outcome_slot(self) -> int:
        return self.visit_slots + len(self.categories)

    @property
    def n_slots(self) -> int:
        return self.outcome_slot + 1

    @cached_property
    def slot_times(self) -> np.ndarray:
        """The time of each visit slot, on [0, 1]."""
        return np.tile(unit_times(np.array(self.grid)), self.n_variables)

    # Embeddings

    @cached_property
    def _first_embeddings(self) -> np.ndarray:
        """Each covariate's first embedding, and last that of a hidden outcome."""
        return self.n_variables + offsets_of(np.array(_embeddings_per_covariate(self.categories)))

    @cached_property
    def covariate_of_embedding(self) -> np.ndarray:
        """For each of the covariates' embeddings, the covariate that it belongs to."""
        return np.repeat(np.arange(len(self.categories)), np.diff(self._first_embeddings))

    @cached_property
    def embedding_is_category(self) -> np.ndarray:
        """For each of the covariates' embeddings, whether it stands for a category."""
        has_categories = np.array([count is not None for count in self.categories], dtype=bool)
        return has_categories[self.covariate_of_embedding]

    @property
    def _hidden_outcome_embedding(self) -> int:
        return int(self._first_embeddings[-1])

    @property
    def n_embeddings(self) -> int:
        return self._hidden_outcome_embedding + 1 + self.outcome_kind.n_scores

    # From a cohort to tokens

    def tokenize(self, cohort: Cohort) -> Tokens:
        """The cohort's tokens. Values that share a grid point are averaged, and every outcome is hidden."""
        on_grid = binned(cohort, np.array(self.grid))
        sets = [self._visit_tokens(on_grid, variable) for variable in range(self.n_variables)]
        sets += [self._covariate_tokens(cells, number) for number, cells in enumerate(on_grid.covariates.values())]
        sets.append(self._hidden_outcome_tokens(len(cohort)))
        tokens = Tokens.merged(sets)
        known = tokens.where(~np.isnan(tokens.value))
        with np.errstate(over="ignore"):  # the prediction is then not finite, and refused
            return replace(known, value=known.value.astype(np.float32))

    def _visit_tokens(self, on_grid: Cohort, variable: int) -> Tokens:
        """A token of one variable for every visit. Its value is NaN where the variable was not measured."""
        centre, scale = self.variable_scaling[variable]
        point = np.searchsorted(self.grid, on_grid.times)
        return Tokens(
            subject=on_grid.subject_of_visit,
            slot=variable * len(self.grid) + point,
            embedding=np.full(len(point), variable),
            value=(on_grid.values[:, variable] - centre) / scale,
        )

    def _covariate_tokens(self, cells: np.ndarray, covariate: int) -> Tokens:
        """A token of one covariate for every subject. Its value is NaN where the covariate is unknown."""
        n = len(cells)
        centre, scale = self.covariate_scaling[covariate]
        embedding = np.full(n, self._first_embeddings[covariate])
        if self.categories[covariate] is None:
            value = (cells - centre) / scale
        else:  # the cells are the categories' codes
            embedding += np.nan_to_num(cells).astype(np.int64)
            value = np.where(np.isnan(cells), np.nan, 0.0)
        return Tokens(np.arange(n), np.full(n, self.visit_slots + covariate), embedding, value)

    def _hidden_outcome_tokens(self, n: int) -> Tokens:
        return Tokens(
            subject=np.arange(n),
            slot=np.full(n, self.outcome_slot),
            embedding=np.full(n, self._hidden_outcome_embedding),
            value=np.zeros(n),
        )

    # From tokens to other tokens

    def hide_inputs(self, tokens: Tokens, rate: float, rng: np.random.Generator) -> Tokens:
        """Drop each visit and covariate token at this rate, leaving every subject a visit."""
        draw = rng.random(len(tokens.slot))
        # The visit with a subject's highest draw is always kept. It ranks first, and the other tokens last.
        rank = rank_within(tokens.subject, np.where(tokens.slot < self.visit_slots, -draw, 1))
        is_outcome = tokens.slot == self.outcome_slot
        return tokens.where((draw >= rate) | (rank == 0) | is_outcome)

    def show_outcomes(self, tokens: Tokens, outcome: np.ndarray, shown: np.ndarray) -> Tokens:
        """Put the standardised outcome into the outcome token of the subjects in the mask ``shown``."""
        outcome_tokens = tokens.offsets[1:][shown] - 1
        # A number is the value of one embedding. Each class has an embedding of its own, and no value.
        # A time to an event is shown as a number too: the event, 1 or 0, less the exposure.
        values = outcome[shown]
        if isinstance(self.outcome_kind, TimeToEvent):
            log_exposure, has_event = values.T
            values = has_event - np.exp(log_exposure)
        shown_embedding = self.outcome_kind.pick(regression=0, classification=values, survival=0)
        shown_value = self.outcome_kind.pick(regression=values, classification=0, survival=values)
        embedding = tokens.embedding.copy()
        embedding[outcome_tokens] += 1 + shown_embedding  # they follow the hidden outcome's
        value = tokens.value.copy()
        value[outcome_tokens] = shown_value
        return replace(tokens, embedding=embedding, value=value)

    def zero_fill(self, tokens: Tokens) -> Tokens:
        """The form in the IDAT paper's appendix: a token at every grid point, with value 0 where unobserved."""
        is_visit = tokens.slot < self.visit_slots
        table = np.zeros((tokens.n_subjects, self.visit_slots), dtype=np.float32)
        table[tokens.subject[is_visit], tokens.slot[is_visit]] = tokens.value[is_visit]
        subject, slot = np.divmod(np.arange(table.size), self.visit_slots)
        visits = Tokens(subject, slot, embedding=slot // len(self.grid), value=table.ravel())
        return Tokens.merged([visits, tokens.where(~is_visit)])


def _embeddings_per_covariate(categories: list[int | None]) -> list[int]:
    """How many embeddings each covariate has: one for each of its categories, or one if it is numeric."""
    return [count or 1 for count in categories]
