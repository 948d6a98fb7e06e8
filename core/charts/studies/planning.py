"""Charts of a study's plan: the schedules, their errors against the number of visits, and the learning curve."""

from itertools import takewhile

import numpy as np
import plotly.graph_objects as go

from ...studies.planning.learning_curve import FURTHEST, LearningCurve
from ...studies.planning.visit_plan import Judged, VisitPlan
from ...support.estimate import Estimate
from ..style import (
    BLUE,
    GREY,
    ORANGE,
    PURPLE,
    add_guide,
    band,
    error_bars,
    method_colour,
    new_figure,
    range_with_margin,
)

_HEIGHT = 300
_POINTS_OF_A_LAW = 30


def schedules(plan: VisitPlan, time_name: str) -> go.Figure:
    """A row of times for the plan, for each fold's own choice, for even spacing, and for the user's schedule."""
    rows = [("Planned", plan.planned.times, BLUE, 14)]
    rows += [(f"fold {number}", times, GREY, 7) for number, times in enumerate(plan.times_by_fold, start=1)]
    rows.append(("Even", plan.even.times, ORANGE, 14))
    if plan.own is not None:
        rows.append(("Yours", plan.own.times, PURPLE, 14))

    figure = new_figure(time_name, "", _HEIGHT)
    for label, times, colour, size in rows:
        figure.add_scatter(
            x=times,
            y=[label] * len(times),
            mode="markers",
            marker={"size": size, "color": colour},
            hovertemplate=f"{label}: %{{x}}<extra></extra>",
        )
    figure.update_layout(showlegend=False)
    figure.update_xaxes(range=range_with_margin(plan.pilot.times, share=0.04), showgrid=True)
    return figure.update_yaxes(range=[len(rows) - 0.5, -0.5], type="category", dtick=1)


def errors_by_visits(plan: VisitPlan) -> go.Figure:
    """The error of planned and of even visits against their number, above that of all visits."""
    figure = new_figure("number of visits", f"expected {plan.metric}", _HEIGHT)
    _add_curve(figure, "Planned", {0: plan.no_visits, **plan.planned_by_count}, BLUE)
    _add_curve(figure, "Even", {0: plan.no_visits, **plan.even_by_count}, ORANGE)
    most_visits = max(plan.planned_by_count)
    if plan.own is not None:
        most_visits = max(most_visits, len(plan.own.times))
        marker = {"size": 13, "color": PURPLE, "symbol": "diamond"}
        figure.add_scatter(
            x=[len(plan.own.times)], y=[plan.own.error.value], mode="markers", marker=marker, name="Yours"
        )
    if plan.all_visits.is_resolved:
        add_guide(figure, [0, most_visits], [plan.all_visits.error.value] * 2, f"All {len(plan.pilot.times)} times")
    return figure.update_xaxes(tick0=0, dtick=1 + most_visits // 16)


def _add_curve(figure: go.Figure, name: str, by_count: dict[int, Judged], colour: str) -> None:
    """Draw the errors up to the first that the pilot cannot estimate."""
    errors = {
        n_visits: judged.error for n_visits, judged in takewhile(lambda item: item[1].is_resolved, by_count.items())
    }
    _add_line_and_band(figure, name, list(errors), list(errors.values()), colour, "solid")
    figure.data[-1].update(mode="lines+markers")


def learning_curve(curve: LearningCurve) -> go.Figure:
    """The measured errors, and the law that extends them, on a logarithmic axis of subjects."""
    colour = method_colour(curve.model)
    figure = new_figure("subjects fitted", curve.kind.headline_in_words, height=360)
    figure.add_scatter(
        x=curve.sizes,
        y=[error.value for error in curve.measured],
        error_y={**error_bars(curve.measured), "color": colour, "thickness": 1.5},
        mode="lines+markers",
        line={"color": colour, "width": 2.5},
        marker={"size": 9},
        name="Measured",
    )
    beyond = np.geomspace(curve.sizes[-1], FURTHEST * curve.pilot_size, _POINTS_OF_A_LAW).round().tolist()
    _add_line_and_band(figure, "Extrapolation", beyond, [curve.extended(n) for n in beyond], colour, "dash")
    figure.add_vline(curve.pilot_size, line={"color": GREY, "dash": "dot", "width": 1.5})
    figure.add_annotation(
        x=np.log10(curve.pilot_size), y=1, yref="paper", text="the pilot's size", showarrow=False, xanchor="left"
    )
    ticks = [digit * 10**power for power in range(1, 6) for digit in (1, 2, 5)]
    return figure.update_xaxes(type="log", tickvals=ticks, tickformat=",")


def _add_line_and_band(
    figure: go.Figure, name: str, x: list[int] | list[float], errors: list[Estimate], colour: str, dash: str
) -> None:
    figure.add_trace(band(x, [error.low for error in errors], [error.high for error in errors], colour, name, 0.12))
    line = {"color": colour, "width": 2.5, "dash": dash}
    figure.add_scatter(x=x, y=[error.value for error in errors], mode="lines", line=line, name=name)
