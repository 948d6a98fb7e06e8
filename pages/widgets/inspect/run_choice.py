"""Which run is inspected: the sidebar's list of stored runs, and what is offered while there is none to inspect."""

import streamlit as st

from core.evaluation.report import Request
from core.jobs.opened_run import OpenedRun
from core.jobs.training import Run

from ..shell import jobs
from ..shell.datasets import Simulation, simulated_dataset
from ..shell.messages import guarded
from ..train import runs
from ..train.run_view import show_run

_DEMO = Simulation("III", n=600, observed=0.15)
_SLIGHT_SHARE = 0.05
"""The share of the predictions' variance that attention must account for, or the page warns that it does little."""
_PLAY_ICON = ":material/play_arrow:"
_LIST_KEY = "inspected"


def choose_run() -> OpenedRun | None:
    """Draw the choice of a run, and open it. Return None while no finished run is chosen."""
    current = jobs.current(Run)
    every_run = jobs.store().runs(Run)  # newest first
    inspectable = {run.id: run for run in every_run if _has_attention(run)}

    if current is not None and current.id in inspectable:
        default_id = current.id
    elif current is not None and current.has_result:
        # This is a run of Auto. To show another run in its place, unasked, would mislead.
        _offer_idat(current)
        default_id = None
    elif inspectable:
        default_id = next(iter(inspectable))
    else:
        _offer_demo(current)
        default_id = None
    if not inspectable:
        return None

    run = _run_control(inspectable, default_id, labels=jobs.numbered(every_run))
    if run is None:
        return None
    jobs.make_current(run)
    if run.is_live:
        show_run(run, None)
        return None

    with st.sidebar:
        jobs.show_description(run, with_name=True)
    opened = open_run(run.id, run)
    if opened.attention_share is not None:
        _show_attention_share(opened.attention_share)
    return opened


@st.cache_resource(max_entries=4, show_spinner="Opening the run")
def open_run(run_id: str, _run: Run) -> OpenedRun:
    """The opened run, which holds all that has been computed from it. The cache is keyed by ``run_id`` alone."""
    return OpenedRun(_run)


def _has_attention(run: Run) -> bool:
    return (run.has_result or run.is_live) and run.request.model != "auto"


def _run_control(inspectable: dict[str, Run], default_id: str | None, labels: dict[str, str]) -> Run | None:
    """Draw the list of these runs, which are keyed by id, and return the chosen one."""
    st.session_state[_LIST_KEY] = default_id  # another page may have changed the current run
    run_id = st.sidebar.selectbox(
        "Run",
        list(inspectable),
        index=None if default_id is None else 0,
        format_func=lambda run_id: labels[run_id],
        key=_LIST_KEY,
        on_change=lambda: jobs.make_current(inspectable[st.session_state[_LIST_KEY]]),
        placeholder="Choose a stored IDAT",
        help="Any stored run. It is also the one that the Train page shows.",
    )
    return None if run_id is None else inspectable[run_id]


def _show_attention_share(share: float) -> None:
    """Say how much of the predictions comes through attention: in the sidebar, or above the charts if it is little."""
    percentage = f"{share:.0%}" if share >= 0.01 else "under 1%"
    sentence = f"Attention accounts for **{percentage}** of the variance of this model's predictions"
    if share >= _SLIGHT_SHARE:
        st.sidebar.caption(f"{sentence}. The rest comes by the linear path, from curve scores and covariates.")
        return
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.caption(f"{sentence}, so its maps and clusters say little about them. Curve scores do the work.")
        st.button(
            "See a case where it matters",
            help="Trains a demo with two hidden groups, in a few seconds.",
            type="tertiary",
            icon=_PLAY_ICON,
            on_click=guarded(_start_demo),
        )


# While there is nothing to inspect


def _offer_demo(unfinished: Run | None) -> None:
    st.info("There is no trained IDAT to inspect yet. Train one on the Train page, or start with a demo.")
    st.button(
        "Train a demo: two hidden groups, in a few seconds",
        type="primary",
        icon=_PLAY_ICON,
        on_click=guarded(_start_demo),
    )
    if unfinished is not None:
        show_run(unfinished, None)


def _start_demo() -> None:
    dataset = simulated_dataset(_DEMO)
    jobs.start(runs.order(dataset, Request()))


def _offer_idat(auto: Run) -> None:
    st.info("The current run is Auto, a mix of methods, which has no attention of its own to inspect.")
    st.button("Train IDAT on the same data", type="primary", icon=_PLAY_ICON, on_click=guarded(_start_idat, auto))


def _start_idat(auto: Run) -> None:
    """Train IDAT on an Auto run's data, with the same test subjects."""
    request = Request(seed=auto.request.seed, test_fraction=auto.request.test_fraction)
    data_name = auto.name.removeprefix("Auto on ")
    jobs.start(Run.order(auto.cohort(), request, f"IDAT on {data_name}", auto.simulation))
