"""Results by subgroup: by the number of visits, or by any covariate or grouping."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.groups import bands, by_visit_bands, subject_column
from ..cohort.labels import holds_labels, label_order
from ..cohort.outcomes import HeldOut
from ..support.errors import IDATLabError
from ..support.estimate import Estimate
from ..support.text import match_name, number_label, quote

VISITS = "visits"
"""The name that stands for a subject's number of visits, unless the cohort has a column of that name."""
_MOST_NUMBERS_AS_LEVELS = 12
_MOST_LEVELS = 100
_FEWEST_FOR_INTERVALS = 5
_MOST_REPORTED = 12
_MISSING = "(missing)"


def column_names(cohort: Cohort) -> list[str]:
    """The names of the cohort's groupings, and then of its covariates."""
    return [*cohort.groupings, *cohort.covariates]


def ways_to_divide(cohort: Cohort) -> list[str]:
    """The names that ``subgroups_by`` takes for this cohort, without columns that have too many categories."""
    columns = cohort.groupings | cohort.covariates
    usable = [name for name, cells in columns.items() if not _has_too_many_levels(cells)]
    return list(dict.fromkeys([VISITS, *usable]))


def reported_divisions(cohort: Cohort) -> list[str]:
    """The first few ``ways_to_divide``, which a report and a script go through."""
    return ways_to_divide(cohort)[:_MOST_REPORTED]


def subgroups_by(cohort: Cohort, name: str) -> dict[str, np.ndarray]:
    """A mask of the subjects in each subgroup, by its label. A number with many values is cut into thirds."""
    if name == VISITS and match_name(name, column_names(cohort)) is None:
        return by_visit_bands(cohort.visit_counts)
    cells = subject_column(cohort, name)
    if _has_too_many_levels(cells):
        raise IDATLabError(f"{quote(name)} has over {_MOST_LEVELS} categories. Divide by another column (--by).")

    is_missing = pd.isna(cells)
    levels = pd.unique(cells[~is_missing])
    if holds_labels(cells):
        subgroups = {level: cells == level for level in levels[label_order(levels)]}
    elif len(levels) <= min(_MOST_NUMBERS_AS_LEVELS, len(cells) / 2):
        subgroups = {number_label(level): cells == level for level in np.sort(levels)}
    else:
        subgroups = bands(cells)
    if is_missing.any():
        subgroups[_MISSING] = is_missing
    return subgroups


def _has_too_many_levels(cells: np.ndarray) -> bool:
    return holds_labels(cells) and pd.Series(cells).nunique() > _MOST_LEVELS


def divided(held_out: HeldOut, cohort: Cohort, name: str) -> dict[str, HeldOut]:
    """The held-out rows of each subgroup that has any. The cohort must hold their subjects."""
    tested = cohort[pd.Index(cohort.ids).isin(held_out.target.ids)]
    parts = {}
    for label, is_member in subgroups_by(tested, name).items():
        part = held_out[pd.Index(held_out.target.ids).isin(tested.ids[is_member])]
        if part.clusters is not None and np.ptp(part.clusters) == 0:
            # Within one centre, the question is about that centre, and its subjects are the units.
            part = replace(part, clusters=pd.factorize(part.target.ids)[0])
        parts[label] = part
    return parts


def as_far_as_known(estimate: Estimate, part: HeldOut) -> Estimate:
    """The estimate for a subgroup, without its interval if the subgroup is too small to give one."""
    if part.n_subjects >= _FEWEST_FOR_INTERVALS:
        return estimate
    return Estimate(estimate.value, np.nan, np.nan)
