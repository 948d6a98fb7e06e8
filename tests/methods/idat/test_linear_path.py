"""The regression that runs beside the attention."""

from dataclasses import replace

import numpy as np
import pytest

from core import IDATClassifier, IDATRegressor, simulate
from core.cohort.outcomes import Numeric, Target
from core.estimator.model import fit_model
from core.estimator.schema import Schema
from core.features.curve_features import CurveScores
from core.features.linear_head import fit_linear_by_evidence, linear_scores
from core.methods.classical import mixed
from core.methods.factory import make_method
from core.methods.idat.linear_path import fit_path, share_to_keep
from core.methods.idat.tokens import Tokenizer

STILL = {"epochs": 1, "learning_rate": 1e-6, "device": "cpu"}
"""Settings under which the network stays as it starts."""


def target_of(cohort):
    return Target(cohort.ids, cohort.outcome, Numeric())


def path_of(cohort, is_validation):
    """The cohort's tokens, and the linear path that is fitted to them."""
    schema = Schema.of(cohort, target_of(cohort))
    encoded = schema.encode(cohort)
    tokenizer = Tokenizer.fit(encoded, target_of(cohort), schema, None)
    tokens = tokenizer.tokenize(encoded)
    return tokens, fit_path(encoded, tokenizer, tokens, target_of(cohort), is_validation, "predictive")


@pytest.mark.slow
@pytest.mark.parametrize("prevalence", [None, 0.4])
def test_before_it_learns_idat_is_a_regression_on_the_features_of_mixed(prevalence, monkeypatch):
    monkeypatch.setattr("core.methods.idat.method.share_to_keep", lambda *_: 0.0)
    monkeypatch.setattr(mixed, "_VARIANCE_OF_SCORES", 1)
    monkeypatch.setattr(CurveScores, "every", CurveScores.leading)
    cohort = simulate(n=200, prevalence=prevalence)
    idat = fit_model(make_method("idat", settings=STILL | {"components": "99%"}), cohort)
    expected = fit_model(make_method("mixed"), cohort)
    np.testing.assert_allclose(idat.outputs(cohort), expected.outputs(cohort), atol=2e-3)


def test_the_curve_model_is_the_one_that_other_methods_fit():
    cohort = simulate(n=60)
    idat = fit_model(make_method("idat", settings=STILL), cohort).method
    other = fit_model(make_method("mixed"), cohort).method
    assert idat.network.features.curves[0].model.covariance is other.fitted["curves.0.covariance"]


@pytest.mark.parametrize(("mean_gain", "share"), [(-1, 0.25), (0, 0.25), (0.075, 0.5), (0.12, 0.8), (0.5, 1)])
def test_the_network_keeps_a_share_that_grows_with_its_gain(mean_gain, share):
    gains = mean_gain + np.tile([-1, 1], 50)  # their standard error is 0.1
    assert share_to_keep(gains) == pytest.approx(share)


def test_shrinking_moves_predictions_towards_the_regression():
    cohort = simulate("II", n=60)
    idat = fit_model(make_method("idat", settings={"epochs": 3, "device": "cpu"}), cohort)
    network = idat.method.network
    predictions = [idat.outputs(cohort)]
    for share in (0.5, 0):
        network.shrink_towards_regression(share, network.features, np.zeros(network.head.regression.shape))
        predictions.append(idat.outputs(cohort))
    whole, half, none = predictions
    assert np.abs(whole - none).max() > 1e-4
    np.testing.assert_allclose(half, (whole + none) / 2, atol=1e-5)


def test_covariates_are_standardised_or_one_hot_and_their_mean_when_missing(clinic):
    cohort = clinic()
    age = cohort.covariates["age"]
    arm = cohort.covariates["arm"]
    age[3] = np.nan
    arm[4] = None
    tokens, path = path_of(cohort, np.arange(len(cohort)) < 10)
    table = path.features(tokens)

    standardised_age = (age - np.nanmean(age)) / np.nanstd(age)
    arm_indicators = arm[:, None] == ["a", "b", "c"]
    expected = np.column_stack([np.nan_to_num(standardised_age), arm_indicators])
    expected[4, 1:] = np.delete(expected[:, 1:], 4, axis=0).mean(axis=0)
    np.testing.assert_allclose(table[:, -4:], expected, atol=1e-6)
    assert table[:, :-8].var(axis=0).sum() == pytest.approx(2)  # the scores of two variables
    np.testing.assert_allclose(table[:, -8:-4].std(axis=0), 1)  # their residuals
    assert len(path.features) == table.shape[1]


def test_validation_subjects_are_judged_by_a_regression_that_has_not_seen_them():
    cohort = simulate(n=60)
    held = np.arange(60) < 15
    tokens, path = path_of(cohort, held)
    x = path.features(tokens)
    without_them = fit_linear_by_evidence(x[~held], target_of(cohort)[~held])
    expected = linear_scores(without_them.arrays, x[held])
    scores = x[held] @ path.regression[:-1] + path.regression[-1]
    np.testing.assert_allclose(scores + path.correction, expected)
    np.testing.assert_allclose(path.validation_scores, expected)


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
