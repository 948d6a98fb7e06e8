"""Fit a model and its rivals on the same subjects, and score them on the rest."""

import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.groups import by_visits, thirds
from ..cohort.outcomes import metrics
from ..cohort.outcomes.losses import subject_losses
from ..cohort.positive import with_positive_settled
from ..cohort.splits import hold_out
from ..estimator.base import FEWEST_SUBJECTS, Model, check_enough_subjects, class_target, fit_watched, numeric_target
from ..estimator.predictions import prediction_table
from ..methods.registry import METHODS, make_model, method_label
from ..support.errors import SEEDS, IDATLabError, Range
from ..support.progress import Progress, Watcher
from ..support.version import versions
from .report import Interval, Report, Request, describe_weights

TEST_FRACTIONS = Range(0.05, 0.5)
_FEWEST_TESTED = 2


@dataclass(frozen=True)
class Evaluation:
    model: Model
    report: Report
    predictions: pd.DataFrame
    """Every subject's prediction, observed outcome and part in the run."""
    left_out: list[str]
    """Why each rival without a score has none."""


def choose_test_subjects(cohort: Cohort, request: Request) -> np.ndarray:
    """A mask of the test subjects. Whatever would stop the run is refused here, before it starts."""
    if cohort.outcome is None:
        raise IDATLabError("This cohort has no outcome. Choose or define one on the Data page.")
    TEST_FRACTIONS.check("The test share", request.test_fraction)
    SEEDS.check("The seed", request.seed)
    known = np.flatnonzero(cohort.has_outcome)
    n, outcome = len(known), cohort.outcome[known]
    check_enough_subjects(n, FEWEST_SUBJECTS + _FEWEST_TESTED)
    size = min(max(round(request.test_fraction * n), _FEWEST_TESTED), n - FEWEST_SUBJECTS)
    target = class_target(outcome, fewest=3)[1] if cohort.has_classes else numeric_target(outcome)
    # A stream of its own, so that the test split is unrelated to the model's validation split.
    rng = np.random.default_rng([request.seed, 1])
    test = np.zeros(len(cohort), dtype=bool)
    test[known] = hold_out(n, size, rng, target.strata, spare=2)
    check_enough_subjects(n - int(test.sum()), FEWEST_SUBJECTS)
    return test


def compare(
    cohort: Cohort,
    model: str = "idat",
    *,
    settings: Mapping[str, Any] | None = None,
    rivals: Sequence[str] | Mapping[str, Mapping[str, Any]] = (),
    seed: int = 0,
    test_fraction: float = 0.2,
) -> pd.DataFrame:
    """Fit a method, ``summary``, ``mean``, any ``rivals`` and, if simulated, ``bayes``, and test them on one split.

    Methods go by their names in ``idatlab models``; ``rivals`` may map each to its settings. The result has the
    columns ``model``, ``metric``, ``value``, and ``lower`` and ``upper`` for the 95% confidence interval.
    """
    if not isinstance(cohort, Cohort):
        raise IDATLabError("compare needs a Cohort. Make one with read_cohort or simulate.")
    named = (
        rivals
        if isinstance(rivals, Mapping)
        else {name: {} for name in ([rivals] if isinstance(rivals, str) else rivals)}
    )
    if named.get(model):
        raise IDATLabError(f"{model} is the model, so it cannot also be a rival. Give its settings as settings.")
    for name, own in named.items():
        make_model(name, cohort.has_classes, 0, dict(own))  # so that a typo is refused before anything is fitted
    request = Request(model, dict(settings or {}), seed, test_fraction, {k: dict(v) for k, v in named.items()})
    result = evaluate(cohort, request)
    for note in result.left_out:
        warnings.warn(note, stacklevel=2)
    rows = [
        (method, metric.lower().replace(" ", "_"), score["value"], score["low"], score["high"])
        for method, by_metric in result.report.scores.items()
        for metric, score in by_metric.items()
    ]
    return pd.DataFrame(rows, columns=["model", "metric", "value", "lower", "upper"])


