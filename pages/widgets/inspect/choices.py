"""Which run is inspected, and the controls that several sections share."""

import streamlit as st

from core.evaluation.report import Request
from core.jobs.opened_run import OpenedRun
from core.jobs.training import Run
from core.support.errors import IDATLabError
from core.support.text import quote

from ..shell import jobs
from ..shell.datasets import Simulation, simulated_dataset
from ..shell.memory import kept
from ..shell.messages import guarded
from ..train import runs
from ..train.run_view import show_run

_DEMO = Simulation("III", n=600, observed=0.15)
_MOST_LISTED = 2_000
_SLIGHT_SHARE = 0.05
_PLAY = ":material/play_arrow:"


def choose_run() -> OpenedRun | None:
    """None while there is no finished run to inspect."""
    current, every = jobs.current(Run), jobs.store().runs(Run)
    stored = {run.id: run for run in every if _has_attention(run)}
    auto = current if current is not None and current.has_result and current.id not in stored else None
    if auto is not None:
        st.info("The current run is Auto, a mix of methods, which has no attention of its own to inspect.")
        st.button("Train IDAT on the same data", type="primary", icon=_PLAY, on_click=guarded(_start_idat, auto))
    elif not stored:
        st.info("There is no trained IDAT to inspect yet. Train one on the Train page, or start with a demo.")
        label = "Train a demo: two hidden groups, in a few seconds"
        st.button(label, type="primary", icon=_PLAY, on_click=guarded(_start_demo))
        if current is not None:
            show_run(current, None)
    if not stored:
        return None
    st.session_state["inspected"] = (
        None if auto else current.id if current and current.id in stored else next(iter(stored))
    )
    run_id = st.sidebar.selectbox(
        "Run",
        list(stored),
        None if auto else 0,
        jobs.numbered(every).__getitem__,
        key="inspected",
        on_change=lambda: jobs.make_current(stored[st.session_state["inspected"]]),
        placeholder="Choose a stored IDAT",
        help="Any stored run. It is also the one that the Train page shows.",
    )
    if run_id is None:
        return None
    run = stored[run_id]
    jobs.make_current(run)
    if run.is_live:
        show_run(run, None)
        return None
    with st.sidebar:
        jobs.show_description(run, with_name=True)
    opened = open_run(run.id, run)
    if (share := opened.attention_share) is not None:
        _show_share(share)
    return opened


def _show_share(share: float) -> None:
    size = f"{share:.0%}" if share >= 0.01 else "under 1%"
    sentence = f"Attention accounts for **{size}** of the variance of this model's predictions"
    if share < _SLIGHT_SHARE:
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            st.caption(f"{sentence}, so its maps and clusters say little about them. Curve scores do the work.")
            why = "Trains a demo with two hidden groups, in a few seconds."
            st.button(
                "See a case where it matters", help=why, type="tertiary", icon=_PLAY, on_click=guarded(_start_demo)
            )
    else:
        st.sidebar.caption(f"{sentence}. The rest comes by the linear path, from curve scores and covariates.")


def _has_attention(run: Run) -> bool:
    return (run.has_result or run.is_live) and run.request.model != "auto"


@st.cache_resource(max_entries=4, show_spinner="Opening the run")
def open_run(run_id: str, _run: Run) -> OpenedRun:
    return OpenedRun(_run)


def _start_demo() -> None:
    dataset = simulated_dataset(_DEMO)
    jobs.start(runs.order(dataset, Request()))


def _start_idat(auto: Run) -> None:
    request = Request(seed=auto.request.seed, test_fraction=auto.request.test_fraction)
    jobs.start(Run.order(auto.cohort(), request, f"IDAT on {auto.name.removeprefix('Auto on ')}", auto.simulation))


def subject_control(opened: OpenedRun) -> int:
    """The subject's position among everyone. The list starts with test subjects, whom the model has never seen."""
    ids, subsets = opened.everyone.cohort.ids, opened.predictions["subset"].to_numpy()
    order = (subsets != "test").argsort(kind="stable")[:_MOST_LISTED]
    labels = dict(zip(ids[order], subsets[order], strict=True))
    name = st.sidebar.selectbox(
        "Subject",
        list(labels),
        format_func=lambda key: f"{key} ({labels[key]})" if key in labels else key,
        accept_new_options=len(ids) > len(order),
        help="Type an id to find it.",
        **kept(f"subject_{opened.run.id}"),
    )
    if name not in ids:
        raise IDATLabError(f"This run has no subject {quote(name)}. Choose one from the list.")
    return int((ids == name).argmax())


def variable_control(opened: OpenedRun) -> int:
    names = opened.shown.cohort.variables
    if len(names) == 1:
        return 0
    return names.index(st.sidebar.selectbox("Variable", names, help="The one to draw.", **kept("inspected_variable")))


def layer_controls(opened: OpenedRun) -> tuple[int, int]:
    """The block and the head, from 0."""
    sizes = {"Block": opened.settings.blocks, "Head": opened.settings.heads}
    with st.sidebar.container(horizontal=True, wrap=False):
        block, head = (st.selectbox(name, range(1, n + 1), **kept(f"{name}_{n}")) for name, n in sizes.items())
    return block - 1, head - 1


def sample_note(opened: OpenedRun) -> str:
    shown, n = len(opened.rows), len(opened.everyone.cohort)
    return f" From a random {shown:,} of the {n:,} subjects." * (shown < n)
