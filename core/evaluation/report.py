"""What a run was asked to do and what it found: as the plain data that the run store keeps, and in words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..cohort.groups import FEW_TEST_SUBJECTS, by_visit_bands, thirds
from ..cohort.outcomes import Classes, HeldOut, OutcomeKind, Target, TimeToEvent, kind_in_record
from ..cohort.outcomes.event_metrics import concordance
from ..cohort.outcomes.intervals import level_label
from ..cohort.outcomes.kind import USUAL_LEVEL
from ..estimator.model import Model
from ..methods.registry import FLOOR, method_label
from ..support.estimate import Estimate
from ..support.text import count, in_full, joined, rounded, setting_in_words
from ..support.version import versions
from .design import Design

PRETRAINED = "idat-pretrained"
"""The pretrained IDAT's name in the registry."""
_FEWEST_GROUPS_TO_COMPARE = 4
_NOTABLE_GAP = 0.02
_FEWEST_FOR_GROUPS = 30
"""With fewer test subjects, coverage is given only overall."""


@dataclass(frozen=True)
class Request:
    """What to train, and how to test it."""

    model: str = "idat"
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    test_fraction: float = 0.2
    rivals: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Methods to compare besides ``mixed``, ``summary`` and ``mean``, each with its settings."""
    folds: int | None = None
    """The folds of a cross-validation. Without any, one split tests ``test_fraction`` of the subjects."""
    repeats: int = 1
    group: str | None = None
    level: float = USUAL_LEVEL
    """That of the prediction intervals."""

    @property
    def design(self) -> Design:
        return Design(self.folds, self.repeats, self.group, self.test_fraction)

    @property
    def label(self) -> str:
        """The model, as a run's name has it."""
        if self.settings.get("tune"):
            return f"{method_label(self.model)} with fine-tuning"
        return method_label(self.model)

    def describe(self) -> str:
        """The request in words, such as "epochs 20, seed 0, 20% set aside to test"."""
        phrases = [setting_in_words(name, value) for name, value in self.settings.items()]
        phrases += [f"seed {self.seed}", self.design.describe()]
        if self.level != USUAL_LEVEL:
            phrases.append(f"{level_label(self.level)} intervals")
        for rival, settings in self.rivals.items():
            for name, value in settings.items():
                if name != "device":
                    phrases.append(f"{method_label(rival)} with {setting_in_words(name, value)}")
        return ", ".join(phrases)


