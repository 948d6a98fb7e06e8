"""The table of scores that ``compare``, ``validate`` and the commands give: a row for each method and metric."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.outcomes import Classes, HeldOut, TimeToEvent
from ..support.estimate import UNKNOWN, Estimate, margin_of, mean_with_interval
from ..support.text import in_full
from .calibration_curve import Agreement
from .report import Report, has_risk_curves
from .subgroups import as_far_as_known, divided

COLUMNS = ["model", "metric", "value", "lower", "upper"]
EVERYONE = "all"
"""The subgroup of all tested subjects."""
_OF_THE_LINE = ("Calibration slope", "Calibration intercept")
_SUBGROUP_RIVAL = "mixed"

Row = tuple[str, str, float, float, float]


def metric_name(metric: str) -> str:
    """A metric as the table writes it: ``log_loss`` for "Log loss"."""
    return metric.lower().replace(" ", "_").replace("–", "_")


def score_rows(method: str, metrics: Mapping[str, Estimate]) -> Iterator[Row]:
    """The rows of those metrics that are known."""
    for metric, estimate in metrics.items():
        if not math.isnan(estimate.value):
            yield method, metric_name(metric), estimate.value, estimate.low, estimate.high


def estimates_in(rows: pd.DataFrame) -> list[Estimate]:
    """The estimate in each row of a table of scores."""
    return [Estimate(*row) for row in rows[["value", "lower", "upper"]].to_numpy().tolist()]


def score_table(held_out: Mapping[str, HeldOut], positive: int, cohort: Cohort, by: Sequence[str] = ()) -> pd.DataFrame:
    """Every metric of these methods, which were tested on the same rows, and then in the subgroups ``by`` each name."""
    overall = _table(held_out, positive, with_size=bool(by), with_horizons=True)
    if not by:
        return overall
    tables = [overall.assign(subgroup=EVERYONE)]
    for name in by:
        parts = {method: divided(rows, cohort, name) for method, rows in held_out.items()}
        for label in next(iter(parts.values())):
            table = _table({method: parts[method][label] for method in parts}, positive, with_size=True)
            is_ambiguous = len(by) > 1 or label == EVERYONE
            tables.append(table.assign(subgroup=f"{name}: {label}" if is_ambiguous else label))
    return pd.concat(tables, ignore_index=True)


def _table(
    held_out: Mapping[str, HeldOut], positive: int, with_size: bool, with_horizons: bool = False
) -> pd.DataFrame:
    first_method, first = next(iter(held_out.items()))
    rows: list[Row] = []
    for method, tested in held_out.items():
        metrics = tested.metrics(positive) | further_metrics(tested, positive)
        if method == "mean":  # its predictions differ only by fold, so their slope means nothing
            metrics = {name: value for name, value in metrics.items() if not name.startswith(_OF_THE_LINE)}
        if tested is not first:
            metrics[f"{tested.target.kind.loss_metric} difference"] = tested.loss_minus(first)
            paired = tested.target.kind.paired_metrics(tested, first)
            metrics |= {f"{name} difference": estimate for name, estimate in paired.items()}
        if with_horizons and has_risk_curves(method, tested):
            metrics |= _at_each_horizon(tested)
            if tested is not first and has_risk_curves(first_method, first):
                metrics |= _at_each_horizon(tested, minus=first)
        metrics = {name: as_far_as_known(estimate, tested) for name, estimate in metrics.items()}
        if with_size:
            metrics["Subjects"] = Estimate(tested.n_subjects, tested.n_subjects, tested.n_subjects)
        rows += score_rows(method, metrics)
    return pd.DataFrame(rows, columns=COLUMNS)


def _at_each_horizon(held_out: HeldOut, minus: HeldOut | None = None) -> dict[str, Estimate]:
    """For a time to an event, metrics such as "AUC at 5", or "AUC difference at 5". Other kinds have none."""
    kind = held_out.target.kind
    if not isinstance(kind, TimeToEvent):
        return {}
    metrics: dict[str, Estimate] = {}
    for metric, estimates in kind.by_horizon(held_out, minus).items():
        name = metric if minus is None else f"{metric} difference"
        metrics |= {f"{name} at {in_full(time)}": each for time, each in zip(kind.horizons, estimates, strict=True)}
    return metrics


def further_metrics(held_out: HeldOut, positive: int) -> dict[str, Estimate]:
    """What a paper reports beside the kind's own metrics: overall fit, calibration, and how the intervals did."""
    of_kind = held_out.target.kind.pick(regression=_of_numbers, classification=_of_classes, survival=_of_events)
    return of_kind(held_out, positive)


