"""Weeks, quarters, lengths of time and partial dates, as statistics packages write them in text."""

from datetime import date

import pandas as pd
import pyarrow as pa
import pytest

from core import IDATLabError, read_cohort
from core.reading.cells.dates import looks_like_dates, parse_dates
from core.support.errors import Doubt

pytestmark = pytest.mark.reader


def with_times(cells):
    return read_cohort(pd.DataFrame({"id": 1, "time": cells, "value": 1}))


def warnings_of(cohort):
    return [note for note in cohort.notes if isinstance(note, Doubt)]


@pytest.mark.parametrize(
    ("cells", "first_day"),
    [
        (["2020w5", "5 WK 2020", "05 wk 2020"], date(2020, 1, 29)),
        (["2020-W05", "2020W05", "2020 W05", "2020-W05-1", "2020-01-27/2020-02-02"], date(2020, 1, 27)),
        (["2020-W01"], date(2019, 12, 30)),
        (["2020-W53-7", "2020-W53-07"], date(2021, 1, 3)),
        (["2020q3", "2020 Q3", "2020-Q3", "Q3 2020", "Q3/2020", "3 Q 2020"], date(2020, 7, 1)),
        (["2020h2", "H2 2020", "2020M07", "2020JUL", "JUL2020", "UN-JUL-2020", "2020-07-UN"], date(2020, 7, 1)),
    ],
)
def test_a_period_is_its_first_day(cells, first_day):
    seconds = parse_dates(pa.array(cells)).seconds["day-first"]
    assert list(seconds) == [86_400 * (first_day - date(1970, 1, 1)).days] * len(cells)


@pytest.mark.parametrize(
    "cell", ["w5", "Q1", "h1", "5 wk", "2020", "3 days", "2020q5", "2020q0", "2020h3", "2020w0", "2020w54", "2021-W53"]
)
def test_labels_numbers_and_impossible_periods_are_no_dates(cell):
    assert not looks_like_dates(pa.array([cell]))


@pytest.mark.parametrize(
    "cells",
    [
        ["-0:30:00", "0:00:00", "+4:15:00", "36:00:00"],
        ["−00:30", "00:00", "04:15", "36:00"],
        ["-1 days +23:30:00", "0 days 00:00:00", "0 days 04:15:00", "1 days 12:00:00"],
        ["-1 day, 23:30:00", "0:00:00", "4:15:00", "1 day, 12:00:00"],
    ],
)
def test_lengths_of_time_are_hours(cells):
    assert list(with_times(cells).times) == [-0.5, 0, 4.25, 36]


def test_a_month_among_full_dates_is_warned_of(inputs):
    (warning,) = warnings_of(read_cohort(inputs / "partial-dates.csv"))
    assert "Column 'time' has 1 date without a day, among full dates: '2019-07' in row 3." in warning
    assert "'2019-07' is 2019-07-01" in warning
    assert "(--missing)" in warning


def test_the_warnings_choice_reads_a_partial_date_as_missing(inputs):
    (warning,) = warnings_of(read_cohort(inputs / "partial-dates.csv"))
    (choice,) = warning.choices
    cohort = read_cohort(inputs / "partial-dates.csv", **{choice.option: choice.value})
    assert list(cohort.times) == [0, 49, 0, 68, 0]
    assert warnings_of(cohort) == []


@pytest.mark.parametrize("cell", ["UN-JUL-2019", "UNJUL2019", "2019-07--", "Jul-19", "07/2019", "201907", "2019q3"])
def test_other_ways_to_leave_out_the_day(cell):
    (warning,) = warnings_of(with_times(["2019-07-15", "2019-09-02", cell]))
    assert f"'{cell}' is 2019-07-01" in warning


def test_a_warning_counts_the_rows_that_it_does_not_list():
    (warning,) = warnings_of(with_times(["2019-07-15", *(f"2019-0{month}" for month in range(1, 8))]))
    assert "'2019-05' in row 6 and 2 more" in warning


@pytest.mark.parametrize("cell", ["2019", "2019---15", "2019---05", "05/--/2019", "05-UNK-2019", "UN-UNK-2019", "UNK"])
def test_a_date_without_a_month_is_refused(cell):
    with pytest.raises(IDATLabError, match=rf"'time', row 3: '{cell}' is not a date.*\(--missing\)"):
        with_times(["2019-07-15", "2019-09-02", cell])


@pytest.mark.parametrize("cells", [["2019-07", "2019-08"], ["2019-07-15", "2019-07-16T08:30"]])
def test_months_alone_and_days_among_moments_are_ordinary(cells):
    assert warnings_of(with_times(cells)) == []
