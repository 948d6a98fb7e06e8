"""What a run was asked to do and what it found: as the plain data that the run store keeps, and in words."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..cohort.groups import FEW_TEST_SUBJECTS
from ..cohort.outcomes import Classes, HeldOut, OutcomeKind, Target, kind_in_record
from ..methods.registry import FLOOR, method_label
from ..support.estimate import Estimate
from ..support.limits import FEWEST_TO_FINE_TUNE
from ..support.text import count, joined, rounded, setting_in_words

PRETRAINED = "idat-pretrained"
"""The pretrained IDAT's name in the registry."""


@dataclass(frozen=True)
class Request:
    """What to train, and how to test it."""

    model: str = "idat"
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    test_fraction: float = 0.2
    rivals: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Methods to compare besides ``mixed``, ``summary`` and ``mean``, each with its settings."""

    @property
    def label(self) -> str:
        """The model, as a run's name has it."""
        if self.settings.get("tune"):
            return f"{method_label(self.model)} with fine-tuning"
        return method_label(self.model)

    def describe(self) -> str:
        """The request in words, such as "epochs 20, seed 0, 20% set aside to test"."""
        phrases = [setting_in_words(name, value) for name, value in self.settings.items()]
        phrases += [f"seed {self.seed}", f"{self.test_fraction:.0%} set aside to test"]
        for rival, settings in self.rivals.items():
            for name, value in settings.items():
                if name != "device":
                    phrases.append(f"{method_label(rival)} with {setting_in_words(name, value)}")
        return ", ".join(phrases)


