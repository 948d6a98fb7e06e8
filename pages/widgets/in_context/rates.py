"""The section named "Rates": the theorems of the in-context paper, compared with measurements.

A *study* (core/studies/rates.py) measures three things, each as rows of a table: the excess risk against n, the depth
that an error of 1/n takes, and the excess risk against Γ, the number of pretraining prompts. Some studies ship with
the app. Any other is computed as a background job, and drawn as its rows arrive.
"""

from functools import partial

import pandas as pd
import streamlit as st

from core.charts.in_context import rates as charts
from core.jobs.in_context import RateStudy
from core.studies import rates
from core.studies.rates import RateSettings, Row

from ..shell import jobs
from ..shell.controls import seed_control
from ..shell.display import download_table, show_chart
from ..shell.links import linked
from ..shell.messages import guarded
from . import problem_controls

_MIN_SIZES_FOR_A_SLOPE = 3


def show() -> None:
    """Draw the section and its sidebar."""
    with st.sidebar:
        study = _study_controls()
    shipped_rows = rates.shipped_rows(study)
    if shipped_rows is None:
        _show_job(study)
    else:
        _show_results(study, shipped_rows)


def _study_controls() -> RateSettings:
    d = problem_controls.dimension("rates")
    alpha = problem_controls.smoothness("rates", default=1.0)
    noise = problem_controls.noise("rates")
    with st.expander("Advanced"):
        repetitions = st.number_input(
            "Prompts",
            min_value=10,
            max_value=5_000,
            value=RateSettings().repetitions,
            step=50,
            help="At each n. More narrow the bands.",
            **linked("rates_count", parameter="prompts"),
        )
        seed = seed_control("rates_seed", help="Decides the prompts.", parameter="seed")
    st.caption("Results for α = 1 and 2 ship with the app. Other settings are computed here, in a few minutes.")
    # Shipped and stored studies are found by equal settings, so the slider's rounding error is removed.
    return RateSettings(d=d, alpha=alpha, noise=round(noise, 6), repetitions=repetitions, seed=seed)


def _show_job(study: RateSettings) -> None:
    """Draw the study's newest run, under a button to compute it unless that run is in progress or complete."""
    order = RateStudy.order(study)
    runs = jobs.store().find(order)  # newest first
    run = runs[0] if runs else None
    if run is None or not (run.is_live or run.is_complete):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Compute", type="primary", icon=":material/play_arrow:", on_click=guarded(jobs.start, order))
            st.markdown("These settings have not been computed in full. Points appear as they are done.")

    if run is None:
        return
    if run.has_result:
        _show_results(study, run.rows())
    else:
        jobs.show_unfinished(run, _progress_text, partial(_show_results, study), stop_keeps="the points", restart=None)


def _progress_text(progress: dict[str, int]) -> str:
    return f"Computing, {progress['step']} of {progress['steps']} points done"


def _show_results(study: RateSettings, rows: list[Row]) -> None:
    """Draw each part of the study that has rows so far, and offer the rows as a table."""
    _show_slope(study, rows)
    _show_risk_by_size(study, rows)
    if rates.rows_of_part(rows, "depth"):
        _show_size_needed(study, rows)
    if rates.rows_of_part(rows, "prompts"):
        _show_risk_by_prompts(rows)
    download_table("Download these results", lambda: pd.DataFrame(rows), "in-context-rates.csv")


def _show_slope(study: RateSettings, rows: list[Row]) -> None:
    """Give the measured slope of log risk on log n beside the theorem's, once enough sizes are done."""
    exact_rows = rates.rows_of_part(rows, "risk")["exact"]
    if len(exact_rows) < _MIN_SIZES_FOR_A_SLOPE:
        return
    slope = rates.slope(exact_rows)
    st.markdown(
        f"The exact estimator's excess risk falls with slope **{slope.value:.2f}** (95% CI {slope.low:.2f} to "
        f"{slope.high:.2f}). The minimax slope, −2α/(2α + d), is **{study.minimax_slope:.2f}** as n grows."
    )


def _show_risk_by_size(study: RateSettings, rows: list[Row]) -> None:
    caption = (
        f"Hölder functions; {study.repetitions:,} prompts a point, with 95% Monte Carlo bands. Trained is the shipped "
        "transformer, which was never told α and has seen no n past 1,024. Its width is fixed, so it must level off. "
        "Minimax is the worst case over all α-smooth functions, in the limit. An average over one family, "
        "at these sizes, can fall faster or slower."
    )
    if study.d > 1:
        caption += " Queries keep 0.25 from the boundary."
    show_chart(charts.risk_by_size(rows, study), "Risk against n", caption)


def _show_size_needed(study: RateSettings, rows: list[Row]) -> None:
    """Draw the blocks, and the parameters, that the constructed transformer needs to come within 1/n of exact."""
    left, right = st.columns(2, gap="medium")
    with left:
        caption = (
            "Until 99% of queries are within 1/n of the exact estimate. Whitening is tuned to each case. "
            "The depths are worked out from the designs' singular values, since descent's are too many to run. "
            "They can fall as n grows, because fuller windows are better conditioned."
        )
        show_chart(charts.size_needed(rows, study, parameters=False), "Blocks needed for error 1/n", caption)
    with right:
        caption = (
            "At the theorem's widths, zeros included. Grey: the orders that the paper quotes for its own and "
            "earlier constructions. They come without constants, so compare slopes, not heights."
        )
        show_chart(charts.size_needed(rows, study, parameters=True), "Parameters needed for error 1/n", caption)


def _show_risk_by_prompts(rows: list[Row]) -> None:
    caption = (
        f"One transformer for each Γ, trained for {rates.TRAINING_STEPS:,} steps at n = {rates.TRAINING_SIZE} with "
        "32 queries a prompt. Bands cover the test prompts, not the training seed."
    )
    show_chart(charts.risk_by_prompts(rows), "Risk against the number of pretraining prompts", caption)
