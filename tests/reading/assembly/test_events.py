"""Reading a time to an event: who is at risk, and every way in which a status or a follow-up time can be bad."""

import pytest

from core import IDATLabError, read_cohort
from core.cohort.download import reading_arguments
from core.cohort.storage import cohort_from_bytes, cohort_to_bytes
from core.support.errors import Doubt

pytestmark = pytest.mark.reader

FILE = """id,time,value,status,end
early,0,1,dead,1
on_the_day,0,2,dead,2
gone,0,3,alive,1.5
inside,0,4,dead,3
inside,2.5,5,dead,3
censored,1,6,alive,4
beyond,0,7,dead,9
at_the_horizon,2,8,alive,6
"""
TASK = {"inputs": (0, 2), "rule": "event", "of": "status", "event": "dead", "follow_up": "end", "later": (2, 6)}
AT_RISK = {"at_the_horizon": (False, 6), "beyond": (True, 9), "censored": (False, 4), "inside": (True, 3)}


def read(rows="", **changes):
    return read_cohort((FILE + rows).encode(), **(TASK | changes))


def outcomes(cohort):
    return dict(zip(cohort.ids, cohort.outcome.tolist(), strict=True))


def doubts(cohort):
    return " ".join(note for note in cohort.notes if isinstance(note, Doubt))


def test_everyone_at_risk_at_the_landmark_counts_and_nobody_else():
    cohort = read()
    assert outcomes(cohort) == AT_RISK
    assert cohort.values.ravel().tolist() == [8, 7, 6, 4]
    assert cohort.target().values.tolist() == [[6, 0], [6, 0], [4, 0], [3, 1]]
    assert "ended by the landmark, 2: 3 subjects ('early', 'gone', 'on_the_day')" in " ".join(cohort.notes)


def test_a_cohort_comes_back_from_its_bytes_and_from_its_download():
    cohort = read()
    assert outcomes(cohort_from_bytes(cohort_to_bytes(cohort))) == AT_RISK
    assert outcomes(read_cohort(cohort.to_frame(), **reading_arguments(cohort))) == AT_RISK


def test_a_status_and_a_time_on_one_row_serve_all_of_a_subjects_rows():
    assert outcomes(read("once,0,1,,\nonce,1,1,dead,5\n"))["once"] == (True, 5)


def test_they_can_come_from_a_second_file_or_a_wide_one():
    second = b"id,status,end\na,dead,3\nb,alive,1\nc,alive,7\n"
    joined = read_cohort(b"id,time,value\na,0,1\nb,0,2\nc,1,3\n", join=second, **TASK)
    wide = read_cohort(b"id,x_0,x_1,status,end\na,1,,dead,3\nb,2,,alive,1\nc,,3,alive,7\n", wide=True, **TASK)
    assert outcomes(joined) == {"a": (True, 3), "c": (False, 7)}
    assert outcomes(wide) == outcomes(joined)


@pytest.mark.parametrize(
    ("rows", "changes", "message"),
    [
        ("odd,0,1,alive,-99\n", {}, "Subject 'odd' has a negative follow-up time in 'end', -99"),
        ("odd,0,1,alive,5\nodd,1,1,dead,5\n", {}, "Subject 'odd' has two values of 'status'.*end of follow-up"),
        ("odd,0,1,dead,4\nodd,1,1,dead,5\n", {}, "Subject 'odd' has two values of 'end'"),
        ("", {"later": (10, 12)}, "Nobody is at risk at the landmark, 10: follow-up ends from 1 to 9"),
        ("", {"later": (4, 3)}, "The horizon must come after the landmark"),
        ("", {"follow_up": "status"}, "cannot be both the status"),
        ("", {"log_outcome": True}, "Only an outcome that is a number has a logarithm"),
    ],
)
def test_what_cannot_be_right_is_refused(rows, changes, message):
    with pytest.raises(IDATLabError, match=message):
        read(rows, **changes)


@pytest.mark.parametrize(
    ("rows", "changes", "message", "added"),
    [
        ("odd,0,1,alive,\n", {}, "'end' is blank for 1 subject ('odd')", {}),
        ("odd,0,1,alive,-99\n", {"missing": -99}, "'end' is blank for 1 subject ('odd')", {}),
        ("odd,0,1,,5\n", {}, "by the horizon, it is blank for 1 subject ('odd')", {"odd": (False, 5)}),
        ("odd,0,1,dead,3\nodd,4,1,dead,3\n", {}, "after the event of 1 subject ('odd')", {"odd": (True, 3)}),
        ("odd,0,1,dead,1\nodd,2,1,dead,1\n", {}, "after the event of 1 subject ('odd')", {}),
        ("odd,0,1,alive,3\nodd,4,1,,\n", {}, "after the censoring of 1 subject ('odd')", {"odd": (False, 3)}),
        ("odd,0,1,moved,3\n", {}, "'alive' and 'moved' in 'status' count as censoring", {"odd": (False, 3)}),
        ("", {"later": (2, 20)}, "The horizon, 20, is past the last follow-up, 9", {}),
        ("", {"later": (2, 2.5)}, "There are no events in (2, 2.5]", {}),
    ],
)
def test_what_is_doubtful_is_read_with_a_warning(rows, changes, message, added):
    cohort = read(rows, **changes)
    assert message in doubts(cohort)
    assert message not in doubts(read())
    assert outcomes(cohort) == AT_RISK | added


def test_an_event_before_time_zero_is_no_slip_if_visits_came_before_it():
    assert outcomes(read("before,-3,1,dead,-1\n", inputs=(-5, 2))) == AT_RISK


def test_a_competing_event_is_pointed_out_where_a_blank_means_no_event():
    assert "A blank and 'moved' in 'status'" in doubts(
        read_cohort(FILE.replace("alive", "").encode() + b"odd,0,1,moved,3\n", **TASK)
    )
    assert "competing" not in doubts(read("odd,0,1,,5\n"))


def test_statuses_that_are_all_events_are_pointed_out():
    assert "nobody is censored" in doubts(read(event=["dead", "alive"]))
    assert "nobody is censored" not in doubts(read())


def test_a_study_that_ends_a_moment_before_the_horizon_is_pointed_out():
    rows = "".join(f"s{number},0,1,alive,5.9993\n" for number in range(10))
    assert "10 subjects are censored just before the horizon" in doubts(read(rows))
    assert "just before" not in doubts(read(rows, later=(2, 5.999)))


def test_an_events_download_that_is_read_as_two_classes_gets_a_warning():
    download = read().to_frame()
    assert "If 'outcome' is a status at the time 'follow_up'" in doubts(read_cohort(download))
    assert doubts(read_cohort(download.drop(columns="follow_up"))) == ""
