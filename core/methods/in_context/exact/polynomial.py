"""The exact local polynomial estimator of equations (4) and (5), on scaled data."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from .gaps import Flag
from .windows import batches, neighbourhoods, root_kernel

# Singular values are those of the design s·P(u)/√n, which are at most 1.
NEGLIGIBLE = 1e-12
"""Below this, a singular value is rounding error and counts as zero."""
RESOLVED = 1e-7
"""Between the two, rounding error decides the estimate."""
_EDGE = 1e-9
"""A point whose s is smaller lies on the window's edge but for rounding, as on a regular grid."""
_WELL_CONDITIONED = 1e-6


@cache
def exponents(d: int, degree: int) -> tuple[tuple[int, ...], ...]:
    """The multi-indices ν with |ν| ≤ degree, lowest degree first."""
    powers = (nu[::-1] for nu in product(range(degree + 1), repeat=d) if sum(nu) <= degree)
    return tuple(sorted(powers, key=sum))


def basis(u: np.ndarray, degree: int) -> np.ndarray:
    """P(u) = (u^ν/ν!), along a new last axis in place of u's."""
    powers = [np.ones_like(u)]
    for k in range(1, degree + 1):
        powers.append(powers[-1] * u / k)
    terms = [math.prod(powers[k][..., j] for j, k in enumerate(nu)) for nu in exponents(u.shape[-1], degree)]
    return np.stack(terms, axis=-1)


@dataclass(frozen=True)
class Solution:
    """Equation (4) for several queries, along the singular vectors of each one's design."""

    singular_values: np.ndarray
    """Queries × components, zero where negligible."""
    components: np.ndarray
    """Queries × components × D. They sum to the minimum-norm w."""
    flags: np.ndarray

    @property
    def coefficients(self) -> np.ndarray:
        return self.components.sum(axis=1)


def solve(u: np.ndarray, s: np.ndarray, y: np.ndarray, degree: int, n: int) -> Solution:
    """For offsets u (queries × points × d) and root kernel weights s (queries × points)."""
    s = np.where(s > _EDGE, s, 0) / math.sqrt(n)
    left, sigma, right = np.linalg.svd(s[..., None] * basis(u.clip(-1, 1), degree), full_matrices=False)
    kept = sigma > NEGLIGIBLE
    along = np.einsum("qpc,qp->qc", left, s * y) * kept / np.where(kept, sigma, 1)
    # The intercept is determined if e₁ lies in the design's row space, whatever the other terms do.
    determined = np.sum(kept * right[..., 0] ** 2, axis=1) > 1 - 1e-12
    flags = np.select(
        [~kept.any(axis=1), (kept & (sigma < RESOLVED)).any(axis=1), ~determined],
        [Flag.EMPTY, Flag.UNSTABLE, Flag.UNDERDETERMINED],
        Flag.FINE,
    )
    return Solution(sigma * kept, along[..., None] * right, flags)


def solve_at(x: np.ndarray, y: np.ndarray, queries: np.ndarray, degree: int, bandwidth: float, n: int) -> Solution:
    """For a few queries: it compares each with every point."""
    return solve((x - queries[:, None]) / bandwidth, root_kernel(x, queries, bandwidth), y, degree, n)


def local_polynomial(
    x: np.ndarray,
    y: np.ndarray,
    queries: np.ndarray,
    degree: int,
    bandwidth: float,
    *,
    n: int | None = None,
    left_out: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The untruncated estimate at each query, 0 for an empty window, and its flag.

    ``left_out`` names, for each query, a point that it must not use.
    """
    n = n or len(x)
    estimates, flags = np.zeros(len(queries)), np.full(len(queries), Flag.EMPTY)
    for group, near in neighbourhoods(x, queries, bandwidth):
        if len(near) == 0:
            continue
        near_x, near_y = x[near], y[near]
        omitted = None if left_out is None else left_out[group, None] == near
        values, solved = _by_normal_equations(near_x, near_y, queries[group], degree, bandwidth, omitted, n)
        estimates[group], flags[group] = values, Flag.FINE
        hard = np.flatnonzero(~solved)
        for batch in batches(len(hard), len(near)):
            at = queries[group[hard[batch]]]
            s = root_kernel(near_x, at, bandwidth)
            if omitted is not None:
                s[omitted[hard[batch]]] = 0
            solution = solve((near_x - at[:, None]) / bandwidth, s, near_y, degree, n)
            estimates[group[hard[batch]]], flags[group[hard[batch]]] = solution.coefficients[:, 0], solution.flags
    return estimates, flags


def _by_normal_equations(
    x: np.ndarray, y: np.ndarray, queries: np.ndarray, degree: int, bandwidth: float, omitted: np.ndarray | None, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """Estimates for neighbouring queries, and a mask of those conditioned well enough to trust.

    With full rank, the fitted polynomial does not depend on where its basis is centred. So the queries
    share one basis, and all their Gram matrices come from one matrix product.
    """
    centre, size = queries.mean(axis=0), len(exponents(x.shape[1], degree))
    moments = np.zeros((len(queries), size * (size + 1)))
    for points in batches(len(x), max(size * size, 16)):
        terms = basis((x[points] - centre) / bandwidth, degree)
        products = (terms[:, :, None] * np.c_[terms, y[points]][:, None, :]).reshape(len(terms), -1)
        for batch in batches(len(queries), len(terms)):
            weights = root_kernel(x[points], queries[batch], bandwidth)
            if omitted is not None:
                weights[omitted[batch, points]] = 0
            moments[batch] += np.square(weights, out=weights) @ products
    moments = moments.reshape(-1, size, size + 1) / n
    gram, eigenvalues = moments[..., :-1], np.linalg.eigvalsh(moments[..., :-1])
    solved = eigenvalues[:, 0] > np.maximum(_WELL_CONDITIONED * eigenvalues[:, -1], (100 * RESOLVED) ** 2)
    coefficients = np.linalg.solve(np.where(solved[:, None, None], gram, np.eye(size)), moments[..., -1:])[..., 0]
    return np.sum(coefficients * basis((queries - centre) / bandwidth, degree), axis=1), solved
