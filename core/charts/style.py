"""What every figure shares. The main colours are Okabe and Ito's colour-blind-safe set; there are more methods."""

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike
from plotly.colors import hex_to_rgb

from ..support.estimate import Estimate
from ..support.text import for_file_name, for_plotly

BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE, YELLOW = PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#B8A900"),
)
GREY = "#8A8F98"
GUIDE = {"color": GREY, "dash": "dash", "width": 1.5}
"""The line of a reference value."""
LOG_AXIS = {
    "type": "log",
    "tickvals": [float(f"{k}e{e}") for e in range(-9, 10) for k in (1, 2, 5)],
    "tickformat": "~g",
}
CLICK_TARGETS = "click targets"
"""The ``meta`` of a trace that only catches clicks."""
_YEARS = {"separatethousands": False}
"""So that 2020 is not written 2,020."""
_DECADES = [10.0**e for e in range(-30, 31)]

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "cross", "star", "hourglass", "bowtie")
_METHOD_COLOURS = {
    "idat": BLUE,
    "idat-time-only": SKY,
    "idat-paper": PURPLE,
    "auto": "#7B7BE8",
    "summary": ORANGE,
    "mean": GREY,
    "bayes": GREEN,
    "pace-linear": VERMILION,
    "pace-kernel": "#AA4499",
    "pace-nn": "#EE99AA",
    "linear": "#94B521",
    "boosting": "#8C564B",
    "adafnn": "#44AA99",
    "vt-nn": "#882255",
    "sand-nn": "#CC6677",
    "xgboost": "#999933",
    "lightgbm": "#66A61E",
    "catboost": "#C9A66B",
    "mlp": "#7570B3",
    "resnet": "#A6A1E0",
    "saint": "#E7298A",
    "ft-transformer": "#6A3D9A",
    "autoint": "#C77CFF",
    "node": "#117733",
    "tabnet": "#B15928",
    "xrfm": "#17BECF",
    "autogluon": "#E31A1C",
    "tabpfn": "#FF7F50",
    "truth": GREY,
    "exact": ORANGE,
    "theorem": ORANGE,
    "constructed": BLUE,
    "whitening": BLUE,
    "gradient-descent": VERMILION,
    "trained": GREEN,
    "own": PURPLE,
    "local-linear": SKY,
    "gp": YELLOW,
}


def method_colour(name: str) -> str:
    return _METHOD_COLOURS.get(name, VERMILION)


def method_symbol(name: str) -> str:
    """Shapes tell apart the methods whose colours are close."""
    return _SYMBOLS[list(_METHOD_COLOURS).index(name) % len(_SYMBOLS)]


def colour(number: int) -> str:
    return PALETTE[number % len(PALETTE)]


def new_figure(x: str, y: str, height: int = 320) -> go.Figure:
    """An empty figure. The axis titles may be users' text."""
    return go.Figure(
        layout={
            "height": height,
            "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
            "xaxis": {"title": {"text": for_plotly(x)}, "automargin": True, "zeroline": False, **_YEARS},
            "yaxis": {"title": {"text": for_plotly(y)}, "automargin": True, "zeroline": False, **_YEARS},
            "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.0, "x": 0, "title": {"text": ""}},
            "hovermode": "closest",
        }
    )


def colour_bar(title: str) -> dict[str, object]:
    """The key to a scale of colours. The title may be users' text."""
    return {"title": {"text": for_plotly(title), "side": "right"}, "thickness": 12, **_YEARS}


def padded(values: np.ndarray, share: float) -> list[float]:
    """An axis's range."""
    margin = share * np.ptp(values) or 1.0
    return [float(values.min() - margin), float(values.max() + margin)]


def chart_config(title: str) -> dict[str, object]:
    """Plotly's, with a camera that saves SVG."""
    return {"displaylogo": False, "toImageButtonOptions": {"format": "svg", "filename": for_file_name(title)}}


def interval_rows(figure: go.Figure, rows: list[tuple[str, Estimate, str]]) -> go.Figure:
    """A dot and bar for each row: its label, its estimate, and its colour."""
    for label, estimate, shade in rows:
        value, low, high = estimate.value, estimate.low, estimate.high
        figure.add_scatter(
            x=[value],
            y=[label],
            mode="markers",
            marker={"size": 12, "color": shade},
            error_x={"array": [high - value], "arrayminus": [value - low], "color": shade, "thickness": 2},
            hovertemplate=f"{label}: {estimate.describe(label='')}<extra></extra>",
        )
    return figure.update_layout(showlegend=False).update_yaxes(range=[len(rows) - 0.5, -0.5], type="category")


def band(
    x: ArrayLike, low: ArrayLike, high: ArrayLike, shade: str, name: str | None = None, opacity: float = 0.17
) -> go.Scatter:
    x, low, high = np.array([x, low, high], dtype=float)
    fill = {"name": name, "fill": "toself", "fillcolor": f"rgba{(*hex_to_rgb(shade), opacity)}"}
    return go.Scatter(
        x=np.r_[x, x[::-1]], y=np.r_[low, high[::-1]], mode="none", showlegend=False, hoverinfo="skip", **fill
    )


def log_axes(figure: go.Figure, ticks: list[int] | None = None, decades: bool = False) -> go.Figure:
    """``ticks`` are the x axis's. Over many ``decades``, the y axis marks only powers of ten."""
    figure.update_xaxes(type="log", tickvals=ticks, dtick=None if ticks else 1)
    return figure.update_yaxes(
        {"type": "log", "exponentformat": "power", "tickvals": _DECADES} if decades else LOG_AXIS
    )
