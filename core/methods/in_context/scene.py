"""The numbers that the in-context page's Fit tab draws, computed from a ``Smoother``.

A ``Scene`` holds every estimator's curve, or surface, over a grid that spans the data. A ``LocalFit`` holds what
happens at one query: its *window*, where the kernel is positive, the points' weights and the fitted polynomial.
Everything returned is in the data's units.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...support.errors import IDATLabError
from ...support.text import roughly, rounded
from .exact.gaps import EstimateFlag, is_gap, notes_on_flags
from .exact.polynomial import basis, exponents, solve_at
from .risk import LABELS
from .smoother import BOUND, FlaggedValues, Smoother
from .trained.pretrained import Pretrained

MOST_CONSTRUCTED_POINTS = 20_000
"""The maximum number of points for which the constructed transformer is fast enough for the page."""
_GRID_SIZE = {1: 193, 2: 25}
"""The number of grid points along an axis, by the number of axes.

The constructed transformer is slow, so it is run only at every k-th point, and k is called the stride. The numbers of
intervals, 192 and 24, have many divisors, so many strides keep both ends of an axis.
"""
_MIN_STRIDE = {1: 8, 2: 1}
"""The smallest stride, by the number of axes. On a line the estimates are drawn as rings, which must not touch."""
_CONSTRUCTED_WORK_BUDGET = 50_000
"""The work, in prompt rows × basis terms, that the constructed transformer does in a tenth of a second."""
_WINDOW_GRID_SIZE = 41
_ROUNDING_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Curve:
    """A function on a grid: a line over one axis, or a surface over two."""

    axes: list[np.ndarray]
    """The grid's values of each drawn covariate."""
    values: np.ndarray
    """The function's values, with one dimension per axis. NaN marks a gap, where there is no estimate."""
    flags: np.ndarray


@dataclass(frozen=True, eq=False)
class Scene:
    """Every curve that can be drawn for a set of points, and the words to show with them."""

    curves: dict[str, Curve]
    """The curves by name: "exact", and where they exist "truth", "constructed" and "trained"."""
    sentence: str
    """The text that says how far the curves are from each other, and from the truth."""
    notes: list[str]


@dataclass(frozen=True, eq=False)
class LocalFit:
    """The window, the local polynomial and the estimates at one query."""

    query: np.ndarray
    reach: np.ndarray
    """The bandwidth along each drawn covariate."""
    weights: np.ndarray
    """Each point's kernel weight."""
    polynomial: Curve
    """The fitted polynomial, which is NaN outside the window. It has a single flag, that of the query."""
    estimates: dict[str, float]
    """The estimates at the query, by the estimator's name. A simulation also has "truth"."""
    notes: list[str]


def drawn_columns(smoother: Smoother) -> list[int]:
    """Return the positions of the first two covariates that vary, or of the first covariate if none does."""
    varying_columns = np.flatnonzero(smoother.varying).tolist()
    if not varying_columns:
        return [0]
    return varying_columns[:2]


def grid_points(smoother: Smoother, axes: list[np.ndarray], query: np.ndarray) -> np.ndarray:
    """Return a row of covariates for each node of the grid. An undrawn covariate has the query's value."""
    mesh = np.meshgrid(*axes, indexing="ij")
    nodes = np.stack(mesh, axis=-1).reshape(-1, len(axes))  # (nodes, drawn covariates)
    points = np.tile(query, (len(nodes), 1))  # (nodes, covariates)
    points[:, drawn_columns(smoother)] = nodes
    return points


def make_scene(smoother: Smoother, query: np.ndarray, pretrained: Pretrained | None) -> Scene:
    """Run every estimator over a grid. For a ``pretrained`` of None, the trained curve is the shipped transformer's."""
    columns = drawn_columns(smoother)
    grid_size = _GRID_SIZE[len(columns)]
    axes = [np.linspace(smoother.low[column], smoother.high[column], grid_size) for column in columns]
    grid = grid_points(smoother, axes, query)
    curves = {}
    sentences = []
    notes = list(smoother.notes)

    if smoother.points.truth is not None:
        truth = FlaggedValues(smoother.points.truth(grid), np.full(len(grid), EstimateFlag.FINE))
        curves["truth"] = _as_curve(axes, truth)

    exact = smoother.exact(grid)
    curves["exact"] = _as_curve(axes, exact)
    notes += notes_on_flags(exact.flags)

    if len(smoother.x) > MOST_CONSTRUCTED_POINTS:
        notes.append(f"The constructed transformer is left out past {MOST_CONSTRUCTED_POINTS:,} points, for speed.")
    else:
        stride = _affordable_stride(smoother, len(axes))
        coarse_axes = [axis[::stride] for axis in axes]
        constructed = smoother.constructed(grid_points(smoother, coarse_axes, query))
        curves["constructed"] = _as_curve(coarse_axes, constructed)
        distances = np.abs(curves["constructed"].values - _thinned(curves["exact"].values, stride))
        if not np.isnan(distances).all():
            sentences.append(f"Constructed is within {roughly(np.nanmax(distances))} of exact.")

    try:
        pretrained = smoother.transformer_for(pretrained)
        trained = smoother.trained(grid, pretrained)
        curves["trained"] = _as_curve(axes, trained)
        notes += smoother.cautions_for(pretrained) + notes_on_flags(trained.flags)
    except IDATLabError as error:
        notes.append(f"No trained curve. {error}")

    rmses = errors_from_truth(curves)
    if rmses:
        listed = ", ".join(f"{LABELS[name].lower()} {rounded(rmse)}" for name, rmse in rmses.items())
        sentences.append(f"RMSE from the truth: {listed}.")
    return Scene(curves, " ".join(sentences), notes)


