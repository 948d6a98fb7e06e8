"""Lesson: when borrowing from other subjects helps. Its answers come from the sweeps that ship with the app.

PACE (principal components analysis through conditional expectation) is the classical way to borrow. It learns the
curves' covariance from all subjects, and uses that to fill in each subject's curve, or to summarise it in a few scores.
"""

from functools import partial

import numpy as np

from ..methods.registry import method_label
from .steps import (
    DATA_PAGE,
    Answer,
    Controls,
    Lesson,
    LessonStep,
    mse_ratio,
    option_for,
    shipped_sweep,
    shown_errors,
    shown_results,
)

_HELPS = "It clearly helps"
_NO_DIFFERENCE = "There is no clear difference"
_HURTS = "It clearly hurts"
_EFFECTS = (_HELPS, _NO_DIFFERENCE, _HURTS)

_TWO_GROUPS = DATA_PAGE.but(case="III", mechanism="cluster")
_PACE_AGAINST_LINEAR = shipped_sweep(
    "Sparsity, Case I", at={"observed": 0.1, "noise": 0.3}, methods=["pace-linear", "linear"]
)
_IDAT_AGAINST_PACE = shipped_sweep("Borrowing, Case III", at={"observed": 0.1}, methods=["idat", "pace-nn"])
_IDAT_AGAINST_TIME_ONLY = shipped_sweep("Borrowing, Case III", at={"observed": 0.1}, methods=["idat", "idat-time-only"])


def _effect_of_borrowing(_before: Controls, after: Controls, *, reason: str) -> Answer:
    """Say whether the first method shown, which borrows more, is clearly better or worse than the second."""
    method, reference, _floor = after["show"]
    log_mse_difference = shown_results(after).difference(shown_errors(after), method, reference)
    ratio = log_mse_difference.transformed(np.exp)
    if ratio.is_clearly_below(1):
        effect = _HELPS
    elif ratio.is_clearly_above(1):
        effect = _HURTS
    else:
        effect = _NO_DIFFERENCE
    seeds = shown_results(after).sweep.seeds
    words = (
        f"The MSE of {method_label(method)} is {ratio.value:.2f} times that of {method_label(reference)} "
        f"(95% CI {ratio.low:.2f} to {ratio.high:.2f}, over {seeds} seeds). {reason}"
    )
    return Answer(_EFFECTS.index(effect), words)


def _gain_without_gaps(_before: Controls, after: Controls) -> Answer:
    """Compare the share of the MSE that PACE saves on complete curves with the share that it saves on sparse ones."""
    sparse_gain = 1 - mse_ratio(_PACE_AGAINST_LINEAR.controls, "pace-linear", "linear")
    dense_gain = 1 - mse_ratio(after, "pace-linear", "linear")
    words = (
        f"Borrowing cut the MSE by {sparse_gain:.0%} with ten visits, and cuts it by {dense_gain:.0%} now. "
        "With no gaps left to fill, it can only smooth away noise."
    )
    return Answer(option_for(dense_gain / sparse_gain, cutoffs=(0.5, 1.5)), words)


LESSON = Lesson(
    title="When borrowing from other subjects helps",
    summary="Ten visits say little alone. What can the others add?",
    steps=(
        LessonStep(
            lead_in="Each subject has ten visits. PACE fills the gaps with the covariance that it learns from "
            "everyone, where Linear fills in the mean.",
            question="What does borrowing that covariance do for the error?",
            options=_EFFECTS,
            before=DATA_PAGE,
            after=_PACE_AGAINST_LINEAR,
            work_out=partial(
                _effect_of_borrowing, reason="Other subjects show how much a visit says about the times near it."
            ),
        ),
        LessonStep(
            lead_in="Now every subject is seen at all times.",
            question="What becomes of the gain from borrowing?",
            options=("Most of it goes", "It stays about the same", "It grows"),
            before=DATA_PAGE.but(observed=1.0),
            after=shipped_sweep(
                "Sparsity, Case I", at={"observed": 1.0, "noise": 0.3}, methods=["pace-linear", "linear"]
            ),
            work_out=_gain_without_gaps,
        ),
        LessonStep(
            lead_in="Ten visits again, but from two hidden groups. A network on PACE scores is flexible, but the "
            "scores borrow from everyone alike. IDAT also reads the visits themselves.",
            question="What does that do for the error?",
            options=_EFFECTS,
            before=_TWO_GROUPS,
            after=_IDAT_AGAINST_PACE,
            work_out=partial(
                _effect_of_borrowing,
                reason="Here visit times depend on the group, which PACE ignores. At 100%, PACE is ahead.",
            ),
        ),
        LessonStep(
            lead_in="IDAT can also attend directly to other subjects seen at the same time. Its time-only variant "
            "cannot.",
            question="What does that inter-sample attention do, on top of the rest?",
            options=_EFFECTS,
            before=_TWO_GROUPS,
            after=_IDAT_AGAINST_TIME_ONLY,
            work_out=partial(
                _effect_of_borrowing,
                reason="Both already borrow, through the curve scores and weights learned from everyone.",
            ),
        ),
    ),
    recap="Borrowing helps where a subject's own visits leave gaps. Test each further way of borrowing against the "
    "last.",
)
