"""What the Fit tab draws: every estimator over a grid, and the local polynomial at one query."""

from dataclasses import dataclass

import numpy as np

from ...support.errors import IDATLabError
from ...support.text import figure, roughly
from .exact.gaps import explain, is_gap
from .exact.polynomial import basis, exponents, solve_at
from .exact.windows import root_kernel
from .risk import LABELS
from .smoother import BOUND, Smoother
from .trained.pretrained import Pretrained

_GRID = {1: 193, 2: 25}
"""Points an axis. One less has many divisors, so coarser grids keep both ends."""
_LEAST_STRIDE = {1: 4, 2: 1}
"""Of the constructed transformer on that grid. On a line it is drawn as rings, which must not touch."""
_CONSTRUCTED_WORK = 50_000
"""Prompt rows × basis terms that the constructed transformer gets through in a tenth of a second."""
MOST_CONSTRUCTED_POINTS = 20_000


@dataclass(frozen=True, eq=False)
class Curve:
    axes: list[np.ndarray]
    values: np.ndarray
    """With one dimension for each axis."""
    flags: np.ndarray


@dataclass(frozen=True, eq=False)
class Scene:
    curves: dict[str, Curve]
    sentence: str
    notes: list[str]


def drawn_columns(smoother: Smoother) -> list[int]:
    """The first two covariates that vary. A third is held at the query's value."""
    return np.flatnonzero(smoother.varying)[:2].tolist() or [0]


def grid_points(smoother: Smoother, axes: list[np.ndarray], query: np.ndarray) -> np.ndarray:
    mesh = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
    points = np.tile(query, (len(mesh), 1))
    points[:, drawn_columns(smoother)] = mesh
    return points


def make_scene(smoother: Smoother, query: np.ndarray, pretrained: Pretrained | None) -> Scene:
    columns, truth, notes = drawn_columns(smoother), smoother.points.truth, list(smoother.notes)
    axes = [np.linspace(smoother.low[j], smoother.high[j], _GRID[len(columns)]) for j in columns]
    grid, curves = grid_points(smoother, axes, query), {}

    def add(name: str, values: np.ndarray, flags: np.ndarray, stride: int = 1) -> None:
        shape = [len(axis[::stride]) for axis in axes]
        curves[name] = Curve([axis[::stride] for axis in axes], values.reshape(shape), flags.reshape(shape))

    if truth is not None:
        add("truth", truth(grid), np.zeros(len(grid), dtype=int))
    add("exact", *smoother.exact(grid))
    notes += explain(curves["exact"].flags.ravel())
    sentences = []
    if len(smoother.x) > MOST_CONSTRUCTED_POINTS:
        notes.append(f"The constructed transformer is left out past {MOST_CONSTRUCTED_POINTS:,} points, for speed.")
    else:
        stride = _affordable_stride(smoother, len(axes))
        add("constructed", *smoother.constructed(grid_points(smoother, [a[::stride] for a in axes], query)), stride)
        apart = np.abs(curves["constructed"].values - curves["exact"].values[(slice(None, None, stride),) * len(axes)])
        if not np.isnan(apart).all():
            sentences.append(f"Constructed is within {roughly(np.nanmax(apart))} of exact.")
    try:
        pretrained = smoother.transformer_for(pretrained)
        add("trained", *smoother.trained(grid, pretrained))
        notes += smoother.cautions_for(pretrained) + explain(curves["trained"].flags.ravel())
    except IDATLabError as error:
        notes.append(f"No trained curve. {error}")
    if errors := errors_from_truth(curves):
        listed = ", ".join(f"{LABELS[name].lower()} {figure(error)}" for name, error in errors.items())
        sentences.append(f"RMSE from the truth: {listed}.")
    return Scene(curves, " ".join(sentences), notes)


def _affordable_stride(smoother: Smoother, axes: int) -> int:
    rows = len(smoother.x) * min(1.0, (2 * smoother.bandwidth) ** smoother.d / [1, 2, 6][smoother.d - 1])
    work = rows * (2 + len(exponents(smoother.d, smoother.degree)))
    strides = [k for k in range(_LEAST_STRIDE[axes], _GRID[axes] // 2 + 1) if (_GRID[axes] - 1) % k == 0]
    return next((k for k in strides if (_GRID[axes] / k) ** axes * work <= _CONSTRUCTED_WORK), strides[-1])


def errors_from_truth(curves: dict[str, Curve]) -> dict[str, float]:
    """RMSEs, where both estimators answer."""
    names = [name for name in ("exact", "trained") if name in curves]
    answered = ~np.any([is_gap(curves[name].flags) for name in names], axis=0)
    if "truth" not in curves or not answered.any():
        return {}
    return {name: np.sqrt(np.mean((curves[name].values - curves["truth"].values)[answered] ** 2)) for name in names}


@dataclass(frozen=True, eq=False)
class LocalFit:
    """In the data's units."""

    query: np.ndarray
    reach: np.ndarray
    """The bandwidth along each drawn covariate."""
    weights: np.ndarray
    """Each point's kernel weight."""
    polynomial: Curve
    """NaN outside the window."""
    estimates: dict[str, float]
    notes: list[str]


def local_fit(smoother: Smoother, query: np.ndarray, pretrained: Pretrained | None, methods: list[str]) -> LocalFit:
    columns, h, at = drawn_columns(smoother), smoother.bandwidth, smoother.scaled(query[None])
    reach = h * (smoother.high - smoother.low)[columns]
    axes = [
        np.linspace(max(query[j] - r, smoother.low[j]), min(query[j] + r, smoother.high[j]), 41)
        for j, r in zip(columns, reach, strict=True)
    ]
    s = root_kernel(smoother.x, at, h)[0]
    rows = np.flatnonzero(s) if s.any() else [0]
    w = solve_at(smoother.x[rows], smoother.y[rows], at, smoother.degree, h, smoother.capacity).coefficients[0]
    u = (smoother.scaled(grid_points(smoother, axes, query)) - at) / h

    results = {"exact": smoother.exact(query[None])}
    if "constructed" in methods:
        results["constructed"] = smoother.constructed(query[None])
    if "trained" in methods:
        results["trained"] = smoother.trained(query[None], smoother.transformer_for(pretrained))
    estimates = {name: float(values[0]) for name, (values, _) in results.items()}
    if smoother.points.truth is not None:
        estimates["truth"] = float(smoother.points.truth(query[None])[0])
    flags, fitted = results["exact"][1], basis(u, smoother.degree) @ w
    hidden = is_gap(flags) | (np.abs(u).sum(axis=1) > 1 + 1e-9) | (np.abs(fitted) > BOUND)
    values = np.where(hidden, np.nan, smoother.in_units(fitted)).reshape([len(axis) for axis in axes])
    return LocalFit(query, reach, s**2, Curve(axes, values, flags), estimates, explain(flags))
