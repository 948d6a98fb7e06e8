"""Charts of a smoothing fit. Each map and curve takes clicks anywhere, through a layer of invisible points."""

from typing import Literal

import numpy as np
import plotly.graph_objects as go

from ..methods.in_context.exact.gaps import Flag
from ..methods.in_context.risk import LABELS
from ..methods.in_context.scene import Curve, LocalFit, Scene, drawn_columns
from ..methods.in_context.smoother import Smoother
from ..support.text import for_plotly
from .style import CLICK_TARGETS, GREY, GUIDE, VERMILION, colour_bar, method_colour, new_figure, padded

Action = Literal["query", "add", "remove"]

MOST_POINTS = 2_000
_WINDOW = "rgba(213, 94, 0, 0.09)"
_UNDIMMED = {"marker": {"opacity": 1}}


def drawn_rows(smoother: Smoother) -> np.ndarray:
    n = len(smoother.x)
    return np.arange(n) if n <= MOST_POINTS else np.random.default_rng(0).choice(n, MOST_POINTS, replace=False)


def curves(smoother: Smoother, scene: Scene, fit: LocalFit, action: Action) -> go.Figure:
    points, rows, (j,) = smoother.points, drawn_rows(smoother), drawn_columns(smoother)
    figure, at, reach = new_figure(points.x_names[j], points.y_name, height=320), fit.query[j], fit.reach[0]
    figure.add_vrect(at - reach, at + reach, fillcolor=_WINDOW, line_width=0, layer="below")
    figure.add_vline(at, line={"color": VERMILION, "width": 1})
    marker = {"color": GREY, "size": _sizes(fit.weights[rows]), "opacity": 0.6, "line": {"width": 0}}
    _add_points(figure, points.x[rows, j], points.y[rows], marker, action)
    for name, curve in scene.curves.items():
        line = GUIDE if name == "truth" else {"color": method_colour(name), "width": 2.5}
        figure.add_scatter(
            x=curve.axes[0],
            y=curve.values,
            # Rings, so that the exact curve shows through them.
            mode="markers" if name == "constructed" else "lines",
            marker={"symbol": "circle-open", "size": 7, "color": method_colour(name), "line": {"width": 1.5}},
            line=line,
            name=LABELS[name],
            hoverinfo="skip",
        )
    exact = scene.curves["exact"]
    if (doubtful := np.isin(exact.flags, [Flag.UNDERDETERMINED, Flag.TRUNCATED])).any():
        cross = {"symbol": "x", "size": 6, "color": VERMILION}
        spots = {"x": exact.axes[0][doubtful], "y": exact.values[doubtful]}
        figure.add_scatter(**spots, mode="markers", marker=cross, name="Take care", hoverinfo="skip")
    local = {"x": fit.polynomial.axes[0], "y": fit.polynomial.values, "line": {"color": VERMILION, "dash": "dot"}}
    figure.add_scatter(**local, mode="lines", name="Local polynomial", hoverinfo="skip")
    star = {"symbol": "diamond", "size": 13, "color": VERMILION}
    figure.add_scatter(x=[at], y=[fit.estimates["exact"]], mode="markers", marker=star, name="Query", hoverinfo="skip")

    x_range, y_range = padded(exact.axes[0], 0.02), padded(points.y, 0.12)
    if action == "query":
        _add_targets(figure, exact.axes[0], np.array([np.mean(y_range)]), "%{x}")
        figure.update_layout(hovermode="x", hoverdistance=-1)
    elif action == "add":
        _add_targets(figure, exact.axes[0][::3], np.linspace(y_range[0], y_range[1], 31))
    return figure.update_xaxes(range=x_range, fixedrange=True).update_yaxes(range=y_range, fixedrange=True)


