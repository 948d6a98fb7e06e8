"""The tab that the Train page opens with: the pretrained model against the classical ones, before any click.

The page never waits for it. It asks core/jobs/first_looks.py, and draws a progress bar until the answer is in.
"""

import streamlit as st

from core.charts import results
from core.evaluation.first_look import FirstLook, Plan
from core.jobs.first_looks import FirstLooks
from core.support.errors import IDATLabError
from core.support.text import for_markdown

from ..shell.datasets import Dataset
from ..shell.memory import visitor
from ..shell.messages import guarded, show_doubts
from . import runs
from .controls import HOW_MODELS_DIFFER
from .outcome_views import show_in_pairs

LOOKS = FirstLooks()
"""All visitors' first looks. They are not in Streamlit's cache, which any visitor can clear."""

_POLL_SECONDS = 0.3
_ANSWER_HEIGHT = 320
_PLANNED = "first_look_plan"
"""The key, in the session's state, of the last cohort that was planned for, and its plan."""


def show_first_look(dataset: Dataset) -> None:
    """Draw the first look at a cohort that has outcomes, or its progress, or the reason why there is none."""
    with st.container():
        try:
            _show_answer_or_progress(_plan_for(dataset))
        except IDATLabError as refusal:  # not shown as an error, since the visitor has asked for nothing
            st.info(for_markdown(f"There is no first look. {refusal}"))
    with st.container(horizontal=True, wrap=False, vertical_alignment="center", gap="medium"):
        st.button(
            "Keep the pretrained model",
            icon=":material/bookmark:",
            help="Stores it as a run, to download it, predict new subjects and inspect it.",
            on_click=guarded(runs.keep_pretrained, dataset),
        )
        st.caption(f"Or choose a model in the sidebar, and press Train. {HOW_MODELS_DIFFER}")


def _plan_for(dataset: Dataset) -> Plan:
    """The cohort's plan. It is kept, so that a rerun does not sample and hash a large cohort again."""
    cohort, plan = st.session_state.get(_PLANNED, (None, None))
    if cohort is not dataset.cohort:
        plan = Plan.of(dataset.cohort)
        st.session_state[_PLANNED] = (dataset.cohort, plan)
    return plan


def _show_answer_or_progress(plan: Plan) -> None:
    looking = LOOKS.ask(plan, visitor())
    if looking is not None and looking.future.done():
        _show_answer(LOOKS.answer(plan, looking))
    else:
        _show_progress(plan)


@st.fragment(run_every=_POLL_SECONDS)
def _show_progress(plan: Plan) -> None:
    looking = LOOKS.ask(plan, visitor())
    if looking is not None and looking.future.done():
        st.rerun()  # the whole page, which also ends the polling
    share_done = 0.0 if looking is None else looking.share_done
    text = f"Testing the pretrained model and two classical ones, in {plan.describe()}"
    st.progress(share_done, text=text)
    st.skeleton(height=_ANSWER_HEIGHT)  # so that the button below does not move from under a click


def _show_answer(look: FirstLook) -> None:
    st.markdown(f"**{for_markdown(look.verdict())}** {for_markdown(look.evidence())}")
    show_doubts(look.doubts[:1])  # each fold can have one, and they differ only in the subjects that they name
    show_in_pairs(results.first_look_charts(look))
