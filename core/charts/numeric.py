"""Charts of a training run whose outcome is a number. All of them show the test subjects."""

import math

import numpy as np
import plotly.graph_objects as go

from ..cohort.outcomes.numeric import LEVEL
from ..evaluation.report import Report
from ..support.text import for_plotly
from .style import GUIDE, TitledChart, add_guide, interval_rows, method_colour, new_figure

_MOST_DOTS = 2_000
_CROWDED = 500
"""The number of subjects at which dots become fainter, so that their density shows."""


def all_charts(report: Report) -> list[TitledChart]:
    """The charts of this module with their titles and captions, for the Train page and the downloaded report."""
    n_tested = len(report.test_ids)
    caption = f"A sample of the {n_tested:,} test subjects." if n_tested > _MOST_DOTS else "One dot a test subject."
    covered = report.coverage["All"]
    coverage_in_words = (
        f"The 90% intervals cover {covered.value:.0%} of the test outcomes (95% CI {covered.low:.0%} to "
        f"{covered.high:.0%}). They aim at 90% overall, not within every group."
    )
    return [
        TitledChart("Predicted against observed", predicted_against_observed(report), caption),
        TitledChart("Residuals", residuals(report), "Dots between the lines are inside their 90% interval."),
        TitledChart("Interval coverage", coverage(report), coverage_in_words),
    ]


def predicted_against_observed(report: Report) -> go.Figure:
    """A dot for each subject, around the diagonal on which a perfect prediction would lie."""
    test = report.held_out(report.model)
    observed = test.target.values
    predicted = test.outputs
    lowest = min(predicted.min(), observed.min())
    highest = max(predicted.max(), observed.max())

    figure = new_figure(f"observed {report.outcome_name}", "predicted")
    add_guide(figure, [lowest, highest], [lowest, highest], "Perfect prediction")
    _add_subjects(figure, report, observed, predicted)
    return figure.update_layout(showlegend=True)


def residuals(report: Report) -> go.Figure:
    """Each subject's residual against its prediction, between the two edges of the prediction interval."""
    test = report.held_out(report.model)
    predicted = test.outputs
    half_width = report.facts["half_width"]
    left = predicted.min()
    right = predicted.max()

    figure = new_figure(f"predicted {report.outcome_name}", "observed − predicted")
    # The two edges are one trace, with one entry in the legend. None breaks the line between them.
    edges_x = [left, right, None, left, right]
    edges_y = [half_width, half_width, None, -half_width, -half_width]
    add_guide(figure, edges_x, edges_y, "90% interval")
    _add_subjects(figure, report, predicted, test.target.values - predicted)
    figure.update_layout(showlegend=True)
    return figure.update_yaxes(zeroline=True)


def coverage(report: Report) -> go.Figure:
    """The share of outcomes inside their prediction interval, overall and by group, beside the share aimed at."""
    rows = [(group, estimate, method_colour(report.model)) for group, estimate in report.coverage.items()]
    figure = new_figure("share inside their interval, with 95% CI", "")
    interval_rows(figure, rows)
    figure.add_vline(LEVEL, line=GUIDE)
    return figure.update_xaxes(tickformat=".0%", showgrid=True)


def _add_subjects(figure: go.Figure, report: Report, x: np.ndarray, y: np.ndarray) -> None:
    """Draw a dot for each test subject, or for an evenly spaced sample if there are too many."""
    step = math.ceil(len(x) / _MOST_DOTS)
    opacity = 0.7 if len(x) < _CROWDED else 0.35
    figure.add_scatter(
        x=x[::step],
        y=y[::step],
        text=[for_plotly(subject_id) for subject_id in report.test_ids[::step]],
        mode="markers",
        marker={"color": method_colour(report.model), "size": 6, "opacity": opacity},
        hovertemplate="Subject %{text}: %{x}, %{y}<extra></extra>",
        showlegend=False,
    )
