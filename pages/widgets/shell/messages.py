"""Errors and notes on the page, with buttons for the choices that they offer.

They may quote users' text, so all of it is escaped. Where one names a flag, the page names that option's control.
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
"""What a choice's button calls, to set the control that the choice is about."""


class Question(Undecided):
    """A refusal whose choices can be made on the spot, since it knows how to ``answer`` them."""

    def __init__(self, error: Undecided, answer: Answer) -> None:
        super().__init__(str(error), *error.choices)
        # A question that is raised again stays with the controls that it first came from.
        self.answer: Answer = error.answer if isinstance(error, Question) else answer


def _way_to(control: Control) -> str:
    """How a message points to a control: by its label, after that of its panel if it is in one."""
    if control.position is None:
        return f"({control.label})"
    return f"({PANEL_TITLE}: {control.label})"


_CONTROL_NAMES = {name: _way_to(option.control) for name, option in OPTIONS.items() if option.control.label}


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
    """A button's callback that runs ``action``. Callbacks run before the page, so a refusal awaits ``show_refusal``."""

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
    """Stand in for Streamlit's traceback, which still goes to the terminal. True tells Streamlit to show none."""
    if isinstance(error, IDATLabError):
        show_error(str(error))
    else:
        show_error(
            f"IDAT Lab ran into a fault of its own ({type(error).__name__}). Your data, settings and runs are kept. "
            "The terminal has details for a bug report."
        )
    return True
