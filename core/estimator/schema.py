"""What a fitted model remembers of its training data's columns, and how new data are matched to them."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import stats

from ..cohort.cohort import Cohort
from ..cohort.grid import time_span
from ..cohort.outcomes import Target
from ..cohort.recipe import Recipe
from ..cohort.scaling import ENOUGH_SUBJECTS
from ..cohort.wild import is_far_from, is_outside
from ..support import limits
from ..support.errors import Doubt, IDATLabError
from ..support.text import count, listing, number_label, quote, range_label
from .safeguards import Safeguards, numeric_inputs, owners

BLANK = ""
"""The category of subjects whose cell is blank, where training had enough of them to learn what that means."""
_MANY_BLANKS = 50
"""So many are a category in any case. Fewer must show it in their outcomes, or their chance mix becomes a bias."""
_FAR = 0.25
"""A prediction is far outside the training outcomes once it passes them by this share of their range."""


@dataclass(frozen=True)
class Schema:
    """A file that version 0.1 saved lacks the fields that have defaults, and predicts without them."""

    variables: list[str]
    covariates: dict[str, list[str] | None]
    """The categories of each covariate; None for a numeric one."""
    time_range: list[float]
    outcome_name: str
    recipe: Recipe
    value_ranges: dict[str, list[float]]
    """The least and greatest value of each measured variable and numeric covariate."""
    category_shares: dict[str, list[float]] = field(default_factory=dict)
    """Of the training subjects, for each categorical covariate that is used."""
    outcome_range: list[float] | None = None
    """Of a numeric outcome, without wild values."""
    safeguards: Safeguards | None = None

    @classmethod
    def of(cls, cohort: Cohort, target: Target) -> "Schema":
        """The schema of the training subjects, whose outcomes are ``target``."""
        outcome = target.values
        outcome_range = target.kind.ordinary_range(outcome)
        safeguards = Safeguards.of(cohort)
        shares = {
            name: _shares(name, cells, safeguards.rare_categories.get(name, []), outcome)
            for name, cells in cohort.covariates.items()
            if cells.dtype == object
        }
        # A new file's categories must be read as labels even if those in it happen to be all numbers.
        recipe = replace(cohort.recipe, columns=replace(cohort.recipe.columns, categorical=tuple(shares)))
        measured = {name: values for name, values in numeric_inputs(cohort).items() if not np.isnan(values).all()}
        return cls(
            variables=list(cohort.variables),
            covariates={name: list(shares[name]) if name in shares else None for name in cohort.covariates},
            time_range=list(time_span(cohort)),
            outcome_name=cohort.outcome_name,
            recipe=recipe,
            value_ranges={name: [float(np.nanmin(v)), float(np.nanmax(v))] for name, v in measured.items()},
            category_shares={name: list(own.values()) for name, own in shares.items() if name not in safeguards.scarce},
            outcome_range=None if outcome_range is None else list(outcome_range),
            safeguards=safeguards,
        )

    def describe(self) -> str:
        """What the model predicts, and what a new file must hold."""
        columns, task = self.recipe.columns, self.recipe.task
        names = [*columns.required(), *columns.covariates, *(task.only or ())[:1]]
        sentence = f"This model predicts {self.outcome_name} from the columns {listing(names, 30)}"
        if stack := self.recipe.conventions.names_from:
            sentence += f", with the variables named in {quote(stack)}"
        if columns.wide:
            sentence += f" and headers that join {listing(columns.values)} with a time"
        if task.window or task.log_inputs or task.time_conversion:
            sentence += ", as in the original file: it applies its own window and transforms"
        return f"{sentence}."

    def encode(self, cohort: Cohort) -> Cohort:
        """The inputs as a method is given them: in training order, with categories as codes, and NaN if unknown."""
        coded = self._coded(cohort)
        return coded if self.safeguards is None else self.safeguards.apply(coded, self.value_ranges)

    def lacks_variables(self, cohort: Cohort) -> IDATLabError:
        return IDATLabError(
            f"The model was fitted on {listing(self.variables)}, but these data hold "
            f"{listing(cohort.variables)}. Use the same variables, under the same names."
        )

    def blank_subject(self) -> Cohort:
        """Encoded: one visit with zeros, and no covariate known."""
        return Cohort(
            ids=np.array([""], dtype=object),
            times=np.array(self.time_range[:1]),
            values=np.zeros((1, len(self.variables))),
            offsets=np.array([0, 1]),
            variables=tuple(self.variables),
            covariates={name: np.array([np.nan]) for name in self.covariates},
        )

    def cautions(self, cohort: Cohort) -> list[str]:
        """Where these subjects differ from what the model has seen."""
        return [
            *self._late_or_early_visits(cohort),
            *self.other_unit_of_time(cohort),
            *self._unusual_values(cohort),
            *self.wild_values(cohort),
            *self._unknown_covariates(cohort),
        ]

    def notes_on_fit(self, cohort: Cohort, target: Target) -> list[str]:
        """What was done to the training subjects' inputs and outcomes."""
        on_inputs = self.safeguards.notes_on_fit(cohort) if self.safeguards else []
        return [*on_inputs, *self._wild_outcomes(target.ids, target.values)]

    def without_wild_outcomes(self, target: Target) -> Target:
        """The training outcomes, with each wild one replaced by the nearest that is ordinary."""
        if self.outcome_range is None:
            return target
        low, high = self.outcome_range
        return replace(target, values=target.values.clip(low, high))

    def _wild_outcomes(self, ids: np.ndarray, outcome: np.ndarray) -> list[str]:
        """A note on the training subjects whose outcomes are fitted as the nearest ordinary one, if there are any."""
        if self.outcome_range is None:
            return []
        low, high = self.outcome_range
        wild = ids[is_outside(outcome, (low, high))]
        if len(wild) == 0:
            return []
        return [
            f"In training, the outcome was wild for {listing(wild, 5)}, and was read as the nearest end of its "
            f"ordinary range, {range_label(low, high)}."
        ]

    def far_outcomes(self, ids: np.ndarray, outcome: np.ndarray) -> list[str]:
        """A note on the test subjects whose outcomes are wild beside the training outcomes, if there are any."""
        far = [] if self.outcome_range is None else ids[is_far_from(outcome, *self.outcome_range)]
        if len(far) == 0:
            return []
        note = Doubt(
            f"The outcome of {count(len(far), 'test subject')} ({listing(far, 5)}) is far from all training outcomes, "
            "and can decide every method's error. If it is a slip, correct it and train again."
        )
        return [note]

    def far_predictions(self, ids: np.ndarray, predictions: np.ndarray) -> list[str]:
        """A note that names the subjects whose predictions lie far outside the training outcomes, if any do."""
        if self.outcome_range is None:
            return []
        low, high = self.outcome_range
        slack = _FAR * (high - low)
        far = ids[(predictions < low - slack) | (predictions > high + slack)]
        if len(far) == 0:
            return []
        note = Doubt(
            f"The prediction for {count(len(far), 'subject')} ({listing(far, 5)}) is far outside the training "
            f"outcomes, which ran from {range_label(low, high)}. Check the inputs, and do not rely on it."
        )
        return [note]

    def other_unit_of_time(self, cohort: Cohort) -> list[str]:
        """A note if the visits are so close together that their times seem to be in a larger unit."""
        start, end = self.time_range
        if cohort.visit_counts.max() == 1 or np.ptp(cohort.times) >= (end - start) / 20:
            return []
        return [
            f"All visits lie from {range_label(cohort.times.min(), cohort.times.max())}, while training times "
            f"ran from {range_label(start, end)}. Check that time is in the training file's unit."
        ]

    def wild_values(self, cohort: Cohort) -> list[str]:
        """A note for each input that has values which the model reads as the nearest ordinary one."""
        if self.safeguards is None:
            return []
        coded, notes = self._coded(cohort), []
        for name, is_wild in self.safeguards.wild_masks(coded, self.value_ranges).items():
            if is_wild.any():
                subjects = listing(coded.ids[np.unique(owners(coded, name)[is_wild])], 5)
                notes.append(f"{quote(name)} is wild for {subjects}, and was {self.safeguards.treatment(name)}.")
        return notes

    def _late_or_early_visits(self, cohort: Cohort) -> list[str]:
        start, end = self.time_range
        subjects = np.unique(cohort.subject_of_visit[is_outside(cohort.times, (start, end))])
        if len(subjects) == 0:
            return []
        return [
            f"Extrapolation: {count(len(subjects), 'subject')} had visits outside the training times, "
            f"{range_label(start, end)}. Trust those predictions less."
        ]

    def _unusual_values(self, cohort: Cohort) -> list[str]:
        inputs, notes = numeric_inputs(self._coded(cohort)), []
        for name, (low, high) in self.value_ranges.items():
            slack = (high - low) / 20
            outside = int(is_outside(inputs[name], (low - slack, high + slack)).sum())
            if outside and name not in self.unused:
                notes.append(
                    f"{quote(name)} has {count(outside, 'value')} outside its training range, "
                    f"{range_label(low, high)}. Check the unit, and trust those predictions less."
                )
        return notes

    def _unknown_covariates(self, cohort: Cohort) -> list[str]:
        notes = []
        for name, levels in self.covariates.items():
            if name in self.unused:
                continue
            cells = self._cells(name, cohort)
            missing, unknown = pd.isna(cells), np.isnan(self._codes(name, cohort))
            if missing.any():
                how = "without it"
                if not unknown[missing].any():
                    how = "like the training subjects for whom it was blank"
                elif name in self.category_shares:
                    how = "as the training subjects' mix of its categories"
                notes.append(
                    f"Covariate {quote(name)} is missing for {count(int(missing.sum()), 'subject')}, predicted {how}."
                )
            if (unseen := unknown & ~missing).any():
                notes.append(
                    f"Covariate {quote(name)} has categories too rare or not seen in training "
                    f"({listing(pd.unique(cells[unseen]), 4)}), which count as unknown."
                )
            if levels and unknown.any() and self.safeguards is None:
                notes.append(
                    f"A model saved by IDAT Lab 0.1 can be biased where {quote(name)} is unknown. Fit it again."
                )
        return notes

    @property
    def unused(self) -> list[str]:
        """The inputs that the training subjects had too little of."""
        return self.safeguards.scarce if self.safeguards else []

    def _coded(self, cohort: Cohort) -> Cohort:
        found = [match_name(name, cohort.variables) for name in self.variables]
        if None in found:
            raise self.lacks_variables(cohort)
        return Cohort(
            ids=cohort.ids,
            times=cohort.times,
            values=cohort.values[:, [cohort.variables.index(name) for name in found]],
            offsets=cohort.offsets,
            variables=tuple(self.variables),
            covariates={name: self._codes(name, cohort) for name in self.covariates},
        )

    def _cells(self, name: str, cohort: Cohort) -> np.ndarray:
        found = match_name(name, tuple(cohort.covariates))
        return np.full(len(cohort), np.nan) if found is None else cohort.covariates[found]

    def _codes(self, name: str, cohort: Cohort) -> np.ndarray:
        cells, levels = self._cells(name, cohort), self.covariates[name]
        if levels is None:
            try:
                return cells.astype(float)
            except ValueError:
                raise IDATLabError(
                    f"Covariate {quote(name)} was numeric in training, but here it holds text. Write it as numbers."
                ) from None
        if match_name(name, tuple(cohort.covariates)) is None:
            return cells  # a column that the file lacks says nothing of its subjects, as a blank cell may
        written = [BLANK if pd.isna(c) else number_label(c) if isinstance(c, float) else c for c in cells]
        any_case = self.recipe.conventions.letter_case != "keep"
        code = {}
        for label in set(written):
            level = match_name(label, tuple(levels)) if any_case else label
            code[label] = levels.index(level) if level in levels else np.nan
        return np.array([code[label] for label in written], dtype=float)


