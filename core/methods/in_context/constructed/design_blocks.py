"""The blocks that turn a prompt into the weighted design of equation (4): Lemmas B.7 and B.8, corrected."""

import math
from dataclasses import dataclass

from ..exact.polynomial import exponents
from .layout import EXAMPLE, ONE, QUERY, WEIGHTED_Y, ExplainedBlock, Layout, Y
from .wiring import Mix, Wiring

_BITS = 48
"""To which products are computed."""


def feature_steps(layout: Layout, bandwidth: float) -> list[ExplainedBlock]:
    by_degree = [_products(layout, degree) for degree in range(1, max(layout.degree, 1) + 1)]
    # A product needs two scratch columns. At degree 1 there are too few, and x, no longer needed, stands in.
    borrowed = layout.x[: max(0, 2 * max(map(len, by_degree)) - len(layout.work))]
    steps = [_mark(layout), _centre(layout, bandwidth), _weigh(layout, borrowed)]
    for products in by_degree:
        steps += _multiply(layout, products, layout.work + borrowed)
    return steps


def _mark(layout: Layout) -> ExplainedBlock:
    wiring = Wiring(layout.columns)
    wiring.unit({QUERY: -1}, 1, {EXAMPLE: 1})
    words = "The feed-forward layer marks the example rows. The two marks sum to 1, which attention needs next."
    return ExplainedBlock("Centre", words, r"\text{is example} = \mathrm{ReLU}(1 - \text{is query})", wiring.block())


def _centre(layout: Layout, bandwidth: float) -> ExplainedBlock:
    wiring = Wiring(layout.columns)
    wiring.match(ONE, {QUERY: 1})
    for x, u in zip(layout.x, layout.u, strict=True):
        wiring.carry(x, u, -1)
        wiring.clear(u)
        offset = {x: 1 / bandwidth, u: 1 / bandwidth}
        for sign in (1, -1):
            # Clipping changes only rows outside the window, and keeps every factor of a product in [−1, 1].
            signed = {name: sign * weight for name, weight in offset.items()}
            wiring.unit(signed, 0, {u: sign, layout.work[0]: 1})
            wiring.unit(signed, -1, {u: -sign, layout.work[0]: -1})
    words = "Every row attends to the query alone and copies its x. Then it measures its distance in bandwidths."
    formula = r"u_i = \frac{x_i - x_{\text{query}}}{h} \text{, clipped to } [-1, 1]; \quad w_1 = \lVert u_i \rVert_1"
    return ExplainedBlock("Centre", words, formula, wiring.block())


def _weigh(layout: Layout, borrowed: list[str]) -> ExplainedBlock:
    wiring, norm = Wiring(layout.columns), layout.work[0]
    # Without the query's mark here, its row would enter the fit as a false observation with y = 0.
    wiring.unit({norm: -1, QUERY: -1}, 1, {layout.basis[0]: 1})
    for column in (norm, *borrowed):
        wiring.clear(column)
    words = "One ReLU gives the square root of the kernel. Rows outside the window, and the query, get zero."
    formula = r"s_i = \sqrt{K(u_i)} = \mathrm{ReLU}(1 - \lVert u_i \rVert_1 - \text{is query})"
    return ExplainedBlock("Weight", words, formula, wiring.block())


@dataclass(frozen=True)
class _Product:
    target: str
    left: str
    right: str
    divisor: int = 1

    def folded(self, sign: int) -> Mix:
        return {self.left: 0.25, self.right: 0.25 * sign / self.divisor}


def _products(layout: Layout, degree: int) -> list[_Product]:
    """Each term of this degree is one of the degree below, times u_j/ν_j."""
    products = [_Product(WEIGHTED_Y, layout.basis[0], Y)] if degree == 1 else []
    for nu in exponents(layout.d, layout.degree):
        if sum(nu) == degree:
            j = nu.index(max(nu))
            lower = tuple(k - (i == j) for i, k in enumerate(nu))
            products.append(_Product(layout.term(nu), layout.term(lower), layout.u[j], nu[j]))
    return products


def _multiply(layout: Layout, products: list[_Product], scratch: list[str]) -> list[ExplainedBlock]:
    """On [−1, 1], ab = 4[φ(v₋) − φ(v₊)], where v± = (a ± b + 2)/4 and φ(v) = v(1 − v).

    With I the interpolant on N pieces and T the zigzag of N pieces, φ(v) = Iφ(v) + φ(T v)/N². Each block
    adds one term of that recursion, and leaves T v in a scratch column for the next.
    """
    pieces = 64 if 2 * len(products) * 65 <= layout.most_hidden else 32
    rounds = math.ceil(_BITS / math.log2(pieces**2))
    halves = [(product, sign) for product in products for sign in (1, -1)]
    steps = []
    for k in range(rounds):
        wiring = Wiring(layout.columns)
        for (product, sign), state in zip(halves, scratch[: len(halves)], strict=True):
            inputs, shift = (product.folded(sign), 0.5) if k == 0 else ({state: 1.0}, 0.0)
            for j in range(pieces):
                kink = 1 - 1 / pieces if j == 0 else -2 / pieces
                outputs = {product.target: -4 * sign * kink / pieces ** (2 * k)}
                zigzag = pieces if j == 0 else 2 * pieces * (-1) ** j
                # The first unit is the old state itself, and so can also remove it.
                outputs[state] = zigzag * (k < rounds - 1) - (k > 0 and j == 0)
                wiring.unit(inputs, shift - j / pieces, outputs)
            if k == rounds - 1:
                wiring.unit({state: -1}, 0, {state: 1})
        words = (
            f"Feed-forward layers multiply, to make {', '.join(product.target for product in products)}. "
            f"ReLUs give only broken lines, so each block corrects the last: round {k + 1} of {rounds}."
        )
        formula = r"ab = \tfrac14\left[(a+b)^2 - (a-b)^2\right], \text{ to within } 10^{-%d}"
        steps.append(
            ExplainedBlock("Build the basis", words, formula % ((k + 1) * math.log10(pieces**2)), wiring.block())
        )
    return steps
