"""The charts of a run's result that depend on its kind of outcome, and the controls that go with them."""

import streamlit as st

from core.charts import classes, events, numeric
from core.charts.style import TitledChart
from core.evaluation.operating_point import OperatingPoint
from core.evaluation.report import Report
from core.support.text import for_markdown

from ..shell.display import show_chart
from ..shell.memory import kept

EXTERNAL_SUFFIX = ", external"
"""The end of the titles of an external validation's charts, since no two charts on a page may have one title."""
_THRESHOLD_OPTIONS = [percent / 100 for percent in range(1, 100)]


def show_outcome_charts(report: Report, run_id: str) -> None:
    """Draw the charts of this report's kind of outcome. Any controls keep their values for this run alone."""
    charts_of_kind = report.kind.pick(regression=_numeric_charts, classification=_class_charts, survival=_event_charts)
    show_in_pairs(charts_of_kind(report, run_id))


def show_external_charts(report: Report) -> None:
    """Draw the same charts for an external validation, at the model's own threshold."""
    charts_of_kind = report.kind.pick(
        regression=numeric.all_charts, classification=classes.all_charts, survival=events.all_charts
    )
    show_in_pairs(charts_of_kind(report), EXTERNAL_SUFFIX)


def show_in_pairs(charts: list[TitledChart], title_suffix: str = "") -> None:
    """Draw charts two to a row. One that is left over gets the whole width."""
    for first in range(0, len(charts), 2):
        row = charts[first : first + 2]
        for column, chart in zip(st.columns(len(row), gap="medium"), row, strict=True):
            with column:
                show_chart(chart.figure, chart.title + title_suffix, chart.caption)


def _numeric_charts(report: Report, run_id: str) -> list[TitledChart]:
    return numeric.all_charts(report)


def _event_charts(report: Report, run_id: str) -> list[TitledChart]:
    return events.all_charts(report)


def _class_charts(report: Report, run_id: str) -> list[TitledChart]:
    """The charts of classes. For two classes, this first draws a slider for the threshold, which they follow."""
    if len(report.classes) != 2:
        return classes.all_charts(report)
    threshold = _threshold_slider(report, run_id)
    _show_operating_point(classes.operating_point(report, threshold))
    if report.design.repeats > 1:
        st.caption("These count each subject once, in the first repeat. The table above pools all repeats.")
    return classes.all_charts(report, threshold)


def _threshold_slider(report: Report, run_id: str) -> float:
    """A slider over the whole percentages, and the tested fits' own threshold, at which it starts."""
    own_threshold = report.thresholds.get(report.model, 0.5)

    def label_of(threshold: float) -> str:
        if threshold == own_threshold:
            return f"{threshold:.3g} (the model's)"
        return f"{threshold:.3g}"

    positive_class = report.classes[report.positive]
    return st.select_slider(
        f"Call {for_markdown(positive_class)} from a probability of",
        options=sorted({own_threshold, *_THRESHOLD_OPTIONS}),
        value=own_threshold,
        format_func=label_of,
        help="This explores the test subjects, so a threshold picked here looks better than it is. "
        "The table above keeps each tested fit's own, of which the slider starts at the median. "
        "To change the model's, set Threshold under Advanced.",
        **kept(f"threshold_{run_id}"),
    )


def _show_operating_point(point: OperatingPoint) -> None:
    """Draw a tile for each measure of the predicted classes at one threshold, and a sentence that counts them."""
    tiles = {
        "Precision": "no calls" if point.precision is None else f"{point.precision:.0%}",
        "Recall": f"{point.recall:.0%}",
        "F1": f"{point.f1:.2f}",
        "Accuracy": f"{point.accuracy:.1%}",
        "Always the commoner class": f"{point.majority_rate:.1%}",
    }
    with st.container(horizontal=True):
        for label, value in tiles.items():
            st.metric(label, value, border=True)
    st.markdown(point.describe())
