"""The numbers that a chart draws, as a table."""

import html
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..charts.style import CLICK_TARGETS


def chart_table(figure: go.Figure) -> pd.DataFrame:
    """A row for each point or cell. Columns carry the axes' titles, and ``low`` and ``high`` any interval."""
    parts: list[pd.DataFrame] = []
    for rows in (_rows(figure, trace) for trace in figure.data if trace.meta != CLICK_TARGETS):
        if parts and _is_band_of(parts[-1], rows):
            rows = rows.merge(parts.pop()[["x", "low", "high"]], "left", on="x")
        parts.append(rows)
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    table = table.map(lambda cell: html.unescape(cell) if isinstance(cell, str) else cell)
    names = list(table.columns)
    for axis, title in _titles(figure).items():
        if axis in names and title not in names:
            names[names.index(axis)] = title
    return table.set_axis(names, axis=1).dropna(axis=1, how="all")


def _is_band_of(band: pd.DataFrame, line: pd.DataFrame) -> bool:
    """A band is drawn just before its line, under the same name."""
    return "y" not in band and "y" in line and "low" not in line and set(band["series"]) == set(line["series"])


def _titles(figure: go.Figure) -> dict[str, str]:
    """An axis without a title holds labels."""
    in_space = any(trace.type == "surface" for trace in figure.data)
    holder, axes = (figure.layout.scene, "xyz") if in_space else (figure.layout, "xy")
    titles = {axis: html.unescape(holder[f"{axis}axis"].title.text or "") for axis in axes}
    unnamed = {"x": "column", "y": "row", "z": "value"}
    return unnamed | {axis: title for axis, title in titles.items() if title}


def _rows(figure: go.Figure, trace: Any) -> pd.DataFrame:
    columns = _cells(figure, trace) if trace.type in ("heatmap", "surface") else _points(trace)
    axis = figure.layout["xaxis" + trace.xaxis[1:]] if "xaxis" in trace and trace.xaxis else figure.layout.xaxis
    if axis.ticktext and not all(label[:1].isdigit() for label in map(str, axis.ticktext)) and trace.type == "scatter":
        nearest = np.abs(np.subtract.outer(np.asarray(columns["x"], dtype=float), axis.tickvals)).argmin(axis=1)
        columns["x"] = np.array(axis.ticktext)[nearest]
    return pd.DataFrame({"panel": (trace.meta or {}).get("panel"), "series": trace.name or None, **columns})


def _cells(figure: go.Figure, trace: Any) -> dict[str, Any]:
    """Where the colours are rescaled, ``customdata`` holds the numbers, and ``meta`` may hold an axis's."""
    z = np.array(trace.z if trace.customdata is None else trace.customdata, dtype=float)

    def places(axis: str, n: int) -> np.ndarray:
        labels = (trace.meta or {}).get(axis) or figure.layout[f"{axis}axis"].ticktext or ()
        return np.array(trace[axis] if trace[axis] is not None else labels if len(labels) == n else range(n))

    x, y = places("x", z.shape[1]), places("y", z.shape[0])
    labels = {} if trace.text is None else {"label": np.ravel(trace.text)}
    return {"x": np.tile(x, len(y)), "y": np.repeat(y, len(x)), "z": z.ravel(), **labels}


def _points(trace: Any) -> dict[str, Any]:
    columns = {axis: list(trace[axis]) for axis in "xyz" if axis in trace and trace[axis] is not None}
    if getattr(trace, "fill", None) == "toself" and trace.mode == "none":  # a band: its low edge, and back
        n = len(columns["x"]) // 2
        return {"x": columns["x"][:n], "low": columns["y"][:n], "high": columns["y"][n:][::-1]}
    for axis in "xy":
        if f"error_{axis}" in trace and (bars := trace[f"error_{axis}"]).array is not None:
            below = bars.array if bars.arrayminus is None else bars.arrayminus
            columns |= {"low": list(np.subtract(columns[axis], below)), "high": list(np.add(columns[axis], bars.array))}
    if trace.text is not None and not isinstance(trace.text, str):
        columns["label"] = list(trace.text)
    if np.ndim(shade := trace.marker.color) and np.issubdtype(np.asarray(shade).dtype, np.number):
        columns["colour"] = list(shade)
    return columns
