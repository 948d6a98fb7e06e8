"""The exact local polynomial estimator of the paper's equations (4) and (5), on scaled data.

At each query, a polynomial in the offset u = (x − query)/h is fitted by weighted least squares, and its intercept is
the estimate. With P(u) the D terms of the polynomial and s = √K(u), the coefficients w minimise Σ(s·y − s·P(u)ᵀw)².
Here h is the bandwidth, and K is the kernel, which ``windows`` defines.
The matrix with rows s·P(u)/√n is called the design. Its singular values are at most 1.

``local_polynomial`` is the entry point. It solves the normal equations, which is fast, and turns to the singular value
decomposition in ``solve`` for each query whose design is ill conditioned.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from .gaps import EstimateFlag
from .windows import batches, neighbourhoods, root_kernel

NEGLIGIBLE = 1e-12
"""The singular value of the design below which it is rounding error, and counts as zero."""
RESOLVED = 1e-7
"""The smallest safe singular value. With one between ``NEGLIGIBLE`` and this, rounding error decides the estimate."""
_MIN_ROOT_WEIGHT = 1e-9
"""The smallest s that counts. A point with less is on the window's edge except for rounding, as on a regular grid."""
_ROW_SPACE_TOLERANCE = 1e-12
"""A unit vector lies in the design's row space if at most this much of its squared length is outside it."""

# The normal equations are trusted only where the Gram matrix's smallest eigenvalue exceeds two limits:
# this share of its largest eigenvalue, and this absolute value.
_MIN_EIGENVALUE_RATIO = 1e-6
_MIN_EIGENVALUE = (100 * RESOLVED) ** 2


@cache
def exponents(d: int, degree: int) -> tuple[tuple[int, ...], ...]:
    """Return the multi-indices ν with |ν| ≤ degree, lowest degree first. Each stands for one term of P(u)."""
    candidates = product(range(degree + 1), repeat=d)
    # Each is reversed so that, within a degree, the powers of u₁ come first.
    multi_indices = [nu[::-1] for nu in candidates if sum(nu) <= degree]
    return tuple(sorted(multi_indices, key=sum))


def basis(u: np.ndarray, degree: int) -> np.ndarray:
    """Return the terms P(u) = (u^ν/ν!). The last axis of ``u`` has length d, and that of the result has length D."""
    powers = [np.ones_like(u)]  # powers[k] is uᵏ/k!, for each covariate
    for k in range(1, degree + 1):
        powers.append(powers[-1] * u / k)

    terms = []
    for nu in exponents(u.shape[-1], degree):
        factors = [powers[k][..., covariate] for covariate, k in enumerate(nu)]
        terms.append(math.prod(factors))
    return np.stack(terms, axis=-1)


@dataclass(frozen=True)
class Solution:
    """The solution of equation (4) at several queries, with one component for each singular vector of the design."""

    singular_values: np.ndarray
    """The design's singular values, as queries × components. Negligible ones are zero."""
    components: np.ndarray
    """The components, as queries × components × D. A query's components sum to its coefficients."""
    flags: np.ndarray
    """An ``EstimateFlag`` for each query."""

    @property
    def coefficients(self) -> np.ndarray:
        """The minimum-norm w, as queries × D. The first column holds the estimates."""
        return self.components.sum(axis=1)


def solve(u: np.ndarray, s: np.ndarray, y: np.ndarray, degree: int, n: int) -> Solution:
    """Solve equation (4) by the singular value decomposition of each query's design.

    The offsets ``u`` are queries × points × d, and the root kernel weights ``s`` are queries × points.
    """
    weights = np.where(s > _MIN_ROOT_WEIGHT, s, 0) / math.sqrt(n)
    design = weights[..., None] * basis(u.clip(-1, 1), degree)  # queries × points × D
    # left is queries × points × components, and right is queries × components × D.
    left, sigma, right = np.linalg.svd(design, full_matrices=False)
    is_kept = sigma > NEGLIGIBLE
    projections = np.einsum("qpc,qp->qc", left, weights * y)
    lengths = projections * is_kept / np.where(is_kept, sigma, 1)  # queries × components

    is_empty = ~is_kept.any(axis=1)
    is_unstable = (is_kept & (sigma < RESOLVED)).any(axis=1)
    # The intercept is determined if e₁ = (1, 0, …, 0) lies in the design's row space, even if other terms are not.
    share_in_row_space = np.sum(is_kept * right[..., 0] ** 2, axis=1)
    is_determined = share_in_row_space > 1 - _ROW_SPACE_TOLERANCE
    flags = np.select(
        [is_empty, is_unstable, ~is_determined],
        [EstimateFlag.EMPTY, EstimateFlag.UNSTABLE, EstimateFlag.UNDERDETERMINED],
        default=EstimateFlag.FINE,
    )
    return Solution(singular_values=sigma * is_kept, components=lengths[..., None] * right, flags=flags)


