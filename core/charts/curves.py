"""Charts of PACE's model of the curves, in the data's units."""

import numpy as np
import plotly.graph_objects as go

from ..cohort.cohort import Cohort
from ..features.curve_model import CurveModel
from ..support.text import for_plotly
from .style import BLUE, GREY, band, colour, new_figure

_MOST_VISITS, _MOST_FUNCTIONS = 1_500, 4


def _times(model: CurveModel) -> np.ndarray:
    return np.linspace(model.span[0], model.span[1], 80)


def covariance_of(model: CurveModel, times: np.ndarray) -> np.ndarray:
    basis = model.basis(times)
    return np.asarray(model.scaling[1] ** 2 * basis @ model.covariance @ basis.T)


def mean_curve(model: CurveModel, cohort: Cohort, variable: int) -> go.Figure:
    times, shown = _times(model), np.random.default_rng(0).permutation(len(cohort.times))[:_MOST_VISITS]
    mean = model.scaling[0] + model.scaling[1] * model.basis(times) @ model.mean
    sd = np.sqrt(np.diag(covariance_of(model, times)))
    figure, dots = new_figure(cohort.time_name, cohort.variables[variable]), {"size": 3, "color": GREY, "opacity": 0.4}
    figure.add_scatter(
        x=cohort.times[shown], y=cohort.values[shown, variable], mode="markers", marker=dots, name="Visits"
    )
    figure.add_trace(band(times, mean - sd, mean + sd, BLUE).update(name="± 1 sd", showlegend=True))
    return figure.add_scatter(x=times, y=mean, mode="lines", line={"color": BLUE, "width": 3}, name="Mean")


def covariance_surface(model: CurveModel, cohort: Cohort) -> go.Figure:
    times, name = _times(model), for_plotly(cohort.time_name)
    return new_figure(cohort.time_name, cohort.time_name).add_heatmap(
        x=times,
        y=times,
        z=covariance_of(model, times),
        colorscale="Viridis",
        colorbar={"thickness": 10},
        hovertemplate=f"{name} %{{x}} and %{{y}}: %{{z:.3~r}}<extra></extra>",
    )


def eigenfunctions(model: CurveModel, cohort: Cohort) -> go.Figure:
    times, (shares, coefficients, _) = _times(model), model.components
    figure = new_figure(cohort.time_name, "eigenfunction")
    for k, share in enumerate(shares[:_MOST_FUNCTIONS]):
        curve = model.basis(times) @ coefficients[:, k]
        figure.add_scatter(x=times, y=curve, mode="lines", line={"color": colour(k)}, name=f"{k + 1}: {share:.0%}")
    return figure.update_layout(showlegend=True).update_yaxes(zeroline=True)
