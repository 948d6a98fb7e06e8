"""A column of times that are no dates: numbers, or labels of visits such as ``Week 4`` and ``month_3_arm_1``.

``time_labels`` has the rules by which a label gets its time. This module applies them to a column's cells.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...cohort.conventions import Pairs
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
    def of_cells(self) -> TimeLabels:
        """The labels, in the order of the column's distinct texts. Value labels stand for their codes if they can."""
        written = self.column.cells.text.filter(self.column.filled).to_pylist()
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
        return self.of_cells.labels != self.column.cells.text.filter(self.column.filled).to_pylist()

    @property
    def unit(self) -> str | None:
        """The unit of time that the labels name, such as "week", if their numbers are the times."""
        if self.are_plain_numbers or self.of_cells.is_rescaled:
            return None
        return unit_named_in(self.of_cells.usual_form)

    def to_remember(self) -> Pairs:
        """The times of any value labels, so that a model reads new files by those labels too."""
        if self.are_plain_numbers or not self.uses_value_labels:
            return ()
        labels = self.of_cells
        proposed = np.flatnonzero(~labels.is_given)
        return tuple((labels.labels[position], in_full(labels.number[position])) for position in proposed)

    def read(self, notes: Notes) -> np.ndarray:
        """Each row's time, or NaN where it is missing or left out. A label without a time is refused."""
        column = self.column
        if self.are_plain_numbers:
            return read_numbers(column, notes, _REMEDY, are_times=True)
        labels = self.of_cells
        self._refuse_unsure_labels()
        times = self._by_text(labels.times, others=np.nan)[column.code]

        # Plain numbers among the labels may need a decimal mark, or be a code for missing.
        is_plain = (labels.form == BARE_FORM) & ~labels.is_given & (not self.uses_value_labels)
        is_row_plain = self._by_text(is_plain, others=False)[column.code]
        plain_times = read_numbers(column.blank_unless(is_row_plain), notes, _REMEDY, are_times=True)
        times[is_row_plain] = plain_times[is_row_plain]

        column.note_declared(notes)
        is_left_out = self._by_text(labels.is_given & np.isnan(labels.given), others=False)
        column.tally(notes, "Left out as asked, being a label with no time", is_left_out)
        if not is_plain.all():
            labels.note(notes, f"The times of the labels in {quote(column.name)}")
        return times

    def _time_labels(self, labels: list[str]) -> TimeLabels:
        """These labels, one for each filled text, with the numbers in them and the times that they were given."""
        without_arms = pc.replace_substring_regex(pa.array(labels, pa.string()), ARM, "")
        numbers = parse_numbers(without_arms)
        number = np.where(numbers.limit == 0, numbers.values_with(self.column.likely_decimal_mark()), np.nan)
        form = np.array(numbers.units)[numbers.unit]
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
        return replace(own, changed_elsewhere=_forms_changed_in(self.column.usual.time_of))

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


def _forms_changed_in(time_of: Pairs) -> tuple[str, ...]:
    """The form of each of a training file's labels whose time is not its number. A new file may lack those labels."""
    labels = pa.array([re.sub(ARM, "", label) for label, _ in time_of], pa.string())
    numbers = parse_numbers(labels)
    times = np.array([as_time(time) for _, time in time_of])
    return tuple(numbers.units[unit] for unit in numbers.unit[is_changed(numbers.values_with("point"), times)])
