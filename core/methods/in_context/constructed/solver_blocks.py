"""The blocks that solve equation (4). Row i holds aᵢ = sᵢP(uᵢ) and sᵢyᵢ, and G = Σaᵢaᵢᵀ/n has norm at most 1."""

import math
from dataclasses import dataclass

import numpy as np

from ..exact.polynomial import RESOLVED
from .layout import EXAMPLE, ONE, QUERY, WEIGHTED_Y, ExplainedBlock, Layout, Y
from .wiring import Wiring

FEATHER = 2.0**-50
"""ε: the query joins whitening as a row too light to change G."""
_WHITE = 1e-9
_SHUT = 2.0**20
"""Times a column's largest size, the weight that shuts a ReLU in the example rows."""


@dataclass(frozen=True)
class Solver:
    steps: list[ExplainedBlock]
    estimate_column: str
    gain: float
    """After any solver block, the query's entry in that column, times this, is the estimate so far."""


def gradient_descent(layout: Layout, n: int, depth: int, step_size: float) -> Solver:
    """Lemma B.10: one block, repeated, with w in every row."""
    wiring, coefficients = Wiring(layout.columns), layout.work[:-1]
    wiring.match(ONE, {WEIGHTED_Y: 1})
    for term, w in zip(layout.basis, coefficients, strict=True):
        wiring.match({w: -1}, {term: 1})
        wiring.carry(term, w, step_size / n)
    words = "Attention to an example is its residual. Summing over the examples takes one step of gradient descent."
    formula = r"w \leftarrow w + \frac{\eta}{n} \sum_j (s_j y_j - a_j^\top w)\, a_j, \quad a_j = s_j P(u_j)"
    step = ExplainedBlock("Solve", words, formula, wiring.block())
    last = _read_out(Wiring(layout.columns), coefficients[0], 1.0, "The intercept w₁ is the estimate.", "w_1")
    return Solver([*[step] * depth, last], coefficients[0], 1.0)


def safe_step_size(n: int, d: int, bandwidth: float, uniform: bool) -> float:
    """1 converges on any data. A uniform design puts few points in a window, which allows the paper's order, h⁻ᵈ."""
    share = (2 * bandwidth) ** d / math.factorial(d + 1)
    return 1 / min(1.0, share + math.sqrt(share / n) + 1 / n) if uniform else 1.0


def whitening_schedule(floor: float = RESOLVED) -> list[tuple[float, float, float]]:
    """Each block's (a, b, γ). The map σ → aσ − bσ³ sends [ℓ, 1] into the narrowest [ℓ′, 1], from ℓ = ``floor``."""
    schedule, low = [], floor
    while 1 - low > _WHITE:
        k = math.sqrt(3 / (1 + low + low**2))
        a, b = 1.5 * k, 0.5 * k**3
        schedule.append((a, b, 2 / (1 + low**2)))
        low = a * low - b * low**3
    return schedule


def whitening(layout: Layout, n: int, floor: float = RESOLVED) -> Solver:
    """Scaled Newton–Schulz steps make G the identity, while gradient steps build the fitted values f."""
    fitted, steps = layout.work[0], [_enter_query(layout)]
    words = (
        "Rows attend to rows with a similar basis a. That moves the fitted values f, in column w₁, towards s·y. "
        "It also makes the basis more nearly orthonormal, which speeds up the later blocks."
    )
    formula = (
        r"f_i \leftarrow f_i + \frac{%.3g}{n} \sum_j (a_i^\top a_j)(s_j y_j - f_j), \quad "
        r"a_i \leftarrow %.3g\, a_i - \frac{%.3g}{n} \sum_j (a_i^\top a_j)\, a_j"
    )
    for a, b, gamma in whitening_schedule(floor):
        wiring = _by_similarity(layout)
        wiring.carry(WEIGHTED_Y, fitted, gamma / n)
        wiring.carry(fitted, fitted, -gamma / n)
        for term in layout.basis:
            wiring.carry(term, term, -b / a / n)
            wiring.linear(term, {term: a - 1})
        steps.append(ExplainedBlock("Solve", words, formula % (gamma, a, b), wiring.block()))

    # In a singular design, whitening magnifies rounding error into a spurious direction, which picks up some
    # of the residuals. The fitted values have none, so fitting them once more gives the minimum-norm solution.
    wiring = _by_similarity(layout)
    wiring.carry(fitted, layout.work[1], 1 / n)
    words = "With an orthonormal basis, least squares is one sum. The query's fitted value, over ε, is the estimate."
    total = r"\frac{1}{\varepsilon n} \sum_j (a_{\text{query}}^\top a_j)\, f_j"
    return Solver([*steps, _read_out(wiring, layout.work[1], 1 / FEATHER, words, total)], fitted, 1 / FEATHER)


def whitening_progress(singular_values: np.ndarray, floor: float) -> np.ndarray:
    """Depths × the shape given: the share of each component of the solution found by 1, 2, … whitening blocks."""
    sigma, left, shares = singular_values, np.ones_like(singular_values), []
    for a, b, gamma in whitening_schedule(floor):
        left, sigma = left * (1 - gamma * sigma**2), a * sigma - b * sigma**3
        shares.append(1 - left)
    return np.array(shares)


def descent_progress(singular_values: np.ndarray, step_size: float, depth: float) -> np.ndarray:
    """The same share after ``depth`` steps of gradient descent."""
    return 1 - (1 - step_size * singular_values**2) ** depth


def _by_similarity(layout: Layout) -> Wiring:
    wiring = Wiring(layout.columns)
    for term in layout.basis:
        wiring.match({term: 1}, {term: 1})
    return wiring


def _enter_query(layout: Layout) -> ExplainedBlock:
    wiring = Wiring(layout.columns)
    for column in (*layout.basis, WEIGHTED_Y):
        wiring.clear(column, {EXAMPLE: -_SHUT})  # its rounding error would outweigh ε
    wiring.unit({QUERY: 1}, 0, {layout.basis[0]: FEATHER})
    words = "The query joins as a row with a tiny weight ε. It cannot disturb the fit, but it gets a fitted value."
    return ExplainedBlock("Solve", words, r"a_{\text{query}} = \varepsilon\, P(0) = \varepsilon\, e_1", wiring.block())


def _read_out(wiring: Wiring, column: str, gain: float, words: str, formula: str) -> ExplainedBlock:
    wiring.linear(column, {Y: gain}, {EXAMPLE: -_SHUT})
    words += " It is written into the query's y."
    return ExplainedBlock("Read out", words, r"\hat m(x_{\text{query}}) = " + formula, wiring.block())
