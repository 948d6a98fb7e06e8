"""Charts of a cohort, before any fit: its trajectories, its visits and its outcome."""

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from ..cohort.cohort import Cohort
from ..cohort.outcomes import TimeToEvent
from ..simulation.sparsity import MECHANISMS
from ..support.text import for_plotly
from . import kaplan_meier
from .style import BLUE, GREY, PALETTE, colour, new_figure

DESIGN_SUBJECTS = 80
"""The maximum number of subjects in the design plot, which has a row for each."""

_CROWDED_VISITS = 400
"""The number of visits at which their dots become smaller."""
_VISIT_AXIS_MARGIN = 3
"""The margin at each end of the axis of visit counts, in visits."""
_MOST_VISITS_TICKED = 12
"""The widest range of visit counts in which every whole number gets a tick."""
_MOST_CLASSES = 50
_FEWEST_BINS = 5
_MOST_BINS = 40


# Visits


def trajectories(cohort: Cohort, variable: int = 0, subjects: int = 5) -> go.Figure:
    """One variable at the first subjects' visits: over their true curves if simulated, and otherwise joined up."""
    shown = cohort[:subjects]
    dot_size = 8 if len(shown.times) < _CROWDED_VISITS else 5
    figure = new_figure(cohort.time_name, cohort.variables[variable], height=340)
    for number, subject_id in enumerate(shown.ids):
        name = f"Subject {for_plotly(subject_id)}"
        subject_style = {"name": name, "legendgroup": name, "line": {"color": colour(number), "width": 1.3}}
        if shown.curves is not None:
            true_curve = shown.curves[number]
            figure.add_scatter(
                x=np.linspace(0, 1, len(true_curve)),
                y=true_curve,
                mode="lines",
                opacity=0.6,
                showlegend=False,
                hoverinfo="skip",
                **subject_style,
            )
        visits = slice(shown.offsets[number], shown.offsets[number + 1])
        figure.add_scatter(
            x=shown.times[visits],
            y=shown.values[visits, variable],
            mode="lines+markers" if shown.curves is None else "markers",
            marker={"size": dot_size},
            connectgaps=True,
            **subject_style,
        )
    # A legend is of no use once colours repeat.
    return figure.update_layout(showlegend=len(shown) <= len(PALETTE))


def design(cohort: Cohort) -> go.Figure:
    """The design plot: a row of visit times for each of a sample of subjects, sorted by true group and last visit."""
    shown = cohort[_evenly_spread(len(cohort), DESIGN_SUBJECTS)]
    group_of_subject = np.ones(len(shown), dtype=int) if shown.group is None else shown.group
    last_times = shown.times[shown.offsets[1:] - 1]
    order = np.lexsort((last_times, group_of_subject))  # the last key is the first to sort by
    row_of_subject = np.argsort(order) + 1
    ids = np.array([for_plotly(subject_id) for subject_id in shown.ids])

    figure = new_figure(cohort.time_name, "subjects, by last visit")
    for group in np.unique(group_of_subject):
        is_in_group = group_of_subject[shown.subject_of_visit] == group  # a mask of the visits
        subjects = shown.subject_of_visit[is_in_group]
        figure.add_scatter(
            x=shown.times[is_in_group],
            y=row_of_subject[subjects],
            text=ids[subjects],
            mode="markers",
            name=f"Group {group}",
            marker={"size": 3.5, "color": colour(group - 1)},
            hovertemplate="Subject %{text} at %{x}<extra></extra>",
        )
    return figure.update_yaxes(showticklabels=False, showgrid=False)


def _evenly_spread(n: int, max_count: int) -> np.ndarray:
    """Up to ``max_count`` positions among n, from the first to the last."""
    positions = np.linspace(0, n - 1, min(n, max_count))
    return np.unique(positions.round().astype(int))


def visit_counts(cohort: Cohort) -> go.Figure:
    """How many subjects have each number of visits."""
    n_visits, n_subjects = np.unique(cohort.visit_counts, return_counts=True)
    figure = _bars_of_subjects("visits", n_visits, n_subjects)
    figure.update_traces(width=0.9)
    left = max(n_visits[0] - _VISIT_AXIS_MARGIN, 0)
    right = n_visits[-1] + _VISIT_AXIS_MARGIN
    if right - left <= _MOST_VISITS_TICKED:
        figure.update_xaxes(dtick=1)
    return figure.update_xaxes(range=[left, right])


def mechanism_weights(name: str, cohort: Cohort, span: tuple[float, float]) -> go.Figure:
    """The weights by which this mechanism chose the cohort's visits, from possible ones that covered ``span``."""
    profile = MECHANISMS[name].profile(float(cohort.visit_counts.mean()))
    if profile.over_time:
        start, end = span
        x = start + profile.x * (end - start)
        figure = new_figure(cohort.time_name, "sampling weight")
    else:
        x = profile.x
        figure = new_figure(f"last observed {cohort.variables[0]} (sd from the mean)", "relative odds of leaving")
    for number, (label, weights) in enumerate(profile.curves.items()):
        line_colour = colour(number) if len(profile.curves) > 1 else GREY
        figure.add_scatter(x=x, y=weights, mode="lines", name=label, line={"color": line_colour, "width": 2.5})
    return figure.update_yaxes(rangemode="tozero")


# The outcome


def outcome(cohort: Cohort) -> go.Figure:
    """The distribution of the outcomes that are known. For a time to an event, that is Kaplan–Meier's."""
    assert cohort.outcome is not None
    if isinstance(cohort.outcome_kind, TimeToEvent):
        return kaplan_meier.of_cohort(cohort)
    draw = cohort.outcome_kind.pick(regression=_histogram, classification=_class_sizes)
    return draw(cohort.outcome[cohort.has_outcome], cohort.outcome_name)


def _histogram(outcomes: np.ndarray, name: str) -> go.Figure:
    n_bins = int(np.clip(np.sqrt(len(outcomes)), _FEWEST_BINS, _MOST_BINS))
    n_subjects, edges = np.histogram(outcomes, bins=n_bins)
    centres = (edges[:-1] + edges[1:]) / 2
    return _bars_of_subjects(name, centres, n_subjects)


def _class_sizes(outcomes: np.ndarray, name: str) -> go.Figure:
    """A bar for each of the largest classes, in the order of their labels."""
    classes, n_subjects = np.unique(outcomes, return_counts=True)
    largest = np.argsort(-n_subjects)[:_MOST_CLASSES]
    shown = np.sort(largest)
    labels = [for_plotly(label) for label in classes[shown]]
    figure = _bars_of_subjects(name, labels, n_subjects[shown])
    return figure.update_xaxes(type="category")


def _bars_of_subjects(axis: str, x: ArrayLike, n_subjects: np.ndarray) -> go.Figure:
    figure = new_figure(axis, "subjects")
    figure.add_bar(x=x, y=n_subjects, marker_color=BLUE, hovertemplate="%{x}: %{y:,} subjects<extra></extra>")
    return figure.update_layout(bargap=0.08)
