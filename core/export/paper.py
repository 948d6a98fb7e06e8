"""What a paper says of a run: a paragraph on its data and its methods."""

from itertools import pairwise

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.descriptions import describe_events, describe_task
from ..cohort.outcomes import Classes, TimeToEvent
from ..cohort.outcomes.intervals import level_label
from ..evaluation.external import ScoredFile
from ..evaluation.report import PRETRAINED, Report, Request
from ..jobs.training import Run
from ..methods.registry import METHODS, method_label
from ..reading.assembly.cohort_builder import SubjectCount
from ..reading.assembly.times import FIRST_VISIT
from ..reading.origin import Origin
from ..support.estimate import is_resampled
from ..support.text import count, folded, joined, setting_in_words
from .tables import subject_counts

_MODELS_IN_WORDS = {
    "idat": "a transformer that attends over a subject's visits and across subjects, trained on these subjects alone",
    PRETRAINED: "a penalised regression on the features of a transformer that had been trained on simulated cohorts",
    "auto": "a weighted mean of two transformers and a mixed model, with weights from an inner cross-validation",
}

_STATISTICS_OF_EVENTS = (
    "The Brier score and the cumulative/dynamic AUC were weighted by the inverse probability of censoring, from the "
    "tested subjects' reverse Kaplan–Meier estimate. Concordance is Harrell's, up to the horizon.",
    "Their intervals use influence functions, which allow for the estimation of the weights.",
    "Calibration at the horizon was assessed against Kaplan–Meier in groups of predicted risk, and by regressing its "
    "pseudo-values on the predicted risks, with a complementary log-log link and sandwich standard errors.",
    "Net benefit was assessed by a decision curve, from the same pseudo-values.",
)


def methods_paragraph(run: Run, report: Report, cohort: Cohort, scored: ScoredFile | None) -> str:
    """The run's data, model, validation and statistics, in sentences that a paper can take over."""
    sentences = [
        *_data(cohort, run.origin),
        *_models(run.request, report),
        *_validation(run.request, report),
        *_statistics(report),
        _final_model(report),
    ]
    if scored is not None:
        subjects = count(scored.external.report.n_tested, "subject")
        sentences.append(f"It was then scored, without any refitting, on an external cohort of {subjects}.")
        sentences += _left_out(scored.origin.counts)
    sentences.append(
        f"The analysis used IDAT Lab {report.versions['IDAT Lab']}, on Python {report.versions['Python']}."
    )
    return " ".join(sentences)


def _data(cohort: Cohort, origin: Origin | None) -> list[str]:
    known = cohort[cohort.has_outcome]
    low, median, high = np.quantile(known.visit_counts, [0.25, 0.5, 0.75])
    sentences = [
        f"The task was to {describe_task(cohort)}.",
        f"They had {count(len(known.times), 'visit')} (median {median:g} each, quartiles {low:g} and {high:g}).",
        *_time_scale(cohort),
        *_left_out(subject_counts(cohort, origin)),
    ]
    if origin is not None and "thin" in origin.keywords:
        mechanism = origin.keywords.get("thin_mechanism", "uniform")
        share = origin.keywords["thin"]
        sentences.append(f"The visits had been thinned by the {mechanism} mechanism, aiming to keep {share:.0%}.")
    if isinstance(cohort.outcome_kind, Classes):
        sizes = zip(cohort.outcome_kind.labels, np.bincount(known.target().values), strict=True)
        sentences.append(f"The classes were {joined([f'{label} ({size:,})' for label, size in sizes])}.")
    if isinstance(cohort.outcome_kind, TimeToEvent):
        sentences.append(describe_events(cohort))
        sentences.append(
            "Any other end of follow-up, a competing event included, was treated as independent censoring."
        )
    return sentences


def _time_scale(cohort: Cohort) -> list[str]:
    """A sentence on the unit of time and on time zero, if either is known."""
    phrases = []
    if cohort.recipe.task.converted_unit is not None:
        phrases.append(f"in {cohort.recipe.task.converted_unit}")
    elif folded(cohort.time_name) != "time":
        phrases.append(f"measured as {cohort.time_name}")
    time_zero = cohort.recipe.columns.origin
    if time_zero is not None:
        phrases.append(f"counted from each subject's {'first visit' if time_zero == FIRST_VISIT else time_zero}")
    return [f"Time was {' and '.join(phrases)}."] if phrases else []


def _left_out(counts: list[SubjectCount]) -> list[str]:
    """A sentence on each step that left subjects out, if any did."""
    steps = []
    for before, after in pairwise(counts):
        if after.subjects < before.subjects:
            condition = after.description[0].lower() + after.description[1:]
            steps.append(f"the {after.subjects:,} {condition}")
    if not steps:
        return []
    return [
        f"Of {count(counts[0].subjects, 'subject')} in the data, the analysis kept {', and of those '.join(steps)}."
    ]


def _models(request: Request, report: Report) -> list[str]:
    settings = [setting_in_words(name, value) for name, value in request.settings.items() if name != "tune"]
    what_it_is = _MODELS_IN_WORDS.get(request.model) or _in_words(request.model, report)
    with_settings = f" ({', '.join(settings)})" if settings else ""
    sentences = [f"The model was {request.label}{with_settings}, {what_it_is}."]
    if report.is_of_an_event:
        sentences.append(
            "Risks came from proportional hazards after the landmark, with Efron's rule for ties. Every Cox regression "
            "had a ridge penalty, chosen by the marginal likelihood."
        )
    rivals = [f"{method_label(name)} ({_in_words(name, report)})" for name in report.differences if name != "mean"]
    if "mean" in report.differences:
        rivals.append("the Kaplan–Meier estimate" if report.is_of_an_event else "a model without any inputs")
    if rivals:
        sentences.append(f"It was compared, on the same subjects, with {joined(rivals)}.")
    return sentences


def _in_words(method: str, report: Report) -> str:
    """The method's description as a phrase. Its first word loses its capital, but for abbreviations and names."""
    description = METHODS[method].description_for(report.kind.name).rstrip(".")
    is_abbreviation = description[:2].isalpha() and description[:2].isupper()
    if is_abbreviation or description.startswith("Cox"):
        return description
    return description[0].lower() + description[1:]


def _validation(request: Request, report: Report) -> list[str]:
    design = report.design
    stratified = ", stratified by class" if report.classes else ""
    if report.is_of_an_event:
        stratified = ", stratified by the status at the horizon"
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
        return [*sentences, *_statistics_of_classes(report)]
    if report.is_of_an_event:
        return [*sentences, *_STATISTICS_OF_EVENTS]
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


def _statistics_of_classes(report: Report) -> list[str]:
    adjusted = ", both adjusted for those units" if report.n_clusters else ""
    sentences = [
        f"The intervals of the AUC follow DeLong, and those of proportions follow Wilson{adjusted}.",
        "Calibration was assessed by logistic regression of the outcome on the predicted log odds, as a line and as a "
        "natural spline, with sandwich standard errors.",
    ]
    if len(report.classes) > 2:
        sentences.append(
            "Each subject was given the most probable class. The AUC is the mean of each against the rest."
        )
        return sentences
    threshold = report.thresholds.get(report.model)
    cut = "0.5" if threshold is None else f"each fit's own threshold (median {threshold:.2g})"
    sentences.append(f"A subject was called {report.classes[report.positive]} from a probability of {cut}.")
    sentences.append("Net benefit was assessed by a decision curve.")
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
