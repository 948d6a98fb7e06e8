"""What a lesson is made of, and the helpers that lessons share.

A lesson is a few steps. Each sets a page's controls, asks what a change would do, makes that change, and computes
the answer. The Home page imports every lesson, so slow imports are delayed until an answer needs them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..evaluation.report import Request
from ..methods.registry import FLOOR
from ..simulation.parameters import Simulation

if TYPE_CHECKING:
    import pandas as pd

    from ..studies.sweeps.results import SweepResults

Controls = dict[str, Any]
"""The values of a page's controls, keyed by their parameter names in the page's URL."""


@dataclass(frozen=True)
class PageSetup:
    """A page of the app, and the values to give its controls."""

    page: str
    controls: Controls

    def but(self, **changed: Any) -> "PageSetup":
        """Return the same setup with some controls changed."""
        return PageSetup(self.page, self.controls | changed)


@dataclass(frozen=True)
class Answer:
    """The right answer to a step's question."""

    option: int
    """The index of the right option among the step's options."""
    words: str
    """The explanation that is shown, with the computed numbers, in Markdown."""


@dataclass(frozen=True)
class LessonStep:
    """One multiple-choice question. It is asked with the page set to ``before``, and answered at ``after``."""

    lead_in: str
    """The sentences that lead up to the question."""
    question: str
    options: tuple[str, ...]
    before: PageSetup
    after: PageSetup
    work_out: Callable[[Controls, Controls], Answer]
    """The function that computes the answer from the controls of ``before`` and of ``after``."""


@dataclass(frozen=True)
class Lesson:
    """A lesson. The Home page shows its title and ``summary``, and the ``recap`` follows its last answer."""

    title: str
    summary: str
    steps: tuple[LessonStep, ...]
    recap: str


DATA_PAGE = PageSetup(
    "data", {"case": "I", "observed": 0.1, "mechanism": "uniform", "noise": 0.3, "n": 1_000, "seed": 0}
)
"""The setup of the Data page from which the lessons on longitudinal data start.

It simulates 1,000 subjects of Case I. Each is observed, with noise, at a uniformly chosen 10% of the times.
"""

FIT_SECTION = PageSetup(
    "in_context",
    {
        "section": "Fit",
        "data": "Simulated",
        "d": 1,
        "family": "holder",
        "alpha": 2.0,
        "n": 128,
        "noise": 0.1,
        "law": "uniform",
        "seed": 0,
        "degree": 1,
        "rule": "mine",
        "bandwidth": 0.1,
        "query1": 0.5,
    },
)
"""The setup of the In-context regression page from which lessons start: a local line through 128 noisy points."""


def run_of(controls: Controls) -> tuple[Simulation, Request]:
    """The simulation and the request of the run that a setup of the Inspect page shows.

    That page has no link. Its controls are the ``section``, the ``model``, and some arguments of the simulation.
    """
    arguments = {name: value for name, value in controls.items() if name not in ("section", "model")}
    return Simulation(**arguments), Request(controls["model"])


def option_for(value: float, cutoffs: Sequence[float]) -> int:
    """Return the index of the option that describes ``value``, which is the number of ``cutoffs`` that it exceeds.

    The cutoffs must increase. With (0.9, 1.1), the result is 0 up to 0.9, then 1 up to 1.1, and 2 above that.
    """
    return int(np.searchsorted(cutoffs, value))


def shipped_sweep(name: str, at: dict[str, float], methods: Sequence[str]) -> PageSetup:
    """Set the Sweeps page to a sweep that ships with the app, with these methods and the Bayes floor shown.

    ``at`` is the point at which they are compared: a value for each setting that the sweep varies, in its order.
    """
    point_name = ",".join(f"{setting}_{value}" for setting, value in at.items())  # such as "observed_0.1,noise_0.3"
    controls: Controls = {"precomputed": name, "show": [*methods, FLOOR], "at": point_name}
    varies_two_settings = len(at) == 2
    if varies_two_settings:  # only such a sweep has this control
        controls["heatmap"] = False
    return PageSetup("sweeps", controls)


def shown_results(controls: Controls) -> "SweepResults":
    """Return the results of the shipped sweep that these controls show."""
    from ..studies.sweeps import shipped

    return shipped.load()[controls["precomputed"]]


def shown_errors(controls: Controls) -> "pd.DataFrame":
    """Return the log MSEs at the point that these controls compare: a column for each method, a row for each seed."""
    results = shown_results(controls)
    return results.paired("log_mse", results.points[controls["at"]])


def mse_ratio(controls: Controls, method: str, reference: str) -> float:
    """Return ``method``'s MSE divided by ``reference``'s at the compared point, as a geometric mean over the seeds."""
    log_mse = shown_errors(controls)
    log_ratios = log_mse[method] - log_mse[reference]
    return float(np.exp(log_ratios.mean()))
