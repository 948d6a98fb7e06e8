"""Errors and notes on the page, with buttons for the choices that they offer.

A *refusal* is an ``IDATLabError``: input that cannot be used. A *doubt* is a note which warns that something may have
been misread. Either may offer *choices*, each of which would settle the matter.

Messages may quote users' text, so all of it is escaped. Where one names a command-line flag, the page names that
option's control instead.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.reading.option_table import OPTIONS, Control
from core.support.errors import Choice, Doubt, IDATLabError, Undecided, reword_flags
from core.support.text import for_markdown

PANEL_TITLE = "Reading options"
"""The title of the expander that holds most reading options."""
_MOST_BUTTONS = 12
_REFUSAL = "refusal"
"""The key in the session's state under which a callback leaves its refusal."""

Answer = Callable[[Choice], None]
"""The callback of a choice's button, which sets the control that the choice is about."""


class Question(Undecided):
    """A refusal whose choices are shown as buttons. It carries the callback, ``answer``, that applies a choice."""

    def __init__(self, error: Undecided, answer: Answer) -> None:
        super().__init__(str(error), *error.choices)
        # A question that is raised again stays with the controls that it first came from.
        self.answer: Answer = error.answer if isinstance(error, Question) else answer


def _control_reference(control: Control) -> str:
    """The words by which a message refers to a control: its label, after the title of its panel if it is in one."""
    if control.position is None:
        return f"({control.label})"
    return f"({PANEL_TITLE}: {control.label})"


_CONTROL_NAMES = {name: _control_reference(option.control) for name, option in OPTIONS.items() if option.control.label}
_CONTROL_NAMES |= {
    "folds": "(Validation: Folds)",
    "group": "(Validation: Group the folds by)",
    "level": "(Interval level)",
    "visits": "(Visits)",
}


def _for_page(message: str) -> str:
    """The message as Markdown, with controls in place of flags."""
    return for_markdown(reword_flags(message, _CONTROL_NAMES))


def show_error(message: str) -> None:
    st.error(_for_page(message), icon=":material/error:")


def show_notes(notes: Sequence[str], answer: Answer | None = None) -> None:
    """Show the doubts among the notes as warnings, and the rest as a list below them."""
    show_doubts(notes, answer)
    lines = [f"- {_for_page(note)}" for note in notes if not isinstance(note, Doubt)]
    if lines:
        st.caption("\n".join(lines))


def show_doubts(notes: Sequence[str], answer: Answer | None = None) -> None:
    """Show only the doubts among the notes, as warnings. With ``answer``, their choices get buttons."""
    for note in notes:
        if not isinstance(note, Doubt):
            continue
        st.warning(_for_page(note), icon=":material/warning:")
        if answer is not None:
            _show_choices(note.choices, answer, message=note)


def _show_choices(choices: Sequence[Choice], answer: Answer, message: str) -> None:
    """Show a row of buttons. Their keys come from the ``message``, since a page may have several such rows."""
    with st.container(horizontal=True):
        for number, choice in enumerate(choices[:_MOST_BUTTONS]):
            key = f"choice_{hash(message)}_{number}"
            st.button(for_markdown(choice.label), key=key, on_click=answer, args=(choice,))


@contextmanager
def errors_shown(place: DeltaGenerator | None = None) -> Iterator[None]:
    """Show bad input as a message, here or in ``place``, and go on with the rest of the page."""
    try:
        yield
    except IDATLabError as error:
        destination = nullcontext() if place is None else place
        with destination, st.container():
            show_error(str(error))
            if isinstance(error, Question):
                _show_choices(error.choices, error.answer, message=str(error))


def guarded(action: Callable[..., object], *arguments: object) -> Callable[[], None]:
    """A button's callback that calls ``action``, and catches any refusal.

    Streamlit calls callbacks before it draws the page, so the refusal is stored until ``show_refusal`` shows it.
    """

    def callback() -> None:
        try:
            action(*arguments)
        except IDATLabError as error:
            st.session_state[_REFUSAL] = str(error)

    return callback


def show_refusal() -> None:
    """Say why the button that was just pressed did nothing, if it was refused."""
    message = st.session_state.pop(_REFUSAL, None)
    if message:
        show_error(message)


def show_unexpected_error(error: Exception) -> bool:
    """Show a message in place of the traceback, which still goes to the terminal. True makes Streamlit hide its own."""
    if isinstance(error, IDATLabError):
        show_error(str(error))
    else:
        show_error(
            f"IDAT Lab ran into a fault of its own ({type(error).__name__}). Your data, settings and runs are kept. "
            "The terminal has details for a bug report."
        )
    return True
