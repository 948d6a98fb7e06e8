"""One training run on the page: its progress while it trains, and then its result and downloads."""

from functools import partial
from typing import Any

import streamlit as st

from core.charts import results
from core.cohort.cohort import Cohort
from core.cohort.descriptions import cautions_on_old_events
from core.evaluation.cross_validation import RIVAL_STAGE
from core.evaluation.external import ScoredFile
from core.evaluation.fits import describe_fit, describe_fits, notes_on_tuning
from core.evaluation.report import PRETRAINED, Report
from core.export.page import run_page
from core.export.paper import methods_paragraph
from core.export.script import data_file_name, needs_data_file, parquet_of, script_of
from core.export.tables import flow_of_run
from core.jobs.training import Run
from core.support.text import count, for_markdown

from ..shell.datasets import Dataset
from ..shell.display import download, download_model, download_table, show_chart, show_table
from ..shell.jobs import History, show_heading, show_unfinished
from ..shell.messages import show_doubts, show_notes
from .outcome_views import show_in_pairs, show_outcome_charts
from .scores_view import show_scores, show_subgroups


def show_run(run: Run, dataset: Dataset | None, scored: ScoredFile | None = None) -> None:
    """Draw a run in whatever state it is. If it was not trained on this ``dataset``, say so.

    Its report and its script take in ``scored``, an external validation of its model.
    """
    show_heading(run)
    if dataset is not None and dataset.stored != run.cohort_bytes():
        st.info("This run is of other data, or another task, than the current cohort.", icon=":material/history:")
    if run.has_result:
        _show_result(run, scored)
    else:
        _show_progress_or_failure(run)


# Before there is a result


def _show_progress_or_failure(run: Run) -> None:
    # Only a live run has its losses drawn. One that has failed may have lost its cohort.
    kind = run.cohort().outcome_kind if run.is_live else None

    def draw_losses(history: History) -> None:
        if kind is not None:
            show_chart(results.loss_curves(history, kind, run.request.model), "Loss so far")

    show_unfinished(
        run, partial(_progress_in_words, run), draw_losses, stop_keeps="the finished folds, or else the best model"
    )


def _progress_in_words(run: Run, progress: dict[str, Any]) -> str:
    phrases = [progress["stage"]] if progress.get("stage") else []
    is_training = bool(progress["history"]) and RIVAL_STAGE not in progress.get("stage", "")
    if is_training and run.request.model == PRETRAINED:
        phrases.append(f"Fine-tuning, epoch {len(progress['history'])}")  # the first entry is the pretrained network's
    elif is_training:
        phrases.append(f"Training, epoch {len(progress['history']) + 1}")
    return ". ".join(phrases) or "Fitting"


# The result


def _show_result(run: Run, scored: ScoredFile | None) -> None:
    report = run.report()
    cohort = run.cohort()
    show_doubts(cautions_on_old_events(cohort.recipe.task, cohort.outcome_kind))
    st.markdown(for_markdown(report.verdict()))
    for note in notes_on_tuning(report.facts, report.kind):
        st.info(for_markdown(note), icon=":material/tune:")
    if report.stopped:
        st.warning(_describe_early_stop(report))
    for warning in report.warnings:
        st.warning(for_markdown(warning), icon=":material/warning:")

    show_in_pairs([results.comparison(report), results.fitting(report)])
    st.info(for_markdown(describe_fits(report)), icon=":material/info:")
    _show_downloads(run, report, scored)
    show_scores(report)
    show_outcome_charts(report, run.id)
    show_subgroups(report, cohort, key=run.id)
    _show_for_a_paper(run, report, cohort, scored)
    show_notes([*report.other_notes, describe_fit(report)])


def _show_for_a_paper(run: Run, report: Report, cohort: Cohort, scored: ScoredFile | None) -> None:
    with st.expander("For a paper: the flow of subjects, and the methods"):
        show_table(flow_of_run(cohort, report, run.origin))
        st.code(methods_paragraph(run, report, cohort, scored), language=None, wrap_lines=True)


def _describe_early_stop(report: Report) -> str:
    facts = report.facts
    if report.model == "auto":
        return f"Stopped early. The weights come from {count(facts['folds'], 'fold')}."
    if report.model == PRETRAINED:
        finished_epochs = len(report.history) - 1  # the first entry is the pretrained network's
        return f"Fine-tuning was stopped early, after {count(finished_epochs, 'whole epoch')}."
    return f"Stopped in epoch {facts['epochs']}. This is the best model up to then, from epoch {facts['best_epoch']}."


def _show_downloads(run: Run, report: Report, scored: ScoredFile | None) -> None:
    is_final = report.final_subjects > 0
    with st.container(horizontal=True, vertical_alignment="center"):
        if run.has_held_out_predictions:
            download_table(
                "Download held-out predictions",
                run.held_out_predictions,
                run.file_name("csv", "held-out predictions"),
                help="Each method's, from fits that had not seen the subject. Every error here comes from them.",
            )
        download_table(
            "Download predictions",
            run.predictions,
            run.file_name("csv", "predictions"),
            help="The downloadable model's, for every subject. Do not judge it on those marked fitting.",
        )
        download_model(
            run.model_bytes,
            run.file_name("idat"),
            help=f"Fitted {'to everyone' if is_final else 'without its test subjects'}. It opens in this page's other "
            "tabs, and in idatlab predict and idatlab score.",
        )
        download(
            "Download a report",
            partial(run_page, run, scored),
            run.file_name("html"),
            help="One HTML file that opens offline, with any external validation. It shows some ids and values.",
        )
        script_help = "Python that repeats the whole analysis. Keep it beside your data file."
        download("Download a script", partial(script_of, run, scored), run.file_name("py"), script_help)
        if needs_data_file(run):
            download("Download its data", partial(parquet_of, run), data_file_name(run), "Keep it beside the script.")
        _show_data_in_the_model(report)


def _show_data_in_the_model(report: Report) -> None:
    """Say how many training subjects the model keeps, in order to compare new subjects with them."""
    if report.model == PRETRAINED and report.is_of_an_event:
        st.caption("The model file holds weights, summaries of the cohort, and the times of its events, without ids.")
        return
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
