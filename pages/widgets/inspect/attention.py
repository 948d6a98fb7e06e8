"""The Attention section: which visits attend to which, over the cohort or in one subject."""

import numpy as np
import streamlit as st

from core.charts import attention as charts
from core.explain.attention import AttentionMaps, subject_attention
from core.explain.inspected import AttentionHead
from core.explain.peaks import when_seen
from core.explain.pretrained import InspectedPretrained
from core.jobs.opened_run import OpenedRun
from core.support.text import for_markdown

from ..shell.display import show_chart
from ..shell.memory import kept
from . import visit_weights
from .controls import head_controls, sample_note, subject_control, variable_control
from .shares import share_of_pretrained

_COHORT = "The cohort"
_ONE_SUBJECT = "A subject"


def show(opened: OpenedRun) -> None:
    scope = st.sidebar.segmented_control(
        "Attention of", [_COHORT, _ONE_SUBJECT], default=_COHORT, required=True, **kept("attention_of")
    )
    position = subject_control(opened) if scope == _ONE_SUBJECT else None
    head = head_controls(opened)
    variable = variable_control(opened)

    attention = opened.attention if position is None else _subject_attention(opened.key, position, opened)
    if np.isnan(attention.received[:, attention.windows.of_variable(variable)]).all():
        name = opened.shown.cohort.variables[variable]
        st.info(f"The model reads no measurement of {for_markdown(name)} here. Choose another.")
        return
    if isinstance(opened.everyone, InspectedPretrained):
        visit_weights.show(opened, opened.everyone, position, variable)
        st.markdown(f"**Inside the network.** {share_of_pretrained(opened)}")
    _show_maps(opened, attention, head, variable, position)


def _show_maps(
    opened: OpenedRun, attention: AttentionMaps, head: AttentionHead, variable: int, position: int | None
) -> None:
    """Draw the attention of the subject at this position or, if that is None, of the cohort."""
    is_one_subject = position is not None
    cohort = opened.shown.cohort
    seen = cohort if position is None else opened.everyone.cohort[position]
    peak = when_seen(seen, attention.windows.times, attention.most_attended(head, variable))
    st.markdown(
        f"In block {head.block + 1}, head {head.number + 1}, visits attend most to those "
        f"**{for_markdown(peak)}**. Attention is not an effect: see *What matters*."
    )
    left, right = st.columns([2, 3], gap="medium")
    with left:
        show_chart(charts.overview(attention, variable, head), "Every block and head", "Choose one in the sidebar.")
    with right:
        figure = charts.focus(attention, cohort, variable, head, is_one_subject)
        show_chart(figure, "In focus", _focus_caption(opened, is_one_subject))


def _focus_caption(opened: OpenedRun, is_one_subject: bool) -> str:
    caption = "Empty cells were not observed. Purple ones were, and get no weight. "
    if is_one_subject:
        caption += "Each row sums to one. Visits close in time share a cell."
    else:
        caption += "Each cell averages only those seen at both times, and 1 is an even share of a subject's tokens."
        caption += sample_note(opened)
    if opened.everyone.fills_unobserved_times:
        caption += " This model fills unobserved times with zeros, and attends to them too."
    return caption


@st.cache_resource(scope="session", max_entries=16, show_spinner=False)
def _subject_attention(run_key: str, position: int, _opened: OpenedRun) -> AttentionMaps:
    return subject_attention(_opened.everyone.only(position))
