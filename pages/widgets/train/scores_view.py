"""A report's tables of scores, overall and by subgroup. A run's result and an external validation both have them."""

import pandas as pd
import streamlit as st

from core.charts.validation import subgroup_charts
from core.cohort.cohort import Cohort
from core.evaluation.fits import describe_confidence
from core.evaluation.report import Report
from core.evaluation.scores import subgroup_scores
from core.evaluation.subgroups import VISITS, ways_to_divide
from core.export.tables import further_table, subgroup_table
from core.support.text import for_markdown

from ..shell.memory import kept
from .outcome_views import EXTERNAL_SUFFIX, show_in_pairs


def show_scores(report: Report) -> None:
    """Draw every method's metrics, and what their brackets mean."""
    for table in report.score_tables():
        st.dataframe(table, hide_index=True)
    paired = "A paired difference below zero favours that row's method."
    if report.is_of_an_event:
        paired = "A lower Brier score is better, and a higher AUC or concordance."
    st.caption(for_markdown(f"{describe_confidence(report)} {paired}"))


def show_subgroups(report: Report, cohort: Cohort, key: str, is_external: bool = False) -> None:
    """Draw the model's further metrics, and its results by a column that the user chooses. ``key`` names the report."""
    st.dataframe(_further_table(key, report), hide_index=True, width="content")
    by = st.selectbox(
        "External subgroups by" if is_external else "Subgroups by",
        ways_to_divide(cohort),
        format_func=lambda name: "number of visits" if name == VISITS else name,
        help="The number of visits, or any covariate or grouping. A number with many values is cut into thirds.",
        width=300,
        **kept("external_subgroups" if is_external else "subgroups"),
    )
    scores = _subgroup_scores(key, by, report, cohort)
    show_in_pairs(subgroup_charts(report, scores, by), EXTERNAL_SUFFIX if is_external else "")
    st.dataframe(subgroup_table(report, scores), hide_index=True)


# Streamlit does not hash an argument whose name starts with an underscore. ``key`` stands for those.


@st.cache_data(scope="session", max_entries=8, show_spinner=False)
def _further_table(key: str, _report: Report) -> pd.DataFrame:
    return further_table(_report)


@st.cache_data(scope="session", max_entries=8, show_spinner="Scoring the subgroups")
def _subgroup_scores(key: str, by: str, _report: Report, _cohort: Cohort) -> pd.DataFrame:
    return subgroup_scores(_report, _cohort, by)
