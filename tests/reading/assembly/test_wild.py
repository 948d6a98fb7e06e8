"""Wild cells are named with their rows, and do not decide the grid."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading_steps import read_table

from core import read_cohort
from core.cohort.grid import make_grid
from core.cohort.recipe import Columns, Recipe, Task
from core.cohort.wild import is_suspect
from core.reading.assembly.cohort_builder import build_cohort
from core.support.errors import Doubt


@pytest.fixture
def frame():
    """Sixty subjects with five dated visits each, and no slip."""
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(60), 5)
    days = np.tile(np.arange(5) * 70, 60) + rng.integers(0, 60, 300)
    dates = (pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
    age = rng.normal(50, 8, 60).round()[subject]
    outcome = rng.normal(size=60).round(2)[subject]
    values = rng.normal(70, 5, 300).round(1)
    return pd.DataFrame({"id": subject, "time": dates, "value": values, "age": age, "outcome": outcome})


def doubts(cohort):
    return [note for note in cohort.notes if isinstance(note, Doubt)]


def read(frame, **options):
    return read_cohort(frame.to_csv(index=False).encode(), covariate="age", **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "rows", "slip"),
    [
        ("time", [12], "2121-06-01"),
        ("time", [12], "1921-06-01"),
        ("value", [12], 7050.0),
        ("value", [12], -705.0),
        ("age", range(10, 15), 5000.0),
        ("outcome", range(10, 15), 130.0),
    ],
)
def test_a_slip_is_named_with_its_row_and_can_be_read_as_missing(frame, column, rows, slip):
    assert doubts(read(frame)) == []
    frame.loc[list(rows), column] = slip
    (doubt,) = doubts(read(frame))
    assert f"slip: '{slip}' in '{column}', row {rows[0] + 2}. " in doubt
    mended = read(frame, missing=doubt.choices[0].value)
    frame.loc[list(rows), column] = None
    pd.testing.assert_frame_equal(mended.to_frame(), read(frame).to_frame())
    assert doubts(mended) == []


def test_a_slip_in_a_wide_file_is_named_by_its_own_column(frame):
    wide = frame.assign(visit="bmi_" + (frame.index % 5).astype(str)).pivot(index="id", columns="visit", values="value")
    wide.loc[3, "bmi_2"] = 7050
    (doubt,) = doubts(read_cohort(wide.to_csv().encode(), wide=True))
    assert "'7050.0' in 'bmi_2', row 5" in doubt


def test_a_code_for_missing_is_pointed_out_once(frame):
    frame.loc[12, "value"] = -999
    assert len(doubts(read(frame))) == 1


def test_a_logged_variable_is_judged_on_that_scale(frame):
    frame["value"] = np.exp(frame["value"] / 2 - 35)
    frame.loc[12, "value"] = 5 * frame["value"].max()
    table = read_table(frame)
    columns = Columns(values=("value",))
    assert len(doubts(build_cohort(table, Recipe(columns))[0])) == 1
    assert doubts(build_cohort(table, Recipe(columns, Task(log_inputs=("value",))))[0]) == []


@pytest.mark.parametrize("slip", ["2121-06-01", "1921-06-01"])
def test_a_wild_date_does_not_stretch_the_grid(frame, slip):
    others = make_grid(read(frame[frame["id"] != 2]), 20)
    frame.loc[12, "time"] = slip
    np.testing.assert_allclose(make_grid(read(frame), 20), others)


def monthly(subjects=92):
    """Twelve visits each, so that one slip in a time zero moves more visits than single slips could."""
    subject = np.repeat(np.arange(subjects), 12)
    rng = np.random.default_rng(0)
    days = np.tile(np.arange(12) * 30, subjects) + rng.integers(0, 25, len(subject))
    dates = (pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
    values = rng.normal(70, 5, len(subject)).round(1)
    return pd.DataFrame({"id": subject, "time": dates, "value": values, "enrolled": "2020-12-20"})


@pytest.mark.parametrize(
    ("column", "rows", "slip", "origin"),
    [("time", [29], "1921-06-01", None), ("enrolled", range(24, 36), "2120-12-20", "enrolled")],
)
def test_a_slip_that_moves_all_of_a_subjects_visits_is_named_and_spares_the_grid(column, rows, slip, origin):
    frame = monthly()
    others = make_grid(read_cohort(frame[frame["id"] != 2], origin=origin), 20)
    frame.loc[list(rows), column] = slip
    cohort = read_cohort(frame.to_csv(index=False).encode(), origin=origin)
    (doubt,) = doubts(cohort)
    assert f"slip: '{slip}' in '{column}', row {rows[0] + 2}. " in doubt
    np.testing.assert_allclose(make_grid(cohort, 20), others)


def test_a_late_visit_that_everyone_has_stays_on_the_grid():
    frame = monthly()
    frame.loc[11::12, "time"] = "2031-01-01"
    cohort = read_cohort(frame)
    assert doubts(cohort) == []
    assert make_grid(cohort, 20)[-1] > 3_400


def test_more_slips_than_a_model_would_pull_in_are_still_named():
    frame = monthly()
    frame.loc[5::80, "value"] *= 100
    (doubt,) = doubts(read_cohort(frame))
    assert "and 9 more" in doubt


@given(seed=st.integers(0, 2**31), n=st.integers(20, 3_000), centre=st.floats(-1e6, 1e6), sign=st.sampled_from([-1, 1]))
def test_among_normal_values_only_the_slip_is_suspect(seed, n, centre, sign):
    values = centre + np.random.default_rng(seed).normal(size=n)
    assert not is_suspect(values).any()
    values[0] = centre + sign * 40
    values[1] = np.nan
    assert list(np.flatnonzero(is_suspect(np.append(values, centre)))) == [0]


@pytest.mark.parametrize(
    "values",
    [
        np.append(np.zeros(198), [1, 1]),  # a rare flag
        np.append(np.tile([0, 1, 2], 50), np.full(50, 52)),  # a late visit that many have
        2.0 ** np.arange(30),  # titres
    ],
)
def test_what_is_merely_rare_late_or_skewed_is_not_wild(values):
    assert not is_suspect(values.astype(float)).any()
