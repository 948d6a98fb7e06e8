"""A run: test a model and its rivals on subjects that they have not seen, and then fit the model to everyone."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.outcomes.follow_up import outcome_columns
from ..cohort.positive import with_positive_settled
from ..estimator.cautions import far_predictions, notes_on_inputs
from ..estimator.model import Model, fit_model
from ..estimator.predictions import prediction_table
from ..methods.factory import make_method
from ..methods.registry import FLOOR, method_label
from ..support.errors import IDATLabError
from ..support.progress import Parts, Watcher
from ..support.seconds import Seconds
from .cross_validation import CrossValidation, cross_validate, with_their_settings
from .design import ENOUGH_TESTED, Folds
from .fits import notes_on_tuning
from .report import PRETRAINED, Report, Request, report_of
from .scores import COLUMNS, score_rows

ALWAYS_COMPARED = ("mixed", "summary", "mean")
"""The quick methods that every model must be read against. A simulation adds its Bayes floor."""


@dataclass(frozen=True)
class Evaluation:
    """Everything that a run gives."""

    model: Model
    """The final model or, if the run was stopped, the first that was tested."""
    report: Report
    predictions: pd.DataFrame
    """That model's prediction for every subject, with the observed outcome and the subject's part in its fit."""
    held_out_predictions: pd.DataFrame
    """Every method's predictions for the subjects that it was tested on."""


