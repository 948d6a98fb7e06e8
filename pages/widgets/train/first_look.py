"""The tab that the Train page opens with: the pretrained model against the classical ones, before any click.

The page never waits for it. It draws a progress bar until the answer is in.
"""

from functools import partial

import streamlit as st

from core.charts import results
from core.evaluation.first_look import FirstLook, Plan, take_first_look
from core.support.errors import IDATLabError
from core.support.text import for_markdown

from ..shell.datasets import Dataset
from ..shell.messages import guarded, show_doubts
from ..shell.quick_work import result_or_progress
from . import runs
from .outcome_views import show_in_pairs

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
        st.caption("Or choose another model in the sidebar, and press Train.")


def _plan_for(dataset: Dataset) -> Plan:
    """The cohort's plan. It is kept, so that a rerun does not sample and hash a large cohort again."""
    cohort, plan = st.session_state.get(_PLANNED, (None, None))
    if cohort is not dataset.cohort:
        plan = Plan.of(dataset.cohort)
        st.session_state[_PLANNED] = (dataset.cohort, plan)
    return plan


def _show_answer_or_progress(plan: Plan) -> None:
    text = f"Testing the pretrained model and two classical ones, in {plan.describe()}"
    look = result_or_progress(f"first look {plan.key}", partial(take_first_look, plan), text, _ANSWER_HEIGHT)
    if look is not None:
        _show_answer(look)


def _show_answer(look: FirstLook) -> None:
    st.markdown(f"**{for_markdown(look.verdict())}** {for_markdown(look.evidence())}")
    show_doubts(look.doubts[:1])  # each fold can have one, and they differ only in the subjects that they name
    show_in_pairs(results.first_look_charts(look))
