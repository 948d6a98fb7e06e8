"""A sweep's rows as means with intervals, and as paired comparisons between methods.

A *replicate* is one seed, or with cross-validation one fold of one seed. Within a replicate all methods and points
share their subjects, so methods are compared in pairs, and intervals are over the replicates.

A *repeat* is a row with the same fit as an earlier point, because the varied setting does not affect the method.
The *floor* is the error of the best possible prediction in a simulation. It is shown, but is not ranked.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ...methods.registry import FLOOR, method_label
from ...support.estimate import Estimate, mean_of_replicates
from ...support.text import count, rounded
from .plan import Point, ResultRow, Sweep, tested_share

METRICS = {
    "log_mse": "log MSE",
    "log_loss": "log loss",
    "brier_score": "Brier score",
    "auc": "AUC",
    "concordance": "concordance",
}
"""The label of each column by which methods can be compared."""
HIGHER_IS_BETTER = {"auc", "concordance"}

_SHARES = {"brier_score", "auc", "concordance"}
_COST_COLUMNS = ["fit_seconds", "prediction_microseconds", "parameters", "training_steps"]
_SMALLEST_MSE = 1e-300  # keeps the logarithm of a perfect fit finite


@dataclass(frozen=True, eq=False)
class SweepResults:
    """The rows that a sweep has so far. Some may be missing, and some may have failed."""

    sweep: Sweep
    rows: list[ResultRow]
    simulated: bool
    """Whether each seed drew its own subjects. Otherwise the seeds split one cohort."""

    # The design

    @property
    def varied(self) -> list[str]:
        """The names of the varied settings."""
        return list(self.sweep.vary)

    def values(self, name: str) -> list[Any]:
        """The values of a varied setting, as ``table`` has them."""
        return [_as_in_table(value) for value in self.sweep.vary[name]]

    def is_numeric(self, name: str) -> bool:
        """Whether all values of this varied setting are numbers."""
        return all(isinstance(value, int | float) and not isinstance(value, bool) for value in self.values(name))

    @property
    def points(self) -> dict[str, Point]:
        """Every point, by its name in the page's URL. The first is the empty point, "all", which means every point."""
        points: dict[str, Point] = {"all": {}}
        for values in product(*map(self.values, self.varied)):
            point = dict(zip(self.varied, values, strict=True))
            link_name = ",".join(f"{name}_{value}" for name, value in point.items())
            points[link_name] = point
        return points

    @property
    def replicate_columns(self) -> list[str]:
        """The columns that identify a replicate."""
        return ["seed", "fold"] if self.sweep.folds else ["seed"]

    @property
    def metrics(self) -> list[str]:
        """The metrics to compare by: any that the rows hold besides the MSE, or else the MSE's logarithm."""
        return self._further_metrics or ["log_mse"]

    @property
    def _further_metrics(self) -> list[str]:
        return [metric for metric in METRICS if any(metric in row for row in self.rows)]

    def only(self, models: list[str]) -> "SweepResults":
        """The results of these methods alone, in the sweep's order."""
        chosen = [model for model in self.sweep.models if model in models]
        rows = [row for row in self.rows if row["model"] in chosen]
        return SweepResults(replace(self.sweep, models=chosen), rows, self.simulated)

    def updated(self, rows: list[ResultRow]) -> "SweepResults":
        """The results with these rows too. One for the same method, replicate and point takes the other's place."""
        labels = ["model", *self.replicate_columns, *self.varied]
        by_labels = {tuple(row[label] for label in labels): row for row in [*self.rows, *rows]}
        return replace(self, rows=list(by_labels.values()))

    @property
    def started_models(self) -> list[str]:
        """The methods that have any row, even of a failure."""
        return list(dict.fromkeys(row["model"] for row in self.rows))

    # The rows

    def table(self) -> pd.DataFrame:
        """The table that users download, with a row for each method, replicate and point."""
        labels = ["model", *self.replicate_columns, *self.varied]
        columns = [*labels, "mse", *self._further_metrics, *_COST_COLUMNS, "error"]
        rows = [row | {name: _as_in_table(row[name]) for name in self.varied} for row in self.rows]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The rows of ``table`` that have a score, with two more columns: ``log_mse`` and ``is_repeat``."""
        table = self.table().dropna(subset="mse")
        log_mse = np.log(table["mse"].astype(float).clip(lower=_SMALLEST_MSE))
        # A repeat is detected by its MSE, which exactly equals that of an earlier point in every replicate.
        has_earlier_mse = table.duplicated(["model", *self.replicate_columns, "mse"])
        method_and_point = [table[name] for name in ("model", *self.varied)]
        is_repeat = has_earlier_mse.groupby(method_and_point).transform("all")
        is_repeat &= table["model"] != FLOOR  # the floor is not a fit, and can be equal for different data
        return table.assign(log_mse=log_mse, is_repeat=is_repeat)

    def scored_of(self, model: str) -> pd.DataFrame:
        """One method's rows of ``scored``."""
        return self.scored[self.scored["model"] == model]

    @property
    def fits(self) -> int:
        """The number of distinct fits that have a score."""
        return int((~self.scored["is_repeat"]).sum())

    def repeated_points(self) -> dict[str, list[Point]]:
        """The points at which a method's rows are repeats, for each method that has any."""
        is_repeat = self.scored.groupby(["model", *self.varied], sort=False)["is_repeat"].all()
        points: dict[str, list[Point]] = {}
        for model, *values in is_repeat.index[is_repeat]:
            points.setdefault(model, []).append(dict(zip(self.varied, values, strict=True)))
        return points

    def is_unreached(self, model: str, name: str) -> bool:
        """Whether this method has results at several values of the varied setting, and they are all the same."""
        other_columns = [other for other in (*self.varied, *self.replicate_columns) if other != name]
        errors = self.scored_of(model).groupby(other_columns)["mse"]
        has_several_values = (errors.size() > 1).any()
        never_changes = (errors.nunique() == 1).all()
        return bool(has_several_values and never_changes)

    def failures(self) -> list[str]:
        """A sentence for each method and reason of failure."""
        failed = self.table().dropna(subset="error")
        sentences = []
        for (model, error), rows in failed.groupby(["model", "error"], sort=False):
            first_point = ", ".join(f"{name} = {rows[name].iloc[0]}" for name in self.varied)
            times = count(len(rows), "time")
            sentences.append(f"{method_label(model)} failed {times}, first at {first_point}: {error}")
        return sentences

    # Means

    def interval(self, values: pd.Series) -> Estimate:
        """The mean of one value per replicate, with its t interval, which is widened if splits share subjects."""
        overlap = 0.0
        if not self.simulated:
            share = tested_share(self.sweep.folds)
            overlap = share / (1 - share)
        return mean_of_replicates(values.dropna().to_numpy(float), overlap)

    def means(self, column: str) -> pd.DataFrame:
        """The mean of a metric or a cost, with a row for each method and point.

        After the method and the point, the columns are ``value``, ``low``, ``high``, ``replicates`` and ``is_repeat``.
        """
        method_and_point = ["model", *self.varied]
        means = []
        for labels, rows in self.scored.groupby(method_and_point, sort=False):
            mean = self.interval(rows[column])
            means.append((*labels, mean.value, mean.low, mean.high, len(rows), rows["is_repeat"].all()))
        table = pd.DataFrame(means, columns=[*method_and_point, "value", "low", "high", "replicates", "is_repeat"])
        if column in _SHARES:
            table[["low", "high"]] = table[["low", "high"]].clip(0, 1)
        return table

    # Paired comparisons

    def paired(self, metric: str, point: Point | None = None) -> pd.DataFrame:
        """A table of the metric: a column per method, and a row per point and replicate that all methods finished."""
        scored = self.scored
        for name, value in (point or {}).items():
            scored = scored[scored[name] == value]
        return scored.pivot(index=self._point_and_replicate, columns="model", values=metric).dropna()

    def paired_without_repeats(self, metric: str, point: Point | None = None) -> pd.DataFrame:
        """The table of ``paired``, without the rows in which every method repeats an earlier point."""
        paired = self.paired(metric, point)
        if point:
            return paired
        is_new_fit = (self.scored["model"] != FLOOR) & ~self.scored["is_repeat"]
        with_new_fit = self.scored[is_new_fit].set_index(self._point_and_replicate).index
        return paired[paired.index.isin(with_new_fit)]

    @property
    def _point_and_replicate(self) -> list[str]:
        return [*self.varied, *self.replicate_columns]

    def difference(self, paired: pd.DataFrame, model: str, other: str) -> Estimate:
        """One method's metric minus another's. Points share subjects, so they are averaged within each replicate."""
        differences = paired[model] - paired[other]
        return self.interval(differences.groupby(self.replicate_columns).mean())

    def comparison_table(self, metric: str, point: Point | None = None) -> pd.DataFrame:
        """A text table of the methods, best first and the floor last: distance from the best, ranks and costs."""
        paired = self.paired_without_repeats(metric, point)
        ranked = ranking(paired, metric)
        if not ranked:
            return pd.DataFrame()
        ranks = _as_loss(paired[ranked], metric).rank(axis=1, method="min")  # comparisons × methods

        rows = []
        for model in ranked:
            row = self._score_columns(paired, metric, model, best=ranked[0])
            for top in (1, 3):
                row[f"Top-{top}"] = f"{(ranks[model] <= top).sum()} of {len(paired)}"
            rows.append(row | self._cost_columns(paired, model))
        if FLOOR in paired:
            rows.append(self._score_columns(paired, metric, FLOOR, best=ranked[0]))
        return pd.DataFrame(rows).fillna("")

    def _score_columns(self, paired: pd.DataFrame, metric: str, model: str, best: str) -> dict[str, str]:
        gap = self.difference(paired, model, best)
        if model == best:
            gap_text = "best"
        elif gap.has_interval:
            gap_text = f"{gap.value:+.3f} ({gap.low:+.3f} to {gap.high:+.3f})"
        else:
            gap_text = f"{gap.value:+.3f}"
        return {
            "Method": method_label(model),
            f"Mean {METRICS[metric]}": f"{paired[model].mean():.3f}",
            "Minus the best (95% CI)": gap_text,
        }

    def _cost_columns(self, paired: pd.DataFrame, model: str) -> dict[str, str]:
        compared_fits = self.scored_of(model).set_index(self._point_and_replicate).loc[paired.index]
        return {
            "Fit, s": f"{compared_fits['fit_seconds'].mean():.2f}",
            "Prediction, µs": rounded(compared_fits["prediction_microseconds"].mean()),
            "Parameters": f"{compared_fits['parameters'].mean():,.0f}",
        }


def ranking(paired: pd.DataFrame, metric: str) -> list[str]:
    """The methods of a paired table by their mean, best first, without the floor. Empty if the table has no row."""
    if len(paired) == 0:
        return []
    means = paired.drop(columns=FLOOR, errors="ignore").mean()
    return list(_as_loss(means, metric).sort_values(kind="stable").index)


def _as_loss(scores: pd.DataFrame | pd.Series, metric: str) -> pd.DataFrame | pd.Series:
    """The scores with a sign that makes lower better."""
    return -scores if metric in HIGHER_IS_BETTER else scores


def _as_in_table(value: Any) -> Any:
    """A setting's value, with None written as users type it, since pandas would take None for missing."""
    return "none" if value is None else value
