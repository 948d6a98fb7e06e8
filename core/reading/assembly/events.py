"""A time to an event, from a status column and a follow-up column, and who is at risk at the landmark.

Whatever is not an event is censoring, so every subject with a follow-up time has an outcome.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...cohort.labels import holds_labels
from ...cohort.outcomes import TimeToEvent
from ...cohort.outcomes.follow_up import follow_up_records
from ...cohort.recipe import Recipe, Task
from ...support.errors import IDATLabError
from ...support.text import count, folded, in_full, listing, quote, range_label
from ..cells.values import read_labels
from ..notes import Notes
from ..role_guesses import guess_follow_up
from ..table import Table
from .subject_values import one_value_per_subject, with_blanks_settled
from .subjects import note_subjects
from .times import Clock
from .visits import Visits

_ONE_A_SUBJECT = (
    "It must describe the end of follow-up, also in a file of intervals. Give all of a subject's rows the value of "
    "its event's row, or else of its last, or leave the other rows blank."
)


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
        of_rows = clock.elapsed(column, visits.subject_of_row, notes, of_visits=False)
        since_zero = one_value_per_subject(of_rows, column, visits, _ONE_A_SUBJECT)
        time = since_zero / task.time_divisor

        first_visit = np.full(len(time), np.inf)
        np.minimum.at(first_visit, visits.subject, visits.time)
        is_impossible = (time < 0) & (time < first_visit) & np.isfinite(first_visit)
        if is_impossible.any():
            subject = is_impossible.argmax()
            raise IDATLabError(
                f"Subject {quote(visits.ids[subject])} has a negative follow-up time in {quote(column.name)}, "
                f"{in_full(since_zero[subject])} from time zero, which ends before its first visit. Correct it or, if "
                "that is a code for missing, say so (--missing)."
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
        if_still_followed = f"leave {column} blank for subjects who are still being followed"
        is_blank = among & np.isnan(self.time)
        has_ended = among & (self.time <= self.kind.landmark)
        is_at_risk = among & ~has_ended & (to_predict | ~is_blank)
        if not is_at_risk.any():
            found = f"{column} is blank for everyone"
            if has_ended.any():
                found = f"follow-up ends from {range_label(self.time[has_ended].min(), self.time[has_ended].max())}"
            remedy = if_still_followed if to_predict else "choose an earlier landmark (--later)"
            raise IDATLabError(
                f"Nobody is at risk at the landmark, {landmark}: {found}. Check that {column} is in the visits' unit "
                f"and counts from their time zero, or {remedy}."
            )

        note_subjects(f"Left out, as follow-up had ended by the landmark, {landmark}", self.ids[has_ended], notes)
        if to_predict:
            if has_ended.any() and self.task.rule != "event":  # with that rule, the file is being scored
                notes.add(f"To predict everyone without an event, {if_still_followed}.")
            note_subjects(f"Without a value of {column}, so taken to be at risk", self.ids[is_blank], notes)
        elif is_blank.any():
            notes.doubt(
                f"Left out, as {column} is blank for {_some(self.ids[is_blank])}. Leaving out subjects who had no "
                "event overstates the risk, so give the time at which each was last seen."
            )
        return is_at_risk

    def statuses(self, table: Table, visits: Visits, notes: Notes) -> np.ndarray:
        """Return every subject's status as a label, or None where it is blank."""
        assert self.task.variable is not None
        column = table[self.task.variable]
        statuses = one_value_per_subject(read_labels(column, notes), column, visits, _ONE_A_SUBJECT)
        statuses, _question = with_blanks_settled(statuses, column, visits, notes)  # a blank is censoring, with a note
        return statuses

    def outcome(
        self, status: np.ndarray, visits: Visits, is_at_risk: np.ndarray, trained_on: tuple[str, ...], notes: Notes
    ) -> tuple[np.ndarray, str]:
        """Return every subject's record of its event or censoring, and the outcome's name.

        If the file is for a fitted model, ``trained_on`` has the statuses of that model's training file.
        """
        task = self.task
        column = str(task.variable)
        is_event = _is_event(status, column, task, notes)
        outcome = follow_up_records(is_event, self.time)

        if trained_on:
            _note_new_statuses(status[is_at_risk], trained_on, task, notes)
        else:
            _note_competing_events(status[is_at_risk & ~is_event], column, notes)
            self._note_shortage(outcome[is_at_risk & ~np.isnan(self.time)], notes)
        _note_lack_of_censoring(status[is_at_risk], is_event[is_at_risk], column, notes)
        ends_inside = is_at_risk & (self.time <= self.kind.horizon)
        _note_blank_statuses(self.ids[ends_inside & pd.isna(status)], column, notes)
        self._note_later_visits(visits, is_event, notes)

        is_download = (column, task.events) == ("outcome", ("1",))
        event = "the event" if is_download else f"{column} {' or '.join(task.events)}"
        return outcome, event + task.later_label

    def _note_shortage(self, outcome: np.ndarray, notes: Notes) -> None:
        """Warn if the subjects with these outcomes have no event, or if the horizon is too late for them."""
        if len(outcome):
            for doubt in self.kind.doubts(self.kind.encode(outcome)):
                notes.doubt(doubt)

    def _note_later_visits(self, visits: Visits, is_event: np.ndarray, notes: Notes) -> None:
        """Name the subjects who were seen after their follow-up ended. That may be in another unit."""
        is_later = visits.time > self.time[visits.subject]
        is_seen_later = np.bincount(visits.subject, is_later, minlength=len(self.ids)) > 0
        for has_ending, ending in ((is_event, "the event"), (~is_event, "the censoring")):
            ids = self.ids[is_seen_later & has_ending]
            if len(ids):
                notes.doubt(
                    f"Visits come after {ending} of {_some(ids)}. No such visit is used. If that should be "
                    f"impossible, check that {quote(self.task.follow_up)} is in the visits' unit, and counts from "
                    "their time zero."
                )


