"""Errors and notes on the page. They may quote users' text, so all of it is escaped."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.support.errors import Choice, Doubt, IDATLabError, Undecided
from core.support.text import for_markdown

CONTROLS = {
    "sheet": "Sheet",
    "header_row": "Row of column names",
    "skip_rows": "Rows to skip",
    "encoding": "Text encoding",
    "decimal": "Decimal mark",
    "dates": "Order of dates",
    "missing": "Codes for missing",
    "detection_limit": "Beyond a detection limit",
    "letter_case": "Letter case",
    "fill_ids": "A blank subject is the one above",
    "names_from": "Variables are named in",
    "values_from": "Their values are in",
    "pool": "All rows measure the same thing",
    "join": "Second file",
    "join_id": "Its subject column",
    "join_sheet": "Second sheet",
}
"""The labels of the reading options."""
_FLAGS = {name.replace("_", "-"): f"Reading options: {label}" for name, label in CONTROLS.items()} | {
    **{name.replace("_", "-"): CONTROLS[name] for name in ("sheet", "join", "join_id", "join_sheet")},
    "skip-row": f"Reading options: {CONTROLS['skip_rows']}",
    "id": "Subject",
    "time": "Time",
    "value": "Measured variables",
    "outcome": "Outcome column",
    "origin": "Time zero",
    "measured": "Flags",
    "positive": "Positive class",
    "categorical": "Numbers that are categories, or Its numbers are classes",
}
_MOST_ANSWERS = 12
_REFUSAL = "refusal"


class Question(Undecided):
    """A refusal whose choices can be made on the spot."""

    def __init__(self, error: Undecided, answer: Callable[[Choice], None]) -> None:
        super().__init__(str(error), *error.choices)
        self.answer = getattr(error, "answer", answer)


def _for_page(message: str) -> str:
    """Where a message names a flag of the command line, the page names its control."""
    return for_markdown(re.sub(r"\(--([a-z-]+)\)", lambda m: f"({_FLAGS.get(m[1], '--' + m[1])})", message))


def show_error(message: str) -> None:
    st.error(_for_page(message), icon=":material/error:")


def show_notes(notes: Sequence[str], answer: Callable[[Choice], None] | None = None) -> None:
    show_doubts(notes, answer)
    if lines := [f"- {_for_page(note)}" for note in notes if not isinstance(note, Doubt)]:
        st.caption("\n".join(lines))


def show_doubts(notes: Sequence[str], answer: Callable[[Choice], None] | None = None) -> None:
    for note in notes:
        if isinstance(note, Doubt):
            st.warning(_for_page(note), icon=":material/warning:")
            if answer is not None:
                _show_choices(note.choices, answer, note)


def _show_choices(choices: Sequence[Choice], answer: Callable[[Choice], None], about: str) -> None:
    with st.container(horizontal=True):
        for number, choice in enumerate(choices[:_MOST_ANSWERS]):
            st.button(for_markdown(choice.label), f"choice_{hash(about)}_{number}", on_click=answer, args=(choice,))


@contextmanager
def errors_shown(place: DeltaGenerator | None = None) -> Iterator[None]:
    """Show bad input as a message, here or in ``place``, and go on with the rest of the page."""
    try:
        yield
    except IDATLabError as error:
        with place or nullcontext(), st.container():
            show_error(str(error))
            if isinstance(error, Question):
                _show_choices(error.choices, error.answer, str(error))


def guarded(action: Callable[..., object], *arguments: object) -> Callable[[], None]:
    """A button's callback. Callbacks run before the page, so a refusal waits for ``show_refusal``."""

    def callback() -> None:
        try:
            action(*arguments)
        except IDATLabError as error:
            st.session_state[_REFUSAL] = str(error)

    return callback


def show_refusal() -> None:
    """Why the button that was just pressed did nothing, if it was refused."""
    if message := st.session_state.pop(_REFUSAL, None):
        show_error(message)


def show_unexpected_error(error: Exception) -> bool:
    """Stand in for Streamlit's traceback, which still goes to the terminal."""
    fault = (
        f"IDAT Lab ran into a fault of its own ({type(error).__name__}). Your data, settings and runs are kept. "
        "The terminal has details for a bug report."
    )
    show_error(str(error) if isinstance(error, IDATLabError) else fault)
    return True
