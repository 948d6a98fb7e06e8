"""The Data page's section on subjects' curves: any subject's reconstruction and forecast, and everyone's as files."""

import math

import numpy as np
import streamlit as st

from core.charts import curves as charts
from core.cohort.cohort import Cohort
from core.features.curve_process import CurveProcess, fit_process
from core.studies import subject_curves
from core.support import limits
from core.support.errors import IDATLabError
from core.support.text import for_markdown, rounded

from ..shell.datasets import Dataset
from ..shell.display import csv_name, download_table, on_demand, show_chart
from ..shell.links import linked
from ..shell.memory import kept
from ..shell.quick_work import result_or_progress

_LEVELS = (0.5, 0.8, 0.9, 0.95)
_MOST_LISTED = 5_000
"""A larger cohort gets a box in which to type an id, since a list of them all would slow the page."""
_SCORES_NAMED = 4
_HEIGHT = 420


def show_subject_curves(dataset: Dataset, variable: int) -> None:
    """Draw the section for the variable at this position. It covers every subject, with an outcome or without."""
    section = on_demand("A subject's curve, with its band, forecast and scores", key="curves", parameter="curves")
    if section is None:
        return
    cohort = dataset.cohort
    with section:
        with st.container(horizontal=True):
            position = _subject_control(dataset)
            level = _level_control()
        try:
            key = f"curves {dataset.digest} {variable}"
            process = result_or_progress(key, lambda _: fit_process(cohort, variable), "Fitting the curves", _HEIGHT)
        except IDATLabError as refusal:
            st.info(for_markdown(str(refusal)))
            return
        if process is None:
            return
        if position is None:
            st.info("No subject has that id.")
        else:
            _show_subject(process, cohort, variable, position, level)
        _show_downloads(process, dataset, variable, level)


def _subject_control(dataset: Dataset) -> int | None:
    """The position of the chosen subject, or None for an id that nobody has."""
    ids = dataset.cohort.ids
    state = kept(f"curve_subject_{dataset.digest[:12] if dataset.simulation is None else len(ids)}")
    if len(ids) <= _MOST_LISTED:
        chosen = st.selectbox("Subject", ids.tolist(), help="Type to search.", width=220, **state)
    else:
        chosen = st.text_input("Subject", value=ids[0], help="Its id.", width=220, **state).strip()
    positions = np.flatnonzero(ids == chosen)
    return int(positions[0]) if len(positions) else None


def _level_control() -> float:
    return st.selectbox(
        "Band",
        _LEVELS,
        index=_LEVELS.index(0.9),
        format_func=lambda level: f"{level:.0%}",
        help="The chance that the band holds the true curve at any one time.",
        width=120,
        **linked("curve_level", "curve_level"),
    )


def _show_subject(process: CurveProcess, cohort: Cohort, variable: int, position: int, level: float) -> None:
    times = subject_curves.times_to_draw(process)
    curves = subject_curves.reconstruct(process, cohort, variable, times, level, np.array([position]))
    scores = subject_curves.scores(process, cohort, variable, np.array([position]))[0]
    named = ", ".join(rounded(score) for score in scores[:_SCORES_NAMED])
    more = ", …" if len(scores) > _SCORES_NAMED else "."

    caption = [
        f"The {level:.0%} band is for the curve, not for a new measurement.",
        subject_curves.describe_noise(process, cohort, variable),
        "Past the cohort's last visit, curves are assumed to go on changing as they did.",
        *subject_curves.notes_on_variable(cohort, variable),
    ]
    show_chart(charts.subject_curve(curves, cohort[position], variable), "Reconstructed curve", " ".join(caption))
    st.markdown(f"**Scores** say how far the curve lies from the mean along each principal component: {named}{more}")


def _show_downloads(process: CurveProcess, dataset: Dataset, variable: int, level: float) -> None:
    cohort = dataset.cohort
    name = f"{cohort.variables[variable]} {dataset.label}"
    times = subject_curves.times_to_draw(process)
    every = math.ceil(len(cohort) * len(times) / limits.ROWS)  # a huge cohort gets every second or third time
    with st.container(horizontal=True):
        download_table(
            "Download all curves",
            lambda: subject_curves.reconstruct(process, cohort, variable, times[::every], level).table(),
            csv_name(f"curves {name}"),
            help="A row for each subject and time, as idatlab curves gives them.",
        )
        download_table(
            "Download all scores",
            lambda: subject_curves.scores_table(process, cohort, variable),
            csv_name(f"scores {name}"),
            help="A row for each subject, in the variable's unit.",
        )