@dataclass(frozen=True)
class Report:
    """The results of a model and its rivals on one set of test subjects. The fields are those of report.json."""

    model: str
    outcome_name: str
    classes: list[str]
    """The class labels. The list is empty unless the outcome is classes."""
    scores: dict[str, dict[str, Estimate]]
    """Method → metric → estimate."""
    differences: dict[str, Estimate]
    """Rival → the model's mean loss minus that rival's, paired by subject."""
    coverage: dict[str, Estimate]
    """Group of test subjects → the share inside their 90% interval. ``All`` comes first."""
    test_ids: list[str]
    test_truth: list[int] | list[float]
    """The test subjects' class codes, or outcomes."""
    test_outputs: dict[str, list[Any]]
    """Method → its predictions, or class probabilities."""
    history: list[dict[str, int | float]]
    """The model's losses by epoch."""
    facts: dict[str, Any]
    """The model's facts about its own fit."""
    notes: list[str]
    seconds: float
    """How long the model took to fit."""
    stopped: bool
    """Whether the user stopped the model's training early."""
    positive: int
    """The code of the positive class, if there are two classes."""
    thresholds: dict[str, float]
    """Method → decision threshold, for the methods that do not simply predict the likelier class."""
    versions: dict[str, str]

    @property
    def kind(self) -> OutcomeKind:
        return kind_in_record(vars(self))

    def held_out(self, method: str) -> HeldOut:
        """One method's outputs for the test subjects."""
        target = Target(np.array(self.test_ids, dtype=object), np.array(self.test_truth), self.kind)
        return HeldOut(target, np.array(self.test_outputs[method]))

    def headline(self, method: str) -> Estimate:
        """A method's error by the metric that leads the report."""
        return self.scores[method][self.kind.headline_metric]

    @property
    def too_few(self) -> str | None:
        """What the test set lacks, if it cannot name a winner."""
        return too_few_to_compare(self.kind, np.array(self.test_truth))

    def against_the_rest(self, method: str, code: int) -> tuple[np.ndarray, np.ndarray]:
        """Whether each test subject is of the class with this code, and the method's probability of that."""
        held_out = self.held_out(method)
        return held_out.target.values == code, held_out.outputs[:, code]

    def verdict(self) -> str:
        """The model's error, and whether it beats each other method."""
        tuned = ", fine-tuned," if self.facts.get("tuned") else ""
        sentences = [
            f"On {count(len(self.test_ids), 'test subject')}, the {self.kind.headline_in_words} of "
            f"{method_label(self.model)}{tuned} is {self.headline(self.model).describe()}."
        ]
        if self.too_few:
            sentences.append(f"There are {self.too_few} to tell the methods apart.")
        else:
            sentences += self._against_the_rivals()
            sentences += self._against_the_floor()
        if isinstance(self.kind, Classes):
            sentences += self._ranking_and_accuracy()
        return " ".join(sentences)

    def _against_the_rivals(self) -> list[str]:
        rivals = [name for name in self.differences if name != FLOOR]
        better = []
        tied = []
        worse = []
        for rival in sorted(rivals, key=lambda name: self.headline(name).value):
            with_its_error = f"{method_label(rival)} ({rounded(self.headline(rival).value)})"
            excess_loss = self.differences[rival]
            if excess_loss.is_clearly_above(0):
                better.append(with_its_error)
            elif not excess_loss.is_clearly_below(0):
                tied.append(with_its_error)
            elif rival != "mean":  # beating it goes without saying
                worse.append(with_its_error)

        sentences = []
        if better:
            sentences.append(f"{joined(better)} {'is' if len(better) == 1 else 'are'} clearly better.")
        if tied:
            sentences.append(f"There is no clear difference from {joined(tied, 'or')}.")
        if worse:
            subject = method_label(self.model) if sentences else "It"
            sentences.append(f"{subject} is clearly better than {joined(worse)}.")
        return sentences

    def _against_the_floor(self) -> list[str]:
        if "MSE" not in self.scores.get(FLOOR, {}):
            return []
        ratio = self.scores[self.model]["MSE"].value / self.scores[FLOOR]["MSE"].value
        sentences = [f"Its MSE is {ratio:.2f} times the Bayes floor."]
        if round(ratio, 2) < 1:
            sentences.append("Only the luck of these test subjects puts it below the floor.")
        return sentences

    def _ranking_and_accuracy(self) -> list[str]:
        metrics = self.scores[self.model]
        majority = np.bincount(self.test_truth).max() / len(self.test_truth)
        return [
            f"The AUC of {method_label(self.model)} is {metrics['AUC'].describe()}.",
            f"Its accuracy is {metrics['Accuracy'].value:.1%}, where the commonest class alone gives {majority:.1%}.",
        ]

    def describe_fit(self) -> str:
        """How many subjects the model was fitted and validated on, and what that took."""
        facts = self.facts
        if self.model == "auto":
            sentences = [
                f"The weights come from {count(facts['validation_subjects'], 'validation subject')} in "
                f"{count(facts['folds'], 'fold')}. Fitting took {self.seconds:.1f} s."
            ]
            sentences += [f"{method_label(member)} had too little memory." for member in facts["without_memory"]]
            return " ".join(sentences)
        if self.model == PRETRAINED:
            return self._describe_pretrained_fit()
        return (
            f"Trained on {count(facts['training_subjects'], 'subject')} and validated on "
            f"{facts['validation_subjects']:,}, in {self.seconds:.1f} s on the {facts['device'].upper()}; "
            f"{facts['parameters']:,} parameters, {count(facts['grid_points'], 'grid point')}."
        )

    def _describe_pretrained_fit(self) -> str:
        facts = self.facts
        subjects = count(facts["training_subjects"], "subject")
        cost = f"in {self.seconds:.1f} s on the {facts['device'].upper()}; {facts['parameters']:,} parameters"
        if not self.history:
            return (
                f"The network was not trained again. The regression on its features was solved for {subjects}, {cost}."
            )
        n_tuning = facts["training_subjects"] - facts["validation_subjects"]
        return (
            f"Fine-tuning had {count(n_tuning, 'subject')} to learn from and {facts['validation_subjects']:,} to "
            f"validate on. The regression on the network's features was then solved for all {subjects}, {cost}."
        )

    def describe_calibration(self) -> str:
        """The caption of the calibration chart, for an outcome of classes."""
        if len(self.classes) > 2:
            return "Each class against the rest. Dots are groups of test subjects with similar probabilities."
        is_positive, probability = self.against_the_rest(self.model, self.positive)
        return (
            f"The mean probability is {probability.mean():.1%}, and {is_positive.mean():.1%} of the test subjects "
            "are positive."
        )

    def score_table(self) -> pd.DataFrame:
        """A row for each method, with its metrics and its paired difference from the model, all as text."""
        paired_column = f"{self.kind.loss_metric} minus that of {method_label(self.model)}, paired"
        rows = []
        for method, metrics in self.scores.items():
            row = {"Method": method_label(method)}
            row |= {metric: estimate.describe(label="") for metric, estimate in metrics.items()}
            if self.thresholds:
                row["Threshold"] = f"{self.thresholds.get(method, 0.5):.2f}"
            row[paired_column] = "" if method == self.model else (-self.differences[method]).describe(label="")
            rows.append(row)
        return pd.DataFrame(rows)


def too_few_to_compare(kind: OutcomeKind, tested_outcomes: np.ndarray) -> str | None:
    """What the subjects with these encoded outcomes lack, if they cannot name a winner."""
    if len(tested_outcomes) < FEW_TEST_SUBJECTS:
        return "too few subjects"
    return kind.shortage(tested_outcomes)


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
