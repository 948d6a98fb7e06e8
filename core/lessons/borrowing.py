"""Lesson: when borrowing from other subjects helps."""

from functools import partial

import numpy as np

from ..models.registry import method_label
from .steps import COHORT, Answer, Controls, Lesson, Step, shipped_results, sparsity_sweep

_OPTIONS = ("It clearly helps", "There is no clear difference", "It clearly hurts")
_GROUPS = COHORT.but(case="III", mechanism="cluster")


def _gain(model: str, without: str, observed: float, reason: str, _: Controls, controls: Controls) -> Answer:
    results = shipped_results(controls)
    paired = results.paired("log_mse", {"observed": observed})
    value, low, high = np.exp(results.difference(paired, model, without))
    return Answer(
        0 if high < 1 else 2 if low > 1 else 1,
        f"At {observed:.0%} observed, the MSE of “{method_label(model)}” is {value:.2f} times that of "
        f"“{method_label(without)}” (95% CI {low:.2f} to {high:.2f}, over {results.sweep.seeds} seeds). {reason}",
    )


LESSON = Lesson(
    "When borrowing from other subjects helps",
    "Ten visits say little alone. What can the others add?",
    (
        Step(
            "Each subject has ten visits. PACE fills the gaps with the covariance that it learns from everyone, "
            "where Linear fills in the mean.",
            "What does borrowing that covariance do for the error?",
            _OPTIONS,
            COHORT,
            sparsity_sweep("I"),
            partial(_gain, "pace-linear", "linear", 0.1, "The others show how far a visit speaks for its neighbours."),
        ),
        Step(
            "Now every subject is seen at all times.",
            "What does the borrowed covariance do here?",
            _OPTIONS,
            COHORT.but(observed=1.0),
            sparsity_sweep("I"),
            partial(_gain, "pace-linear", "linear", 1.0, "No gaps are left to fill. It can only smooth."),
        ),
        Step(
            "These subjects come from two hidden groups. A network on PACE scores is flexible, but the scores borrow "
            "from everyone alike. IDAT also reads the visits themselves.",
            "What does that do for the error?",
            _OPTIONS,
            _GROUPS,
            sparsity_sweep("III"),
            partial(_gain, "idat", "pace-nn", 0.1, "So few seeds can show only a large difference."),
        ),
        Step(
            "IDAT can also attend directly to other subjects seen at the same time. Its time-only variant cannot.",
            "What does that inter-sample attention do, on top of the rest?",
            _OPTIONS,
            _GROUPS,
            sparsity_sweep("III"),
            partial(_gain, "idat", "idat-time-only", 0.1, "Both borrow through weights learned from everyone."),
        ),
    ),
)
