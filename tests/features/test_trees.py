"""The trees as arrays, against scikit-learn's own predictions. This guards the reading of its private fields."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from core.cohort.outcomes import Classes, Numeric, Target
from core.features.trees import TreeHead, booster_as_arrays, fit_booster


def with_an_empty_column(table):
    return np.column_stack([np.full(len(table), np.nan), table])


def booster_and_stored_scores(training, new, y, kind):
    """scikit-learn's model, and the new subjects' scores from its arrays, which must skip an empty first column."""
    target = Target(np.arange(len(y)), y, kind)
    booster, columns = fit_booster(with_an_empty_column(training), target, rounds=25, seed=0)
    return booster, TreeHead().scores(booster_as_arrays(booster, columns, kind), with_an_empty_column(new))


def test_the_stored_trees_predict_as_scikit_learns(tables):
    training, new = tables
    booster, scores = booster_and_stored_scores(training, new, np.nansum(training, axis=1), Numeric())
    np.testing.assert_allclose(scores[:, 0], booster.predict(new), atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_stored_trees_give_scikit_learns_probabilities(tables, n_classes):
    training, new = tables
    y = pd.qcut(np.nansum(training, axis=1), n_classes, labels=False)
    booster, scores = booster_and_stored_scores(training, new, y, Classes(np.arange(n_classes)))
    np.testing.assert_allclose(softmax(scores, axis=1), booster.predict_proba(new), atol=1e-10)
