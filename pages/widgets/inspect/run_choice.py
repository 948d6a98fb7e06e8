"""Which run is inspected: the sidebar's list of stored runs, and what is offered while there is none to inspect."""

from dataclasses import replace

import streamlit as st

from core.evaluation.report import PRETRAINED, Request
from core.explain.members import NoTransformer
from core.jobs.opened_run import OpenedRun, open_members
from core.jobs.training import Run
from core.methods.registry import method_label
from core.support.text import for_markdown, percentage

from ..shell import datasets, jobs
from ..shell.datasets import DEMO, simulated_dataset
from ..shell.memory import kept
from ..shell.messages import guarded
from ..train import runs
from ..train.run_view import show_run

_PLAY_ICON = ":material/play_arrow:"
_LIST_KEY = "inspected"


def choose_run() -> OpenedRun | None:
    """Draw the choice of a run, and open it. Return None while no finished run is chosen."""
    current = jobs.current(Run)
    every_run = jobs.store().runs(Run)  # newest first
    inspectable = {run.id: run for run in every_run if run.has_result or run.is_live}
    if not inspectable:
        _offer_first_run(current)
        return None

    default_id = current.id if current is not None and current.id in inspectable else next(iter(inspectable))
    run = _run_control(inspectable, default_id, labels=jobs.numbered(every_run))
    jobs.make_current(run)
    if run.is_live:
        show_run(run, None)
        return None

    about = f"{for_markdown(run.name)}. {_describe_opened_model(run.id, run)}"
    st.sidebar.caption(about, help=for_markdown(f"Its task and settings: {run.description}."))
    try:
        members = open_run(run.id, run)
    except NoTransformer as refusal:
        st.info(for_markdown(str(refusal)))
        offer_on_same_data(run, PRETRAINED, "Fit the pretrained IDAT to the same data")
        return None
    return _member_control(members)


@st.cache_resource(scope="session", max_entries=4, show_spinner="Opening the run")
def open_run(run_id: str, _run: Run) -> list[OpenedRun]:
    """The run's transformers, which hold all that has been computed from them. The cache is keyed by ``run_id``."""
    return open_members(_run)


@st.cache_data(max_entries=16, show_spinner=False)
def _describe_opened_model(run_id: str, _run: Run) -> str:
    n_fitted = _run.report().final_subjects
    if not n_fitted:
        return "This model was fitted without its test subjects."
    return f"This is the final model, fitted to all {n_fitted:,} subjects. So its errors on them flatter it."


def _run_control(inspectable: dict[str, Run], default_id: str, labels: dict[str, str]) -> Run:
    """Draw the list of these runs, which are keyed by id, and return the chosen one."""
    st.session_state[_LIST_KEY] = default_id  # another page may have changed the current run
    run_id = st.sidebar.selectbox(
        "Run",
        list(inspectable),
        format_func=lambda run_id: labels[run_id],
        key=_LIST_KEY,
        on_change=lambda: jobs.make_current(inspectable[st.session_state[_LIST_KEY]]),
        help="Any stored run. It is also the one that the Train page shows.",
    )
    return inspectable[run_id]


def _member_control(members: list[OpenedRun]) -> OpenedRun:
    """The chosen transformer of a run. Only Auto can have two, and of Auto the page says what part this one has."""
    by_name = {opened.member.method.name: opened for opened in members}
    opened = members[0]
    if len(members) > 1:
        name = st.sidebar.selectbox(
            "Member of Auto",
            list(by_name),
            format_func=lambda name: f"{method_label(name)} ({percentage(by_name[name].member.weight or 0)})",
            help="Auto is a weighted mean of several methods. These are its transformers, with their weights.",
            **kept(f"member_{opened.run.id}"),
        )
        opened = by_name[name]
    if part_in_auto := opened.member.describe():
        st.caption(for_markdown(part_in_auto))
    return opened


# Runs that the page offers to make


def _offer_first_run(unfinished: Run | None) -> None:
    dataset = datasets.current()
    if dataset is None or not dataset.cohort.has_outcome.any():
        dataset = simulated_dataset(DEMO)
    st.info(f"There is no run to inspect yet. The pretrained IDAT can read {for_markdown(dataset.label)} at once.")
    with st.container(horizontal=True):
        st.button(
            "Inspect the pretrained IDAT",
            help="Cross-validates it on this cohort, fits it to everyone, and stores the run.",
            type="primary",
            icon=_PLAY_ICON,
            on_click=guarded(runs.keep_pretrained, dataset),
        )
        st.button(
            "Train a demo: two hidden groups, in under a minute",
            help="Trains IDAT from scratch on a simulated cohort.",
            on_click=guarded(start_demo, "idat"),
        )
    if unfinished is not None:
        show_run(unfinished, None)


def start_demo(model: str) -> None:
    """Fit a transformer to a cohort in which its attention matters."""
    jobs.start(runs.order(simulated_dataset(DEMO), Request(model)))


def offer_on_same_data(auto: Run, model: str, label: str) -> None:
    """Draw a button that fits another model to an Auto run's data, with the same validation."""

    def start() -> None:
        request = replace(auto.request, model=model, settings={}, rivals={})
        name = f"{request.label} on {auto.name.removeprefix('Auto on ')}"
        jobs.start(Run.order(auto.cohort(), request, name, auto.simulation, auto.origin))

    st.button(label, key=f"same_data_{auto.id}", type="primary", icon=_PLAY_ICON, on_click=guarded(start))
