"""Charts of the pretrained IDAT's signed weights: on a subject's visits, and on the training subjects, or *lenders*.

A *score* is what the weights add up to: the prediction of a number, or the log odds of a class. Red always
means a positive weight, and blue a negative one.
"""

import numpy as np
import plotly.graph_objects as go

from ..cohort.cohort import Cohort
from ..explain.prompt import WeightedSum
from ..explain.visit_weights import VisitWeights
from ..support.text import for_plotly
from .style import BLUE, GREY, GUIDE, VERMILION, add_guide, band, colour_bar, new_figure

HEIGHT = 340
MOST_LENDERS_DRAWN = 2_000
MOST_SUBJECTS_DRAWN = 60
"""With more rows than this, the few visits of a sparse subject are too thin to see."""

_SIGNED_COLOURS = [[0, BLUE], [0.5, "#F4F1EA"], [1, VERMILION]]
_BACKGROUND = "rgba(138, 143, 152, 0.3)"
_TOP_QUANTILE = 0.98
"""The quantile of the weights' sizes at which the colour scale ends, so that a few do not wash out all the rest."""
_MIDDLE_QUANTILES = (0.1, 0.9)


# Weights on visits


def visits_by_subject(weights: VisitWeights, cohort: Cohort, score_name: str) -> go.Figure:
    """A heatmap of the weights, as subjects × times. The subjects are spread evenly from the lowest score upwards."""
    drawn = np.argsort(weights.scores, kind="stable")[_evenly_spread(len(cohort), MOST_SUBJECTS_DRAWN)]
    cells = weights.weights[drawn]
    sizes = np.abs(cells[~np.isnan(cells)])
    top = float(np.quantile(sizes, _TOP_QUANTILE)) if sizes.any() else 1.0
    ids = np.array([for_plotly(subject) for subject in cohort.ids[drawn]])

    figure = new_figure(cohort.time_name, f"{len(drawn)} subjects, by {score_name}", height=HEIGHT)
    figure.add_heatmap(
        x=weights.times,
        z=cells,
        zmin=-top,
        zmax=top,
        colorscale=_SIGNED_COLOURS,
        colorbar=colour_bar("weight"),
        text=ids[:, None].repeat(len(weights.times), axis=1),
        hoverongaps=False,
        hovertemplate="Subject %{text} at %{x}: %{z:.3~r}<extra></extra>",
    )
    figure.update_layout(plot_bgcolor=_BACKGROUND)
    figure.update_xaxes(showgrid=False)
    return figure.update_yaxes(showgrid=False, tickvals=[0, len(drawn) - 1], ticktext=["lowest", "highest"])


def visits_over_time(weights: VisitWeights, time_name: str) -> go.Figure:
    """The mean weight in each window, in a band that holds the middle 80% of the subjects seen there."""
    is_seen = weights.n_subjects > 0
    times = weights.times[is_seen]
    cells = weights.weights[:, is_seen]
    low, high = np.nanquantile(cells, _MIDDLE_QUANTILES, axis=0)

    figure = new_figure(time_name, "weight on a visit", height=HEIGHT)
    figure.add_trace(band(times, low, high, GREY, "Mean", opacity=0.25))
    figure.add_scatter(x=times, y=np.nanmean(cells, axis=0), mode="lines+markers", line={"color": GREY}, name="Mean")
    figure.add_hline(0, line=GUIDE)
    return figure.update_layout(showlegend=False)


def visits_of_subject(weights: VisitWeights, time_name: str) -> go.Figure:
    """A bar for each window in which a single subject has a visit."""
    is_seen = weights.n_subjects > 0
    heights = weights.weights[0, is_seen]
    figure = new_figure(time_name, "weight on a visit", height=HEIGHT)
    figure.add_bar(x=weights.times[is_seen], y=heights, marker_color=_colours_by_sign(heights), showlegend=False)
    if len(weights.times) > 1:
        figure.update_traces(width=0.8 * np.diff(weights.times).min())
    return figure


# Weights on lenders


def lenders(weighted_sum: WeightedSum, response_name: str, score_name: str) -> go.Figure:
    """Each lender's weight against its response. Of very many, those with the largest weights are drawn."""
    drawn = np.argsort(-np.abs(weighted_sum.weights), kind="stable")[:MOST_LENDERS_DRAWN]
    weights = weighted_sum.weights[drawn]
    figure = new_figure(response_name, "weight", height=HEIGHT)
    for name, has_sign, colour in (("Weight above 0", weights >= 0, VERMILION), ("Weight below 0", weights < 0, BLUE)):
        figure.add_scatter(
            x=weighted_sum.responses[drawn[has_sign]],
            y=weights[has_sign],
            text=[for_plotly(lender) for lender in weighted_sum.lenders.ids[drawn[has_sign]]],
            mode="markers",
            marker={"color": colour, "size": 6, "opacity": 0.65},
            name=name,
            hovertemplate="Subject %{text}: %{y:.3~r} × %{x:.3~r}<extra></extra>",
        )
    total = weighted_sum.total
    add_guide(figure, [total, total], [min(weights.min(), 0), weights.max()], for_plotly(f"The {score_name}"))
    return figure.update_layout(showlegend=True)


def running_total(weighted_sum: WeightedSum, term_name: str, score_name: str) -> go.Figure:
    """The sum of the terms so far, as lenders are added from the highest weight to the most negative."""
    order = weighted_sum.heaviest_first
    totals = np.cumsum(weighted_sum.terms[order])
    drawn = _evenly_spread(len(order), MOST_LENDERS_DRAWN)
    is_positive = weighted_sum.weights[order[drawn]] >= 0

    figure = new_figure("training subjects added, heaviest first", f"sum of {term_name}", height=HEIGHT)
    for name, has_sign, colour in (("Weight above 0", is_positive, VERMILION), ("Weight below 0", ~is_positive, BLUE)):
        added = drawn[has_sign]
        figure.add_scatter(x=1 + added, y=totals[added], mode="lines", line={"color": colour}, name=name)
    add_guide(figure, [1, len(order)], [totals[-1], totals[-1]], for_plotly(f"The {score_name}"))
    return figure.update_layout(showlegend=True)


def _evenly_spread(n: int, most: int) -> np.ndarray:
    """Up to ``most`` of the positions from 0 to n − 1, with the first and the last among them."""
    return np.linspace(0, n - 1, min(n, most)).round().astype(int)


def _colours_by_sign(weights: np.ndarray) -> list[str]:
    return [VERMILION if weight >= 0 else BLUE for weight in weights]
