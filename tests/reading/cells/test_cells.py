"""Numbers, dates and labels, as people write them."""

import csv
import io
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import IDATLabError, read_cohort

pytestmark = pytest.mark.reader


def text(rows, separator=",", **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, **dialect).writerows(rows)
    return buffer.getvalue()


def with_values(cells, separator=",", **options):
    rows = [("id", "time", "value"), *((1, time, cell) for time, cell in enumerate(cells))]
    return read_cohort(text(rows, separator).encode(), **options)


def with_times(cells, header="time", **options):
    rows = [("id", header, "value"), *((1, cell, 1) for cell in cells)]
    return read_cohort(text(rows).encode(), time=header, **options)


def with_outcomes(cells, **options):
    rows = [("id", "time", "value", "outcome"), *((number, 0, 1, cell) for number, cell in enumerate(cells))]
    return read_cohort(text(rows).encode(), **options)


@pytest.mark.parametrize(
    ("cells", "separator", "expected", "note"),
    [
        (["+1", "-.5", "5.", "1e3", "−2", "１２．５"], ",", [1, -0.5, 5, 1000, -2, 12.5], ""),
        (["1,234.5", "2,000", "987"], ",", [1234.5, 2000, 987], "thousands separators: 2 cells"),
        (["1.234,5", "2.000", "987"], ";", [1234.5, 2000, 987], "decimal comma"),
        (["1,234,567", "12,34,567"], "\t", [1234567, 1234567], "thousands"),
        (["1 234,5", "2\u202f000", "3\xa0000"], ";", [1234.5, 2000, 3000], "thousands"),
        (["1'234.5", "1’000"], ";", [1234.5, 1000], "thousands"),
        (["1,234", "2,345"], ";", [1.234, 2.345], "decimal comma"),
        (["1.234", "2.345"], "\t", [1.234, 2.345], "If they are thousands"),
        (["1.234", "0.345"], ";", [1.234, 0.345], ""),
        (["1,5", "2.5", ",5", "1,5e2"], ";", [1.5, 2.5, 0.5, 150], "mixes"),
        (["23.8 kg/m2", "24kg/m2"], ",", [23.8, 24], "by the number alone"),
        (["45%", "-1.5 %"], ",", [45, -1.5], "'#%'"),
        (["$1,200.50", "$3"], ",", [1200.5, 3], "'$#'"),
        (["1", "-", "#DIV/0!", ".a", "None", "?", "n/a", "NULL"], ",", [1], "7 rows had no value"),
        (["21", "22", "23", "-99"], ",", [21, 22, 23, -99], "'-99' may be a code"),
    ],
)
def test_numbers(cells, separator, expected, note):
    cohort = with_values(cells, separator)
    assert list(cohort.values[:, 0]) == expected
    assert note in " ".join(cohort.notes)


@pytest.mark.parametrize(
    ("cells", "separator", "point", "comma"),
    [
        (["1,234", "987"], ",", [1234, 987], [1.234, 987]),
        (["1.234", "987"], ";", [1.234, 987], [1234, 987]),
        (["1.234", "1,5", "2,5"], ";", [1.234, 1.5, 2.5], [1234, 1.5, 2.5]),
    ],
)
def test_a_mark_that_could_be_either_is_asked_about(cells, separator, point, comma):
    with pytest.raises(IDATLabError, match=f"'value', row 2: '{cells[0]}'.*--decimal"):
        with_values(cells, separator)
    assert list(with_values(cells, separator, decimal="point").values[:, 0]) == point
    assert list(with_values(cells, separator, decimal="comma").values[:, 0]) == comma


@pytest.mark.parametrize(("cells", "code"), [(["3.123", "-999.000"], -999), (["3.5", "9,999"], 9999)])
def test_a_declared_code_is_found_in_the_columns_own_convention(cells, code):
    assert list(with_values([*cells, "9.999"], missing=code).values[:, 0]) == [float(cells[0]), 9.999]


def test_another_column_shows_the_files_decimal_mark():
    with pytest.raises(IDATLabError, match="--decimal"):
        read_cohort(b'id,time,value,visits\n1,0,1.234,"1,2"\n')
    assert read_cohort(b"id\ttime\tvalue\n1\t0,5\t1.234\n").values[0, 0] == 1234


@pytest.mark.parametrize(
    "cell", ["1.2.3", "1,23,4", "12 34", "5a", "3 lb", "10²", "1-2", "(4)", "1/2", "No.3", "1e", "--1"]
)
def test_what_only_resembles_a_number_is_refused(cell):
    with pytest.raises(IDATLabError, match=r"row 4: .* is not a number"):
        with_values(["1", "2", cell])


