"""Charts of subjects' embeddings, of their clusters, and of chosen subjects' curves.

Clusters are numbered from 1, and each has the same colour in every chart.
"""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from ..cohort.cohort import Cohort
from ..cohort.descriptions import outcomes_to_show
from ..cohort.labels import holds_labels
from ..cohort.outcomes import TimeToEvent
from ..support.text import for_plotly
from .importance import ATTENTION_AXIS
from .kaplan_meier import Group, kaplan_meier
from .style import BLUE, GREY, VERMILION, colour, colour_bar, new_figure

MOST_CURVES = 60
_MANY_POINTS = 300
"""The number of points at which the markers become smaller."""
_HEIGHT = 380


# Embeddings


def scatter(points: np.ndarray, axes: list[str], ids: np.ndarray, name: str, values: np.ndarray) -> go.Figure:
    """A scatter plot of ``points`` (subjects × 2), coloured by ``values``. ``name`` says what the values are.

    The values are floats, or objects for the labels of categories. Each point carries its subject's position as
    ``customdata``, by which a page knows who was selected.
    """
    figure = new_figure(axes[0], axes[1], height=_HEIGHT)
    marker_size = 8 if len(ids) < _MANY_POINTS else 5

    def add_points(mask: np.ndarray, label: str, marker: dict[str, object], in_legend: bool = True) -> None:
        figure.add_scatter(
            x=points[mask, 0],
            y=points[mask, 1],
            customdata=np.flatnonzero(mask).tolist(),
            text=[for_plotly(subject) for subject in ids[mask]],
            mode="markers",
            marker={"size": marker_size, "opacity": 0.75, **marker},
            name=for_plotly(label),
            showlegend=in_legend,
            hovertemplate="Subject %{text}<extra></extra>",
        )

    is_known = ~pd.isna(values)
    add_points(~is_known, "unknown", {"color": GREY, "opacity": 0.35})
    are_categories = holds_labels(values)
    if are_categories:
        for number, category in enumerate(np.unique(values[is_known])):
            series_colour = _cluster_colour(int(category)) if name == "Cluster" else colour(number)
            add_points(values == category, category, {"color": series_colour})
    else:
        by_value = {"color": values[is_known], "colorscale": "Viridis", "colorbar": colour_bar(name)}
        add_points(is_known, name, by_value, in_legend=False)

    figure.update_xaxes(showticklabels=False)
    figure.update_yaxes(showticklabels=False, showgrid=False)
    legend_title = for_plotly(name) if are_categories else ""
    figure.update_layout(showlegend=True, legend_title_text=legend_title, dragmode="lasso")
    return figure


# Subjects' curves


def curves(subjects: Cohort, variable: int, featured: Cohort | None = None) -> go.Figure:
    """The first ``MOST_CURVES`` subjects' curves, coloured by outcome. A ``featured`` subject is drawn over them."""
    subjects = subjects[:MOST_CURVES]
    figure = new_figure(subjects.time_name, subjects.variables[variable], height=_HEIGHT)

    subject_colours = np.full(len(subjects), GREY, dtype=object)
    has_outcome = subjects.has_outcome
    if has_outcome.any():
        add_legend = subjects.outcome_kind.pick(
            regression=_add_outcome_colour_bar, classification=_add_class_legend, survival=_add_class_legend
        )
        subject_colours[has_outcome] = add_legend(
            figure, outcomes_to_show(subjects)[has_outcome], subjects.outcome_name
        )

    for position, series_colour in enumerate(subject_colours):
        line = {"color": series_colour, "width": 1.2}
        _add_curve(figure, subjects[position], variable, line=line, marker={"size": 4}, opacity=0.8, showlegend=False)
    if featured is not None:
        _add_curve(figure, featured, variable, line={"color": VERMILION, "width": 3.5}, marker={"size": 9})
    figure.update_layout(showlegend=True)
    return figure


def _add_class_legend(figure: go.Figure, outcome: np.ndarray, outcome_name: str) -> list[str]:
    """Add each class to the legend, and return each subject's colour."""
    classes, codes = np.unique(outcome, return_inverse=True)
    for code, label in enumerate(classes):
        figure.add_scatter(x=[None], y=[None], mode="lines", line={"color": colour(code)}, name=for_plotly(label))
    return [colour(code) for code in codes]


