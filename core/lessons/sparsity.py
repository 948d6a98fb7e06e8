"""Lesson: what sparsity costs. Its answers come from simulated cohorts, and from a sweep that ships with the app.

The *floor* is the MSE of the Bayes prediction, which knows how the cohort was simulated. No method can beat it.
The steps start from ``DATA_PAGE``: 1,000 simulated subjects, each with ten visits and measurement noise of 0.3.
"""

from functools import partial

import numpy as np

from ..methods.registry import FLOOR, method_label
from ..simulation.simulator import simulate
from ..support.text import rounded
from .steps import DATA_PAGE, Answer, Controls, Lesson, LessonStep, mse_ratio, option_for, shipped_sweep

_METHODS = ("idat", "pace-linear", "linear")
"""The methods that the last step compares, in the order of its options."""


def _floor(controls: Controls) -> float:
    """Simulate the cohort that these controls show, and return its floor."""
    cohort = simulate(**controls)
    errors = np.asarray(cohort.outcome) - np.asarray(cohort.bayes)
    return float(np.mean(errors**2))


def _change_of_floor(before: Controls, after: Controls, *, cutoffs: tuple[float, ...], reason: str) -> Answer:
    """Say by what factor the floor changes.

    ``cutoffs`` are the boundaries between the step's options. With (1.4, 3), the first option is right for a factor
    up to 1.4, the second for a factor up to 3, and the third for a larger one.
    """
    old_floor = _floor(before)
    new_floor = _floor(after)
    factor = new_floor / old_floor
    words = f"The floor goes from {rounded(old_floor)} to {rounded(new_floor)}, a factor of {factor:.2f}. {reason}"
    return Answer(option_for(factor, cutoffs), words)


def _furthest_from_floor(_before: Controls, after: Controls) -> Answer:
    """Say which of ``_METHODS`` has the largest ratio of its MSE to the floor."""
    ratios = [mse_ratio(after, method, FLOOR) for method in _METHODS]
    listed = ", ".join(f"{method_label(method)} {ratio:.2f}" for method, ratio in zip(_METHODS, ratios, strict=True))
    words = (
        f"MSE ÷ floor at 10% observed, with noise: {listed}. Filling a gap with the mean ignores the subject's own "
        "neighbouring visits. At 100% there is nothing to fill."
    )
    return Answer(int(np.argmax(ratios)), words)


LESSON = Lesson(
    title="What sparsity costs",
    summary="Fewer visits, noise and dropout, against the best possible error.",
    steps=(
        LessonStep(
            lead_in="Each subject is seen at half of the times. The Bayes floor is the error that no method can beat.",
            question="With a fifth as many visits, what happens to the floor?",
            options=("It hardly moves", "It about doubles", "It grows threefold or more"),
            before=DATA_PAGE.but(observed=0.5),
            after=DATA_PAGE,
            work_out=partial(
                _change_of_floor,
                cutoffs=(1.4, 3),
                reason="The outcome is an integral over the curve, and most of that is now unseen.",
            ),
        ),
        LessonStep(
            lead_in="Ten visits a subject, each measured with noise.",
            question="How much of the floor would a perfect instrument remove?",
            options=("Most of it", "Less than half"),
            before=DATA_PAGE,
            after=DATA_PAGE.but(noise=0.0),
            work_out=partial(
                _change_of_floor,
                cutoffs=(0.5,),
                reason="What is left comes from the gaps between visits, which no instrument closes.",
            ),
        ),
        LessonStep(
            lead_in="The noise is back. Now subjects drop out, so that their visits fall early in the follow-up.",
            question="What does that do to the floor?",
            options=("It falls", "It stays about the same", "It rises"),
            before=DATA_PAGE,
            after=DATA_PAGE.but(mechanism="dropout"),
            work_out=partial(
                _change_of_floor, cutoffs=(0.9, 1.1), reason="Where visits fall matters, as well as their number."
            ),
        ),
        LessonStep(
            lead_in="So far this was the best possible prediction. Real methods must learn from a few hundred "
            "subjects.",
            question="At 10% observed, which stays furthest from the floor?",
            options=("The transformer, IDAT", "Regression on PACE's curve scores", "Regression on a mean-imputed grid"),
            before=DATA_PAGE,
            after=shipped_sweep("Sparsity, Case I", at={"observed": 0.1, "noise": 0.3}, methods=_METHODS),
            work_out=_furthest_from_floor,
        ),
    ),
    recap="The number and timing of visits set a floor that no method can pass. A good method only comes closer to it.",
)
