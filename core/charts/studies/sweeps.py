"""A sweep's charts: each method's mean as a line against a varied setting, or one method's as a heatmap over two."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ...methods.registry import FLOOR, method_label
from ...studies.sweeps.descriptions import setting_label, value_label
from ...studies.sweeps.plan import Point
from ...studies.sweeps.results import HIGHER_IS_BETTER, METRICS, SweepResults
from ...support.estimate import Estimate
from ..style import GUIDE, band, log_axis, method_colour, method_symbol, new_figure

_LOGARITHMIC_SETTINGS = ("grid", "batch_size", "n", "learning_rate", "width", "epochs")
_PANELS_PER_ROW = 3
_MOST_STRONG_BANDS = 4
"""The maximum number of methods whose bands have full opacity. More would hide the lines, so they are fainter."""
_DODGE_WIDTH = 0.5
"""The share of a category's width over which the methods are spread."""


@dataclass(frozen=True)
class _Panel:
    """The subplot for one value of the second varied setting. Without such a setting there is one, with no title."""

    point: Point
    title: str | None
    row: int
    column: int

    def rows_of(self, means: pd.DataFrame) -> pd.DataFrame:
        for name, value in self.point.items():
            means = means[means[name] == value]
        return means


# Lines


def lines(results: SweepResults, column: str, marked: Point | None = None) -> go.Figure:
    """Each method's mean against the first varied setting, with a panel for each value of a second.

    ``column`` is a metric, which is drawn with its intervals, or ``fit_seconds``. A vertical line shows ``marked``.
    """
    is_cost = column not in METRICS
    means = results.means(column)
    panels = _panels(results)
    figure = _panel_grid(panels, row_height=230 if is_cost else 270)

    x_setting = results.varied[0]
    is_numeric = results.is_numeric(x_setting)
    positions = _x_positions(results)
    models = results.sweep.models
    band_opacity = 0.0 if is_cost else _band_opacity(len(models))
    for number, model in enumerate(models):
        if is_cost and model == FLOOR:
            continue
        of_model = means[means["model"] == model]
        # Categories have no line to tell methods apart, so each method is shifted a little sideways.
        shift = 0 if is_numeric else _DODGE_WIDTH * ((number + 0.5) / len(models) - 0.5)
        needs_legend_entry = True
        for panel in panels:
            in_panel = panel.rows_of(of_model)
            if in_panel.empty:
                continue
            curve = in_panel.assign(x=in_panel[x_setting].map(positions) + shift).sort_values("x")
            line = _line(curve, model, is_numeric, needs_legend_entry)
            for trace in _with_intervals(line, curve, model, is_numeric, band_opacity):
                if panel.title is not None:
                    trace.meta = {"panel": panel.title}  # for the chart's CSV
                figure.add_trace(trace, panel.row, panel.column)
            needs_legend_entry = False
    if marked:
        marked_panel = next(panel for panel in panels if panel.point.items() <= marked.items())
        figure.add_vline(positions[marked[x_setting]], marked_panel.row, marked_panel.column, line=GUIDE)

    _set_x_axes(figure, x_setting, positions, is_numeric)
    _set_y_axes(figure, column, means)
    legend = {"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top", "tracegroupgap": 0}
    figure.update_layout(legend=legend, showlegend=True, margin_t=10 if panels[0].title is None else 30)
    return figure.update_annotations(font_size=14)


def _panels(results: SweepResults) -> list[_Panel]:
    if len(results.varied) == 1:
        return [_Panel(point={}, title=None, row=1, column=1)]
    name = results.varied[1]
    panels = []
    for number, value in enumerate(results.values(name)):
        row, column = divmod(number, _PANELS_PER_ROW)
        title = f"{setting_label(name)}: {value_label(name, value)}"
        panels.append(_Panel({name: value}, title, row + 1, column + 1))
    return panels


def _panel_grid(panels: list[_Panel], row_height: int) -> go.Figure:
    """An empty figure with these subplots, which share their y axis."""
    n_rows = max(panel.row for panel in panels)
    n_columns = max(panel.column for panel in panels)
    titles = [panel.title for panel in panels if panel.title is not None]
    figure = new_figure("", "", height=90 + row_height * n_rows)
    return figure.set_subplots(
        n_rows, n_columns, shared_yaxes="all", horizontal_spacing=0.03, subplot_titles=titles or None
    )


def _x_positions(results: SweepResults) -> dict[Any, float]:
    """Where each value of the first varied setting is drawn. Categories stand at 0, 1, 2 and so on."""
    x_setting = results.varied[0]
    values = results.values(x_setting)
    if results.is_numeric(x_setting):
        return {value: value for value in values}
    return {value: number for number, value in enumerate(values)}


def _band_opacity(n_methods: int) -> float:
    return 0.17 if n_methods <= _MOST_STRONG_BANDS else 0.07


