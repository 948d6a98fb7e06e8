"""A sweep's rows as means with intervals, and as paired comparisons between methods."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..models.registry import FLOOR, method_label
from ..text import count, figure, joined
from .plan import Row, Sweep, planned_rows, tested_share

METRICS = {"log_mse": "log MSE", "log_loss": "log loss", "auc": "AUC"}
_LOWER_IS_BETTER = {"log_mse": 1, "log_loss": 1, "auc": -1}


def _written(value: Any) -> Any:
    """None as it is typed, since pandas would take it for missing."""
    return "none" if value is None else value


@dataclass(frozen=True, eq=False)
class Results:
    sweep: Sweep
    rows: list[Row]
    simulated: bool

    @property
    def varied(self) -> list[str]:
        return list(self.sweep.vary)

    def values(self, name: str) -> list[Any]:
        """Of a varied setting, as the table has them."""
        return [_written(value) for value in self.sweep.vary[name]]

    @property
    def replicate(self) -> list[str]:
        return ["seed", "fold"] if self.sweep.folds else ["seed"]

    @property
    def metrics(self) -> list[str]:
        return ["log_loss", "auc"] if any("auc" in row for row in self.rows) else ["log_mse"]

    def table(self) -> pd.DataFrame:
        """Tidy: a row for each method, seed and setting."""
        scores = ["mse", *(name for name in self.metrics if name != "log_mse")]
        costs = ["fit_seconds", "prediction_microseconds", "parameters", "training_steps", "error"]
        rows = [row | {name: _written(row[name]) for name in self.varied} for row in self.rows]
        return pd.DataFrame(rows, columns=["model", *self.replicate, *self.varied, *scores, *costs])

    @cached_property
    def scored(self) -> pd.DataFrame:
        table = self.table().dropna(subset="mse")
        return table.assign(log_mse=np.log(table["mse"].astype(float).clip(lower=1e-300)))

    def interval(self, values: pd.Series) -> tuple[float, float, float]:
        """The mean over replicates, and its 95% t interval; NaN for one replicate.

        Splits of one cohort share subjects, which Nadeau and Bengio's (2003) correction allows for.
        """
        n, mean, share = len(values), float(values.mean()), tested_share(self.sweep)
        overlap = 0 if self.simulated else share / (1 - share)
        margin = float(stdtrit(n - 1, 0.975) * values.std() * np.sqrt(1 / n + overlap)) if n > 1 else np.nan
        return mean, mean - margin, mean + margin

    def means(self, column: str) -> pd.DataFrame:
        """For each method and setting: ``value``, ``low``, ``high`` and ``replicates``."""
        keys = ["model", *self.varied]
        groups = self.scored.groupby(keys, sort=False)[column]
        cells = [(*key, *self.interval(values), len(values)) for key, values in groups]
        return pd.DataFrame(cells, columns=[*keys, "value", "low", "high", "replicates"])

    def paired(self, metric: str, point: dict[str, object] | None = None) -> pd.DataFrame:
        """A column for each method, and a row for each setting and replicate that all of them have finished."""
        scored = self.scored
        for name, value in (point or {}).items():
            scored = scored[scored[name] == value]
        return scored.pivot(index=[*self.varied, *self.replicate], columns="model", values=metric).dropna()

    def ranking(self, paired: pd.DataFrame, metric: str) -> list[str]:
        """Best first. The floor is no method."""
        means = _LOWER_IS_BETTER[metric] * paired.drop(columns=FLOOR, errors="ignore").mean()
        return list(means.sort_values(kind="stable").index)

    def difference(self, paired: pd.DataFrame, model: str, best: str) -> tuple[float, float, float]:
        """Settings share subjects, so each replicate counts once, with its average over them."""
        return self.interval((paired[model] - paired[best]).groupby(self.replicate).mean())

    def _is_clear(self, paired: pd.DataFrame, model: str, best: str) -> bool:
        _, low, high = self.difference(paired, model, best)
        return low > 0 or high < 0

    def verdict(self, metric: str) -> str:
        """Who is best, and first what that leaves out."""
        paired, caveat = self.paired(metric), ""
        if absent := [method_label(model) for model in self.sweep.models if model not in paired]:
            caveat = f"{joined(absent)} {'has' if len(absent) == 1 else 'have'} no results, and cannot be compared. "
        if 0 < len(paired) < (planned := planned_rows(self.sweep) // len(self.sweep.models)):
            caveat += f"This rests on the {len(paired)} of {planned} fits that every method finished. "
        return caveat + self._comparison(paired, metric)

    def _comparison(self, paired: pd.DataFrame, metric: str) -> str:
        ranked = self.ranking(paired, metric) if len(paired) else []
        if len(ranked) < 2:
            return "Two methods must finish the same fits before they can be compared."
        best, name = ranked[0], method_label(ranked[0])
        if len(paired.groupby(self.replicate)) < 2:
            return f"{name} leads, but one seed cannot show whether that is chance."
        if level := [method_label(m) for m in ranked[1:] if not self._is_clear(paired, m, best)]:
            sentence = f"On average, {name} leads, but there is no clear difference from {joined(level, 'or')}."
        else:
            sentence = f"On average, {name} is clearly the best of these methods."
        points = [part for _, part in paired.groupby(self.varied, sort=False)]
        leaders = [(self.ranking(part, metric)[0], part) for part in points]
        ahead = Counter(leader for leader, part in leaders if leader != best and self._is_clear(part, best, leader))
        for other, times in ahead.most_common():
            sentence += f" {method_label(other)} clearly beats it at {times} of {len(points)} settings."
        if FLOOR in paired and metric == "log_mse":
            ratio = np.exp((paired[best] - paired[FLOOR]).mean())
            sentence += f" The MSE of {name} is {ratio:.2f} times the floor, as a geometric mean."
        return sentence

    def scoreboard(self, metric: str, point: dict[str, object] | None = None) -> pd.DataFrame:
        paired = self.paired(metric, point)
        ranked = self.ranking(paired, metric) if len(paired) else []
        places = (_LOWER_IS_BETTER[metric] * paired[ranked]).rank(axis=1, method="min")
        costs = self.scored.set_index([*self.varied, *self.replicate])
        rows = []
        for model in [*ranked, *[FLOOR] * bool(ranked and FLOOR in paired)]:
            mean, low, high = self.difference(paired, model, ranked[0])
            gap = f"{mean:+.3f}" + ("" if np.isnan(low) else f" ({low:+.3f} to {high:+.3f})")
            row = {
                "Method": method_label(model),
                f"Mean {METRICS[metric]}": f"{paired[model].mean():.3f}",
                "Minus the best (95% CI)": "best" if model == ranked[0] else gap,
            }
            if model != FLOOR:
                own = costs[costs["model"] == model].loc[paired.index]
                row |= {f"Top-{k}": f"{(places[model] <= k).sum()} of {len(paired)}" for k in (1, 3)}
                row |= {
                    "Fit, s": f"{own['fit_seconds'].mean():.2f}",
                    "Prediction, µs": figure(own["prediction_microseconds"].mean()),
                    "Parameters": f"{own['parameters'].mean():,.0f}",
                }
            rows.append(row)
        return pd.DataFrame(rows).fillna("")

    def failures(self) -> list[str]:
        failed = self.table().dropna(subset="error")
        return [
            f"{method_label(model)} failed {count(len(part), 'time')}, first at "
            f"{', '.join(f'{name} = {part[name].iloc[0]}' for name in self.varied)}: {error}"
            for (model, error), part in failed.groupby(["model", "error"], sort=False)
        ]
