import numpy as np
import pytest

from core import IDATLabError, read_cohort
from core.explain.editing import with_visits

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
