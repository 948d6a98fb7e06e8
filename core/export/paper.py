"""What a paper says of a run: a paragraph on its data and its methods."""

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.descriptions import describe_task
from ..cohort.outcomes import Classes
from ..cohort.outcomes.intervals import level_label
from ..evaluation.external import ScoredFile
from ..evaluation.report import PRETRAINED, Report, Request
from ..jobs.training import Run
from ..methods.registry import METHODS, method_label
from ..reading.origin import Origin
from ..support.estimate import is_resampled
from ..support.text import count, joined, setting_in_words

_MODELS_IN_WORDS = {
    "idat": "a transformer that attends over a subject's visits and across subjects, trained on these subjects alone",
    PRETRAINED: "a penalised regression on the features of a transformer that had been trained on simulated cohorts",
    "auto": "a weighted mean of two transformers and a mixed model, with weights from an inner cross-validation",
}


def methods_paragraph(run: Run, scored: ScoredFile | None) -> str:
    """The run's data, model, validation and statistics, in sentences that a paper can take over."""
    report = run.report()
    sentences = [
        *_data(run.cohort(), run.origin),
        *_models(run.request, report),
        *_validation(run.request, report),
        *_statistics(report),
        _final_model(report),
    ]
    if scored is not None:
        subjects = count(scored.external.report.n_tested, "subject")
        sentences.append(f"It was then scored, without any refitting, on an external cohort of {subjects}.")
    sentences.append(
        f"The analysis used IDAT Lab {report.versions['IDAT Lab']}, on Python {report.versions['Python']}."
    )
    return " ".join(sentences)


def _data(cohort: Cohort, origin: Origin | None) -> list[str]:
    known = cohort[cohort.has_outcome]
    low, median, high = np.quantile(known.visit_counts, [0.25, 0.5, 0.75])
    sentences = [
        f"The task was to {describe_task(cohort)}.",
        f"They had {count(len(known.times), 'visit')} (median {median:g} each, quartiles {low:g} and {high:g}), "
        f"with time in {'the unit of ' if cohort.recipe.task.time_conversion is None else ''}{cohort.time_name}.",
    ]
    n_in_file = len(cohort) if origin is None else origin.counts[0].subjects
    if n_in_file > len(known):
        sentences.append(_left_out(n_in_file, n_in_file - len(known), len(cohort) - len(known)))
    if origin is not None and "thin" in origin.keywords:
        sentences.append(f"The visits had been thinned at random, aiming to keep {origin.keywords['thin']:.0%}.")
    if isinstance(cohort.outcome_kind, Classes):
        sizes = zip(cohort.outcome_kind.labels, np.bincount(known.target().values), strict=True)
        sentences.append(f"The classes were {joined([f'{label} ({size:,})' for label, size in sizes])}.")
    return sentences


def _left_out(n_in_file: int, n_left_out: int, n_without_outcome: int) -> str:
    sentence = (
        f"Of {count(n_in_file, 'subject')} in the data, {n_left_out:,} {'was' if n_left_out == 1 else 'were'} left out"
    )
    if n_without_outcome == 0:
        return f"{sentence}."
    if n_without_outcome == n_left_out:
        return f"{sentence} for want of an outcome."
    return f"{sentence}, {n_without_outcome:,} of them for want of an outcome."


def _models(request: Request, report: Report) -> list[str]:
    settings = [setting_in_words(name, value) for name, value in request.settings.items() if name != "tune"]
    what_it_is = _MODELS_IN_WORDS.get(request.model) or _in_words(request.model)
    with_settings = f" ({', '.join(settings)})" if settings else ""
    sentences = [f"The model was {request.label}{with_settings}, {what_it_is}."]
    rivals = [f"{method_label(name)} ({_in_words(name)})" for name in report.differences]
    if rivals:
        sentences.append(f"It was compared, on the same subjects, with {joined(rivals)}.")
    return sentences


def _in_words(method: str) -> str:
    """The method's description as a phrase. Its first word loses its capital, unless that is an abbreviation."""
    description = METHODS[method].description.rstrip(".")
    return (
        description
        if description[:2].isalpha() and description[:2].isupper()
        else description[0].lower() + description[1:]
    )


def _validation(request: Request, report: Report) -> list[str]:
    design = report.design
    stratified = ", stratified by class" if report.classes else ""
    if design.folds is None:
        n_tested = count(report.n_tested, "subject")
        sentences = [f"Performance was estimated on a random {n_tested}, set aside{stratified} (seed {request.seed})."]
    else:
        sentences = [f"Performance was estimated by {design.describe()}{stratified} (seed {request.seed})."]
        if report.fits_tested < design.folds * design.repeats:
            sentences.append(f"It was stopped after {count(report.fits_tested, 'fit')}.")
        elif design.group is not None:
            sentences.append(f"Each of its {report.n_clusters:,} groups lay wholly in one fold.")
        sentences.append("The metrics were computed from the pooled out-of-fold predictions.")
    sentences.append("All scaling, tuning and calibration used only the subjects that a fit was given.")
    if report.stopped:
        sentences.append("The model's training was stopped before its end.")
    return sentences


def _statistics(report: Report) -> list[str]:
    units = f"the groups of {report.design.group}" if report.is_over_groups else "subjects"
    is_bootstrap = is_resampled(report.n_clusters or report.n_tested, are_clusters=report.n_clusters > 0)
    method = "the studentised bootstrap" if is_bootstrap else "the jackknife and Student's t"
    sentences = [
        f"The 95% confidence intervals of the {report.kind.loss_in_words} and of its paired differences are from "
        f"{method}, over {units}. They are conditional on the fitted models."
    ]
    if report.classes:
        return [
            *sentences,
            "Those of the AUC follow DeLong, and those of proportions Wilson.",
            "Calibration was assessed by logistic regression of the outcome on the predicted log odds, as a line and "
            "as a natural spline, with sandwich standard errors.",
            *(["Net benefit was assessed by a decision curve."] if len(report.classes) == 2 else []),
        ]
    sentences.append(
        "Calibration was assessed by regressing the outcome on the prediction, as a line and as a natural spline, with "
        "sandwich standard errors."
    )
    level = level_label(report.level)
    if report.test_decisions is None:
        return [*sentences, f"The {level} prediction intervals are conformal, and have one width for everyone."]
    sentences.append(
        f"The {level} prediction intervals are conformal, from held-out errors within each fit's own subjects, with "
        "widths scaled by a model of the absolute error on the visits, the covariates and the prediction."
    )
    if report.design.group is not None:
        sentences.append("Those errors came from leaving out whole groups, wherever a fit's groups allowed it.")
    return sentences


def _final_model(report: Report) -> str:
    if not report.final_subjects:
        return "The model that was kept is a tested one, and was not fitted again to all subjects."
    sentence = f"The final model was fitted to all {report.final_subjects:,} subjects"
    if report.model == "auto" or not report.history:
        return f"{sentence}."
    return (
        f"{sentence}, of whom {report.facts['validation_subjects']:,} chose its network's epoch instead of training it."
    )
