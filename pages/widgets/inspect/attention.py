"""Attention: over one subject's times, and across subjects."""

import numpy as np
import streamlit as st

from core.charts import attention as charts
from core.charts.embeddings import curves
from core.cohort.outcomes import Classes
from core.explain.attention import Attention, subject_attention
from core.explain.borrowing import Borrowing, borrowing
from core.jobs.opened_run import OpenedRun
from core.support.text import for_markdown, moment, on_scale

from ..shell.display import show_chart
from ..shell.memory import kept
from .choices import layer_controls, sample_note, subject_control, variable_control

_LENDERS = 10


def show_over_time(opened: OpenedRun) -> None:
    scopes = ["The cohort", "One subject"]
    scope = st.sidebar.segmented_control(
        "Attention of", scopes, default=scopes[0], required=True, **kept("attention_of")
    )
    subject = subject_control(opened) if scope == scopes[1] else None
    layer, variable, cohort = layer_controls(opened), variable_control(opened), opened.shown.cohort
    attention = opened.attention if subject is None else _of_subject(opened.run.id, subject, opened)
    own = attention.windows.of_variable(variable)
    matrix = attention.matrices[layer][own, own]
    if np.isnan(matrix).all():
        st.info(f"There is no measurement of {for_markdown(cohort.variables[variable])} here. Choose another.")
        return
    means = np.nansum(matrix, axis=0) / np.maximum(np.sum(~np.isnan(matrix), axis=0), 1)
    times = attention.windows.times
    peak = moment(times[means.argmax()], np.ptp(times), cohort.time_name)
    st.markdown(
        f"In block {layer[0] + 1}, head {layer[1] + 1}, visits attend most to those near "
        f"**{for_markdown(peak)}**. "
        "Attention is not an effect: see *What matters*."
    )
    left, right = st.columns([2, 3], gap="medium")
    with left:
        show_chart(charts.overview(attention, variable, layer), "Every block and head", "Choose one in the sidebar.")
    with right:
        caption = "Empty cells were not observed. Purple ones were, and get no weight. "
        if subject is None:
            caption += "Each cell averages only those seen at both times, and 1 is an even share of a subject's tokens."
            caption += sample_note(opened)
        else:
            caption += "Each row sums to one. Visits close in time share a cell."
        if opened.settings.unobserved == "zero":
            caption += " This model fills unobserved times with zeros, and attends to them too."
        show_chart(charts.focus(attention, cohort, variable, layer, subject is not None), "In focus", caption)


def show_borrowing(opened: OpenedRun) -> None:
    if not opened.settings.inter_sample:
        st.info("This run has no inter-sample attention, so it borrows from nobody. Choose another run.")
        return
    subject, layer, variable = subject_control(opened), layer_controls(opened), variable_control(opened)
    found, own = _borrowing(opened.run.id, subject, variable, opened), opened.everyone.cohort[subject]
    if len(found.times) == 0:
        st.info(f"This subject has no measurement of {for_markdown(own.variables[variable])}. Choose another.")
        return
    chosen = found.lenders(*layer, _LENDERS)
    lenders = opened.reference[chosen]
    st.markdown(
        f"At a visit, subject {for_markdown(own.ids[0])} averages over **{found.effective_number(*layer).mean():.1f}** "
        f"subjects in effect, of the {found.available.mean():.1f} that it can reach: itself, and those of the model's "
        f"{len(opened.reference)} reference subjects who were seen at that time."
    )
    if found.effective_number(*layer).sum() > 0.9 * found.available.sum():
        st.caption("These weights are nearly even, so the heaviest subjects are just those who share its visit times.")
    left, right = st.columns(2, gap="medium")
    with left:
        outcomes = np.asarray(lenders.outcome).tolist()
        if not isinstance(lenders.outcome_kind, Classes):
            span = np.ptp(np.asarray(opened.reference.outcome))
            outcomes = [on_scale(outcome, span) for outcome in outcomes]
        names = [f"{name} (outcome {outcome})" for name, outcome in zip(lenders.ids, outcomes, strict=True)]
        caption = f"The {len(chosen)} with the most weight in all; the others have the rest. Empty: not seen then."
        caption += " Times are the model's grid points."
        show_chart(charts.lenders(found, layer, chosen, names, own.time_name), "Whom it borrows from", caption)
    with right:
        caption = "" if opened.settings.show_outcome else "Their outcomes are shown to you, and not to the model."
        show_chart(curves(lenders, variable, own), "Their curves and outcomes", caption)
    caption = (
        "Lemma 9 of the IDAT paper: averaging alike subjects divides their noise's variance by 1/Σw². "
        "Averaging unlike ones adds bias. The section With and without measures the net result."
    )
    show_chart(charts.effective_numbers(found, layer, own.time_name), "The effective number of subjects", caption)


@st.cache_resource(max_entries=16, show_spinner=False)
def _of_subject(run_id: str, subject: int, _opened: OpenedRun) -> Attention:
    return subject_attention(_opened.everyone.only(subject))


@st.cache_resource(max_entries=16, show_spinner=False)
def _borrowing(run_id: str, subject: int, variable: int, _opened: OpenedRun) -> Borrowing:
    return borrowing(_opened.everyone.only(subject), variable)
