"""Kaplan–Meier's risk after a landmark, for one group of subjects or several, above their numbers at risk."""

from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from ..cohort.cohort import Cohort
from ..cohort.outcomes import TimeToEvent
from ..cohort.outcomes.censoring import KaplanMeier
from ..support.text import for_plotly, in_full
from .style import BLUE, GUIDE, NUMBERS_AS_TEXT, faint, new_figure

_MOST_STEPS = 400
_CURVES_HEIGHT = 290
_ROW_HEIGHT = 20


class Group(NamedTuple):
    """Some subjects who are at risk at the landmark."""

    label: str
    colour: str
    time: np.ndarray
    is_event: np.ndarray


def of_cohort(cohort: Cohort) -> go.Figure:
    """The cohort's curve to the end of its follow-up, or for twice the task's window. The horizon is marked."""
    kind = cohort.outcome_kind
    assert isinstance(kind, TimeToEvent)
    outcome = np.asarray(cohort.outcome)[cohort.has_outcome]
    end = np.clip(outcome["time"].max(), kind.horizon, 2 * kind.horizon - kind.landmark)
    group = Group("Everyone", BLUE, outcome["time"], outcome["event"])
    figure = kaplan_meier([group], TimeToEvent(kind.landmark, float(end)), cohort.time_name, ticks=_ticks(kind, end))
    figure.add_vline(kind.horizon, line=GUIDE, annotation_text="horizon", annotation_position="top left")
    return figure.update_layout(showlegend=False)


def kaplan_meier(groups: list[Group], kind: TimeToEvent, time_name: str, ticks: np.ndarray | None = None) -> go.Figure:
    """Each group's risk from the landmark to the horizon, with its 95% band. Numbers at risk stand at the ``ticks``."""
    if ticks is None:
        ticks = np.append(kind.landmark, kind.horizons)
    rows_height = _ROW_HEIGHT * (len(groups) + 1)
    figure = new_figure(time_name, "Kaplan–Meier risk", height=_CURVES_HEIGHT + rows_height)
    for group in groups:
        _add_curve(figure, group, kind)
    for row, group in enumerate(groups):
        _add_numbers_at_risk(figure, group, row, ticks)

    rows_share = rows_height / (_CURVES_HEIGHT + rows_height - 70)
    margin = 0.04 * (kind.horizon - kind.landmark)
    labels = ["at risk"] if len(groups) == 1 else [f"{for_plotly(group.label)}: at risk" for group in groups]
    return figure.update_layout(
        showlegend=True,
        xaxis={"anchor": "y2", "tickvals": ticks, "range": [kind.landmark - margin, kind.horizon + margin]},
        yaxis={"domain": [rows_share, 1], "tickformat": ".0%", "rangemode": "tozero"},
        yaxis2={
            "domain": [0, 0.85 * rows_share],
            "range": [len(groups) - 0.5, -0.5],
            "tickvals": list(range(len(groups))),
            "ticktext": labels,
            "automargin": True,
            "showgrid": False,
            "zeroline": False,
            "fixedrange": True,
        },
    )


def _ticks(kind: TimeToEvent, end: float) -> np.ndarray:
    """The task's horizons, carried on to this time."""
    step = kind.horizons[0] - kind.landmark
    beyond = [float(in_full(time)) for time in np.arange(kind.horizon + step, end + step / 1000, step)]
    return np.concatenate([[kind.landmark], kind.horizons, beyond])


def _add_curve(figure: go.Figure, group: Group, kind: TimeToEvent) -> None:
    """Draw the steps and their band, which end with the group's follow-up."""
    end = min(group.time.max(), kind.horizon)
    steps = np.unique(group.time[group.is_event & (group.time <= end)])
    if len(steps) > _MOST_STEPS:
        steps = np.linspace(kind.landmark, end, _MOST_STEPS)
    curve = KaplanMeier.of(group.time, group.is_event).at(np.unique([kind.landmark, *steps, end]))

    label = for_plotly(group.label)
    shared = {"x": curve.times, "mode": "lines", "legendgroup": label}
    edge = shared | {"line": {"width": 0, "shape": "hv"}, "showlegend": False, "hoverinfo": "skip"}
    figure.add_scatter(y=curve.low, name=f"{label}, lower 95% limit", **edge)
    figure.add_scatter(
        y=curve.high, name=f"{label}, upper 95% limit", fill="tonexty", fillcolor=faint(group.colour), **edge
    )
    line = {"color": group.colour, "width": 2.5, "shape": "hv"}
    figure.add_scatter(y=curve.risk, name=label, line=line, hovertemplate="%{y:.1%} by %{x}", **shared)


def _add_numbers_at_risk(figure: go.Figure, group: Group, row: int, ticks: np.ndarray) -> None:
    n_at_risk = len(group.time) - np.searchsorted(np.sort(group.time), ticks)
    figure.add_scatter(
        x=ticks,
        y=np.full(len(ticks), row),
        text=[str(n) for n in n_at_risk],
        yaxis="y2",
        mode="text",
        name=f"{for_plotly(group.label)}, number at risk",
        showlegend=False,
        hoverinfo="skip",
        meta=NUMBERS_AS_TEXT,
    )
