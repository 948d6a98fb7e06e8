"""Intervals, and the one rule for calling a difference clear."""

import math

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from core.support.estimate import Estimate, mean_of_replicates, mean_with_interval, proportion


@pytest.mark.parametrize(
    ("estimate", "written"),
    [
        (Estimate(2018.42, 2018.21, 2018.63), "2018.42 (95% CI 2018.21 to 2018.63)"),
        (Estimate(0.6128, 0.5412, 0.7044), "0.613 (95% CI 0.541 to 0.704)"),
        (Estimate(4.6e-5, -0.107, 0.107), "0.00 (95% CI -0.107 to 0.107)"),
    ],
)
def test_an_interval_has_the_digits_that_tell_its_ends_apart(estimate, written):
    assert estimate.describe() == written


@pytest.mark.parametrize(
    ("low", "high", "above", "below"),
    [(0.1, 2, True, False), (0, 2, False, False), (-2, -0.1, False, True), (math.nan, math.nan, False, False)],
)
def test_a_difference_is_clear_only_if_its_whole_interval_is_on_one_side(low, high, above, below):
    estimate = Estimate((low + high) / 2, low, high)
    assert estimate.is_clearly_above(0) == above
    assert estimate.is_clearly_below(0) == below
    assert (-estimate).is_clearly_below(0) == above


def test_replicates_give_students_interval():
    values = np.array([0.31, 0.27, 0.35, 0.30])
    estimate = mean_of_replicates(values)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (estimate.low, estimate.high) == pytest.approx(expected)


def test_one_replicate_gives_no_interval():
    assert not mean_of_replicates(np.array([0.3])).has_interval


def test_a_share_has_wilsons_interval():
    estimate = proportion(np.arange(40) < 7)
    assert (estimate.low, estimate.high) == pytest.approx(proportion_confint(7, 40, method="wilson"))


@pytest.mark.parametrize("n_centres", [6, 40])
def test_intervals_over_centres_of_unequal_size_cover_the_truth_where_those_over_subjects_do_not(n_centres):
    rng = np.random.default_rng(0)
    covers = []
    for _ in range(120):
        centre = np.arange(n_centres).repeat(rng.integers(5, 30, n_centres))
        errors = rng.normal(size=n_centres)[centre] + rng.normal(size=len(centre))
        loss = mean_with_interval(errors**2, at_least=0.0, clusters=centre)
        share = proportion(errors > 0, centre)
        naive = proportion(errors > 0)
        covers.append([loss.low < 2 < loss.high, share.low < 0.5 < share.high, naive.low < 0.5 < naive.high])
    of_loss, of_share, over_subjects = np.mean(covers, axis=0)
    assert of_loss > 0.85
    assert of_share > 0.9
    assert over_subjects < 0.75