@dataclass(frozen=True)
class Report:
    """The results of a model and its rivals on subjects that they had not seen. The fields are those of report.json.

    The ``test_`` fields have a row for each repeat and tested subject. Format 1 lacks the fields with defaults.
    """

    model: str
    outcome_name: str
    classes: list[str]
    """The class labels. The list is empty unless the outcome is classes."""
    scores: dict[str, dict[str, Estimate]]
    """Method → metric → estimate."""
    differences: dict[str, Estimate]
    """Rival → the model's mean loss minus that rival's, paired by subject."""
    coverage: dict[str, Estimate]
    """Group of test subjects → the share inside their interval. ``All`` comes first."""
    test_ids: list[str]
    test_truth: list[int] | list[float] | list[list[float]]
    """The test subjects' class codes, their outcomes, or their times and events."""
    test_outputs: dict[str, list[Any]]
    """Method → its predictions, class probabilities, or risks by the horizon."""
    history: list[dict[str, int | float]]
    """The losses by epoch of the model that is kept."""
    facts: dict[str, Any]
    """That model's facts about its own fit."""
    notes: list[str]
    seconds: float
    """How long it took to fit."""
    stopped: bool
    """Whether the user stopped its training early."""
    positive: int
    """The code of the positive class, if there are two classes."""
    thresholds: dict[str, float]
    """Method → decision threshold, for the methods that do not simply predict the likelier class.

    In a cross-validation it is the median of the folds' own."""
    versions: dict[str, str]
    design: Design = field(default_factory=Design)
    level: float = USUAL_LEVEL
    test_decisions: list[Any] | None = None
    """The ends of the model's intervals, the codes of the classes that it gave, or its risks by horizon."""
    test_clusters: list[int] | None = None
    fits_tested: int = 1
    final_subjects: int = 0
    """How many subjects the final model was fitted to. It is 0 if the model that is kept is the first tested one."""
    cut_short: bool = False
    """Whether the user stopped the run before its final fit was done."""
    time_name: str = "time"
    later: list[float] | None = None
    """The landmark and the horizon, if the outcome is a time to an event."""
    by_horizon: dict[str, dict[str, list[Estimate]]] = field(default_factory=dict)
    """For such an outcome: method → metric → its estimate at each of the kind's ``horizons``."""

    @property
    def kind(self) -> OutcomeKind:
        return kind_in_record(vars(self))

    @property
    def is_of_an_event(self) -> bool:
        return isinstance(self.kind, TimeToEvent)

    @cached_property
    def n_tested(self) -> int:
        """The number of different subjects who were tested."""
        return len(set(self.test_ids))

    @property
    def n_clusters(self) -> int:
        """The number of groups or, if subjects have several rows, of subjects. It is 0 if all rows are independent."""
        return len(set(self.test_clusters or []))

    @property
    def is_over_groups(self) -> bool:
        """Whether the units of its confidence intervals are groups."""
        return self.design.group is not None and self.n_clusters > 0

    @property
    def warnings(self) -> list[str]:
        """The notes that cast doubt on a result."""
        return self.facts.get("warnings", [])

    @property
    def other_notes(self) -> list[str]:
        return [note for note in self.notes if note not in self.warnings]

    def held_out(self, method: str) -> HeldOut:
        """One method's outputs, for every row. Only the model's have their decisions."""
        target = Target(np.array(self.test_ids, dtype=object), np.array(self.test_truth), self.kind)
        outputs = np.array(self.test_outputs[method])
        clusters = None if self.test_clusters is None else np.array(self.test_clusters)
        return HeldOut(target, outputs, self._decisions(outputs) if method == self.model else None, clusters)

    def _decisions(self, outputs: np.ndarray) -> np.ndarray | None:
        if self.test_decisions is not None:
            return np.array(self.test_decisions)
        half_width = self.facts.get("half_width")  # all that a run of format 1 kept
        return None if half_width is None else np.column_stack([outputs - half_width, outputs + half_width])

    def first_repeat(self, method: str) -> HeldOut:
        """One method's outputs with each subject once, for whatever counts or draws subjects."""
        return self.held_out(method)[np.arange(self.n_tested)]

    def headline(self, method: str) -> Estimate:
        """A method's error by the metric that leads the report."""
        return self.scores[method][self.kind.headline_metric]

    @property
    def too_few(self) -> str | None:
        """What the test set lacks, if it cannot name a winner."""
        if self.is_over_groups and self.n_clusters < _FEWEST_GROUPS_TO_COMPARE:
            return "too few groups"
        return too_few_to_compare(self.kind, np.array(self.test_truth[: self.n_tested]))

    def against_the_rest(self, method: str, code: int) -> tuple[np.ndarray, np.ndarray]:
        """Whether each test subject is of the class with this code, and the method's probability of that."""
        held_out = self.first_repeat(method)
        return held_out.target.values == code, held_out.outputs[:, code]

    def verdict(self, where_tested: str = "") -> str:
        """The model's error, and whether it beats each other method. By default, it opens with the design."""
        tuned = ", fine-tuned," if self.facts.get("tuned") and not self.final_subjects else ""
        sentences = [
            f"{where_tested or self._where_tested()}, the {self.kind.headline_in_words} of "
            f"{method_label(self.model)}{tuned} is {self.headline(self.model).describe() or 'unknown'}."
        ]
        if self.too_few:
            sentences.append(f"There are {self.too_few} to tell the methods apart.")
        else:
            sentences += self._against_the_rivals()
            sentences += self._against_the_floor()
        if isinstance(self.kind, Classes):
            sentences += self._ranking_and_accuracy()
        if isinstance(self.kind, TimeToEvent):
            sentences += self._ranking_and_mean_risk(self.kind)
        return " ".join(sentences)

    def _where_tested(self) -> str:
        design = self.design
        if design.folds is None:
            return f"On {count(self.n_tested, 'test subject')}"
        planned = design.folds * design.repeats
        part = f"{self.fits_tested} of the {planned} fits of " if self.fits_tested < planned else ""
        return f"Over {count(self.n_tested, 'subject')}, in {part}{design.describe()}"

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
        auc = metrics["AUC"].describe() or "unknown, since a class is absent"
        majority = np.bincount(self.test_truth).max() / len(self.test_truth)
        return [
            f"The AUC of {method_label(self.model)} is {auc}.",
            f"Its accuracy is {metrics['Accuracy'].value:.1%}, where the commonest class alone gives {majority:.1%}.",
        ]

    def _ranking_and_mean_risk(self, kind: TimeToEvent) -> list[str]:
        tested = self.held_out(self.model)
        observed = kind.at_horizon(tested.target.values).risk(tested.clusters)
        auc = self.scores[self.model]["AUC"].describe() or "unknown"
        return [
            f"At the horizon, {in_full(kind.horizon)}, the AUC of {method_label(self.model)} is {auc}.",
            f"Its mean risk is {tested.outputs.mean():.1%}, and Kaplan–Meier's is "
            f"{observed.as_percentages() or 'unknown'}.",
            *notes_on_uneven_censoring(tested),
        ]

    def score_tables(self) -> list[pd.DataFrame]:
        """A row for each method, with its metrics and its paired difference from the model, all as text.

        A time to an event has a paired difference for every metric, and those get a second table.
        """
        paired_column = f"{self.kind.loss_metric} minus that of {method_label(self.model)}, paired"
        rows = []
        for method, metrics in self.scores.items():
            row = {"Method": method_label(method)} | _as_text(metrics)
            if self.thresholds:
                row["Threshold"] = f"{self.thresholds.get(method, 0.5):.2f}"
            if not self.is_of_an_event:
                row[paired_column] = "" if method == self.model else (-self.differences[method]).describe(label="")
            rows.append(row)
        scores = pd.DataFrame(rows).fillna("")
        if self.is_of_an_event and self.differences:
            return [scores, self._paired_table()]
        return [scores]

    def _paired_table(self) -> pd.DataFrame:
        """A row for each rival, with its metrics minus the model's."""
        rows = []
        for rival, excess_loss in self.differences.items():
            rankings = self.kind.paired_metrics(self.held_out(rival), self.held_out(self.model))
            row = {f"Minus {method_label(self.model)}, paired": method_label(rival)}
            rows.append(row | _as_text({self.kind.loss_metric: -excess_loss, **rankings}))
        return pd.DataFrame(rows)


