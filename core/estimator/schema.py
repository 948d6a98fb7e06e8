"""The schema: what a fitted model remembers of its training data's columns, and how new data are matched to them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy

from ..cohort.cohort import Cohort
from ..cohort.grid import time_span
from ..cohort.labels import YES_OR_NO, holds_labels
from ..cohort.outcomes import Target
from ..cohort.recipe import Recipe
from ..cohort.scaling import ENOUGH_SUBJECTS
from ..support import limits
from ..support.errors import IDATLabError
from ..support.text import listing, match_name, number_label, quote
from .safeguards import Ranges, Safeguards, numeric_inputs

BLANK = ""
"""The category of subjects whose cell is blank, where training had enough of them to learn what that means."""
_MANY_BLANKS = 50
"""The number of blank cells from which blank is always a category.

Fewer blanks are a category only if their outcomes differ significantly, since a chance difference would become a bias.
"""
_BLANKS_SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class Schema:
    """The training data's names, categories and ranges. A file from version 0.1 lacks the fields with defaults."""

    variables: list[str]
    covariates: dict[str, list[str] | None]
    """The categories of each covariate; None for a numeric one."""
    time_range: list[float]
    """The first and the last time that was not wild."""
    outcome_name: str
    recipe: Recipe
    value_ranges: Ranges
    """The least and greatest value of each measured variable and numeric covariate."""
    category_shares: dict[str, list[float]] = field(default_factory=dict)
    """For each categorical covariate that is used, its categories' shares of the training subjects."""
    outcome_range: list[float] | None = None
    """The least and greatest outcome that was not wild, if the outcome is numeric."""
    safeguards: Safeguards | None = None

    @classmethod
    def of(cls, cohort: Cohort, target: Target) -> "Schema":
        """The schema of the training subjects, whose outcomes are ``target``."""
        safeguards = Safeguards.of(cohort)

        covariates: dict[str, list[str] | None] = dict.fromkeys(cohort.covariates)
        category_shares = {}
        categorical = tuple(name for name, cells in cohort.covariates.items() if holds_labels(cells))
        for name in categorical:
            rare = safeguards.rare_categories.get(name, [])
            shares = _shares_of_categories(name, cohort.covariates[name], rare, target.kind.as_numbers(target.values))
            covariates[name] = list(shares)
            if name not in safeguards.scarce:
                category_shares[name] = list(shares.values())

        # A new file's categories must be read as labels even if those in it happen to be all numbers.
        columns = replace(cohort.recipe.columns, categorical=categorical)
        outcome_range = target.kind.ordinary_range(target.values)
        return cls(
            variables=list(cohort.variables),
            covariates=covariates,
            time_range=list(time_span(cohort)),
            outcome_name=cohort.outcome_name,
            recipe=replace(cohort.recipe, columns=columns),
            value_ranges=_value_ranges(cohort),
            category_shares=category_shares,
            outcome_range=None if outcome_range is None else list(outcome_range),
            safeguards=safeguards,
        )

    @property
    def unused(self) -> list[str]:
        """The variables and covariates that the training subjects had too little of."""
        return self.safeguards.scarce if self.safeguards else []

    @property
    def recipe_for_new_files(self) -> Recipe:
        """The recipe, in which a covariate that had categories stays labels, though they look like dates."""
        columns = self.recipe.columns
        with_labels = [name for name in columns.covariates if self.covariates.get(name) is not None]
        categorical = tuple(dict.fromkeys([*columns.categorical, *with_labels]))
        return replace(self.recipe, columns=replace(columns, categorical=categorical))

    def describe(self) -> str:
        """What the model predicts, and what a new file must hold."""
        columns = self.recipe.columns
        task = self.recipe.task
        names = [*columns.required(), *columns.covariates]
        if self.recipe.conventions.joined_column:
            names.append(self.recipe.conventions.joined_column)
        if task.only:
            column, _value = task.only
            names.append(column)

        predicted = f"the risk of {self.outcome_name}" if task.rule == "event" else self.outcome_name
        sentence = f"This model predicts {predicted} from the columns {listing(names, 30)}"
        if not names:
            sentence = f"This model predicts {predicted} from one row a subject"
        if self.recipe.conventions.names_from:
            sentence += f", with the variables named in {quote(self.recipe.conventions.names_from)}"
        if columns.wide:
            sentence += f" and headers that join {listing(columns.values)} with a time"
        if task.window or task.log_inputs or task.time_conversion:
            sentence += ", as in the original file: it applies its own window and transforms"
        return f"{sentence}."

    def blank_subject(self) -> Cohort:
        """A made-up subject with the model's columns: one visit with zeros, and no covariate known."""
        return Cohort(
            ids=np.array([""], dtype=object),
            times=np.array(self.time_range[:1]),
            values=np.zeros((1, len(self.variables))),
            offsets=np.array([0, 1]),
            variables=tuple(self.variables),
            covariates={name: np.array([np.nan]) for name in self.covariates},
        )

    def without_wild_outcomes(self, target: Target) -> Target:
        """The training outcomes, with each wild one replaced by the nearest that is ordinary."""
        if self.outcome_range is None:
            return target
        low, high = self.outcome_range
        return replace(target, values=target.values.clip(low, high))

    # Matching new data

    def encode(self, cohort: Cohort) -> Cohort:
        """The inputs as a method is given them: ``matched``, and then through the safeguards."""
        matched = self.matched(cohort)
        if self.safeguards is None:
            return matched
        return self.safeguards.apply(matched, self.value_ranges)

    def matched(self, cohort: Cohort) -> Cohort:
        """The model's inputs alone, in training order, with categories as codes, and NaN for what is unknown."""
        positions = []
        for name in self.variables:
            found = match_name(name, cohort.variables)
            if found is None:
                raise self.lacks_variables(cohort)
            positions.append(cohort.variables.index(found))
        return Cohort(
            ids=cohort.ids,
            times=cohort.times,
            values=cohort.values[:, positions],
            offsets=cohort.offsets,
            variables=tuple(self.variables),
            covariates={name: self.covariate_as_numbers(name, cohort) for name in self.covariates},
        )

    def covariate_table(self, encoded: Cohort) -> np.ndarray:
        """Subjects × columns: each covariate's value or its categories' indicators, and whether it is missing."""
        columns = [np.empty((len(encoded), 0))]
        for name, categories in self.covariates.items():
            values = encoded.covariates[name][:, None]
            if categories is None:
                columns.append(values)
            else:
                columns.append(values == np.arange(len(categories)))
            columns.append(np.isnan(values))
        return np.concatenate(columns, axis=1, dtype=float)

    def covariate_as_numbers(self, name: str, cohort: Cohort) -> np.ndarray:
        """A covariate's values, or the codes of its categories. NaN marks one that is unknown."""
        cells = covariate_cells(name, cohort)
        if cells is None:  # unlike a blank cell, a column that the file lacks says nothing of its subjects
            return np.full(len(cohort), np.nan)
        categories = self.covariates[name]
        if categories is not None:
            return self._codes(cells, categories)
        if holds_labels(cells):
            cells = np.array([YES_OR_NO.get(str(cell).casefold(), cell) for cell in cells], dtype=object)
        try:
            return cells.astype(float)
        except ValueError:
            raise IDATLabError(
                f"Covariate {quote(name)} was numeric in training, but here it holds text. Write it as numbers."
            ) from None

    def _codes(self, cells: np.ndarray, categories: list[str]) -> np.ndarray:
        """Each cell's position among the training categories, or NaN if it is none of them."""
        labels = [_as_label(cell) for cell in cells]
        keeps_case = self.recipe.conventions.letter_case == "keep"
        category_of_answer = {YES_OR_NO.get(category.casefold()): category for category in categories}
        are_answers = set(category_of_answer) == {True, False} and not keeps_case
        code_of_label = {}
        for label in set(labels):
            category = label if keeps_case else match_name(label, categories)
            if category is None and are_answers:  # one program writes TRUE for another's 1 or Yes
                category = category_of_answer.get(YES_OR_NO.get(label.casefold()))
            code_of_label[label] = categories.index(category) if category in categories else np.nan
        return np.array([code_of_label[label] for label in labels], dtype=float)

    def lacks_variables(self, cohort: Cohort) -> IDATLabError:
        """The refusal of a cohort that does not have all the model's variables."""
        return IDATLabError(
            f"The model was fitted on {listing(self.variables)}, but these data hold "
            f"{listing(cohort.variables)}. Use the same variables, under the same names."
        )


