import numpy as np
import pandas as pd
import pytest

from core import Cohort, IDATLabError
from core.cohort.cohort import cohort_from_array
from core.cohort.grid import make_grid, nearest_point
from core.cohort.splits import hold_out


def test_indexing_takes_whole_subjects(clinic):
    cohort = clinic()
    frame = cohort.to_frame()
    expected = pd.concat([frame[frame["id"] == name] for name in ("007", "002")], ignore_index=True)
    pd.testing.assert_frame_equal(cohort[[7, 2]].to_frame(), expected)


def test_an_array_becomes_its_observed_cells():
    cohort = cohort_from_array([[np.nan, 5, 6], [7, np.nan, np.nan]])
    assert cohort.to_frame().iloc[:, :3].to_numpy().tolist() == [["0", 1, 5], ["0", 2, 6], ["1", 0, 7]]


@pytest.mark.parametrize(
    ("array", "message"),
    [([1.0, 2.0], "shape"), ([[1.0], [np.nan]], "'1' has no observed"), ([[np.inf]], "finite"), ([["a"]], "numbers")],
)
def test_bad_arrays_are_refused(array, message):
    with pytest.raises(IDATLabError, match=message):
        cohort_from_array(array)


def test_visits_out_of_order_are_refused():
    with pytest.raises(IDATLabError, match="in order of time"):
        Cohort(ids=np.array(["a"]), times=np.array([1.0, 0.0]), values=np.ones((2, 1)), offsets=np.array([0, 2]))


def test_the_grid_is_the_distinct_times_or_equal_bins():
    def seen_once_at(times):
        n = len(times)
        return Cohort(ids=np.arange(n).astype(str), times=times, values=np.ones((n, 1)), offsets=np.arange(n + 1))

    np.testing.assert_array_equal(make_grid(seen_once_at(np.array([7.0, 0, 7, 62]))), [0, 7, 62])
    times = np.random.default_rng(0).uniform(0, 10, 500)
    grid = make_grid(seen_once_at(times), 5)
    np.testing.assert_array_equal(np.bincount(nearest_point(grid, times)), np.histogram(times, 5)[0])
    np.testing.assert_array_equal(nearest_point(grid, np.array([-99.0, 99.0])), [0, 4])


def test_a_split_keeps_every_class_on_both_sides():
    classes = np.repeat([0, 1, 2], [90, 8, 2])
    assert list(np.bincount(classes[hold_out(100, 20, np.random.default_rng(0), classes)])) == [18, 2, 1]
