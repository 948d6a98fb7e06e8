"""Sweeps: what if there were fewer visits, a coarser mesh or a larger batch?"""

import streamlit as st

from core.jobs.sweeping import SweepJob
from core.studies.sweeps import shipped
from core.studies.sweeps.plan import describe_sweep
from core.support.text import for_markdown
from pages.widgets.shell import jobs, lessons, links
from pages.widgets.shell.display import csv_name
from pages.widgets.shell.messages import errors_shown
from pages.widgets.sweeps import runs
from pages.widgets.sweeps.form import sweep_form
from pages.widgets.sweeps.scoreboard import show_scoreboard
from pages.widgets.sweeps.view import show_results

with st.container(horizontal=True, wrap=False, vertical_alignment="center", gap="large"):
    st.title("Sweeps", width="content", anchor=False)
    with errors_shown():
        runs.show_start(sweep_form())

run = jobs.current(SweepJob)
for parameter, tab in (("precomputed", runs.TABS[0]), ("scoreboard", runs.TABS[-1])):
    if parameter in (links.incoming() or {}):
        st.session_state[runs.TAB_KEY] = tab
st.session_state.setdefault(runs.TAB_KEY, runs.TABS[run is not None])
precomputed, own, stored, scoreboard = st.tabs(runs.TABS, key=runs.TAB_KEY, on_change="rerun")
if precomputed.open:
    with precomputed:
        sweeps = shipped.load()
        top = st.container() if lessons.is_open() else None  # a lesson's card leaves little room for the chart
        choice, about = st.columns([1, 2], vertical_alignment="center")
        name = choice.selectbox(
            "Precomputed sweep",
            list(sweeps),
            label_visibility="collapsed",
            **links.linked("shipped", "precomputed"),
        )
        about.caption(
            f"**Precomputed** by `{shipped.COMMAND}`, on our reconstruction of the paper's cases: "
            f"{for_markdown(describe_sweep(sweeps[name].sweep))}."
        )
        show_results(sweeps[name], name, csv_name(f"sweep {name}"), in_link=True, chart_in=top)
if own.open:
    with own, errors_shown():
        runs.show_current(run)
if stored.open:
    with stored, errors_shown():
        runs.show_stored()
if scoreboard.open:
    with scoreboard:
        show_scoreboard()
