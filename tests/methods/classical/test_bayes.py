"""The Bayes floor as a method."""

import numpy as np
import pytest

from core import IDATLabError, read_cohort, simulate
from core.methods.factory import make_estimator


def test_it_gives_the_simulators_prediction():
    cohort = simulate(n=30)
    model = make_estimator("bayes").fit(cohort[:20])
    np.testing.assert_array_equal(model.predict(cohort[20:]), cohort.bayes[20:])


def test_it_refuses_a_cohort_that_was_read_and_not_simulated():
    cohort = simulate(n=30)
    model = make_estimator("bayes").fit(cohort[:20])
    with pytest.raises(IDATLabError, match="simulations only"):
        model.predict(read_cohort(cohort.to_frame()))
