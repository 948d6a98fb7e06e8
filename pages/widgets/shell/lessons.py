"""A guided lesson, as a card above the page whose controls it sets.

The lessons themselves are in core/lessons/. Each step sets up a page and asks a question. Once the visitor has
guessed, it changes the page's controls and gives the answer. It sets controls as a link does, through links.py.
The Inspect page has no link, and needs a run, so a step there stores one.
"""

from dataclasses import asdict
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.jobs.training import Run
from core.lessons import LESSONS
from core.lessons.steps import Answer, Controls, Lesson, LessonStep, PageSetup, run_of

from . import datasets, jobs, links
from .display import keep_charts_short, page_path
from .memory import forget, recall, remember
from .messages import guarded

_BOOKMARK = "lesson"
"""The name under which the open lesson's ``_Bookmark`` is kept."""
_OWN_COHORT = "cohort_before_lesson"
"""The name under which an upload or a real example, and its source, are kept while a lesson shows simulations."""
_NEXT_PAGE = "lesson_page"
"""The key, in the session's state, of the page that a button has asked for."""


class _Bookmark(NamedTuple):
    """Where the visitor is in a lesson."""

    lesson_name: str
    step_index: int
    guess: int | None
    """The index of the option that the visitor chose, or None while the question is open."""
    is_at_recap: bool = False
    """Whether the visitor has gone on from the last answer to the lesson's recap."""

    @property
    def lesson(self) -> Lesson:
        return LESSONS[self.lesson_name]

    @property
    def step(self) -> LessonStep:
        return self.lesson.steps[self.step_index]

    @property
    def is_last_step(self) -> bool:
        return self.step_index == len(self.lesson.steps) - 1

    @property
    def page_setup(self) -> PageSetup:
        """The page and the controls that go with the question or, after a guess, with its answer."""
        return self.step.before if self.guess is None else self.step.after


def is_open() -> bool:
    """Whether the visitor is in a lesson."""
    return recall(_BOOKMARK) is not None


def show_choices() -> None:
    """Draw a row of buttons, each of which starts a lesson."""
    columns = st.columns(len(LESSONS))
    for column, (name, lesson) in zip(columns, LESSONS.items(), strict=True):
        start = _Bookmark(name, step_index=0, guess=None)
        with column.container(gap="xxsmall"):
            st.button(lesson.title, key=f"lesson_{name}", width="stretch", wrap=True, on_click=_begin, args=(start,))
            st.caption(lesson.summary, text_alignment="center")


def switch_page_if_asked() -> None:
    """Go to the page that a lesson's button has just asked for, if one has."""
    if page := st.session_state.pop(_NEXT_PAGE, None):
        st.switch_page(page_path(page))


def show_card() -> DeltaGenerator | None:
    """Draw the open lesson's question or answer, and return its row of buttons. Without a lesson, draw nothing."""
    bookmark = recall(_BOOKMARK)
    keep_charts_short(bookmark is not None)
    if bookmark is None:
        return None
    with st.container(border=True, gap="xsmall", key="lesson_card"):
        st.markdown("  \n".join(_card_lines(bookmark)))
        buttons = st.container(horizontal=True, gap="xsmall", vertical_alignment="center")
    with buttons:
        _show_guess_or_next_buttons(bookmark)
        st.space("stretch")
        st.button(
            "Restore",
            help="Put the controls back as the lesson set them.",
            type="tertiary",
            icon=":material/undo:",
            on_click=_set_up_page,
            args=(bookmark.page_setup,),
        )
        st.button("Leave the lesson", type="tertiary", icon=":material/close:", on_click=_leave)
    return buttons


def _card_lines(bookmark: _Bookmark) -> list[str]:
    """The card's text, in Markdown: the question, its answer after a guess, or the recap."""
    lesson = bookmark.lesson
    step = bookmark.step
    if bookmark.is_at_recap:
        return [f":primary[**{lesson.title}, in short.**]", lesson.recap]
    heading = f":primary[**{lesson.title}, {bookmark.step_index + 1} of {len(lesson.steps)}.**]"
    if bookmark.guess is None:
        return [f"{heading} {step.lead_in}", f"**{step.question}**"]

    answer = _answer(bookmark.lesson_name, bookmark.step_index)
    if bookmark.guess == answer.option:
        verdict = ":green[**Yes:**]"
    else:
        verdict = f":orange[**You chose “{step.options[bookmark.guess]}”.**] The answer:"
    return [f"{heading} {step.question}", f"{verdict} **{step.options[answer.option]}.** {answer.words}"]


def _show_guess_or_next_buttons(bookmark: _Bookmark) -> None:
    """Draw the options to guess from or, after a guess, the button that continues or finishes the lesson."""
    if bookmark.guess is None:
        for option, label in enumerate(bookmark.step.options):
            guessed = _Bookmark(bookmark.lesson_name, bookmark.step_index, guess=option)
            st.button(label, on_click=_go_to, args=(guessed,))
    elif bookmark.is_at_recap:
        st.button("Finish", type="primary", on_click=_finish)
    elif bookmark.is_last_step:
        st.button("Sum it up", type="primary", on_click=remember, args=(_BOOKMARK, bookmark._replace(is_at_recap=True)))
    else:
        next_question = _Bookmark(bookmark.lesson_name, bookmark.step_index + 1, guess=None)
        st.button("Next question", type="primary", on_click=_go_to, args=(next_question,))


def _begin(start: _Bookmark) -> None:
    """Start a lesson. Its simulations will replace the current cohort, so one that was read from a file is kept."""
    dataset = datasets.current()
    if dataset is not None and dataset.simulation is None:
        remember(_OWN_COHORT, (dataset, recall("source")))
    _go_to(start)


def _go_to(bookmark: _Bookmark) -> None:
    remember(_BOOKMARK, bookmark)
    _set_up_page(bookmark.page_setup)


def _set_up_page(setup: PageSetup) -> None:
    if setup.page == "inspection":
        guarded(_open_run, setup.controls)()  # a shared server can refuse a run
    else:
        links.follow(setup.controls, resets=False)
    st.session_state[_NEXT_PAGE] = setup.page


def _open_run(controls: Controls) -> None:
    """Set the Inspect page to a section of the lesson's run, which is started unless it is stored already."""
    simulation, request = run_of(controls)
    dataset = datasets.simulated_dataset(simulation)
    name = f"{request.label} on Case {simulation.case} ({simulation.n} subjects, for a lesson)"
    run, _ = jobs.submit(Run.order(dataset.cohort, request, name, asdict(dataset.simulation or simulation)))
    jobs.make_current(run)
    remember("inspect_section", controls["section"])


def _leave() -> None:
    """Close the card, and bring back the visitor's own cohort if a simulation has taken its place."""
    forget(_BOOKMARK)
    own_cohort = recall(_OWN_COHORT)
    forget(_OWN_COHORT)
    current = datasets.current()
    if own_cohort is not None and current is not None and current.simulation is not None:
        dataset, source = own_cohort
        datasets.set_current(dataset)
        remember("source", source)


def _finish() -> None:
    _leave()
    st.session_state[_NEXT_PAGE] = "home"


@st.cache_resource(show_spinner="Working it out")
def _answer(lesson_name: str, step_index: int) -> Answer:
    step = LESSONS[lesson_name].steps[step_index]
    return step.work_out(step.before.controls, step.after.controls)
