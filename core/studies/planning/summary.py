"""What ``idatlab plan`` prints, and the tables that the Plan page offers for download."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ...cohort.cohort import Cohort
from ...support.estimate import Estimate
from ...support.progress import Watcher
from ...support.text import in_full
from . import sentences
from .learning_curve import LearningCurve, check_study_size, measure_learning_curve
from .pilot import candidate_times, pilot_subjects, tabulate
from .visit_plan import Planner, VisitPlan, check_visit_count


def plan_study(
    cohort: Cohort,
    n_visits: int,
    own_times: Sequence[float],
    study_sizes: Sequence[float],
    model: str,
    seed: int,
    watch: Watcher | None = None,
) -> tuple[dict[str, Any], list[str]]:
    """Plan the visits, and give the ``model``'s error at any ``study_sizes``. Return that as JSON, and its notes."""
    subjects = pilot_subjects(cohort)
    check_visit_count(n_visits, candidate_times(subjects))
    for size in study_sizes:
        check_study_size(size, len(subjects))

    plan = Planner(tabulate(subjects, watch), seed).plan(n_visits, own_times)
    result = {
        "times": plan.planned.times,
        "metric": plan.metric,
        **_error_fields(plan.planned.error),
        "even": {"times": plan.even.times, **_error_fields(plan.even.error)},
        "all_visits": {"times": plan.all_visits.times, **_error_fields(plan.all_visits.error)},
        "no_visits": _error_fields(plan.no_visits.error),
        "pilot_visits": _error_fields(plan.pilot_error),
    }
    if plan.own is not None:
        result["own"] = {"times": plan.own.times, **_error_fields(plan.own.error)}
    result["measured_share"] = plan.pilot.measured_share
    result["by_visits"] = [
        {"visits": n, "times": judged.times, **_error_fields(judged.error)}
        for n, judged in plan.planned_by_count.items()
    ]
    verdict = f"{sentences.headline(plan, cohort.time_name)} {sentences.evidence(plan)}"
    notes = [*plan.notes, verdict, *sentences.cautions(plan)]

    if study_sizes:
        curve = measure_learning_curve(subjects, model, seed, watch)
        result["by_subjects"] = {
            "model": model,
            "metric": curve.kind.headline_metric,
            "errors": learning_curve_table(curve, study_sizes).to_dict("records"),
        }
    return result, notes


def _error_fields(error: Estimate) -> dict[str, float]:
    return {"error": error.value, "lower": error.low, "upper": error.high}


def schedules_table(plan: VisitPlan) -> pd.DataFrame:
    """A row for each schedule that was judged. Its times are in one cell, such as (0, 6, 12)."""
    named = [("no visits", plan.no_visits)]
    named += [("planned", judged) for judged in plan.planned_by_count.values()]
    named += [("even", judged) for judged in plan.even_by_count.values()]
    if plan.own is not None:
        named.append(("own", plan.own))
    named.append(("all visits", plan.all_visits))

    rows = []
    for name, judged in named:
        times = f"({', '.join(map(in_full, judged.times))})"
        labels = {"schedule": name, "visits": len(judged.times), "times": times, "metric": plan.metric}
        rows.append(labels | _error_fields(judged.error))
    return pd.DataFrame(rows)


def learning_curve_table(curve: LearningCurve, study_sizes: Sequence[float]) -> pd.DataFrame:
    """A row for each size that was measured, and one from the fitted law for each of the ``study_sizes``."""
    rows = []
    for size, error in zip(curve.sizes.tolist(), curve.measured, strict=True):
        rows.append({"subjects": size, "source": "measured", **_error_fields(error)})
    for size in study_sizes:
        source = "extrapolated" if size > curve.sizes[-1] or size < curve.sizes[0] else "interpolated"
        rows.append({"subjects": round(size), "source": source, **_error_fields(curve.extended(size))})
    return pd.DataFrame(rows)
