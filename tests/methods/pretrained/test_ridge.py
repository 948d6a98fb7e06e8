"""The averaged ridge regression, against scikit-learn, SciPy and plain refitting."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.linear_model import Ridge as LibraryRidge

from core.methods.pretrained import ridge as ridge_module
from core.methods.pretrained.evidence import PENALTIES, Spectra
from core.methods.pretrained.relevance import relevance_of_columns
from core.methods.pretrained.ridge import Prompt, Ridge, linear_predictor

RNG = np.random.default_rng(0)
X = RNG.normal(2, 1, (40, 6))
Y = 5 + X @ RNG.normal(size=6) + 2 * RNG.normal(size=40)
WEIGHTS = RNG.uniform(0.3, 3, 40)
NEW = RNG.normal(2, 1, (5, 6))
SCALINGS = RNG.uniform(0.2, 2, (3, 6))
PROMPT = Prompt(X, Y, WEIGHTS, noise_is_known=False)


def library_prediction(scaling, penalty):
    fitted = LibraryRidge(alpha=penalty).fit(X * scaling, Y, sample_weight=WEIGHTS)
    return fitted.predict(NEW * scaling)


def test_it_is_the_mean_of_scikit_learns_ridges_by_their_probabilities(monkeypatch):
    monkeypatch.setattr(ridge_module, "_ROWS_AT_ONCE", 7)
    ridge = Ridge.fit(Prompt(X, Y, WEIGHTS, noise_is_known=False), SCALINGS)
    predictions = [[library_prediction(scaling, penalty) for penalty in PENALTIES] for scaling in SCALINGS]
    expected = np.tensordot(ridge.probabilities, predictions)
    assert ridge.probabilities.max() < 0.9  # so that this is a real average
    np.testing.assert_allclose(linear_predictor(ridge.coefficients, NEW), expected, rtol=1e-9)


@pytest.mark.parametrize("noise_is_known", [True, False])
def test_the_evidence_is_the_normal_density_of_the_responses(noise_is_known):
    def log_density(slopes_covariance):
        # An intercept with a huge variance is, in the limit, one that is not penalised.
        covariance = np.diag(1 / WEIGHTS) + X @ slopes_covariance @ X.T + 1e6
        noise = 1 if noise_is_known else Y @ np.linalg.solve(covariance, Y) / (len(Y) - 1)
        return multivariate_normal(cov=noise * covariance).logpdf(Y) + np.log(noise) / 2

    prompt = Prompt(X, Y, WEIGHTS, noise_is_known)
    of_a_constant = log_density(np.zeros((6, 6)))
    expected = [log_density(np.diag(SCALINGS[1] ** 2) / penalty) - of_a_constant for penalty in PENALTIES[4:]]
    np.testing.assert_allclose(prompt.log_evidence(Spectra.of(prompt.gram, SCALINGS))[1, 4:], expected, atol=1e-2)


def test_leave_one_out_equals_refitting_without_each_subject():
    ridge = Ridge.fit(PROMPT, SCALINGS)
    penalty = np.zeros((7, 7))  # none on the intercept
    penalty[1:, 1:] = np.linalg.inv(ridge.inverse) - PROMPT.gram
    design = np.column_stack([np.ones(len(X)), X])
    refitted = []
    for subject in range(len(X)):
        weighted = design.T * WEIGHTS * (np.arange(len(X)) != subject)
        refitted.append(design[subject] @ np.linalg.solve(weighted @ design + penalty, weighted @ Y))
    assert np.linalg.eigvalsh(penalty[1:, 1:]).min() > 0
    np.testing.assert_allclose(ridge.leave_one_out(), refitted, rtol=1e-9)


def test_attention_is_each_responses_effect_on_the_prediction():
    ridge = Ridge.fit(PROMPT, SCALINGS)
    effects = []
    for unit in np.eye(len(X)):
        refitted = Ridge.fit(Prompt(X, unit, WEIGHTS, noise_is_known=False), SCALINGS, ridge.probabilities)
        effects.append(linear_predictor(refitted.coefficients, NEW))
    np.testing.assert_allclose(ridge.attention(NEW), np.transpose(effects), atol=1e-10)
    np.testing.assert_allclose(ridge.attention(NEW).sum(axis=1), 1)


def test_relevance_is_in_proportion_to_the_size_of_a_groups_slopes():
    rng = np.random.default_rng(1)
    group = np.repeat([0, 1, 2], 60)
    x = rng.normal(size=(1_000, len(group)))
    y = x @ (np.array([1, 0.4, 0])[group] * rng.choice([-1, 1], len(group))) + rng.normal(size=len(x))
    relevance = relevance_of_columns(Prompt(x, y, np.ones(len(x)), False), np.ones((1, len(group))), group)
    np.testing.assert_allclose(relevance[::60], [1, 0.4, 0], atol=0.1)
