"""What a sweep shows, in words. ``results`` explains the terms: a replicate, a repeat and the floor."""

from collections import Counter

import numpy as np
import pandas as pd

from ...cohort.cohort import Cohort
from ...cohort.descriptions import cautions_on_old_events
from ...cohort.landmarks import notes_on_landmarks
from ...methods.factory import settings_of
from ...methods.registry import FLOOR, method_label
from ...simulation.sparsity import reachable_share
from ...support.text import joined, rounded
from .descriptions import point_label, setting_label, value_label
from .plan import METHODS_OWN_SETTINGS, Point, Sweep
from .results import METRICS, SweepResults, ranking

_MAX_POINTS_IN_NOTE = 3


# Which method is best


def verdict(results: SweepResults, metric: str, point: Point | None = None) -> str:
    """Sentences on which method is best, at one point or on average. Anything left out of the comparison is first."""
    return " ".join([*_omissions(results, metric), *_comparison(results, metric, point)])


def _omissions(results: SweepResults, metric: str) -> list[str]:
    """Sentences on the methods and the fits that are missing from the comparison."""
    paired = results.paired(metric)
    sentences = []
    absent = [method_label(model) for model in results.sweep.models if model not in paired]
    if absent:
        verb = "has" if len(absent) == 1 else "have"
        sentences.append(f"{joined(absent)} {verb} no results, and cannot be compared.")
    n_planned = results.sweep.n_rows // len(results.sweep.models)
    if 0 < len(paired) < n_planned:
        sentences.append(f"This rests on the {len(paired)} of {n_planned} fits that every method finished.")
    return sentences


def _comparison(results: SweepResults, metric: str, point: Point | None) -> list[str]:
    """Sentences on which method leads, whether clearly, where it does not, and how far it is from the floor."""
    paired = results.paired_without_repeats(metric, point)
    ranked = ranking(paired, metric)
    if not ranked:
        if set(results.scored["model"]) == {FLOOR}:
            return ["The Bayes floor is the least error possible."]
        return ["No fit can be compared yet."]

    best, *others = ranked
    leader = method_label(best)
    where = f"At {point_label(point)}" if point else "On average"
    if not others:
        mean = f"{where}, the {METRICS[metric]} of {leader} is {paired[best].mean():.3f}."
        return [mean, *_against_the_floor(paired, metric, best)]
    n_replicates = len(paired.groupby(results.replicate_columns))
    if n_replicates < 2:
        return [f"{leader} leads, but one seed cannot show whether that is chance."]

    not_clearly_worse = [
        other for other in others if not results.difference(paired, other, best).clearly_differs_from(0)
    ]
    if not_clearly_worse:
        close_labels = joined([method_label(model) for model in not_clearly_worse], "or")
        lead = f"{where}, {leader} leads, but there is no clear difference from {close_labels}."
    else:
        lead = f"{where}, {leader} is clearly the best of these methods."
    return [lead, *_exceptions(results, paired, metric, best), *_against_the_floor(paired, metric, best)]


def _exceptions(results: SweepResults, paired: pd.DataFrame, metric: str, best: str) -> list[str]:
    """A sentence for each method that leads at some points, and there clearly beats the best on average."""
    by_point = paired.groupby(results.varied, sort=False)
    wins: Counter[str] = Counter()
    for _, at_point in by_point:
        leader = ranking(at_point, metric)[0]
        if leader != best and results.difference(at_point, best, leader).clearly_differs_from(0):
            wins[leader] += 1
    return [
        f"{method_label(model)} clearly beats it at {n_wins} of {by_point.ngroups} settings."
        for model, n_wins in wins.most_common()
    ]


def _against_the_floor(paired: pd.DataFrame, metric: str, model: str) -> list[str]:
    if FLOOR not in paired or metric != "log_mse":
        return []
    ratio = np.exp((paired[model] - paired[FLOOR]).mean())
    return [f"The MSE of {method_label(model)} is {ratio:.2f} times the floor, as a geometric mean."]


# What the setting does


def effect(results: SweepResults, metric: str) -> str:
    """A sentence on how the first varied setting changes the best method that it affects, averaged over the others."""
    paired = results.paired(metric)
    name = results.varied[0]
    for model in ranking(paired, metric):
        by_value = paired[model].unstack(name).dropna()  # other settings and replicates × this setting's values
        if by_value.empty:
            continue
        at_first_value = by_value.iloc[:, [0]]
        is_unchanged = np.allclose(by_value, at_first_value)
        if not is_unchanged:
            return _effect_on(results, metric, model, by_value)
    return ""


