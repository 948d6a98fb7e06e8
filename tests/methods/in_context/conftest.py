from itertools import product
from math import factorial, prod

import numpy as np
import pytest


@pytest.fixture(scope="session")
def design():
    """Equation (4) as printed: the weighted design and response at one query."""

    def weighted(x, y, query, degree, h):
        u = (x - query) / h
        root = np.maximum(1 - np.abs(u).sum(axis=1), 0)
        candidates = product(range(degree + 1), repeat=len(query))
        powers = sorted([nu[::-1] for nu in candidates if sum(nu) <= degree], key=sum)
        terms = np.array([np.prod(u**nu, axis=1) / prod(map(factorial, nu)) for nu in powers]).T
        return root[:, None] * terms, root * y

    return weighted


@pytest.fixture(scope="session")
def prompt():
    """Points and queries of an awkward kind. The queries include two corners, and two of the points."""

    def draw(kind, n, d, seed):
        rng = np.random.default_rng(seed)
        x = rng.random((n, d))
        if kind == "ties":
            x = x[rng.integers(max(1, n // 4), size=n)]
        elif kind == "grid":
            x = np.rint(x * 3) / 3
        elif kind == "collinear":
            x = x[:, :1] * rng.random(d)
        elif kind == "constant column":
            x[:, -1] = 0.5
        y = rng.uniform(-1, 1, n)
        queries = np.vstack([np.zeros(d), np.ones(d), x[0], x[-1], rng.random((3, d))])
        return x, y, queries

    return draw
