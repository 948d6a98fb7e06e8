"""Filling a subjects × (variables · grid times) table. What is learned comes from training subjects only."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from ..support.archive import Arrays

IMPUTATIONS = {"mean": "Mean at each time", "mice": "MICE", "locf": "Last value carried forward"}
_MICE_ROUNDS, _MICE_PREDICTORS, _MICE_SUBJECTS = 5, 128, 2_000


def learn_imputation(table: np.ndarray, points: int, method: str) -> Arrays:
    by_variable = table.reshape(len(table), -1, points)
    seen = np.sum(~np.isnan(by_variable), axis=0)
    # A time at which nobody was seen takes its variable's overall mean.
    overall = np.nansum(by_variable, axis=(0, 2)) / np.maximum(seen.sum(axis=1), 1)
    means = np.where(seen > 0, np.nansum(by_variable, axis=0) / np.maximum(seen, 1), overall[:, None]).ravel()
    return {"means": means} | (_chained_equations(table - means) if method == "mice" else {})


def impute(state: Arrays, table: np.ndarray, points: int, method: str) -> np.ndarray:
    if method == "locf":
        by_variable = table.reshape(len(table), -1, points)
        latest = np.maximum.accumulate(np.where(np.isnan(by_variable), 0, np.arange(points)), axis=2)
        table = np.take_along_axis(by_variable, latest, axis=2).reshape(table.shape)
    missing = np.isnan(table)
    centred = np.where(missing, 0, table - state["means"])
    if method == "mice":
        for column, equation in zip(state["mice.columns"], state["mice.equations"], strict=True):
            centred[missing[:, column], column] = centred[missing[:, column]] @ equation[:-1] + equation[-1]
    return centred + state["means"]


def mice_imputer(columns: int) -> IterativeImputer:
    """Bayesian ridge regressions in a chain, imputing their means: prediction needs no multiple draws."""
    nearest = _MICE_PREDICTORS if columns > _MICE_PREDICTORS + 1 else None
    return IterativeImputer(
        max_iter=_MICE_ROUNDS,
        initial_strategy="constant",
        fill_value=0,
        n_nearest_features=nearest,
        keep_empty_features=True,
        random_state=0,
    )


def _chained_equations(centred: np.ndarray) -> Arrays:
    """scikit-learn's fitted chain, as the column that each step fills and its linear equation."""
    sample = centred[np.sort(np.random.default_rng(0).permutation(len(centred))[:_MICE_SUBJECTS])]
    scale = np.sqrt(np.nansum(sample**2, axis=0) / np.maximum(np.sum(~np.isnan(sample), axis=0), 1))
    usable = np.flatnonzero(scale > 0)
    steps = []
    if len(usable) > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # a few rounds are the method
            steps = mice_imputer(len(usable)).fit(sample[:, usable] / scale[usable]).imputation_sequence_
    equations = np.zeros((len(steps), centred.shape[1] + 1))
    for equation, (column, others, regression) in zip(equations, steps, strict=True):
        equation[usable[others]], equation[-1] = regression.coef_ / scale[usable[others]], regression.intercept_
        equation *= scale[usable[column]]
    return {"mice.columns": usable[[step[0] for step in steps]], "mice.equations": equations}
