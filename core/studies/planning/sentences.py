"""What a plan and a learning curve show, in words."""

import numpy as np

from ...methods.registry import method_label
from ...support.text import count, in_full, joined, rounded
from .learning_curve import LearningCurve
from .visit_plan import FOLDS, Judged, VisitPlan

_MOSTLY_MEASURED = 0.9
"""Where less than this share of a pilot's table was measured, the answer is said to rest on the curve model."""
_NEARLY_ALL = 1.03
"""A schedule does nearly as well as all visits if its error is at most this many times theirs."""
_NEGLIGIBLE = 0.002
"""Errors that differ by less than this share are called the same, however sure the difference is."""
_SMALL_PILOT = 100
_SMALL_GAIN = 0.05
"""More subjects are said to hardly help if the whole interval of their gain is below this share of the error."""

METHOD = (
    "The error is that of a linear regression on the visits and any covariates, with 95% bands. "
    f"Times are chosen on some subjects and judged on others, in {FOLDS} folds."
)


def list_times(times: list[float]) -> str:
    return joined([in_full(time) for time in times])


def headline(plan: VisitPlan, time_name: str) -> str:
    """The planned times, and whether they beat even spacing."""
    visits = count(len(plan.planned.times), "visit")
    unit = "" if time_name == "time" else f" ({time_name})"
    best = f"For {visits}, the best choice found is at {list_times(plan.planned.times)}{unit}."
    if plan.planned.times == plan.even.times:
        return f"{best} That is even spacing."
    opening = "It is" if plan.pilot.measured_share >= _MOSTLY_MEASURED else "By the curve model, it is"
    return f"{best} {opening} {_comparison(plan.planned, plan.even)} even spacing."


def evidence(plan: VisitPlan) -> str:
    """The errors behind the headline, that of any schedule of the user's, and how many visits are enough."""
    n_times = len(plan.pilot.times)
    planned = f"Its expected {plan.metric} is {plan.planned.error.describe()}."
    if not plan.planned.is_resolved:
        planned = f"This pilot cannot estimate its {plan.metric}."
    sentences = [planned, f"Even spacing gives {_size(plan.even)}."]
    if plan.all_visits.is_resolved:
        sentences.append(f"All {n_times} times give {_size(plan.all_visits)}.")
    if plan.own is not None:
        comparison = _comparison(plan.own, plan.planned)
        sentences.append(f"Your schedule gives {_size(plan.own)}, which is {comparison} the plan.")
    nearly_all = _NEARLY_ALL * plan.all_visits.error.value
    enough = [n for n, judged in plan.planned_by_count.items() if judged.error.value <= nearly_all and n < n_times]
    if enough and plan.pilot.measured_share >= _MOSTLY_MEASURED:  # a sparse pilot is too unsure of all times
        sentences.append(f"With {count(enough[0], 'planned visit')}, the error is within 3% of that for all.")
    return " ".join(sentences)


def _size(judged: Judged) -> str:
    return rounded(judged.error.value) if judged.is_resolved else "an error that this pilot cannot estimate"


def _comparison(first: Judged, second: Judged) -> str:
    difference = first.minus(second)
    if abs(first.error.value - second.error.value) < _NEGLIGIBLE * second.error.value:
        return "practically the same as"
    if difference.is_clearly_below(0):
        return "clearly better than"
    if difference.is_clearly_above(0):
        return "clearly worse than"
    return "not clearly different from"


def cautions(plan: VisitPlan) -> list[str]:
    """What the plan rests on, where that is more than the pilot's own measurements."""
    pilot = plan.pilot
    sentences = []
    if pilot.measured_share < _MOSTLY_MEASURED:
        sentences.append(
            f"The pilot is sparse, with {pilot.visits_per_subject:.1f} visits a subject for {len(pilot.times)} "
            "candidate times. So the answer rests on the curve model, whose own error is not in the intervals. "
            f"The pilot's own visits give a measured {plan.metric} of {rounded(plan.pilot_error.value)}."
        )
        n_visits = len(plan.planned.times)
        if n_visits > round(pilot.visits_per_subject):
            sentences.append(f"The error for {n_visits} visits is an extrapolation, and tends to be too low.")
        if 1 in np.diff(np.searchsorted(pilot.times, plan.planned.times)):
            sentences.append("Visits at neighbouring times pay only if their measurement errors are independent.")
    if not plan.planned.minus(plan.no_visits).is_clearly_below(0):
        sentences.append("This plan is not clearly better than no visits at all.")
    if len(pilot.target) < _SMALL_PILOT:
        sentences.append(f"With only {len(pilot.target)} subjects, another pilot could well choose other times.")
    return sentences


def agreement(plan: VisitPlan) -> str:
    """How often the folds agreed with the plan."""
    n_agreeing = plan.times_by_fold.count(plan.planned.times)
    return (
        f"The plan is chosen on everyone. Each fold chose without a fifth of the subjects, and {n_agreeing} of {FOLDS} "
        "chose exactly the same. Where they differ, the pilot does not settle the time."
    )


def how_many(curve: LearningCurve, study_size: int) -> str:
    """The measured error at the largest size, and what a study of this size would bring."""
    largest = int(curve.sizes[-1])
    measured = (
        f"Fitted to {count(largest, 'subject')}, {method_label(curve.model)} has a measured "
        f"{curve.kind.headline_in_words} of {curve.measured[-1].describe()}."
    )
    how = "By interpolation" if curve.sizes[0] <= study_size <= largest else "By extrapolation"
    expected = f"{how}, {study_size:,} subjects would give {curve.extended(study_size).describe(label='')}"
    if study_size <= curve.pilot_size:
        return f"{measured} {expected}."
    gain = curve.gain(study_size)
    saving = f"{gain.value:.1%} ({gain.low:.1%} to {gain.high:.1%}) less than with the pilot's {curve.pilot_size:,}"
    conclusion = ", so more subjects would hardly help" if gain.high < _SMALL_GAIN else ""
    return f"{measured} {expected}. That is {saving}{conclusion}."
