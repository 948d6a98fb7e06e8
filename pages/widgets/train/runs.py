"""Starting and reopening training runs, for the Train page and for the buttons on other pages that train."""

from collections.abc import Sequence
from dataclasses import asdict

import streamlit as st
from streamlit.elements.lib.mutable_tab_container import TabContainer

from core.evaluation.design import usual_folds
from core.evaluation.report import PRETRAINED, Request
from core.jobs.job import Order
from core.jobs.training import Run
from core.support.text import rounded

from ..shell import jobs
from ..shell.controls import best_device
from ..shell.datasets import Dataset
from ..shell.stored_runs import show_stored

_FIRST_LOOK_TAB = "First look"
_RESULT_TAB = "Result"
_TABS = [_FIRST_LOOK_TAB, _RESULT_TAB, "External validation", "Predict a new file", "Stored runs"]
_TAB_KEY = "train_tab"
"""The key of the session's state that holds the Train page's open tab."""


def draw_tabs(run: Run | None, dataset: Dataset | None) -> Sequence[TabContainer]:
    """Draw the Train page's tabs. It opens on the first look, unless the current run has more to say."""
    if _TAB_KEY not in st.session_state:
        st.session_state[_TAB_KEY] = _RESULT_TAB if _leads_the_page(run, dataset) else _FIRST_LOOK_TAB
    return st.tabs(_TABS, key=_TAB_KEY, on_change="rerun")


def _leads_the_page(run: Run | None, dataset: Dataset | None) -> bool:
    """Whether the run is unfinished, or is of the current cohort, or is all that there is to show."""
    if run is None:
        return False
    if not run.has_result or dataset is None or not dataset.cohort.has_outcome.any():
        return True
    return dataset.stored == run.cohort_bytes()


def order(dataset: Dataset, request: Request) -> Order[Run]:
    """The order for a run on this dataset, with a name such as "IDAT on cohort.csv"."""
    name = f"{request.label} on {dataset.label}"
    simulation = None if dataset.simulation is None else asdict(dataset.simulation)
    return Run.order(dataset.cohort, request, name, simulation, dataset.origin)


def start(dataset: Dataset, request: Request) -> None:
    """Start a run, or reopen it if it is stored already, and switch to the Result tab."""
    with st.spinner("Checking the data and settings"):
        run = jobs.start(order(dataset, request))
        _open(run)


def keep_pretrained(dataset: Dataset) -> None:
    """Store a run of the pretrained model as it is, with the Train page's default settings."""
    request = Request(PRETRAINED, {"tune": False, "device": best_device()}, folds=usual_folds(dataset.cohort))
    _open(jobs.start(order(dataset, request)))


def show_stored_runs() -> None:
    """Draw the list of stored training runs, each with its test error."""
    show_stored(Run, describe_result=_test_error, on_open=_open)


def _open(run: Run) -> None:
    jobs.make_current(run)
    st.session_state[_TAB_KEY] = _RESULT_TAB


def _test_error(run: Run) -> str:
    """The run's test error as text, such as "RMSE 0.312"."""
    report = run.report()
    test_error = report.headline(report.model)
    return f"{report.kind.headline_metric} {rounded(test_error.value)}"