def _as_text(metrics: Mapping[str, Estimate]) -> dict[str, str]:
    return {metric: estimate.describe(label="") for metric, estimate in metrics.items()}


def notes_on_uneven_censoring(tested: HeldOut) -> list[str]:
    """A sentence if the mean risk is apart from Kaplan–Meier's, and the timing of censoring clearly goes with that."""
    kind = tested.target.kind
    if not isinstance(kind, TimeToEvent):
        return []
    subjects = kind.at_horizon(tested.target.values)
    gap = tested.outputs.mean() - subjects.risk().value
    if not abs(gap) > _NOTABLE_GAP or subjects.is_censored.sum() < FEW_TEST_SUBJECTS:
        return []
    sooner_with_gap = concordance(subjects.time, subjects.is_censored, np.sign(gap) * tested.outputs)
    if not sooner_with_gap.estimate(tested.clusters).is_clearly_above(0.5):
        return []
    risks, error = ("higher", "low") if gap > 0 else ("lower", "high")
    return [
        f"Subjects with {risks} predicted risks were censored sooner. Kaplan–Meier and the censoring weights do not "
        f"allow for that, so the Kaplan–Meier risk may be too {error}."
    ]


def too_few_to_compare(kind: OutcomeKind, tested_outcomes: np.ndarray) -> str | None:
    """What the subjects with these encoded outcomes lack, if they cannot name a winner."""
    if len(tested_outcomes) < FEW_TEST_SUBJECTS:
        return "too few subjects"
    return kind.shortage(tested_outcomes)


def report_of(
    model: Model,
    held_out: Mapping[str, HeldOut],
    visit_counts: np.ndarray,
    *,
    time_name: str,
    level: float,
    thresholds: dict[str, float],
    doubts: list[str],
    notes: list[str],
) -> Report:
    """The report on methods that were tested on the same rows. The first is the model's, and the rest are its rivals.

    ``visit_counts`` has each row's number of visits. The fields that describe a run's fits keep their defaults.
    """
    (name, tested), *rivals = held_out.items()
    positive = model.calibration.positive
    kind = tested.target.kind
    return Report(
        model=name,
        outcome_name=model.schema.outcome_name,
        classes=[str(label) for label in model.calibration.summary().get("classes", [])],
        scores={method: rows.metrics(positive) for method, rows in held_out.items()},
        differences={rival: tested.loss_minus(rows) for rival, rows in rivals},
        coverage=_coverage(tested, visit_counts),
        test_ids=tested.target.ids.tolist(),
        test_truth=tested.target.values.tolist(),
        test_outputs={method: rows.outputs.tolist() for method, rows in held_out.items()},
        history=model.method.loss_history(),
        facts={**model.method.facts(), "warnings": doubts},
        notes=[*doubts, *notes],
        seconds=0.0,
        stopped=False,
        positive=positive,
        thresholds=thresholds,
        versions=versions(),
        level=level,
        test_decisions=None if tested.decisions is None else tested.decisions.tolist(),
        test_clusters=None if tested.clusters is None else tested.clusters.tolist(),
        time_name=time_name,
        later=[kind.landmark, kind.horizon] if isinstance(kind, TimeToEvent) else None,
        by_horizon={
            method: kind.by_horizon(rows)
            for method, rows in held_out.items()
            if isinstance(kind, TimeToEvent) and has_risk_curves(method, rows)
        },
    )


def has_risk_curves(method: str, held_out: HeldOut) -> bool:
    """Whether these rows can be scored before the horizon. A simulation knows its true risk only at the horizon."""
    return held_out.decisions is not None and method != FLOOR


def _coverage(tested: HeldOut, visit_counts: np.ndarray) -> dict[str, Estimate]:
    """The share of outcomes inside their intervals: overall, and by thirds of the prediction and by visits.

    It is empty if the model gives no intervals.
    """
    groups = {"All": np.ones(len(tested), dtype=bool)}
    if tested.coverage() is not None and tested.n_subjects >= _FEWEST_FOR_GROUPS:
        groups |= thirds(tested.outputs, "predictions")
        if np.ptp(visit_counts) > 0:
            groups |= by_visit_bands(visit_counts)
    shares = {name: tested[members].coverage() for name, members in groups.items()}
    return {name: share for name, share in shares.items() if share is not None}
