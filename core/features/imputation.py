"""Filling the gaps of a gridded table, which is subjects × (variables · grid times) with NaN for unobserved.

There are three imputations:

* ``mean`` fills a gap with the training subjects' mean of that variable at that time.
* ``locf`` carries a subject's last value forward, and uses the mean before the first.
* ``mice`` starts from the means, and then regresses each column on the others in turn, for a few rounds
  (multivariate imputation by chained equations).

What they learn comes from the training subjects only, and is kept as plain arrays.
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from ..support.archive import Arrays

IMPUTATIONS = {"mean": "Mean at each time", "mice": "MICE", "locf": "Last value carried forward"}
"""Each imputation's label, by its name in a method's settings."""
_MICE_ROUNDS = 5
_MOST_MICE_PREDICTORS = 128
_MOST_MICE_SUBJECTS = 2_000


def learn_imputation(table: np.ndarray, n_times: int, imputation: str) -> Arrays:
    """What ``impute`` needs to know of the training subjects' table, whose grid has ``n_times`` times."""
    means = _column_means(table, n_times)
    if imputation == "mice":
        return {"means": means, **_learn_chained_equations(table - means)}
    return {"means": means}


def impute(learned: Arrays, table: np.ndarray, n_times: int, imputation: str) -> np.ndarray:
    """A copy of the table with every gap filled."""
    if imputation == "locf":
        table = _carried_forward(table, n_times)
    is_missing = np.isnan(table)
    centred = np.where(is_missing, 0, table - learned["means"])
    if imputation == "mice":
        for column, equation in zip(learned["mice.columns"], learned["mice.equations"], strict=True):
            subjects = is_missing[:, column]
            centred[subjects, column] = centred[subjects] @ equation[:-1] + equation[-1]
    return centred + learned["means"]


def _column_means(table: np.ndarray, n_times: int) -> np.ndarray:
    """Each column's mean. A time at which nobody was seen takes its variable's overall mean."""
    values = table.reshape(len(table), -1, n_times)  # subjects × variables × times
    n_seen = np.sum(~np.isnan(values), axis=0)  # variables × times
    mean_at_time = np.nansum(values, axis=0) / np.maximum(n_seen, 1)
    overall_mean = np.nansum(values, axis=(0, 2)) / np.maximum(n_seen.sum(axis=1), 1)
    return np.where(n_seen > 0, mean_at_time, overall_mean[:, None]).ravel()


def _carried_forward(table: np.ndarray, n_times: int) -> np.ndarray:
    """The table with each gap filled by the subject's latest earlier value of that variable, if there is one."""
    values = table.reshape(len(table), -1, n_times)  # subjects × variables × times
    time_if_seen = np.where(np.isnan(values), 0, np.arange(n_times))
    latest_time_seen = np.maximum.accumulate(time_if_seen, axis=2)
    return np.take_along_axis(values, latest_time_seen, axis=2).reshape(table.shape)


def mice_imputer(n_columns: int) -> IterativeImputer:
    """scikit-learn's chain of Bayesian ridge regressions. It imputes their means, as prediction needs no draws."""
    has_too_many_predictors = n_columns - 1 > _MOST_MICE_PREDICTORS
    return IterativeImputer(
        max_iter=_MICE_ROUNDS,
        initial_strategy="constant",
        fill_value=0,
        n_nearest_features=_MOST_MICE_PREDICTORS if has_too_many_predictors else None,
        keep_empty_features=True,
        random_state=0,
    )


def _learn_chained_equations(centred: np.ndarray) -> Arrays:
    """The steps of the fitted chain: the column that each fills, and its equation (slopes, then intercept)."""
    n_subjects, n_columns = centred.shape
    chosen = np.random.default_rng(0).permutation(n_subjects)[:_MOST_MICE_SUBJECTS]
    sample = centred[np.sort(chosen)]
    n_seen = np.sum(~np.isnan(sample), axis=0)
    scale = np.sqrt(np.nansum(sample**2, axis=0) / np.maximum(n_seen, 1))

    # The chain is fitted to the columns that vary, after they are standardised.
    varying = np.flatnonzero(scale > 0)
    steps = []
    if len(varying) > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the limit on rounds is part of the method
            steps = mice_imputer(len(varying)).fit(sample[:, varying] / scale[varying]).imputation_sequence_

    filled_columns = np.zeros(len(steps), dtype=np.int64)
    equations = np.zeros((len(steps), n_columns + 1))
    for step, (filled, predictors, regression) in enumerate(steps):
        filled_columns[step] = varying[filled]
        predictor_columns = varying[predictors]
        equations[step, predictor_columns] = regression.coef_ / scale[predictor_columns]
        equations[step, -1] = regression.intercept_
        equations[step] *= scale[filled_columns[step]]
    return {"mice.columns": filled_columns, "mice.equations": equations}
