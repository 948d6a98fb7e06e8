"""A date or time that a file declares as one is read as that time, whatever number stores it."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from core import IDATLabError, read_cohort
from core.reading.formats.opening import open_sheet

pytestmark = pytest.mark.reader

WRITERS = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}
DAY = date(2020, 10, 1)
MOMENT = datetime(2020, 10, 1, 8, 30, 15, 250_000)
DAYS_SINCE_1960 = (DAY - date(1960, 1, 1)).days
SECONDS_SINCE_1960 = (MOMENT - datetime(1960, 1, 1)).total_seconds()
SECONDS_SINCE_1582 = (MOMENT - datetime(1582, 10, 14)).total_seconds()


@pytest.fixture
def stored(tmp_path):
    """A function that writes these numbers as the times of a file, with a display format."""

    def write(kind, display, numbers):
        frame = pd.DataFrame({"id": 1.0, "time": np.array(numbers, dtype=float), "value": 1.0})
        WRITERS[kind](frame, tmp_path / "file", variable_format={"time": display})
        return tmp_path / "file"

    return write


def test_statas_months_are_those_of_its_text(inputs):
    from_stata = read_cohort(inputs / "months.dta", regression=True).to_frame()
    from_text = read_cohort(inputs / "months.csv", regression=True).to_frame()
    assert list(from_stata.iloc[:, 1]) == [0, 182, 366, 0, 181, 365, 0, 181, 365]
    # The text has the first two visits of the first two subjects.
    assert from_stata.iloc[[0, 1, 3, 4]].to_numpy().tolist() == from_text.to_numpy().tolist()


@pytest.mark.parametrize(
    ("kind", "displays", "number", "expected"),
    [
        ("dta", "%td %-td %d %dD_m_Y %tdCCYY-NN-DD", DAYS_SINCE_1960, DAY),
        ("dta", "%td", -1, date(1959, 12, 31)),
        ("dta", "%tw %w", 60 * 52 + 4, date(2020, 1, 29)),
        ("dta", "%tw", -1, date(1959, 12, 24)),
        ("dta", "%tm %-tm %m %tmMon_CCYY", 60 * 12 + 9, DAY),
        ("dta", "%tq %q", 60 * 4 + 3, DAY),
        ("dta", "%th", 60 * 2 + 1, date(2020, 7, 1)),
        ("dta", "%tc %tcCCYY-NN-DD_HH:MM %tcHH:MM", 1_000 * SECONDS_SINCE_1960, MOMENT),
        ("dta", "%tC %tCHH:MM", 1_000 * (SECONDS_SINCE_1960 + 27), MOMENT),  # there had been 27 leap seconds
        ("sav", "DATE11 ADATE10 EDATE10 SDATE10 JDATE7 MOYR8 QYR8 WKYR10", SECONDS_SINCE_1582, DAY),
        ("sav", "DATETIME23.2 YMDHMS19", SECONDS_SINCE_1582, MOMENT),
        (
            "xpt",
            "DATE9. MONYY7. YYMON. YYQ6. YYMMN6. YEAR4. JULIAN7. WEEKDATX. B8601DA. E8601DA10.",
            DAYS_SINCE_1960,
            DAY,
        ),
        ("xpt", "DATETIME20. DTDATE9. E8601DT19. B8601DN. TOD8.", SECONDS_SINCE_1960, MOMENT),
    ],
)
def test_a_display_format_says_what_a_number_counts(stored, kind, displays, number, expected):
    for display in displays.split():
        time, missing = open_sheet(stored(kind, display, [number, np.nan])).columns[1].to_pylist()
        assert pd.Timestamp(time) == pd.Timestamp(expected), display
        assert missing == ""


@pytest.mark.parametrize(
    ("kind", "displays", "hour"),
    [
        ("dta", "%tcHH:MM %tcHh:MM_am %tcHH:MM:SS.sss", 3_600_000),
        ("sav", "TIME8 DTIME11 MTIME8", 3_600),
        ("xpt", "TIME8. HHMM5. TOD8. MMSS. E8601TM.", 3_600),
    ],
)
def test_a_clock_is_hours_before_zero_and_past_midnight(stored, kind, displays, hour):
    hours = [-0.5, 0, 8.25, 36]
    for display in displays.split():
        assert list(read_cohort(stored(kind, display, hour * np.array(hours))).times) == hours, display


@pytest.mark.parametrize(("kind", "display"), [("dta", "%ty"), ("dta", "%tg"), ("sav", "F8.0"), ("xpt", "TIMEPT.")])
def test_years_and_other_numbers_stay_numbers(stored, kind, display):
    assert list(read_cohort(stored(kind, display, [2020, 2021])).times) == [2020, 2021]


def test_a_business_calendar_is_pointed_out(stored):
    assert "business calendar" in " ".join(read_cohort(stored("dta", "%tbclinic", [1, 2])).notes)


@pytest.mark.parametrize("display", ["%td", "%tw", "%tm", "%tc"])
@pytest.mark.parametrize("number", [-9e13, 1e20])
def test_a_number_beyond_the_calendar_is_named(stored, display, number):
    with pytest.raises(IDATLabError, match=r"'time', row 3: '(-90+|1e\+20)' is not a date"):
        read_cohort(stored("dta", display, [700, 701, number]))


@pytest.fixture(params=["data frame", "Parquet"])
def held(request, tmp_path):
    """A function that gives a source with these times."""

    def source(times):
        frame = pd.DataFrame({"id": 1, "time": times, "value": 1})
        if request.param == "data frame":
            return frame
        frame.to_parquet(tmp_path / "file")
        return tmp_path / "file"

    return source


@pytest.mark.parametrize(
    ("frequency", "expected"),
    [("M", [0, 29]), ("Q", [0, 91]), ("Q-JAN", [0, 90]), ("W", [0, 7]), ("D", [0, 1]), ("Y", [2020, 2021])],
)
def test_pandas_periods_start_on_their_first_day(held, frequency, expected):
    assert list(read_cohort(held(pd.period_range("2020-02-03", periods=2, freq=frequency))).times) == expected


@pytest.mark.parametrize(
    ("hours", "expected", "in_days"),
    [
        ([-0.5, 0, 4, 36], [-0.5, 0, 4, 36], []),
        ([0, 24, 48], [0, 1, 2], ["time"]),
        ([0, 12, 168], [0, 0.5, 7], ["time"]),
        ([-180, 12], [-7.5, 0.5], ["time"]),
    ],
)
def test_lengths_of_time_are_hours_within_a_week_and_otherwise_days(held, hours, expected, in_days):
    source = held(pd.to_timedelta([*hours, None], unit="h"))
    assert list(read_cohort(source).times) == expected
    assert open_sheet(source).in_days == in_days


def test_short_lengths_keep_their_microseconds(held):
    hours = read_cohort(held(pd.to_timedelta([0, 250, 1_500], unit="us"))).times
    np.testing.assert_allclose(3_600e6 * hours, [0, 250, 1_500])


def test_pythons_lengths_of_time_have_the_note_on_days():
    frame = pd.DataFrame({"id": 1, "time": pd.Series([timedelta(0), timedelta(30)], dtype=object), "value": 1})
    assert "'time' were read as days" in " ".join(read_cohort(frame).notes)


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (pa.array([0, 86_400_000], pa.date64()), [0, 1]),
        (pa.array([1_800, 7_200], pa.time32("s")), [0.5, 2]),
        (pa.array([0, 5_400 * 10**9], pa.time64("ns")), [0, 1.5]),
        (pa.array([0, 43_200], pa.timestamp("s", "Asia/Tokyo")), [0, 0.5]),
    ],
)
def test_parquets_own_types(tmp_path, times, expected):
    pq.write_table(pa.table({"id": [1, 1], "time": times, "value": [1, 2]}), tmp_path / "file")
    assert list(read_cohort(tmp_path / "file").times) == expected
