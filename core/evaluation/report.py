"""What a run found, as plain data, and in words."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..methods.registry import method_label
from ..support.text import count, figure, joined, setting_in_words

Interval = dict[str, float]
"""``value``, ``low`` and ``high``."""

FEW_TEST_SUBJECTS = 20
"""With fewer, bootstrap intervals are too rough to name a winner."""
_FEW_EVENTS = 5
"""The same holds with fewer outside the commonest class."""


@dataclass(frozen=True)
class Request:
    """What to train, and how to test it."""

    model: str = "idat"
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    test_fraction: float = 0.2
    rivals: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Methods to compare besides ``summary`` and ``mean``, each with its settings."""

    def describe(self) -> str:
        parts = [setting_in_words(name, value) for name, value in self.settings.items()]
        parts += [f"seed {self.seed}", f"{self.test_fraction:.0%} set aside to test"]
        for method, own in self.rivals.items():
            parts += [f"{method_label(method)} with {setting_in_words(*s)}" for s in own.items() if s[0] != "device"]
        return ", ".join(parts)


@dataclass(frozen=True)
class Report:
    model: str
    outcome_name: str
    classes: list[str]
    """Empty for regression."""
    scores: dict[str, dict[str, Interval]]
    """Method → metric → estimate."""
    differences: dict[str, Interval]
    """Method → the model's mean loss minus that method's, paired by subject."""
    coverage: dict[str, Interval]
    """Group of test subjects → share inside their 90% interval. ``All`` comes first."""
    test_ids: list[str]
    test_truth: list[float]
    """Outcomes, or class codes."""
    test_outputs: dict[str, list[Any]]
    """Method → predictions, or class probabilities."""
    history: list[dict[str, float]]
    facts: dict[str, Any]
    notes: list[str]
    seconds: float
    stopped: bool
    positive: int
    """Of two classes."""
    thresholds: dict[str, float]
    """For the methods that do not simply call the likelier class."""
    versions: dict[str, str]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def metric(self) -> str:
        return "Log loss" if self.classes else "RMSE"

    @property
    def too_few(self) -> str | None:
        """What the test set lacks, if it cannot name a winner."""
        if len(self.test_ids) < FEW_TEST_SUBJECTS:
            return "too few subjects"
        rarer = len(self.test_ids) - np.unique(self.test_truth, return_counts=True)[1].max()
        return (
            f"too few subjects outside the commonest class ({rarer})" if self.classes and rarer < _FEW_EVENTS else None
        )

    def against_the_rest(self, method: str, code: int) -> tuple[np.ndarray, np.ndarray]:
        """Whether each test subject is of this class, and the method's probability of that."""
        return np.array(self.test_truth) == code, np.array(self.test_outputs[method])[:, code]

    def describe_fit(self) -> str:
        facts = self.facts
        if self.model == "auto":
            return (
                f"The weights come from {count(facts['validation_subjects'], 'validation subject')} in "
                f"{count(facts['folds'], 'fold')}. Fitting took {self.seconds:.1f} s."
                + "".join(f" {method_label(m)} had too little memory." for m in facts["without_memory"])
            )
        return (
            f"Trained on {count(facts['training_subjects'], 'subject')} and validated on "
            f"{facts['validation_subjects']:,}, in {self.seconds:.1f} s on the {facts['device'].upper()}; "
            f"{facts['parameters']:,} parameters, {count(facts['grid_points'], 'grid point')}."
        )

    def describe_calibration(self) -> str:
        if len(self.classes) > 2:
            return "Each class against the rest. Dots are groups of test subjects with similar probabilities."
        observed, predicted = (values.mean() for values in self.against_the_rest(self.model, self.positive))
        return f"The mean probability is {predicted:.1%}, and {observed:.1%} of the test subjects are positive."

    def _ranking_and_accuracy(self) -> list[str]:
        own, majority = self.scores[self.model], np.bincount(np.array(self.test_truth)).max() / len(self.test_truth)
        return [
            f"The AUC of {method_label(self.model)} is {describe(own['AUC'])}.",
            f"Its accuracy is {own['Accuracy']['value']:.1%}, where the commonest class alone gives {majority:.1%}.",
        ]

    def verdict(self) -> str:
        """The model's error, and whether it beats each other method."""
        name, n, own = method_label(self.model), len(self.test_ids), self.scores[self.model]
        metric = "log loss" if self.classes else "RMSE"
        sentences = [f"On {count(n, 'test subject')}, the {metric} of {name} is {describe(own[self.metric])}."]
        auc = self._ranking_and_accuracy() if self.classes else []
        if self.too_few:
            return " ".join([*sentences, f"There are {self.too_few} to tell the methods apart.", *auc])
        better, level, worse = [], [], []
        for rival in sorted(self.differences.keys() - {"bayes"}, key=lambda m: self.scores[m][self.metric]["value"]):
            other = f"{method_label(rival)} ({figure(self.scores[rival][self.metric]['value'])})"
            if self.differences[rival]["low"] > 0:
                better.append(other)
            elif self.differences[rival]["high"] >= 0:
                level.append(other)
            elif rival != "mean":
                worse.append(other)
        if better:
            sentences.append(f"{joined(better)} {'is' if len(better) == 1 else 'are'} clearly better.")
        if level:
            sentences.append(f"There is no clear difference from {joined(level, 'or')}.")
        if worse:
            sentences.append(f"{name if better or level else 'It'} is clearly better than {joined(worse)}.")
        if "bayes" in self.scores and not self.classes:
            ratio = own["MSE"]["value"] / self.scores["bayes"]["MSE"]["value"]
            sentences.append(f"Its MSE is {ratio:.2f} times the Bayes floor.")
        return " ".join([*sentences, *auc])

    def score_table(self) -> pd.DataFrame:
        paired = f"{'Log loss' if self.classes else 'MSE'} minus that of {method_label(self.model)}, paired"
        minus = {m: {"value": -d["value"], "low": -d["high"], "high": -d["low"]} for m, d in self.differences.items()}
        return pd.DataFrame(
            {
                "Method": method_label(method),
                **{metric: describe(estimate, "") for metric, estimate in by_metric.items()},
                **({"Threshold": f"{self.thresholds.get(method, 0.5):.2f}"} if self.thresholds else {}),
                paired: describe(minus[method], "") if method in minus else "",
            }
            for method, by_metric in self.scores.items()
        )


def describe(estimate: Interval, label: str = "95% CI ") -> str:
    width = estimate["high"] - estimate["low"]
    value, low, high = (figure(estimate[part], width) for part in ("value", "low", "high"))
    return f"{value} ({label}{low} to {high})"


def describe_weights(weights: dict[str, float]) -> str:
    kept = sorted((name for name in weights if weights[name]), key=lambda name: -weights[name])
    return f"Auto's weights: {joined([f'{weights[name]:.0%} {method_label(name)}' for name in kept])}."
