"""Charts of a smoothing fit, for the Fit section, and the table of the curves that they draw.

With one covariate, ``curves`` draws everything. With more, ``window_map`` shows the points from above, and ``surface``
one estimator. A ``Scene`` holds each estimator over a grid. A ``LocalFit`` holds the polynomial that is fitted in the
query's *window*: the points within a bandwidth of it.

Plotly reports a click only on a point. So each map and curve takes clicks anywhere through a layer of invisible
points, its *click targets*.
"""

from typing import Any, Literal

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ...methods.in_context.exact.gaps import EstimateFlag
from ...methods.in_context.risk import LABELS
from ...methods.in_context.scene import Curve, LocalFit, Scene, drawn_columns, grid_points
from ...methods.in_context.smoother import Smoother
from ...support.text import for_plotly
from ..style import CLICK_TARGETS, GREY, GUIDE, VERMILION, colour_bar, method_colour, new_figure, range_with_margin
from .dates import date_ticks

Action = Literal["query", "add", "remove"]
"""What a click does: it moves the query, adds a point or removes one."""

MOST_POINTS = 2_000
"""The maximum number of points that are drawn. Larger data are sampled."""
_MANY_POINTS = 400
"""The number of points at which the markers become smaller."""
_HEIGHT = 300
_TARGETS_PER_AXIS = 31
_RESPONSE_MARGIN = 0.12
_WINDOW_COLOUR = "rgba(213, 94, 0, 0.09)"
_UNIT_DIAMOND = np.array([[1, 0], [0, 1], [-1, 0], [0, -1], [1, 0]])
"""The outline of a window of bandwidth 1 in two covariates, which is a ball in the L1 norm."""


def drawn_rows(smoother: Smoother) -> np.ndarray:
    """The indices of the points that are drawn: all of them or, if they are too many, always the same sample."""
    n_points = len(smoother.x)
    if n_points <= MOST_POINTS:
        return np.arange(n_points)
    return np.random.default_rng(0).choice(n_points, MOST_POINTS, replace=False)


def _ticks(smoother: Smoother, covariate: int) -> dict[str, Any]:
    """The options that mark a covariate's axis with dates, if it holds them."""
    points = smoother.points
    if points.x_names[covariate] not in points.date_names:
        return {}
    return date_ticks(smoother.low[covariate], smoother.high[covariate])


# One covariate


def curves(smoother: Smoother, scene: Scene, fit: LocalFit, action: Action) -> go.Figure:
    """The points and every estimator's curve, with the query, its window and the polynomial that is fitted there."""
    points = smoother.points
    rows = drawn_rows(smoother)
    (covariate,) = drawn_columns(smoother)
    query = fit.query[covariate]
    half_width = fit.reach[0]  # of the window

    figure = new_figure(points.x_names[covariate], points.y_name, height=_HEIGHT)
    # Plotly's add_vrect and add_vline would take as long as the rest of the figure.
    full_height = {"yref": "y domain", "y0": 0, "y1": 1}
    window = {"x0": query - half_width, "x1": query + half_width, "fillcolor": _WINDOW_COLOUR, "layer": "below"}
    figure.layout.shapes = [
        {"type": "rect", "line": {"width": 0}, **window, **full_height},
        {"type": "line", "x0": query, "x1": query, "line": {"color": VERMILION, "width": 1}, **full_height},
    ]
    marker = {"color": GREY, "size": _marker_sizes(fit.weights[rows]), "opacity": 0.6, "line": {"width": 0}}
    _add_points(figure, points.x[rows, covariate], points.y[rows], marker, action)
    for name, curve in scene.curves.items():
        _add_curve(figure, name, curve)
    _mark_doubtful_estimates(figure, scene.curves["exact"])
    _add_local_polynomial(figure, fit, query)

    grid = scene.curves["exact"].axes[0]
    y_low, y_high = range_with_margin(points.y, _RESPONSE_MARGIN)
    if action == "query":
        # Only x matters, so one row of targets answers a click at any height.
        middle = np.array([(y_low + y_high) / 2])
        _add_click_targets(figure, grid, middle, hover_text="%{x}")
        figure.update_layout(hovermode="x", hoverdistance=-1)
    elif action == "add":
        _add_click_targets(figure, grid[::3], np.linspace(y_low, y_high, _TARGETS_PER_AXIS))
    figure.update_xaxes(_ticks(smoother, covariate), range=range_with_margin(grid, 0.02), fixedrange=True)
    figure.update_yaxes(range=[y_low, y_high], fixedrange=True)
    return figure


