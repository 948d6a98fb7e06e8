"""One run: live while it trains, then its result."""

from functools import partial
from typing import Any

import streamlit as st

from core.charts import results as charts
from core.cohort.outcomes import Classes, Numeric
from core.evaluation.report import Report
from core.export.page import run_page
from core.export.script import data_file, run_data, run_script
from core.jobs.training import Run
from core.methods.registry import METHODS
from core.support.text import count, for_markdown

from ..shell.datasets import Dataset
from ..shell.display import download, download_model, download_table, show_chart
from ..shell.jobs import History, show_heading, show_unfinished
from ..shell.messages import show_notes
from .class_view import show_classes


def show_run(run: Run, dataset: Dataset | None) -> None:
    show_heading(run)
    if dataset is not None and dataset.stored != run.cohort_bytes():
        st.info(
            "This run is of other data, or another task, than the one named beside Train.", icon=":material/history:"
        )
    if run.has_result:
        _show_result(run, run.report())
        return
    kind = run.cohort().outcome_kind if run.is_live else Numeric()

    def draw(history: History) -> None:
        show_chart(charts.loss_curves(history, kind), "Loss so far")

    def status(progress: dict[str, Any]) -> str:
        return progress.get("stage") or f"Training, epoch {len(progress['history']) + 1}"

    show_unfinished(run, status, draw, "the best model")


def _show_result(run: Run, report: Report) -> None:
    facts = report.facts
    st.markdown(for_markdown(report.verdict()))
    if report.stopped and report.model == "auto":
        st.warning(f"Stopped early. The weights come from {count(facts['folds'], 'fold')}.")
    elif report.stopped:
        st.warning(
            f"Stopped in epoch {facts['epochs']}. This is the best model up to then, from epoch {facts['best_epoch']}."
        )
    warnings = facts.get("warnings", [])
    for warning in warnings:
        st.warning(for_markdown(warning), icon=":material/warning:")

    left, right = st.columns(2, gap="medium")
    with left:
        rivals = " ".join(f"{METHODS[m].label}: {METHODS[m].description}" for m in report.differences if m != "bayes")
        rivals *= len(report.differences) <= 6
        show_chart(charts.comparison(report), "Test error", rivals)
    with right:
        _show_fitting(report)
    _show_downloads(run, report)
    st.dataframe(report.score_table(), hide_index=True)
    st.caption(
        "Brackets hold 95% confidence intervals over the test subjects, for this one split and seed. "
        "A paired difference below zero favours that row's method."
    )
    if isinstance(report.kind, Classes):
        show_classes(report, run.id)
    else:
        _show_regression(report)
    show_notes([*(note for note in report.notes if note not in warnings), report.describe_fit()])


def _show_fitting(report: Report) -> None:
    caption = "Training loss is measured with some inputs hidden, so it can lie above validation loss."
    caption += " It also sees more of the rare class." * (report.model in report.thresholds)
    if report.facts.get("settings", {}).get("linear_path"):
        caption += " IDAT starts from a regression on curve scores, so a flat curve means that attention adds little."
    if report.model == "auto":
        caption = "Similar methods share their weight, so a small one does not mean that a method predicts badly."
    title, figure = charts.fitting(report)
    show_chart(figure, title, caption)


def _show_downloads(run: Run, report: Report) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        why = "Every subject, marked as test, fitting or without an outcome. Judge accuracy on the test rows only."
        download_table("Download predictions", run.predictions, run.file_name("csv", "predictions"), why)
        why = "Fitted without the test subjects. It opens under Predict a new file, and in idatlab predict."
        download_model(run.model_bytes, run.file_name("idat"), why)
        why = "One HTML file that opens offline. It shows some subjects' ids and values."
        download("Download a report", partial(run_page, run), run.file_name("html"), why)
        download("Download a script", partial(run_script, run), run.file_name("py"), "Python that repeats this run.")
        if run.simulation is None:
            download("Download its data", partial(run_data, run), data_file(run), "Keep it beside the script.")
        if held := report.facts["reference_subjects"]:
            subjects = "up to " * (report.model == "auto") + count(held, "training subject")
            st.caption(f"The model file holds data of {subjects}, without ids. Share it as you would the data.")


def _show_regression(report: Report) -> None:
    tested = len(report.test_ids)
    drawn = f"A sample of the {tested:,} test subjects." if tested > charts.MOST_POINTS else "One dot a test subject."
    left, right = st.columns(2, gap="medium")
    with left:
        show_chart(charts.predicted_against_observed(report), "Predicted against observed", drawn)
    with right:
        show_chart(charts.residuals(report), "Residuals", "Dots between the lines are inside their 90% interval.")
    covered = report.coverage["All"]
    show_chart(
        charts.coverage(report),
        "Interval coverage",
        f"The 90% intervals cover {covered.value:.0%} of the test outcomes (95% CI {covered.low:.0%} to "
        f"{covered.high:.0%}). They aim at 90% overall, not within every group.",
    )
