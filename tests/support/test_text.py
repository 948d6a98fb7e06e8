"""Numbers are written on their own scale."""

import pytest

from core.support.text import in_full, moment, percentage, range_label, rounded


@pytest.mark.parametrize(
    ("time", "span", "written"),
    [
        (2018.0, 9, "2018"),
        (2018.254, 9, "2018.25"),
        (1234.56, 4_000, "1235"),
        (0.45833, 1, "0.46"),
        (0.000012345, 0.0001, "1.2e-05"),
        (1_700_000_123.4, 86_400, "1700000123"),
        (2018.0, 0, "2018"),
    ],
)
def test_a_time(time, span, written):
    assert moment(time, span, "year") == f"{written} (year)"


@pytest.mark.parametrize(
    ("share", "written"), [(0, "0%"), (0.004, "under 1%"), (0.456, "46%"), (0.996, "over 99%"), (1, "100%")]
)
def test_a_percentage_is_not_rounded_to_none_or_all(share, written):
    assert percentage(share) == written


def test_a_range_and_a_window():
    assert range_label(2010.0, 2019.0) == "2010 to 2019"
    assert range_label(-0.0, 0.30000000000000004) == "0 to 0.3"
    assert in_full(20210115.0) == "20210115"


@pytest.mark.parametrize(
    ("value", "written"),
    [(0.5, "0.500"), (99.96, "100"), (2018.2, "2018"), (107_401.2, "107,401"), (-0.01234, "-0.0123")],
)
def test_a_result(value, written):
    assert rounded(value) == written


def test_a_result_near_zero_is_written_like_the_ends_of_its_interval():
    assert rounded(-6.9e-5, width=0.00389) == "-0.00007"
    assert rounded(-6.9e-5, width=3e-5) == "-6.90e-05"
