"""The tab that scores a fitted model on a second cohort with outcomes, and shows how the two cohorts differ."""

from functools import partial

import streamlit as st

from core.charts import validation as charts
from core.evaluation.cohort_differences import describe_differences, difference_table
from core.evaluation.external import External, ScoredFile, read_external
from core.export.page import external_page, run_page
from core.export.tables import flow_table
from core.jobs.training import Run
from core.methods.loading import load_cohort_model
from core.support.errors import Doubt
from core.support.text import for_file_name, for_markdown

from ..data.file_reader import Opened, Reader
from ..shell.display import download, download_table, show_chart, show_table
from ..shell.messages import show_doubts, show_notes
from ..shell.uploads import kept_upload
from .model_choice import choose_model
from .outcome_views import show_external_charts
from .scores_view import show_scores, show_subgroups

_NO_FILE = (
    "Upload a second cohort whose outcomes are known, such as another centre's or a later period's. The model is "
    "scored on it as it is, without refitting."
)


def validate_externally(run: Run | None) -> ScoredFile | None:
    """Draw the tab. Return its result if that is of the run's model, so that the run's report can hold it too."""
    model_column, file_column = st.columns(2, gap="medium")
    with file_column:
        help_text = "Laid out like the training file, in its units, and with outcomes."
        upload = kept_upload("External cohort", name="external_cohort", help=help_text)
    with model_column:
        model = choose_model(run, "scored", "Score", "Model to score", "Level of its intervals, %")
    if model is None:
        return None
    if upload is None:
        file_column.caption(_NO_FILE)
        return None

    reader = Reader("external", upload)
    with reader.asking():
        with file_column:
            opened = reader.open()
        scored = _score(model.file, model.level, opened.key, opened.file_names, opened)
    own_run = run if model.is_of_the_run else None
    show_doubts(scored.notes, reader.answer)
    _show(scored, own_run, key=repr((hash(model.file), model.level, opened.key)))
    show_notes([note for note in scored.notes if not isinstance(note, Doubt)])
    return scored if own_run else None


def _show(scored: ScoredFile, run: Run | None, key: str) -> None:
    external = scored.external
    report = external.report
    for warning in report.warnings:
        st.warning(for_markdown(warning), icon=":material/warning:")
    st.markdown(for_markdown(external.verdict()))
    _show_downloads(scored, run)
    show_scores(report)

    st.markdown(for_markdown(describe_differences(external.differences)))
    if external.differences:
        chart = charts.cohort_differences(external.differences)
        show_chart(chart.figure, chart.title, chart.caption)
        st.dataframe(difference_table(external.differences), hide_index=True)
    show_external_charts(report)
    show_subgroups(report, external.cohort, key, is_external=True)
    show_table(flow_table(scored.origin.counts))


def _show_downloads(scored: ScoredFile, run: Run | None) -> None:
    stem = for_file_name(f"external {scored.origin.file.rsplit('.', 1)[0]}")
    with st.container(horizontal=True):
        if run is None:
            download("Download this validation's report", partial(external_page, scored), f"{stem}.html", None)
        else:
            help_text = "The run's own report, with this external validation in it."
            download("Download the full report", partial(run_page, run, scored), run.file_name("html"), help_text)
        download_table("Download external scores", scored.external.scores, f"{stem}-scores.csv")
        download_table("Download external predictions", scored.external.predictions, f"{stem}-predictions.csv")


@st.cache_resource(scope="session", max_entries=2, show_spinner="Scoring the model")
def _score(model_file: bytes, level: float, key: str, file_names: list[str], _opened: Opened) -> ScoredFile:
    """``key`` and ``file_names`` stand for the last argument, which the cache does not hash."""
    model = load_cohort_model(model_file, "cpu")
    read = read_external(model, _opened.upload.data, _opened.reading)
    return ScoredFile(External.of(model, read.cohort, level), _opened.origin(read.keywords, read.counts))
