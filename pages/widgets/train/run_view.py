"""One training run on the page: its progress while it trains, and then its result and downloads."""

from functools import partial
from typing import Any

import streamlit as st

from core.charts import results
from core.evaluation.report import PRETRAINED, Report, notes_on_tuning
from core.export.page import run_page
from core.export.script import data_file_name, parquet_of, script_of
from core.jobs.training import Run
from core.support.text import count, for_markdown

from ..shell.datasets import Dataset
from ..shell.display import download, download_model, download_table, show_chart
from ..shell.jobs import History, show_heading, show_unfinished
from ..shell.messages import show_notes
from .outcome_views import show_in_pairs, show_outcome_charts


def show_run(run: Run, dataset: Dataset | None) -> None:
    """Draw a run in whatever state it is. If it was not trained on this ``dataset``, say so."""
    show_heading(run)
    if dataset is not None and dataset.stored != run.cohort_bytes():
        st.info(
            "This run is of other data, or another task, than the one named beside Train.", icon=":material/history:"
        )
    if run.has_result:
        _show_result(run)
    else:
        _show_progress_or_failure(run)


# Before there is a result


def _show_progress_or_failure(run: Run) -> None:
    # Only a live run has its losses drawn. One that has failed may have lost its cohort.
    kind = run.cohort().outcome_kind if run.is_live else None

    def draw_losses(history: History) -> None:
        if kind is not None:
            show_chart(results.loss_curves(history, kind), "Loss so far")

    show_unfinished(run, partial(_progress_in_words, run), draw_losses, stop_keeps="the best model")


def _progress_in_words(run: Run, progress: dict[str, Any]) -> str:
    if progress.get("stage"):
        return progress["stage"]
    if run.request.model == PRETRAINED:
        return f"Fine-tuning, step {progress['step']} of {progress['steps']}"
    finished_epochs = len(progress["history"])
    return f"Training, epoch {finished_epochs + 1}"


# The result


def _show_result(run: Run) -> None:
    report = run.report()
    st.markdown(for_markdown(report.verdict()))
    for note in notes_on_tuning(report.facts, report.kind):
        st.info(for_markdown(note), icon=":material/tune:")
    if report.stopped:
        st.warning(_describe_early_stop(report))
    warnings = report.facts.get("warnings", [])
    for warning in warnings:
        st.warning(for_markdown(warning), icon=":material/warning:")

    show_in_pairs([results.comparison(report), results.fitting(report)])
    _show_downloads(run, report)
    st.dataframe(report.score_table(), hide_index=True)
    st.caption(
        "Brackets hold 95% confidence intervals over the test subjects, for this one split and seed. "
        "A paired difference below zero favours that row's method."
    )
    show_outcome_charts(report, run.id)
    other_notes = [note for note in report.notes if note not in warnings]
    show_notes([*other_notes, report.describe_fit()])


def _describe_early_stop(report: Report) -> str:
    facts = report.facts
    if report.model == "auto":
        return f"Stopped early. The weights come from {count(facts['folds'], 'fold')}."
    if report.model == PRETRAINED:
        finished_epochs = len(report.history) - 1  # the first entry is the pretrained network's
        return f"Fine-tuning was stopped early, after {count(finished_epochs, 'whole epoch')}."
    return f"Stopped in epoch {facts['epochs']}. This is the best model up to then, from epoch {facts['best_epoch']}."


def _show_downloads(run: Run, report: Report) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        download_table(
            "Download predictions",
            run.predictions,
            run.file_name("csv", "predictions"),
            help="Every subject, marked as test, fitting or without an outcome. Judge accuracy on the test rows only.",
        )
        download_model(
            run.model_bytes,
            run.file_name("idat"),
            help="Fitted without the test subjects. It opens under Predict a new file, and in idatlab predict.",
        )
        download(
            "Download a report",
            partial(run_page, run),
            run.file_name("html"),
            help="One HTML file that opens offline. It shows some subjects' ids and values.",
        )
        download("Download a script", partial(script_of, run), run.file_name("py"), "Python that repeats this run.")
        if run.simulation is None:
            download("Download its data", partial(parquet_of, run), data_file_name(run), "Keep it beside the script.")
        _show_data_in_the_model(report)


def _show_data_in_the_model(report: Report) -> None:
    """Say how many training subjects the model keeps, in order to compare new subjects with them."""
    if report.model == PRETRAINED:
        st.caption("The model file holds no training subject's data, only weights and summaries of the cohort.")
        return
    n_kept = report.facts["reference_subjects"]
    if not n_kept:
        return
    subjects = count(n_kept, "training subject")
    if report.model == "auto":
        subjects = f"up to {subjects}"
    st.caption(f"The model file holds data of {subjects}, without ids. Share it as you would the data.")
