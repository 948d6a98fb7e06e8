"""The lower part of the Data page: a sentence on the cohort, its charts, how it was read, and its download."""

import numpy as np
import streamlit as st

from core.charts import cohort as charts
from core.charts.style import TitledChart
from core.cohort.cohort import Cohort
from core.cohort.descriptions import describe_cohort, describe_task
from core.cohort.download import simulation_frame
from core.cohort.outcomes import TimeToEvent
from core.simulation.sparsity import MECHANISMS
from core.support.errors import Doubt
from core.support.text import count, for_markdown

from ..shell.datasets import Dataset
from ..shell.display import csv_name, download_table, show_chart
from ..shell.links import linked
from ..shell.memory import kept
from ..shell.messages import show_notes
from .curve_view import show_curves
from .subject_view import show_subject_curves


def show_cohort(dataset: Dataset) -> None:
    """Draw the subjects that a model would be trained on: those with an outcome, or all if none has one."""
    everyone = dataset.cohort
    shown = everyone[everyone.has_outcome] if everyone.has_outcome.any() else everyone
    if everyone.outcome is None:
        st.info("There is no outcome yet. To train a model, choose or define one under Columns and task, above.")
    elif not everyone.has_outcome.any():
        st.warning("No subject has an outcome. Check the outcome's column, or its window and the unit of time.")
    sentence = for_markdown(describe_cohort(shown))
    if dataset.origin is not None and everyone.has_outcome.any():
        sentence = f"**The task:** {for_markdown(describe_task(everyone))}.  \n{sentence}"
    st.markdown(sentence)

    if isinstance(shown.outcome_kind, TimeToEvent):
        caption = (
            "The risk after the landmark, with its 95% band. Censored subjects count for as long as they were followed."
        )
        show_chart(charts.outcome(shown), "Kaplan–Meier", caption)
    chart_column, controls_column = st.columns([5, 1], vertical_alignment="center")
    with controls_column:
        n_drawn = _subjects_control()
        variable = _variable_control(shown)
    with chart_column:
        _show_trajectories(shown, variable, n_drawn)
    _show_how_it_was_read(dataset)
    _show_grid(_summary_charts(shown, dataset))
    show_subject_curves(dataset, variable)
    show_curves(shown, variable)
    download_table(
        "Download the cohort",
        lambda: simulation_frame(everyone),
        csv_name(dataset.label),
        help="As understood, one row a visit.",
    )


def _show_how_it_was_read(dataset: Dataset) -> None:
    """For a file, draw how many subjects each step of the task has kept, and the notes that are not doubts."""
    if dataset.origin is None:
        return
    with st.container(horizontal=True):
        for step in dataset.origin.counts:
            st.metric(for_markdown(step.description), count(step.subjects, "subject"), width="content", border=True)
    show_notes([note for note in dataset.cohort.notes if not isinstance(note, Doubt)])


def _subjects_control() -> int:
    return st.number_input(
        "Subjects drawn",
        min_value=1,
        max_value=100,
        value=4,
        help="The first in the cohort.",
        **linked("drawn", parameter="drawn"),
    )


def _variable_control(cohort: Cohort) -> int:
    """The position of the variable to draw. There is a choice only if the cohort has several."""
    if len(cohort.variables) == 1:
        return 0
    name = st.selectbox("Variable", cohort.variables, help="The one to draw.", **kept("drawn_variable"))
    return cohort.variables.index(name)


def _show_trajectories(cohort: Cohort, variable: int, n_drawn: int) -> None:
    if np.isnan(cohort.values[:, variable]).all():
        caption = f"{cohort.variables[variable]} was never measured in the input window."
    elif cohort.curves is not None:
        caption = "Dots are what was observed; lines are the true curves."
    else:
        caption = ""
    show_chart(charts.trajectories(cohort, variable, n_drawn), "Trajectories", caption)


def _summary_charts(cohort: Cohort, dataset: Dataset) -> list[TitledChart]:
    """Two to four charts of the visits and the outcome of this part of the dataset."""
    n_rows = min(len(cohort), charts.DESIGN_SUBJECTS)
    caption = f"One row a subject, for {n_rows} of {len(cohort):,}."
    summaries = [TitledChart("Who was seen when", charts.design(cohort), caption)]
    if dataset.mechanism is not None:
        weights = charts.mechanism_weights(dataset.mechanism, cohort, dataset.span)
        summaries.append(TitledChart("The mechanism's weights", weights, MECHANISMS[dataset.mechanism].description))
    summaries.append(TitledChart("Visits per subject", charts.visit_counts(cohort)))
    if cohort.has_outcome.any() and not isinstance(cohort.outcome_kind, TimeToEvent):
        summaries.append(TitledChart("The outcome", charts.outcome(cohort)))
    return summaries


def _show_grid(summaries: list[TitledChart]) -> None:
    """Draw up to four charts in a grid of two by two."""
    places = [*st.columns(2, gap="medium"), *st.columns(2, gap="medium")]
    for place, chart in zip(places, summaries, strict=False):
        with place:
            show_chart(chart.figure, chart.title, chart.caption)
