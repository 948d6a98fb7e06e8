from itertools import product
from math import comb

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from core import InContextRegressor
from core.methods.in_context.constructed import solver_blocks
from core.methods.in_context.constructed.construction import Construction, construct
from core.methods.in_context.constructed.design_blocks import feature_steps
from core.methods.in_context.constructed.layout import ColumnLayout
from core.methods.in_context.exact.gaps import EstimateFlag
from core.methods.in_context.exact.polynomial import local_polynomial, solve_at
from core.methods.in_context.transformer import embed

SHAPES = list(product((1, 2, 3), (0, 1, 2, 3)))
KINDS = st.sampled_from(["random", "ties", "grid", "collinear", "constant column"])
SEEDS = st.integers(0, 2**32 - 1)


def by_the_definitions(blocks, x, y, query):
    """Definitions 2.1 to 2.3 in numpy, on the whole prompt."""
    n, d = x.shape
    z = np.zeros((n + 1, len(blocks[0].b2)))
    z[:n, :d] = x
    z[:n, d] = y
    z[n, :d] = query
    z[n, -1] = 1
    for block in blocks:
        Q, K, V, W1, b1, W2, b2 = (getattr(block, name).numpy() for name in ("Q", "K", "V", "W1", "b1", "W2", "b2"))
        z = z + z @ Q @ (z @ K).T @ z @ V
        z = z + (W2 @ np.maximum(W1 @ z.T + b1[:, None], 0) + b2[:, None]).T
    return z


@pytest.mark.slow
@pytest.mark.parametrize(("d", "degree"), SHAPES)
@settings(max_examples=12)
@given(kind=KINDS, n=st.integers(1, 60), h=st.sampled_from([0.1, 0.25, 1 / 3, 0.7, 1.5, 4.0]), seed=SEEDS)
def test_constructed_equals_exact(prompt, d, degree, kind, n, h, seed):
    x, y, queries = prompt(kind, n, d, seed)
    exact, flags = local_polynomial(x, y, queries, degree, h)
    stable = flags != EstimateFlag.UNSTABLE
    constructed = construct(n, d, degree, h).predict(x, y, queries)
    assert stable.sum() >= 3
    np.testing.assert_allclose(constructed.clip(-3, 3)[stable], exact.clip(-3, 3)[stable], rtol=0, atol=1e-6)


@pytest.mark.parametrize(("d", "degree"), SHAPES)
def test_it_is_in_the_papers_class_and_needs_nothing_but_its_weights(design, prompt, d, degree):
    blocks = construct(70, d, degree, 1.2).transformer.blocks
    n_terms = comb(d + degree, degree)
    width = 2 * d + 2 * n_terms + 5
    assert len(blocks) <= 40
    assert {block.Q.shape for block in blocks} == {(width, width)}
    assert max(len(block.b1) for block in blocks) <= 6 * (n_terms + 1) * (14 + degree)
    x, y, queries = prompt("random", 70, d, 0)
    terms, response = design(x, y, queries[-1], degree, 1.2)
    coefficients = np.linalg.lstsq(terms, response)[0]
    assert by_the_definitions(blocks, x, y, queries[-1])[-1, d] == pytest.approx(coefficients[0], abs=1e-6)


@settings(max_examples=8)
@given(st.integers(1, 3), st.sampled_from(["whitening", "gradient-descent"]), SEEDS)
def test_two_data_sets_of_one_size_get_the_same_weights(d, solver, seed):
    rng = np.random.default_rng(seed)
    weights = []
    for scale in (1, 1000):
        construct.cache_clear()
        model = InContextRegressor(solver=solver).fit(scale * rng.normal(size=(30, d)), scale * rng.normal(size=30))
        weights.append(torch.nn.utils.parameters_to_vector(model._construction.transformer.parameters()))
    assert weights[0].any()
    assert torch.equal(*weights)


@pytest.mark.slow
@given(st.integers(1, 3), st.integers(0, 3), st.floats(0.1, 5), SEEDS)
def test_one_block_is_one_gradient_step(design, prompt, d, degree, step_size, seed):
    x, y, queries = prompt("random", 20, d, seed)
    built = construct(20, d, degree, 0.9, "gradient-descent", 1, step_size)
    z = torch.tensor(by_the_definitions([step.block for step in built.features], x, y, queries[-1]))
    columns = [built.layout.columns.index(name) for name in built.layout.work[:-1]]
    terms, response = map(torch.tensor, design(x, y, queries[-1], degree, 0.9))
    w = torch.tensor(np.random.default_rng(seed).normal(size=len(columns)), requires_grad=True)
    loss = (response - terms @ w).square().mean() / 2
    loss.backward()
    z[:, columns] = w.detach()
    expected = z.clone()
    expected[:, columns] -= step_size * w.grad
    torch.testing.assert_close(built.solver.steps[0].block(z[None])[0], expected, rtol=0, atol=1e-10)


@pytest.mark.slow
def test_deep_gradient_descent_reaches_the_exact_estimate_and_shallow_does_not(prompt):
    x, y, queries = prompt("random", 60, 1, 0)
    exact, _ = local_polynomial(x, y, queries, degree=1, bandwidth=0.3)
    step_size = solver_blocks.safe_step_size(n=60, d=1, bandwidth=0.3, uniform=True)

    def largest_error(depth):
        built = construct(60, d=1, degree=1, bandwidth=0.3, solver="gradient-descent", depth=depth, step_size=step_size)
        return np.abs(built.predict(x, y, queries) - exact).max()

    assert largest_error(depth=5) > 1e-2
    assert largest_error(depth=3000) < 1e-4


def test_the_spectral_forms_behind_the_rates_equal_the_forward_pass(prompt):
    x, y, queries = prompt("random", 50, 2, 1)
    solution = solve_at(x, y, queries, degree=2, bandwidth=0.8, n=50)
    sigma = solution.singular_values
    intercepts = solution.components[..., 0]  # queries × components
    expected = (solver_blocks.descent_progress(sigma, step_size=1.5, depth=40) * intercepts).sum(axis=1)
    np.testing.assert_allclose(construct(50, 2, 2, 0.8, "gradient-descent", 40, 1.5).predict(x, y, queries), expected)

    layout = ColumnLayout(d=2, degree=2)
    built = Construction(layout, 0.8, feature_steps(layout, 0.8), solver_blocks.whitening(layout, 50, 1e-3))
    z = embed(torch.tensor(x[None]), torch.tensor(y[None]), torch.tensor(queries[None, -1:]), len(layout.columns))
    for step in built.steps[: len(built.features) + 1 + 4]:
        z = step.block(z)
    after_four = z[0, -1, layout.columns.index(built.solver.estimate_column)] * built.solver.gain
    shares_after_four = solver_blocks.whitening_progress(sigma, floor=1e-3)[3]
    assert after_four.item() == pytest.approx(shares_after_four[-1] @ intercepts[-1], abs=1e-9)
