"""The top of the Attention section, for the pretrained IDAT: the weight that the prediction puts on each visit."""

import streamlit as st

from core.charts import weights as charts
from core.charts.embeddings import edited
from core.explain.peaks import when_seen
from core.explain.pretrained import InspectedPretrained
from core.explain.visit_weights import VisitWeights, visit_weights
from core.jobs.opened_run import OpenedRun
from core.support.text import for_markdown

from ..shell.display import show_chart
from .controls import sample_note, score_control


def show(opened: OpenedRun, everyone: InspectedPretrained, position: int | None, variable: int) -> None:
    """Draw the weights of the subject at this position or, if that is None, of the cohort."""
    score = score_control(opened)
    inspected = everyone.only(opened.rows if position is None else position)
    cohort = inspected.cohort
    weights = _visit_weights(opened.key, position, variable, score.class_code, inspected)

    peak = when_seen(cohort, weights.times, weights.heaviest_window)
    variable_name = cohort.variables[variable]
    st.markdown(
        f"The {for_markdown(score.name)} is most sensitive to visits **{for_markdown(peak)}**. A visit's weight "
        f"is the change in the {for_markdown(score.name)}, up or down, for each unit of {for_markdown(variable_name)}."
    )
    left, right = st.columns([3, 2], gap="medium")
    if position is None:
        with left:
            caption = "Measured by raising the values a little, so it covers the whole model. Grey: not observed."
            show_chart(charts.visits_by_subject(weights, cohort, score.name), "The weight on each visit", caption)
        with right:
            caption = f"The band holds 80% of the subjects seen then.{sample_note(opened)}"
            show_chart(charts.visits_over_time(weights, cohort.time_name), "The mean weight", caption)
    else:
        with left:
            caption = "Measured by raising the values a little. Visits close in time share a bar, with their mean."
            show_chart(charts.visits_of_subject(weights, cohort.time_name), "The weight on each visit", caption)
        with right:
            show_chart(edited(cohort, None, variable), "Its visits")


@st.cache_resource(scope="session", max_entries=16, show_spinner="Raising each visit, and predicting again")
def _visit_weights(
    run_key: str, position: int | None, variable: int, class_code: int | None, _inspected: InspectedPretrained
) -> VisitWeights:
    return visit_weights(_inspected, variable, class_code)
