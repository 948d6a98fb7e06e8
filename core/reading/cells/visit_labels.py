"""A column of times that are no dates: numbers, or labels of visits such as ``Week 4`` and ``month_3_arm_1``.

``time_labels`` has the rules by which a label gets its time. This module applies them to a column's cells.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...cohort.conventions import NO_TIME, Pairs
from ...support.text import in_full, quote
from ..formats.sheet import matches
from ..notes import Notes
from .column import Column
from .numbers import parse_numbers
from .time_labels import TimeLabels, as_time, given_times, is_changed, label_key
from .time_words import ARM, BASELINE_WORDS, unit_named_in
from .values import read_numbers

BARE_FORM = "#"
"""The form of a number that has no word beside it."""
_MAX_REMEMBERED = 200
_REMEDY = "Time must be a number or a date, or else a label that is given a time (--time-of)."


@dataclass(frozen=True, eq=False)
class VisitLabels:
    """The distinct texts of a column's filled cells, as labels with times."""

    column: Column
    numbers_are_labels: bool = True
    """Whether a plain number can be given another time. That is so for a visit's, but not for a follow-up time."""

    @property
    def are_plain_numbers(self) -> bool:
        """Whether every cell is its own time, so that there are no labels to speak of."""
        column = self.column
        if column.conventions.time_of or column.value_labels:
            return False
        numbers = column.cells.numbers
        return bool((numbers.readable & numbers.is_plain)[column.filled].all())

    @cached_property
    def _written(self) -> list[str]:
        return list(self.column.cells.text.filter(self.column.filled).to_pylist())

    @cached_property
    def of_cells(self) -> TimeLabels:
        """The labels, in the order of the column's distinct texts. Value labels stand for their codes if they can."""
        written = self._written
        as_written = self._time_labels(written)
        value_labels = self.column.value_labels
        if not value_labels or not all(code in value_labels for code in written):
            return as_written
        by_label = self._time_labels([value_labels[code] for code in written])
        if as_written.is_given.any() or by_label.is_given.any():
            return as_written if as_written.is_given.sum() > by_label.is_given.sum() else by_label
        usual = self.column.usual
        was_trained_on_codes = usual.is_of_a_model and not usual.time_unit
        return as_written if was_trained_on_codes or by_label.is_unsure.any() else by_label

    @property
    def uses_value_labels(self) -> bool:
        return self.of_cells.labels != self._written

    @property
    def unit(self) -> str | None:
        """The unit of time that the labels name, such as "week", if their numbers are the times."""
        if self.are_plain_numbers or self.of_cells.is_rescaled:
            return None
        return unit_named_in(self.of_cells.usual_form, by_letter=self.column.usual.time_unit is not None)

    def to_remember(self) -> Pairs:
        """The times that a model must know to read new files alike, beside those that were given.

        If value labels were read, those are theirs and their codes'. If the user changed some numbers, they are the
        numbers that were kept.
        """
        if self.are_plain_numbers:
            return ()
        labels = self.of_cells
        times = [NO_TIME if np.isnan(time) else in_full(time) for time in labels.times[:_MAX_REMEMBERED]]
        proposed = [(labels.labels[each], time) for each, time in enumerate(times) if not labels.is_given[each]]
        if self.uses_value_labels:
            return (*proposed, *zip(self._written, times, strict=False))
        return tuple(proposed) if is_changed(labels.number, labels.given).any() else ()

    def read(self, notes: Notes, factor: float = 1.0) -> np.ndarray:
        """Each row's time, or NaN where it is missing or left out. A label without a time is refused.

        ``factor`` converts the labels' own numbers to the unit in which times are given.
        """
        column = self.column
        if self.are_plain_numbers:
            return factor * read_numbers(column, notes, _REMEDY, are_times=True)
        self._refuse_unsure_labels()
        labels = self.of_cells
        times = self._by_text(np.where(labels.is_given, 1, factor) * labels.times, others=np.nan)[column.code]

        # Plain numbers among the labels may need a decimal mark, or be a code for missing.
        is_plain = (labels.form == BARE_FORM) & ~labels.is_given & (not self.uses_value_labels)
        is_row_plain = self._by_text(is_plain, others=False)[column.code]
        plain_times = read_numbers(column.blank_unless(is_row_plain), notes, _REMEDY, are_times=True)
        times[is_row_plain] = factor * plain_times[is_row_plain]

        column.note_declared(notes)
        is_left_out = self._by_text(labels.is_given & np.isnan(labels.given), others=False)
        column.tally(notes, "Left out as asked, being a label with no time", is_left_out)
        if not is_plain.all():
            labels.note(notes, f"The times of the labels in {quote(column.name)}")
        return times

    def _time_labels(self, labels: list[str]) -> TimeLabels:
        """These labels, one for each filled text, with the numbers in them and the times that they were given."""
        without_arms = _plain(labels)
        numbers = parse_numbers(without_arms)
        number = np.where(numbers.limit == 0, numbers.values_with(self.column.likely_decimal_mark()), np.nan)
        form = np.array(numbers.units)[numbers.unit]
        number[matches(without_arms, r".*\d.*(before|prior)\b.*", ignore_case=True) & (number > 0)] *= -1
        is_baseline = matches(without_arms, "|".join(BASELINE_WORDS), ignore_case=True)
        number[is_baseline] = 0
        form[is_baseline | np.isnan(number)] = ""

        given = np.full(len(labels), np.nan)
        is_given = np.zeros(len(labels), dtype=bool)
        time_of_key = given_times(self.column.conventions)
        may_be_given = self.numbers_are_labels | (form != BARE_FORM)
        for position in np.flatnonzero(may_be_given & bool(time_of_key)):
            keys = [key for key in keys_of(labels[position]) if key in time_of_key]
            if keys:
                given[position] = time_of_key[keys[0]]
                is_given[position] = True

        own = TimeLabels(labels, number, form, is_given, given, weight=self.column.uses[self.column.filled])
        if not self.numbers_are_labels:
            return own
        return replace(own, rescaled_in_training=_rescaled_forms(numbers.units, self.column.usual.time_of))

    def _refuse_unsure_labels(self) -> None:
        column = self.column
        labels = self.of_cells
        if not labels.is_unsure.any():
            return
        is_unsure = self._by_text(labels.is_unsure, others=False)
        is_among_numbers = labels.usual_form == BARE_FORM and not labels.is_rescaled
        if is_among_numbers:  # where a word is as likely a slip as a label
            raise column.refusal(is_unsure, "a number", _REMEDY)
        row, _ = column.first(is_unsure)
        raise labels.question(column.place(row), labels.is_unsure)

    def _by_text(self, of_labels: np.ndarray, others: float) -> np.ndarray:
        """An array with an entry per label as one with an entry per distinct text, and ``others`` for the unfilled."""
        by_text = np.full(len(self.column.filled), others, dtype=of_labels.dtype)
        by_text[self.column.filled] = of_labels
        return by_text


def keys_of(label: str) -> list[str]:
    """The keys under which a label may have been given a time: its own, and that without REDCap's arm."""
    return [label_key(label), label_key(re.sub(ARM, "", label))]


def _plain(labels: list[str]) -> pa.Array:
    """The labels without REDCap's arm, and without the hyphen of ``3-month``."""
    without_arms = pc.replace_substring_regex(pa.array(labels, pa.string()), ARM, "")
    return pc.replace_substring_regex(without_arms, r"(\d)-(\pL)", r"\1 \2")


def _rescaled_forms(forms: list[str], training: Pairs) -> set[str]:
    """Those forms whose numbers a model cannot take for times, given the times of its training file's labels.

    If two labels had other times than their numbers, that is any form but one which kept its numbers.
    """
    numbers = parse_numbers(_plain([label for label, _ in training]))
    number = numbers.values_with("point")
    time = np.array([as_time(given) for _, given in training])
    form = np.array(numbers.units)[numbers.unit]
    changed = form[is_changed(number, time)].tolist()
    if len(changed) < 2:
        return set()
    return {each for each in forms if changed.count(each) > 1 or each not in form[number == time]}
