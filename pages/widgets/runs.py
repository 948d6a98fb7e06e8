"""Starting runs, the visitor's current run, and the list of stored ones."""

from datetime import datetime

import pandas as pd
import streamlit as st

from core.errors import IDATLabError
from core.experiments.report import Request, figure, method_label
from core.jobs.runner import Runner
from core.jobs.store import Run, RunStore
from core.text import for_markdown

from .datasets import Dataset
from .memory import recall, remember
from .messages import errors_shown

TABS = ["Result", "Predict a new file", "Stored runs"]
TAB_KEY = "train_tab"


@st.cache_resource(show_spinner=False, on_release=Runner.close)
def runner() -> Runner:
    return Runner(RunStore())


def current() -> Run | None:
    """The run last started or opened here, or else one that is still training."""
    store = runner().store
    run = store.get(recall("run")) or next((run for run in store.runs() if run.is_live), None)
    if run is not None:
        remember("run", run.id)
    return run


def start(dataset: Dataset, request: Request) -> None:
    with st.spinner("Checking the data and settings"):
        run, is_new = runner().submit(dataset.cohort, request, f"{method_label(request.model)} on {dataset.label}")
    if not is_new and not run.is_live:
        st.toast("This run was already stored, and has been reopened.")
    _open(run)


def show_stored_runs() -> None:
    store = runner().store
    runs = {run.id: run for run in store.runs()}
    if not runs:
        st.info("Every run is stored, and can be reopened here.")
        return
    st.dataframe(pd.DataFrame(map(_row, runs.values())), hide_index=True)
    labels = {run_id: f"{number}. {run.name}" for number, (run_id, run) in enumerate(runs.items(), 1)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = runs[st.selectbox("Run", list(runs), format_func=lambda run_id: labels[run_id])]
        st.button("Open", on_click=_open, args=(run,))
        with st.popover("Rename"), errors_shown():
            name = st.text_input("New name", run.name, key=f"name_{run.id}")
            if st.button("Save the name"):
                run.rename(name)
                st.rerun()
        with st.popover("Delete", key=f"delete_{run.id}"), errors_shown():
            st.markdown(f"Delete **{for_markdown(run.name)}**, with its model and its copy of the data?")
            if st.button("Delete for good", type="primary"):
                run.delete()
                st.rerun()
    st.caption(f"Runs are kept in {for_markdown(str(store.folder))}, each with a copy of its cohort.")


def _open(run: Run) -> None:
    remember("run", run.id)
    st.session_state[TAB_KEY] = TABS[0]


def _row(run: Run) -> dict[str, str]:
    state, error, settings = run.state, "", ""
    try:
        settings = run.request.describe()
        if state in ("finished", "stopped"):
            report = run.report()
            error = f"{report.metric} {figure(report.scores[report.model][report.metric]['value'])}"
    except IDATLabError:
        state = "failed"
    started = f"{datetime.fromtimestamp(run.created):%Y-%m-%d %H:%M}" if run.created else ""
    return {"Run": run.name, "Test error": error, "State": state, "Started": started, "Settings": settings}
