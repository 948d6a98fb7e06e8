"""How an external cohort differs from a model's training subjects, one characteristic at a time."""

import math
from dataclasses import dataclass

import pandas as pd

from ..estimator.profile import OUTCOME, TIME, VISIT_COUNT, Characteristic, Profile
from ..support.errors import Doubt
from ..support.text import joined, quote, range_label, rounded

NOTABLE = 0.2
"""The standardised difference from which a characteristic is named."""
_MOST_NAMED = 4
_FEWEST_VALUES = 10
_UNUSUAL_RATIO = 3.0
"""A range that is this many times as wide, or as narrow, suggests another unit."""


@dataclass(frozen=True)
class Difference:
    """One characteristic, in both cohorts."""

    training: Characteristic
    external: Characteristic

    @property
    def label(self) -> str:
        """The characteristic's name, which marks the outcome."""
        return f"{self.training.label} (outcome)" if self.training.role == OUTCOME else self.training.label

    @property
    def standardised(self) -> float:
        """The external mean minus the training mean, over their pooled sd. NaN if they differ and none varies."""
        gap = self.external.mean - self.training.mean
        pooled_sd = math.hypot(self.training.sd, self.external.sd) / math.sqrt(2)
        if pooled_sd == 0:
            return 0.0 if gap == 0 else math.nan
        return gap / pooled_sd

    @property
    def suggests_another_unit(self) -> bool:
        """Whether the external median is outside the middle 90% of the training values, or their spread is far off."""
        low, _median, high = self.training.percentiles
        external_low, external_median, external_high = self.external.percentiles
        has_a_unit = self.training.category is None and self.training.role != VISIT_COUNT
        if not has_a_unit or low == high:
            return False
        if not low <= external_median <= high and self.external.size >= _FEWEST_VALUES / 2:
            return True
        ratio = (external_high - external_low) / (high - low)
        can_be_judged = ratio > 0 and self.external.size >= _FEWEST_VALUES
        return can_be_judged and not 1 / _UNUSUAL_RATIO < ratio < _UNUSUAL_RATIO


def differences_between(training: Profile, external: Profile) -> list[Difference]:
    """The characteristics that both profiles have."""
    external_by_key = {each.key: each for each in external.characteristics}
    return [
        Difference(each, external_by_key[each.key]) for each in training.characteristics if each.key in external_by_key
    ]


def doubts_about(differences: list[Difference]) -> list[str]:
    """Warnings that the external cohort may be in other units, or may be the training cohort itself."""
    if differences and all(_is_the_same(difference) for difference in differences):
        return [Doubt("These seem to be the subjects that the model was fitted to, so these results flatter it.")]
    doubts: list[str] = []
    for difference in differences:
        if not difference.suggests_another_unit:
            continue
        name = "Time" if difference.training.role == TIME else quote(difference.training.name)
        doubts.append(
            Doubt(
                f"{name} may be in other units: most of its values lie from {_middle(difference.external)} here, and "
                f"from {_middle(difference.training)} in training. If so, convert it, since these scores then mean "
                "nothing. Otherwise the cohorts differ greatly."
            )
        )
    return doubts


def _is_the_same(difference: Difference) -> bool:
    return difference.training.size == difference.external.size and abs(difference.standardised) < 1e-6


def _middle(characteristic: Characteristic) -> str:
    low, _median, high = characteristic.percentiles
    return range_label(low, high)


def describe_differences(differences: list[Difference]) -> str:
    """A sentence that names the characteristics in which the cohorts differ most."""
    if not differences:
        return (
            "This model file is of an earlier format, and does not describe its training cohort. Fit it again for that."
        )
    notable = [each for each in differences if abs(each.standardised) >= NOTABLE]
    if not notable:
        return f"No characteristic differs from the training cohort's by {NOTABLE} sd or more."
    notable.sort(key=lambda each: -abs(each.standardised))
    largest_by_name: dict[str, Difference] = {}
    for each in notable:
        largest_by_name.setdefault(each.training.name, each)  # one category speaks for its column
    phrases = [f"{each.label} {each.standardised:+.2f}" for each in largest_by_name.values()][:_MOST_NAMED]
    return f"The largest differences from the training cohort, in standard deviations: {joined(phrases)}."


def difference_table(differences: list[Difference]) -> pd.DataFrame:
    """A row of text for each characteristic: its mean and sd, or its share, in both cohorts."""
    rows = []
    for each in differences:
        standardised = "" if math.isnan(each.standardised) else f"{each.standardised:+.2f}"
        rows.append((each.label, _summary(each.training), _summary(each.external), standardised))
    return pd.DataFrame(rows, columns=["Mean (sd), or share", "Training", "External", "Standardised difference"])


def _summary(characteristic: Characteristic) -> str:
    if characteristic.category is not None:
        return f"{characteristic.mean:.1%}"
    return f"{rounded(characteristic.mean, characteristic.sd)} ({rounded(characteristic.sd)})"