def _as_curve(axes: list[np.ndarray], estimates: FlaggedValues) -> Curve:
    """Reshape the estimates at ``grid_points`` into the shape of the grid."""
    shape = [len(axis) for axis in axes]
    return Curve(axes, estimates.values.reshape(shape), estimates.flags.reshape(shape))


def _thinned(values: np.ndarray, stride: int) -> np.ndarray:
    """Take every ``stride``-th value along each axis of a line or a surface."""
    if values.ndim == 1:
        return values[::stride]
    return values[::stride, ::stride]


def _affordable_stride(smoother: Smoother, n_axes: int) -> int:
    """Return the smallest stride at which the constructed transformer is fast enough, or the largest if none is."""
    # The window is an L1 ball, and a prompt holds only the points inside it.
    window_volume = np.prod(2 * smoother.bandwidths) / math.factorial(smoother.d)
    prompt_rows = len(smoother.x) * min(1.0, window_volume)
    basis_terms = len(exponents(smoother.d, smoother.degree))
    work_per_query = prompt_rows * (2 + basis_terms)

    grid_size = _GRID_SIZE[n_axes]
    candidates = range(_MIN_STRIDE[n_axes], grid_size // 2 + 1)
    strides = [stride for stride in candidates if (grid_size - 1) % stride == 0]  # those that keep both ends
    for stride in strides:
        n_queries = (grid_size / stride) ** n_axes
        if n_queries * work_per_query <= _CONSTRUCTED_WORK_BUDGET:
            return stride
    return strides[-1]


def errors_from_truth(curves: dict[str, Curve]) -> dict[str, float]:
    """Return the exact and the trained curve's RMSE from the truth, over the nodes at which neither has a gap.

    The result is empty if the truth is unknown, or there is no such node.
    """
    names = [name for name in ("exact", "trained") if name in curves]
    has_gap = np.any([is_gap(curves[name].flags) for name in names], axis=0)
    if "truth" not in curves or has_gap.all():
        return {}
    rmses: dict[str, float] = {}
    for name in names:
        errors = curves[name].values - curves["truth"].values
        rmses[name] = np.sqrt(np.mean(errors[~has_gap] ** 2))
    return rmses


def local_fit(smoother: Smoother, query: np.ndarray, pretrained: Pretrained | None, methods: list[str]) -> LocalFit:
    """Fit at one query, by the exact estimator and by whichever transformers ``methods`` names."""
    queries = query[None]  # (1, covariates)
    exact = smoother.exact(queries)
    estimates = {"exact": float(exact.values[0])}
    if "constructed" in methods:
        estimates["constructed"] = float(smoother.constructed(queries).values[0])
    if "trained" in methods:
        pretrained = smoother.transformer_for(pretrained)
        estimates["trained"] = float(smoother.trained(queries, pretrained).values[0])
    if smoother.points.truth is not None:
        estimates["truth"] = float(smoother.points.truth(queries)[0])

    root_weights = smoother.root_weights(query)  # (points,)
    ranges = smoother.high - smoother.low
    columns = drawn_columns(smoother)
    reach = smoother.bandwidths[: len(columns)] * ranges[columns]  # those drawn are the first that vary
    axes = _window_axes(smoother, query, reach)
    values = _polynomial_values(smoother, query, root_weights, grid_points(smoother, axes, query))
    if is_gap(exact.flags)[0]:
        values[:] = np.nan
    polynomial = Curve(axes, values.reshape([len(axis) for axis in axes]), exact.flags)
    return LocalFit(query, reach, root_weights**2, polynomial, estimates, notes_on_flags(exact.flags))


def _window_axes(smoother: Smoother, query: np.ndarray, reach: np.ndarray) -> list[np.ndarray]:
    """Return the axes of a grid that covers the query's window, as far as that lies within the data's range."""
    axes = []
    for column, half_width in zip(drawn_columns(smoother), reach, strict=True):
        start = max(query[column] - half_width, smoother.low[column])
        end = min(query[column] + half_width, smoother.high[column])
        axes.append(np.linspace(start, end, _WINDOW_GRID_SIZE))
    return axes


def _polynomial_values(smoother: Smoother, query: np.ndarray, root_weights: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Evaluate the query's local polynomial at each row of ``grid``: NaN outside the window, and past the bound."""
    narrowed_query = smoother.narrowed(query[None])
    # The solver needs a row even for an empty window. That row has no weight.
    rows = np.flatnonzero(root_weights) if root_weights.any() else [0]
    solution = solve_at(
        smoother.narrowed_x[rows],
        smoother.y[rows],
        narrowed_query,
        smoother.degree,
        smoother.bandwidth,
        smoother.capacity,
    )
    offsets = (smoother.narrowed(grid) - narrowed_query) / smoother.bandwidth  # (nodes, d)
    fitted = basis(offsets, smoother.degree) @ solution.coefficients[0]

    is_outside_window = np.abs(offsets).sum(axis=1) > 1 + _ROUNDING_TOLERANCE
    is_past_bound = np.abs(fitted) > BOUND
    return np.where(is_outside_window | is_past_bound, np.nan, smoother.in_units(fitted))
