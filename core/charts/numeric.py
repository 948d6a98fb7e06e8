"""Charts of a report whose outcome is a number. All of them show subjects that the fit had not seen."""

import math

import numpy as np
import plotly.graph_objects as go

from ..cohort.outcomes import HeldOut
from ..cohort.outcomes.intervals import level_label
from ..evaluation.calibration_curve import Agreement
from ..evaluation.report import Report
from ..support.text import for_plotly, range_label
from .style import GREY, GUIDE, VERMILION, TitledChart, add_guide, interval_rows, method_colour, new_figure
from .validation import add_calibration_curve, describe_calibration

_MOST_DOTS = 2_000
_CROWDED = 500
"""The number of subjects at which dots become fainter, so that their density shows."""


def all_charts(report: Report) -> list[TitledChart]:
    """The charts of this module with their titles and captions, for the Train page and the downloaded report."""
    dots = (
        f"Dots are a sample of the {report.n_tested:,} subjects"
        if report.n_tested > _MOST_DOTS
        else "One dot a subject"
    )
    if report.design.repeats > 1:
        dots += ", from the first repeat"
    level = level_label(report.level)
    covered = report.coverage["All"]
    coverage_in_words = (
        f"The {level} intervals cover {covered.value:.0%} of the outcomes (95% CI {covered.low:.0%} to "
        f"{covered.high:.0%}). They are built to reach {level} overall, and only approach it within a group."
    )
    line = Agreement.of(report.held_out(report.model)).line()
    return [
        TitledChart("Calibration", calibration(report), f"{describe_calibration(line)} {dots}."),
        TitledChart("Residuals", residuals(report), f"Each subject has its own {level} interval."),
        TitledChart("Interval coverage", coverage(report), coverage_in_words),
        TitledChart("Interval widths", widths(report), _describe_widths(report)),
    ]


def calibration(report: Report) -> go.Figure:
    """Outcomes against predictions, with their smooth mean, which for calibrated predictions is the diagonal."""
    test = report.first_repeat(report.model)
    ends = [test.outputs.min(), test.outputs.max()]
    figure = new_figure(f"predicted {report.outcome_name}", "observed")
    _add_subjects(figure, test, test.target.values, GREY)
    add_guide(figure, ends, ends, "Calibrated")
    agreement = Agreement.of(report.held_out(report.model))
    add_calibration_curve(figure, agreement, "Smooth mean, with 95% CI", method_colour(report.model))
    return figure.update_layout(showlegend=True)


def residuals(report: Report) -> go.Figure:
    """Each subject's residual against its prediction, marked by whether the outcome is inside its interval."""
    test = report.first_repeat(report.model)
    is_covered = np.asarray(report.kind.covered(test))
    step = math.ceil(len(test) / _MOST_DOTS)  # the same for both, so that their shares stay as they are
    figure = new_figure(f"predicted {report.outcome_name}", "observed − predicted")
    for name, members, colour in (
        ("Inside its interval", test[is_covered], method_colour(report.model)),
        ("Outside", test[~is_covered], VERMILION),
    ):
        _add_subjects(figure, members, members.target.values - members.outputs, colour, name, step)
    figure.update_layout(showlegend=True)
    return figure.update_yaxes(zeroline=True)


def coverage(report: Report) -> go.Figure:
    """The share of outcomes inside their prediction interval, overall and by group, beside the share aimed at."""
    rows = [(group, estimate, method_colour(report.model)) for group, estimate in report.coverage.items()]
    figure = new_figure("share inside their interval, with 95% CI", "")
    interval_rows(figure, rows)
    figure.add_vline(report.level, line=GUIDE)
    return figure.update_xaxes(tickformat=".0%", showgrid=True)


def widths(report: Report) -> go.Figure:
    """The width of each subject's interval, against its prediction."""
    test = report.first_repeat(report.model)
    figure = new_figure(f"predicted {report.outcome_name}", f"width of the {level_label(report.level)} interval")
    _add_subjects(figure, test, _widths_of(test), method_colour(report.model))
    return figure.update_yaxes(rangemode="tozero")


def _widths_of(test: HeldOut) -> np.ndarray:
    return np.ptp(np.asarray(test.decisions), axis=1)


def _describe_widths(report: Report) -> str:
    narrow, wide = np.quantile(_widths_of(report.first_repeat(report.model)), [0.05, 0.95])
    if math.isclose(narrow, wide, rel_tol=0.01):
        return "This model's intervals have one width for everyone."
    return (
        f"Nine in ten have a width from {range_label(narrow, wide)}. A width follows the subject's visits, covariates "
        "and prediction, as far as those explain the size of the errors."
    )


def _add_subjects(
    figure: go.Figure, test: HeldOut, y: np.ndarray, colour: str, name: str | None = None, step: int | None = None
) -> None:
    """Draw y against each subject's prediction, or every ``step``-th. By default that keeps the dots few enough."""
    step = step or math.ceil(len(test) / _MOST_DOTS)
    opacity = 0.7 if len(test) < _CROWDED else 0.35
    figure.add_scatter(
        x=test.outputs[::step],
        y=y[::step],
        text=[for_plotly(subject_id) for subject_id in test.target.ids[::step]],
        mode="markers",
        name=name,
        marker={"color": colour, "size": 6, "opacity": opacity},
        hovertemplate="Subject %{text}: %{x}, %{y}<extra></extra>",
        showlegend=name is not None,
    )
