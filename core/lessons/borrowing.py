"""Lesson: when borrowing from other subjects helps."""

from functools import partial

import numpy as np

from ..methods.registry import method_label
from .steps import COHORT, Answer, Controls, Lesson, LessonStep, band_of, precomputed, shown_errors

_OPTIONS = ("It clearly helps", "There is no clear difference", "It clearly hurts")
_GROUPS = COHORT.but(case="III", mechanism="cluster")
_SPARSE = precomputed("Sparsity, Case I", "observed_0.1,noise_0.3", "pace-linear", "linear")
_BORROWING = partial(precomputed, "Borrowing, Case III", "observed_0.1", "idat")


def _gain(reason: str, _: Controls, controls: Controls) -> Answer:
    """Of the first method shown, over the second."""
    (results, paired), (model, without, _floor) = shown_errors(controls), controls["show"]
    value, low, high = np.exp(results.difference(paired, model, without))
    return Answer(
        0 if high < 1 else 2 if low > 1 else 1,
        f"The MSE of {method_label(model)} is {value:.2f} times that of {method_label(without)} "
        f"(95% CI {low:.2f} to {high:.2f}, over {results.sweep.seeds} seeds). {reason}",
    )


def _gain_without_gaps(_: Controls, controls: Controls) -> Answer:
    errors = (shown_errors(place)[1] for place in (_SPARSE.controls, controls))
    sparse, dense = (1 - np.exp((paired["pace-linear"] - paired["linear"]).mean()) for paired in errors)
    return Answer(
        band_of(dense / sparse, 0.5, 1.5),
        f"Borrowing cut the MSE by {sparse:.0%} with ten visits, and cuts it by {dense:.0%} now. With no gaps left "
        "to fill, it can only smooth away noise.",
    )


LESSON = Lesson(
    "When borrowing from other subjects helps",
    "Ten visits say little alone. What can the others add?",
    (
        LessonStep(
            "Each subject has ten visits. PACE fills the gaps with the covariance that it learns from everyone, "
            "where Linear fills in the mean.",
            "What does borrowing that covariance do for the error?",
            _OPTIONS,
            COHORT,
            _SPARSE,
            partial(_gain, "Other subjects show how much a visit says about the times near it."),
        ),
        LessonStep(
            "Now every subject is seen at all times.",
            "What becomes of the gain from borrowing?",
            ("Most of it goes", "It stays about the same", "It grows"),
            COHORT.but(observed=1.0),
            _SPARSE.but(at="observed_1.0,noise_0.3"),
            _gain_without_gaps,
        ),
        LessonStep(
            "Ten visits again, but from two hidden groups. A network on PACE scores is flexible, but the scores "
            "borrow from everyone alike. IDAT also reads the visits themselves.",
            "What does that do for the error?",
            _OPTIONS,
            _GROUPS,
            _BORROWING("pace-nn"),
            partial(_gain, "Here visit times depend on the group, which PACE ignores. At 100%, PACE is ahead."),
        ),
        LessonStep(
            "IDAT can also attend directly to other subjects seen at the same time. Its time-only variant cannot.",
            "What does that inter-sample attention do, on top of the rest?",
            _OPTIONS,
            _GROUPS,
            _BORROWING("idat-time-only"),
            partial(_gain, "Both already borrow, through the curve scores and weights learned from everyone."),
        ),
    ),
    "Borrowing helps where a subject's own visits leave gaps. Test each further way of borrowing against the last.",
)
