"""Rates: the paper's theorems against measurements."""

import pandas as pd
import streamlit as st

from core.charts import rates as charts
from core.jobs.in_context import RateStudy
from core.studies import rates
from core.studies.rates import Row, Study

from ..shell import jobs
from ..shell.controls import seed_control
from ..shell.display import download_table, show_chart
from ..shell.links import linked
from ..shell.messages import guarded
from . import problem


def show() -> None:
    with st.sidebar:
        d, alpha, noise = problem.dimension("rates"), problem.smoothness("rates", 1.0), problem.noise("rates")
        with st.expander("Advanced"):
            why = "At each n. More narrow the bands."
            count = st.number_input(
                "Prompts", 10, 5_000, Study().repetitions, 50, help=why, **linked("rates_count", "prompts")
            )
            seed = seed_control("rates_seed", "Decides the prompts.", "seed")
        st.caption("Results for α = 1 and 2 ship with the app. Other settings are computed here, in a few minutes.")
    study = Study(d, alpha, round(noise, 6), count, seed)
    if (rows := rates.shipped_rows(study)) is not None:
        _show_rows(rows, study)
        return
    order = RateStudy.order(study)
    run = next(iter(jobs.store().find(order)), None)
    if run is None or not (run.is_live or run.is_complete):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Compute", type="primary", icon=":material/play_arrow:", on_click=guarded(jobs.start, order))
            st.markdown("These settings have not been computed in full. Points appear as they are done.")
    if run is not None and run.has_result:
        _show_rows(run.rows(), study)
    elif run is not None:
        jobs.show_unfinished(run, _status, lambda rows: _show_rows(rows, study), "the points", restart=None)


def _status(progress: dict[str, int]) -> str:
    return f"Computing, {progress['step']} of {progress['steps']} points done"


def _show_rows(rows: list[Row], study: Study) -> None:
    if len(exact := rates.select(rows, "risk")["exact"]) > 2:
        fitted = rates.slope(exact)
        st.markdown(
            f"The exact estimator's excess risk falls with slope **{fitted.value:.2f}** (95% CI {fitted.low:.2f} to "
            f"{fitted.high:.2f}). The minimax slope, −2α/(2α + d), is **{study.minimax_slope:.2f}** as n grows."
        )
    caption = (
        f"Hölder functions; {study.repetitions:,} prompts a point, with 95% Monte Carlo bands. Trained is the shipped "
        "transformer, which was never told α and has seen no n past 1,024. Its width is fixed, so it must level off."
    )
    caption += (
        " Minimax is the worst case over all α-smooth functions, in the limit. An average over one family, "
        "at these sizes, can fall faster or slower."
    )
    caption += " Queries keep 0.25 from the boundary." * (study.d > 1)
    show_chart(charts.risk_by_size(rows, study), "Risk against n", caption)
    if rates.select(rows, "depth"):
        left, right = st.columns(2, gap="medium")
        with left:
            caption = (
                "Until 99% of queries are within 1/n of the exact estimate. Whitening is tuned to each case. "
                "The depths are worked out from the designs' singular values, since descent's are too many to run. "
                "They can fall as n grows, because fuller windows are better conditioned."
            )
            show_chart(charts.size_needed(rows, study, False), "Blocks needed for error 1/n", caption)
        with right:
            caption = (
                "At the theorem's widths, zeros included. Grey: the orders that the paper quotes for its own and "
                "earlier constructions. They come without constants, so compare slopes, not heights."
            )
            show_chart(charts.size_needed(rows, study, True), "Parameters needed for error 1/n", caption)
    if rates.select(rows, "prompts"):
        caption = (
            f"One transformer for each Γ, trained for {rates.TRAINING_STEPS:,} steps at n = {rates.TRAINING_SIZE} with "
            "32 queries a prompt. Bands cover the test prompts, not the training seed."
        )
        show_chart(charts.risk_by_prompts(rows), "Risk against the number of pretraining prompts", caption)
    download_table("Download these results", lambda: pd.DataFrame(rows), "in-context-rates.csv")
