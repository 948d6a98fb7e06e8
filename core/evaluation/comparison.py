"""A run: fit a model and its rivals to the same subjects, and test them on the rest."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.groups import by_visits, thirds
from ..cohort.outcomes.classes import DecisionRule
from ..cohort.positive import with_positive_settled
from ..estimator.cautions import far_outcomes, far_predictions, notes_on_inputs
from ..estimator.model import Model
from ..estimator.predictions import prediction_table
from ..methods.factory import make_method
from ..methods.registry import FLOOR, METHODS, method_label
from ..support.errors import IDATLabError
from ..support.estimate import Estimate, proportion
from ..support.progress import Progress, Watcher
from ..support.version import versions
from .fold import FoldResult, fit_and_test
from .report import Report, Request, notes_on_tuning
from .splits import choose_test_subjects

ALWAYS_COMPARED = ("mixed", "summary", "mean")
"""The quick methods that every model must be read against. A simulation adds its Bayes floor."""
_FEWEST_FOR_GROUPS = 30
"""With fewer test subjects, coverage is given only overall."""


@dataclass(frozen=True)
class Evaluation:
    """Everything that a run gives."""

    model: Model
    report: Report
    predictions: pd.DataFrame
    """Every subject's prediction, observed outcome and part in the run."""
    left_out: list[str]
    """The reason for each rival that was left out."""


def compare(
    cohort: Cohort,
    model: str = "idat",
    *,
    settings: Mapping[str, Any] | None = None,
    rivals: Sequence[str] | Mapping[str, Mapping[str, Any]] = (),
    seed: int = 0,
    test_fraction: float = 0.2,
) -> pd.DataFrame:
    """Fit several methods to the same subjects and test them on the rest, as the Train page does.

    ``mixed``, ``summary`` and ``mean`` always take part. On a simulated cohort, so does the floor, ``bayes``.

    Parameters
    ----------
    cohort : Cohort
        From ``read_cohort`` or ``simulate``. Subjects without an outcome are left out.
    model : str, default="idat"
        The method of interest, by its name in ``idatlab models``.
    settings : mapping, default=None
        Its settings, such as ``{"epochs": 20}``.
    rivals : sequence of str, or mapping from str to settings, default=()
        Further methods. One that cannot be fitted is left out, with a warning.
    seed : int, default=0
        Decides the split, and every method's random draws.
    test_fraction : float, default=0.2
        The share of the subjects that are set aside to test, from 0.05 to 0.5.

    Returns
    -------
    scores : DataFrame
        A row for each method and metric: ``model``, ``metric``, ``value``, and the 95% confidence interval from
        ``lower`` to ``upper``. The metrics are ``rmse`` and ``mse``, or ``log_loss``, ``auc``, ``accuracy`` and, for
        two classes, ``f1``.

    Examples
    --------
    >>> scores = compare(simulate("II", n=200), "idat", rivals=["pace-kernel"])
    """
    if not isinstance(cohort, Cohort):
        raise IDATLabError("compare needs a Cohort. Make one with read_cohort or simulate.")
    rival_settings = _with_their_settings(rivals)
    if rival_settings.get(model):
        raise IDATLabError(f"{model} is the model, so it cannot also be a rival. Give its settings as settings.")
    for name in rival_settings:
        make_method(name, settings=rival_settings[name])  # so that a typo is refused before anything is fitted

    evaluation = evaluate(
        cohort,
        Request(
            model=model, settings=dict(settings or {}), seed=seed, test_fraction=test_fraction, rivals=rival_settings
        ),
    )
    for note in evaluation.left_out:
        warnings.warn(note, stacklevel=2)

    rows = []
    for name, metrics in evaluation.report.scores.items():
        for metric, estimate in metrics.items():
            rows.append((name, metric.lower().replace(" ", "_"), estimate.value, estimate.low, estimate.high))
    return pd.DataFrame(rows, columns=["model", "metric", "value", "lower", "upper"])


