from dataclasses import replace

import numpy as np
import pytest
from core.estimator.base import Target
from sklearn.linear_model import RidgeCV

from core import IDATClassifier, IDATRegressor, simulate
from core.estimator.schema import Schema
from core.methods.idat.linear_path import Features, fit_path
from core.methods.idat.tokens import Tokenizer
from core.methods.registry import make_model

STILL = {"epochs": 1, "learning_rate": 1e-6, "device": "cpu"}


def tokenized(cohort):
    schema = Schema.of(cohort, cohort.outcome, is_numeric=True)
    tokenizer = Tokenizer.fit(schema.encode(cohort), Target(cohort.outcome), schema, None)
    return tokenizer, tokenizer.tokenize(schema.encode(cohort))


@pytest.mark.parametrize("prevalence", [None, 0.4])
def test_before_it_learns_idat_is_a_regression_on_pace_scores(prevalence):
    cohort = simulate(n=200, prevalence=prevalence)
    classes = cohort.has_classes
    idat, pace = make_model("idat", classes, 0, STILL), make_model("pace-linear", classes, 0)
    np.testing.assert_allclose(idat.fit(cohort)._outputs(cohort), pace.fit(cohort)._outputs(cohort), atol=2e-3)


def test_covariates_are_standardised_or_one_hot_and_their_mean_when_missing(clinic):
    cohort = clinic()
    cohort.covariates["age"][3], cohort.covariates["arm"][4] = np.nan, None
    features, table = Features.fit(*(parts := tokenized(cohort)))
    age = cohort.covariates["age"]
    expected = np.c_[
        np.nan_to_num((age - np.nanmean(age)) / np.nanstd(age)), cohort.covariates["arm"][:, None] == [*"abc"]
    ]
    expected[4, 1:] = np.delete(expected[:, 1:], 4, axis=0).mean(axis=0)
    np.testing.assert_allclose(table[:, -4:], expected, atol=1e-6)
    np.testing.assert_allclose(features(parts[1]), table)
    assert table[:, :-4].var(axis=0).sum() == pytest.approx(2) and len(features) == table.shape[1]


def test_validation_subjects_are_judged_by_a_regression_that_has_not_seen_them():
    cohort, held = simulate(n=60), np.arange(60) < 15
    tokenizer, tokens = tokenized(cohort)
    features, whole, correction = fit_path(tokenizer, tokens, Target(cohort.outcome), held)
    x = features(tokens)
    expected = RidgeCV(np.logspace(-3, 4, 15)).fit(x[~held], cohort.outcome[~held]).predict(x[held])
    np.testing.assert_allclose((x[held] @ whole[:-1] + whole[-1] + correction)[:, 0], expected)


def test_intervals_keep_their_level_where_the_regression_overfits():
    rng, covered = np.random.default_rng(0), []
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
    assert IDATClassifier(**STILL).fit(cohort, np.arange(30) < 2).predict_proba(cohort)[:, 1].mean() == pytest.approx(
        2 / 30, abs=1e-3
    )
