"""Sweeps: what if there were fewer visits, a coarser mesh or a larger batch?"""

import streamlit as st

from pages.widgets.shell import links
from pages.widgets.shell.messages import errors_shown
from pages.widgets.sweeps import presets
from pages.widgets.sweeps.form import sweep_form
from pages.widgets.sweeps.live import LiveSweep, show_live, show_run_button
from pages.widgets.sweeps.scoreboard import show_scoreboard
from pages.widgets.sweeps.stored import show_stored

SWEEP, STORED, SCOREBOARD = "Sweep", "Stored sweeps", "Scoreboard"
OPEN_TAB = "sweeps_tab"  # a key of the session's state

presets.read_link()
link = links.incoming()
if link is not None:
    st.session_state[OPEN_TAB] = SCOREBOARD if "scoreboard" in link else SWEEP

heading = st.container(horizontal=True, wrap=False, vertical_alignment="center", gap="medium")
heading.title("Sweeps", width="content", anchor=False)
sweep_tab, stored_tab, scoreboard_tab = st.tabs([SWEEP, STORED, SCOREBOARD], key=OPEN_TAB, on_change="rerun")

# The sidebar describes the first tab's chart, so beside any other it is hidden. It is still drawn, for the link's sake.
sidebar = st.sidebar.container(key="sweep_controls" if sweep_tab.open else "hidden_controls")
if not sweep_tab.open:
    st.sidebar.caption(f"The controls are on the tab *{SWEEP}*.")
above_controls = sidebar.container()

choices = None
with sweep_tab, errors_shown():
    choices = sweep_form(sidebar)
with above_controls:
    presets.preset_control(None if choices is None else choices.sweep)

if sweep_tab.open and choices is not None:
    with sweep_tab, errors_shown():
        live = LiveSweep(choices)
        show_live(live)
        with heading:
            show_run_button(live)
if stored_tab.open:
    with stored_tab, errors_shown():
        show_stored()
if scoreboard_tab.open:
    with scoreboard_tab:
        show_scoreboard()
