"""A run's fits in words: which numbers come from which fit, and how the model that is kept was fitted."""

from typing import Any

from ..cohort.outcomes import OutcomeKind
from ..methods.registry import method_label
from ..support.limits import FEWEST_TO_FINE_TUNE
from ..support.text import count, rounded
from .report import PRETRAINED, Report


def describe_fits(report: Report) -> str:
    """Which fits the run's numbers are from, and which model is downloaded and inspected."""
    n_tested = count(report.n_tested, "subject")
    if report.design.folds is None:
        numbers = f"Every error here is from one fit that did not see the {n_tested} it was tested on."
    else:
        fits = count(report.fits_tested, "fit")
        numbers = f"Every error here is from {fits}, each tested only on the fold that it did not see."
    if report.final_subjects:
        return (
            f"{numbers} The final model was then fitted to all {report.final_subjects:,} subjects. That is the one "
            "that downloads, predicts new files and opens on Inspect. Nobody is left to test it on, so those errors "
            "are the estimate for it too."
        )
    which = "that fit" if report.fits_tested == 1 else "the first of those fits"
    cause = "The run was stopped before the final fit to everyone, so the" if report.cut_short else "The"
    return f"{numbers} {cause} model that downloads, predicts new files and opens on Inspect is {which}."


def describe_confidence(report: Report) -> str:
    """What the confidence intervals allow for, and what they leave out."""
    design = report.design
    if design.folds is None:
        over = "the test subjects, for this one fit"
    elif report.is_over_groups:
        over = f"the {report.n_clusters:,} groups of {design.group}, for these fits"
    else:
        over = "the subjects, for these fits"
    sentence = f"Brackets hold 95% confidence intervals over {over}."
    if report.is_of_an_event:
        sentence += " The Brier score and the AUC are at the horizon, with censoring weights."
    if design.folds is not None and (report.classes or report.is_of_an_event):
        sentence += " Pooling the folds can put the AUC of Mean below ½, though it only guesses."
    return sentence


def describe_fit(report: Report) -> str:
    """How many subjects the model that is kept was fitted and validated on, and what that took."""
    facts = report.facts
    if report.model == "auto":
        sentences = [
            f"The weights come from {count(facts['validation_subjects'], 'validation subject')} in "
            f"{count(facts['folds'], 'fold')}. Fitting took {report.seconds:.1f} s."
        ]
        sentences += [f"{method_label(member)} had too little memory." for member in facts["without_memory"]]
        return " ".join(sentences)
    if report.model == PRETRAINED:
        return _describe_pretrained_fit(report)
    return (
        f"The network was trained on {count(facts['training_subjects'], 'subject')} and validated on "
        f"{facts['validation_subjects']:,}, in {report.seconds:.1f} s on the {facts['device'].upper()}; "
        f"{facts['parameters']:,} parameters, {count(facts['grid_points'], 'grid point')}."
    )


def _describe_pretrained_fit(report: Report) -> str:
    facts = report.facts
    subjects = count(facts["training_subjects"], "subject")
    cost = f"in {report.seconds:.1f} s on the {facts['device'].upper()}; {facts['parameters']:,} parameters"
    if not report.history:
        return f"The network was not trained again. The regression on its features was solved for {subjects}, {cost}."
    n_tuning = facts["training_subjects"] - facts["validation_subjects"]
    return (
        f"Fine-tuning had {count(n_tuning, 'subject')} to learn from and {facts['validation_subjects']:,} to "
        f"validate on. The regression on the network's features was then solved for all {subjects}, {cost}."
    )


def notes_on_tuning(facts: dict[str, Any], kind: OutcomeKind) -> list[str]:
    """A note on whether a fit with these facts kept its fine-tuned weights. There is none if it was not asked to."""
    if facts.get("too_few_to_tune"):
        return [
            f"Fine-tuning needs {FEWEST_TO_FINE_TUNE} subjects to fit to, or a gain could not be told from chance. "
            f"There were {facts['training_subjects']}, so the pretrained weights were kept."
        ]
    if "pretrained_validation_loss" not in facts:
        return []
    subjects = count(facts["validation_subjects"], "validation subject")
    if not facts["tuned"]:
        return [f"Fine-tuning showed no gain beyond chance on {subjects}, so the pretrained weights were kept."]
    before = facts["pretrained_validation_loss"]
    after = facts["validation_loss"]
    gain = before - after
    return [
        f"Fine-tuning lowered the {kind.loss_in_words} of {subjects} from {rounded(before, gain)} to "
        f"{rounded(after, gain)}, so the weights of epoch {facts['best_epoch']} were kept."
    ]
