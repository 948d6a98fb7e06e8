"""Charts of one forward pass."""

import numpy as np
import plotly.graph_objects as go

from ..methods.in_context.constructed.construction import SOLVERS
from ..methods.in_context.trace import Frame, Trace
from .style import BLUE, GUIDE, ORANGE, VERMILION, log_axes, method_colour, new_figure

_SIGNED = {
    "colorscale": [[0, BLUE], [0.5, "rgba(160, 160, 160, 0.14)"], [1, VERMILION]],
    "zmin": -1,
    "zmax": 1,
    "showscale": False,
    "xgap": 1,
    "ygap": 1,
}
_SMALLEST_ERROR = 1e-16


def _heatmap(values: np.ndarray, scale: np.ndarray | float, x: list[str], y: list[str], titles: list[str]) -> go.Figure:
    figure = new_figure(titles[0], titles[1], height=350)
    figure.add_heatmap(z=values / scale, customdata=values, hovertemplate="%{customdata:.4g}<extra></extra>", **_SIGNED)
    # Positions, not categories, since tied rows have one name.
    ticks = {"showgrid": False, "tickfont": {"size": 12 if len(x) < 16 else 10}}
    figure.update_xaxes(tickvals=list(range(len(x))), ticktext=x, tickangle=-60, **ticks)
    return figure.update_yaxes(tickvals=list(range(len(y))), ticktext=y, autorange="reversed", **ticks)


def matrix(trace: Trace, position: int) -> go.Figure:
    """Z after a block, with the columns that it changed outlined."""
    z, before = trace.frames[position].z, trace.frames[max(position - 1, 0)].z
    figure = _heatmap(
        z, np.maximum(np.abs(z).max(axis=0), 1), trace.columns, trace.rows, ["column", f"rows, by {trace.row_name}"]
    )
    changed = np.r_[0, (np.abs(z - before) > 1e-14).any(axis=0), 0]
    for start, end in np.flatnonzero(np.diff(changed)).reshape(-1, 2):
        box = {"x0": start - 0.5, "x1": end - 0.5, "y0": -0.5, "y1": len(z) - 0.5}
        figure.add_shape(type="rect", line={"color": ORANGE, "width": 2.5}, **box)
    return figure


def attention(trace: Trace, frame: Frame) -> go.Figure:
    scores = np.zeros((len(trace.rows),) * 2) if frame.scores is None else frame.scores
    figure = _heatmap(scores, np.abs(scores).max() or 1.0, trace.rows, trace.rows, ["attends to this row", "this row"])
    if frame.scores is None:
        figure.update_traces(xgap=0, ygap=0, hoverinfo="skip", hovertemplate=None)
        figure.add_annotation(text="No attention<br>in this block", x=0.5, y=0.5, xref="paper", yref="paper")
        figure.update_annotations(showarrow=False, font={"size": 15})
    return figure


def approach(trace: Trace, frame: Frame, exact: float, y_name: str, network: str) -> go.Figure:
    """The estimates up to this frame, against the exact one."""
    done = [f for f in trace.frames if f.estimate is not None]
    values = np.array([exact, *(f.estimate for f in done)], dtype=float)
    figure = new_figure("block", f"estimate of {y_name}")
    figure.add_scatter(
        x=[min(done[0].block, done[-1].block - 6), done[-1].block],
        y=[exact] * 2,
        mode="lines",
        line=GUIDE | {"color": method_colour("exact")},
        name="Exact",
    )
    shown = [f for f in done if f.block <= frame.block]
    points = {"x": [f.block for f in shown], "y": [f.estimate for f in shown]}
    figure.add_scatter(**points, mode="lines+markers", line={"color": method_colour(network)}, name="Transformer")
    low, high = np.nanmin(values), np.nanmax(values)
    figure.update_yaxes(range=[low - 0.08 * (high - low), high + 0.08 * (high - low)] if high > low else None)
    return figure.update_layout(showlegend=True).update_xaxes(type="log" if done[-1].block > 150 else "linear")


def error_by_depth(traces: dict[str, Trace], exact: float, scale: float) -> go.Figure:
    figure = new_figure("solver blocks", "distance from the exact estimate")
    for solver, trace in traces.items():
        depths = np.unique(np.geomspace(1, len(trace.estimates), 300).round().astype(int))
        errors = np.maximum(np.abs(trace.estimates[depths - 1] - exact), _SMALLEST_ERROR * scale)
        figure.add_scatter(x=depths, y=errors, mode="lines", name=SOLVERS[solver], line_color=method_colour(solver))
    return log_axes(figure, decades=True).update_yaxes(tickvals=[10.0**e for e in range(-30, 31, 3)])
