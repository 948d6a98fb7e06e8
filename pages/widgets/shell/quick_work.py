"""Work of a few seconds that a page starts unasked. The page never waits for it, but shows a progress bar."""

from collections.abc import Callable
from concurrent.futures import wait
from typing import TypeVar

import streamlit as st

from core.jobs.quick_work import QuickWork
from core.support.progress import Watcher

from .memory import visitor

Result = TypeVar("Result")

WORK = QuickWork(most_kept=64)
"""All visitors' work. It is not in Streamlit's cache, which any visitor can clear."""
_POLL_SECONDS = 0.3
_MOMENT_SECONDS = 0.05
"""Work that ends within this time gets no progress bar, which would only flicker."""


def result_or_progress(key: str, work: Callable[[Watcher], Result], text: str, height: int) -> Result | None:
    """The work's result or, while there is none, None and a progress bar with this text.

    ``key`` must hold a hash of all that the result depends on. ``height`` is the room in pixels that the result will
    take, so that nothing below it moves from under a click.
    """
    working = WORK.ask(key, work, visitor())
    if working is not None and wait([working.future], _MOMENT_SECONDS).done:
        return working.future.result()
    _show_progress(key, work, text, height)
    return None


@st.fragment(run_every=_POLL_SECONDS)
def _show_progress(key: str, work: Callable[[Watcher], object], text: str, height: int) -> None:
    working = WORK.ask(key, work, visitor())
    if working is not None and working.future.done():
        st.rerun()  # the whole page, which also ends the polling
    st.progress(0.0 if working is None else working.share_done, text=text)
    st.space(height)  # not a skeleton, whose shimmer takes the browser a third of a core