def _line(curve: pd.DataFrame, model: str, is_joined: bool, in_legend: bool) -> go.Scatter:
    """One method's means in one panel. ``curve`` has rows of ``SweepResults.means``, and their ``x``."""
    label = method_label(model)
    is_idat = model == "idat"
    is_one_fit = len(curve) > 1 and curve["value"].nunique() == 1
    if model == FLOOR:
        dash = "dash"
    elif is_one_fit:
        dash = "dot"
    else:
        dash = "solid"
    # A point that reuses an earlier setting's fit is not a new result. Its marker is hidden, or faint without a line.
    is_repeat = curve["is_repeat"].to_numpy()
    repeat_opacity = 0 if is_joined else 0.3
    return go.Scatter(
        x=curve["x"],
        y=curve["value"],
        mode="lines+markers" if is_joined else "markers",
        line={"color": method_colour(model), "dash": dash, "width": 3 if is_idat else 1.8},
        marker={"symbol": method_symbol(model), "size": 7, "opacity": np.where(is_repeat, repeat_opacity, 1)},
        zorder=1 if is_idat else 0,
        name=label,
        legendgroup=model,
        showlegend=in_legend,
        customdata=np.where(is_repeat, "the same fits as before", curve["replicates"].astype(str) + " fits"),
        hovertemplate=f"{label}: %{{y:.3f}}, from %{{customdata}}<extra></extra>",
    )


def _with_intervals(
    line: go.Scatter, curve: pd.DataFrame, model: str, is_joined: bool, band_opacity: float
) -> list[go.Scatter]:
    """The traces of a line and its band, or of a line with error bars if it can have no band. Opacity 0 omits both."""
    with_interval = curve.dropna(subset="low")
    if band_opacity == 0 or with_interval.empty:
        return [line]
    colour = method_colour(model)
    if not is_joined or len(with_interval) == 1:
        line.update(error_y={"array": curve["high"] - curve["value"], "color": colour, "width": 0})
        return [line]
    label = method_label(model)
    shading = band(with_interval["x"], with_interval["low"], with_interval["high"], colour, label, band_opacity)
    shading.update(legendgroup=model)
    return [shading, line]


def _set_x_axes(figure: go.Figure, x_setting: str, positions: dict[Any, float], is_numeric: bool) -> None:
    """Give every panel a tick at each value of the setting, and a range that stays as results come in."""
    ticks = list(positions.values())
    ends = np.array([min(ticks), max(ticks)])
    is_log = is_numeric and x_setting in _LOGARITHMIC_SETTINGS
    if is_log:
        ends = np.log10(ends)  # Plotly takes the range of a log axis in logarithms
    margin = 0.05 * np.ptp(ends) if is_numeric and len(ticks) > 1 else 0.5
    figure.update_xaxes(
        title_text=setting_label(x_setting),
        type="log" if is_log else "linear",
        tickvals=ticks,
        ticktext=[value_label(x_setting, value) for value in positions],
        range=[ends[0] - margin, ends[1] + margin],
        zeroline=False,
    )


def _set_y_axes(figure: go.Figure, column: str, means: pd.DataFrame) -> None:
    figure.update_yaxes(title_text=METRICS.get(column, "seconds a fit"), col=1)
    figure.update_yaxes(zeroline=False)
    if column not in METRICS:
        figure.update_yaxes(log_axis(figure, "y"))
    elif (means["replicates"] == 2).any():
        # An interval from two seeds can be huge. The means set the scale.
        values = means["value"]
        usual_half_width = float(np.nan_to_num((means["high"] - values).median()))
        margin = 0.15 * np.ptp(values) + usual_half_width
        if margin:
            figure.update_yaxes(range=[values.min() - margin, values.max() + margin])


# The heatmap


def heatmap(results: SweepResults, metric: str, model: str, minus: str | None) -> go.Figure:
    """One method's mean over both varied settings, or its paired difference from the method ``minus``."""
    x_setting, y_setting = results.varied
    point_and_replicate = [x_setting, y_setting, *results.replicate_columns]
    scores = results.scored_of(model).set_index(point_and_replicate)[metric]
    colours: dict[str, Any] = {"colorscale": "Viridis"}
    colour_title = METRICS[metric]
    if minus is not None:
        other_scores = results.scored_of(minus).set_index(point_and_replicate)[metric]
        scores = (scores - other_scores).dropna()
        colours = {"colorscale": "RdBu", "zmid": 0}
        colour_title += " difference"

    means = {point: results.interval(at_point) for point, at_point in scores.groupby([x_setting, y_setting])}
    unfinished = Estimate(math.nan, math.nan, math.nan)
    xs = results.values(x_setting)
    ys = results.values(y_setting)
    tiles = [[means.get((x, y), unfinished) for x in xs] for y in ys]

    figure = new_figure(setting_label(x_setting), setting_label(y_setting), height=380)
    figure.add_heatmap(
        z=np.array([[tile.value for tile in row] for row in tiles]),
        x=[value_label(x_setting, x) for x in xs],
        y=[value_label(y_setting, y) for y in ys],
        text=[[_tile_text(tile) for tile in row] for row in tiles],
        texttemplate="%{text}",
        hovertemplate="%{x}, %{y}: %{text}<extra></extra>",
        reversescale=metric not in HIGHER_IS_BETTER,
        colorbar={"title": {"text": colour_title, "side": "right"}, "thickness": 12},
        xgap=2,
        ygap=2,
        **colours,
    )
    figure.update_xaxes(type="category")
    return figure.update_yaxes(type="category", showgrid=False)


def _tile_text(mean: Estimate) -> str:
    if math.isnan(mean.value):
        return ""
    if not mean.has_interval:
        return f"{mean.value:.2f}"
    return f"{mean.value:.2f} ± {mean.high - mean.value:.2f}"
