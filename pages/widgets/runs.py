"""The Train page's runs."""

import streamlit as st

from core.experiments.report import Request, figure, method_label
from core.jobs.job import Order
from core.jobs.training import Run

from . import jobs
from .datasets import Dataset

TABS = ["Result", "Predict a new file", "Stored runs"]
TAB_KEY = "train_tab"


def order(dataset: Dataset, request: Request) -> Order[Run]:
    return Run.order(dataset.cohort, request, f"{method_label(request.model)} on {dataset.label}")


def start(dataset: Dataset, request: Request) -> None:
    with st.spinner("Checking the data and settings"):
        _open(jobs.start(order(dataset, request)))


def show_stored_runs() -> None:
    jobs.show_stored(Run, _test_error, _open)


def _open(run: Run) -> None:
    jobs.make_current(run)
    st.session_state[TAB_KEY] = TABS[0]


def _test_error(run: Run) -> str:
    report = run.report()
    return f"{report.metric} {figure(report.scores[report.model][report.metric]['value'])}"