def covariate_cells(name: str, cohort: Cohort) -> np.ndarray | None:
    """The cohort's covariate of this name, in any letter case, or None if it has none."""
    found = match_name(name, cohort.covariates)
    return None if found is None else cohort.covariates[found]


def _as_label(cell: Any) -> str:
    if pd.isna(cell):
        return BLANK
    if isinstance(cell, float):
        return number_label(cell)
    return cell


def _value_ranges(cohort: Cohort) -> Ranges:
    ranges = {}
    for name, values in numeric_inputs(cohort).items():
        if not np.isnan(values).all():
            ranges[name] = [float(np.nanmin(values)), float(np.nanmax(values))]
    return ranges


def _shares_of_categories(name: str, cells: np.ndarray, rare: list[str], outcome: np.ndarray) -> dict[str, float]:
    """Each category's share of the subjects, in order of category, and without the ``rare`` ones."""
    is_blank = pd.isna(cells)
    categories, sizes = np.unique(cells[~is_blank], return_counts=True)
    remedy = "Merge rare categories, or leave that covariate out."
    limits.check_size(len(categories), limits.CATEGORIES, f"categories of {quote(name)}", remedy)

    members = dict(zip(categories, sizes.tolist(), strict=True))
    for category in rare:
        del members[category]
    if _blanks_are_a_category(is_blank, outcome):
        members[BLANK] = int(is_blank.sum())
    total = sum(members.values())
    return {category: size / total for category, size in members.items()}


def _blanks_are_a_category(is_blank: np.ndarray, outcome: np.ndarray) -> bool:
    """Whether the subjects with a blank cell are many, or are enough and differ from the rest in their outcomes."""
    if is_blank.sum() >= _MANY_BLANKS:
        return True
    if is_blank.sum() < ENOUGH_SUBJECTS or is_blank.all():
        return False
    test = scipy.stats.mannwhitneyu(outcome[is_blank], outcome[~is_blank])
    return bool(test.pvalue < _BLANKS_SIGNIFICANCE)
