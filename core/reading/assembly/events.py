"""A time to an event, from a status column and a follow-up column, and who is at risk at the landmark.

Whatever is not an event is censoring, so every subject with a follow-up time has an outcome.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...cohort.outcomes import TimeToEvent
from ...cohort.outcomes.follow_up import follow_up_records
from ...cohort.recipe import Task
from ...support.errors import IDATLabError
from ...support.text import count, folded, in_full, listing, on_scale, quote, range_label
from ..cells.values import read_labels
from ..notes import Notes
from ..table import Table
from .subject_values import one_value_per_subject
from .subjects import note_subjects
from .times import Clock
from .visits import Visits

_ONE_A_SUBJECT = (
    "It must describe the end of follow-up, also in a file of intervals. Give all of a subject's rows the value of "
    "its event's row, or else of its last, or leave the other rows blank."
)
_FEW_AT_THE_HORIZON = 10


@dataclass(frozen=True, eq=False)
class FollowUp:
    """When each of a table's subjects was last followed, in the task's unit. It is NaN where the file does not say."""

    ids: np.ndarray
    time: np.ndarray
    task: Task

    @classmethod
    def read(cls, table: Table, visits: Visits, task: Task, clock: Clock, notes: Notes) -> "FollowUp":
        """Read the task's follow-up column. A negative time is refused, unless the subject was seen before it."""
        assert task.follow_up is not None
        column = table[task.follow_up]
        of_rows = clock.elapsed(column, visits.subject_of_row, notes)
        as_written = one_value_per_subject(of_rows, column, visits, _ONE_A_SUBJECT)
        time = as_written / task.time_divisor

        first_visit = np.full(len(time), np.inf)
        np.minimum.at(first_visit, visits.subject, visits.time)
        is_impossible = (time < 0) & (time < first_visit) & np.isfinite(first_visit)
        if is_impossible.any():
            subject = is_impossible.argmax()
            raise IDATLabError(
                f"Subject {quote(visits.ids[subject])} has a negative follow-up time in {quote(column.name)}, "
                f"{in_full(as_written[subject])}, which ends before its first visit. Correct it or, if that is a code "
                "for missing, say so (--missing)."
            )
        return cls(visits.ids, time, task)

    @property
    def kind(self) -> TimeToEvent:
        assert self.task.later is not None
        return TimeToEvent(*self.task.later)

    def at_risk(self, among: np.ndarray, to_predict: bool, notes: Notes) -> np.ndarray:
        """Return a mask of those subjects in ``among`` who are followed beyond the landmark. There must be one.

        A new subject may have no follow-up yet. So, ``to_predict``, a blank one counts as being at risk.
        """
        landmark = in_full(self.kind.landmark)
        column = quote(self.task.follow_up)
        is_blank = among & np.isnan(self.time)
        has_ended = among & (self.time <= self.kind.landmark)
        is_at_risk = among & ~has_ended & (to_predict | ~is_blank)
        if not is_at_risk.any():
            found = f"{column} is blank for everyone"
            if has_ended.any():
                found = f"follow-up ends from {range_label(self.time[has_ended].min(), self.time[has_ended].max())}"
            remedy = "choose an earlier landmark (--later)"
            if to_predict:
                remedy = f"leave {column} blank for subjects who are still being followed"
            raise IDATLabError(
                f"Nobody is at risk at the landmark, {landmark}: {found}. Check that {column} is in the visits' unit "
                f"and counts from their time zero, or {remedy}."
            )

        note_subjects(f"Left out, as follow-up had ended by the landmark, {landmark}", self.ids[has_ended], notes)
        if to_predict:
            note_subjects(f"Without a value of {column}, so taken to be at risk", self.ids[is_blank], notes)
        elif is_blank.any():
            notes.doubt(
                f"{column} is blank for {_some(self.ids[is_blank])}, who cannot be counted, and are left out. If they "
                "had no event, that overstates the risk: give the time at which each was last seen."
            )
        return is_at_risk

    def outcome(self, table: Table, visits: Visits, is_at_risk: np.ndarray, notes: Notes) -> tuple[np.ndarray, str]:
        """Return every subject's record of its event or censoring, and the outcome's name."""
        task = self.task
        assert task.variable is not None
        column = table[task.variable]
        status = one_value_per_subject(read_labels(column, notes), column, visits, _ONE_A_SUBJECT)
        is_event = _is_event(status, column.name, task, notes)

        ends_inside = is_at_risk & (self.time <= self.kind.horizon)
        _note_competing_events(status[is_at_risk & ~is_event], column.name, notes)
        _note_blank_statuses(self.ids[ends_inside & pd.isna(status)], column.name, notes)
        self._note_later_visits(visits, is_event, notes)

        outcome = follow_up_records(is_event, self.time)
        self._note_shortage(outcome[is_at_risk & ~np.isnan(self.time)], notes)
        is_download = (column.name, task.events) == ("outcome", ("1",))
        event = "the event" if is_download else f"{column.name} {' or '.join(task.events)}"
        return outcome, event + task.later_label

    def _note_later_visits(self, visits: Visits, is_event: np.ndarray, notes: Notes) -> None:
        """Name the subjects who were seen after their follow-up ended. That may be in another unit."""
        is_later = visits.time > self.time[visits.subject]
        is_seen_later = np.bincount(visits.subject, is_later, minlength=len(self.ids)) > 0
        for has_ending, ending in ((is_event, "their event"), (~is_event, "being censored")):
            ids = self.ids[is_seen_later & has_ending]
            if len(ids):
                notes.doubt(
                    f"Visits come after {ending} for {_some(ids)}. No such visit is used. If that should be "
                    f"impossible, check that {quote(self.task.follow_up)} is in the visits' unit, and counts from "
                    "their time zero."
                )

    def _note_shortage(self, outcome: np.ndarray, notes: Notes) -> None:
        """Warn if the subjects at risk have no event, or if hardly any reaches the horizon."""
        if len(outcome) == 0:
            return
        subjects = self.kind.at_horizon(self.kind.encode(outcome))
        horizon = in_full(self.kind.horizon)
        n_reaching = int(subjects.is_control.sum())
        if not subjects.is_case.any():
            notes.doubt(f"There are no events{self.task.later_label}.")
        if n_reaching == 0:
            last = subjects.time.max()
            written = on_scale(last, min(self.kind.horizon - last, last - self.kind.landmark))
            notes.doubt(f"The horizon, {horizon}, is past the last follow-up, {written} (--later).")
        elif n_reaching < _FEW_AT_THE_HORIZON:
            notes.doubt(
                f"The horizon, {horizon}, is reached by only {count(n_reaching, 'subject')}, on whom every risk and "
                "score there leans. An earlier one is steadier (--later)."
            )


