"""The line at the top of every page: the current cohort and run, the next step, the link, and other jobs."""

import re

import streamlit as st

from core.jobs.training import Run
from core.support.text import for_markdown

from . import datasets, jobs, lessons, links
from .display import link
from .messages import show_refusal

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
        name = run.name.removesuffix(f" on {dataset.label}" if dataset else "")
        name = _short(re.sub(r" on Case \S+ \(.*", " on another simulation", name))  # two such labels do not fit
        model = f"{name}, {'in progress' if run.is_live else run.state}"
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.caption(f"**Cohort:** {cohort} &emsp; **Run:** {model}", width="stretch")
        if not lessons.is_open():  # whose card has the next step
            following, words = _next_step(page, dataset, run)
            if following == page:
                st.caption(f"**Next:** {words}", width="content")
            else:
                link(following, f"Next: {words}", ":material/arrow_forward:")
        links.show_link()
    if trouble := links.trouble():
        st.warning(for_markdown(trouble), icon=":material/link_off:")
    show_refusal()
    jobs.show_other_jobs()


def _next_step(page: str, dataset: datasets.Dataset | None, run: Run | None) -> tuple[str, str]:
    """Its page, and its words."""
    if page in ("data", "train") and (dataset is None or not dataset.cohort.has_outcome.any()):
        return "data", "set up the cohort and its outcome"
    if page not in ("train", "inspection"):
        return _NEXT[page]
    if run is not None and run.is_live:
        return page, "wait for the run"
    if run is None or not run.has_result:
        return "train", "train a model"
    if page == "train" and dataset is not None and dataset.stored != run.cohort_bytes():
        return page, "train on this cohort"
    return _NEXT["inspection" if run.request.model == "auto" else page]


def _short(text: str) -> str:
    return for_markdown(text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…")
