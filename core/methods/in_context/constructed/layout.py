"""The named columns of the constructed transformer's matrix Z, and the record that explains one of its blocks.

Z has a row for each example and one for the query. From left to right, a row holds:

    x            d columns      the covariates
    y            1              the response; in the query's row, the last block writes the estimate here
    u            d              the offset from the query, in bandwidths
    basis        D              s·P(u): the polynomial's D terms, times s, the square root of the kernel weight
    s·y          1              the response, weighted in the same way
    work         D + 1          scratch space
    is example   1              1 in an example's row, and 0 in the query's
    is query     1              the reverse

The names are also the headings that the app shows.
"""

import math
from dataclasses import dataclass

from ..exact.polynomial import exponents
from ..transformer import InContextBlock

Y = "y"
WEIGHTED_Y = "s·y"
EXAMPLE = "is example"
QUERY = "is query"
ONE = {EXAMPLE: 1.0, QUERY: 1.0}
"""The combination of columns that is 1 in every row. Attention has no bias term, so this is used as one."""

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SUPERSCRIPTS = {1: "", 2: "²", 3: "³"}


@dataclass(frozen=True)
class ColumnLayout:
    """The names of Z's columns for one dimension and degree: exactly the d_e = 2d + 2D + 5 of Theorem 3.1."""

    d: int
    degree: int

    @property
    def x(self) -> list[str]:
        return _numbered("x", self.d)

    @property
    def u(self) -> list[str]:
        return _numbered("u", self.d)

    @property
    def basis(self) -> list[str]:
        """The columns that hold s·P(u). The first is s itself."""
        return [self.term(nu) for nu in exponents(self.d, self.degree)]

    @property
    def work(self) -> list[str]:
        """The columns that serve as scratch space for multiplying, and then hold the solver's state."""
        return _numbered("w", len(self.basis) + 1)

    @property
    def columns(self) -> list[str]:
        return [*self.x, Y, *self.u, *self.basis, WEIGHTED_Y, *self.work, EXAMPLE, QUERY]

    @property
    def most_hidden(self) -> int:
        """The maximum number of hidden units in a block, which is Theorem 3.1's d_ffn."""
        return 6 * (len(self.basis) + 1) * (14 + self.degree)

    @property
    def parameters_per_block(self) -> int:
        """The number of parameters in one block at the theorem's full widths, zeros included."""
        width = len(self.columns)
        attention = 3 * width**2
        feed_forward = 2 * width * self.most_hidden + self.most_hidden + width
        return attention + feed_forward

    def term(self, nu: tuple[int, ...]) -> str:
        """Return the name of the column that holds s·u^ν/ν!, such as "s·u₁²u₂/2" for the powers ν = (2, 1)."""
        factors = [u + _SUPERSCRIPTS[power] for u, power in zip(self.u, nu, strict=True) if power > 0]
        divisor = math.prod(math.factorial(power) for power in nu)
        name = "s"
        if factors:
            name += "·" + "".join(factors)
        if divisor > 1:
            name += f"/{divisor}"
        return name


def _numbered(stem: str, count: int) -> list[str]:
    """Return names such as x₁ and x₂, or the stem alone if there is only one."""
    if count == 1:
        return [stem]
    return [f"{stem}{number}".translate(_SUBSCRIPTS) for number in range(1, count + 1)]


@dataclass(frozen=True)
class ExplainedBlock:
    """A transformer's ``InContextBlock``, with the text that the app shows as a user steps through it."""

    stage: str
    """The heading that neighbouring blocks with one purpose share, such as "Solve"."""
    words: str
    """What the block does, in a sentence or two."""
    formula: str
    """What the block does, in LaTeX."""
    block: InContextBlock
