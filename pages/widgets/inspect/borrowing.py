"""The Borrowing section, for IDAT: which reference subjects one subject draws on, through inter-sample attention.

The *reference subjects* are the training subjects that a model keeps. Those who get weight are the *lenders*.
"""

import numpy as np
import streamlit as st

from core.charts import attention as charts
from core.charts.embeddings import curves
from core.cohort.cohort import Cohort
from core.cohort.descriptions import outcomes_to_show
from core.explain.borrowing import Borrowing, borrowing, reference_subjects
from core.explain.idat import InspectedIDAT
from core.explain.inspected import AttentionHead
from core.jobs.opened_run import OpenedRun
from core.support.text import for_markdown, on_scale

from ..shell.display import show_chart
from .controls import head_controls, subject_control, variable_control

_MOST_LENDERS = 10
_NEARLY_EVEN = 0.9
"""The ratio of the effective to the available number of subjects above which weights are called nearly even."""


def show(opened: OpenedRun, everyone: InspectedIDAT) -> None:
    if not opened.has_inter_sample_attention:
        st.info("This run has no inter-sample attention, so it borrows from nobody. Choose another run.")
        return
    position = subject_control(opened)
    head = head_controls(opened)
    variable = variable_control(opened)

    subject = everyone.cohort[position]
    reference = reference_subjects(everyone, opened.training)
    borrowed = _borrowing(opened.key, position, variable, everyone)
    if len(borrowed.times) == 0:
        st.info(f"This subject has no measurement of {for_markdown(subject.variables[variable])}. Choose another.")
        return
    _show_summary(subject, borrowed, head, n_reference=len(reference))

    heaviest = borrowed.lenders(head, _MOST_LENDERS)
    lenders = reference[heaviest]
    left, right = st.columns(2, gap="medium")
    with left:
        names = _lender_names(lenders, reference)
        caption = (
            f"The {len(lenders)} with the most weight in all; the others have the rest. Empty: not seen then. "
            "Times are the model's grid points."
        )
        show_chart(charts.lenders(borrowed, head, heaviest, names, subject.time_name), "Whom it borrows from", caption)
    with right:
        sees_outcomes = everyone.idat.network.settings.show_outcome
        caption = "" if sees_outcomes else "Their outcomes are shown to you, and not to the model."
        show_chart(curves(lenders, variable, featured=subject), "Their curves and outcomes", caption)
    show_chart(
        charts.effective_numbers(borrowed, head, subject.time_name),
        "The effective number of subjects",
        "Lemma 9 of the IDAT paper: averaging alike subjects divides their noise's variance by 1/Σw². "
        "Averaging unlike ones adds bias. The section With and without measures the net result.",
    )


def _show_summary(subject: Cohort, borrowed: Borrowing, head: AttentionHead, n_reference: int) -> None:
    effective = borrowed.effective_number(head)
    st.markdown(
        f"At a visit, subject {for_markdown(subject.ids[0])} averages over **{effective.mean():.1f}** "
        f"subjects in effect, of the {borrowed.available.mean():.1f} that it can reach: itself, and those of the "
        f"model's {n_reference} reference subjects who were seen at that time."
    )
    if effective.sum() > _NEARLY_EVEN * borrowed.available.sum():
        st.caption("These weights are nearly even, so the heaviest subjects are just those who share its visit times.")


def _lender_names(lenders: Cohort, reference: Cohort) -> list[str]:
    """Each lender's id and outcome. A number is rounded to suit the range of all the reference outcomes."""
    outcomes = outcomes_to_show(lenders).tolist()
    needs_rounding = lenders.outcome_kind.pick(regression=True, classification=False, survival=False)
    if needs_rounding:
        span = np.ptp(np.asarray(reference.outcome))
        outcomes = [on_scale(outcome, span) for outcome in outcomes]
    return [f"{lender} (outcome {outcome})" for lender, outcome in zip(lenders.ids, outcomes, strict=True)]


@st.cache_resource(scope="session", max_entries=16, show_spinner=False)
def _borrowing(run_key: str, position: int, variable: int, _everyone: InspectedIDAT) -> Borrowing:
    return borrowing(_everyone.only(position), variable)