def solve_at(x: np.ndarray, y: np.ndarray, queries: np.ndarray, degree: int, bandwidth: float, n: int) -> Solution:
    """Solve equation (4) at a few queries. It compares each with every point, so it is slow for many."""
    u = (x - queries[:, None]) / bandwidth
    s = root_kernel(x, queries, bandwidth)
    return solve(u, s, y, degree, n)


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
    """Return the untruncated estimate at each query, which is 0 for an empty window, and each query's flag.

    ``n`` is the n that scales the design, by default the number of points. ``left_out`` gives, for each query, the
    position of a point that it must not use.
    """
    n = n or len(x)
    estimates = np.zeros(len(queries))
    flags = np.full(len(queries), EstimateFlag.EMPTY)
    for group, near in neighbourhoods(x, queries, bandwidth):
        if len(near) == 0:
            continue
        is_left_out = None if left_out is None else left_out[group, None] == near
        neighbourhood = _Neighbourhood(x[near], y[near], queries[group], is_left_out)

        fast_estimates, is_well_conditioned = _by_normal_equations(neighbourhood, degree, bandwidth, n)
        estimates[group] = fast_estimates
        flags[group] = EstimateFlag.FINE

        ill_conditioned = np.flatnonzero(~is_well_conditioned)
        for batch in batches(len(ill_conditioned), cost_each=len(near)):
            chosen = ill_conditioned[batch]
            solution = _by_decomposition(neighbourhood, chosen, degree, bandwidth, n)
            estimates[group[chosen]] = solution.coefficients[:, 0]
            flags[group[chosen]] = solution.flags
    return estimates, flags


@dataclass(frozen=True, eq=False)
class _Neighbourhood:
    """A group of neighbouring queries, and the points that may lie in their windows."""

    x: np.ndarray
    y: np.ndarray
    queries: np.ndarray
    is_left_out: np.ndarray | None
    """A mask of queries × points, which is true where a query must not use a point."""


def _by_decomposition(
    neighbourhood: _Neighbourhood, chosen: np.ndarray, degree: int, bandwidth: float, n: int
) -> Solution:
    """Solve equation (4) the slow and safe way, at the ``chosen`` positions among the neighbourhood's queries."""
    queries = neighbourhood.queries[chosen]
    u = (neighbourhood.x - queries[:, None]) / bandwidth
    s = root_kernel(neighbourhood.x, queries, bandwidth)
    if neighbourhood.is_left_out is not None:
        s[neighbourhood.is_left_out[chosen]] = 0
    return solve(u, s, neighbourhood.y, degree, n)


def _by_normal_equations(
    neighbourhood: _Neighbourhood, degree: int, bandwidth: float, n: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the estimates at a neighbourhood's queries, and a mask of those conditioned well enough to trust.

    With full rank, the fitted polynomial does not depend on where its basis is centred. So the queries
    share one basis, and all their Gram matrices come from one matrix product.
    """
    centre = neighbourhood.queries.mean(axis=0)
    moments = _weighted_sums(neighbourhood, centre, degree, bandwidth) / n
    gram = moments[..., :-1]  # queries × D × D
    right_side = moments[..., -1:]  # queries × D × 1

    eigenvalues = np.linalg.eigvalsh(gram)  # queries × D, ascending
    min_trusted_eigenvalue = np.maximum(_MIN_EIGENVALUE_RATIO * eigenvalues[:, -1], _MIN_EIGENVALUE)
    is_well_conditioned = eigenvalues[:, 0] > min_trusted_eigenvalue

    # One singular matrix would make the whole call fail, so the identity replaces each ill-conditioned one.
    invertible = np.where(is_well_conditioned[:, None, None], gram, np.eye(gram.shape[-1]))
    coefficients = np.linalg.solve(invertible, right_side)[..., 0]  # queries × D
    query_terms = basis((neighbourhood.queries - centre) / bandwidth, degree)
    return np.sum(coefficients * query_terms, axis=1), is_well_conditioned


def _weighted_sums(neighbourhood: _Neighbourhood, centre: np.ndarray, degree: int, bandwidth: float) -> np.ndarray:
    """Return ΣK·PPᵀ with ΣK·Py as a last column, as queries × D × (D + 1). The basis P is centred at ``centre``."""
    queries = neighbourhood.queries
    n_terms = len(exponents(queries.shape[1], degree))
    sums = np.zeros((len(queries), n_terms * (n_terms + 1)))
    for points in batches(len(neighbourhood.x), cost_each=max(n_terms**2, 16)):
        x = neighbourhood.x[points]
        terms = basis((x - centre) / bandwidth, degree)  # points × D
        terms_and_y = np.column_stack([terms, neighbourhood.y[points]])
        products = terms[:, :, None] * terms_and_y[:, None, :]  # points × D × (D + 1)
        flat_products = products.reshape(len(x), -1)
        for batch in batches(len(queries), cost_each=len(x)):
            s = root_kernel(x, queries[batch], bandwidth)  # queries × points
            if neighbourhood.is_left_out is not None:
                s[neighbourhood.is_left_out[batch, points]] = 0
            kernel = np.square(s, out=s)
            sums[batch] += kernel @ flat_products
    return sums.reshape(-1, n_terms, n_terms + 1)
