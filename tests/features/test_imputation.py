"""The imputations, against pandas and scikit-learn."""

import numpy as np
import pandas as pd
import pytest

from core.features.imputation import impute, learn_imputation, mice_imputer

N_TIMES = 3


def imputed(training, new, imputation):
    return impute(learn_imputation(training, N_TIMES, imputation), new, N_TIMES, imputation)


def test_mean_fills_with_the_training_subjects_means(tables):
    training, new = tables
    expected = pd.DataFrame(new).fillna(pd.DataFrame(training).mean())
    np.testing.assert_allclose(imputed(training, new, "mean"), expected)


def test_locf_carries_forward_within_a_variable_and_starts_from_the_training_means(tables):
    training, new = tables
    frame = pd.DataFrame(new)
    carried = pd.concat([frame.iloc[:, :N_TIMES].ffill(axis=1), frame.iloc[:, N_TIMES:].ffill(axis=1)], axis=1)
    np.testing.assert_allclose(imputed(training, new, "locf"), carried.fillna(pd.DataFrame(training).mean()))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_stored_chain_equals_scikit_learns_mice(tables):
    training, new = tables
    centre = np.nanmean(training, axis=0)
    scale = np.nanstd(training, axis=0)
    imputer = mice_imputer(n_columns=6).fit((training - centre) / scale)
    expected = centre + scale * imputer.transform((new - centre) / scale)
    np.testing.assert_allclose(imputed(training, new, "mice"), expected, atol=1e-8)
