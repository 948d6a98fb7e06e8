"""What every Plotly figure shares: its colours, its empty frame, and a few recurring shapes.

The main colours are Okabe and Ito's colour-blind-safe set. There are more methods than those, so the rarer methods
have other colours.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike
from plotly.colors import hex_to_rgb

from ..methods.registry import METHODS
from ..support.estimate import Estimate
from ..support.text import for_file_name, for_plotly

BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
VERMILION = "#D55E00"
SKY = "#56B4E9"
PURPLE = "#CC79A7"
YELLOW = "#B8A900"
GREY = "#8A8F98"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE, YELLOW)

GUIDE = {"color": GREY, "dash": "dash", "width": 1.5}
"""The style of a line that marks a reference value, such as zero or chance."""
CLICK_TARGETS = "click targets"
"""The ``meta`` of a trace that only catches clicks, and is left out of the chart's data."""

NUMBERS_AS_TEXT = {"is_text": True}
"""The ``meta`` of a trace whose text is its data, and whose y only places that text."""

_BAND_OPACITY = 0.17
_POWERS_OF_TEN = [10.0**power for power in range(-30, 31)]
_ONE_TWO_FIVE = [float(f"{digit}e{power}") for power in range(-9, 10) for digit in (1, 2, 5)]

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "cross", "star", "hourglass", "bowtie")
_METHOD_COLOURS = {
    # Methods that predict a cohort's outcome
    "idat": BLUE,
    "idat-pretrained": "#0FA3B1",
    "idat-time-only": SKY,
    "idat-paper": PURPLE,
    "auto": "#7B7BE8",
    "mixed": "#A6761D",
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
    # In-context regression: the true function, the estimators, and the constructed transformer's solvers.
    # They are drawn on a page of their own, so they reuse the main colours.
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
"""The colour of each method or estimator, which is the same in every chart. The order here decides the symbols."""
_SPARE_COLOURS = ("#6F8FAF", "#B8860B", "#2E8B57", "#BC8F8F")

IntervalRow = tuple[str, Estimate, str]
"""A label, an estimate and a colour."""


@dataclass(frozen=True)
class TitledChart:
    """A figure, with the title above it and the caption under it."""

    title: str
    figure: go.Figure
    caption: str = ""


# Colours and symbols


def method_colour(name: str) -> str:
    """The colour of the method with this name. A method that is not listed above gets one of the spare ones."""
    if name in _METHOD_COLOURS:
        return _METHOD_COLOURS[name]
    return _SPARE_COLOURS[_position(name) % len(_SPARE_COLOURS)]


def method_symbol(name: str) -> str:
    """The method's marker. Shapes tell apart the methods whose colours are close."""
    return _SYMBOLS[_position(name) % len(_SYMBOLS)]


def _position(name: str) -> int:
    """The method's position in a list of those with a colour of their own, followed by the registry's others."""
    # dict.fromkeys removes duplicates and keeps the order. An unknown name comes last.
    distinct_names = list(dict.fromkeys([*_METHOD_COLOURS, *METHODS, name]))
    return distinct_names.index(name)


def colour(number: int) -> str:
    """The colour of a series that is not a method, by its number from 0. The palette repeats."""
    return PALETTE[number % len(PALETTE)]


def faint(solid_colour: str, opacity: float = _BAND_OPACITY) -> str:
    """The colour, made see-through for a band."""
    red, green, blue = hex_to_rgb(solid_colour)
    return f"rgba({red}, {green}, {blue}, {opacity})"


def colour_bar(title: str) -> dict[str, object]:
    """Plotly's options for the bar that explains a colour scale. The title is escaped, so it may be a user's text."""
    return {"title": {"text": for_plotly(title), "side": "right"}, "thickness": 12}


# The frame and its axes


def new_figure(x: str, y: str, height: int = 320) -> go.Figure:
    """An empty figure with these axis titles. They are escaped, so they may be a user's text."""
    return go.Figure(
        layout={
            "height": height,
            "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
            "xaxis": _axis(x) | {"title_standoff": 8},
            "yaxis": _axis(y),
            "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.0, "x": 0, "title": {"text": ""}},
            "hovermode": "closest",
            "separators": ".",  # none for thousands, since a number may be a year, and 2020.5 must not read 2,020.5
        }
    )


def _axis(title: str) -> dict[str, object]:
    return {"title": {"text": for_plotly(title)}, "automargin": True, "zeroline": False}


def range_with_margin(values: np.ndarray, share: float) -> list[float]:
    """An axis range that holds these values, with a margin at each end of this share of their range."""
    margin = share * np.ptp(values)
    if margin == 0:
        margin = 1.0
    return [float(values.min() - margin), float(values.max() + margin)]


def log_axis(figure: go.Figure, axis: Literal["x", "y"]) -> dict[str, object]:
    """Plotly's options that make an axis logarithmic, with ticks that suit the range of what is drawn on it."""
    drawn = np.concatenate([[], *(np.asarray(trace[axis], dtype=float) for trace in figure.data)])
    positive = drawn[drawn > 0]
    decades = np.ptp(np.log10(positive)) if len(positive) else 0
    options: dict[str, object] = {"type": "log", "tickformat": "~g"}
    if decades < 0.7:  # too narrow for two of 1, 2 and 5. Plotly's own ticks are then evenly spaced numbers.
        return options | {"nticks": 3}
    return options | {"tickvals": _ONE_TWO_FIVE if decades < 3 else _POWERS_OF_TEN}


def log_axes(figure: go.Figure, ticks: list[int] | None = None, decades: bool = False) -> go.Figure:
    """Make both axes logarithmic.

    The x axis is marked at ``ticks``, or else at the powers of ten. Pass ``decades`` where the y axis spans many
    powers of ten, and only those get a tick.
    """
    figure.update_xaxes(type="log", tickvals=ticks, dtick=None if ticks else 1)
    if decades:
        return figure.update_yaxes(type="log", exponentformat="power", tickvals=_POWERS_OF_TEN)
    return figure.update_yaxes(log_axis(figure, "y"))


def chart_config(title: str) -> dict[str, object]:
    """Plotly's options for showing a chart. Its camera button saves an SVG file that is named after the title."""
    return {"displaylogo": False, "toImageButtonOptions": {"format": "svg", "filename": for_file_name(title)}}


# Ways to draw an interval


def interval_rows(figure: go.Figure, rows: list[IntervalRow]) -> go.Figure:
    """Draw each estimate as a dot with a horizontal bar, as in a forest plot. The first row is at the top."""
    for label, estimate, row_colour in rows:
        figure.add_scatter(
            x=[estimate.value],
            y=[label],
            mode="markers",
            marker={"size": 12, "color": row_colour},
            error_x={**error_bars([estimate]), "color": row_colour, "thickness": 2},
            hovertemplate=f"{label}: {estimate.describe(label='')}<extra></extra>",
        )
    figure.update_layout(showlegend=False)
    return figure.update_yaxes(range=[len(rows) - 0.5, -0.5], type="category")


def error_bars(estimates: list[Estimate]) -> dict[str, list[float]]:
    """The intervals as Plotly's ``error_x`` and ``error_y`` take them: the distances up and down from each value."""
    return {
        "array": [estimate.high - estimate.value for estimate in estimates],
        "arrayminus": [estimate.value - estimate.low for estimate in estimates],
    }


def band(
    x: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    fill_colour: str,
    name: str | None = None,
    opacity: float = _BAND_OPACITY,
) -> go.Scatter:
    """The shaded area between two curves.

    Add it just before its line and under the same ``name``, and the chart's CSV gives both in the same rows.
    """
    x, low, high = np.array([x, low, high], dtype=float)
    # The outline runs along the low edge, and back along the high one.
    return go.Scatter(
        x=np.concatenate([x, x[::-1]]),
        y=np.concatenate([low, high[::-1]]),
        mode="none",
        showlegend=False,
        hoverinfo="skip",
        name=name,
        fill="toself",
        fillcolor=faint(fill_colour, opacity),
    )


def add_guide(figure: go.Figure, x: Iterable[float | None], y: Iterable[float | None], name: str) -> None:
    """Draw a dashed reference line through these points, with its name in the legend."""
    figure.add_scatter(x=x, y=y, mode="lines", line=GUIDE, name=name, hoverinfo="skip")