def _with_their_settings(rivals: Sequence[str] | Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    if isinstance(rivals, Mapping):
        return {name: dict(settings) for name, settings in rivals.items()}
    if isinstance(rivals, str):
        return {rivals: {}}
    return {name: {} for name in rivals}


def evaluate(cohort: Cohort, request: Request, watch: Watcher | None = None) -> Evaluation:
    """Carry out a run. If ``watch`` stops it, the model is kept as it stands, beside the quick rivals alone."""
    is_test = choose_test_subjects(cohort, request.test_fraction, request.seed)
    is_fitted = cohort.has_outcome & ~is_test
    cohort = with_positive_settled(cohort)
    fitting = cohort[is_fitted]
    test = cohort[is_test]

    model_watch = _StopRecorder(watch)
    main = fit_and_test(make_method(request.model, request.seed, request.settings), fitting, test, model_watch)
    model = main.model
    rivals, left_out = _fit_rivals(request, fitting, test, model.method.loss_history(), watch)

    outputs = model.outputs(cohort)
    predictions = prediction_table(model, cohort, outputs)
    predictions["observed"] = cohort.outcome
    predictions["subset"] = np.select([is_test, is_fitted], ["test", "fitting"], "no outcome")

    doubts = far_predictions(model.schema, cohort.ids, outputs)
    doubts += far_outcomes(model.schema, main.test.target)
    notes = [*doubts, *model.notes, *notes_on_inputs(model.schema, test), *_notes_on_rivals(rivals), *left_out]

    results = {request.model: main} | rivals
    calibration = model.calibration.summary()
    report = Report(
        model=request.model,
        outcome_name=cohort.outcome_name,
        classes=calibration.get("classes", []),
        scores={name: result.metrics() for name, result in results.items()},
        differences={name: main.test.loss_minus(rival.test) for name, rival in rivals.items()},
        coverage=_coverage(main, test.visit_counts),
        test_ids=test.ids.tolist(),
        test_truth=main.test.target.values.tolist(),
        test_outputs={name: result.test.outputs.tolist() for name, result in results.items()},
        history=model.method.loss_history(),
        facts={**model.method.facts(), "half_width": calibration.get("interval_half_width"), "warnings": doubts},
        notes=notes,
        seconds=main.fit_time.wall,
        stopped=model_watch.stopped,
        positive=model.calibration.positive if isinstance(model.calibration, DecisionRule) else 1,
        thresholds=_thresholds(results),
        versions=versions(),
    )
    return Evaluation(model, report, predictions, left_out)


class _StopRecorder:
    """Passes progress on to a watcher, and records whether that stopped the work before its end."""

    def __init__(self, watch: Watcher | None) -> None:
        self._watch = watch
        self.stopped = False

    def __call__(self, progress: Progress) -> bool:
        wants_to_stop = self._watch is not None and self._watch(progress)
        self.stopped = bool(wants_to_stop) and progress.step < progress.steps
        return self.stopped


def _fit_rivals(
    request: Request, fitting: Cohort, test: Cohort, history: list[dict[str, float]], watch: Watcher | None
) -> tuple[dict[str, FoldResult], list[str]]:
    """Each rival's result, and why any was left out. ``history`` is the model's, which the page goes on drawing."""
    always = list(ALWAYS_COMPARED)
    if fitting.bayes is not None:
        always.append(FLOOR)
    names = [name for name in dict.fromkeys([*request.rivals, *always]) if name != request.model]

    results = {}
    left_out = []
    for number, name in enumerate(names):
        seconds_left = sum(METHODS[later].expected_seconds(len(fitting)) for later in names[number:])
        progress = Progress(number, len(names), history, seconds_left, f"Fitting {method_label(name)}")
        try:
            if name not in always and watch is not None and watch(progress):
                raise IDATLabError("The run was stopped before its turn.")
            results[name] = fit_and_test(make_method(name, request.seed, request.rivals.get(name)), fitting, test)
        except IDATLabError as error:
            left_out.append(f"{method_label(name)} is left out. {error}")
    return results, left_out


def _notes_on_rivals(rivals: dict[str, FoldResult]) -> list[str]:
    notes = []
    for name, rival in rivals.items():
        far = far_predictions(rival.model.schema, rival.test.target.ids, rival.test.outputs)
        notes += [f"{method_label(name)}: {note}" for note in far]
        notes += rival.model.method.remarks_as_rival()
        notes += notes_on_tuning(rival.model.method.facts(), rival.model.kind)
    return notes


def _thresholds(results: dict[str, FoldResult]) -> dict[str, float]:
    """The decision threshold of each method that has one."""
    thresholds = {name: result.model.calibration.summary().get("threshold") for name, result in results.items()}
    return {name: threshold for name, threshold in thresholds.items() if threshold is not None}


def _coverage(result: FoldResult, visit_counts: np.ndarray) -> dict[str, Estimate]:
    """The share of test outcomes inside their prediction intervals. It is empty if the model gives no intervals.

    It is given overall, and by thirds of the prediction and halves of the visit count, where 90% is not guaranteed.
    """
    is_covered = result.model.calibration.coverage(result.test)
    if is_covered is None:
        return {}
    groups = {"All": np.ones(len(is_covered), dtype=bool)}
    if len(is_covered) >= _FEWEST_FOR_GROUPS:
        groups |= thirds(result.test.outputs, "predictions")
        groups |= by_visits(visit_counts)
    return {name: proportion(is_covered[members]) for name, members in groups.items()}
