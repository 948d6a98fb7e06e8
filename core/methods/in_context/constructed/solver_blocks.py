"""The blocks that solve the paper's least-squares problem, equation (4), and write the estimate to the query's y.

They follow the design blocks, so row i of the transformer's matrix Z holds aᵢ = sᵢP(uᵢ) and sᵢyᵢ. Here P(uᵢ) is the
polynomial's terms, and sᵢ is the square root of the kernel weight. The Gram matrix G = Σaᵢaᵢᵀ/n has norm at most 1.

There are two solvers. ``gradient_descent`` is the paper's, and is slow because G is badly conditioned. ``whitening``
first makes G the identity, and needs about twenty blocks. The two ``progress`` functions say what either has reached
at a given depth, without running it.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..exact.polynomial import RESOLVED
from .layout import EXAMPLE, ONE, QUERY, WEIGHTED_Y, ColumnLayout, ExplainedBlock, Y
from .wiring import Wiring

_QUERY_WEIGHT = 2.0**-50
"""The weight ε with which the query's row takes part in whitening. It is too small to change G."""
_WHITENING_TOLERANCE = 1e-9
"""The distance from 1 within which all singular values must lie for whitening to end."""
_QUERY_ONLY = {EXAMPLE: -(2.0**20)}
"""The input that keeps a ReLU at 0 in the examples' rows. Its weight is far larger than any entry of Z."""


@dataclass(frozen=True)
class Solver:
    """A solver's blocks, and where to find its estimate before the last of them writes it into y."""

    steps: list[ExplainedBlock]
    estimate_column: str
    gain: float
    """The factor that turns the query's entry in ``estimate_column`` into the estimate so far, after any block."""


def gradient_descent(layout: ColumnLayout, n: int, depth: int, step_size: float) -> Solver:
    """Return the solver of Lemma B.10: one block, repeated ``depth`` times, with the coefficients w in every row."""
    coefficients = layout.work[:-1]
    wiring = Wiring(layout.columns)
    # Every row attends to example j with the score sⱼyⱼ − aⱼᵀw, and the value aⱼ.
    wiring.add_score(query=ONE, key={WEIGHTED_Y: 1})
    for term, coefficient in zip(layout.basis, coefficients, strict=True):
        wiring.add_score(query={coefficient: -1}, key={term: 1})
        wiring.carry(term, coefficient, weight=step_size / n)
    words = "Attention to an example is its residual. Summing over the examples takes one step of gradient descent."
    formula = r"w \leftarrow w + \frac{\eta}{n} \sum_j (s_j y_j - a_j^\top w)\, a_j, \quad a_j = s_j P(u_j)"
    descent_step = ExplainedBlock("Solve", words, formula, wiring.to_block())

    intercept = coefficients[0]
    read_out = _read_out(
        Wiring(layout.columns), intercept, gain=1.0, words="The intercept w₁ is the estimate.", formula="w_1"
    )
    return Solver(steps=[descent_step] * depth + [read_out], estimate_column=intercept, gain=1.0)


def safe_step_size(n: int, d: int, bandwidth: float, uniform: bool) -> float:
    """Return a step size at which gradient descent converges.

    A step of 1 converges on any data. A ``uniform`` design puts few points in a window, which allows a step
    of the paper's order, h⁻ᵈ, for the bandwidth h.
    """
    if not uniform:
        return 1.0
    # G's norm is at most the mean of s over the examples. This is its expectation, and then an allowance for chance.
    expected_weight = (2 * bandwidth) ** d / math.factorial(d + 1)
    likely_norm = expected_weight + math.sqrt(expected_weight / n) + 1 / n
    return 1 / min(1.0, likely_norm)


def descent_progress(singular_values: np.ndarray, step_size: float, depth: float) -> np.ndarray:
    """Return the share of each component of the solution that ``depth`` steps of gradient descent have found."""
    return 1 - (1 - step_size * singular_values**2) ** depth


@dataclass(frozen=True)
class _WhiteningRound:
    """The constants of one whitening block, which maps each singular value σ of the design to aσ − bσ³."""

    a: float
    b: float
    gamma: float
    """γ, the size of the block's gradient step on the fitted values."""


def _whitening_schedule(floor: float) -> list[_WhiteningRound]:
    """Return the rounds that bring every singular value in [``floor``, 1] to 1.

    If the singular values lie in [ℓ, 1] before a round, its map sends them into the narrowest possible [ℓ′, 1].
    """
    schedule = []
    low = floor
    while 1 - low > _WHITENING_TOLERANCE:
        k = math.sqrt(3 / (1 + low + low**2))
        a = 1.5 * k
        b = 0.5 * k**3
        schedule.append(_WhiteningRound(a, b, gamma=2 / (1 + low**2)))
        low = a * low - b * low**3
    return schedule


