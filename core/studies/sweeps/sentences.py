"""What a sweep shows, in words."""

from collections import Counter
from dataclasses import astuple

import numpy as np
import pandas as pd

from ...methods.registry import FLOOR, method_label
from ...support.text import figure, joined
from .plan import planned_rows, setting_label, value_label
from .summary import METRICS, Point, Results, point_label


def verdict(results: Results, metric: str, point: Point | None = None) -> str:
    """Who is best, and first what that leaves out."""
    everywhere, models, caveat = results.paired(metric), results.sweep.models, ""
    if absent := [method_label(model) for model in models if model not in everywhere]:
        caveat = f"{joined(absent)} {'has' if len(absent) == 1 else 'have'} no results, and cannot be compared. "
    if 0 < len(everywhere) < (planned := planned_rows(results.sweep) // len(models)):
        caveat += f"This rests on the {len(everywhere)} of {planned} fits that every method finished. "
    where = f"At {point_label(point)}" if point else "On average"
    return caveat + _comparison(results, results.compared(metric, point), metric, where)


def _comparison(results: Results, paired: pd.DataFrame, metric: str, where: str) -> str:
    ranked = results.ranking(paired, metric) if len(paired) else []
    if not ranked:
        is_floor_alone = set(results.scored["model"]) == {FLOOR}
        return "The Bayes floor is the least error possible." if is_floor_alone else "No fit can be compared yet."
    best, name = ranked[0], method_label(ranked[0])
    if len(ranked) == 1:
        mean = f"{where}, the {METRICS[metric]} of {name} is {paired[best].mean():.3f}."
        return mean + _against_the_floor(paired, metric, best)
    if len(paired.groupby(results.replicate)) < 2:
        return f"{name} leads, but one seed cannot show whether that is chance."
    if level := [method_label(m) for m in ranked[1:] if not results.is_clear(paired, m, best)]:
        sentence = f"{where}, {name} leads, but there is no clear difference from {joined(level, 'or')}."
    else:
        sentence = f"{where}, {name} is clearly the best of these methods."
    parts = [part for _, part in paired.groupby(results.varied, sort=False)]
    leaders = [(results.ranking(part, metric)[0], part) for part in parts]
    ahead = Counter(leader for leader, part in leaders if leader != best and results.is_clear(part, best, leader))
    for other, times in ahead.most_common():
        sentence += f" {method_label(other)} clearly beats it at {times} of {len(parts)} settings."
    return sentence + _against_the_floor(paired, metric, best)


def _against_the_floor(paired: pd.DataFrame, metric: str, model: str) -> str:
    if FLOOR not in paired or metric != "log_mse":
        return ""
    ratio = np.exp((paired[model] - paired[FLOOR]).mean())
    return f" The MSE of {method_label(model)} is {ratio:.2f} times the floor, as a geometric mean."


def repeats(results: Results) -> list[str]:
    """Notes on the results that are one fit over again, because a setting cannot change it."""
    repeated, notes, explained = results.repeated_points(), [], {}
    for name in results.varied:
        if unreached := [model for model in repeated if results.is_unreached(model, name)]:
            methods = joined([method_label(model) for model in unreached])
            notes.append(f"The {setting_label(name)} does not change {methods}: one fit stands for all its values.")
            explained[name] = unreached
    for model, points in repeated.items():
        flat = [name for name, models in explained.items() if model in models]
        others = [point for point in points if all(point[name] == results.values(name)[0] for name in flat)]
        if others:
            where = joined([point_label({k: v for k, v in point.items() if k not in flat}) for point in others[:3]])
            more = f", and at {len(others) - 3} more" if len(others) > 3 else ""
            notes.append(f"At {where}{more}, {method_label(model)} is the same fit as at an earlier setting.")
    return notes


def effect(results: Results, metric: str) -> str:
    """What the first varied setting does to the best method that it reaches, averaged over any other setting."""
    paired, name = results.paired(metric), results.varied[0]
    for model in results.ranking(paired, metric) if len(paired) else []:
        by_value = paired[model].unstack(name).dropna()
        if by_value.empty or np.allclose(by_value, by_value.iloc[:, [0]]):
            continue
        # Categories have no ends. Their extremes are picked from the results, so an interval would be too narrow.
        is_numeric = results.is_numeric(name)
        first, *_, last = sorted(by_value.columns, key=None if is_numeric else by_value.mean().get)
        changes = (by_value[last] - by_value[first]).groupby(results.replicate).mean()
        is_ratio = metric == "log_mse"
        change, low, high = (figure(np.exp(v)) if is_ratio else f"{v:+.3f}" for v in astuple(results.interval(changes)))
        score = f"the {'MSE' if is_ratio else METRICS[metric]} of {method_label(model)}"
        size = f"{'is multiplied' if is_ratio else 'changes'} by {change}"
        first, last = value_label(name, first), value_label(name, last)
        if not is_numeric:
            return f"From its lowest, at {setting_label(name)} {first}, to its highest, at {last}, {score} {size}."
        interval = f" (95% CI {low} to {high})" * (len(changes) > 1)
        return f"As the {setting_label(name)} goes from {first} to {last}, {score} {size}{interval}."
    return ""
