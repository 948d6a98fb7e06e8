"""A sweep's rows as means with intervals, and as paired comparisons between methods."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ...methods.registry import FLOOR, method_label
from ...support.estimate import Estimate, mean_of_replicates
from ...support.text import count, figure
from .plan import Row, Sweep, setting_label, tested_share, value_label

METRICS = {"log_mse": "log MSE", "log_loss": "log loss", "auc": "AUC"}
_LOWER_IS_BETTER = {"log_mse": 1, "log_loss": 1, "auc": -1}

Point = dict[str, Any]
"""A value for each varied setting. Empty, it stands for all of them."""


def point_label(point: Point) -> str:
    return ", ".join(f"{setting_label(name)} {value_label(name, value)}" for name, value in point.items())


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
    def points(self) -> dict[str, Point]:
        """By their names in a link."""
        points = [dict(zip(self.varied, values, strict=True)) for values in product(*map(self.values, self.varied))]
        return {"all": {}} | {",".join(f"{name}_{value}" for name, value in p.items()): p for p in points}

    def is_numeric(self, name: str) -> bool:
        return all(isinstance(value, int | float) and not isinstance(value, bool) for value in self.values(name))

    def only(self, models: list[str]) -> "Results":
        chosen = [model for model in self.sweep.models if model in models]
        rows = [row for row in self.rows if row["model"] in chosen]
        return Results(replace(self.sweep, models=chosen), rows, self.simulated)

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
        """The rows that have a score. ``is_repeat`` marks those that are an earlier setting's fit over again.

        Where a setting cannot reach a method, as the mesh cannot reach PACE, its error is the same to the last digit.
        """
        table = self.table().dropna(subset="mse")
        has_same_error = table.duplicated(["model", *self.replicate, "mse"])
        is_repeat = has_same_error.groupby([table[name] for name in ("model", *self.varied)]).transform("all")
        is_repeat &= table["model"] != FLOOR  # it is no fit, and other data can leave it the same
        return table.assign(log_mse=np.log(table["mse"].astype(float).clip(lower=1e-300)), is_repeat=is_repeat)

    @property
    def fits(self) -> int:
        """How many different ones have a score."""
        return int((~self.scored["is_repeat"]).sum())

    def repeated_points(self) -> dict[str, list[Point]]:
        """For each method, the settings at which every replicate repeats an earlier setting's fit."""
        is_repeat = self.scored.groupby(["model", *self.varied], sort=False)["is_repeat"].all()
        points: dict[str, list[Point]] = {}
        for model, *values in is_repeat.index[is_repeat]:
            points.setdefault(model, []).append(dict(zip(self.varied, values, strict=True)))
        return points

    def is_unreached(self, model: str, name: str) -> bool:
        """Whether this method has results at several values of the varied setting, and they are all the same."""
        own = self.scored[self.scored["model"] == model]
        others = [other for other in (*self.varied, *self.replicate) if other != name]
        errors = own.groupby(others)["mse"]
        return bool((errors.size() > 1).any() and (errors.nunique() == 1).all())

    def interval(self, values: pd.Series) -> Estimate:
        """The mean over replicates, and its 95% t interval; NaN for one replicate.

        Splits of one cohort share subjects, which Nadeau and Bengio's (2003) correction allows for.
        """
        share = tested_share(self.sweep)
        overlap = 0 if self.simulated else share / (1 - share)
        return mean_of_replicates(values.dropna().to_numpy(float), overlap)

    def means(self, column: str) -> pd.DataFrame:
        """For each method and setting: ``value``, ``low``, ``high``, ``replicates`` and ``is_repeat``."""
        keys = ["model", *self.varied]
        groups = self.scored.groupby(keys, sort=False)
        cells = [
            (*key, *astuple(self.interval(rows[column])), len(rows), rows["is_repeat"].all()) for key, rows in groups
        ]
        return pd.DataFrame(cells, columns=[*keys, "value", "low", "high", "replicates", "is_repeat"])

    def paired(self, metric: str, point: Point | None = None) -> pd.DataFrame:
        """A column for each method, and a row for each setting and replicate that all of them have finished."""
        scored = self.scored
        for name, value in (point or {}).items():
            scored = scored[scored[name] == value]
        return scored.pivot(index=[*self.varied, *self.replicate], columns="model", values=metric).dropna()

    def compared(self, metric: str, point: Point | None = None) -> pd.DataFrame:
        """As ``paired``, but a comparison that merely repeats an earlier setting's counts once."""
        paired = self.paired(metric, point)
        if point:
            return paired
        methods = self.scored[self.scored["model"] != FLOOR]
        new = methods[~methods["is_repeat"]].set_index([*self.varied, *self.replicate]).index
        return paired[paired.index.isin(new)]

    def ranking(self, paired: pd.DataFrame, metric: str) -> list[str]:
        """Best first. The floor is no method."""
        means = _LOWER_IS_BETTER[metric] * paired.drop(columns=FLOOR, errors="ignore").mean()
        return list(means.sort_values(kind="stable").index)

    def difference(self, paired: pd.DataFrame, model: str, best: str) -> Estimate:
        """Settings share subjects, so each replicate counts once, with its average over them."""
        return self.interval((paired[model] - paired[best]).groupby(self.replicate).mean())

    def is_clear(self, paired: pd.DataFrame, model: str, best: str) -> bool:
        return self.difference(paired, model, best).clearly_differs_from(0)

    def scoreboard(self, metric: str, point: Point | None = None) -> pd.DataFrame:
        paired = self.compared(metric, point)
        ranked = self.ranking(paired, metric) if len(paired) else []
        places = (_LOWER_IS_BETTER[metric] * paired[ranked]).rank(axis=1, method="min")
        costs = self.scored.set_index([*self.varied, *self.replicate])
        rows = []
        for model in [*ranked, *[FLOOR] * bool(ranked and FLOOR in paired)]:
            mean, low, high = astuple(self.difference(paired, model, ranked[0]))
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
