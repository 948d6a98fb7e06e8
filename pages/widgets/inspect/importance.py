"""The "What matters" section: the measured effect of hiding each time and each input, beside the attention it gets."""

import numpy as np
import pandas as pd
import streamlit as st

from core.charts import importance as charts
from core.cohort.cohort import Cohort
from core.explain.effects import Importance
from core.explain.peaks import clear_peak, when_seen
from core.jobs.opened_run import OpenedRun
from core.support.estimate import Estimate
from core.support.progress import Progress
from core.support.text import for_markdown

from ..shell.display import download_table, show_chart
from . import coefficients
from .controls import sample_note
from .shares import show_share_under_attention


def show(opened: OpenedRun) -> None:
    cohort = opened.shown.cohort
    by_time, by_input = _measure(opened)

    st.markdown(
        f"{_describe_peaks(by_time, cohort)} **Attention to a visit is not an effect,** nor a "
        "coefficient: it has no sign, and a visit can be attended to without changing the prediction."
    )
    _show_times(by_time, cohort, sample_note(opened))
    show_share_under_attention(opened)
    if by_input.parts:
        _show_inputs(by_input, cohort, with_attention=opened.shown.attends_across_inputs)
    download_table(
        "Download these profiles",
        lambda: pd.concat([_table(by_time, "time"), _table(by_input, "input")]),
        opened.run.file_name("csv", "importance"),
    )
    coefficients.show(opened)


def _measure(opened: OpenedRun) -> tuple[Importance[float], Importance[str]]:
    """The importance of times and of inputs, with a progress bar while they are first computed."""
    place = st.empty()

    def draw_bar(progress: Progress) -> bool:
        text = f"{progress.stage}, and predicting again: {progress.step + 1:,} of {progress.steps:,}"
        place.progress(progress.step / progress.steps, text=text)
        return False

    measured = opened.importance(draw_bar)
    place.empty()
    return measured


def _describe_peaks(by_time: Importance[float], cohort: Cohort) -> str:
    """A sentence in Markdown on when the effect is highest, and when the attention is."""

    def when(window: int) -> str:
        return f"**{for_markdown(when_seen(cohort, np.array(by_time.parts), window))}**"

    effect_peak = clear_peak(by_time.effect)
    if effect_peak is None:
        effect_clause = "No window's effect stands out"
    else:
        effect_clause = f"Predictions move most when the visits {when(effect_peak)} are hidden"

    attention_peak = clear_peak(by_time.attention)
    if attention_peak is None:
        return f"{effect_clause}, and attention has no clear peak."
    return f"{effect_clause}, and attention is highest {when(attention_peak)}."


def _show_times(by_time: Importance[float], cohort: Cohort, note_on_sample: str) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        fewest, most = by_time.effect_subjects.min(), by_time.effect_subjects.max()
        how_many = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
        caption = (
            f"Among the {how_many} subjects seen both in a window and elsewhere, "
            "with 95% bootstrap bands over them. "
            f"It is what this model uses, not what causes the outcome.{note_on_sample}"
        )
        figure = charts.over_time(by_time.parts, by_time.effect, cohort, is_effect=True)
        show_chart(figure, "Measured effect", caption)
    with right:
        caption = "Received from a subject's visits, over all blocks and heads, among those seen in that window."
        if cohort.case is not None:
            caption += " A visit can matter where β is zero, by telling of its neighbours or of the subject's group."
        figure = charts.over_time(by_time.parts, by_time.attention, cohort, is_effect=False)
        show_chart(figure, "Attention received", caption)


def _show_inputs(by_input: Importance[str], cohort: Cohort, with_attention: bool) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        caption = "An input that others can stand in for has a small effect, even if it predicts well."
        if not set(cohort.variables) & set(by_input.parts):
            caption += " The only measured variable is not among them, since a prediction needs a visit."
        caption = f"{caption} {by_input.note_on_limit()}"
        figure = charts.by_input(by_input.parts, by_input.effect, cohort, is_effect=True)
        show_chart(figure, "Effect of hiding an input", caption)
    if not with_attention:
        right.caption("This model reads each variable alone, so no input competes with another for attention.")
        return
    with right:
        figure = charts.by_input(by_input.parts, by_input.attention, cohort, is_effect=False)
        show_chart(figure, "Attention to an input")


def _table(importance: Importance, first_column: str) -> pd.DataFrame:
    """A row for each window or input, which the first column names."""
    return pd.DataFrame(
        {
            first_column: importance.parts,
            **_columns("attention", importance.attention),
            **_columns("effect", importance.effect),
            "subjects": importance.effect_subjects,
        }
    )


def _columns(name: str, estimates: list[Estimate]) -> dict[str, list[float]]:
    return {
        name: [estimate.value for estimate in estimates],
        f"{name}_low": [estimate.low for estimate in estimates],
        f"{name}_high": [estimate.high for estimate in estimates],
    }
