import numpy as np
import pytest

from core import IDATLabError, read_cohort
from core.explain.editing import covariate_of, with_covariates, with_visits

FINISHED_ROWS = [[5, 2, np.nan], [1, 7, 3], [5, 4, 9]]
UNFINISHED_ROWS = [[np.nan, 1, 1], [8, np.nan, np.nan]]


def read(rows):
    return read_cohort(b"id,time,a,b\n" + rows, value=["a", "b"])


def test_edited_visits_equal_the_same_rows_in_a_file():
    edited = with_visits(read(b"1,2,0,1\n1,3,1,0\n"), np.array(FINISHED_ROWS + UNFINISHED_ROWS))
    assert edited.to_frame().equals(read(b"1,1,7,3\n1,5,3,9\n").to_frame())


def test_edits_must_leave_a_visit():
    with pytest.raises(IDATLabError, match="needs a visit"):
        with_visits(read(b"1,1,7,3\n1,5,3,9\n"), np.array(UNFINISHED_ROWS))


@pytest.mark.parametrize(("age", "sex", "cells"), [(70.5, "m", b"70.5,m"), (None, None, b",")])
def test_edited_covariates_equal_the_same_cells_in_a_file(age, sex, cells):
    def first_subject(cells):
        file = b"id,time,a,age,sex\n1,0,5," + cells + b"\n2,0,6,50,m\n3,0,7,40,f\n"
        return read_cohort(file, value="a", covariate=["age", "sex"])[0]

    edited = with_covariates(first_subject(b"61,f"), {"age": age, "sex": sex})
    assert edited.to_frame().equals(first_subject(cells).to_frame())
    assert (covariate_of(edited, "age"), covariate_of(edited, "sex")) == (age, sex)


def test_a_covariate_that_was_recorded_after_the_window_is_unknown_until_it_is_typed_in():
    file = b"id,time,a,age\n1,0,5,\n1,9,6,60\n2,0,6,50\n"
    subject = read_cohort(file, value="a", covariate="age", inputs=(0, 1))[0]
    assert covariate_of(subject, "age") is None
    assert covariate_of(with_covariates(subject, {"age": 60.0}), "age") == 60
