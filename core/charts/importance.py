"""Charts with bootstrap intervals: the effect of hiding inputs, their attention, and a linear model's coefficients."""

import numpy as np
import plotly.graph_objects as go

from ..cohort.cohort import Cohort
from ..cohort.outcomes import Numeric
from ..explain.coefficients.model import Coefficients
from ..simulation import cases
from ..support.estimate import Estimate
from ..support.text import for_plotly
from .style import BLUE, GREEN, GUIDE, ORANGE, VERMILION, band, interval_rows, new_figure

ATTENTION_AXIS = "attention, × an even share"


def over_time(times: list[float], estimates: list[Estimate], cohort: Cohort, is_effect: bool) -> go.Figure:
    """The effect of hiding each time window or, without ``is_effect``, its attention, with a confidence band.

    For a simulated cohort, the true β(t) is drawn too: how much the outcome depends on the curve at time t.
    """
    colour = _colour(is_effect)
    name = "Effect of hiding" if is_effect else "Attention"
    centres = np.array(times)
    means = np.array([estimate.value for estimate in estimates])
    lows = np.array([estimate.low for estimate in estimates])
    highs = np.array([estimate.high for estimate in estimates])
    has_interval = np.array([estimate.has_interval for estimate in estimates])

    figure = new_figure(cohort.time_name, _axis_title(cohort, is_effect), height=360)
    figure.add_trace(band(centres[has_interval], lows[has_interval], highs[has_interval], colour, name))
    figure.add_scatter(x=centres, y=means, mode="lines+markers", line={"color": colour}, name=name)

    measured = means[~np.isnan(means)]
    if cohort.case is not None and cohort.curves is not None and len(measured) > 0:
        truth = cases.sensitivity(cohort.case, cohort.curves)
        rescaled = truth * measured.mean() / truth.mean()  # only the shapes can be compared
        figure.add_scatter(
            x=cases.TIMES, y=rescaled, mode="lines", line=GUIDE | {"color": GREEN}, name="True β(t), rescaled"
        )
    figure.update_yaxes(rangemode="tozero")
    figure.update_layout(showlegend=True)
    return figure


def by_input(names: list[str], estimates: list[Estimate], cohort: Cohort, is_effect: bool) -> go.Figure:
    """The effect of hiding each input or, without ``is_effect``, its attention, as a dot with its interval."""
    colour = _colour(is_effect)
    rows = [(for_plotly(name), estimate, colour) for name, estimate in zip(names, estimates, strict=True)]
    figure = new_figure(_axis_title(cohort, is_effect), "", height=110 + 30 * len(names))
    return interval_rows(figure, rows).update_xaxes(rangemode="tozero", showgrid=True)


def coefficient_function(coefficients: Coefficients, cohort: Cohort) -> go.Figure:
    """β(t) with its band. The true one is drawn too for Case I's numeric outcome, which follows this very model."""
    name = "Estimated β(t)"
    times = coefficients.times
    values = [estimate.value for estimate in coefficients.beta]
    lows = [estimate.low for estimate in coefficients.beta]
    highs = [estimate.high for estimate in coefficients.beta]

    figure = new_figure(cohort.time_name, f"β(t) of {coefficients.variable}", height=340)
    figure.add_hline(y=0, line=GUIDE)
    figure.add_trace(band(times, lows, highs, VERMILION, name))
    figure.add_scatter(x=times, y=values, mode="lines", line={"color": VERMILION}, name=name)
    if cohort.case == "I" and isinstance(cohort.outcome_kind, Numeric):
        figure.add_scatter(x=times, y=cases.beta1(times), mode="lines", line=GUIDE | {"color": GREEN}, name="True β(t)")
    figure.update_yaxes(rangemode="tozero")
    return figure.update_layout(showlegend=True)


def covariate_coefficients(coefficients: Coefficients, left_side: str) -> go.Figure:
    """Each covariate's coefficient as a dot with its interval. ``left_side`` names what the model predicts."""
    rows = [(for_plotly(term.label), estimate, VERMILION) for term, estimate in coefficients.gamma.items()]
    figure = new_figure(f"change in {left_side}", "", height=110 + 30 * len(rows))
    figure.add_vline(x=0, line=GUIDE)
    return interval_rows(figure, rows).update_xaxes(rangemode="tozero", showgrid=True)


def _axis_title(cohort: Cohort, is_effect: bool) -> str:
    return cohort.outcome_kind.distance_in_words if is_effect else ATTENTION_AXIS


def _colour(is_effect: bool) -> str:
    return BLUE if is_effect else ORANGE
