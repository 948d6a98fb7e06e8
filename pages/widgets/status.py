"""The line at the top of every page: the current cohort and run, the next step, and the page's link."""

import streamlit as st

from core.jobs.training import Run
from core.text import for_markdown

from . import datasets, jobs, links
from .display import link

_LONGEST = 58
_NEXT = {
    "home": ("data", "choose a cohort"),
    "data": ("train", "train"),
    "train": ("inspection", "inspect it"),
    "inspection": ("sweeps", "ask what if"),
    "sweeps": ("in_context", "in-context regression"),
    "in_context": ("home", "take a lesson"),
}


def show_status(page: str) -> None:
    dataset, run = datasets.current(), jobs.current(Run)
    cohort = "none yet" if dataset is None else _short(dataset.label)
    model = "none yet"
    if run is not None:
        model = f"{_short(run.name.removesuffix(f' on {dataset.label}' if dataset else ''))}, {run.state}"
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.caption(f"**Cohort:** {cohort} &emsp; **Run:** {model}", width="stretch")
        if step := _step_here(page, dataset, run):
            st.caption(f"**Next:** {step}", width="content")
        else:
            has_no_attention = page == "train" and run is not None and run.request.model == "auto"
            following, words = _NEXT["inspection" if has_no_attention else page]
            link(following, f"Next: {words}", ":material/arrow_forward:")
        links.show_link()
    if trouble := links.trouble():
        st.warning(for_markdown(trouble), icon=":material/link_off:")


def _step_here(page: str, dataset: datasets.Dataset | None, run: Run | None) -> str | None:
    """The next step, if it is on this page."""
    if page == "data" and (dataset is None or not dataset.cohort.has_outcome.any()):
        return "set up the cohort and its outcome"
    if page in ("train", "inspection") and (run is None or not run.has_result):
        return "wait for the run" if run is not None and run.is_live else "train a model"
    return None


def _short(text: str) -> str:
    return for_markdown(text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…")
