"""A guided lesson, as a card above the page whose controls it sets."""

import streamlit as st

from core.lessons import LESSONS
from core.lessons.steps import Answer, Place

from . import links
from .display import page_path
from .memory import forget, recall, remember

_GO_TO = "lesson_page"


def show_choices() -> None:
    for column, (name, lesson) in zip(st.columns(len(LESSONS)), LESSONS.items(), strict=True):
        with column.container(border=True, height="stretch", vertical_alignment="distribute"):
            st.markdown(f"**{lesson.title}**  \n{lesson.summary}")
            st.button("Start the lesson", key=f"lesson_{name}", icon=":material/school:", on_click=_ask, args=(name, 0))


def move() -> None:
    """To the page of a step that has just been chosen."""
    if page := st.session_state.pop(_GO_TO, None):
        st.switch_page(page_path(page))


def show_card() -> None:
    if recall("lesson") is None:
        return
    name, number, guess = recall("lesson")
    lesson = LESSONS[name]
    step, is_last = lesson.steps[number], number + 1 == len(lesson.steps)
    with st.container(border=True, gap="xsmall"):
        heading = f":primary[**{lesson.title}, {number + 1} of {len(lesson.steps)}.**]"
        if guess is None:
            st.markdown(f"{heading} {step.setting} **{step.question}**")
        else:
            answer = _answer(name, number)
            right = step.options[answer.option]
            mark = ":green[**Yes:**]" if guess == answer.option else f"You chose “{step.options[guess]}”. The answer:"
            st.markdown(f"{heading} {step.question} {mark} **{right}.** {answer.words}")
        with st.container(horizontal=True):
            if guess is None:
                for option, label in enumerate(step.options):
                    st.button(label, on_click=_reveal, args=(name, number, option))
            elif is_last:
                st.button("Finish", type="primary", on_click=_finish)
            else:
                st.button("Next question", type="primary", on_click=_ask, args=(name, number + 1))
            place = step.before if guess is None else step.after
            st.button("Restore the lesson's controls", type="tertiary", on_click=_go_to, args=(place,))
            st.button("Leave the lesson", type="tertiary", on_click=forget, args=("lesson",))


def _ask(name: str, number: int) -> None:
    remember("lesson", (name, number, None))
    _go_to(LESSONS[name].steps[number].before)


def _reveal(name: str, number: int, guess: int) -> None:
    remember("lesson", (name, number, guess))
    _go_to(LESSONS[name].steps[number].after)


def _finish() -> None:
    forget("lesson")
    st.session_state[_GO_TO] = "home"


def _go_to(place: Place) -> None:
    links.follow(place.controls, resets=False)
    st.session_state[_GO_TO] = place.page


@st.cache_resource(show_spinner="Working it out")
def _answer(name: str, number: int) -> Answer:
    step = LESSONS[name].steps[number]
    return step.work_out(step.before.controls, step.after.controls)