@pytest.mark.parametrize(
    ("treatment", "expected"),
    [("half", [0.25, 3, 90]), ("limit", [0.5, 3, 90]), ("zero", [0, 3, 90]), ("missing", [3])],
)
def test_detection_limits(treatment, expected):
    cohort = with_values(["< 0,5", "3", "≥90"], ";", detection_limit=treatment)
    assert list(cohort.values[:, 0]) == expected
    assert "1 cell of 'value' (row 2)" in " ".join(cohort.notes)


def test_ranges_are_categories_not_detection_limits():
    assert list(with_outcomes(["<30", "30-50", ">50"]).outcome) == ["<30", "30-50", ">50"]


def test_declared_codes_are_missing_however_written_but_never_in_ids():
    data = b"id;time;value;age\n-99;0;-99,0;99\n-99;1;99;99\n2;0;blq;50\n2;99;5;-99\n"
    cohort = read_cohort(data, covariate="age", missing=[-99, "BLQ", "age=99"])
    rows = cohort.to_frame().iloc[:, :4].to_numpy().tolist()
    np.testing.assert_equal(rows, [["-99", 1, 99, np.nan], ["2", 99, 5, 50]])
    assert "2 cells of 'value' (from row 2), 3 cells of 'age'" in " ".join(cohort.notes)
    assert len(read_cohort(data, missing={"value": [-99, "blq", 99]})) == 1
    with pytest.raises(IDATLabError, match="no column 'agee'"):
        read_cohort(data, missing="agee=99")


DATES = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y", "%d-%m-%Y"),
    *("%d%b%Y", "%d-%b-%y", "%b %d, %Y", "%A, %d %B %Y"),
]
MOMENTS = [
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%d %H:%M:%S.%f",
    "%d%b%Y:%H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%d.%m.%Y, %H:%M:%S",
]


@pytest.mark.parametrize("layout", DATES + MOMENTS)
def test_dates_become_days_since_the_first_visit(layout):
    offsets = [0, 2, 370] if layout in DATES else [0, 0.5, 370.375]
    cells = [(datetime(2020, 2, 28) + timedelta(days)).strftime(layout) for days in offsets]
    assert list(with_times(cells[::-1]).times) == offsets


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2021-03-28T01:00:00+01:00", "2021-03-28 08:00 +0200", "2021-03-28T08:30-03:30"], [0, 0.25, 0.5]),
        (["2020m2", "2020m3"], [0, 29]),
        (["2020q1", "2020q2"], [0, 91]),
        (["Jan 2021", "Sept 2021"], [0, 243]),
        (["2021-01", "2021-02"], [0, 31]),
        (["Dec-20", "Jan-21"], [0, 31]),
        (["202112", "202201"], [0, 31]),
        (["1st March 2021", "2nd March 2021"], [0, 1]),
        (["31/12/99", "01/01/00"], [0, 1]),
        (["8:30", "1:00 pm"], [8.5, 13]),
        (["Baseline", "Week 4", "week 12"], [0, 4, 12]),
        (["Day -7", "Day 1"], [-7, 1]),
        (["1 month", "3 months"], [1, 3]),
        (["2020.5", "2021.25"], [2020.5, 2021.25]),
    ],
)
def test_other_ways_to_write_time(cells, expected):
    assert list(with_times(cells).times) == expected


def test_dates_saved_as_numbers():
    assert list(with_times([44211, 44267], "VisitDate").times) == [0, 56]
    assert "dates saved as numbers" in " ".join(with_times([44211, 44267]).notes)
    assert list(with_times([44211, 44267], origin="first-visit").times) == [0, 56]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["21-01-15", "21-02-16"], {}, "row 2: '21-01-15' can be 2015-01-21 or 2021-01-15"),
        (["13/01/2021", "01/13/2021"], {}, "another order"),
        (["13/01/2021", "14/01/2021", "01/13/2021"], {}, "row 4: '01/13/2021' is not a day-first date"),
        (["01/02/2021", "13/01/2021"], {"dates": "month-first"}, "row 3: '13/01/2021' is not a month-first date"),
        (["2021-01-01", "2021-01-02", "2021-02-30"], {}, "row 4: '2021-02-30' is not a date"),
        (["2021-01-01", "2021-01-02", "44211"], {}, "row 4: '44211' is not a date"),
        (["Week 1", "Week 2", "Month 3"], {}, "row 4: the time of 'Month 3' is not known, since the labels mix units"),
        (["visit-1", "visit-2"], {}, "row 2: the time of 'visit-1' is not known"),
    ],
)
def test_doubtful_times_are_refused(cells, options, message):
    with pytest.raises(IDATLabError, match=message):
        with_times(cells, **options)


def test_the_ambiguous_dates_are_read_as_told(inputs):
    with pytest.raises(IDATLabError, match=r"'time', row 2: '01/02/2021'.*'day-first' or 'month-first' \(--dates\)"):
        read_cohort(inputs / "dates-ambiguous.csv")
    assert list(read_cohort(inputs / "dates-ambiguous.csv", dates="day-first").times) == [0, 61, 0, 63]
    assert list(read_cohort(inputs / "dates-ambiguous.csv", dates="month-first").times) == [0, 61, 0, 63]