def whitening(layout: ColumnLayout, n: int, floor: float = RESOLVED) -> Solver:
    """Return the solver whose scaled Newton–Schulz steps make G the identity, while gradient steps fit the values f.

    It resolves the design's singular values down to ``floor``.
    """
    fitted = layout.work[0]
    steps = [_enter_query(layout)]
    for constants in _whitening_schedule(floor):
        steps.append(_whitening_step(layout, n, fitted, constants))
    steps.append(_refit_and_read_out(layout, n, fitted))
    return Solver(steps, estimate_column=fitted, gain=1 / _QUERY_WEIGHT)


def whitening_progress(singular_values: np.ndarray, floor: float) -> np.ndarray:
    """Return the share of each component of the solution that 1, 2, … whitening blocks have found.

    The result has a first axis for the depth, and then the shape of ``singular_values``.
    """
    sigma = singular_values
    remaining = np.ones_like(singular_values)
    shares = []
    for constants in _whitening_schedule(floor):
        remaining = remaining * (1 - constants.gamma * sigma**2)
        sigma = constants.a * sigma - constants.b * sigma**3
        shares.append(1 - remaining)
    return np.array(shares)


def _enter_query(layout: ColumnLayout) -> ExplainedBlock:
    """Return the block that gives the query's row the basis ε·P(0), so that it gets a fitted value."""
    wiring = Wiring(layout.columns)
    # The query's entries are zero but for rounding error, which would outweigh ε.
    for column in (*layout.basis, WEIGHTED_Y):
        wiring.clear(column, gate=_QUERY_ONLY)
    wiring.add_relu(inputs={QUERY: 1}, outputs={layout.basis[0]: _QUERY_WEIGHT})
    words = "The query joins as a row with a tiny weight ε. It cannot disturb the fit, but it gets a fitted value."
    formula = r"a_{\text{query}} = \varepsilon\, P(0) = \varepsilon\, e_1"
    return ExplainedBlock("Solve", words, formula, wiring.to_block())


def _whitening_step(layout: ColumnLayout, n: int, fitted: str, constants: _WhiteningRound) -> ExplainedBlock:
    """Return the block that takes one gradient step on the ``fitted`` column, and one Newton–Schulz step on aᵢ."""
    wiring = _attention_by_similarity(layout)
    wiring.carry(WEIGHTED_Y, fitted, weight=constants.gamma / n)
    wiring.carry(fitted, fitted, weight=-constants.gamma / n)
    for term in layout.basis:
        # Attention subtracts (b/a)·Gaᵢ, and the feed-forward layer multiplies what is left by the constant a.
        wiring.carry(term, term, weight=-constants.b / constants.a / n)
        wiring.add_linear(term, outputs={term: constants.a - 1})
    words = (
        "Rows attend to rows with a similar basis a. That moves the fitted values f, in column w₁, towards s·y. "
        "It also makes the basis more nearly orthonormal, which speeds up the later blocks."
    )
    template = (
        r"f_i \leftarrow f_i + \frac{%.3g}{n} \sum_j (a_i^\top a_j)(s_j y_j - f_j), \quad "
        r"a_i \leftarrow %.3g\, a_i - \frac{%.3g}{n} \sum_j (a_i^\top a_j)\, a_j"
    )
    formula = template % (constants.gamma, constants.a, constants.b)
    return ExplainedBlock("Solve", words, formula, wiring.to_block())


def _refit_and_read_out(layout: ColumnLayout, n: int, fitted: str) -> ExplainedBlock:
    """Return whitening's last block, which regresses the ``fitted`` column on the whitened basis once more.

    In a singular design, whitening magnifies rounding error into a spurious direction, which picks up some of the
    residuals. The fitted values have none, so fitting them once more gives the minimum-norm solution.
    """
    refitted = layout.work[1]
    wiring = _attention_by_similarity(layout)
    wiring.carry(fitted, refitted, weight=1 / n)
    words = "With an orthonormal basis, least squares is one sum. The query's fitted value, over ε, is the estimate."
    formula = r"\frac{1}{\varepsilon n} \sum_j (a_{\text{query}}^\top a_j)\, f_j"
    return _read_out(wiring, refitted, gain=1 / _QUERY_WEIGHT, words=words, formula=formula)


def _attention_by_similarity(layout: ColumnLayout) -> Wiring:
    """Start a block in which row i attends to row j with the score aᵢᵀaⱼ."""
    wiring = Wiring(layout.columns)
    for term in layout.basis:
        wiring.add_score(query={term: 1}, key={term: 1})
    return wiring


def _read_out(wiring: Wiring, column: str, gain: float, words: str, formula: str) -> ExplainedBlock:
    """Finish a solver's last block, by writing the query's entry in ``column``, times ``gain``, into its y."""
    wiring.add_linear(column, outputs={Y: gain}, gate=_QUERY_ONLY)
    words += " It is written into the query's y."
    return ExplainedBlock("Read out", words, r"\hat m(x_{\text{query}}) = " + formula, wiring.to_block())
