"""Errors and notes on the page. They may quote users' text, so all of it is escaped."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.errors import IDATLabError
from core.text import for_markdown


def show_error(message: str) -> None:
    st.error(for_markdown(message), icon=":material/error:")


def show_notes(notes: Iterable[str]) -> None:
    if lines := [f"- {for_markdown(note)}" for note in notes]:
        st.caption("\n".join(lines))


@contextmanager
def errors_shown(place: DeltaGenerator | None = None) -> Iterator[None]:
    """Show bad input as a message, here or in ``place``, and go on with the rest of the page."""
    try:
        yield
    except IDATLabError as error:
        with place or nullcontext():
            show_error(str(error))


def show_unexpected_error(error: Exception) -> bool:
    """Stand in for Streamlit's traceback, which still goes to the terminal."""
    fault = (
        f"IDAT Lab ran into a fault of its own ({type(error).__name__}). Your data, settings and runs are kept. "
        "The terminal has details for a bug report."
    )
    show_error(str(error) if isinstance(error, IDATLabError) else fault)
    return True
