"""What a lesson is made of. Whatever an answer needs is imported late, since Home lists the lessons."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

    from ..studies.sweeps.summary import Results

Controls = dict[str, Any]
"""By their names in a link."""


@dataclass(frozen=True)
class PageSetup:
    page: str
    controls: Controls

    def but(self, **changed: Any) -> "PageSetup":
        return PageSetup(self.page, self.controls | changed)


@dataclass(frozen=True)
class Answer:
    option: int
    words: str
    """In Markdown."""


@dataclass(frozen=True)
class LessonStep:
    """The question is asked at ``before``, and its answer shown at ``after``."""

    setting: str
    question: str
    options: tuple[str, ...]
    before: PageSetup
    after: PageSetup
    work_out: Callable[[Controls, Controls], Answer]


@dataclass(frozen=True)
class Lesson:
    title: str
    summary: str
    steps: tuple[LessonStep, ...]
    recap: str


COHORT = PageSetup("data", {"case": "I", "observed": 0.1, "mechanism": "uniform", "noise": 0.3, "n": 1_000, "seed": 0})


def band_of(value: float, *limits: float) -> int:
    """How many of the increasing limits the value passes."""
    return int(np.searchsorted(limits, value))


def precomputed(name: str, at: str, *methods: str) -> PageSetup:
    as_lines = {"heatmap": False} if "," in at else {}  # only a sweep of two settings has that control
    return PageSetup("sweeps", {"precomputed": name, "show": [*methods, "bayes"], "at": at, **as_lines})


def shown_errors(controls: Controls) -> tuple["Results", "pd.DataFrame"]:
    """The sweep, and its methods' paired log MSEs at the point where they are compared."""
    from ..studies.sweeps import shipped

    results = shipped.load()[controls["precomputed"]]
    return results, results.paired("log_mse", results.points[controls["at"]])