def compare(
    cohort: Cohort,
    model: str = "idat",
    *,
    settings: Mapping[str, Any] | None = None,
    rivals: Sequence[str] | Mapping[str, Mapping[str, Any]] = (),
    seed: int = 0,
    test_fraction: float = 0.2,
) -> pd.DataFrame:
    """Fit several methods to the same subjects and test them on the rest, in one split.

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
        two classes, ``f1``. For a time to an event they are ``brier_score``, ``auc`` and ``concordance``.

    See Also
    --------
    validate : Cross-validation, with calibration and subgroups.

    Examples
    --------
    >>> scores = compare(simulate("II", n=200), "idat", rivals=["pace-kernel"])
    """
    if not isinstance(cohort, Cohort):
        raise IDATLabError("compare needs a Cohort. Make one with read_cohort or simulate.")
    rival_settings = with_their_settings(rivals)
    if rival_settings.get(model):
        raise IDATLabError(f"{model} is the model, so it cannot also be a rival. Give its settings as settings.")
    for name in rival_settings:
        make_method(name, settings=rival_settings[name])  # so that a typo is refused before anything is fitted

    request = Request(model, dict(settings or {}), seed, test_fraction, rival_settings)
    folds = request.design.apply(cohort, seed)
    tested = _test_beside_rivals(cohort[cohort.has_outcome], request, folds, levels={})
    for note in tested.left_out:
        warnings.warn(note, stacklevel=2)
    rows = [
        row for name, held_out in tested.held_out.items() for row in score_rows(name, held_out.metrics(tested.positive))
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def is_best_cross_validated(cohort: Cohort, request: Request) -> bool:
    """Whether one split would test too few subjects, or the model is so quick that cross-validation costs little."""
    is_instant = request.model == PRETRAINED and not request.settings.get("tune")
    return is_instant or round(request.test_fraction * int(cohort.has_outcome.sum())) < ENOUGH_TESTED


def methods_of(request: Request, is_simulated: bool) -> dict[str, dict[str, Any]]:
    """Each method that a run tests, with its settings. The model comes first."""
    methods = {request.model: request.settings}
    for name in [*request.rivals, *ALWAYS_COMPARED, *([FLOOR] if is_simulated else [])]:
        methods.setdefault(name, request.rivals.get(name, {}))
    return methods


def _test_beside_rivals(
    cohort: Cohort, request: Request, folds: Folds, levels: dict[str, float], parts: Parts | None = None
) -> CrossValidation:
    methods = methods_of(request, is_simulated=cohort.bayes is not None)
    rivals = list(methods)[1:]
    quick = (*ALWAYS_COMPARED, FLOOR)
    return cross_validate(
        cohort, methods, folds, request.seed, levels=levels, dispensable=rivals, quick=quick, parts=parts
    )


def evaluate(cohort: Cohort, request: Request, watch: Watcher | None = None) -> Evaluation:
    """Carry out a run. If ``watch`` stops it, the result is that of the folds so far, and there is no final fit."""
    folds = request.design.apply(cohort, request.seed)
    folds.check_level(request.level, cohort)
    cohort = with_positive_settled(cohort)
    known = cohort[cohort.has_outcome]

    parts = Parts(len(folds) + 1, watch)
    levels = dict.fromkeys([request.model, *ALWAYS_COMPARED, FLOOR], request.level)  # slow rivals are spared the work
    tested = _test_beside_rivals(known, request, folds, levels, parts)

    subset = np.where(cohort.has_outcome, "fitting", "no outcome")
    final = _fit_final_model(known, request, parts)
    if final is None:
        first = tested.first_fits[request.model]
        model, seconds = first.model, first.fit_time.wall
        subset[pd.Index(cohort.ids).isin(first.test.target.ids)] = "test"
    else:
        model, seconds = final

    outputs = model.outputs(cohort)
    predictions = prediction_table(model, cohort, request.level, outputs)
    predictions = predictions.assign(**outcome_columns(np.asarray(cohort.outcome), "observed"))
    predictions["subset"] = subset

    lead = tested.held_out[request.model]
    doubts = far_predictions(model.schema, lead.target.ids, lead.outputs)
    is_untested = ~pd.Index(cohort.ids).isin(lead.target.ids)
    for note in far_predictions(model.schema, cohort.ids[is_untested], outputs[is_untested]):
        doubts.append(f"{note} No error here includes it, since it is not among the tested subjects.")
    report = report_of(
        model,
        tested.held_out,
        known.visit_counts[tested.rows["subject"]],
        time_name=cohort.time_name,
        level=request.level,
        thresholds=tested.thresholds,
        doubts=[*doubts, *tested.doubts[:1], *folds.notes],  # each fold can have one, differing only in its subjects
        notes=[*model.notes, *_notes_on_testing(tested, known, folds), *tested.left_out],
    )
    report = replace(
        report,
        design=request.design,
        seconds=seconds,
        stopped=tested.lead_was_stopped,
        fits_tested=tested.rows.groupby(["repeat", "fold"]).ngroups,
        final_subjects=0 if final is None else len(known),
        cut_short=final is None,
    )
    return Evaluation(model, report, predictions, tested.predictions(known, with_intervals=levels))


def _fit_final_model(cohort: Cohort, request: Request, parts: Parts) -> tuple[Model, float] | None:
    """The model fitted to everyone, and the seconds that took, or None if the run is stopped before that is done."""
    parts.start("Fitting the final model to everyone")
    if parts.stopped:
        return None
    start = Seconds.now()
    model = fit_model(make_method(request.model, request.seed, request.settings), cohort, parts, group=request.group)
    if parts.stopped:
        return None
    return model, Seconds.now().since(start).wall


def _notes_on_testing(tested: CrossValidation, cohort: Cohort, folds: Folds) -> list[str]:
    """Notes on the rivals and, for one split, on how its test subjects differ from the fitted ones."""
    lead, *rivals = tested.first_fits
    notes = []
    if len(folds) == 1:
        notes += notes_on_inputs(tested.first_fits[lead].model.schema, cohort[tested.rows["subject"].to_numpy()])
    in_which_fit = "" if len(folds) == 1 else "In the first fold: "
    for name in rivals:
        model = tested.first_fits[name].model
        held_out = tested.held_out[name]
        far = far_predictions(model.schema, held_out.target.ids, held_out.outputs)
        notes += [f"{method_label(name)}: {note}" for note in far]
        remarks = [*model.method.remarks_as_rival(), *notes_on_tuning(model.method.facts(), model.kind)]
        notes += [in_which_fit + remark for remark in remarks]
    return notes
