"""The visitor's current cohort."""

from dataclasses import dataclass
from functools import cached_property

import streamlit as st

from core.data.cases import CASES
from core.data.cohort import Cohort
from core.data.simulation import simulate
from core.data.storage import cohort_to_bytes

from .memory import recall, remember


@dataclass(frozen=True)
class Dataset:
    label: str
    cohort: Cohort
    mechanism: str | None = None
    """What chose the visits, if they were simulated or thinned."""
    span: tuple[float, float] = (0.0, 1.0)
    """The range of times that the mechanism chose from."""

    @cached_property
    def stored(self) -> bytes:
        """The cohort as a run stores it."""
        return cohort_to_bytes(self.cohort)


@dataclass(frozen=True)
class Simulation:
    case: str = "I"
    n: int = 1000
    percent: int = 10
    noise: float = 0.3
    mechanism: str | None = None
    seed: int = 0
    prevalence: float | None = None


@st.cache_resource(max_entries=8, show_spinner="Simulating")
def simulated_dataset(setup: Simulation) -> Dataset:
    mechanism = setup.mechanism or CASES[setup.case].mechanism
    cohort = simulate(
        setup.case,
        n=setup.n,
        observed=setup.percent / 100,
        noise=setup.noise,
        mechanism=mechanism,
        seed=setup.seed,
        prevalence=setup.prevalence,
    )
    label = f"Case {setup.case} ({setup.percent}% observed, {mechanism}, noise {setup.noise:g}, seed {setup.seed})"
    label += "" if setup.prevalence is None else f", prevalence {setup.prevalence:.0%}"
    return Dataset(label, cohort, mechanism)


def default_dataset() -> Dataset:
    return simulated_dataset(Simulation())


def current() -> Dataset | None:
    """None while the Data page waits for a file, or shows an error."""
    dataset = recall("dataset", "unset")
    return default_dataset() if dataset == "unset" else dataset


def set_current(dataset: Dataset | None) -> None:
    remember("dataset", dataset)
