"""Charts of a training run."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..cohort.cohort import Cohort
from ..cohort.outcomes import Classes, OutcomeKind
from ..evaluation.report import Report
from ..methods.registry import method_label
from ..support.estimate import Estimate
from ..support.text import for_plotly
from .style import BLUE, GREY, GUIDE, VERMILION, interval_rows, method_colour, new_figure

MOST_POINTS = 2_000


def loss_curves(history: list[dict[str, float]], kind: OutcomeKind) -> go.Figure:
    figure = new_figure("epoch", kind.loss_in_full)
    epochs = [entry["epoch"] for entry in history]
    mode = "lines" if len(history) > 1 else "markers"
    for key, name, shade in (("training_loss", "Training", GREY), ("validation_loss", "Validation", BLUE)):
        figure.add_scatter(x=epochs, y=[entry[key] for entry in history], mode=mode, name=name, line={"color": shade})
    if history:
        best = min(history, key=lambda entry: entry["validation_loss"])
        marker = {"size": 11, "color": VERMILION, "symbol": "diamond"}
        figure.add_scatter(x=[best["epoch"]], y=[best["validation_loss"]], mode="markers", name="Best", marker=marker)
    return figure.update_yaxes(rangemode="tozero").update_xaxes(dtick=1 if len(history) < 8 else None)


def comparison(report: Report) -> go.Figure:
    """Each method's test error with its interval, best first."""
    ranked = sorted(report.scores, key=lambda method: report.headline(method).value)
    rows = [(method_label(m), report.headline(m), method_colour(m)) for m in ranked]
    figure = new_figure(f"test {report.kind.headline_in_words} with 95% CI (lower is better)", "")
    figure.update_layout(height=max(320, 70 + 22 * len(rows))).update_yaxes(dtick=1)
    return interval_rows(figure, rows).update_xaxes(rangemode="tozero", showgrid=True)


def fitting(report: Report) -> tuple[str, go.Figure]:
    """With its title."""
    if report.model == "auto":
        return "Weights", _weights(report.facts["weights"])
    return "Learning", loss_curves(report.history, report.kind)


def _weights(by_method: dict[str, float]) -> go.Figure:
    names = sorted(by_method, key=lambda name: -by_method[name])
    figure = new_figure("weight in the prediction", "").add_bar(
        x=[by_method[name] for name in names],
        y=[method_label(name) for name in names],
        orientation="h",
        marker_color=[method_colour(name) for name in names],
        texttemplate="%{x:.0%}",
        textposition="outside",
        cliponaxis=False,
        hovertemplate="%{y}: %{x:.1%}<extra></extra>",
    )
    return figure.update_xaxes(tickformat=".0%", range=[0, 1.1]).update_yaxes(autorange="reversed")


def coverage(report: Report) -> go.Figure:
    rows = [(group, estimate, method_colour(report.model)) for group, estimate in report.coverage.items()]
    figure = interval_rows(new_figure("share inside their interval, with 95% CI", ""), rows)
    return figure.add_vline(0.9, line=GUIDE).update_xaxes(tickformat=".0%", showgrid=True)


def _subjects(figure: go.Figure, report: Report, x: np.ndarray, y: np.ndarray) -> go.Figure:
    shown = slice(None, None, -(-len(x) // MOST_POINTS))
    return figure.add_scatter(
        x=x[shown],
        y=y[shown],
        text=[for_plotly(label) for label in report.test_ids[shown]],
        mode="markers",
        marker={"color": method_colour(report.model), "size": 6, "opacity": 0.7 if len(x) < 500 else 0.35},
        hovertemplate="Subject %{text}: %{x}, %{y}<extra></extra>",
        showlegend=False,
    )


def predicted_against_observed(report: Report) -> go.Figure:
    predicted, observed = np.array(report.test_outputs[report.model]), np.array(report.test_truth)
    ends = [min(predicted.min(), observed.min()), max(predicted.max(), observed.max())]
    figure = new_figure(f"observed {report.outcome_name}", "predicted")
    figure.add_scatter(x=ends, y=ends, mode="lines", line=GUIDE, name="Perfect prediction", hoverinfo="skip")
    return _subjects(figure, report, observed, predicted).update_layout(showlegend=True)


def residuals(report: Report) -> go.Figure:
    predicted, half_width = np.array(report.test_outputs[report.model]), report.facts["half_width"]
    low, high = predicted.min(), predicted.max()
    figure = new_figure(f"predicted {report.outcome_name}", "observed − predicted")
    band = {"x": [low, high, None, low, high], "y": [half_width, half_width, None, -half_width, -half_width]}
    figure.add_scatter(**band, mode="lines", line=GUIDE, name="90% interval", hoverinfo="skip")
    _subjects(figure, report, predicted, np.array(report.test_truth) - predicted)
    return figure.update_layout(showlegend=True).update_yaxes(zeroline=True)


def paired_differences_chart(differences: dict[str, Estimate], loss: str) -> go.Figure:
    axis = f"test {loss} with inter-sample attention, minus without (left of zero, it helps)"
    figure = new_figure(axis, "", height=110 + 32 * len(differences))
    interval_rows(figure, [(for_plotly(group), estimate, BLUE) for group, estimate in differences.items()])
    return figure.add_vline(0, line=GUIDE).update_xaxes(showgrid=True)


def predictions_chart(tables: dict[str, pd.DataFrame], subject: Cohort) -> go.Figure:
    """One subject's predictions, each a row of ``prediction_table``. The last is the one that counts."""
    shades = dict(zip(reversed(tables), (BLUE, GREY), strict=False))
    if isinstance(subject.outcome_kind, Classes):
        figure = new_figure("class", "probability", height=220)
        for label, table in tables.items():
            classes = [for_plotly(name.removeprefix("p_")) for name in table.columns[2:]]
            figure.add_bar(x=classes, y=table.iloc[0, 2:].tolist(), name=label, marker_color=shades[label])
        return figure.update_xaxes(type="category").update_yaxes(range=[0, 1])
    rows = [(label, Estimate(*table.iloc[0, 1:]), shades[label]) for label, table in tables.items()]
    figure = interval_rows(new_figure(f"{subject.outcome_name}, with its 90% interval", "", height=170), rows)
    if subject.has_outcome[0]:
        figure.add_vline(np.asarray(subject.outcome)[0], line=GUIDE, annotation_text="observed")
    return figure.update_xaxes(showgrid=True)
