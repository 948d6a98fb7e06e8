"""Charts of a cohort, before any fit."""

import numpy as np
import plotly.graph_objects as go

from ..cohort.cohort import Cohort
from ..cohort.outcomes import Classes
from ..simulation.sparsity import MECHANISMS
from ..support.text import for_plotly
from .style import BLUE, GREY, colour, new_figure

DESIGN_SUBJECTS = 80


def _spread(n: int, most: int) -> np.ndarray:
    return np.unique(np.linspace(0, n - 1, min(n, most)).round().astype(int))


def trajectories(cohort: Cohort, variable: int = 0, subjects: int = 5) -> go.Figure:
    """The first subjects' visits: over their true curves if simulated, otherwise joined up."""
    figure = new_figure(cohort.time_name, cohort.variables[variable], height=380)
    shown = cohort[:subjects]
    for number, label in enumerate(shown.ids):
        visits = slice(*shown.offsets[number : number + 2])
        name, line = f"Subject {for_plotly(label)}", {"color": colour(number), "width": 1.3}
        shared = {"name": name, "legendgroup": name, "line": line}
        if shown.curves is not None:
            times = np.linspace(0, 1, shown.curves.shape[1])
            figure.add_scatter(
                x=times,
                y=shown.curves[number],
                mode="lines",
                opacity=0.6,
                showlegend=False,
                hoverinfo="skip",
                **shared,
            )
        figure.add_scatter(
            x=shown.times[visits],
            y=shown.values[visits, variable],
            mode="lines+markers" if shown.curves is None else "markers",
            marker={"size": 8 if len(shown.times) < 400 else 5},
            connectgaps=True,
            **shared,
        )
    return figure.update_layout(showlegend=len(shown) <= 7)


def design(cohort: Cohort) -> go.Figure:
    """Who was seen when: a row for each of a spread of subjects, ordered by group and last visit."""
    shown = cohort[_spread(len(cohort), DESIGN_SUBJECTS)]
    group = np.ones(len(shown), dtype=int) if shown.group is None else shown.group
    row = np.argsort(np.lexsort((shown.times[shown.offsets[1:] - 1], group))) + 1
    figure = new_figure(cohort.time_name, "subjects, by last visit")
    labels = np.array([for_plotly(label) for label in shown.ids])
    for g in np.unique(group):
        visits = np.flatnonzero(group[shown.subject_of_visit] == g)
        subject = shown.subject_of_visit[visits]
        figure.add_scatter(
            x=shown.times[visits],
            y=row[subject],
            text=labels[subject],
            mode="markers",
            name=f"Group {g}",
            marker={"size": 3.5, "color": colour(g - 1)},
            hovertemplate="Subject %{text} at %{x}<extra></extra>",
        )
    return figure.update_yaxes(showticklabels=False, showgrid=False)


def _bars(figure: go.Figure, x: object, counts: np.ndarray) -> go.Figure:
    figure.add_bar(x=x, y=counts, marker_color=BLUE, hovertemplate="%{x}: %{y:,} subjects<extra></extra>")
    return figure.update_layout(bargap=0.08)


def visit_counts(cohort: Cohort) -> go.Figure:
    visits, subjects = np.unique(cohort.visit_counts, return_counts=True)
    figure = _bars(new_figure("visits", "subjects"), visits, subjects).update_traces(width=0.9)
    ends = [max(visits[0] - 3, 0), visits[-1] + 3]
    return figure.update_xaxes(range=ends, dtick=1 if np.ptp(ends) <= 12 else None)


def outcome(cohort: Cohort) -> go.Figure:
    assert cohort.outcome is not None
    known, figure = cohort.outcome[cohort.has_outcome], new_figure(cohort.outcome_name, "subjects")
    if isinstance(cohort.outcome_kind, Classes):
        classes, subjects = np.unique(known, return_counts=True)
        largest = np.sort(np.argsort(-subjects)[:50])
        labels = [for_plotly(label) for label in classes[largest]]
        return _bars(figure, labels, subjects[largest]).update_xaxes(type="category")
    subjects, edges = np.histogram(known, bins=int(np.clip(np.sqrt(len(known)), 5, 40)))
    return _bars(figure, (edges[:-1] + edges[1:]) / 2, subjects)


def mechanism_weights(name: str, cohort: Cohort, span: tuple[float, float]) -> go.Figure:
    """The weights of the mechanism that thinned ``cohort``, whose possible visits covered ``span``."""
    profile = MECHANISMS[name].profile(float(cohort.visit_counts.mean()))
    if profile.over_time:
        figure, x = new_figure(cohort.time_name, "sampling weight"), span[0] + profile.x * (span[1] - span[0])
    else:
        figure, x = (
            new_figure(f"last observed {cohort.variables[0]} (sd from the mean)", "relative odds of leaving"),
            profile.x,
        )
    for number, (label, weight) in enumerate(profile.curves.items()):
        line = {"color": colour(number) if len(profile.curves) > 1 else GREY, "width": 2.5}
        figure.add_scatter(x=x, y=weight, mode="lines", name=label, line=line)
    return figure.update_yaxes(rangemode="tozero")
