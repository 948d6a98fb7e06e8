"""A cohort's sentence and charts."""

import numpy as np
import streamlit as st

from core.charts import cohort as charts
from core.cohort.cohort import Cohort
from core.cohort.descriptions import describe_cohort
from core.cohort.download import simulation_frame
from core.simulation.sparsity import MECHANISMS
from core.support.text import for_markdown

from ..shell.datasets import Dataset
from ..shell.display import csv_name, download_table, show_chart
from ..shell.links import linked
from ..shell.memory import kept
from .curve_view import show_curves


def show_cohort(dataset: Dataset) -> None:
    whole = dataset.cohort
    trainable = bool(whole.has_outcome.any())
    cohort = whole[whole.has_outcome] if trainable else whole
    if whole.outcome is None:
        st.info("There is no outcome yet. To train a model, choose or define one under Outcome, above.")
    elif not trainable:
        st.warning("No subject has an outcome. Check the outcome's column, or its window and the unit of time.")
    st.markdown(for_markdown(describe_cohort(cohort)))

    variable = _show_trajectories(cohort)
    cells = iter([*st.columns(2, gap="medium"), *st.columns(2, gap="medium")])
    with next(cells):
        shown = min(len(cohort), charts.DESIGN_SUBJECTS)
        show_chart(charts.design(cohort), "Who was seen when", f"One row a subject, for {shown} of {len(cohort):,}.")
    if dataset.mechanism is not None:
        with next(cells):
            weights = charts.mechanism_weights(dataset.mechanism, cohort, dataset.span)
            show_chart(weights, "The mechanism's weights", MECHANISMS[dataset.mechanism].description)
    with next(cells):
        show_chart(charts.visit_counts(cohort), "Visits per subject")
    if trainable:
        with next(cells):
            show_chart(charts.outcome(cohort), "The outcome")
    show_curves(cohort, variable)
    download_table(
        "Download the cohort",
        lambda: simulation_frame(whole),
        csv_name(dataset.label),
        "As understood, one row a visit.",
    )


def _show_trajectories(cohort: Cohort) -> int:
    """Returns the variable that the user chose."""
    chart, controls = st.columns([5, 1], vertical_alignment="center")
    why = "The first in the cohort."
    subjects = controls.number_input("Subjects drawn", 1, 100, 4, help=why, **linked("drawn", "drawn"))
    variable = cohort.variables[0]
    if len(cohort.variables) > 1:
        variable = controls.selectbox("Variable", cohort.variables, help="The one to draw.", **kept("drawn_variable"))
    v = cohort.variables.index(variable)
    caption = "Dots are what was observed; lines are the true curves." if cohort.curves is not None else ""
    if np.isnan(cohort.values[:, v]).all():
        caption = f"{variable} was never measured in the input window."
    with chart:
        show_chart(charts.trajectories(cohort, v, subjects), "Trajectories", caption)
    return v
