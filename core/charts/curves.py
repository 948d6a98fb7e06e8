"""Charts of one variable's curves, as PACE models them, in the data's own units.

PACE is functional principal component analysis for sparse visits: a mean curve, a covariance between any two times,
and that covariance's eigenfunctions. features/curve_model.py fits it.
"""

import numpy as np
import plotly.graph_objects as go

from ..cohort.cohort import Cohort
from ..features.curve_model import CurveModel
from ..studies.subject_curves import SubjectCurves
from ..support.text import for_plotly
from .style import BLUE, GREY, VERMILION, band, colour, new_figure

_TIMES_DRAWN = 80
_MOST_VISITS = 1_500
_MOST_EIGENFUNCTIONS = 4


def mean_curve(model: CurveModel, cohort: Cohort, variable: int) -> go.Figure:
    """The mean curve, with the sd of the curves to either side, over a sample of the visits."""
    times = _even_times(model)
    centre, scale = model.scaling
    mean = centre + scale * model.basis(times) @ model.mean
    sd = np.sqrt(np.diag(covariance_of(model, times)))
    visits = np.random.default_rng(0).permutation(len(cohort.times))[:_MOST_VISITS]

    figure = new_figure(cohort.time_name, cohort.variables[variable])
    figure.add_scatter(
        x=cohort.times[visits],
        y=cohort.values[visits, variable],
        mode="markers",
        marker={"size": 3, "color": GREY, "opacity": 0.4},
        name="Visits",
    )
    spread = band(times, mean - sd, mean + sd, BLUE, name="± 1 sd")
    figure.add_trace(spread.update(showlegend=True))
    return figure.add_scatter(x=times, y=mean, mode="lines", line={"color": BLUE, "width": 3}, name="Mean")


def covariance_surface(model: CurveModel, cohort: Cohort) -> go.Figure:
    """The covariance between any two times, as a heat map."""
    times = _even_times(model)
    figure = new_figure(cohort.time_name, cohort.time_name)
    return figure.add_heatmap(
        x=times,
        y=times,
        z=covariance_of(model, times),
        colorscale="Viridis",
        colorbar={"thickness": 10},
        hovertemplate=for_plotly(cohort.time_name) + " %{x} and %{y}: %{z:.3~r}<extra></extra>",
    )


def eigenfunctions(model: CurveModel, cohort: Cohort) -> go.Figure:
    """The leading eigenfunctions, each labelled with its share of the variance."""
    times = _even_times(model)
    shares, coefficients, _ = model.components
    figure = new_figure(cohort.time_name, "eigenfunction")
    for k, share in enumerate(shares[:_MOST_EIGENFUNCTIONS]):
        curve = model.basis(times) @ coefficients[:, k]
        figure.add_scatter(x=times, y=curve, mode="lines", line={"color": colour(k)}, name=f"{k + 1}: {share:.0%}")
    figure.update_layout(showlegend=True)
    return figure.update_yaxes(zeroline=True)


def subject_curve(curves: SubjectCurves, subject: Cohort, variable: int) -> go.Figure:
    """One subject's visits and reconstructed curve. After its last visit the curve is a forecast, and is dashed."""
    is_measured = ~np.isnan(subject.values[:, variable])
    times = curves.times
    last_visit = subject.times[is_measured].max() if is_measured.any() else times[0]
    last_followed = max(np.searchsorted(times, last_visit, side="right") - 1, 0)

    figure = new_figure(subject.time_name, subject.variables[variable], height=340)
    for name, part, dash in (
        ("Curve", slice(last_followed + 1), "solid"),
        ("Forecast", slice(last_followed, None), "dash"),
    ):
        figure.add_trace(band(times[part], curves.lower[0, part], curves.upper[0, part], BLUE, name=name))
        line = {"color": BLUE, "width": 2.5, "dash": dash}
        figure.add_scatter(x=times[part], y=curves.estimate[0, part], mode="lines", line=line, name=name)
    if subject.curves is not None:
        truth = subject.curves[0]
        line = {"color": GREY, "width": 1.3}
        figure.add_scatter(x=np.linspace(0, 1, len(truth)), y=truth, mode="lines", line=line, name="True curve")
    return figure.add_scatter(
        x=subject.times[is_measured],
        y=subject.values[is_measured, variable],
        mode="markers",
        marker={"size": 8, "color": VERMILION},
        name="Visits",
    )


def covariance_of(model: CurveModel, times: np.ndarray) -> np.ndarray:
    """The covariance of the curves without their noise, as times × times."""
    basis = model.basis(times)  # times × splines
    _, scale = model.scaling
    return np.asarray(scale**2 * basis @ model.covariance @ basis.T)


def _even_times(model: CurveModel) -> np.ndarray:
    start, end = model.span
    return np.linspace(start, end, _TIMES_DRAWN)
