"""Groups of subjects: the centres or families that stay together, and the subgroups in which results are reported.

A subgroup is a mask, keyed by its display name.
"""

import numpy as np
import pandas as pd

from ..support.errors import IDATLabError
from ..support.text import count, in_full, listing, match_name, quote, rounded
from .cohort import Cohort

FEW_TEST_SUBJECTS = 20
"""With fewer test subjects than this, bootstrap intervals are too rough to name a winner."""


def subject_column(cohort: Cohort, name: str) -> np.ndarray:
    """The grouping or covariate of this name, in any letter case."""
    columns = cohort.groupings | cohort.covariates
    found = match_name(str(name), columns)
    if found is None:
        has = f"It has {listing(columns)}." if columns else "It has none."
        raise IDATLabError(
            f"The cohort has no grouping or covariate {quote(name)}. {has} Read that column with it (--grouping)."
        )
    return columns[found]


def group_codes(cohort: Cohort, group: str) -> np.ndarray:
    """Each subject's value of this column, numbered in order of appearance, so that the groups' names do not matter."""
    codes, _names = pd.factorize(subject_column(cohort, group))
    without_group = cohort.ids[codes < 0]
    if len(without_group):
        raise IDATLabError(
            f"{quote(group)} is blank for {count(len(without_group), 'subject')} ({listing(without_group, 3)}), who so "
            "belong to no group. Fill it in, with a value of its own for a subject who stands alone."
        )
    return codes


def thirds(values: np.ndarray, things: str) -> dict[str, np.ndarray]:
    """The subjects with low, middle and high values. With ``things="predictions"``, the first is "Low predictions"."""
    rank = np.argsort(np.argsort(values))
    third = 3 * rank // len(values)
    return {f"Low {things}": third == 0, f"Middle {things}": third == 1, f"High {things}": third == 2}


def by_risk(risks: np.ndarray, n_groups: int) -> list[np.ndarray]:
    """Masks of about equally many subjects, from the lowest risks to the highest. Equal risks stay together."""
    tops = np.quantile(risks, np.arange(1, n_groups) / n_groups, method="lower")
    group_of_subject = np.searchsorted(tops, risks)
    return [group_of_subject == group for group in np.unique(group_of_subject)]


def bands(values: np.ndarray) -> dict[str, np.ndarray]:
    """About thirds of the known values, each under its range, such as "41 to 58". Equal values stay together."""
    known = values[~np.isnan(values)]
    tops = np.quantile(known, [1 / 3, 2 / 3], method="lower")
    below_highest = known[known < known.max()]
    if len(below_highest):
        tops = np.minimum(tops, below_highest.max())  # a very common highest value is a band of its own
    band_of_value = np.where(np.isnan(values), -1, np.searchsorted(np.unique(tops), values))
    masks = [band_of_value == band for band in np.unique(band_of_value[band_of_value >= 0])]

    ranges = [np.unique([values[is_member].min(), values[is_member].max()]) for is_member in masks]
    smallest_gap = np.diff(np.concatenate(ranges)).min(initial=np.inf)
    are_whole = bool(np.all(known % 1 == 0))
    groups = {}
    for ends, is_member in zip(ranges, masks, strict=True):
        written = [in_full(end) if are_whole else rounded(end, 10 * smallest_gap) for end in ends]
        groups[" to ".join(written)] = is_member
    return groups


def by_visit_bands(visits: np.ndarray) -> dict[str, np.ndarray]:
    """The subjects with one visit, and then about thirds of the others, such as "2 to 4 visits"."""
    has_one = visits == 1
    groups = {"1 visit": has_one} if has_one.any() else {}
    if not has_one.all():
        others = bands(np.where(has_one, np.nan, visits))
        groups |= {f"{band} visits": is_member for band, is_member in others.items()}
    return groups


def by_visits(visits: np.ndarray) -> dict[str, np.ndarray]:
    """The subjects with up to the median number of visits, and those with more. Empty if nobody has more."""
    median = int(np.median(visits))
    has_more = visits > median
    if not has_more.any():
        return {}
    return {f"Up to {count(median, 'visit')}": ~has_more, "More visits": has_more}
