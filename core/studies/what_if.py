"""One what-if, quick enough to follow a slider: a simulation, and the errors of the instant methods on new subjects."""

from dataclasses import dataclass

import numpy as np

from ..cohort.cohort import Cohort
from ..evaluation.fold import fit_and_test
from ..evaluation.report import PRETRAINED
from ..methods.factory import make_method
from ..methods.registry import FLOOR, method_label
from ..simulation.parameters import Simulation
from ..simulation.simulator import draw_cohort
from ..support.estimate import Estimate, mean_with_t_interval
from ..support.text import rounded

START = Simulation(n=200, mechanism="uniform")
"""The simulation with which Home opens. Its ``n`` counts the subjects who are fitted."""
TESTED = 300
RIVAL = "mixed"
_SHOWN_SUBJECTS = 3


@dataclass(frozen=True, eq=False)
class WhatIf:
    """What one simulation showed."""

    shown: Cohort
    """A few of the test subjects. They are the same people at any setting but the case."""
    errors: dict[str, Estimate]
    """The test RMSE of the pretrained IDAT, its rival and the floor."""
    difference: Estimate
    """The pretrained IDAT's MSE less its rival's, paired by subject."""
    outcome_sd: float

    def verdict(self) -> str:
        """Which method is better, if either clearly is, with their errors and the floor."""
        pretrained, rival = method_label(PRETRAINED), method_label(RIVAL).lower()
        own, rivals, floor = (rounded(self.errors[name].value) for name in (PRETRAINED, RIVAL, FLOOR))
        if self.difference.is_clearly_below(0):
            lead = f"**{pretrained} clearly beats the {rival}:** {own} against {rivals}. {self._lead_over(RIVAL)}"
        elif self.difference.is_clearly_above(0):
            lead = f"**The {rival} clearly beats {pretrained}:** {rivals} against {own}. {self._lead_over(PRETRAINED)}"
        else:
            lead = f"**{pretrained} and the {rival} do about equally well:** {own} and {rivals}."
        return f"{lead} The *floor*, the best that these visits allow, is {floor}."

    def _lead_over(self, loser: str) -> str:
        """A sentence with the paired interval, which can exclude zero though the methods' own intervals overlap."""
        mse = self.errors[loser].value ** 2
        least, most = sorted(abs(end) / mse for end in (self.difference.low, self.difference.high))
        return f"Paired by subject, its MSE is {least:.1%} to {most:.1%} lower (95% CI)."


def ask_what_if(setup: Simulation) -> WhatIf:
    """Fit to the simulation's ``n`` subjects, and test on others. It is the same as one seed of a sweep."""
    drawn = draw_cohort(setup.case, TESTED + setup.n, setup.observed, setup.noise, setup.mechanism, setup.seed)
    test, fitting = drawn[:TESTED], drawn[TESTED:]
    losses = {}
    for name in (PRETRAINED, RIVAL, FLOOR):
        method = make_method(name, setup.seed, {"device": "cpu"} if name == PRETRAINED else {})
        losses[name] = fit_and_test(method, fitting, test).test.losses
    return WhatIf(
        shown=test[:_SHOWN_SUBJECTS],
        errors={
            name: mean_with_t_interval(of_method, at_least=0).transformed(np.sqrt) for name, of_method in losses.items()
        },
        difference=mean_with_t_interval(losses[PRETRAINED] - losses[RIVAL]),
        outcome_sd=float(test.target().values.std()),
    )
