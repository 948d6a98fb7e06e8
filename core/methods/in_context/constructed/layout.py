"""The named columns of the constructed transformer's matrix Z, and its stages."""

import math
from dataclasses import dataclass

from ..exact.polynomial import exponents
from ..transformer import Block

Y, WEIGHTED_Y, EXAMPLE, QUERY = "y", "s·y", "is example", "is query"
ONE = {EXAMPLE: 1.0, QUERY: 1.0}

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@dataclass(frozen=True)
class Layout:
    """Exactly the d_e = 2d + 2D + 5 columns of Theorem 3.1."""

    d: int
    degree: int

    @property
    def x(self) -> list[str]:
        return self._numbered("x", self.d)

    @property
    def u(self) -> list[str]:
        return self._numbered("u", self.d)

    @property
    def basis(self) -> list[str]:
        """s·P(u). The first is s itself."""
        return [self.term(nu) for nu in exponents(self.d, self.degree)]

    @property
    def work(self) -> list[str]:
        """Scratch space for multiplying, and then the solver's state."""
        return self._numbered("w", len(self.basis) + 1)

    @property
    def columns(self) -> list[str]:
        return [*self.x, Y, *self.u, *self.basis, WEIGHTED_Y, *self.work, EXAMPLE, QUERY]

    @property
    def most_hidden(self) -> int:
        """Theorem 3.1's d_ffn."""
        return 6 * (len(self.basis) + 1) * (14 + self.degree)

    @property
    def parameters_a_block(self) -> int:
        """At the theorem's full widths, zeros included."""
        width = len(self.columns)
        return 3 * width**2 + 2 * width * self.most_hidden + self.most_hidden + width

    def term(self, nu: tuple[int, ...]) -> str:
        monomial = "".join(name + ("", "", "²", "³")[k] for name, k in zip(self.u, nu, strict=True) if k)
        divisor = math.prod(map(math.factorial, nu))
        return "s" + f"·{monomial}" * bool(monomial) + f"/{divisor}" * (divisor > 1)

    @staticmethod
    def _numbered(stem: str, count: int) -> list[str]:
        return [stem] if count == 1 else [f"{stem}{number}".translate(_SUBSCRIPTS) for number in range(1, count + 1)]


@dataclass(frozen=True)
class ExplainedBlock:
    """A block, and what it is for."""

    stage: str
    words: str
    formula: str
    """LaTeX."""
    block: Block
