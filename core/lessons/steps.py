"""What a lesson is made of, and the helpers that lessons share.

A lesson is a few steps. Each sets a page's controls, asks what a change would do, makes that change, and works out
the answer. Home lists the lessons, so whatever is slow to import is imported only when an answer needs it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

    from ..studies.sweeps.results import SweepResults

Controls = dict[str, Any]
"""The values of a page's controls, by their names in a link."""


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
    """Its position among the step's options."""
    words: str
    """The figures and the reason, in Markdown."""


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
    """Computes the answer from the controls of ``before`` and of ``after``."""


@dataclass(frozen=True)
class Lesson:
    """A lesson. Home shows its title and ``summary``, and the ``recap`` follows its last answer."""

    title: str
    summary: str
    steps: tuple[LessonStep, ...]
    recap: str


COHORT = PageSetup("data", {"case": "I", "observed": 0.1, "mechanism": "uniform", "noise": 0.3, "n": 1_000, "seed": 0})
"""The simulated cohort from which the lessons on longitudinal data start."""


def option_for(value: float, limits: Sequence[float]) -> int:
    """Count the increasing limits that the value exceeds. That picks one of a step's options, lowest first."""
    return int(np.searchsorted(limits, value))


def shipped_sweep(name: str, at: str, methods: Sequence[str]) -> PageSetup:
    """Set the Sweeps page to a sweep that ships with the app, with these methods and the Bayes floor on show.

    ``at`` names the point of the sweep at which they are compared, such as "observed_0.1,noise_0.3".
    """
    controls: Controls = {"precomputed": name, "show": [*methods, "bayes"], "at": at}
    varies_two_settings = "," in at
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
    """Return one method's MSE over another's at the point that these controls compare, as a geometric mean."""
    log_mse = shown_errors(controls)
    log_ratios = log_mse[method] - log_mse[reference]
    return float(np.exp(log_ratios.mean()))
