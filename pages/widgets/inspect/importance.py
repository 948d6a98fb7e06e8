"""What matters: attention beside measured effects."""

import numpy as np
import pandas as pd
import streamlit as st

from core.charts import importance as charts
from core.explain.effects import Importance, clear_peak
from core.jobs.opened_run import OpenedRun
from core.support.text import for_markdown, moment

from ..shell.display import download_table, show_chart
from .choices import sample_note


def show(opened: OpenedRun) -> None:
    cohort = opened.shown.cohort
    with st.spinner("Hiding visits, and predicting again"):
        (times, by_time), (names, by_input) = opened.by_time, opened.by_input
    moved, attended = (
        None if peak is None else f"near **{for_markdown(moment(times[peak], np.ptp(times), cohort.time_name))}**"
        for peak in map(clear_peak, (by_time.effect, by_time.attention))
    )
    sentence = f"Predictions move most when the visits {moved} are hidden" if moved else "No window's effect stands out"
    sentence += f", and attention is highest {attended}." if attended else ", and attention has no clear peak."
    st.markdown(
        f"{sentence} **Attention is not an effect,** and its weights are not coefficients: they have no sign, "
        "and a visit can be attended to without changing the prediction."
    )
    left, right = st.columns(2, gap="medium")
    with left:
        caption = (
            f"Among the {by_time.subjects.min():,} to {by_time.subjects.max():,} subjects seen both in a window and "
            "elsewhere, with 95% bootstrap bands over them. "
            f"It is what this model uses, not what causes the outcome.{sample_note(opened)}"
        )
        show_chart(charts.over_time(times, by_time.effect, cohort, True), "Measured effect", caption)
    with right:
        caption = "Received from a subject's visits, over all blocks and heads, among those seen in that window."
        if cohort.case is not None:
            caption += " A visit can matter where β is zero, by telling of its neighbours or of the subject's group."
        show_chart(charts.over_time(times, by_time.attention, cohort, False), "Attention received", caption)
    if names:
        left, right = st.columns(2, gap="medium")
        with left:
            caption = "An input that others can stand in for has a small effect, even if it predicts well."
            show_chart(charts.by_input(names, by_input.effect, cohort, True), "Effect of hiding an input", caption)
        with right:
            show_chart(charts.by_input(names, by_input.attention, cohort, False), "Attention to an input")
    parts = [_table(by_time, "time", times), _table(by_input, "input", names)]
    download_table("Download these profiles", lambda: pd.concat(parts), opened.run.file_name("csv", "importance"))


def _table(found: Importance, name: str, things: np.ndarray | list[str]) -> pd.DataFrame:
    columns = [f"{measure}{end}" for measure in ("attention", "effect") for end in ("", "_low", "_high")]
    table = pd.DataFrame(np.c_[found.attention, found.effect], columns=columns).assign(subjects=found.subjects)
    return table.set_axis(things).reset_index(names=name)
