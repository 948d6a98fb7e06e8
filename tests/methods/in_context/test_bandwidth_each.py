"""The rule "cv-each", which gives each covariate a bandwidth of its own."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from core import IDATLabError, InContextRegressor, LocalPolynomialRegressor, load_model
from core.methods.in_context.exact.gaps import EstimateFlag
from core.methods.in_context.points import EXAMPLES, complete_points
from core.methods.in_context.scene import local_fit, make_scene
from core.methods.in_context.smoother import Smoother, SmootherSettings
from core.methods.in_context.trace import constructed_trace

EACH = SmootherSettings(degree=1, bandwidth="cv-each")
RNG = np.random.default_rng(0)
X = RNG.random((150, 2)) * [10, 300]
QUERIES = RNG.uniform(0.1, 0.9, (40, 2)) * [10, 300]


def truth(x):
    """A wave in the first covariate, and a line in the second."""
    return np.sin(x[:, 0]) + x[:, 1] / 300


Y = truth(X) + 0.1 * RNG.normal(size=len(X))


@pytest.fixture(scope="module")
def smoother():
    return Smoother(complete_points(X, Y, ["wave", "line"]), EACH)


def test_the_covariate_that_acts_linearly_gets_the_wider_window(smoother):
    wave, line = smoother.bandwidths
    assert line > 4 * wave


def test_it_is_nearer_the_truth_than_one_bandwidth():
    def error(rule):
        estimates = LocalPolynomialRegressor(degree=1, bandwidth=rule).fit(X, Y).predict(QUERIES)
        return np.mean((estimates - truth(QUERIES)) ** 2)

    assert error("cv-each") < 0.6 * error("cv")


def test_every_view_gives_the_weighted_regression_with_those_bandwidths(smoother):
    query = QUERIES[0]
    half_widths = smoother.bandwidths * np.ptp(X, axis=0)
    weights = np.maximum(1 - np.abs((X - query) / half_widths).sum(axis=1), 0) ** 2
    (expected,) = LinearRegression().fit(X, Y, sample_weight=weights).predict([query])

    fit = local_fit(smoother, query, None, ["constructed"])
    np.testing.assert_allclose(fit.weights, weights, atol=1e-12)
    np.testing.assert_allclose(fit.reach, half_widths)
    assert fit.estimates == pytest.approx({"exact": expected, "constructed": expected})
    assert constructed_trace(smoother, query, "whitening", depth=1).estimates[-1] == pytest.approx(expected)


def test_with_one_covariate_it_is_cv():
    each, common = (LocalPolynomialRegressor(bandwidth=rule).fit(X[:, :1], Y) for rule in ("cv-each", "cv"))
    assert each.bandwidth_ == common.bandwidth_


@pytest.mark.parametrize("estimator", [LocalPolynomialRegressor, InContextRegressor])
def test_a_saved_model_keeps_each_bandwidth(estimator, smoother, tmp_path):
    estimator(degree=1, bandwidth="cv-each").fit(X, Y).save(tmp_path / "model.idat")
    estimates = load_model(tmp_path / "model.idat").predict(QUERIES)
    np.testing.assert_allclose(estimates, smoother.exact(QUERIES).values, atol=1e-5)


@pytest.mark.parametrize("widening", [[2], [1, 0], [1, np.inf], [1, 2, 3]])
def test_a_stored_widening_that_cannot_be_right_is_refused(smoother, widening):
    with pytest.raises(IDATLabError, match="widening"):
        Smoother(smoother.points, SmootherSettings(bandwidth=0.2, widening=widening))


def test_the_engine_example_has_no_holes(rdata):
    points = EXAMPLES["ethanol"].points()
    flags = make_scene(Smoother(points, EACH), points.x[0], None).curves["exact"].flags
    assert np.all(flags == EstimateFlag.FINE)
