"""Charts of one query's forward pass through a transformer, for the section "Step through the layers".

They draw a ``LayerTrace``, whose *frames* each hold the matrix Z after a block, that block's attention, and any
estimate so far. Z is the transformer's state, which each block updates. It has a row for each example that is shown,
and a last one for the query.
"""

import numpy as np
import plotly.graph_objects as go

from ...methods.in_context.constructed.construction import SOLVERS
from ...methods.in_context.trace import Frame, LayerTrace
from ..style import BLUE, GUIDE, ORANGE, VERMILION, log_axes, method_colour, new_figure

_SIGNED_COLOURS = [[0, BLUE], [0.5, "rgba(160, 160, 160, 0.14)"], [1, VERMILION]]
_MANY_COLUMNS = 16
"""The number of columns at which a heatmap's labels become smaller."""
_ROUNDING_TOLERANCE = 1e-14
"""The largest change in an entry of Z that counts as rounding error."""

_FEWEST_BLOCKS_SPANNED = 6
_MOST_BLOCKS_ON_A_LINEAR_AXIS = 150
_AXIS_MARGIN = 0.08

_MOST_DEPTHS = 300
_SMALLEST_ERROR = 1e-16
"""The floor to which errors are raised, since a log axis cannot show 0. It is a share of the response's scale."""


def matrix(trace: LayerTrace, position: int) -> go.Figure:
    """A heatmap of Z in the frame at this position, with an outline around the columns that have just changed."""
    z = trace.frames[position].z  # (rows, columns)
    previous_z = trace.frames[max(position - 1, 0)].z
    column_scales = np.maximum(np.abs(z).max(axis=0), 1)  # a column with entries beyond ±1 is shrunk to fit

    figure = new_figure("column", f"rows, by {trace.row_name}", height=330)
    _add_signed_heatmap(figure, z, column_scales, column_names=trace.columns, row_names=trace.rows)
    is_changed = (np.abs(z - previous_z) > _ROUNDING_TOLERANCE).any(axis=0)
    for start, stop in _true_stretches(is_changed):
        # Cells are centred on whole numbers, so their edges lie at the halves.
        figure.add_shape(
            type="rect",
            x0=start - 0.5,
            x1=stop - 0.5,
            y0=-0.5,
            y1=len(z) - 0.5,
            line={"color": ORANGE, "width": 2.5},
        )
    return figure


def attention(trace: LayerTrace, frame: Frame) -> go.Figure:
    """A heatmap of how much each row attends to each other in the frame's block, or a note that it has no attention."""
    n_rows = len(trace.rows)
    scores = np.zeros((n_rows, n_rows)) if frame.scores is None else frame.scores
    scale = np.abs(scores).max() or 1.0

    figure = new_figure("attends to this row", "this row", height=330)
    _add_signed_heatmap(figure, scores, scale, column_names=trace.rows, row_names=trace.rows)
    if frame.scores is None:
        figure.update_traces(xgap=0, ygap=0, hoverinfo="skip", hovertemplate=None)
        figure.add_annotation(
            text="No attention<br>in this block",
            x=0.5,
            y=0.5,
            xref="paper",
            yref="paper",
            showarrow=False,
            font={"size": 15},
        )
    return figure


def approach(trace: LayerTrace, frame: Frame, exact: float, y_name: str, network: str) -> go.Figure:
    """The network's estimates up to this frame, block by block, against a horizontal line at the exact estimate.

    The axes fit the whole trace, so that they stay still as the frames go by.
    """
    with_estimate = [each for each in trace.frames if each.estimate is not None]
    so_far = [each for each in with_estimate if each.block <= frame.block]
    last_block = with_estimate[-1].block
    # A trained transformer has an estimate only at its last block, and the horizontal line still needs a length.
    first_block = min(with_estimate[0].block, last_block - _FEWEST_BLOCKS_SPANNED)

    figure = new_figure("block", f"estimate of {y_name}")
    figure.add_scatter(
        x=[first_block, last_block],
        y=[exact, exact],
        mode="lines",
        line=GUIDE | {"color": method_colour("exact")},
        name="Exact",
    )
    figure.add_scatter(
        x=[each.block for each in so_far],
        y=[each.estimate for each in so_far],
        mode="lines+markers",
        line={"color": method_colour(network)},
        name="Transformer",
    )

    estimates = [each.estimate for each in with_estimate]
    heights = np.array([exact, *estimates], dtype=float)
    low = np.nanmin(heights)
    high = np.nanmax(heights)
    if high > low:
        margin = _AXIS_MARGIN * (high - low)
        figure.update_yaxes(range=[low - margin, high + margin])
    figure.update_xaxes(type="log" if last_block > _MOST_BLOCKS_ON_A_LINEAR_AXIS else "linear")
    figure.update_layout(showlegend=True)
    return figure


def error_by_depth(traces: dict[str, LayerTrace], exact: float, response_scale: float) -> go.Figure:
    """Each solver's distance from the exact estimate against its number of blocks, on log axes."""
    figure = new_figure("solver blocks", "distance from the exact estimate")
    for solver, trace in traces.items():
        log_spaced = np.geomspace(1, len(trace.estimates), _MOST_DEPTHS)
        depths = np.unique(log_spaced.round().astype(int))
        errors = np.abs(trace.estimates[depths - 1] - exact)
        figure.add_scatter(
            x=depths,
            y=np.maximum(errors, _SMALLEST_ERROR * response_scale),
            mode="lines",
            name=SOLVERS[solver],
            line_color=method_colour(solver),
        )
    log_axes(figure, decades=True)
    every_third_decade = [10.0**exponent for exponent in range(-30, 31, 3)]
    figure.update_yaxes(tickvals=every_third_decade)
    return figure


def _add_signed_heatmap(
    figure: go.Figure, values: np.ndarray, scale: np.ndarray | float, column_names: list[str], row_names: list[str]
) -> None:
    """Colour each cell by ``values / scale``, from blue at −1 to red at 1. Hovering gives the value itself."""
    figure.add_heatmap(
        z=values / scale,
        customdata=values,
        hovertemplate="%{customdata:.4g}<extra></extra>",
        colorscale=_SIGNED_COLOURS,
        zmin=-1,
        zmax=1,
        showscale=False,
        xgap=1,
        ygap=1,
    )
    # The axes hold positions, not categories, since tied rows have one name.
    font_size = 12 if len(column_names) < _MANY_COLUMNS else 10
    tick_style = {"showgrid": False, "tickfont": {"size": font_size}}
    figure.update_xaxes(tickvals=list(range(len(column_names))), ticktext=column_names, tickangle=-60, **tick_style)
    figure.update_yaxes(tickvals=list(range(len(row_names))), ticktext=row_names, autorange="reversed", **tick_style)


def _true_stretches(mask: np.ndarray) -> np.ndarray:
    """The start and the stop of each stretch of True in a mask, as in a slice. The shape is (stretches, 2)."""
    between_falses = np.pad(mask, 1)
    switches = np.flatnonzero(between_falses[1:] != between_falses[:-1])  # on, off, on, off, ...
    return switches.reshape(-1, 2)