def _of_numbers(held_out: HeldOut, positive: int) -> dict[str, Estimate]:
    metrics = {"R2": _r_squared(held_out), **_calibration(Agreement.of(held_out))}
    coverage = held_out.coverage()
    if coverage is not None and held_out.decisions is not None:
        lower, upper = held_out.decisions.T
        metrics["Coverage"] = coverage
        metrics["Interval width"] = mean_with_interval(upper - lower, at_least=0.0, clusters=held_out.clusters)
    return metrics


def _of_classes(held_out: HeldOut, positive: int) -> dict[str, Estimate]:
    """Of three or more classes, each is calibrated against the rest."""
    kind = held_out.target.kind
    assert isinstance(kind, Classes)
    squared_errors = (kind.perfect_outputs(held_out.target.values) - held_out.outputs) ** 2  # rows × classes
    brier_scores = squared_errors[:, positive] if len(kind.labels) == 2 else squared_errors.sum(axis=1)
    metrics = {"Brier score": mean_with_interval(brier_scores, at_least=0.0, clusters=held_out.clusters)}
    if len(kind.labels) == 2:
        return metrics | _calibration(Agreement.of(held_out, positive))
    for code, label in enumerate(kind.labels):
        metrics |= _calibration(Agreement.of(held_out, code), suffix=f" of {label}")
    return metrics


def _of_events(held_out: HeldOut, positive: int) -> dict[str, Estimate]:
    kind = held_out.target.kind
    assert isinstance(kind, TimeToEvent)
    return {
        "Mean risk": mean_with_interval(held_out.outputs, at_least=0.0, clusters=held_out.clusters),
        "Kaplan–Meier risk": kind.at_horizon(held_out.target.values).risk(held_out.clusters),
        **_calibration(Agreement.of(held_out)),
    }


def _calibration(agreement: Agreement, suffix: str = "") -> dict[str, Estimate]:
    line = agreement.line()
    return {
        f"Calibration slope{suffix}": line.slope,
        f"Calibration intercept{suffix}": line.intercept,
        f"Calibration in the large{suffix}": line.in_the_large,
    }


def _r_squared(held_out: HeldOut) -> Estimate:
    """One minus the MSE over the outcomes' variance. The interval is the delta method's, for that ratio's logarithm."""
    outcomes = held_out.target.values
    if np.ptp(outcomes) == 0 or not held_out.losses.any():
        return UNKNOWN
    deviations = (outcomes - outcomes.mean()) ** 2
    ratio = held_out.losses.mean() / deviations.mean()
    margin = margin_of(held_out.losses / held_out.losses.sum() - deviations / deviations.sum(), held_out.clusters)
    value, low, high = 1 - ratio * np.exp([0, margin, -margin])
    return Estimate(float(value), float(low), float(high))


def subgroup_scores(report: Report, cohort: Cohort, by: str) -> pd.DataFrame:
    """The ``score_table`` of a report's model, and of the mixed model if that is among its rivals."""
    methods = [name for name in dict.fromkeys([report.model, _SUBGROUP_RIVAL]) if name in report.test_outputs]
    return score_table({name: report.held_out(name) for name in methods}, report.positive, cohort, [by])
