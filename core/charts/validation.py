"""Charts of a validation that several kinds of outcome have, such as results by subgroup."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..cohort.outcomes.intervals import level_label
from ..evaluation.calibration_curve import Agreement, CalibrationLine
from ..evaluation.cohort_differences import NOTABLE, Difference
from ..evaluation.operating_point import net_benefit
from ..evaluation.report import Report
from ..evaluation.scores import estimates_in, metric_name
from ..methods.registry import method_label
from ..support.text import for_plotly
from .style import BLUE, GREY, GUIDE, VERMILION, TitledChart, add_guide, band, error_bars, method_colour, new_figure

_MOST_CHARACTERISTICS = 30
_DECISION_THRESHOLDS = np.arange(1, 100) / 100


def subgroup_charts(report: Report, scores: pd.DataFrame, by: str) -> list[TitledChart]:
    """The error in each subgroup and, for a number, the coverage. ``scores`` is a table with subgroups ``by`` this."""
    kind = report.kind
    errors = _by_subgroup(scores, kind.headline_metric, f"{kind.headline_in_words}, with 95% CI", by)
    caption = "Subgroups are not corrected for their number, and one of under five subjects has no interval."
    if report.is_of_an_event:
        caption += " One in which nobody is followed to the horizon has no score."
    charts = [TitledChart("Error by subgroup", errors.update_xaxes(rangemode="tozero"), caption)]
    if report.coverage:
        of_the_model = scores[scores["model"] == report.model]
        coverage = _by_subgroup(of_the_model, "Coverage", "share inside their interval, with 95% CI", by)
        coverage.add_vline(report.level, line=GUIDE)
        caption = f"The line is the aim, {level_label(report.level)}. It is not guaranteed within a subgroup."
        charts.append(TitledChart("Coverage by subgroup", coverage.update_xaxes(tickformat=".0%"), caption))
    return charts


def _by_subgroup(scores: pd.DataFrame, metric: str, axis: str, by: str) -> go.Figure:
    """A row for each subgroup, with a dot and an interval for each method."""
    rows = scores[scores["metric"] == metric_name(metric)]
    figure = new_figure(axis, by, height=max(280, 90 + 34 * rows["subgroup"].nunique()))
    for method, of_method in rows.groupby("model", sort=False):
        method_look = {"color": method_colour(str(method))}
        figure.add_scatter(
            x=of_method["value"],
            y=[for_plotly(label) for label in of_method["subgroup"]],
            error_x=error_bars(estimates_in(of_method)) | method_look,
            mode="markers",
            orientation="h",
            name=method_label(str(method)),
            marker={"size": 10} | method_look,
        )
    figure.update_layout(scattermode="group", scattergap=0.6, showlegend=True)
    figure.update_xaxes(showgrid=True)
    return figure.update_yaxes(type="category", autorange="reversed", dtick=1)


def cohort_differences(differences: list[Difference]) -> TitledChart:
    """Each characteristic's standardised difference. Of very many, the largest are drawn."""
    known = [each for each in differences if not np.isnan(each.standardised)]
    largest = sorted(known, key=lambda each: -abs(each.standardised))[:_MOST_CHARACTERISTICS]
    gaps = [each.standardised for each in largest]
    figure = new_figure("external minus training, in sd", "", height=max(240, 80 + 26 * len(largest)))
    figure.add_bar(
        x=gaps,
        y=[for_plotly(each.label) for each in largest],
        orientation="h",
        marker_color=[VERMILION if abs(gap) >= NOTABLE else BLUE for gap in gaps],
        hovertemplate="%{y}: %{x:+.2f}<extra></extra>",
    )
    for edge in (-NOTABLE, NOTABLE):
        figure.add_vline(edge, line=GUIDE)
    figure.update_yaxes(type="category", autorange="reversed", dtick=1)
    caption = f"Differences in the mean, over the two cohorts' pooled sd. The lines are at ±{NOTABLE}."
    return TitledChart("How the cohorts differ", figure.update_xaxes(showgrid=True), caption)


def add_calibration_curve(figure: go.Figure, agreement: Agreement, name: str, colour: str) -> None:
    """Draw the smooth mean outcome against the prediction, with its band, unless the subjects are too few for one."""
    curve = agreement.curve()
    if curve is None:
        return
    figure.add_trace(band(curve.predicted, curve.low, curve.high, colour, name))
    figure.add_scatter(
        x=curve.predicted, y=curve.observed, mode="lines", name=name, line={"color": colour, "width": 2.5}
    )


def decision_curve(report: Report, is_positive: np.ndarray, probabilities: dict[str, np.ndarray]) -> TitledChart:
    """Each method's net benefit at each threshold, beside that of acting on everyone and on nobody."""
    figure = new_figure("threshold probability for acting", "net benefit", height=360)
    highest = max(probabilities[report.model].max(), 2 * is_positive.mean(), 0.1)
    thresholds = _DECISION_THRESHOLDS[highest >= _DECISION_THRESHOLDS]  # beyond that, the model acts on nobody
    add_guide(figure, thresholds, net_benefit(is_positive, np.ones(len(is_positive)), thresholds), "Everyone")
    figure.add_scatter(x=thresholds[[0, -1]], y=[0, 0], mode="lines", name="Nobody", line={"color": GREY, "width": 1.5})
    for method, of_method in probabilities.items():
        if method == "mean":  # it acts on everyone or on nobody
            continue
        benefits = net_benefit(is_positive, of_method, thresholds)
        line = {"color": method_colour(method), "width": 2.5}
        figure.add_scatter(x=thresholds, y=benefits, mode="lines", name=method_label(method), line=line)
    most = max(is_positive.mean(), 0.01)  # what a perfect model would give
    figure.update_xaxes(tickformat=".0%")
    figure.update_yaxes(range=[-0.2 * most, 1.1 * most])
    caption = (
        "Net benefit counts the hits, less the false alarms weighted by the threshold's odds. A model is of use at "
        "the thresholds where it lies above acting on everyone and on nobody."
    )
    return TitledChart("Decision curve", figure, caption)


def describe_calibration(line: CalibrationLine) -> str:
    """The slope and the two intercepts, and what they show clearly."""
    if not line.slope.has_interval:
        return "The subjects are too few, or their predictions too alike, to give a calibration slope."
    sentences = [
        f"The calibration slope is {line.slope.describe()}, and the intercept {line.intercept.describe(label='')}. "
        f"With the slope held at 1, it is {line.in_the_large.describe(label='')}."
    ]
    if line.slope.is_clearly_below(1):
        sentences.append("The predictions are too extreme.")
    if line.slope.is_clearly_above(1):
        sentences.append("The predictions are too cautious.")
    if line.in_the_large.clearly_differs_from(0):
        sentences.append(f"On the whole they are too {'low' if line.in_the_large.value > 0 else 'high'}.")
    return " ".join(sentences)
