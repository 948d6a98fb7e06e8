"""The regression that runs beside the attention."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import RidgeCV

from core import IDATClassifier, IDATRegressor, simulate
from core.cohort.outcomes import Numeric, Target
from core.estimator.model import fit_model
from core.estimator.schema import Schema
from core.methods.factory import make_method
from core.methods.idat.linear_path import PathFeatures, fit_path
from core.methods.idat.tokens import Tokenizer

STILL = {"epochs": 1, "learning_rate": 1e-6, "device": "cpu"}
"""Settings under which the network stays as it starts."""


def target_of(cohort):
    return Target(cohort.ids, cohort.outcome, Numeric())


def tokenized(cohort):
    schema = Schema.of(cohort, target_of(cohort))
    tokenizer = Tokenizer.fit(schema.encode(cohort), target_of(cohort), schema, None)
    return tokenizer, tokenizer.tokenize(schema.encode(cohort))


@pytest.mark.slow
@pytest.mark.parametrize("prevalence", [None, 0.4])
def test_before_it_learns_idat_is_a_regression_on_pace_scores(prevalence):
    cohort = simulate(n=200, prevalence=prevalence)
    idat = fit_model(make_method("idat", settings=STILL), cohort)
    pace = fit_model(make_method("pace-linear"), cohort)
    np.testing.assert_allclose(idat.outputs(cohort), pace.outputs(cohort), atol=2e-3)


def test_covariates_are_standardised_or_one_hot_and_their_mean_when_missing(clinic):
    cohort = clinic()
    age = cohort.covariates["age"]
    arm = cohort.covariates["arm"]
    age[3] = np.nan
    arm[4] = None
    tokenizer, tokens = tokenized(cohort)
    features, table = PathFeatures.fit(tokenizer, tokens)

    standardised_age = (age - np.nanmean(age)) / np.nanstd(age)
    arm_indicators = arm[:, None] == ["a", "b", "c"]
    expected = np.column_stack([np.nan_to_num(standardised_age), arm_indicators])
    expected[4, 1:] = np.delete(expected[:, 1:], 4, axis=0).mean(axis=0)
    np.testing.assert_allclose(table[:, -4:], expected, atol=1e-6)
    np.testing.assert_allclose(features(tokens), table)
    assert table[:, :-4].var(axis=0).sum() == pytest.approx(2)
    assert len(features) == table.shape[1]


def test_validation_subjects_are_judged_by_a_regression_that_has_not_seen_them():
    cohort = simulate(n=60)
    held = np.arange(60) < 15
    tokenizer, tokens = tokenized(cohort)
    path = fit_path(tokenizer, tokens, target_of(cohort), held)
    x = path.features(tokens)
    expected = RidgeCV(np.logspace(-3, 4, 15)).fit(x[~held], cohort.outcome[~held]).predict(x[held])
    scores = x[held] @ path.regression[:-1] + path.regression[-1]
    np.testing.assert_allclose((scores + path.correction)[:, 0], expected)


@pytest.mark.slow
def test_intervals_keep_their_level_where_the_regression_overfits():
    rng = np.random.default_rng(0)
    covered = []
    for seed in range(6):
        cohort = simulate(n=400, observed=0.02, seed=seed)
        covariates = {f"x{j}": rng.normal(size=400) for j in range(60)}
        cohort = replace(cohort, covariates=covariates, outcome=sum(covariates.values()) + rng.normal(size=400))
        low, high = IDATRegressor(**STILL).fit(cohort[:100]).predict_interval(cohort[100:]).T
        covered.append(np.mean((low <= cohort.outcome[100:]) & (cohort.outcome[100:] <= high)))
    assert np.mean(covered) > 0.87


def test_far_from_the_data_predictions_grow_no_faster_than_the_inputs():
    cohort = simulate("II", n=200, observed=0.05)
    model = IDATRegressor(epochs=10, device="cpu").fit(cohort)
    near, far = (np.abs(model.predict(replace(cohort, values=k * cohort.values))).mean() for k in (1e3, 1e4))
    assert far / near == pytest.approx(10, rel=0.1)


def test_a_class_of_two_subjects_can_be_fitted():
    cohort = simulate(n=30)
    model = IDATClassifier(**STILL).fit(cohort, np.arange(30) < 2)
    assert model.predict_proba(cohort)[:, 1].mean() == pytest.approx(2 / 30, abs=1e-3)
