"""Inspect: what a trained IDAT attends to, what moves its predictions, and how it groups its subjects."""

import streamlit as st

from pages.widgets.inspect import attention, borrowing, clusters, importance, subject, twins
from pages.widgets.inspect.run_choice import choose_run
from pages.widgets.shell.memory import kept
from pages.widgets.shell.messages import errors_shown

SECTIONS = {
    "Attention": attention.show,
    "Borrowing": borrowing.show,
    "What matters": importance.show,
    "Clusters": clusters.show,
    "With and without": twins.show,
    "One subject": subject.show,
}

with st.container(horizontal=True, vertical_alignment="center", gap="large"):
    st.title("Inspect", width="content", anchor=False)
    section = st.segmented_control(
        "Section",
        list(SECTIONS),
        default="Attention",
        required=True,
        label_visibility="collapsed",
        **kept("inspect_section"),
    )

with errors_shown(st.empty()):
    opened = choose_run()
    if opened is not None:
        SECTIONS[section](opened)
