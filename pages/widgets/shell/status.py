"""The line at the top of every page: the cohort and run that it uses, the next step, the link, and other jobs.

app.py fills it after the page's script has finished, so that it reports what the page has just changed.
"""

import re
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.jobs.training import Run
from core.support.text import for_markdown

from . import datasets, jobs, links
from .datasets import Dataset
from .display import link
from .messages import show_refusal

_LONGEST_LABEL = 58
_QUESTIONS = {
    "home": "How well can a few visits predict an outcome, and does it take a transformer?",
    "inspection": "What has the model learned, and what moves its predictions?",
    "sweeps": "What would fewer visits, fewer subjects or other settings cost?",
    "in_context": "How can a transformer fit a curve without changing a weight?",
}
"""What stands on the line of a page that does not follow the Data page's cohort."""


class _NextStep(NamedTuple):
    """What the visitor is advised to do next, and on which page."""

    page: str
    advice: str


_USUAL_STEP_AFTER = {
    "home": _NextStep("data", "choose a cohort"),
    "data": _NextStep("train", "train"),
    "train": _NextStep("inspection", "inspect it"),
    "inspection": _NextStep("sweeps", "ask what if"),
    "sweeps": _NextStep("plan", "plan a study"),
    "plan": _NextStep("in_context", "in-context regression"),
    "in_context": _NextStep("home", "take a lesson"),
}


def show_status(page: str, lesson_buttons: DeltaGenerator | None) -> None:
    """Draw the status line of the page with this name, and under it any warnings and the jobs in progress.

    An open lesson's card takes the line's place, and the link then joins the ``lesson_buttons``.
    """
    if lesson_buttons is None:
        _show_line(page)
    else:
        with lesson_buttons:
            links.show_link()

    if trouble := links.pop_trouble():
        st.warning(for_markdown(trouble), icon=":material/link_off:")
    show_refusal()
    jobs.show_other_jobs()


def _show_line(page: str) -> None:
    dataset = datasets.current()
    run = jobs.current(Run)
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.caption(_QUESTIONS[page] if page in _QUESTIONS else _cohort_and_run(dataset, run), width="stretch")
        _show_next_step(_next_step(page, dataset, run), page)
        links.show_link()


def _cohort_and_run(dataset: Dataset | None, run: Run | None) -> str:
    cohort_label = "none yet" if dataset is None else _shortened(dataset.label)
    run_label = "none yet" if run is None else _run_label(run, dataset)
    return f"**Cohort:** {cohort_label} &emsp; **Run:** {run_label}"


def _run_label(run: Run, dataset: Dataset | None) -> str:
    """The run's name and state. The name leaves out the current cohort, which stands beside it."""
    name = run.name
    if dataset is not None:
        name = name.removesuffix(f" on {dataset.label}")
    # The labels of two simulations do not fit on the line.
    is_simulated = dataset is not None and dataset.simulation is not None
    name = re.sub(r" on Case \S+ \(.*", " on another simulation" if is_simulated else " on a simulation", name)
    state = "in progress" if run.is_live else run.state
    return f"{_shortened(name)}, {state}"


def _shortened(text: str) -> str:
    """The text as Markdown, cut to fit the line."""
    if len(text) > _LONGEST_LABEL:
        text = text[: _LONGEST_LABEL - 1] + "…"
    return for_markdown(text)


def _next_step(page: str, dataset: Dataset | None, run: Run | None) -> _NextStep:
    """The usual step after this page, unless the cohort or the run is not ready for it."""
    if page in ("data", "train") and not _has_outcome(dataset):
        return _NextStep("data", "set up the cohort and its outcome")
    if page not in ("train", "inspection"):
        return _USUAL_STEP_AFTER[page]

    if run is not None and run.is_live:
        return _NextStep(page, "wait for the run")
    if run is None or not run.has_result:
        return _NextStep("train", "keep or train a model")
    if page == "train" and dataset is not None and dataset.stored != run.cohort_bytes():
        return _NextStep("train", "train on this cohort")
    return _USUAL_STEP_AFTER[page]


def _has_outcome(dataset: Dataset | None) -> bool:
    return dataset is not None and bool(dataset.cohort.has_outcome.any())


def _show_next_step(step: _NextStep, current_page: str) -> None:
    if step.page == current_page:
        st.caption(f"**Next:** {step.advice}", width="content")
    else:
        link(step.page, f"Next: {step.advice}", icon=":material/arrow_forward:")
