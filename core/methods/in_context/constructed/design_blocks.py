"""The blocks that turn a prompt into the weighted design of the paper's equation (4).

They follow Lemmas B.7 and B.8, with corrections. They mark the examples, find each one's offset u from the query,
and compute s, the square root of its kernel weight. Then they multiply, one degree at a time, to make the polynomial's
terms P(u). Afterwards each example's row holds s·P(u) and s·y, and the solver's blocks take over. ``layout`` describes
the columns.
"""

import math
from dataclasses import dataclass

from ..exact.polynomial import exponents
from .layout import EXAMPLE, ONE, QUERY, WEIGHTED_Y, ColumnLayout, ExplainedBlock, Y
from .wiring import Combination, Wiring, scaled

_PRECISION_BITS = 48
"""The precision to which products are computed."""
# The number of linear pieces that approximate a parabola in ``_multiply``: the larger, if the block has enough units.
_MANY_PIECES = 64
_FEW_PIECES = 32


@dataclass(frozen=True)
class _Product:
    """A column to be filled with the product of two others: target = left × right / divisor."""

    target: str
    left: str
    right: str
    divisor: int = 1


@dataclass(frozen=True)
class _Parabola:
    """One of the two terms that make a product: φ(v₊) if ``sign`` is 1, and φ(v₋) if it is −1. See ``_multiply``."""

    product: _Product
    sign: int
    scratch: str
    """The column that carries its argument v from one block to the next."""


def feature_steps(layout: ColumnLayout, bandwidth: float) -> list[ExplainedBlock]:
    """Return the blocks that fill the columns s·P(u) and s·y."""
    # Degree 0 needs one round of products too, for s·y.
    degrees = range(1, max(layout.degree, 1) + 1)
    products_by_degree = [_products_of_degree(layout, degree) for degree in degrees]

    # A product needs two scratch columns. At degree 1 there are too few, so the x columns are reused once u is known.
    scratch_needed = 2 * max(len(products) for products in products_by_degree)
    shortfall = max(0, scratch_needed - len(layout.work))
    borrowed = layout.x[:shortfall]

    steps = [_mark_examples(layout), _centre(layout, bandwidth), _weigh(layout, borrowed)]
    for products in products_by_degree:
        steps += _multiply(layout, products, scratch=layout.work + borrowed)
    return steps


def _mark_examples(layout: ColumnLayout) -> ExplainedBlock:
    """Return the block that fills the column "is example"."""
    wiring = Wiring(layout.columns)
    wiring.add_relu(inputs={QUERY: -1}, bias=1, outputs={EXAMPLE: 1})
    words = "The feed-forward layer marks the example rows. The two marks sum to 1, which attention needs next."
    formula = r"\text{is example} = \mathrm{ReLU}(1 - \text{is query})"
    return ExplainedBlock("Centre", words, formula, wiring.to_block())


def _centre(layout: ColumnLayout, bandwidth: float) -> ExplainedBlock:
    """Return the block that fills the offsets u, and puts ‖u‖₁ in the first work column."""
    wiring = Wiring(layout.columns)
    norm = layout.work[0]
    wiring.add_score(query=ONE, key={QUERY: 1})
    for x, u in zip(layout.x, layout.u, strict=True):
        # Attention leaves −x_query in column u. The feed-forward layer replaces it with the offset.
        wiring.carry(x, u, weight=-1)
        wiring.clear(u)
        offset = {x: 1 / bandwidth, u: 1 / bandwidth}
        # ReLU(t) − ReLU(t − 1) clips t to [0, 1]. Taking t = ±offset gives the offset's positive and negative parts.
        # Clipping changes only rows outside the window, and keeps every factor of a product in [−1, 1].
        for sign in (1, -1):
            signed_offset = scaled(offset, sign)
            wiring.add_relu(inputs=signed_offset, outputs={u: sign, norm: 1})
            wiring.add_relu(inputs=signed_offset, bias=-1, outputs={u: -sign, norm: -1})
    words = "Every row attends to the query alone and copies its x. Then it measures its distance in bandwidths."
    formula = r"u_i = \frac{x_i - x_{\text{query}}}{h} \text{, clipped to } [-1, 1]; \quad w_1 = \lVert u_i \rVert_1"
    return ExplainedBlock("Centre", words, formula, wiring.to_block())


def _weigh(layout: ColumnLayout, borrowed: list[str]) -> ExplainedBlock:
    """Return the block that fills the column s, and clears the norm and the ``borrowed`` columns for multiplying."""
    wiring = Wiring(layout.columns)
    norm = layout.work[0]
    s = layout.basis[0]
    # Without the "is query" column here, its row would enter the fit as a false observation with y = 0.
    wiring.add_relu(inputs={norm: -1, QUERY: -1}, bias=1, outputs={s: 1})
    for column in (norm, *borrowed):
        wiring.clear(column)
    words = "One ReLU gives the square root of the kernel. Rows outside the window, and the query, get zero."
    formula = r"s_i = \sqrt{K(u_i)} = \mathrm{ReLU}(1 - \lVert u_i \rVert_1 - \text{is query})"
    return ExplainedBlock("Weight", words, formula, wiring.to_block())


