"""``Smoother``: the three estimators on data in their own units.

The estimators work on *scaled* data, in which every covariate runs from 0 to 1 and y from −1 to 1. A smoother
scales the points and the queries, chooses the degree and the bandwidth, and brings the answers back to the data's
units. Each answer has an ``EstimateFlag``, which says why it deserves less trust or is a *gap*, a query with no
estimate. Python's estimators, the command line and the app all go through it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...support import limits
from ...support.errors import IDATLabError, Range, check_choice
from ...support.text import joined, listing
from .exact.bandwidth import cross_validated_bandwidth, cross_validated_bandwidths, theorem_bandwidth
from .exact.gaps import EstimateFlag, is_gap
from .exact.polynomial import local_polynomial
from .exact.windows import root_kernel
from .points import Points
from .problems import ALPHAS
from .trained.prior import REACH, SIZES, standardisation

# The transformers are imported where they are used, so that the exact estimator does not wait for torch.
if TYPE_CHECKING:
    from .constructed.construction import Construction
    from .trained.pretrained import Pretrained

METHODS = ("exact", "constructed", "trained")
BOUND = 3.0
"""The paper's M, at which scaled estimates are truncated: they may pass the observed values by their whole range."""
ROOM = 50
"""The number of points that a user can add before the constructed weights must be rebuilt for a larger n."""
BANDWIDTHS = Range(1e-4, 100)
BANDWIDTH_RULES = ("theorem", "cv", "cv-each")
"""The theorem's bandwidth, one that is cross-validated for all covariates, or one for each."""
_DEGREES = Range(0, 3, whole=True)

_DIVERGENCE_LIMIT = 2 * BOUND
"""The scaled output beyond which a trained transformer counts as diverged."""
_ROUNDING_TOLERANCE = 1e-9
"""The scaled distance outside the data within which a query still counts as inside."""
_CONVERGENCE_TOLERANCE = 1e-3
"""The scaled distance from the exact estimate beyond which a constructed transformer has not converged."""
_MIN_HOLE_RADIUS = 0.1
"""The scaled distance from the nearest point within which a query never counts as isolated."""

# The check for a pattern in a trained transformer's residuals. Neighbours' covariance must pass both limits.
_MAX_PAIRS = 500
_PATTERN_SHARE_OF_VARIANCE = 0.1
_PATTERN_STANDARD_ERRORS = 4


class FlaggedValues(NamedTuple):
    """An estimator's answer at each query."""

    values: np.ndarray
    """The estimates in the data's units, with NaN for a gap."""
    flags: np.ndarray


@dataclass(frozen=True)
class SmootherSettings:
    """The local polynomial's settings, which the exact and the constructed estimator share."""

    alpha: float = 2.0
    """The smoothness α that is assumed of the regression function."""
    degree: int | None = None
    """The degree of the polynomial. None means α, rounded up."""
    bandwidth: float | str = "theorem"
    """One of the ``BANDWIDTH_RULES``, or a number on the scale where every covariate runs from 0 to 1."""
    widening: Sequence[float] | None = None
    """With a number, the factor by which each varying covariate's bandwidth exceeds it. None means 1 for all."""

    def __post_init__(self) -> None:
        ALPHAS.check("alpha", self.alpha)
        if self.degree is not None:
            _DEGREES.check("The degree", self.degree)
        if isinstance(self.bandwidth, str):
            check_choice("Unless it is a number, the bandwidth", self.bandwidth, BANDWIDTH_RULES)
        else:
            BANDWIDTHS.check("The bandwidth", self.bandwidth)


