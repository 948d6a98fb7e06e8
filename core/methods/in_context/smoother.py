"""The three estimators on data in their own units: scaling, settings, and the reason for every gap."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from ...support import limits
from ...support.errors import IDATLabError, Range, check_choice
from ...support.text import listing
from .exact.bandwidth import cross_validated_bandwidth, theorem_bandwidth
from .exact.gaps import Flag, is_gap
from .exact.polynomial import local_polynomial
from .points import Points
from .problems import ALPHAS
from .trained.prior import REACH, SIZES, standardisation

# The transformers are imported where they are used, so that the exact estimator does not wait for torch.
if TYPE_CHECKING:
    from .constructed.construction import Construction
    from .trained.pretrained import Pretrained

METHODS = ("exact", "constructed", "trained")
BOUND = 3.0
"""M, where y runs from −1 to 1: an estimate may pass the observed values by their whole range."""
ROOM = 50
"""How many points a user can add before the constructed weights must be made for a larger n."""
BANDWIDTHS = Range(1e-4, 100)
_ROUNDING, _CONVERGED = 1e-9, 1e-3

Estimates = tuple[np.ndarray, np.ndarray]
"""A value for each query, NaN for a gap, and its flag."""


@dataclass(frozen=True)
class SmootherSettings:
    alpha: float = 2.0
    degree: int | None = None
    """None is ⌈α⌉."""
    bandwidth: float | str = "theorem"
    """Or "cv", or a number on the scale where every covariate runs from 0 to 1."""

    def __post_init__(self) -> None:
        ALPHAS.check("alpha", self.alpha)
        if self.degree is not None:
            Range(0, 3, whole=True).check("The degree", self.degree)
        if isinstance(self.bandwidth, str):
            check_choice("Unless it is a number, the bandwidth", self.bandwidth, ("theorem", "cv"))
        else:
            BANDWIDTHS.check("The bandwidth", self.bandwidth)


class Smoother:
    """Covariates are scaled to [0, 1] by their range, and y to [−1, 1]. A constant covariate is set aside.

    ``like`` is the smoother of the points before they were edited. Its bandwidth and constructed weights stay,
    unless the bandwidth is cross-validated, which depends on the points.
    """

    def __init__(
        self, points: Points, settings: SmootherSettings, like: "Smoother | None" = None, room: int = 0
    ) -> None:
        self.points, self.notes = points, list(points.notes)
        low, high = points.x.min(axis=0), points.x.max(axis=0)
        if points.truth is not None:
            low, high = np.minimum(low, 0), np.maximum(high, 1)
        self.low: np.ndarray = low
        self.high: np.ndarray = high
        self.varying = high > low
        if constant := [name for name, varies in zip(points.x_names, self.varying, strict=True) if not varies]:
            self.notes.append(f"Constant, so of no use in the fit: {listing(constant)}.")
        self.centre, self.scale = (points.y.max() + points.y.min()) / 2, np.ptp(points.y) / 2
        self.x, self.y = self.scaled(points.x), (points.y - self.centre) / (self.scale or 1.0)

        n, self.d = self.x.shape
        self.degree = math.ceil(settings.alpha) if settings.degree is None else int(settings.degree)
        self.capacity: int = max(n, like.capacity) if like else n + room
        """The most points that the constructed weights can take."""
        self.bandwidth: float
        if settings.bandwidth == "cv":
            self.bandwidth = cross_validated_bandwidth(self.x, self.y, self.degree, BOUND)
        elif like is not None:
            self.bandwidth = like.bandwidth
        elif settings.bandwidth == "theorem":
            self.bandwidth = theorem_bandwidth(n, self.d, settings.alpha)
        else:
            self.bandwidth = float(settings.bandwidth)

    def scaled(self, x: np.ndarray) -> np.ndarray:
        if not self.varying.any():
            return np.zeros((len(x), 1))
        return (x - self.low)[:, self.varying] / (self.high - self.low)[self.varying]

    def in_units(self, y: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * y

    def construction(self, solver: str = "whitening", depth: int = 100, step_size: float = 1.0) -> "Construction":
        from .constructed.construction import construct

        limits.check_size(
            len(self.x), limits.PROMPT_POINTS, "points", "The exact estimator gives the same answer for any number."
        )
        return construct(self.capacity, self.d, self.degree, self.bandwidth, solver, depth, step_size)

    def exact(self, queries: np.ndarray) -> Estimates:
        return self._local(queries, None)

    def constructed(self, queries: np.ndarray, construction: "Construction | None" = None) -> Estimates:
        """The values come from the forward pass alone. The exact estimator only decides the flags."""
        return self._local(queries, construction or self.construction())

    def transformer_for(self, pretrained: "Pretrained | None", device: str = "cpu") -> "Pretrained":
        """``pretrained`` if it suits these data, or the shipped transformer that does."""
        from .trained.pretrained import shipped

        if not self.varying.any():
            raise IDATLabError(
                "Every row has the same x (1 sample of it), which leaves a trained transformer no curve to find. "
                "Use the exact estimator."
            )
        pretrained = pretrained or shipped(self.d, device)
        if (d := pretrained.plan.problem.d) != self.d:
            raise IDATLabError(
                f"This transformer was trained for d = {d}, and these data have d = {self.d}. Choose another."
            )
        return pretrained

    def trained(self, queries: np.ndarray, pretrained: "Pretrained") -> Estimates:
        at, flags = self._place(queries, REACH)
        usable, values = ~is_gap(flags), np.zeros(len(queries))
        centre, scale = self.scaling_for(pretrained)
        values[usable] = centre + scale * pretrained.predict(self.x, (self.y - centre) / scale, at[usable])
        return self._finish(np.where(np.abs(values) > 2 * BOUND, np.nan, values), flags)

    def scaling_for(self, pretrained: "Pretrained") -> tuple[float, float]:
        """The centre and scale that make ``y`` look like the responses that it was trained on."""
        centre, scale = standardisation(self.y)
        return centre, scale if pretrained.plan.broad else scale / pretrained.spread

    def cautions_for(self, pretrained: "Pretrained") -> list[str]:
        n, plan, notes = len(self.x), pretrained.plan, []
        fewest, most = SIZES if plan.broad else (plan.problem.n // 2, plan.problem.n * 2)
        if not fewest <= n <= most:
            seen = f"{fewest} to {most:,}" if plan.broad else plan.problem.n
            notes.append(f"The transformer was trained on {seen} points a prompt, and has {n:,} here. Trust it less.")
        if self._misses_a_pattern(pretrained):
            notes.append(
                "The trained transformer misses a pattern in these data: its residuals are large, and neighbours' "
                "are alike. Use the exact estimator with a cross-validated bandwidth."
            )
        return notes

    def _misses_a_pattern(self, pretrained: "Pretrained") -> bool:
        rows = np.random.default_rng(0).permutation(len(self.x))[:500]
        two_nearest = self._tree.query(self.x[rows], k=2)[1]
        pairs = np.r_[rows, np.where(two_nearest[:, 0] == rows, two_nearest[:, 1], two_nearest[:, 0])]
        residuals = np.nan_to_num(self.points.y[pairs] - self.trained(self.points.x[pairs], pretrained)[0])
        # Independent noise has no covariance between neighbours, so what there is was left unfitted.
        products = residuals.reshape(2, -1).prod(axis=0)
        return bool(products.mean() > max(0.1 * self.points.y.var(), 4 * products.std() / np.sqrt(len(rows))))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.x, balanced_tree=False)

    def _local(self, queries: np.ndarray, construction: "Construction | None") -> Estimates:
        at, flags = self._place(queries, self.bandwidth)
        usable, values = ~is_gap(flags), np.zeros(len(queries))
        exact, found = local_polynomial(self.x, self.y, at[usable], self.degree, self.bandwidth, n=self.capacity)
        values[usable] = exact if construction is None else construction.predict(self.x, self.y, at[usable])
        unfinished = np.abs(values[usable].clip(-BOUND, BOUND) - exact.clip(-BOUND, BOUND)) > _CONVERGED
        flags[usable] = np.max([flags[usable], found, unfinished * Flag.UNFINISHED], axis=0)
        return self._finish(values, flags)

    def _place(self, queries: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """The scaled queries, flagged by where they lie. A constant covariate has no scale to extrapolate by."""
        at = self.scaled(queries)
        beyond = np.maximum(-at, at - 1).max(axis=1)
        elsewhere = ~np.isclose(queries, self.low, rtol=1e-12, atol=0)[:, ~self.varying].all(axis=1)
        cases = [np.isnan(queries).any(axis=1), elsewhere | (beyond > reach), beyond > _ROUNDING]
        flags = np.select(cases, [Flag.MISSING, Flag.TOO_FAR, Flag.OUTSIDE], Flag.FINE)
        # Well past the widest space that evenly scattered points would leave.
        n, inside = len(self.x), flags == Flag.FINE
        far = max(0.1, (np.log(n + 1) / n) ** (1 / self.d))
        flags[inside] = Flag.ISOLATED * (self._tree.query(at[inside])[0] > far)
        return at, flags

    def _finish(self, values: np.ndarray, flags: np.ndarray) -> Estimates:
        strayed = np.select([~np.isfinite(values), np.abs(values) > BOUND], [Flag.DIVERGED, Flag.TRUNCATED], Flag.FINE)
        flags = np.maximum(flags, strayed)
        return np.where(is_gap(flags), np.nan, self.in_units(values.clip(-BOUND, BOUND))), flags
