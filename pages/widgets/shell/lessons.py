"""A guided lesson, as a card above the page whose controls it sets."""

import streamlit as st

from core.lessons import LESSONS
from core.lessons.steps import Answer, PageSetup

from . import links
from .display import page_path
from .memory import forget, recall, remember

_GO_TO = "lesson_page"


def show_choices() -> None:
    for column, (name, lesson) in zip(st.columns(len(LESSONS)), LESSONS.items(), strict=True):
        with column.container(gap="xxsmall"):
            st.button(lesson.title, f"lesson_{name}", width="stretch", wrap=True, on_click=_ask, args=(name, 0))
            st.caption(lesson.summary, text_alignment="center")


def move() -> None:
    """To the page of a step that has just been chosen."""
    if page := st.session_state.pop(_GO_TO, None):
        st.switch_page(page_path(page))


def is_open() -> bool:
    return recall("lesson") is not None


def show_card() -> None:
    if not is_open():
        return
    name, number, guess = recall("lesson")
    lesson = LESSONS[name]
    step, is_last = lesson.steps[number], number + 1 == len(lesson.steps)
    with st.container(border=True, gap="xsmall", key="lesson_card"):
        heading = f":primary[**{lesson.title}, {number + 1} of {len(lesson.steps)}.**]"
        if guess is None:
            lines = [f"{heading} {step.setting}", f"**{step.question}**"]
        else:
            answer = _answer(name, number)
            mark = ":green[**Yes:**]"
            if guess != answer.option:
                mark = f":orange[**You chose “{step.options[guess]}”.**] The answer:"
            lines = [f"{heading} {step.question}", f"{mark} **{step.options[answer.option]}.** {answer.words}"]
            lines += [f":primary[**In short.**] {lesson.recap}"] * is_last
        st.markdown("  \n".join(lines))
        with st.container(horizontal=True, gap="xsmall"):
            if guess is None:
                for option, label in enumerate(step.options):
                    st.button(label, on_click=_reveal, args=(name, number, option))
            elif is_last:
                st.button("Finish", type="primary", on_click=_finish)
            else:
                st.button("Next question", type="primary", on_click=_ask, args=(name, number + 1))
            st.space("stretch")
            place, why = step.before if guess is None else step.after, "Put the controls back as the lesson set them."
            st.button("Restore", help=why, type="tertiary", icon=":material/undo:", on_click=_go_to, args=(place,))
            st.button("Leave the lesson", type="tertiary", icon=":material/close:", on_click=forget, args=("lesson",))


def _ask(name: str, number: int) -> None:
    remember("lesson", (name, number, None))
    _go_to(LESSONS[name].steps[number].before)


def _reveal(name: str, number: int, guess: int) -> None:
    remember("lesson", (name, number, guess))
    _go_to(LESSONS[name].steps[number].after)


def _finish() -> None:
    forget("lesson")
    st.session_state[_GO_TO] = "home"


def _go_to(place: PageSetup) -> None:
    links.follow(place.controls, resets=False)
    st.session_state[_GO_TO] = place.page


@st.cache_resource(show_spinner="Working it out")
def _answer(name: str, number: int) -> Answer:
    step = LESSONS[name].steps[number]
    return step.work_out(step.before.controls, step.after.controls)
