"""Charts of attention and measured effects, with their bootstrap intervals."""

import numpy as np
import plotly.graph_objects as go

from ..cohort.cohort import Cohort
from ..simulation import cases
from ..support.estimate import Estimate
from ..support.text import for_plotly
from .style import BLUE, GREEN, GUIDE, ORANGE, band, interval_rows, new_figure

ATTENTION_AXIS = "attention, × an even share"


def effect_axis(cohort: Cohort) -> str:
    return cohort.outcome_kind.distance_in_words


def over_time(times: np.ndarray, values: np.ndarray, cohort: Cohort, is_effect: bool) -> go.Figure:
    figure, shade = (
        new_figure(cohort.time_name, effect_axis(cohort) if is_effect else ATTENTION_AXIS, 360),
        BLUE if is_effect else ORANGE,
    )
    known, banded = ~np.isnan(values[:, 0]), ~np.isnan(values[:, 1])
    name = "Effect of hiding" if is_effect else "Attention"
    figure.add_trace(band(times[banded], values[banded, 1], values[banded, 2], shade, name))
    figure.add_scatter(x=times, y=values[:, 0], mode="lines+markers", line={"color": shade}, name=name)
    if cohort.case is not None and cohort.curves is not None and known.any():
        truth = cases.sensitivity(cohort.case, cohort.curves)
        scaled = truth * values[known, 0].mean() / truth.mean()
        figure.add_scatter(
            x=cases.TIMES, y=scaled, mode="lines", line=GUIDE | {"color": GREEN}, name="True β(t), rescaled"
        )
    return figure.update_yaxes(rangemode="tozero").update_layout(showlegend=True)


def by_input(names: list[str], values: np.ndarray, cohort: Cohort, is_effect: bool) -> go.Figure:
    rows = [
        (for_plotly(name), Estimate(*row), BLUE if is_effect else ORANGE)
        for name, row in zip(names, values, strict=True)
    ]
    figure = new_figure(effect_axis(cohort) if is_effect else ATTENTION_AXIS, "", height=110 + 30 * len(names))
    return interval_rows(figure, rows).update_xaxes(rangemode="tozero", showgrid=True)
