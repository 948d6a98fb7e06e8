"""The result of a run whose outcome is classes."""

import streamlit as st

from core.charts import classes as charts
from core.evaluation.operating_point import Operating
from core.evaluation.report import Report
from core.support.text import for_markdown

from ..shell.display import show_chart
from ..shell.memory import kept


def show_classes(report: Report, key: str) -> None:
    threshold = point = None
    which = "Each class against the rest."
    if len(report.classes) == 2:
        which = f"The positive class is {report.classes[report.positive]}."
        threshold, point = _explore_threshold(report, key)
    cells = iter([*st.columns(2, gap="medium"), *st.columns(2, gap="medium")])
    with next(cells):
        show_chart(charts.precision_recall(report, point), "Precision and recall", which)
    with next(cells):
        rule = "its most probable class" if threshold is None else "its class by the threshold above"
        show_chart(charts.confusion(report, threshold), "Confusion matrix", f"Each test subject gets {rule}.")
    with next(cells):
        show_chart(charts.roc(report), "ROC", which)
    with next(cells):
        show_chart(charts.calibration(report), "Calibration", report.describe_calibration())


def _explore_threshold(report: Report, key: str) -> tuple[float, Operating]:
    own = report.thresholds.get(report.model, 0.5)
    threshold = st.select_slider(
        f"Call {for_markdown(report.classes[report.positive])} from a probability of",
        sorted({own, *(percent / 100 for percent in range(1, 100))}),
        own,
        lambda value: f"{value:.3g}" + " (the model's)" * (value == own),
        help="This explores the test subjects, so a threshold picked here looks better than it is. "
        "The table above and the downloads keep the model's own. To change that, set Threshold under Advanced.",
        **kept(f"threshold_{key}"),
    )
    point = Operating.at(*report.against_the_rest(report.model, report.positive), threshold)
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
    return threshold, point
