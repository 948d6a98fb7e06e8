"""Which run is inspected, and the controls that several sections share."""

import streamlit as st

from core.errors import IDATLabError
from core.experiments.report import Request
from core.explain.stored import OpenedRun
from core.jobs.training import Run
from core.text import quote

from .. import jobs, runs
from ..datasets import Simulation, simulated_dataset
from ..memory import kept
from ..run_view import show_run

_DEMO = Simulation("III", n=600, observed=0.15)
_MOST_LISTED = 2_000
_SLIGHT_SHARE = 0.05


def choose_run() -> OpenedRun | None:
    """None while there is no finished run to inspect."""
    current = jobs.current(Run)
    stored = {run.id: run for run in jobs.store().runs(Run) if _has_attention(run)}
    if not stored:
        st.info("There is no trained IDAT to inspect yet. Train one on the Train page, or start with a demo.")
        label = "Train a demo: two hidden groups, in a few seconds"
        st.button(label, type="primary", icon=":material/play_arrow:", on_click=_start_demo)
        if current is not None and not current.has_result:
            show_run(current, None)
        return None
    labels = {run_id: f"{number}. {run.name}" for number, (run_id, run) in enumerate(stored.items(), 1)}
    st.session_state["inspected"] = current.id if current and current.id in stored else next(iter(stored))
    run_id = st.sidebar.selectbox(
        "Run",
        list(stored),
        format_func=labels.__getitem__,
        key="inspected",
        on_change=lambda: jobs.make_current(stored[st.session_state["inspected"]]),
        help="Any stored run. It is also the one that the Train page shows.",
    )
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
        st.caption(f"{sentence}, so its maps and clusters say little about them. Curve scores do the work.")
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
