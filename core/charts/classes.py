"""Charts of a run whose outcome is classes."""

import numpy as np
import plotly.graph_objects as go
from sklearn.metrics import precision_recall_curve, roc_curve

from ..cohort.outcomes.classes import DecisionRule
from ..evaluation.operating_point import Operating, calibration_bins
from ..evaluation.report import Report
from ..methods.registry import method_label
from ..support.text import for_plotly
from .style import BLUE, GUIDE, colour, method_colour, new_figure


def _curves(report: Report) -> list[tuple[str, np.ndarray, np.ndarray, str]]:
    """With two classes, one for each method; with more, the model's for each class against the rest."""
    if len(report.classes) == 2:
        shown = [(method_label(m), m, report.positive, method_colour(m)) for m in report.test_outputs if m != "mean"]
    else:
        shown = [(for_plotly(label), report.model, k, colour(k)) for k, label in enumerate(report.classes)]
    return [(name, *report.against_the_rest(method, code), shade) for name, method, code, shade in shown]


def roc(report: Report) -> go.Figure:
    figure = new_figure("false positive rate", "true positive rate", height=360)
    figure.add_scatter(x=[0, 1], y=[0, 1], mode="lines", line=GUIDE, name="Chance", hoverinfo="skip")
    for name, truth, probability, shade in _curves(report):
        x, y, _ = roc_curve(truth, probability)
        figure.add_scatter(x=x, y=y, mode="lines", name=name, line={"color": shade, "width": 2.5})
    return figure


def precision_recall(report: Report, point: Operating | None = None) -> go.Figure:
    figure = new_figure("recall: the share of positives found", "precision: the share of calls that are right", 360)
    for name, truth, probability, shade in _curves(report):
        y, x, _ = precision_recall_curve(truth, probability, drop_intermediate=True)
        line = {"color": shade, "width": 2.5, "shape": "hv"}
        figure.add_scatter(x=np.r_[x[:-1], 0], y=np.r_[y[:-1], y[-2]], mode="lines", name=name, line=line)
    if point is not None:
        chance = [(point.hits + point.misses) / point.subjects] * 2
        figure.add_scatter(x=[0, 1], y=chance, mode="lines", line=GUIDE, name="Chance", hoverinfo="skip")
        marker = {"size": 14, "color": method_colour(report.model), "line": {"width": 2, "color": "white"}}
        figure.add_scatter(x=[point.recall], y=[point.precision], mode="markers", marker=marker, name="Threshold")
    return figure.update_yaxes(range=[0, 1.04])


def calibration(report: Report) -> go.Figure:
    figure = new_figure("mean predicted probability", "observed share, with 95% CI", height=360)
    figure.add_scatter(x=[0, 1], y=[0, 1], mode="lines", line=GUIDE, name="Calibrated", hoverinfo="skip")
    for name, truth, probability, shade in _curves(report)[: 1 if len(report.classes) == 2 else None]:
        means, shares, sizes = zip(*calibration_bins(truth, probability), strict=True)
        bars = {"array": [s.high - s.value for s in shares], "arrayminus": [s.value - s.low for s in shares]}
        figure.add_scatter(
            x=means,
            y=[share.value for share in shares],
            error_y=bars,
            customdata=sizes,
            mode="markers",
            name=name,
            marker={"size": 10, "color": shade},
            hovertemplate="%{customdata} subjects: predicted %{x:.3f}, observed %{y:.3f}<extra></extra>",
        )
    return figure


def confusion(report: Report, threshold: float | None = None) -> go.Figure:
    n = len(report.classes)
    counts = np.zeros((n, n), dtype=int)
    called = DecisionRule(np.array(report.classes), report.positive, threshold).codes(
        report.held_out(report.model).outputs
    )
    np.add.at(counts, (np.array(report.test_truth), called), 1)
    labels = [for_plotly(label) for label in report.classes]
    figure = new_figure("predicted class", "observed class", height=360).add_heatmap(
        z=counts.tolist(),
        x=labels,
        y=labels,
        zmin=0,
        colorscale=[[0, "#EAF3F9"], [1, BLUE]],
        showscale=False,
        texttemplate="%{z}",
        textfont={"size": 18 if n <= 6 else 11},
        xgap=2,
        ygap=2,
        hovertemplate="Observed %{y}, predicted %{x}: %{z}<extra></extra>",
    )
    return figure.update_xaxes(type="category").update_yaxes(type="category", autorange="reversed", showgrid=False)
