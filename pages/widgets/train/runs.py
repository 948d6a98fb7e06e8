"""The Train page's runs."""

from dataclasses import asdict

import streamlit as st

from core.evaluation.report import Request
from core.jobs.job import Order
from core.jobs.training import Run
from core.methods.registry import method_label
from core.support.text import figure

from ..shell import datasets, jobs
from ..shell.controls import best_device
from ..shell.datasets import Dataset
from ..shell.stored_runs import show_stored

TABS = ["Result", "Predict a new file", "Stored runs"]
TAB_KEY = "train_tab"


def order(dataset: Dataset, request: Request) -> Order[Run]:
    simulation = None if dataset.simulation is None else asdict(dataset.simulation)
    return Run.order(dataset.cohort, request, f"{method_label(request.model)} on {dataset.label}", simulation)


def start(dataset: Dataset, request: Request) -> None:
    with st.spinner("Checking the data and settings"):
        _open(jobs.start(order(dataset, request)))


def start_with_defaults() -> None:
    """The run that the Train page's controls start with."""
    dataset = datasets.current()
    if dataset is None or not dataset.cohort.has_outcome.any():
        dataset = datasets.default_dataset()
    start(dataset, Request(settings={"preset": "default", "device": best_device()}))


def show_stored_runs() -> None:
    show_stored(Run, _test_error, _open)


def _open(run: Run) -> None:
    jobs.make_current(run)
    st.session_state[TAB_KEY] = TABS[0]


def _test_error(run: Run) -> str:
    report = run.report()
    return f"{report.kind.headline_metric} {figure(report.headline(report.model).value)}"
