import numpy as np
import pandas as pd
import pytest

from core import read_cohort
from core.explain.effects import mean_of_known
from core.explain.peaks import clear_peak, highest_window, when_seen
from core.support.estimate import Estimate


@pytest.mark.parametrize(("margin", "peak"), [(0.1, 1), (0.6, None)])
def test_a_peak_is_named_only_where_the_bands_support_it(margin, peak):
    with_bands = [Estimate(mean, mean - margin, mean + margin) for mean in (1, 2, 1.1)]
    of_one_subject = mean_of_known(np.array([9.0]))
    assert clear_peak([*with_bands, of_one_subject]) == peak


@pytest.mark.parametrize(("n_subjects", "highest"), [([200, 1, 10], 2), ([200, 10, 10], 1), ([1, 1, 0], 1)])
def test_a_window_with_few_subjects_is_the_highest_only_if_all_have_few(n_subjects, highest):
    assert highest_window(np.array([1.0, 9.0, 2.0]), np.array(n_subjects)) == highest


@pytest.mark.parametrize(("window", "words"), [(0, "at 0"), (1, "near 1.5"), (2, "from 2.1 to 2.4")])
def test_a_window_is_named_by_its_visits(window, words):
    visits = pd.DataFrame({"id": [1, 1, 2, 2], "years": [0, 2.1, 0, 2.4], "value": [1.0, 2.0, 3.0, 5.0]})
    cohort = read_cohort(visits, time="years")
    assert when_seen(cohort, np.array([0.5, 1.5, 2.5]), window) == f"{words} (years)"