def note_ignored_follow_up(table: Table, recipe: Recipe, outcome: np.ndarray | None, notes: Notes) -> None:
    """Warn if an outcome column of two values stands beside a follow-up time, as in the download of an event."""
    status = recipe.columns.outcome
    if recipe.task.rule != "column" or outcome is None or not holds_labels(outcome):
        return
    follow_up = guess_follow_up([name for name in table.names if name not in recipe.columns.named()])
    if follow_up is not None and len(set(outcome) - {None}) == 2:
        notes.doubt(
            f"If {quote(status)} is a status at the time {quote(follow_up)}, two classes are wrong for it: they count "
            "a censored subject as free of the event. Make the outcome a time to an event (--rule), with that "
            "follow-up time (--follow-up)."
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
    is_mostly_blank = 2 * pd.isna(censoring_statuses).sum() > len(censoring_statuses)
    if len(statuses) > 1 or (statuses and is_mostly_blank):
        names = f"A blank and {listing(statuses)}" if is_mostly_blank else listing(statuses, word="and")
        notes.doubt(
            f"{names} in {quote(column)} count as censoring. If one of them is a competing event, which rules "
            "this one out, the risks are those of a world without it. They are then higher than the share of subjects "
            "who will really have the event. For the risk of either, count both (--event)."
        )


def _note_new_statuses(status: np.ndarray, trained_on: tuple[str, ...], task: Task, notes: Notes) -> None:
    """Name the statuses that a model's training file did not have, since they may be its events in other words."""
    known = {folded(each) for each in (*trained_on, *task.events)}
    new = sorted(each for each in set(status) - {None} if folded(each) not in known)
    if new:
        notes.doubt(
            f"Counted as censoring, but not in the training file: {listing(new, word='and')} in "
            f"{quote(task.variable)}. That file had {listing(trained_on, word='and')}, and the model's event is "
            f"{listing(task.events, word='or')}. If this file has other words or codes for those, write them as in "
            "training."
        )


def _note_lack_of_censoring(status: np.ndarray, is_event: np.ndarray, column: str, notes: Notes) -> None:
    """Warn if there are several statuses and all are events, as when R's 1 for censoring is taken for one."""
    if is_event.all() and len(set(status)) > 1:
        notes.doubt(
            f"Every status in {quote(column)} counts as an event, so nobody is censored. Check that none of "
            f"{listing(sorted(set(status)), word='and')} means being alive or lost."
        )


def _note_blank_statuses(ids: np.ndarray, column: str, notes: Notes) -> None:
    if len(ids):
        notes.doubt(
            f"A blank in {quote(column)} counts as censoring. Of those whose follow-up ends by the horizon, it is "
            f"blank for {_some(ids)}. If a blank can hide an event, the risks are too low."
        )


def _some(ids: np.ndarray) -> str:
    return f"{count(len(ids), 'subject')} ({listing(ids, most=3)})"