def _add_curve(figure: go.Figure, name: str, curve: Curve) -> None:
    """Add the truth's or an estimator's curve. The constructed one is drawn as rings, over the exact line."""
    colour = method_colour(name)
    figure.add_scatter(
        x=curve.axes[0],
        y=curve.values,
        mode="markers" if name == "constructed" else "lines",
        marker={"symbol": "circle-open", "size": 7, "color": colour, "line": {"width": 1.5}},
        line=GUIDE if name == "truth" else {"color": colour, "width": 2.5},
        name=LABELS[name],
        hoverinfo="skip",
    )


def _mark_doubtful_estimates(figure: go.Figure, exact: Curve) -> None:
    """Put a cross wherever the window's points do not determine the polynomial, or the estimate was truncated."""
    is_doubtful = np.isin(exact.flags, [EstimateFlag.UNDERDETERMINED, EstimateFlag.TRUNCATED])
    if is_doubtful.any():
        figure.add_scatter(
            x=exact.axes[0][is_doubtful],
            y=exact.values[is_doubtful],
            mode="markers",
            marker={"symbol": "x", "size": 6, "color": VERMILION},
            name="Take care",
            hoverinfo="skip",
        )


def _add_local_polynomial(figure: go.Figure, fit: LocalFit, query: float) -> None:
    """Add the polynomial across the window, and a diamond at its value at the query, which is the exact estimate."""
    figure.add_scatter(
        x=fit.polynomial.axes[0],
        y=fit.polynomial.values,
        mode="lines",
        line={"color": VERMILION, "dash": "dot"},
        name="Local polynomial",
        hoverinfo="skip",
    )
    figure.add_scatter(
        x=[query],
        y=[fit.estimates["exact"]],
        mode="markers",
        marker={"symbol": "diamond", "size": 13, "color": VERMILION},
        name="Query",
        hoverinfo="skip",
    )


# Two covariates


def window_map(smoother: Smoother, fit: LocalFit, action: Action) -> go.Figure:
    """The points from above, coloured by their response, with the query and its window."""
    points = smoother.points
    rows = drawn_rows(smoother)
    x_covariate, y_covariate = drawn_columns(smoother)  # the indices of the covariates on the two axes

    figure = new_figure(points.x_names[x_covariate], points.x_names[y_covariate], height=_HEIGHT)
    corners = fit.query[[x_covariate, y_covariate]] + fit.reach * _UNIT_DIAMOND  # (5, 2)
    figure.add_scatter(
        x=corners[:, 0],
        y=corners[:, 1],
        mode="lines",
        line={"color": VERMILION, "width": 1},
        fill="toself",
        fillcolor=_WINDOW_COLOUR,
        hoverinfo="skip",
    )
    marker = {
        "color": points.y[rows],
        "colorscale": "Viridis",
        "size": _marker_sizes(fit.weights[rows]),
        "colorbar": colour_bar(points.y_name),
    }
    _add_points(figure, points.x[rows, x_covariate], points.x[rows, y_covariate], marker, action)
    figure.add_scatter(
        x=[fit.query[x_covariate]],
        y=[fit.query[y_covariate]],
        mode="markers",
        marker={"symbol": "x", "size": 13, "color": VERMILION},
        hoverinfo="skip",
    )

    x_grid = np.linspace(smoother.low[x_covariate], smoother.high[x_covariate], _TARGETS_PER_AXIS)
    y_grid = np.linspace(smoother.low[y_covariate], smoother.high[y_covariate], _TARGETS_PER_AXIS)
    if action != "remove":
        _add_click_targets(figure, x_grid, y_grid)
    figure.update_xaxes(_ticks(smoother, x_covariate), range=range_with_margin(x_grid, 0.04), fixedrange=True)
    figure.update_yaxes(_ticks(smoother, y_covariate), range=range_with_margin(y_grid, 0.04), fixedrange=True)
    figure.update_layout(showlegend=False)
    return figure