def _is_event(status: np.ndarray, column: str, task: Task, notes: Notes) -> np.ndarray:
    """Return a mask of the statuses that count as an event. Letter case need not match."""
    statuses = sorted(set(status) - {None})
    events = []
    for event in task.events:
        spellings = [event] if event in statuses else [each for each in statuses if folded(each) == folded(event)]
        if not spellings:
            notes.doubt(f"No subject has the status {quote(event)} in {quote(column)}, only {listing(statuses)}.")
        events += spellings
    return pd.Series(status).isin(events).to_numpy()


def _note_competing_events(censoring_statuses: np.ndarray, column: str, notes: Notes) -> None:
    """Say what it means for the risk if several statuses count as censoring, since one may be another event."""
    statuses = sorted(set(censoring_statuses) - {None})
    if len(statuses) > 1:
        notes.doubt(
            f"{listing(statuses, word='and')} in {quote(column)} all count as censoring. If one of them is a competing "
            "event, which rules this one out, the risks are those of a world without it. They are then higher than "
            "the share of subjects who will really have the event. For the risk of either, count both (--event)."
        )


def _note_blank_statuses(ids: np.ndarray, column: str, notes: Notes) -> None:
    if len(ids):
        notes.doubt(
            f"{quote(column)} is blank for {_some(ids)}, who count as censored when their follow-up ends. If some of "
            "them had the event then, the risks are too low."
        )


def _some(ids: np.ndarray) -> str:
    return f"{count(len(ids), 'subject')} ({listing(ids, most=3)})"