class Smoother:
    """One set of points, scaled, on which ``exact``, ``constructed`` and ``trained`` answer queries.

    ``like`` is the smoother of the points before they were edited. Its bandwidth and constructed weights stay,
    unless the bandwidth is cross-validated, which depends on the points. ``room`` is how many more points the
    constructed weights should be able to take.

    Attributes
    ----------
    low, high : the ends of each covariate's range, in its units.
    varying : a mask of the covariates that are not constant. The others are set aside.
    centre, scale : the middle of y's range, and half of that range.
    x, y : the scaled points, of shapes (n, d) and (n,), where ``d`` counts the varying covariates.
    degree, bandwidth : those of the local polynomial. Where covariates differ in bandwidth, this is the narrowest.
    widening : each varying covariate's bandwidth ÷ the narrowest.
    narrowed_x : ``x`` ÷ ``widening``, on which the one bandwidth gives those windows. The local polynomial sees this.
    capacity : the most points that the constructed weights can take.
    notes : what the user should be told about the points.
    """

    def __init__(
        self, points: Points, settings: SmootherSettings, like: "Smoother | None" = None, room: int = 0
    ) -> None:
        self.points = points
        self.notes = list(points.notes)

        self.low: np.ndarray = points.x.min(axis=0)
        self.high: np.ndarray = points.x.max(axis=0)
        if points.truth is not None:  # a simulation, whose function covers the whole unit cube
            self.low = np.minimum(self.low, 0)
            self.high = np.maximum(self.high, 1)
        self.varying = self.high > self.low
        constant_names = [name for name, varies in zip(points.x_names, self.varying, strict=True) if not varies]
        if constant_names:
            self.notes.append(f"Constant, so of no use in the fit: {listing(constant_names)}.")

        self.centre = (points.y.max() + points.y.min()) / 2
        self.scale = np.ptp(points.y) / 2
        self.x = self.scaled(points.x)
        self.y = (points.y - self.centre) / (self.scale or 1.0)  # a constant y has a scale of 0

        n, self.d = self.x.shape
        self.degree = math.ceil(settings.alpha) if settings.degree is None else int(settings.degree)
        self.capacity: int = n + room if like is None else max(n, like.capacity)
        bandwidth, widening = self._choose_bandwidth(settings, like)
        self.bandwidth: float = bandwidth
        self.widening: np.ndarray = widening
        self.narrowed_x = self.x / widening

    def _choose_bandwidth(self, settings: SmootherSettings, like: "Smoother | None") -> tuple[float, np.ndarray]:
        """Return the narrowest bandwidth, and each covariate's widening."""
        if settings.bandwidth == "cv-each":
            bandwidths = cross_validated_bandwidths(self.x, self.y, self.degree, BOUND)
            return float(bandwidths.min()), bandwidths / bandwidths.min()
        widening = np.ones(self.d) if settings.widening is None else np.array(settings.widening, dtype=float)
        if widening.shape != (self.d,) or not np.all(np.isfinite(widening) & (widening >= 1)):
            raise IDATLabError("Each covariate that varies needs a widening of at least 1.")
        return self._common_bandwidth(settings, like), widening

    def _common_bandwidth(self, settings: SmootherSettings, like: "Smoother | None") -> float:
        if settings.bandwidth == "cv":
            return cross_validated_bandwidth(self.x, self.y, self.degree, BOUND)
        if like is not None:
            return like.bandwidth
        if settings.bandwidth == "theorem":
            return theorem_bandwidth(len(self.x), self.d, settings.alpha)
        return float(settings.bandwidth)

    @property
    def bandwidths(self) -> np.ndarray:
        """Each varying covariate's bandwidth."""
        return self.bandwidth * self.widening

    @property
    def has_one_bandwidth(self) -> bool:
        return bool(np.all(self.widening == 1))

    def describe_window(self, digits: int) -> str:
        """A sentence that gives the degree, and the bandwidths to this many significant digits."""
        if self.has_one_bandwidth:
            return f"Degree {self.degree}, bandwidth {self.bandwidth:.{digits}g}."
        names = np.array(self.points.x_names)[self.varying]
        each = [f"{bandwidth:.{digits}g} for {name}" for name, bandwidth in zip(names, self.bandwidths, strict=True)]
        return f"Degree {self.degree}, bandwidths {joined(each)}."

    def scaled(self, x: np.ndarray) -> np.ndarray:
        """Return the varying covariates, scaled so that the points run from 0 to 1. If none varies, a column of 0."""
        if not self.varying.any():
            return np.zeros((len(x), 1))
        ranges = self.high - self.low
        return (x - self.low)[:, self.varying] / ranges[self.varying]

    def narrowed(self, x: np.ndarray) -> np.ndarray:
        """Return the varying covariates on the scale of ``narrowed_x``."""
        return self.scaled(x) / self.widening

    def root_weights(self, query: np.ndarray) -> np.ndarray:
        """Return the square root of each point's kernel weight at one query, which is in the data's units."""
        return root_kernel(self.narrowed_x, self.narrowed(query[None]), self.bandwidth)[0]

    def in_units(self, y: np.ndarray) -> np.ndarray:
        """Bring scaled responses back to the data's units."""
        return self.centre + self.scale * y

    # The local polynomial, computed directly or by the constructed transformer

    def exact(self, queries: np.ndarray) -> FlaggedValues:
        """Compute the local polynomial estimate at each row of ``queries``, which are in the data's units."""
        return self._local_polynomial(queries, construction=None)

    def constructed(self, queries: np.ndarray, construction: "Construction | None" = None) -> FlaggedValues:
        """Estimate by a constructed transformer, which by default is the one that whitens.

        The values come from the forward pass alone. The exact estimator only decides the flags.
        """
        if construction is None:
            construction = self.construction()
        return self._local_polynomial(queries, construction)

    def construction(self, solver: str = "whitening", depth: int = 100, step_size: float = 1.0) -> "Construction":
        """Build the constructed transformer for these points. ``depth`` and ``step_size`` are gradient descent's."""
        from .constructed.construction import construct

        remedy = "The exact estimator gives the same answer for any number."
        limits.check_size(len(self.x), limits.PROMPT_POINTS, "points", remedy)
        return construct(self.capacity, self.d, self.degree, self.bandwidth, solver, depth, step_size)

    def _local_polynomial(self, queries: np.ndarray, construction: "Construction | None") -> FlaggedValues:
        """Estimate by the given construction, or directly if there is none."""
        flags = self._position_flags(queries, self.scaled(queries), reach=self.bandwidths)
        is_usable = ~is_gap(flags)
        usable_queries = self.narrowed(queries)[is_usable]

        exact, window_flags = local_polynomial(
            self.narrowed_x, self.y, usable_queries, self.degree, self.bandwidth, n=self.capacity
        )
        estimates = exact if construction is None else construction.predict(self.narrowed_x, self.y, usable_queries)
        distance_from_exact = np.abs(estimates.clip(-BOUND, BOUND) - exact.clip(-BOUND, BOUND))
        solver_flags = np.where(
            distance_from_exact > _CONVERGENCE_TOLERANCE, EstimateFlag.UNFINISHED, EstimateFlag.FINE
        )

        values = np.zeros(len(queries))
        values[is_usable] = estimates
        # Flags are numbered by severity, and the most severe is reported.
        flags[is_usable] = np.max([flags[is_usable], window_flags, solver_flags], axis=0)
        return self._truncated_in_units(values, flags)

    # The trained transformer

    def trained(self, queries: np.ndarray, pretrained: "Pretrained") -> FlaggedValues:
        """Estimate by a trained transformer, which should be one that ``transformer_for`` has returned."""
        scaled_queries = self.scaled(queries)
        flags = self._position_flags(queries, scaled_queries, reach=REACH)
        is_usable = ~is_gap(flags)

        centre, scale = self.scaling_for(pretrained)
        outputs = pretrained.predict(self.x, (self.y - centre) / scale, scaled_queries[is_usable])
        values = np.zeros(len(queries))
        values[is_usable] = centre + scale * outputs
        values[np.abs(values) > _DIVERGENCE_LIMIT] = np.nan
        return self._truncated_in_units(values, flags)

    def transformer_for(self, pretrained: "Pretrained | None", device: str = "cpu") -> "Pretrained":
        """Return ``pretrained``, or for None the shipped transformer. Raise if it does not suit these points."""
        from .trained.pretrained import shipped

        if not self.varying.any():
            raise IDATLabError(
                "Every row has the same x (1 sample of it), which leaves a trained transformer no curve to find. "
                "Use the exact estimator."
            )
        if pretrained is None:
            pretrained = shipped(self.d, device)
        trained_d = pretrained.plan.problem.d
        if trained_d != self.d:
            raise IDATLabError(
                f"This transformer was trained for d = {trained_d}, and these data have d = {self.d}. Choose another."
            )
        return pretrained

    def scaling_for(self, pretrained: "Pretrained") -> tuple[float, float]:
        """Return the centre and scale that make ``y`` look like the responses that the transformer was trained on."""
        centre, scale = standardisation(self.y)
        if pretrained.plan.broad:  # its prompts were standardised in the same way
            return centre, scale
        return centre, scale / pretrained.spread

    def cautions_for(self, pretrained: "Pretrained") -> list[str]:
        """Return a sentence for each reason to distrust this trained transformer on these points."""
        if pretrained.plan.broad:
            min_n, max_n = SIZES
            sizes_seen = f"{min_n} to {max_n:,}"
        else:
            trained_n = pretrained.plan.problem.n
            min_n = trained_n // 2
            max_n = trained_n * 2
            sizes_seen = str(trained_n)

        cautions = []
        n = len(self.x)
        if not min_n <= n <= max_n:
            cautions.append(
                f"The transformer was trained on {sizes_seen} points a prompt, and has {n:,} here. Trust it less."
            )
        if self._misses_a_pattern(pretrained):
            cautions.append(
                "The trained transformer misses a pattern in these data: its residuals are large, and neighbours' "
                "are alike. Use the exact estimator with a cross-validated bandwidth."
            )
        return cautions

    def _misses_a_pattern(self, pretrained: "Pretrained") -> bool:
        """Whether the residuals of neighbouring points have a covariance that is both large and beyond chance.

        Independent noise has no covariance between neighbours, so any covariance is a pattern that the fit missed.
        """
        rows = np.random.default_rng(0).permutation(len(self.x))[:_MAX_PAIRS]
        _distances, two_nearest = self._tree.query(self.x[rows], k=2)
        nearest, second_nearest = two_nearest.T
        neighbours = np.where(nearest == rows, second_nearest, nearest)  # the nearest is the point itself, or a tie

        paired_rows = np.concatenate([rows, neighbours])
        fitted = self.trained(self.points.x[paired_rows], pretrained).values
        residuals = np.nan_to_num(self.points.y[paired_rows] - fitted)
        products = residuals[: len(rows)] * residuals[len(rows) :]

        size_threshold = _PATTERN_SHARE_OF_VARIANCE * self.points.y.var()
        chance_threshold = _PATTERN_STANDARD_ERRORS * products.std() / np.sqrt(len(rows))
        return bool(products.mean() > max(size_threshold, chance_threshold))

    # Flags, for all three estimators

    def _position_flags(self, queries: np.ndarray, scaled_queries: np.ndarray, reach: float | np.ndarray) -> np.ndarray:
        """Flag each query by where it lies. ``reach`` is how far the estimator may extrapolate, when scaled."""
        is_missing = np.isnan(queries).any(axis=1)
        distance_outside = np.maximum(-scaled_queries, scaled_queries - 1)  # (queries, d)
        # A constant covariate has no scale to extrapolate by, so any other value of it is too far.
        equals_low = np.isclose(queries, self.low, rtol=1e-12, atol=0)
        keeps_constants = equals_low[:, ~self.varying].all(axis=1)
        is_too_far = ~keeps_constants | (distance_outside > reach).any(axis=1)
        is_outside = (distance_outside > _ROUNDING_TOLERANCE).any(axis=1)
        flags = np.select(
            [is_missing, is_too_far, is_outside],
            [EstimateFlag.MISSING, EstimateFlag.TOO_FAR, EstimateFlag.OUTSIDE],
            EstimateFlag.FINE,
        )

        # A hole is an empty region much wider than any that uniformly scattered points would leave.
        n = len(self.x)
        hole_radius = max(_MIN_HOLE_RADIUS, (np.log(n + 1) / n) ** (1 / self.d))
        is_inside = flags == EstimateFlag.FINE
        distance_to_nearest, _rows = self._tree.query(scaled_queries[is_inside])
        flags[is_inside] = np.where(distance_to_nearest > hole_radius, EstimateFlag.ISOLATED, EstimateFlag.FINE)
        return flags

    def _truncated_in_units(self, values: np.ndarray, flags: np.ndarray) -> FlaggedValues:
        """Flag and truncate scaled values beyond ``BOUND``, and return all in the data's units, with NaN at gaps."""
        has_diverged = ~np.isfinite(values)
        is_beyond_bound = np.abs(values) > BOUND
        value_flags = np.select(
            [has_diverged, is_beyond_bound], [EstimateFlag.DIVERGED, EstimateFlag.TRUNCATED], EstimateFlag.FINE
        )
        flags = np.maximum(flags, value_flags)
        estimates = self.in_units(values.clip(-BOUND, BOUND))
        return FlaggedValues(np.where(is_gap(flags), np.nan, estimates), flags)

    @cached_property
    def _tree(self) -> KDTree:
        """The scaled points, indexed for finding the nearest."""
        return KDTree(self.x, balanced_tree=False)