def _effect_on(results: SweepResults, metric: str, model: str, by_value: pd.DataFrame) -> str:
    """The change in one method's metric between the two ends of the first varied setting."""
    name = results.varied[0]
    is_numeric = results.is_numeric(name)
    # Categories have no ends, so those with the lowest and the highest mean are taken.
    in_order = sorted(by_value.columns) if is_numeric else sorted(by_value.columns, key=by_value.mean().get)
    first = in_order[0]
    last = in_order[-1]
    changes = (by_value[last] - by_value[first]).groupby(results.replicate_columns).mean()
    change = results.interval(changes)

    if metric == "log_mse":
        ratio = change.transformed(np.exp)
        change_text = f"the MSE of {method_label(model)} is multiplied by {rounded(ratio.value)}"
        interval_text = f"{rounded(ratio.low)} to {rounded(ratio.high)}"
    else:
        change_text = f"the {METRICS[metric]} of {method_label(model)} changes by {change.value:+.3f}"
        interval_text = f"{change.low:+.3f} to {change.high:+.3f}"

    setting = setting_label(name)
    first_label = value_label(name, first)
    last_label = value_label(name, last)
    if not is_numeric:  # extremes that are picked from the results would make an interval too narrow
        return f"From its lowest, at {setting} {first_label}, to its highest, at {last_label}, {change_text}."
    if change.has_interval:
        change_text += f" (95% CI {interval_text})"
    return f"As the {setting} goes from {first_label} to {last_label}, {change_text}."


# Notes


def reach(sweep: Sweep) -> list[str]:
    """Notes on the methods that have no mesh or no batch size, if the sweep varies one. They need no results."""
    notes = []
    for name, noun in METHODS_OWN_SETTINGS.items():
        lacking = _methods_without(sweep, name)
        if not lacking:
            continue
        labels = joined([method_label(model) for model in lacking])
        has = "has" if len(lacking) == 1 else "have"
        if name == "grid" and sweep.mesh == "fixed-fraction":
            notes.append(
                f"{labels} {has} no {noun} to set. The mesh size reaches {'it' if len(lacking) == 1 else 'them'} "
                "only through the data, whose visits fall on the mesh."
            )
        else:
            notes.append(
                f"The {setting_label(name)} does not change {labels}, which {has} no {noun} to set: "
                "one fit stands for all its values."
            )
    return notes


def _methods_without(sweep: Sweep, name: str) -> list[str]:
    """The methods that lack this setting, if it is one of ``METHODS_OWN_SETTINGS`` and the sweep varies it."""
    if name not in METHODS_OWN_SETTINGS or name not in sweep.vary:
        return []
    return [model for model in sweep.models if model != FLOOR and name not in settings_of(model)]


def repeats(results: SweepResults) -> list[str]:
    """Notes on the results that repeat an earlier fit, because a varied setting does not affect the method.

    Those that ``reach`` has explained are left out.
    """
    repeated_points = results.repeated_points()
    settings_without_effect: dict[str, list[str]] = {model: [] for model in repeated_points}
    notes = []
    for name in results.varied:
        unreached = [model for model in repeated_points if results.is_unreached(model, name)]
        for model in unreached:
            settings_without_effect[model].append(name)
        newly_unreached = [model for model in unreached if model not in _methods_without(results.sweep, name)]
        if newly_unreached:
            methods = joined([method_label(model) for model in newly_unreached])
            notes.append(f"The {setting_label(name)} does not change {methods}: one fit stands for all its values.")

    for model, points in repeated_points.items():
        unexplained = _without_settings(results, points, settings_without_effect[model])
        if not unexplained:
            continue
        where = joined([point_label(point) for point in unexplained[:_MAX_POINTS_IN_NOTE]])
        if len(unexplained) > _MAX_POINTS_IN_NOTE:
            where += f", and at {len(unexplained) - _MAX_POINTS_IN_NOTE} more"
        notes.append(f"At {where}, {method_label(model)} is the same fit as at an earlier setting.")
    return notes


def _without_settings(results: SweepResults, points: list[Point], dropped: list[str]) -> list[Point]:
    """The points at which each dropped setting has its first value, with the dropped settings removed from them."""
    remaining = []
    for point in points:
        if all(point[name] == results.values(name)[0] for name in dropped):
            remaining.append({name: value for name, value in point.items() if name not in dropped})
    return remaining


def cautions(sweep: Sweep, cohort: Cohort) -> list[str]:
    """What should be borne in mind about a sweep of this cohort."""
    notes = cautions_on_old_events(cohort.recipe.task, cohort.outcome_kind)
    if sweep.landmarks:
        notes += notes_on_landmarks(cohort, sweep.landmarks)
    return [*notes, *_unreachable_fractions(sweep, cohort)]


def _unreachable_fractions(sweep: Sweep, cohort: Cohort) -> list[str]:
    """A note if thinning cannot reach a fraction that the sweep asks for, since every subject keeps a visit."""
    visit_counts = cohort.visit_counts[cohort.has_outcome]
    missed = []
    for fraction in sweep.kept_fractions:
        asked = f"{fraction:.0%}"
        kept = f"{reachable_share(visit_counts, fraction):.0%}"
        if kept != asked:
            missed.append(f"{asked} keeps {kept}")
    if not missed:
        return []
    return [f"Every subject keeps at least one visit. So, of all visits, {joined(missed)}."]