def evaluate(cohort: Cohort, request: Request, watch: Watcher | None = None) -> Evaluation:
    is_test = choose_test_subjects(cohort, request)
    cohort = with_positive_settled(cohort)
    is_fitted = cohort.has_outcome & ~is_test
    fitting, test = cohort[is_fitted], replace(cohort[is_test], outcome=None)
    stopped = False

    def watch_for_stop(progress: Progress) -> bool:
        nonlocal stopped
        stopped = bool(watch and watch(progress)) and progress.step < progress.steps
        return stopped

    model = make_model(request.model, cohort.has_classes, request.seed, request.settings)
    start = time.perf_counter()
    fit_watched(model, fitting, watch=watch_for_stop)
    seconds = time.perf_counter() - start

    predictions = prediction_table(model, cohort)
    far = model._schema.far_predictions(cohort.ids, predictions["prediction"].to_numpy())
    far += model._schema.far_outcomes(test.ids, np.asarray(cohort.outcome)[is_test])
    notes = [*far, *model._notes, *model._schema.cautions(test)]
    outputs, thresholds = {request.model: model._outputs(test)}, {request.model: getattr(model, "threshold_", None)}
    left_out = []
    for name, may_go_on in _rivals(fitting, request, getattr(model, "history_", []), watch):
        try:
            if not may_go_on:
                raise IDATLabError("The run was stopped before its turn.")
            rival = make_model(name, fitting.has_classes, request.seed, request.rivals.get(name)).fit(fitting)
            outputs[name], thresholds[name] = rival._outputs(test), getattr(rival, "threshold_", None)
            notes += [
                f"{method_label(name)}: {note}" for note in rival._schema.far_predictions(test.ids, outputs[name])
            ]
            notes += [describe_weights(rival.weights_)] if hasattr(rival, "weights_") else []
        except IDATLabError as error:
            left_out.append(f"{method_label(name)} is left out. {error}")

    predictions["observed"] = cohort.outcome
    predictions["subset"] = np.select([is_test, is_fitted], ["test", "fitting"], "no outcome")
    classes = list(getattr(model, "classes_", []))
    observed = predictions["observed"].to_numpy()[is_test]
    truth = np.array([classes.index(label) for label in observed]) if classes else observed
    positive = getattr(model, "_positive", 1)
    losses = {name: subject_losses(truth, output) for name, output in outputs.items()}
    report = Report(
        model=request.model,
        outcome_name=cohort.outcome_name,
        classes=classes,
        scores={
            name: {k: asdict(v) for k, v in metrics.scores(truth, output, positive, thresholds[name]).items()}
            for name, output in outputs.items()
        },
        differences={
            name: asdict(metrics.mean_with_interval(losses[request.model] - loss))
            for name, loss in losses.items()
            if name != request.model
        },
        coverage={} if classes else _coverage(predictions[is_test], test.visit_counts),
        test_ids=test.ids.tolist(),
        test_truth=truth.tolist(),
        test_outputs={name: output.tolist() for name, output in outputs.items()},
        history=getattr(model, "history_", []),
        facts={**model._summary(), "half_width": getattr(model, "_half_width", None), "warnings": far},
        notes=notes + left_out,
        seconds=seconds,
        stopped=stopped,
        positive=positive,
        thresholds={name: threshold for name, threshold in thresholds.items() if threshold is not None},
        versions=versions(),
    )
    return Evaluation(model, report, predictions, left_out)


def _rivals(
    fitting: Cohort, request: Request, history: list[dict[str, float]], watch: Watcher | None
) -> Iterator[tuple[str, bool]]:
    """Each, and whether to fit it. After a stop, only the quick ones that every run has."""
    always = ["summary", "mean", *["bayes"] * (fitting.bayes is not None)]
    names = [name for name in dict.fromkeys([*request.rivals, *always]) if name != request.model]
    for number, name in enumerate(names):
        left = sum(METHODS[later].expected_seconds(len(fitting)) for later in names[number:])
        progress = Progress(number, len(names), history, left, f"Fitting {method_label(name)}")
        yield name, name in always or not (watch and watch(progress))


def _coverage(predictions: pd.DataFrame, visits: np.ndarray) -> dict[str, Interval]:
    """Overall, and by thirds of the prediction and halves of the visit count, where 90% is not guaranteed."""
    inside = predictions["observed"].between(predictions["lower"], predictions["upper"]).to_numpy()
    groups = {"All": np.ones(len(inside), dtype=bool)}
    if len(inside) >= 30:
        groups |= thirds(predictions["prediction"].to_numpy(), "predictions") | by_visits(visits)
    return {name: asdict(metrics.proportion(inside[mask])) for name, mask in groups.items()}
