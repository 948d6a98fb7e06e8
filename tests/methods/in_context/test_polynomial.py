import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import PolynomialFeatures

from core import LocalPolynomialRegressor
from core.methods.in_context.exact import bandwidth, windows
from core.methods.in_context.exact.gaps import EstimateFlag
from core.methods.in_context.exact.polynomial import local_polynomial

DIMENSIONS = st.integers(1, 3)
DEGREES = st.integers(0, 3)
SEEDS = st.integers(0, 2**32 - 1)


@given(DIMENSIONS, DEGREES, SEEDS)
def test_it_reproduces_polynomials_of_its_degree(d, degree, seed):
    rng = np.random.default_rng(seed)
    x = 50 + 20 * rng.random((400, d))
    terms = PolynomialFeatures(degree).fit(x)
    coefficients = rng.normal(size=terms.n_output_features_)
    low = x.min(axis=0)
    high = x.max(axis=0)
    queries = np.vstack([rng.uniform(low, high, (10, d)), low, high])
    y = terms.transform((x - 60) / 10) @ coefficients
    expected = terms.transform((queries - 60) / 10) @ coefficients
    model = LocalPolynomialRegressor(degree=degree, bandwidth=0.45 * d).fit(x, y)
    reach = np.ptp(y)
    np.testing.assert_allclose(model._estimate(queries)[0], expected.clip(y.min() - reach, y.max() + reach), atol=1e-7)


@given(DIMENSIONS, st.integers(1, 3), SEEDS)
def test_it_agrees_with_scikit_learns_weighted_least_squares(d, degree, seed):
    rng = np.random.default_rng(seed)
    x = rng.random((500, d))
    y = rng.normal(size=500)
    queries = rng.random((4, d))
    h = 0.3 * d
    estimates, _ = local_polynomial(x, y, queries, degree, h)
    for query, estimate in zip(queries, estimates, strict=True):
        weights = np.maximum(1 - np.abs(x - query).sum(axis=1) / h, 0) ** 2
        terms = PolynomialFeatures(degree, include_bias=False).fit_transform((x - query) / h)
        assert estimate == pytest.approx(LinearRegression().fit(terms, y, weights).intercept_, abs=1e-7)


@given(
    st.sampled_from(["ties", "grid", "collinear", "constant column"]), st.integers(1, 30), DIMENSIONS, DEGREES, SEEDS
)
def test_singular_designs_take_the_minimum_norm_solution(design, prompt, kind, n, d, degree, seed):
    x, y, queries = prompt(kind, n, d, seed)
    estimates, flags = local_polynomial(x, y, queries, degree, 1.1)
    stable = flags != EstimateFlag.UNSTABLE
    for query, estimate in zip(queries[stable], estimates[stable], strict=True):
        terms, response = design(x, y, query, degree, 1.1)
        assert estimate == pytest.approx((np.linalg.pinv(terms, rcond=1e-11) @ response)[0], rel=1e-6, abs=1e-7)


@pytest.mark.parametrize(
    ("x", "query", "flag"),
    [
        ([0.4, 0.5, 0.6], 0.45, EstimateFlag.FINE),
        ([0.5, 0.5, 0.5], 0.5, EstimateFlag.FINE),
        ([0.4, 0.4, 0.6], 0.45, EstimateFlag.UNDERDETERMINED),
        ([0.4, 0.4 + 1e-8, 0.6], 0.45, EstimateFlag.UNSTABLE),
        ([0.1, 0.2, 0.9], 0.5, EstimateFlag.EMPTY),
    ],
)
def test_flags(x, query, flag):
    y = np.array([1.0, 0, 1])
    _, flags = local_polynomial(np.array(x)[:, None], y, np.array([[query]]), degree=2, bandwidth=0.3)
    assert flags == [flag]


def test_batches_do_not_change_the_answer(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.random((300, 2))
    y = rng.normal(size=300)
    expected = local_polynomial(x, y, x[:60], 2, 0.2, left_out=np.arange(60))
    monkeypatch.setattr(windows.batches, "__defaults__", (50,))
    np.testing.assert_allclose(local_polynomial(x, y, x[:60], 2, 0.2, left_out=np.arange(60)), expected, atol=1e-8)


def test_leaving_a_point_out_equals_deleting_it():
    rng = np.random.default_rng(1)
    x = rng.random((25, 1))
    y = rng.normal(size=25)
    left_out, _ = local_polynomial(x, y, x, degree=1, bandwidth=0.08, left_out=np.arange(25))
    for i in range(25):
        deleted, _ = local_polynomial(np.delete(x, i, axis=0), np.delete(y, i), x[[i]], degree=1, bandwidth=0.08)
        np.testing.assert_allclose(left_out[i], deleted[0], atol=1e-8)


def test_cross_validation_finds_the_asymptotically_best_bandwidth():
    # For this kernel R(K) = 9/10 and μ₂ = 1/10, and h⁵ = R(K)σ²/(μ₂² n ∫m″²).
    rng = np.random.default_rng(2)
    x = rng.random((1000, 1))
    y = np.sin(4 * np.pi * x[:, 0]) + 0.3 * rng.normal(size=1000)
    best = (0.9 * 0.3**2 / (0.01 * 1000 * (4 * np.pi) ** 4 / 2)) ** 0.2
    assert 1 / 1.5 < bandwidth.cross_validated_bandwidth(x, y, 1, 10) / best < 1.5


@pytest.mark.parametrize(("alpha", "degree"), [(0.5, 1), (1, 1), (1.5, 2), (3, 3)])
def test_the_theorem_sets_degree_and_bandwidth(alpha, degree):
    x = np.random.default_rng(0).random((81, 2))
    model = LocalPolynomialRegressor(alpha=alpha).fit(x, x[:, 0])
    assert model.degree_ == degree
    assert model.bandwidth_ == pytest.approx(81 ** (-1 / (2 * alpha + 2)))
