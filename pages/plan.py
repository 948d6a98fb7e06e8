"""Plan a study from the Data page's cohort: when to see the subjects, and how many to recruit."""

import streamlit as st

from core.cohort.descriptions import describe_task
from core.support.text import for_markdown
from pages.widgets.plan import how_many, when
from pages.widgets.shell import datasets
from pages.widgets.shell.display import link
from pages.widgets.shell.links import linked
from pages.widgets.shell.messages import errors_shown, show_doubts

QUESTIONS = {"When": when.show, "How many": how_many.show}

with st.container(horizontal=True, vertical_alignment="center", gap="large"):
    st.title("Plan", width="content", anchor=False)
    question = st.segmented_control(
        "Question",
        list(QUESTIONS),
        default="When",
        required=True,
        label_visibility="collapsed",
        **linked("plan_question", "question"),
    )

dataset = datasets.current()
datasets.put_in_link(dataset)
with st.sidebar:
    if dataset is not None:
        st.caption(f"The current cohort is the pilot. Its task: {for_markdown(describe_task(dataset.cohort))}.")
    link("data", "Choose a pilot on the Data page", ":material/table_chart:")

if dataset is None or not dataset.cohort.has_outcome.any():
    st.info("A plan needs a pilot cohort with an outcome. Upload or simulate one on the Data page.")
else:
    show_doubts(dataset.cohort.notes)
    with errors_shown():
        QUESTIONS[question](dataset)
