"""The time that a label stands for, whether the label is a long table's cell or a wide table's header.

The number in a label, such as the 4 of ``Week 4``, is its *proposed* time. The user may *give* any label another, with
``time_of``. Where neither settles it, the label is *unsure*, and the user is asked.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...cohort.conventions import NO_TIME, Conventions
from ...cohort.labels import plain_label
from ...support.errors import Choice, Undecided
from ...support.text import folded, in_full, listing, quote
from ..notes import Notes
from .time_words import MINUTES_IN, unit_named_in

_MAX_LABELS_LISTED = 12


def label_key(label: str) -> str:
    """The form in which labels are compared: without regard to letter case, spacing or a number's ``.0``."""
    return folded(plain_label(label))


def given_times(conventions: Conventions) -> dict[str, float]:
    """The user's time for each label's key, or NaN for a label to leave out. Of two for one label, the later holds."""
    return {label_key(label): as_time(time) for label, time in conventions.time_of}


def as_time(given: str) -> float:
    """The number in a value of ``time_of``, or NaN for a label to leave out."""
    return np.nan if given == NO_TIME else float(given)


def is_changed(number: Any, time: Any) -> Any:
    """Whether a label's time is another than its number, and not merely of the other sign. Both may be arrays."""
    return np.abs(np.abs(time) - np.abs(number)) > 0


@dataclass(frozen=True, eq=False)
class TimeLabels:
    """The labels of one column's visits, or the headers of one variable. Each array has one entry per label."""

    labels: list[str]
    number: np.ndarray
    """The number in the label, or NaN if it has none."""
    form: np.ndarray
    """How that number is written, such as ``week#``. It is empty if it fits any, as the 0 of ``Baseline`` does."""
    is_given: np.ndarray
    given: np.ndarray
    """The time that the user gave, or NaN."""
    weight: np.ndarray
    """How many cells have the label."""
    rescaled_in_training: Collection[str] = ()
    """The forms whose numbers were no times in a model's training file."""

    @cached_property
    def _is_changed(self) -> np.ndarray:
        return np.asarray(is_changed(self.number, self.given))

    @cached_property
    def usual_form(self) -> str:
        """The form of most cells that keep their number, and so the unit of time. Empty if none does."""
        keeps_number = ~np.isnan(self.number) & (~self.is_given | (self.given == self.number))
        votes = keeps_number & (self.form != "")
        if not votes.any():
            return ""
        forms, form_of_label = np.unique(self.form[votes], return_inverse=True)
        return str(forms[np.bincount(form_of_label, self.weight[votes]).argmax()])

    @cached_property
    def is_rescaled(self) -> bool:
        """Whether two labels of the usual form were changed. The numbers of the others are then no times either."""
        n_changed = np.count_nonzero(self._is_changed & (self.form == self.usual_form))
        return bool(n_changed > 1) or self.usual_form in self.rescaled_in_training

    @cached_property
    def is_unsure(self) -> np.ndarray:
        is_usual = (self.form == self.usual_form) & (not self.is_rescaled)
        is_proposed = ~np.isnan(self.number) & (is_usual | (self.form == ""))
        return np.asarray(~self.is_given & ~is_proposed)

    @cached_property
    def times(self) -> np.ndarray:
        """Each label's time. It is NaN for one that is unsure or left out."""
        proposed = np.where(self.is_unsure, np.nan, self.number)
        return np.where(self.is_given, self.given, proposed)

    def note(self, notes: Notes, heading: str) -> None:
        """List the labels with their times, and warn if only one of the numbered labels was given another."""
        times = self.times
        timed = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
        pairs = [f"{quote(self.labels[each])} is {in_full(times[each])}" for each in timed[:_MAX_LABELS_LISTED]]
        if len(timed) > _MAX_LABELS_LISTED:
            pairs.append(f"and {len(timed) - _MAX_LABELS_LISTED:,} more")
        if pairs:
            notes.add(f"{heading} (--time-of): {', '.join(pairs)}.")

        is_usual = self.form == self.usual_form
        changed = self._labels_where(is_usual & self._is_changed)
        unchanged = self._labels_where(is_usual & ~self.is_given)
        if self.usual_form and changed and unchanged:
            notes.doubt(
                f"{quote(changed[0])} was given a time other than its number, but the number is still the time of "
                f"{listing(unchanged, most=3)}. Check that all are in one unit (--time-of)."
            )

    def question(self, place: str, is_asked: np.ndarray) -> Undecided:
        """The refusal that asks for the times of the labels in this mask. ``place`` says where the first is."""
        first, *others = self._labels_where(is_asked)
        problem = f"{place}: the time of {quote(first)} is not known"
        if others:
            problem += f", nor that of {listing(others, most=5, word='or')}"
        conversions = self.conversions()
        if conversions:
            has_number = not np.isnan(self.number[is_asked][0])
            problem += ", since the labels mix units" if has_number else ". Also, the labels mix units"
        elif self.is_rescaled:
            problem += ", since labels like it were given other times than their numbers"
        choices = [
            *conversions,
            at_time_zero(first),
            leaving_out([first]),
        ]
        if others:
            choices.append(leaving_out([first, *others])._replace(label=f"Leave out all {1 + len(others):,}"))
        return Undecided(
            f"{problem}. Give each label a time, as in {quote(f'{first}=0')}, or leave it out with "
            f"{quote(f'{first}={NO_TIME}')} (--time-of).",
            *choices,
        )

    def conversions(self) -> list[Choice]:
        """If the labels that were given no time name several units, a choice of each as the unit of them all."""
        unit_of_label = {}
        for position in np.flatnonzero(~np.isnan(self.number) & ~self.is_given):
            unit = unit_named_in(self.form[position], by_letter=True)
            if unit is not None:
                unit_of_label[position] = unit
        units = [unit for unit in MINUTES_IN if unit in unit_of_label.values()]
        if len(units) < 2:
            return []
        choices = []
        for common_unit in units:
            times = {}
            for position, unit in unit_of_label.items():
                times[self.labels[position]] = self.number[position] * MINUTES_IN[unit] / MINUTES_IN[common_unit]
            choices.append(giving(f"Count all in {common_unit}s", times))
        return choices

    def _labels_where(self, mask: np.ndarray) -> list[str]:
        return [self.labels[position] for position in np.flatnonzero(mask)]


def giving(button: str, times: Mapping[str, float]) -> Choice:
    """The choice that gives each of these labels its time. ``button`` is its text."""
    return Choice(button, "time_of", tuple(f"{label}={in_full(time)}" for label, time in times.items()))


def at_time_zero(label: str) -> Choice:
    return giving(f"{quote(label)} is time 0", {label: 0})


def leaving_out(labels: Sequence[str]) -> Choice:
    """The choice that gives these labels no time."""
    return Choice(f"Leave out {listing(labels, most=2)}", "time_of", tuple(f"{label}={NO_TIME}" for label in labels))
