"""The numbers that a chart draws, as a table for its CSV button.

They are read back from the Plotly figure, so every chart has them and they cannot differ from the picture. A *trace*
is one of a figure's lines, sets of dots or heat maps. Where a trace does not draw its original numbers, the chart
stores them in the trace:

- ``customdata`` holds a heat map's numbers, if its colours are rescaled.
- ``meta["x"]`` and ``meta["y"]`` hold what a heat map's columns and rows stand for.
- ``meta["panel"]`` names the panel that the trace is in.
"""

import html
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.basedatatypes import BaseTraceType as Trace

from ..charts.style import CLICK_TARGETS, NUMBERS_AS_TEXT

Columns = dict[str, Any]

_UNTITLED_AXES = {"x": "column", "y": "row", "z": "value"}


def chart_table(figure: go.Figure) -> pd.DataFrame:
    """A table with a row per point or cell. Columns have the axes' titles; ``low`` and ``high`` hold any interval."""
    parts: list[pd.DataFrame] = []
    for trace in figure.data:
        if trace.meta == CLICK_TARGETS:
            continue
        rows = _rows_of(trace, figure)
        if parts and _is_band_of(parts[-1], rows):
            band = parts.pop()
            rows = rows.merge(band[["x", "low", "high"]], how="left", on="x")
        parts.append(rows)

    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    table = table.map(_unescaped)
    for axis, title in _axis_titles(figure).items():
        if title not in table.columns:  # two axes may have one title
            table = table.rename(columns={axis: title})
    return table.dropna(axis=1, how="all")


def _is_band_of(band: pd.DataFrame, line: pd.DataFrame) -> bool:
    """Whether these rows are a band and its line. A band is drawn just before its line, with the same name."""
    is_band = "y" not in band and "low" in band
    is_bare_line = "y" in line and "low" not in line
    return is_band and is_bare_line and set(band["series"]) == set(line["series"])


def _unescaped(cell: Any) -> Any:
    """Users' text as they wrote it, before ``for_plotly``."""
    return html.unescape(cell) if isinstance(cell, str) else cell


def _axis_titles(figure: go.Figure) -> dict[str, str]:
    """The headings of the columns x, y and z."""
    if any(trace.type == "surface" for trace in figure.data):
        scene = figure.layout.scene
        axes = {"x": scene.xaxis, "y": scene.yaxis, "z": scene.zaxis}
    else:
        axes = {"x": figure.layout.xaxis, "y": figure.layout.yaxis}
    titles = {name: html.unescape(axis.title.text) for name, axis in axes.items() if axis.title.text}
    return _UNTITLED_AXES | titles


def _rows_of(trace: Trace, figure: go.Figure) -> pd.DataFrame:
    """One trace's numbers, beside its panel and its name."""
    if trace.type in ("heatmap", "surface"):
        columns = _cells(trace, figure)
    elif _is_band(trace):
        columns = _band_edges(trace)
    else:
        columns = _points(trace)
    if trace.type == "scatter":
        columns["x"] = _as_labelled(columns["x"], _x_axis_of(trace, figure))
    return pd.DataFrame({"panel": _from_meta(trace, "panel"), "series": trace.name or None, **columns})


def _from_meta(trace: Trace, key: str) -> Any:
    return trace.meta.get(key) if trace.meta else None


# Heat maps and surfaces


def _cells(trace: Trace, figure: go.Figure) -> Columns:
    """Every cell, one row of the picture after another."""
    numbers = trace.z if trace.customdata is None else trace.customdata
    z = np.array(numbers, dtype=float)
    n_rows, n_columns = z.shape
    x = _coordinates(trace, figure, "x", n_columns)
    y = _coordinates(trace, figure, "y", n_rows)
    columns = {"x": np.tile(x, len(y)), "y": np.repeat(y, len(x)), "z": z.ravel()}
    if trace.text is not None:
        columns["label"] = np.ravel(trace.text)
    return columns


def _coordinates(trace: Trace, figure: go.Figure, axis: str, n: int) -> np.ndarray:
    """The coordinates of the n cells along an axis: the trace's own if it has any, then labels, then 0 to n - 1."""
    if trace[axis] is not None:
        return np.array(trace[axis])
    labels = _from_meta(trace, axis) or figure.layout[f"{axis}axis"].ticktext
    if labels and len(labels) == n:
        return np.array(labels)
    return np.arange(n)


# Lines, dots, bars and bands


def _is_band(trace: Trace) -> bool:
    return "fill" in trace and trace.fill == "toself" and trace.mode == "none"


def _band_edges(trace: Trace) -> Columns:
    """The two edges of a ``style.band``, whose outline runs along the low one and back along the high one."""
    n = len(trace.x) // 2
    return {"x": list(trace.x[:n]), "low": list(trace.y[:n]), "high": list(trace.y[n:][::-1])}


def _points(trace: Trace) -> Columns:
    """Each point's coordinates, and its interval, label and colour if it has its own."""
    columns = {axis: list(trace[axis]) for axis in "xyz" if axis in trace and trace[axis] is not None}
    for axis in "xy":
        if f"error_{axis}" not in trace:
            continue
        bars = trace[f"error_{axis}"]
        if bars.array is not None:
            below = bars.array if bars.arrayminus is None else bars.arrayminus
            columns["low"] = list(np.subtract(columns[axis], below))
            columns["high"] = list(np.add(columns[axis], bars.array))
    if trace.text is not None and not isinstance(trace.text, str):
        columns["label"] = list(trace.text)
    if trace.meta == NUMBERS_AS_TEXT:
        del columns["y"]
    colours = np.asarray(trace.marker.color)
    if colours.ndim > 0 and np.issubdtype(colours.dtype, np.number):
        columns["colour"] = list(trace.marker.color)
    return columns


def _x_axis_of(trace: Trace, figure: go.Figure) -> go.layout.XAxis:
    """The axis of the trace's own panel. A trace calls it "x2", for example, and the layout "xaxis2"."""
    number = trace.xaxis.removeprefix("x") if trace.xaxis else ""
    return figure.layout[f"xaxis{number}"]


def _as_labelled(x: list[Any], axis: go.layout.XAxis) -> list[Any] | np.ndarray:
    """The labels of the nearest ticks, if the axis is labelled with words, and otherwise ``x`` as it is."""
    if not axis.ticktext or all(str(label)[:1].isdigit() for label in axis.ticktext):
        return x
    distances = np.abs(np.subtract.outer(np.asarray(x, dtype=float), axis.tickvals))  # points × ticks
    return np.array(axis.ticktext)[distances.argmin(axis=1)]
