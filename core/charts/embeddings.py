"""Charts of subjects' embeddings, their clusters, and chosen subjects' curves."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from ..cohort.cohort import Cohort
from ..cohort.outcomes import Classes
from ..support.text import for_plotly
from .importance import ATTENTION_AXIS
from .style import BLUE, GREY, VERMILION, colour, colour_bar, new_figure

MOST_CURVES = 60


def scatter(layout: np.ndarray, axes: list[str], ids: np.ndarray, name: str, values: np.ndarray) -> go.Figure:
    """Each point carries its position among the subjects, as ``customdata``."""
    figure, known = new_figure(axes[0], axes[1], height=380), ~pd.isna(values)

    def add(mask: np.ndarray, label: str, marker: dict[str, object], legend: bool = True) -> None:
        figure.add_scatter(
            x=layout[mask, 0],
            y=layout[mask, 1],
            customdata=np.flatnonzero(mask).tolist(),
            text=[for_plotly(subject) for subject in ids[mask]],
            mode="markers",
            marker={"size": 8 if len(ids) < 300 else 5, "opacity": 0.75, **marker},
            name=for_plotly(label),
            showlegend=legend,
            hovertemplate="Subject %{text}<extra></extra>",
        )

    add(~known, "unknown", {"color": GREY, "opacity": 0.35})
    if values.dtype == object:
        for number, level in enumerate(np.unique(values[known])):
            # A cluster has its own colour in every chart, also where a lower number is absent.
            add(values == level, level, {"color": colour(int(level) - 1 if name == "Cluster" else number)})
    else:
        bar = colour_bar(name)
        add(known, name, {"color": values[known], "colorscale": "Viridis", "colorbar": bar}, legend=False)
    title = for_plotly(name) if values.dtype == object else ""
    figure.update_xaxes(showticklabels=False).update_yaxes(showticklabels=False, showgrid=False)
    return figure.update_layout(showlegend=True, legend_title_text=title, dragmode="lasso")


def curves(subjects: Cohort, variable: int, featured: Cohort | None = None) -> go.Figure:
    """Coloured by outcome. A ``featured`` subject is drawn over them."""
    figure, subjects = new_figure(subjects.time_name, subjects.variables[variable], height=380), subjects[:MOST_CURVES]
    outcome, known = np.asarray(subjects.outcome), subjects.has_outcome
    shades = np.full(len(subjects), GREY, dtype=object)
    if isinstance(subjects.outcome_kind, Classes):
        for number, level in enumerate(np.unique(outcome[known])):
            shades[outcome == level] = colour(number)
            figure.add_scatter(x=[None], y=[None], mode="lines", line={"color": colour(number)}, name=for_plotly(level))
    elif known.any():
        low, high = outcome[known].min(), outcome[known].max()
        shades[known] = sample_colorscale("Viridis", ((outcome[known] - low) / (high - low or 1)).tolist())
        bar = colour_bar(subjects.outcome_name)
        scale = {"color": [low], "cmin": low, "cmax": high, "colorscale": "Viridis", "colorbar": bar}
        figure.add_scatter(x=[None], y=[None], mode="markers", marker=scale, showlegend=False)
    for number, shade in enumerate(shades):
        style = {"line": {"color": shade, "width": 1.2}, "marker": {"size": 4}, "opacity": 0.8, "showlegend": False}
        _add_subject(figure, subjects[number], variable, **style)
    if featured is not None:
        _add_subject(figure, featured, variable, line={"color": VERMILION, "width": 3.5}, marker={"size": 9})
    return figure.update_layout(showlegend=True)


def edited(before: Cohort, after: Cohort | None, variable: int) -> go.Figure:
    figure = new_figure(before.time_name, before.variables[variable])
    _add_subject(
        figure, before, variable, name="As recorded", line={"color": GREY if after else BLUE}, marker={"size": 8}
    )
    if after is not None:
        _add_subject(figure, after, variable, name="As edited", line={"color": BLUE}, marker={"size": 8})
    return figure.update_layout(showlegend=True)


def _add_subject(figure: go.Figure, subject: Cohort, variable: int, **style: object) -> None:
    name = f"Subject {for_plotly(subject.ids[0])}"
    hover = f"{name}: %{{y}} at %{{x}}<extra></extra>"
    points = {"x": subject.times, "y": subject.values[:, variable], "name": name, **style}
    figure.add_scatter(mode="lines+markers", connectgaps=True, hovertemplate=hover, **points)


def profiles(table: pd.DataFrame, column: str, cohort: Cohort, variable: int) -> go.Figure:
    """``column`` is attention or value."""
    figure = new_figure(cohort.time_name, ATTENTION_AXIS if column == "attention" else cohort.variables[variable])
    for label, part in table.groupby("cluster"):
        line = {"color": colour(label - 1)}
        figure.add_scatter(
            x=part["time"], y=part[column], mode="lines+markers", marker_size=4, line=line, name=f"Cluster {label}"
        )
    return figure.update_layout(showlegend=True)


def outcomes(cohort: Cohort, labels: np.ndarray) -> go.Figure:
    name, known = cohort.outcome_name, cohort.has_outcome
    figure = (
        new_figure(name, "share of the cluster")
        if isinstance(cohort.outcome_kind, Classes)
        else new_figure("cluster", name)
    )
    for label in np.unique(labels[known]):
        values, style = np.asarray(cohort.outcome)[known & (labels == label)], {"marker_color": colour(label - 1)}
        if isinstance(cohort.outcome_kind, Classes):
            classes, counts = np.unique(values, return_counts=True)
            figure.add_bar(x=[for_plotly(c) for c in classes], y=counts / len(values), name=f"Cluster {label}", **style)
        else:
            figure.add_box(y=values, name=str(label), showlegend=False, **style)
    return figure.update_xaxes(type="category")
