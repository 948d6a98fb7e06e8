"""What a fitted model remembers of its training data's columns, and how new data are matched to them."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .. import limits
from ..data.cohort import Cohort
from ..data.recipe import Recipe
from ..errors import IDATLabError
from ..shapes import checked
from ..text import count, listing, number_label, quote


@dataclass(frozen=True)
class Schema:
    variables: list[str]
    covariates: dict[str, list[str] | None]
    """The categories of each covariate; None for a numeric one."""
    time_range: list[float]
    outcome_name: str
    recipe: Recipe
    value_ranges: dict[str, list[float]]
    """The least and greatest value of each measured variable and numeric covariate."""

    @classmethod
    def of(cls, cohort: Cohort) -> "Schema":
        covariates: dict[str, list[str] | None] = {}
        for name, column in cohort.covariates.items():
            covariates[name] = None
            if column.dtype == object:
                covariates[name] = levels = sorted(set(column[~pd.isna(column)]))
                remedy = "Merge rare categories, or leave that covariate out."
                limits.check_size(len(levels), limits.CATEGORIES, f"categories of {quote(name)}", remedy)
        # A new file's categories must be read as labels even if those in it happen to be all numbers.
        labelled = tuple(name for name, levels in covariates.items() if levels is not None)
        recipe = replace(cohort.recipe, columns=replace(cohort.recipe.columns, categorical=labelled))
        span = [float(cohort.times.min()), float(cohort.times.max())]
        numeric = dict(zip(cohort.variables, cohort.values.T, strict=True))
        numeric |= {name: cohort.covariates[name] for name, levels in covariates.items() if levels is None}
        ranges = {name: [float(np.nanmin(v)), float(np.nanmax(v))] for name, v in numeric.items() if (v == v).any()}
        return cls(list(cohort.variables), covariates, span, cohort.outcome_name, recipe, ranges)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Schema":
        return checked(cls, {**content, "recipe": Recipe.from_json(content["recipe"])})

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
        """The inputs alone, in training order, with covariates as numbers or category codes; NaN if unknown."""
        found = [_match(name, cohort.variables) for name in self.variables]
        if None in found:
            raise IDATLabError(
                f"The model was fitted on {listing(self.variables)}, but these data hold "
                f"{listing(cohort.variables)}. Use the same variables, under the same names."
            )
        return Cohort(
            ids=cohort.ids,
            times=cohort.times,
            values=cohort.values[:, [cohort.variables.index(name) for name in found]],
            offsets=cohort.offsets,
            variables=tuple(self.variables),
            covariates={name: self._codes(name, cohort) for name in self.covariates},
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
        notes = []
        start, end = self.time_range
        if (outside := (cohort.times < start) | (cohort.times > end)).any():
            notes.append(
                f"Extrapolation: {count(len(np.unique(cohort.subject_of_visit[outside])), 'subject')} had visits "
                f"outside the training times, {start:g} to {end:g}. Trust those predictions less."
            )
        if cohort.visit_counts.max() > 1 and np.ptp(cohort.times) < (end - start) / 20:
            notes.append(
                f"All visits lie between {cohort.times.min():.3g} and {cohort.times.max():.3g}, while training times "
                f"ran from {start:.3g} to {end:.3g}. Check that time is in the training file's unit."
            )
        notes += self._unusual_values(self.encode(cohort))
        for name in self.covariates:
            cells = self._cells(name, cohort)
            missing = pd.isna(cells)
            if missing.any():
                notes.append(
                    f"Covariate {quote(name)} is missing for {count(int(missing.sum()), 'subject')}, "
                    "predicted without it."
                )
            if (unseen := np.isnan(self._codes(name, cohort)) & ~missing).any():
                notes.append(
                    f"Covariate {quote(name)} has categories not seen in training "
                    f"({listing(pd.unique(cells[unseen]), 4)}), which count as missing."
                )
        return notes

    def _unusual_values(self, encoded: Cohort) -> list[str]:
        notes, columns = [], dict(zip(encoded.variables, encoded.values.T, strict=True)) | encoded.covariates
        for name, (low, high) in self.value_ranges.items():
            slack = (high - low) / 20
            if outside := int(np.sum((columns[name] < low - slack) | (columns[name] > high + slack))):
                notes.append(
                    f"{quote(name)} has {count(outside, 'value')} outside its training range, {low:.3g} to "
                    f"{high:.3g}. Check the unit, and trust those predictions less."
                )
        return notes

    def _cells(self, name: str, cohort: Cohort) -> np.ndarray:
        found = _match(name, tuple(cohort.covariates))
        return np.full(len(cohort), np.nan) if found is None else cohort.covariates[found]

    def _codes(self, name: str, cohort: Cohort) -> np.ndarray:
        cells, levels = self._cells(name, cohort), self.covariates[name]
        if levels is not None:
            code = {level: float(number) for number, level in enumerate(levels)}
            written = [number_label(c) if isinstance(c, float) else c for c in cells]
            if self.recipe.conventions.letter_case != "keep":
                code = {c: code.get(_match(c, tuple(levels)) or "", np.nan) for c in set(written) - {None}}
            return np.array([code.get(c, np.nan) for c in written])
        try:
            return cells.astype(float)
        except ValueError:
            raise IDATLabError(
                f"Covariate {quote(name)} was numeric in training, but here it holds text. Write it as numbers."
            ) from None


def _match(name: str, names: tuple[str, ...]) -> str | None:
    return name if name in names else next((n for n in names if n.casefold() == name.casefold()), None)
