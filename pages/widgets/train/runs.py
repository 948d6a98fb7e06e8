"""Starting and reopening training runs, for the Train page and for the buttons on other pages that train."""

from dataclasses import asdict

import streamlit as st

from core.evaluation.report import Request
from core.jobs.job import Order
from core.jobs.training import Run
from core.methods.registry import method_label
from core.support.text import rounded

from ..shell import datasets, jobs
from ..shell.controls import best_device
from ..shell.datasets import Dataset
from ..shell.stored_runs import show_stored

_RESULT_TAB = "Result"
TABS = [_RESULT_TAB, "Predict a new file", "Stored runs"]
TAB_KEY = "train_tab"
"""The key of the session's state that holds the Train page's open tab."""


def order(dataset: Dataset, request: Request) -> Order[Run]:
    """The order for a run on this dataset, with a name such as "IDAT on cohort.csv"."""
    name = f"{method_label(request.model)} on {dataset.label}"
    simulation = None if dataset.simulation is None else asdict(dataset.simulation)
    return Run.order(dataset.cohort, request, name, simulation)


def start(dataset: Dataset, request: Request) -> None:
    """Start a run, or reopen it if it is stored already, and switch to the Result tab."""
    with st.spinner("Checking the data and settings"):
        run = jobs.start(order(dataset, request))
        _open(run)


def start_with_defaults() -> None:
    """Start a run with the Train page's default settings. Without a cohort to train on, use the default simulation."""
    dataset = datasets.current()
    if dataset is None or not dataset.cohort.has_outcome.any():
        dataset = datasets.default_dataset()
    start(dataset, Request(settings={"preset": "default", "device": best_device()}))


def show_stored_runs() -> None:
    """Draw the list of stored training runs, each with its test error."""
    show_stored(Run, describe_result=_test_error, on_open=_open)


def _open(run: Run) -> None:
    jobs.make_current(run)
    st.session_state[TAB_KEY] = _RESULT_TAB


def _test_error(run: Run) -> str:
    """The run's test error as text, such as "RMSE 0.312"."""
    report = run.report()
    test_error = report.headline(report.model)
    return f"{report.kind.headline_metric} {rounded(test_error.value)}"
