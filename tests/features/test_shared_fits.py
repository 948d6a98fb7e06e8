"""Fits that are done once and shared, and the time that is reported for them."""

import numpy as np
import pytest

from core import simulate
from core.evaluation.fold import fit_and_test
from core.features import curve_model
from core.features.shared_fits import forget_shared_fits, shared_fit, time_saved
from core.methods.factory import make_method
from core.support.seconds import Seconds


@pytest.fixture
def em_runs(monkeypatch):
    """A list with an entry for each curve model that is fitted. The clocks count those, a second for each."""
    runs = []
    fit_by_aic = curve_model._fit_by_aic

    def counted(*arguments):
        runs.append(arguments)
        return fit_by_aic(*arguments)

    forget_shared_fits()
    monkeypatch.setattr(curve_model, "_fit_by_aic", counted)
    monkeypatch.setattr(Seconds, "now", lambda: Seconds(len(runs), len(runs)))
    yield runs
    forget_shared_fits()


def test_methods_share_one_curve_model_and_each_reports_its_time(em_runs):
    cohort = simulate(n=50)
    results = [fit_and_test(make_method(name), cohort[:40], cohort[40:]) for name in ("pace-linear", "pace-kernel")]
    assert len(em_runs) == 1
    assert [result.fit_time for result in results] == [Seconds(1, 1), Seconds(1, 1)]


def test_a_fit_that_is_used_twice_is_counted_once(em_runs):
    cohort = simulate(n=20)
    savings = []
    for _ in range(2):
        with time_saved() as saved:
            curve_model.fit_curves(cohort.subject_of_visit, cohort.times, cohort.values[:, 0])
            curve_model.fit_curves(cohort.subject_of_visit, cohort.times, cohort.values[:, 0])
        savings.append(saved())
    assert savings == [Seconds(0, 0), Seconds(1, 1)]


def test_only_equal_arrays_share_a_fit():
    first = shared_fit(np.copy, np.zeros(4))
    assert shared_fit(np.copy, np.zeros(4)) is first
    for other in (np.ones(4), np.zeros(4, dtype=np.int64), np.zeros((2, 2))):
        assert shared_fit(np.copy, other) is not first


def test_fits_are_forgotten_on_request_and_when_there_are_many():
    first = shared_fit(np.copy, np.zeros(1))
    forget_shared_fits()
    second = shared_fit(np.copy, np.zeros(1))
    assert second is not first
    for number in range(1, 1000):
        shared_fit(np.copy, np.full(1, number))
    assert shared_fit(np.copy, np.zeros(1)) is not second