def window_map(smoother: Smoother, fit: LocalFit, action: Action) -> go.Figure:
    """The points from above, with the query's window."""
    points, rows, (j, k) = smoother.points, drawn_rows(smoother), drawn_columns(smoother)
    figure = new_figure(points.x_names[j], points.x_names[k], height=380)
    corners = fit.query[[j, k]] + fit.reach * np.array([[1, 0], [0, 1], [-1, 0], [0, -1], [1, 0]])
    outline = {"x": corners[:, 0], "y": corners[:, 1], "line": {"color": VERMILION, "width": 1}}
    figure.add_scatter(**outline, mode="lines", fill="toself", fillcolor=_WINDOW, hoverinfo="skip")
    bar = colour_bar(points.y_name)
    marker = {"color": points.y[rows], "colorscale": "Viridis", "size": _sizes(fit.weights[rows]), "colorbar": bar}
    _add_points(figure, points.x[rows, j], points.x[rows, k], marker, action)
    cross = {"symbol": "x", "size": 13, "color": VERMILION}
    figure.add_scatter(x=[fit.query[j]], y=[fit.query[k]], mode="markers", marker=cross, hoverinfo="skip")
    across, up = (np.linspace(smoother.low[i], smoother.high[i], 31) for i in (j, k))
    if action != "remove":
        _add_targets(figure, across, up)
    figure.update_xaxes(range=padded(across, 0.04), fixedrange=True)
    return figure.update_yaxes(range=padded(up, 0.04), fixedrange=True).update_layout(showlegend=False)


def surface(smoother: Smoother, curve: Curve, fit: LocalFit | None) -> go.Figure:
    """Over the data, and with the local polynomial if ``fit`` is given."""
    points, rows, (j, k) = smoother.points, drawn_rows(smoother), drawn_columns(smoother)
    low, high = padded(points.y, 0.12)
    figure = new_figure("", "", height=330)
    colours = {"colorscale": "Viridis", "cmin": points.y.min(), "cmax": points.y.max(), "opacity": 0.85}
    figure.add_surface(x=curve.axes[0], y=curve.axes[1], z=curve.values.T, showscale=False, name="", **colours)
    dots = {"mode": "markers", "marker": {"size": 2, "color": GREY}, "name": "Data"}
    figure.add_scatter3d(x=points.x[rows, j], y=points.x[rows, k], z=points.y[rows], **dots)
    if fit is not None:
        (x, y), plain = fit.polynomial.axes, [[0, VERMILION], [1, VERMILION]]
        figure.add_surface(x=x, y=y, z=fit.polynomial.values.T, colorscale=plain, showscale=False, name="Local")
    titles = zip(("xaxis", "yaxis", "zaxis"), (points.x_names[j], points.x_names[k], points.y_name), strict=True)
    scene: dict[str, dict[str, object]] = {
        axis: {"title": {"text": for_plotly(name), "font": {"size": 12}}, "nticks": 4} for axis, name in titles
    }
    scene["zaxis"]["range"] = [low, high]
    scene["camera"] = {"eye": {"x": -1.3, "y": -1.55, "z": 1.0}, "center": {"z": -0.2}}
    scene["aspectratio"] = {"x": 1, "y": 1, "z": 0.7}
    return figure.update_layout(scene=scene, showlegend=False)


def _sizes(weights: np.ndarray) -> np.ndarray:
    return (5 + 9 * weights) * (1 if len(weights) < 400 else 0.65)


def _add_points(figure: go.Figure, x: np.ndarray, y: np.ndarray, marker: dict[str, object], action: Action) -> None:
    hover = {"hovertemplate": "Remove (%{x}, %{y})<extra></extra>"} if action == "remove" else {}
    figure.add_scatter(
        x=x, y=y, mode="markers", marker=marker, name="Data", unselected=_UNDIMMED, **(hover or {"hoverinfo": "skip"})
    )


def _add_targets(figure: go.Figure, x: np.ndarray, y: np.ndarray, label: str = "%{x}, %{y}") -> None:
    across, up = np.meshgrid(x, y)
    figure.add_scatter(
        x=across.ravel(),
        y=up.ravel(),
        mode="markers",
        marker={"color": "rgba(0, 0, 0, 0)"},
        meta=CLICK_TARGETS,
        hovertemplate=f"{label}<extra></extra>",
        showlegend=False,
    )
