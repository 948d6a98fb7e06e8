"""Inspect: what a trained IDAT attends to, what moves its predictions, and how it groups its subjects."""

import streamlit as st

from pages.widgets.inspect import attention, choices, clusters, importance, subject, twins
from pages.widgets.shell.memory import kept
from pages.widgets.shell.messages import errors_shown

SECTIONS = ["Attention", "Borrowing", "What matters", "Clusters", "With and without", "One subject"]

with st.container(horizontal=True, vertical_alignment="center", gap="large"):
    st.title("Inspect", width="content", anchor=False)
    section = st.segmented_control(
        "Section", SECTIONS, default="Attention", required=True, label_visibility="collapsed", **kept("inspect_section")
    )

shows = (attention.show_over_time, attention.show_borrowing, importance.show, clusters.show, twins.show, subject.show)
with errors_shown(st.empty()):
    if (opened := choices.choose_run()) is not None:
        shows[SECTIONS.index(section)](opened)
