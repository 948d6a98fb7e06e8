"""Sweeps: what if there were fewer visits, a coarser mesh or a larger batch?"""

import streamlit as st

from core.jobs.sweeping import SweepJob
from pages.widgets.shell import jobs
from pages.widgets.shell.messages import errors_shown
from pages.widgets.sweeps import tabs
from pages.widgets.sweeps.form import sweep_form
from pages.widgets.sweeps.scoreboard import show_scoreboard

heading = st.container(horizontal=True, wrap=False, vertical_alignment="center", gap="large")
under_heading = st.container()
with heading:
    st.title("Sweeps", width="content", anchor=False)
    with errors_shown():
        choices = sweep_form()
        tabs.show_start_button(choices)
        with under_heading:
            tabs.show_reach(choices)

run = jobs.current(SweepJob)
precomputed_tab, own_tab, stored_tab, scoreboard_tab = tabs.draw_tabs(has_run=run is not None)
if precomputed_tab.open:
    with precomputed_tab:
        tabs.show_precomputed()
if own_tab.open:
    with own_tab, errors_shown():
        tabs.show_current(run)
if stored_tab.open:
    with stored_tab, errors_shown():
        tabs.show_stored()
if scoreboard_tab.open:
    with scoreboard_tab:
        show_scoreboard()
