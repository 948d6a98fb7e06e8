"""The sidebar's controls that several sections of the Inspect page share, and their note on sampling."""

from typing import NamedTuple

import streamlit as st

from core.cohort.outcomes.classes import DecisionRule
from core.cohort.outcomes.events import RiskCurves
from core.explain.inspected import AttentionHead
from core.jobs.opened_run import OpenedRun
from core.support.errors import IDATLabError
from core.support.text import quote

from ..shell.memory import kept

_MOST_LISTED = 2_000
"""The maximum number of subjects in the list. The others are reached by typing an id."""


class Score(NamedTuple):
    """The number that the pretrained IDAT's weights add up to: the prediction, a log odds, or a log hazard."""

    name: str
    class_code: int | None


def subject_control(opened: OpenedRun) -> int:
    """The chosen subject's position among everyone. Any test subjects, whom the model has not seen, come first."""
    ids = opened.everyone.cohort.ids
    subsets = opened.predictions["subset"].to_numpy()
    test_subjects_first = (subsets != "test").argsort(kind="stable")
    listed = test_subjects_first[:_MOST_LISTED]
    labels = {ids[position]: f"{ids[position]} ({subsets[position]})" for position in listed}
    chosen_id = st.sidebar.selectbox(
        "Subject",
        list(labels),
        format_func=lambda subject_id: labels.get(subject_id, subject_id),
        accept_new_options=len(listed) < len(ids),
        help="Type an id to find it.",
        **kept(f"subject_{opened.run.id}"),
    )
    if chosen_id not in ids:
        raise IDATLabError(f"This run has no subject {quote(chosen_id)}. Choose one from the list.")
    return int((ids == chosen_id).argmax())


def variable_control(opened: OpenedRun) -> int:
    """The position of the variable to draw. With only one variable, no control is shown."""
    names = opened.shown.cohort.variables
    if len(names) == 1:
        return 0
    name = st.sidebar.selectbox("Variable", names, help="The one to draw.", **kept("inspected_variable"))
    return names.index(name)


def head_controls(opened: OpenedRun) -> AttentionHead:
    """The chosen block and head. The controls count from 1, and keep a choice for each size of model."""
    n_blocks, n_heads = opened.everyone.blocks_and_heads
    with st.sidebar.container(horizontal=True, wrap=False):
        block = st.selectbox("Block", range(1, n_blocks + 1), **kept(f"Block_{n_blocks}"))
        number = st.selectbox("Head", range(1, n_heads + 1), **kept(f"Head_{n_heads}"))
    return AttentionHead(block - 1, number - 1)


def score_control(opened: OpenedRun) -> Score:
    """The score to explain. Only an outcome of classes has a control, which starts at the positive class of two."""
    rule = opened.everyone.model.calibration
    if isinstance(rule, RiskCurves):
        return Score("log cumulative hazard", class_code=None)
    if not isinstance(rule, DecisionRule):
        return Score("prediction", class_code=None)
    labels = [str(label) for label in rule.labels]
    label = st.sidebar.selectbox(
        "Class",
        labels,
        index=rule.positive if len(labels) == 2 else 0,
        help="The weights and coefficients are those of this class's log odds, against all other classes.",
        **kept(f"class_{opened.run.id}"),
    )
    return Score(f"log odds of {quote(label)}", labels.index(label))


def sample_note(opened: OpenedRun) -> str:
    """A sentence to append to a caption if only a sample of the subjects is shown, and otherwise nothing."""
    n_shown = len(opened.shown.cohort)
    n_subjects = len(opened.everyone.cohort)
    if n_shown == n_subjects:
        return ""
    return f" From a random {n_shown:,} of the {n_subjects:,} subjects."