def test_day_numbers_cannot_be_counted_from_a_date():
    with pytest.raises(IDATLabError, match="Save both as dates"):
        read_cohort(b"id,date,value,born\n1,44000,3,1950-01-01\n", time="date", origin="born")


def test_time_zero_may_be_a_column_that_also_shows_the_order_of_dates():
    data = b"id,time,value,born\n1,01/02/2001,1,31/01/2000\n1,01/03/2001,1,\n2,01/02/2001,1,\n"
    cohort = read_cohort(data, origin="born", covariate="born")
    assert list(cohort.times) == [367, 395]
    assert cohort.time_name == "days since born"
    assert cohort.covariates["born"][0] == pytest.approx(2000 + 30 / 366, abs=0.005)
    assert "1 row had no time" in " ".join(cohort.notes)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["TRUE", "FALSE", "true", "TRUE"], ["TRUE", "FALSE", "TRUE", "TRUE"]),
        (["yes", " Y", "no ", "yes", "1", "0", "no"], ["yes", "yes", "no", "yes", "yes", "no", "no"]),
        (["Stage  II", "stage II", "Stage II", "None"], ["Stage II", "Stage II", "Stage II", "None"]),
        (["é", "e\u0301", "b"], ["é", "é", "b"]),
    ],
)
def test_spellings_of_a_label_are_one_class(cells, expected):
    assert list(with_outcomes(cells).outcome) == expected


def test_where_letter_case_may_matter_the_user_is_asked():
    with pytest.raises(IDATLabError, match=r"row 3: 'Aa' differs from 'AA'.*--letter-case"):
        with_outcomes(["AA", "Aa", "aa"])
    assert list(with_outcomes(["AA", "Aa", "aa"], letter_case="keep").outcome) == ["AA", "Aa", "aa"]
    ids = b"id,time,value\nP1,0,1\np1,1,1\n"
    with pytest.raises(IDATLabError, match="'id', row 3: 'p1' differs from 'P1'"):
        read_cohort(ids)
    assert list(read_cohort(ids, letter_case="ignore").ids) == ["P1"]
    assert list(read_cohort(ids, letter_case="keep").ids) == ["P1", "p1"]


COHORTS = st.dictionaries(
    st.text("0123456789abé", min_size=1, max_size=4),
    st.tuples(
        st.dictionaries(st.integers(1, 900), st.integers(-(10**9), 10**9), max_size=4),
        st.sampled_from(["ill", "né, a;b"]),
    ),
    min_size=1,
    max_size=6,
)


@pytest.mark.slow
@settings(max_examples=80)
@given(COHORTS, st.data())
def test_any_cohort_reads_back_from_any_dialect(subjects, data):
    def one_of(*options):
        return data.draw(st.sampled_from(options))

    separator = one_of(",", ";", "\t", "|")
    thousands, decimal = one_of(("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), ("'", "."))
    layout = one_of(None, *DATES)
    marker = one_of("", "NA", ".", "n/a", "-99")
    pad = one_of("", " ")

    def as_written(cents):
        if cents is None:
            return marker
        return f"{cents / 100:,.2f}".translate({ord(","): thousands, ord("."): decimal})

    expected = []
    rows = []
    for name, (visits, outcome) in subjects.items():
        for day, cents in ({0: 150} | visits | {999: None}).items():
            # The 28th of the month shows the order of dates.
            when = (datetime(2019, 2, 28) + timedelta(day)).strftime(layout) if layout else day
            has_outcome = day == 0 or one_of(True, False)
            cells = [name, when, as_written(cents), outcome if has_outcome else ""]
            rows.append([f"{pad}{cell}{pad}" for cell in cells])
            is_missing = cents is None or (marker == "-99" and cents == -9_900)
            if not is_missing:
                expected.append([name, day, cents / 100, outcome])
    header = [one_of(str.lower, str.upper, str.title)(name) + pad for name in ("id", "time", "value", "outcome")]
    rows = [header, *data.draw(st.permutations(rows))]
    if one_of(True, False):
        rows = [[str(number or ""), "", *row] for number, row in enumerate(rows)]
    rows.insert(one_of(1, len(rows)), [])
    above = one_of([], [["Cohort study; wave 2"], []], [["Exported by:", "clinic"]])
    written = text([*above, *rows], separator, lineterminator=one_of("\n", "\r\n", "\r"), quoting=one_of(0, 1))
    encoding = one_of("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")
    cohort = read_cohort(written.encode(encoding), missing=-99 if marker == "-99" else ())
    assert sorted(cohort.to_frame().to_numpy().tolist()) == sorted(expected)
