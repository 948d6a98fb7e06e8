"""Lesson: smoothness and the curse of dimensionality. Its answers come from the rate studies that ship with the app.

*Excess risk* is the mean squared distance of an estimate from the true function. A *slope* is that of log excess risk
against log n. The *minimax* slope is the one that theory gives for the hardest functions of a given smoothness.
"""

from functools import partial
from typing import NamedTuple

from .steps import Answer, Controls, Lesson, LessonStep, PageSetup, option_for

_RATES_SECTION = PageSetup(
    "in_context", {"section": "Rates", "d": 1, "alpha": 1.0, "noise": 0.2, "prompts": 150, "seed": 0}
)
_SPEEDS = ("It falls faster", "It falls as fast", "It falls more slowly")


class _Slopes(NamedTuple):
    measured: float
    minimax: float


def _slopes(controls: Controls) -> _Slopes:
    """Return the exact estimator's slope in the shipped study that these controls show, and the minimax one."""
    from ..studies import rates

    study = rates.RateSettings(
        d=controls["d"],
        alpha=controls["alpha"],
        noise=controls["noise"],
        repetitions=controls["prompts"],
        seed=controls["seed"],
    )
    rows = rates.shipped_rows(study)
    assert rows is not None, "The lesson may show only studies that ship."
    exact_rows = rates.rows_of_part(rows, "risk")["exact"]
    return _Slopes(measured=rates.slope(exact_rows).value, minimax=study.minimax_slope)


def _change_of_slope(before: Controls, after: Controls, *, reason: str) -> Answer:
    old = _slopes(before)
    new = _slopes(after)
    words = (
        f"The measured slope goes from {old.measured:.2f} to {new.measured:.2f}, and the minimax one from "
        f"{old.minimax:.2f} to {new.minimax:.2f}. {reason}"
    )
    return Answer(option_for(new.measured - old.measured, cutoffs=(-0.03, 0.03)), words)


def _points_needed(_before: Controls, after: Controls) -> Answer:
    """Say by what factor n must grow to cut the risk to a tenth, given that the risk is proportional to n^slope."""
    slopes = _slopes(after)
    measured_factor = 10 ** (-1 / slopes.measured)
    minimax_factor = 10 ** (-1 / slopes.minimax)
    words = (
        f"At the measured slope it takes {measured_factor:.0f} times as many, and at the minimax one "
        f"{minimax_factor:.0f}. A parametric model would need ten. The difference is the price of assuming only "
        "smoothness."
    )
    return Answer(option_for(measured_factor, cutoffs=(14, 300)), words)


LESSON = Lesson(
    title="Smoothness and the curse of dimensionality",
    summary="How fast error falls with n, in theory and as measured.",
    steps=(
        LessonStep(
            lead_in="The chart shows excess risk, the MSE beyond the noise's, against the number of points n. The "
            "functions have smoothness α = 1.",
            question="For smoother functions, α = 2, how does the risk fall with n?",
            options=_SPEEDS,
            before=_RATES_SECTION,
            after=_RATES_SECTION.but(alpha=2.0),
            work_out=partial(
                _change_of_slope, reason="A smoother function allows a wider window, with more points in it."
            ),
        ),
        LessonStep(
            lead_in="Back at α = 1, we add a second covariate.",
            question="How does the risk fall now?",
            options=_SPEEDS,
            before=_RATES_SECTION,
            after=_RATES_SECTION.but(d=2),
            work_out=partial(
                _change_of_slope, reason="A window of the same width now holds a far smaller share of the points."
            ),
        ),
        LessonStep(
            lead_in="Stay with two covariates, and read the slope off the chart.",
            question="How many times as many points would cut the risk to a tenth?",
            options=("About ten", "Dozens to a few hundred", "A thousand or more"),
            before=_RATES_SECTION.but(d=2),
            after=_RATES_SECTION.but(d=2),
            work_out=_points_needed,
        ),
    ),
    recap="For the hardest functions, risk falls like n to the power −2α/(2α + d): faster with smoothness, slower "
    "with d.",
)