def surface(smoother: Smoother, curve: Curve, fit: LocalFit | None) -> go.Figure:
    """One estimator's surface among the points, in three dimensions, with the local polynomial if ``fit`` is given."""
    points = smoother.points
    rows = drawn_rows(smoother)
    first, second = drawn_columns(smoother)

    figure = new_figure("", "", height=_HEIGHT)
    figure.add_surface(
        x=curve.axes[0],
        y=curve.axes[1],
        z=curve.values.T,  # Plotly wants (y, x)
        colorscale="Viridis",
        cmin=points.y.min(),
        cmax=points.y.max(),
        opacity=0.85,
        showscale=False,
        name="",
    )
    figure.add_scatter3d(
        x=points.x[rows, first],
        y=points.x[rows, second],
        z=points.y[rows],
        mode="markers",
        marker={"size": 2, "color": GREY},
        name="Data",
    )
    if fit is not None:
        figure.add_surface(
            x=fit.polynomial.axes[0],
            y=fit.polynomial.axes[1],
            z=fit.polynomial.values.T,
            colorscale=[[0, VERMILION], [1, VERMILION]],  # one colour all over
            showscale=False,
            name="Local",
        )

    view = {
        "xaxis": _axis_3d(points.x_names[first]) | _ticks(smoother, first),
        "yaxis": _axis_3d(points.x_names[second]) | _ticks(smoother, second),
        "zaxis": _axis_3d(points.y_name) | {"range": range_with_margin(points.y, _RESPONSE_MARGIN)},
        "camera": {"eye": {"x": -1.3, "y": -1.55, "z": 1.0}, "center": {"z": -0.2}},
        "aspectratio": {"x": 1, "y": 1, "z": 0.7},
    }
    figure.update_layout(scene=view, showlegend=False)
    return figure


def _axis_3d(title: str) -> dict[str, Any]:
    return {"title": {"text": for_plotly(title), "font": {"size": 12}}, "nticks": 4}


# Points and clicks


def _marker_sizes(weights: np.ndarray) -> np.ndarray:
    """Diameters in pixels, which grow with the points' kernel weights."""
    sizes = 5 + 9 * weights
    return sizes if len(weights) < _MANY_POINTS else sizes * 0.65


def _add_points(figure: go.Figure, x: np.ndarray, y: np.ndarray, marker: dict[str, Any], action: Action) -> None:
    """Add the data. They take clicks only when a click removes one, and otherwise leave them to the targets."""
    hover = {"hovertemplate": "Remove (%{x}, %{y})<extra></extra>"} if action == "remove" else {"hoverinfo": "skip"}
    undimmed = {"marker": {"opacity": 1}}  # Plotly would fade the other points after a click
    figure.add_scatter(x=x, y=y, mode="markers", marker=marker, name="Data", unselected=undimmed, **hover)


def _add_click_targets(figure: go.Figure, x: np.ndarray, y: np.ndarray, hover_text: str = "%{x}, %{y}") -> None:
    """Add an invisible point at every pair of an ``x`` and a ``y``."""
    mesh_x, mesh_y = np.meshgrid(x, y)
    figure.add_scatter(
        x=mesh_x.ravel(),
        y=mesh_y.ravel(),
        mode="markers",
        marker={"color": "rgba(0, 0, 0, 0)"},
        meta=CLICK_TARGETS,
        hovertemplate=f"{hover_text}<extra></extra>",
        showlegend=False,
    )


# The curves as numbers


def curve_table(smoother: Smoother, scene: Scene, query: np.ndarray) -> pd.DataFrame:
    """A row for each grid point of each curve or surface: the curve's name, the covariates and the curve's value.

    A covariate that is not drawn has the query's value.
    """
    tables = []
    for name, curve in scene.curves.items():
        x = grid_points(smoother, curve.axes, query)  # (grid points, covariates)
        table = pd.DataFrame(np.column_stack([x, curve.values.ravel()]), columns=smoother.points.names)
        table.insert(0, "curve", LABELS[name], allow_duplicates=True)  # the user may have a column of that name
        tables.append(table)
    return pd.concat(tables)
