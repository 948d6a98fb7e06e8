"""The visitor's current cohort, which the Data page sets and the other pages use; and its place in links.

A dataset is a cohort with what the pages say about it: its label, and how its visits were chosen.
"""

import hashlib
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property

import streamlit as st

from core.cohort.cohort import Cohort
from core.cohort.storage import cohort_to_bytes
from core.jobs import classroom
from core.reading.origin import Origin
from core.simulation import parameters
from core.simulation.cases import CASES
from core.simulation.parameters import ControlRange
from core.simulation.parameters import Simulation as Simulation
from core.simulation.simulator import simulate
from core.simulation.sparsity import MECHANISMS
from core.support import limits
from core.support.errors import IDATLabError

from . import links
from .controls import to_percent
from .memory import recall, remember

_NEVER_SET = "unset"
"""The marker for a visitor who has not had a dataset yet. None means that the Data page has none ready."""
DEMO = Simulation("III", n=600, observed=0.2)
"""A cohort with two hidden groups, in which attention and clusters matter. In the default they do not."""


@dataclass(frozen=True)
class Dataset:
    """A cohort, and where it came from."""

    label: str
    cohort: Cohort
    mechanism: str | None = None
    """The name of the sparsity mechanism that chose the visits, if they were simulated or thinned."""
    span: tuple[float, float] = (0.0, 1.0)
    """The range of times that the mechanism chose from."""
    simulation: Simulation | None = None
    """The parameters that reproduce the cohort, if it was simulated."""
    origin: Origin | None = None
    """The file and the keywords that reproduce it, if it was read."""

    @cached_property
    def stored(self) -> bytes:
        """The cohort as a run stores it."""
        return cohort_to_bytes(self.cohort)

    @cached_property
    def digest(self) -> str:
        """A hash of the cohort's content, for the keys of work that is shared between visitors."""
        return hashlib.sha256(self.stored).hexdigest()


@st.cache_resource(max_entries=24, show_spinner="Simulating")
def simulated_dataset(setup: Simulation) -> Dataset:
    """The simulated cohort, labelled with its parameters. Its ``simulation`` names the mechanism that was used."""
    cohort = simulate(**asdict(setup))
    mechanism = setup.mechanism or CASES[setup.case].mechanism
    visits = f"{setup.observed:.0%} observed, {MECHANISMS[mechanism].label.lower()}"
    label = f"Case {setup.case} ({visits}, noise {setup.noise:g}, seed {setup.seed})"
    if setup.prevalence is not None:
        label += f", prevalence {setup.prevalence:.0%}"
    if setup.censored is not None:
        label += f", {setup.censored:.0%} censored"
    return Dataset(label, cohort, mechanism, simulation=replace(setup, mechanism=mechanism))


def default_dataset() -> Dataset:
    return simulated_dataset(parameters.DEFAULTS)


def current() -> Dataset | None:
    """The visitor's dataset, at first the default. It is None while the Data page waits for a file or has an error."""
    dataset = recall("dataset", default=_NEVER_SET)
    return default_dataset() if dataset == _NEVER_SET else dataset


def set_current(dataset: Dataset | None) -> None:
    remember("dataset", dataset)


def most_simulated() -> int:
    """The maximum number of subjects that this server simulates at once."""
    return classroom.SIMULATED_SUBJECTS if classroom.is_shared() else limits.SUBJECTS


def subjects_offered() -> ControlRange:
    """The numbers of subjects that the Data page offers to simulate on this server."""
    return replace(parameters.SUBJECTS_CONTROL, high=most_simulated())


def fitted_subjects_offered() -> ControlRange:
    """The numbers of subjects that a sweep can fit on this server, which must also simulate the test subjects."""
    return replace(parameters.FITTED_SUBJECTS_CONTROL, high=most_simulated() - parameters.SWEEP_TEST_SUBJECTS)


def put_in_link(dataset: Dataset | None) -> None:
    """Add a simulation's parameters to the page's link. With any other cohort, the page has no link."""
    if dataset is None or dataset.simulation is None:
        links.withhold("A link holds only simulated cohorts, and never your data.")
        return
    arguments = asdict(dataset.simulation)
    links.include({name: value for name, value in arguments.items() if value is not None})


def follow_link() -> None:
    """If a link names a case, make its simulation the current cohort, whichever page the link leads to."""
    link_parameters = links.incoming() or {}
    if "case" not in link_parameters:
        return
    names = [field.name for field in fields(Simulation) if field.name in link_parameters]
    setup = Simulation(**{name: links.read(link_parameters[name]) for name in names})
    _check_controls_can_show(setup)
    _make_current(setup)


def chosen() -> Dataset | None:
    """The current dataset, if the visitor has chosen it and it has outcomes."""
    dataset = current()
    if dataset is None or not dataset.cohort.has_outcome.any() or _is_default(dataset):
        return None
    return dataset


def for_demo() -> Dataset:
    """The cohort of the one-click demo: the visitor's own choice if that is ready, and otherwise ``DEMO``."""
    if _is_default(current()):
        return _make_current(DEMO)
    return chosen() or simulated_dataset(DEMO)  # whatever waits on the Data page stays there


def _is_default(dataset: Dataset | None) -> bool:
    return dataset is not None and dataset.simulation == default_dataset().simulation


def _make_current(setup: Simulation) -> Dataset:
    dataset = simulated_dataset(setup)
    set_current(dataset)
    _set_controls(replace(setup, mechanism=dataset.mechanism))
    return dataset


def _check_controls_can_show(setup: Simulation) -> None:
    """Refuse a simulation that the Data page's controls cannot be set to."""
    subjects_offered().check("The number of subjects", setup.n)
    parameters.NOISE_CONTROL.check("The noise", setup.noise)
    _check_share("The observed fraction", setup.observed, parameters.OBSERVED_CONTROL)
    _check_share("The prevalence", setup.prevalence, parameters.PREVALENCE_CONTROL)
    _check_share("The share censored", setup.censored, parameters.CENSORED_CONTROL)


def _check_share(name: str, share: float | None, offered: ControlRange) -> None:
    if share is None:
        return
    offered.check(name, share)
    if round(share, 2) != share:
        raise IDATLabError(f"{name} must be a whole percentage.")


def _set_controls(setup: Simulation) -> None:
    """Make the Data page's controls show this simulation."""
    remember("source", "Simulate")
    remember("case", setup.case)
    remember("n", setup.n)
    remember("observed", to_percent(setup.observed))
    remember("noise", float(setup.noise))
    remember(f"mechanism_{setup.case}", setup.mechanism)
    remember("simulation_seed", setup.seed)
    remember("prevalence_on", setup.prevalence is not None)
    if setup.prevalence is not None:
        remember("prevalence", to_percent(setup.prevalence))
    remember("censored_on", setup.censored is not None)
    if setup.censored is not None:
        remember("censored", to_percent(setup.censored))
