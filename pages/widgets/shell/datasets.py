"""The visitor's current cohort."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property

import streamlit as st

from core.cohort.cohort import Cohort
from core.cohort.storage import cohort_to_bytes
from core.jobs import classroom
from core.simulation.cases import CASES
from core.simulation.simulator import simulate
from core.simulation.sparsity import MECHANISMS
from core.support import limits
from core.support.errors import IDATLabError, Range

from . import links
from .memory import recall, remember

FEWEST_SIMULATED = 10


@dataclass(frozen=True)
class Dataset:
    label: str
    cohort: Cohort
    mechanism: str | None = None
    """What chose the visits, if they were simulated or thinned."""
    span: tuple[float, float] = (0.0, 1.0)
    """The range of times that the mechanism chose from."""
    simulation: "Simulation | None" = None

    @cached_property
    def stored(self) -> bytes:
        """The cohort as a run stores it."""
        return cohort_to_bytes(self.cohort)


@dataclass(frozen=True)
class Simulation:
    """The arguments of ``simulate``."""

    case: str = "I"
    n: int = 1000
    observed: float = 0.1
    noise: float = 0.3
    mechanism: str | None = None
    seed: int = 0
    prevalence: float | None = None


@st.cache_resource(max_entries=24, show_spinner="Simulating")
def simulated_dataset(setup: Simulation) -> Dataset:
    cohort, mechanism = simulate(**asdict(setup)), setup.mechanism or CASES[setup.case].mechanism
    visits = f"{setup.observed:.0%} observed, {MECHANISMS[mechanism].label.lower()}"
    label = f"Case {setup.case} ({visits}, noise {setup.noise:g}, seed {setup.seed})"
    label += "" if setup.prevalence is None else f", prevalence {setup.prevalence:.0%}"
    return Dataset(label, cohort, mechanism, simulation=replace(setup, mechanism=mechanism))


def default_dataset() -> Dataset:
    return simulated_dataset(Simulation())


def current() -> Dataset | None:
    """None while the Data page waits for a file, or shows an error."""
    dataset = recall("dataset", "unset")
    return default_dataset() if dataset == "unset" else dataset


def set_current(dataset: Dataset | None) -> None:
    remember("dataset", dataset)


def most_simulated() -> int:
    return classroom.SIMULATED_SUBJECTS if classroom.is_shared() else limits.SUBJECTS


def put_in_link(dataset: Dataset | None) -> None:
    if dataset is None or dataset.simulation is None:
        links.withhold("A link holds only simulated cohorts, and never your data.")
    else:
        links.include({name: value for name, value in asdict(dataset.simulation).items() if value is not None})


def follow_link() -> None:
    """A link that names a case sets the Data page's controls, whichever page it leads to."""
    given = links.incoming() or {}
    if "case" not in given:
        return
    setup = Simulation(**{f.name: links.read(given[f.name]) for f in fields(Simulation) if f.name in given})
    Range(FEWEST_SIMULATED, most_simulated(), whole=True).check("The number of subjects", setup.n)
    Range(0, 1).check("The noise", setup.noise)
    for name, share, most in (("observed fraction", setup.observed, 1), ("prevalence", setup.prevalence, 0.5)):
        if share is not None:
            Range(0.01, most).check(f"The {name}", share)
            if round(share, 2) != share:
                raise IDATLabError(f"The {name} must be a whole percentage.")
    set_current(dataset := simulated_dataset(setup))
    controls = {"source": "Simulate", "case": setup.case, "n": setup.n, "observed": round(100 * setup.observed)}
    controls |= {"noise": float(setup.noise), f"mechanism_{setup.case}": dataset.mechanism}
    controls |= {"simulation_seed": setup.seed, "prevalence_on": setup.prevalence is not None}
    controls |= {} if setup.prevalence is None else {"prevalence": round(100 * setup.prevalence)}
    for name, value in controls.items():
        remember(name, value)
