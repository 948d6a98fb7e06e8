"""Sweeps: what if there were fewer visits, a coarser mesh or a larger batch?"""

import streamlit as st

from core.jobs.sweeping import SweepJob
from pages.widgets.shell import jobs
from pages.widgets.shell.messages import errors_shown
from pages.widgets.sweeps import tabs
from pages.widgets.sweeps.form import sweep_form
from pages.widgets.sweeps.scoreboard import show_scoreboard

with st.container(horizontal=True, wrap=False, vertical_alignment="center", gap="large"):
    st.title("Sweeps", width="content", anchor=False)
    with errors_shown():
        tabs.show_start_button(sweep_form())

run = jobs.current(SweepJob)
precomputed, own, stored, scoreboard = tabs.draw_tabs(has_run=run is not None)
if precomputed.open:
    with precomputed:
        tabs.show_precomputed()
if own.open:
    with own, errors_shown():
        tabs.show_current(run)
if stored.open:
    with stored, errors_shown():
        tabs.show_stored()
if scoreboard.open:
    with scoreboard:
        show_scoreboard()
