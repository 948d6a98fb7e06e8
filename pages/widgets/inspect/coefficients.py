"""In "What matters": the signed coefficients of a functional linear model that is fitted beside the transformer."""

import numpy as np
import streamlit as st

from core.charts import importance as charts
from core.cohort.cohort import Cohort
from core.cohort.outcomes.classes import DecisionRule
from core.explain.coefficients.model import Coefficients, FunctionalRegression, NotEstimable, Stretch
from core.jobs.opened_run import OpenedRun
from core.support.text import count, for_markdown, joined, listing, on_scale, quote

from ..shell.display import download_table, show_chart
from .controls import score_control, variable_control

_MOST_STRETCHES = 3
"""The most stretches of time on one side of zero that the sentence lists."""


def show(opened: OpenedRun) -> None:
    cohort = opened.everyone.cohort
    st.subheader("In which direction", anchor=False)
    variable = variable_control(opened)
    class_code, left_side = _left_side(opened)
    try:
        with st.spinner("Fitting a linear model to resamples of the subjects"):
            coefficients = opened.coefficients(variable, class_code)
    except NotEstimable as reason:
        st.info(for_markdown(f"A linear model's coefficient function β(t) cannot be estimated here. {reason}"))
        return

    overall = (
        f"One unit more of {quote(coefficients.variable)} throughout goes with a change in {left_side} of "
        f"{coefficients.integral.describe()}."
    )
    st.markdown(
        f"**{for_markdown(overall)}** {_describe_band(coefficients, cohort.time_name, left_side)} These coefficients "
        "are those of **a linear model fitted beside the transformer,** not the transformer's own."
    )
    regression = opened.functional_regression
    left, right = st.columns([3, 2], gap="medium") if coefficients.gamma else (st.container(), None)
    with left:
        caption = _caption(coefficients, regression, cohort, left_side)
        show_chart(charts.coefficient_function(coefficients, cohort), "Coefficient function", caption)
    if right is not None:
        with right:
            caption = "With 95% intervals, and the other inputs held fixed. Numbers are each in their own unit."
            show_chart(charts.covariate_coefficients(coefficients, left_side), "Covariates' coefficients", caption)
    if left_out := regression.covariates_left_out:
        st.caption(for_markdown(f"Constant, or known in too few subjects to have a coefficient: {listing(left_out)}."))
    download_table("Download these coefficients", coefficients.table, opened.run.file_name("csv", "coefficients"))


def _left_side(opened: OpenedRun) -> tuple[int | None, str]:
    """The code of any class that is modelled, and the words for the model's left side."""
    model = opened.everyone.model
    if not isinstance(model.calibration, DecisionRule):
        outcome = quote(opened.everyone.cohort.outcome_name)
        return None, model.kind.pick(regression=outcome, survival="log hazard")
    score = score_control(opened)
    return score.class_code, score.name


def _describe_band(coefficients: Coefficients, time_name: str, left_side: str) -> str:
    """A sentence in Markdown on where the band lies above zero, and where below."""
    variable = for_markdown(quote(coefficients.variable))
    stretches = coefficients.clear_stretches()
    if not stretches:
        return f"The band of β(t) for {variable} includes zero at all times."

    clauses = []
    for side, direction, is_above in (("above", "higher", True), ("below", "lower", False)):
        on_this_side = [stretch for stretch in stretches if stretch.is_above == is_above]
        if on_this_side:
            when = for_markdown(_when(on_this_side, coefficients.times, time_name))
            meaning = f"where higher values go with {direction} {for_markdown(left_side)}"
            clauses.append(f"{side} zero {when}, {meaning}")
    return f"The band of β(t) for {variable} lies {', and '.join(clauses)}."


def _when(stretches: list[Stretch], times: np.ndarray, time_name: str) -> str:
    """Some stretches of time in words, such as ``from 0 to 30 and at 90 (day)``."""
    first = stretches[0]
    if (first.start, first.end) == (times[0], times[-1]):
        return "at all times"
    phrases = []
    for stretch in stretches[:_MOST_STRETCHES]:
        start = on_scale(stretch.start, np.ptp(times))
        end = on_scale(stretch.end, np.ptp(times))
        phrases.append(f"at {start}" if start == end else f"from {start} to {end}")
    if len(stretches) > _MOST_STRETCHES:
        phrases.append(f"in {count(len(stretches) - _MOST_STRETCHES, 'later period')}")
    return f"{joined(phrases)} ({time_name})"


def _caption(coefficients: Coefficients, regression: FunctionalRegression, cohort: Cohort, left_side: str) -> str:
    subjects = f"{regression.n_given:,} training subjects"
    if len(regression.encoded) < regression.n_given:
        subjects = f"a random {len(regression.encoded):,} of the {subjects}"
    return (
        f"The change in {left_side} for each unit of {quote(coefficients.variable)} that lasts for one unit of "
        f"{quote(cohort.time_name)}, with any other inputs held fixed. From {subjects}. The 95% bootstrap band "
        "is widened for smoothing. It is for each time alone, so a short stretch away from zero may be chance."
    )
