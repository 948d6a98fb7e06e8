"""Lesson: what sparsity costs."""

from functools import partial

import numpy as np

from ..methods.registry import method_label
from ..simulation.simulator import simulate
from ..support.text import figure
from .steps import COHORT, Answer, Controls, Lesson, LessonStep, band_of, precomputed, shown_errors

_RACE = ("idat", "pace-linear", "linear")


def _floors(limits: tuple[float, ...], reason: str, *both: Controls) -> Answer:
    cohorts = [simulate(**controls) for controls in both]
    before, after = (float(np.mean((np.asarray(c.outcome) - np.asarray(c.bayes)) ** 2)) for c in cohorts)
    words = f"The floor goes from {figure(before)} to {figure(after)}, a factor of {after / before:.2f}. {reason}"
    return Answer(band_of(after / before, *limits), words)


def _furthest(_: Controls, controls: Controls) -> Answer:
    paired = shown_errors(controls)[1]
    ratios = [float(np.exp((paired[name] - paired["bayes"]).mean())) for name in _RACE]
    listed = ", ".join(f"{method_label(name)} {ratio:.2f}" for name, ratio in zip(_RACE, ratios, strict=True))
    return Answer(
        int(np.argmax(ratios)),
        f"MSE ÷ floor at 10% observed, with noise: {listed}. Filling a gap with the mean ignores the subject's own "
        "neighbouring visits. At 100% there is nothing to fill.",
    )


LESSON = Lesson(
    "What sparsity costs",
    "Fewer visits, noise and dropout, against the best possible error.",
    (
        LessonStep(
            "Each subject is seen at half of the times. The Bayes floor is the error that no method can beat.",
            "With a fifth as many visits, what happens to the floor?",
            ("It hardly moves", "It about doubles", "It grows threefold or more"),
            COHORT.but(observed=0.5),
            COHORT,
            partial(_floors, (1.4, 3), "The outcome is an integral over the curve, and most of that is now unseen."),
        ),
        LessonStep(
            "Ten visits a subject, each measured with noise.",
            "How much of the floor would a perfect instrument remove?",
            ("Most of it", "Less than half"),
            COHORT,
            COHORT.but(noise=0.0),
            partial(_floors, (0.5,), "What is left comes from the gaps between visits, which no instrument closes."),
        ),
        LessonStep(
            "The noise is back. Now subjects drop out, so that their visits fall early in the follow-up.",
            "What does that do to the floor?",
            ("It falls", "It stays about the same", "It rises"),
            COHORT,
            COHORT.but(mechanism="dropout"),
            partial(_floors, (0.9, 1.1), "Where visits fall matters, as well as their number."),
        ),
        LessonStep(
            "So far this was the best possible prediction. Real methods must learn from a few hundred subjects.",
            "At 10% observed, which stays furthest from the floor?",
            ("The transformer, IDAT", "Regression on PACE's curve scores", "Regression on a mean-imputed grid"),
            COHORT,
            precomputed("Sparsity, Case I", "observed_0.1,noise_0.3", *_RACE),
            _furthest,
        ),
    ),
    "The number and timing of visits set a floor that no method can pass. A good method only comes closer to it.",
)
