"""The Borrowing section, for the pretrained IDAT: a prediction as a weighted sum over the training subjects.

core/explain/prompt.py has the terms. A *score* is what the sum gives: the prediction, a log odds, or a log hazard.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import streamlit as st
from scipy.special import expit

from core.charts import weights as charts
from core.charts.embeddings import curves
from core.cohort.cohort import Cohort
from core.cohort.outcomes.events import risks_of
from core.explain.pretrained import InspectedPretrained
from core.explain.prompt import CohortPrompt, WeightedSum
from core.jobs.opened_run import OpenedRun
from core.support.text import count, for_markdown, percentage, rounded

from ..shell.display import download_table, show_chart, show_table
from .controls import Score, score_control, subject_control, variable_control

_MOST_LENDERS = 6


class _Wording(NamedTuple):
    """What the page calls a response, and how it explains the sum."""

    response: str
    explanation: str


_FOR_NUMBERS = _Wording(
    "outcome",
    "The weights are those of a ridge regression on the model's features. A negative one lets the prediction "
    "move away from a subject who is unlike this one.",
)
_FOR_CLASSES = _Wording(
    "working response",
    "A working response is a training subject's own fitted log odds, raised if it has the class and lowered if "
    "not, the more so the more its class was a surprise. Logistic regression is least squares on those.",
)
_FOR_EVENTS = _Wording(
    "working response",
    "A working response is a training subject's own fitted log hazard, raised if it had the event and lowered if "
    "not, the more so the less that was expected. Cox's regression is least squares on those.",
)


def show(opened: OpenedRun, everyone: InspectedPretrained) -> None:
    position = subject_control(opened)
    variable = variable_control(opened)
    score = score_control(opened)
    wording = everyone.model.kind.pick(regression=_FOR_NUMBERS, classification=_FOR_CLASSES, survival=_FOR_EVENTS)

    subject = everyone.only(position)
    prompt = _prompt(opened.key, opened, everyone)
    (weighted_sum,) = prompt.weighted_sums(subject, score.class_code)
    st.markdown(_describe(weighted_sum, subject.cohort, score, wording))
    _show_lenders(weighted_sum, subject.cohort, variable, score, wording)
    _show_sum(weighted_sum, score, wording)
    for note in _notes(weighted_sum, subject):
        st.caption(for_markdown(note))
    download_table(
        "Download all weights",
        weighted_sum.table,
        opened.run.file_name("csv", "weights"),
        f"A row for each training subject. The column term adds up to the {for_markdown(score.name)}.",
    )


@st.cache_resource(scope="session", max_entries=2, show_spinner="Reading the training subjects")
def _prompt(run_key: str, _opened: OpenedRun, _everyone: InspectedPretrained) -> CohortPrompt:
    return CohortPrompt(_everyone, _opened.training)


def _describe(weighted_sum: WeightedSum, subject: Cohort, score: Score, wording: _Wording) -> str:
    weights = weighted_sum.weights
    return (
        f"For subject {for_markdown(subject.ids[0])}, the {for_markdown(score.name)} is "
        f"**{rounded(weighted_sum.total)}**: exactly the sum of weight × {wording.response} over the "
        f"{len(weights):,} training subjects. The weights sum to 1, the heaviest is {rounded(weights.max())}, and "
        f"{np.sum(weights < 0):,} of them fall below zero."
    )


def _show_lenders(weighted_sum: WeightedSum, subject: Cohort, variable: int, score: Score, wording: _Wording) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        caption = wording.explanation
        if len(weighted_sum.weights) > charts.MOST_LENDERS_DRAWN:
            caption += f" The {charts.MOST_LENDERS_DRAWN:,} largest weights are drawn."
        figure = charts.lenders(weighted_sum, f"a training subject's {wording.response}", score.name)
        show_chart(figure, "Whom it borrows from", caption)
    with right:
        heaviest = weighted_sum.lenders[weighted_sum.heaviest_first[:_MOST_LENDERS]]
        figure = curves(heaviest, variable, featured=subject).update_layout(height=charts.HEIGHT)
        caption = (
            f"The {len(heaviest)} with the most weight. They are often more extreme than the subject, "
            "since such subjects say most about a slope."
        )
        show_chart(figure, "Its visits, and the heaviest lenders'", caption)


def _show_sum(weighted_sum: WeightedSum, score: Score, wording: _Wording) -> None:
    term_name = f"weight × {wording.response}"
    left, right = st.columns(2, gap="medium")
    with left:
        st.markdown("**How it adds up**")
        show_table(_sum_table(weighted_sum, ["Lender", "Weight", wording.response.capitalize(), "Product"]))
    with right:
        show_chart(charts.running_total(weighted_sum, term_name, score.name), "The running total")


def _sum_table(weighted_sum: WeightedSum, headings: list[str]) -> pd.DataFrame:
    """A row for each of the heaviest lenders, for the other positive and negative ones together, and for the total."""
    weights = weighted_sum.weights
    heaviest, others = np.split(weighted_sum.heaviest_first, [_MOST_LENDERS])
    rows = []
    for lender in heaviest:
        numbers = (weights[lender], weighted_sum.responses[lender], weighted_sum.terms[lender])
        rows.append([f"Subject {weighted_sum.lenders.ids[lender]}", *map(rounded, numbers)])
    for sign, group in (("positive", others[weights[others] >= 0]), ("negative", others[weights[others] < 0])):
        if len(group) > 0:
            label = count(len(group), f"other {sign} weight")
            rows.append([label, rounded(weights[group].sum()), "", rounded(weighted_sum.terms[group].sum())])
    rows.append(["Total", rounded(weights.sum()), "", rounded(weighted_sum.total)])
    return pd.DataFrame(rows, columns=headings)


def _notes(weighted_sum: WeightedSum, subject: InspectedPretrained) -> list[str]:
    """Whatever keeps the sum from being read at face value."""
    notes = []
    is_itself = weighted_sum.lenders.ids == subject.cohort.ids[0]
    if is_itself.any():
        own_weight = rounded(weighted_sum.weights[is_itself][0])
        notes.append(f"The model was fitted to this subject, whose own outcome has the weight {own_weight}.")
    write_notes = subject.model.kind.pick(
        regression=_notes_on_numbers, classification=_notes_on_classes, survival=_notes_on_events
    )
    return notes + write_notes(weighted_sum, subject)


def _notes_on_numbers(weighted_sum: WeightedSum, _subject: InspectedPretrained) -> list[str]:
    n_wild = int(np.sum(weighted_sum.responses != weighted_sum.lenders.outcome))
    if n_wild == 0:
        return []
    return [f"The sum has the nearest ordinary value in place of {count(n_wild, 'wild outcome')}, as the fit had."]


def _notes_on_classes(weighted_sum: WeightedSum, subject: InspectedPretrained) -> list[str]:
    notes = [f"The probability is 1 / (1 + exp(−log odds)), or {percentage(expit(weighted_sum.total))}."]
    if subject.slopes.shape[1] > 1:
        notes = [f"Each class is set against the rest. {notes[0]} All classes' are then scaled to sum to 1."]
    return notes + _notes_on_unknown_categories(subject, "log odds", "probability")


def _notes_on_events(weighted_sum: WeightedSum, subject: InspectedPretrained) -> list[str]:
    risk = percentage(float(risks_of(np.array(weighted_sum.total))))
    note = f"The risk by the horizon is 1 − exp(−cumulative hazard), or {risk}."
    return [note, *_notes_on_unknown_categories(subject, "log hazard", "risk")]


def _notes_on_unknown_categories(subject: InspectedPretrained, summed: str, predicted: str) -> list[str]:
    codes = [subject.encoded.covariates[name] for name in subject.model.schema.category_shares]
    if not np.isnan(codes).any():
        return []
    return [
        f"This subject has an unknown category. The sum is the mean {summed} over the categories, while the "
        f"prediction is the mean {predicted}, so the two differ a little."
    ]
