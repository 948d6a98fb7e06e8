"""A task as keywords and flags, and the way back from a recipe to those."""

import io
import shlex

import numpy as np
import pandas as pd
import pytest

from core import IDATLabError, read_cohort
from core.cohort.storage import cohort_from_bytes, cohort_to_bytes
from core.reading.origin import command_line, keywords_of
from core.reading.reader import Reading

VISITS = b"""id,day,Bili,site,status,end
a,0,1,north,Dead,900
a,365.25,2,north,Dead,900
a,730.5,4,north,Dead,900
a,800,16,north,Dead,900
b,-10,3,7,alive,2000
b,700,0.5,7,alive,2000
c,0,5,,alive,500
"""
READING = {"time": "day", "value": "bili", "convert": "days-to-years"}
WINDOWS = {"inputs": (-1, 1), "later": (1, 3)}
TASKS = {
    "mean": ({"rule": "mean", "of": "BILI"}, [10, 0.5, np.nan]),
    "logged": ({"rule": "mean", "of": "bili", "log": "bili", "log_outcome": True}, np.log([8, 0.5, np.nan])),
    "last": ({"rule": "last", "of": "bili", "regression": True}, [16, 0.5, np.nan]),
    "below": ({"rule": "below", "of": "bili", "threshold": 1}, ["no", "yes", None]),
    "above 0": ({"rule": "above", "of": "bili", "threshold": 0}, ["yes", "yes", None]),
    "event": (
        {"rule": "event", "of": "STATUS", "event": "dead", "follow_up": "End"},
        [(True, 900 / 365.25), (False, 2000 / 365.25), (False, 500 / 365.25)],
    ),
}


@pytest.mark.parametrize("name", TASKS)
def test_each_rule_gives_the_outcome_that_is_worked_out_by_hand(name):
    task, expected = TASKS[name]
    cohort = read_cohort(VISITS, **READING, **WINDOWS, **task)
    np.testing.assert_equal(cohort.outcome.tolist(), list(expected))
    assert cohort.visit_counts.tolist() == [2, 1, 1]


@pytest.mark.parametrize("name", TASKS)
def test_a_recipes_command_prints_its_cohort(name, idatlab, tmp_path):
    file = tmp_path / "my 'visits'.csv"
    file.write_bytes(VISITS)
    options = {"missing": {"Bili": 16}, "skip_row": [8]}
    cohort = read_cohort(file, **READING, **WINDOWS, **TASKS[name][0], **options, grouping="site")
    command = command_line("read", str(file), keywords_of(cohort.recipe, Reading.of(**options)))
    status, out, _ = idatlab(*shlex.split(command)[1:])
    assert status == 0
    expected = pd.read_csv(io.StringIO(cohort.to_frame().to_csv(index=False)))
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out)), expected, check_dtype=False)


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"inputs": "0-1"}, "'0-1' is not a window"),
        ({"inputs": (0, 1, 2)}, "is not a window"),
        ({"inputs": "0:nan"}, "end must be a number"),
        ({"inputs": "2:1"}, "ends before it starts"),
        ({"convert": "hours"}, "Choose one of 'days-to-years'"),
        ({"log": "site"}, "Take out 'site'"),
        ({"later": "1:3"}, "--later belongs to the rule"),
        ({"rule": "median"}, "rule cannot be 'median'"),
        ({"rule": "mean", **WINDOWS}, r"outcome variable \(--of\)"),
        ({"rule": "mean", "of": "bili", "later": "1:3"}, r"\(--inputs\)"),
        ({"rule": "mean", "of": "albumin", **WINDOWS}, "no column 'albumin' for the outcome's variable"),
        ({"rule": "mean", "of": "bili", "threshold": 0, **WINDOWS}, "--threshold belongs to the rule below or above"),
        ({"rule": "mean", "of": "bili", "outcome": "status", **WINDOWS}, "defined twice"),
        ({"rule": "mean", "of": "bili", "inputs": "0:2", "later": "1:3"}, "Leakage"),
        ({"thin_seed": 1}, "share of the visits"),
        ({"thin": 50}, "must be a number from"),
        ({"grouping": "centre"}, "no column 'centre' for grouping"),
    ],
)
def test_a_slip_in_the_task_is_refused(task, message):
    with pytest.raises(IDATLabError, match=message):
        read_cohort(VISITS, **READING | task)


def test_a_status_that_nobody_has_is_pointed_out():
    cohort = read_cohort(VISITS, **READING, **WINDOWS, rule="event", of="status", event="died", follow_up="end")
    assert any("No subject has the status 'died'" in note for note in cohort.notes)


def test_a_grouping_is_kept_beside_the_subjects_and_is_no_input():
    cohort = cohort_from_bytes(cohort_to_bytes(read_cohort(VISITS, **READING, grouping=["SITE", "end"])))
    assert cohort.covariates == {}
    assert cohort[1:].groupings["site"].tolist() == ["7", None]
    assert cohort.groupings["end"].tolist() == [900, 2000, 500]


def test_family_numbers_that_are_equal_only_as_numbers_stay_apart():
    cohort = read_cohort(b"id,time,value,family\na,0,1,1.1\nb,0,1,1.10\n", grouping="family")
    assert cohort.groupings["family"].tolist() == ["1.1", "1.10"]
