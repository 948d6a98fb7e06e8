"""The Data page: choose a cohort, define the task, and look at it. The other pages use the cohort chosen here."""

import streamlit as st

from pages.widgets.data import sources
from pages.widgets.data.cohort_view import show_cohort
from pages.widgets.data.command_view import show_command
from pages.widgets.shell import datasets
from pages.widgets.shell.memory import kept
from pages.widgets.shell.messages import errors_shown

SOURCES = {"Simulate": sources.simulated, "Upload": sources.uploaded, "Real examples": sources.example}

with st.container(horizontal=True, vertical_alignment="center", gap="large"):
    st.title("Data", width="content", anchor=False)
    source = st.segmented_control(
        "Source", list(SOURCES), default="Simulate", required=True, label_visibility="collapsed", **kept("source")
    )

dataset = None
with errors_shown(st.empty()):  # above the form, which can fill the screen
    dataset = SOURCES[source]()

# The dataset is set even if it is None, so that Train never falls back on a cohort other than the one on this page.
datasets.set_current(dataset)
datasets.put_in_link(dataset)
if dataset is not None:
    show_cohort(dataset)
    show_command(dataset)