def match_name(name: str, names: tuple[str, ...]) -> str | None:
    """The name itself or, failing that, one that differs only in letter case."""
    return name if name in names else next((n for n in names if n.casefold() == name.casefold()), None)


def _shares(name: str, cells: np.ndarray, rare: list[str], outcome: np.ndarray) -> dict[str, float]:
    """Each category's share of the subjects, in order of category, and without the ``rare`` ones."""
    is_blank = pd.isna(cells)
    levels, members = np.unique(cells[~is_blank], return_counts=True)
    remedy = "Merge rare categories, or leave that covariate out."
    limits.check_size(len(levels), limits.CATEGORIES, f"categories of {quote(name)}", remedy)
    counts = {level: n for level, n in zip(levels, members.tolist(), strict=True) if level not in rare}
    if _blanks_are_a_category(is_blank, outcome):
        counts[BLANK] = int(is_blank.sum())
    total = sum(counts.values())
    return {level: n / total for level, n in counts.items()}


def _blanks_are_a_category(is_blank: np.ndarray, outcome: np.ndarray) -> bool:
    if is_blank.sum() >= _MANY_BLANKS:
        return True
    if is_blank.sum() < ENOUGH_SUBJECTS or is_blank.all():
        return False
    return bool(stats.mannwhitneyu(outcome[is_blank], outcome[~is_blank]).pvalue < 0.01)
