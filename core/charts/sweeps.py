"""Charts of a sweep."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..methods.registry import FLOOR, method_label
from ..studies.sweeps.plan import setting_label, value_label
from ..studies.sweeps.summary import METRICS, Point, Results
from .style import GUIDE, LOG_AXIS, band, method_colour, method_symbol, new_figure

_LOGARITHMIC = ("grid", "batch_size", "n", "learning_rate", "width", "epochs")
_PANELS_A_ROW = 3


def lines(results: Results, column: str, marked: Point | None = None) -> go.Figure:
    """Against the first varied setting, with a panel for each value of a second. ``column`` is a metric or a cost."""
    (across, *split), means, is_cost = results.varied, results.means(column), column not in METRICS
    panels = results.values(split[0]) if split else [None]
    titles = [f"{setting_label(name)}: {value_label(name, value)}" for name in split for value in panels]
    columns, rows = min(len(panels), _PANELS_A_ROW), -(-len(panels) // _PANELS_A_ROW)
    figure = new_figure("", "", height=90 + (230 if is_cost else 290) * rows).set_subplots(
        rows,
        columns,
        shared_yaxes="all",
        horizontal_spacing=0.03,
        subplot_titles=titles or None,
    )
    values, numeric = results.values(across), results.is_numeric(across)
    opacity = 0 if is_cost else 0.17 if len(results.sweep.models) <= 4 else 0.07  # many bands would hide the lines
    place = {value: value if numeric else number for number, value in enumerate(values)}
    for order, model in enumerate(results.sweep.models):
        own, named = means[means["model"] == model], False
        if is_cost and model == FLOOR:
            continue
        # Categories have no line to tell methods apart, so each method stands a little aside.
        shift = 0 if numeric else 0.5 * ((order + 0.5) / len(results.sweep.models) - 0.5)
        for number, panel in enumerate(panels):
            part = own[own[split[0]] == panel] if split else own
            if len(part):
                part = part.assign(x=part[across].map(place) + shift).sort_values("x")
                for trace in _traces(part, model, numeric, opacity, named=not named):
                    trace.meta = {"panel": titles[number]} if split else None
                    figure.add_trace(trace, 1 + number // columns, 1 + number % columns)
                named = True
    if marked:
        row, col = divmod(panels.index(marked[split[0]]) if split else 0, columns)
        figure.add_vline(place[marked[across]], 1 + row, 1 + col, line=GUIDE)

    is_log = numeric and across in _LOGARITHMIC
    ends = np.log10([min(values), max(values)]) if is_log else np.array([min(place.values()), max(place.values())])
    margin = (0.05 * np.ptp(ends) or 0.5) if numeric else 0.5
    figure.update_xaxes(
        title_text=setting_label(across),
        type="log" if is_log else "linear",
        tickvals=list(place.values()),
        ticktext=[value_label(across, value) for value in values],
        range=[ends[0] - margin, ends[1] + margin],
        zeroline=False,
    )
    figure.update_yaxes(title_text=METRICS.get(column, "seconds a fit"), col=1).update_yaxes(zeroline=False)
    if is_cost:
        figure.update_yaxes(LOG_AXIS, tickvals=[10.0**e for e in range(-4, 6)])
    elif (means["replicates"] == 2).any():
        # An interval from two seeds can be huge. The means set the scale.
        room = 0.15 * np.ptp(means["value"]) + float(np.nan_to_num((means["high"] - means["value"]).median()))
        figure.update_yaxes(range=[means["value"].min() - room, means["value"].max() + room] if room else None)
    legend = {"orientation": "v", "x": 1.01, "y": 1, "yanchor": "top", "tracegroupgap": 0}
    return figure.update_layout(legend=legend, showlegend=True, margin_t=30).update_annotations(font_size=14)


def _traces(part: pd.DataFrame, model: str, joined: bool, opacity: float, named: bool) -> list[go.Scatter]:
    """``opacity`` is the band's."""
    shade, label = method_colour(model), method_label(model)
    # A repeat of an earlier setting's fit is no result of its own, so it gets no marker, or without a line a faint one.
    is_repeat = part["is_repeat"].to_numpy()
    is_one_fit = len(part) > 1 and part["value"].nunique() == 1
    dash = "dash" if model == FLOOR else "dot" if is_one_fit else "solid"
    line = go.Scatter(
        x=part["x"],
        y=part["value"],
        mode="lines+markers" if joined else "markers",
        line={"color": shade, "dash": dash, "width": 3 if model == "idat" else 1.8},
        marker={"symbol": method_symbol(model), "size": 7, "opacity": np.where(is_repeat, 0 if joined else 0.3, 1)},
        zorder=int(model == "idat"),
        name=label,
        legendgroup=model,
        showlegend=named,
        customdata=np.where(is_repeat, "the same fits as before", part["replicates"].astype(str) + " fits"),
        hovertemplate=f"{label}: %{{y:.3f}}, from %{{customdata}}<extra></extra>",
    )
    known = part.dropna(subset="low")
    if not opacity or known.empty:
        return [line]
    if not joined or len(known) == 1:
        return [line.update(error_y={"array": part["high"] - part["value"], "color": shade, "width": 0})]
    return [band(known["x"], known["low"], known["high"], shade, label, opacity).update(legendgroup=model), line]


def heatmap(results: Results, metric: str, model: str, minus: str | None) -> go.Figure:
    """One method's mean over both varied settings, or its paired difference from another's."""
    across, up = results.varied
    keys, scored = [across, up, *results.replicate], results.scored
    values = scored[scored["model"] == model].set_index(keys)[metric]
    if minus is not None:
        values = (values - scored[scored["model"] == minus].set_index(keys)[metric]).dropna()
    found = {key: astuple(results.interval(part)) for key, part in values.groupby([across, up])}
    xs, ys = results.values(across), results.values(up)
    cells = np.array([[found.get((x, y), (np.nan,) * 3) for x in xs] for y in ys])
    text = [
        ["" if np.isnan(v) else f"{v:.2f}" + ("" if np.isnan(high) else f" ± {high - v:.2f}") for v, _, high in row]
        for row in cells
    ]
    colours = {"colorscale": "Viridis"} if minus is None else {"colorscale": "RdBu", "zmid": 0}
    figure = new_figure(setting_label(across), setting_label(up), height=380).add_heatmap(
        z=cells[..., 0],
        x=[value_label(across, x) for x in xs],
        y=[value_label(up, y) for y in ys],
        text=text,
        texttemplate="%{text}",
        hovertemplate="%{x}, %{y}: %{text}<extra></extra>",
        reversescale=metric != "auc",
        colorbar={"title": {"text": METRICS[metric] + " difference" * bool(minus), "side": "right"}, "thickness": 12},
        xgap=2,
        ygap=2,
        **colours,
    )
    return figure.update_xaxes(type="category").update_yaxes(type="category", showgrid=False)
