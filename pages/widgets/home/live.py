"""Home's live simulation: five controls, and the visits and errors that follow them."""

import streamlit as st

from core.charts.cohort import trajectories
from core.charts.results import what_if_errors
from core.simulation import parameters
from core.simulation.cases import CASES
from core.simulation.parameters import Simulation
from core.simulation.sparsity import MECHANISMS
from core.studies.what_if import START, TESTED, WhatIf, ask_what_if

from ..shell.controls import MECHANISM_HELP, noise_slider, share_slider
from ..shell.display import show_chart
from ..shell.links import linked

_CHART_HEIGHT = 205


def show_what_if() -> None:
    """Draw the controls, the two charts and the sentence."""
    setup = _controls()
    visits_column, errors_column = st.columns([3, 2], gap="medium")
    what_if = answer_for(setup)
    with visits_column:
        figure = trajectories(what_if.shown)
        figure.update_layout(height=_CHART_HEIGHT, showlegend=False)
        show_chart(figure, "Three subjects: a model sees only the dots")
    with errors_column:
        show_chart(what_if_errors(what_if, _CHART_HEIGHT), f"Error on {TESTED} new subjects")
    st.markdown(what_if.verdict())


@st.cache_resource(max_entries=256, show_spinner=False)
def answer_for(setup: Simulation) -> WhatIf:
    return ask_what_if(setup)


def _controls() -> Simulation:
    observed_column, noise_column, n_column, case_column, mechanism_column = st.columns(5, gap="medium")
    with observed_column:
        observed = share_slider(
            "Observed",
            parameters.LIVE_OBSERVED_CONTROL,
            START.observed,
            linked("home_observed", "home_observed"),
            help=f"The share of {parameters.FULL_MESH} times at which a subject is seen. Sweeps go up to 100%.",
        )
    with noise_column:
        help_text = "The sd of the measurement error. The curves' own is about 1."
        noise = noise_slider("Noise", START.noise, linked("home_noise", "home_noise"), help_text)
    offered = parameters.LIVE_SUBJECTS_CONTROL
    n = n_column.slider(
        "Subjects",
        min_value=int(offered.low),
        max_value=int(offered.high),
        value=START.n,
        step=int(offered.step),
        help="The number that the models are fitted to.",
        **linked("home_n", "home_n"),
    )
    case = case_column.selectbox(
        "Case",
        list(CASES),
        format_func=lambda name: CASES[name].label,
        help="How the outcome follows from the whole curve.",
        **linked("home_case", "home_case"),
    )
    mechanism = mechanism_column.selectbox(
        "Who is seen when",
        list(MECHANISMS),
        format_func=lambda name: MECHANISMS[name].label,
        help=MECHANISM_HELP,
        **linked("home_mechanism", "home_mechanism"),
    )
    return Simulation(case, n, observed, noise, mechanism)