def _add_outcome_colour_bar(figure: go.Figure, outcome: np.ndarray, outcome_name: str) -> list[str]:
    """Add a colour bar for the outcome, and return each subject's colour."""
    low = outcome.min()
    high = outcome.max()
    # Lines cannot have a colour bar, so a marker that is not drawn carries it.
    marker = {"color": [low], "cmin": low, "cmax": high, "colorscale": "Viridis", "colorbar": colour_bar(outcome_name)}
    figure.add_scatter(x=[None], y=[None], mode="markers", marker=marker, showlegend=False)
    span = high - low if high > low else 1
    return sample_colorscale("Viridis", ((outcome - low) / span).tolist())


def edited(before: Cohort, after: Cohort | None, variable: int) -> go.Figure:
    """One subject's curve as recorded and, if the user has changed its visits, as edited."""
    figure = new_figure(before.time_name, before.variables[variable])
    recorded_colour = BLUE if after is None else GREY
    _add_curve(figure, before, variable, name="As recorded", line={"color": recorded_colour}, marker={"size": 8})
    if after is not None:
        _add_curve(figure, after, variable, name="As edited", line={"color": BLUE}, marker={"size": 8})
    figure.update_layout(showlegend=True)
    return figure


def _add_curve(figure: go.Figure, subject: Cohort, variable: int, name: str | None = None, **style: object) -> None:
    """Draw a line through one subject's values. The legend has this ``name``, or else the subject's id."""
    subject_label = f"Subject {for_plotly(subject.ids[0])}"
    figure.add_scatter(
        x=subject.times,
        y=subject.values[:, variable],
        mode="lines+markers",
        connectgaps=True,
        name=subject_label if name is None else name,
        hovertemplate=f"{subject_label}: %{{y}} at %{{x}}<extra></extra>",
        **style,
    )


# Clusters


def profiles(table: pd.DataFrame, column: str, cohort: Cohort, variable: int) -> go.Figure:
    """Each cluster's mean over time, from a table by ``cluster`` and ``time``. ``column`` is "attention" or "value"."""
    y_title = ATTENTION_AXIS if column == "attention" else cohort.variables[variable]
    figure = new_figure(cohort.time_name, y_title)
    for label, rows in table.groupby("cluster"):
        figure.add_scatter(
            x=rows["time"],
            y=rows[column],
            mode="lines+markers",
            marker_size=4,
            line={"color": _cluster_colour(label)},
            name=f"Cluster {label}",
        )
    figure.update_layout(showlegend=True)
    return figure


def outcomes(cohort: Cohort, labels: np.ndarray) -> go.Figure:
    """The known outcomes in each cluster: a box plot of numbers, bars of the classes' shares, or Kaplan–Meier."""
    outcome = np.asarray(cohort.outcome)[cohort.has_outcome]
    labels = labels[cohort.has_outcome]
    by_cluster = {label: outcome[labels == label] for label in np.unique(labels)}
    if isinstance(cohort.outcome_kind, TimeToEvent):
        groups = [
            Group(f"Cluster {label}", _cluster_colour(label), records["time"], records["event"])
            for label, records in by_cluster.items()
        ]
        return kaplan_meier(groups, cohort.outcome_kind, cohort.time_name)
    draw = cohort.outcome_kind.pick(regression=_box_plots, classification=_class_shares)
    figure = draw(by_cluster, cohort.outcome_name)
    figure.update_xaxes(type="category")
    return figure


def _box_plots(by_cluster: dict[int, np.ndarray], outcome_name: str) -> go.Figure:
    figure = new_figure("cluster", outcome_name)
    for label, outcome in by_cluster.items():
        figure.add_box(y=outcome, name=str(label), showlegend=False, marker_color=_cluster_colour(label))
    return figure


def _class_shares(by_cluster: dict[int, np.ndarray], outcome_name: str) -> go.Figure:
    figure = new_figure(outcome_name, "share of the cluster")
    for label, outcome in by_cluster.items():
        classes, counts = np.unique(outcome, return_counts=True)
        figure.add_bar(
            x=[for_plotly(name) for name in classes],
            y=counts / len(outcome),
            name=f"Cluster {label}",
            marker_color=_cluster_colour(label),
        )
    return figure


def _cluster_colour(label: int) -> str:
    return colour(label - 1)