def _products_of_degree(layout: ColumnLayout, degree: int) -> list[_Product]:
    """List the products that make this degree's terms.

    A term is s·u^ν/ν!, where ν holds the power of each covariate. It is a term of the degree below, times u_j/ν_j.
    """
    products = []
    if degree == 1:
        products.append(_Product(target=WEIGHTED_Y, left=layout.basis[0], right=Y))
    for nu in exponents(layout.d, layout.degree):
        if sum(nu) != degree:
            continue
        j = nu.index(max(nu))
        nu_below = (*nu[:j], nu[j] - 1, *nu[j + 1 :])
        products.append(_Product(target=layout.term(nu), left=layout.term(nu_below), right=layout.u[j], divisor=nu[j]))
    return products


def _multiply(layout: ColumnLayout, products: list[_Product], scratch: list[str]) -> list[ExplainedBlock]:
    """Return the blocks that compute these products with ReLUs alone.

    On [−1, 1], ab = 4[φ(v₋) − φ(v₊)], where v± = (a ± b + 2)/4 and φ is the parabola φ(v) = v(1 − v).

    Let I interpolate linearly on N equal pieces of [0, 1], and let T be the zigzag that runs between 0 and 1 on each
    piece. Both are sums of N ReLUs, and φ(v) = Iφ(v) + φ(Tv)/N². Each block is one round of that recursion: it adds
    the term Iφ(v) to the product, and leaves Tv in a scratch column as the next round's v.
    """
    free_columns = list(scratch)
    parabolas = []
    for product in products:
        for sign in (1, -1):
            parabolas.append(_Parabola(product, sign, scratch=free_columns.pop(0)))

    # A parabola takes one unit for each piece, and one more in the last round.
    has_room_for_many = len(parabolas) * (_MANY_PIECES + 1) <= layout.most_hidden
    pieces = _MANY_PIECES if has_room_for_many else _FEW_PIECES
    rounds = math.ceil(_PRECISION_BITS / math.log2(pieces**2))

    targets = ", ".join(product.target for product in products)
    formula = r"ab = \tfrac14\left[(a+b)^2 - (a-b)^2\right], \text{ to within } 10^{-%d}"
    steps = []
    for rounds_done in range(rounds):
        wiring = Wiring(layout.columns)
        for parabola in parabolas:
            _wire_round(wiring, parabola, pieces, rounds_done, is_last=rounds_done == rounds - 1)
        words = (
            f"Feed-forward layers multiply, to make {targets}. "
            f"ReLUs give only broken lines, so each block corrects the last: round {rounds_done + 1} of {rounds}."
        )
        correct_digits = int((rounds_done + 1) * math.log10(pieces**2))
        steps.append(ExplainedBlock("Build the basis", words, formula % correct_digits, wiring.to_block()))
    return steps


def _wire_round(wiring: Wiring, parabola: _Parabola, pieces: int, rounds_done: int, is_last: bool) -> None:
    """Add the units ReLU(v − j/N), for j = 0, …, N − 1, that make one round of one parabola."""
    product = parabola.product
    is_first = rounds_done == 0
    # v is these inputs plus the constant. In the first round that is (a ± b + 2)/4, and later the scratch column.
    inputs: Combination
    if is_first:
        inputs = {product.left: 0.25, product.right: 0.25 * parabola.sign / product.divisor}
        constant = 0.5
    else:
        inputs = {parabola.scratch: 1.0}
        constant = 0.0

    for j in range(pieces):
        # A unit's weight in a piecewise linear function is the change of slope at its knot.
        if j == 0:
            interpolant_weight = 1 - 1 / pieces
            zigzag_weight = pieces
        else:
            interpolant_weight = -2 / pieces
            zigzag_weight = 2 * pieces * (-1) ** j

        to_product = -4 * parabola.sign * interpolant_weight / pieces ** (2 * rounds_done)
        to_scratch = 0 if is_last else zigzag_weight
        if j == 0 and not is_first:
            # This unit equals the v that the scratch column holds, and so can also remove it.
            to_scratch -= 1
        outputs = {product.target: to_product, parabola.scratch: to_scratch}
        wiring.add_relu(inputs=inputs, bias=constant - j / pieces, outputs=outputs)

    if is_last:
        # Rounding can leave v just below 0, where the first unit outputs 0. This one removes it there.
        wiring.add_relu(inputs={parabola.scratch: -1}, outputs={parabola.scratch: 1})
