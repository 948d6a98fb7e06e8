"""``auto``: IDAT and the classical methods, mixed by how they predict subjects that they were not fitted to."""

import math
import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import nnls

from ..cohort.cohort import Cohort
from ..cohort.outcomes.losses import subject_losses
from ..cohort.splits import folds_of
from ..estimator.base import Classifier, Model, Regressor, Target, held_out
from ..support.archive import Arrays, damaged
from ..support.errors import IDATLabError
from ..support.progress import Progress, Watcher
from .idat.settings import IDATSettings
from .registry import METHODS, STACKED, make_model, rebuild_model

_FOLDS, _FEWEST_FOLDS, _ENOUGH_VALIDATED = 5, 2, 500
_RESAMPLES, _LEAST_WEIGHT = 100, 0.03


def stacking_weights(outputs: np.ndarray, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For methods × subjects (× classes): the mixture of least squared error, averaged over a Bayesian bootstrap.

    One optimum would stake too much on the luck of a few validation subjects.
    """
    errors = outputs - (truth if outputs.ndim == 2 else np.eye(outputs.shape[2])[truth])
    errors = errors.reshape(len(outputs), len(truth), -1) / (np.linalg.norm(errors) or 1.0)
    weights = np.zeros(len(outputs))
    for _ in range(_RESAMPLES):
        drawn = (errors * np.sqrt(rng.exponential(size=(len(truth), 1)))).reshape(len(outputs), -1).T
        # With a row that asks for a sum of 1, the solution is a multiple of the optimum on the simplex.
        found = nnls(np.r_[drawn, np.ones((1, len(outputs)))], np.r_[np.zeros(len(drawn)), 1.0])[0]
        weights += found / found.sum() / _RESAMPLES
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()


class _Auto(Model):
    _family = "auto"

    def __init__(self, *, epochs: int | None = None, device: str = "auto", random_state: int = 0) -> None:
        self.epochs = epochs
        self.device = device
        self.random_state = random_state

    def _member(self, name: str, fold: int = 0, n: int = 1) -> Model:
        # Where IDAT earns a high weight it needs longer training. Its own validation subjects only choose the epoch.
        usual = IDATSettings().epochs_for(n)
        epochs = max(usual, min(2 * usual, 40)) if self.epochs is None else self.epochs
        own = {"epochs": epochs, "device": self.device, "validation_fraction": 0.1}
        settings = own if name == "idat" else {}
        member = make_model(name, isinstance(self, Classifier), self.random_state, settings)
        if fold and "random_state" in member.get_params():
            member.set_params(random_state=int(np.random.default_rng([self.random_state, fold]).integers(2**31)))
        return member

    def _check_settings(self) -> None:
        for name in STACKED:
            self._member(name)

    def _check_memory(self, cohort: Cohort) -> None:
        self._member("idat")._check_memory(cohort)

    def _fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> np.ndarray:
        """Each fold in turn validates, until enough subjects have. All the fitted members are kept, and averaged."""
        n, y, rng = len(cohort), target.values, np.random.default_rng(self.random_state)
        if target.n_classes and np.bincount(y).min() < 3:
            raise IDATLabError("The method auto needs 3 subjects in each class. Merge rare classes, or choose another.")
        fold_of = folds_of(n, _FOLDS, rng, target.strata)
        folds = min(max(math.ceil(_ENOUGH_VALIDATED * _FOLDS / n), _FEWEST_FOLDS), _FOLDS)
        members: dict[str, list[Model]] = {name: [] for name in STACKED if self._has_room(name, cohort)}
        reporter, held, outputs = _Reporter(folds * len(members), watch), [], []
        for fold in range(folds):
            is_held = fold_of == fold
            fitting, known = cohort[~is_held], replace(target, values=y[~is_held])
            for name, fitted in members.items():
                fitted.append(member := self._member(name, fold, len(fitting)))
                member._schema = self._schema
                report = partial(reporter.report, f"Fitting {METHODS[name].label}, fold {fold + 1} of {folds}")
                report(None)
                member._fit(fitting, known, report)
                reporter.done += 1
                if reporter.stopped and fold:
                    break
            if reporter.stopped and fold:
                members = {name: fitted[:fold] for name, fitted in members.items()}
                break
            held.append(y[is_held])
            outputs.append(np.stack([fitted[-1]._predict(cohort[is_held]) for fitted in members.values()]))
            if reporter.stopped:
                break

        truth, stacked = np.concatenate(held), np.concatenate(outputs, axis=1)
        weights = stacking_weights(stacked, truth, rng)
        self.weights_ = dict(zip(members, weights.tolist(), strict=True))
        self._members = {name: fitted for name, fitted in members.items() if self.weights_[name]}
        summaries = [member._summary() for fitted in self._members.values() for member in fitted]
        self._facts: dict[str, Any] = {
            "folds": len(held),
            "without_memory": [name for name in STACKED if name not in members],
            "validation_subjects": len(truth),
            "validation_losses": {
                name: float(subject_losses(truth, own).mean()) for name, own in zip(members, stacked, strict=True)
            },
            "reference_subjects": min(n, sum(facts.get("reference_subjects", 0) for facts in summaries)),
            "parameters": sum(facts["parameters"] for facts in summaries),
        }
        return held_out(truth, np.tensordot(weights, stacked, 1))

    def _has_room(self, name: str, cohort: Cohort) -> bool:
        try:
            self._member(name)._check_memory(cohort)
        except IDATLabError:
            return False
        return True

    def _predict(self, cohort: Cohort) -> np.ndarray:
        parts = [
            self.weights_[name] / len(fitted) * member._predict(cohort)
            for name, fitted in self._members.items()
            for member in fitted
        ]
        return np.asarray(np.sum(parts, axis=0))

    def _summary(self) -> dict[str, Any]:
        return {"weights": self.weights_, **self._facts}

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        states: dict[str, list[dict[str, Any]]] = {name: [] for name in self._members}
        arrays: Arrays = {}
        for name, fitted in self._members.items():
            for fold, member in enumerate(fitted):
                state, own = member._export()
                states[name].append({"parameters": member.get_params(), "state": state})
                arrays |= {f"{name}/{fold}/{key}": array for key, array in own.items()}
        return {"weights": self.weights_, "facts": self._facts, "members": states}, arrays

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        self.weights_, self._facts, self._members = state["weights"], state["facts"], {}
        kept = [self.weights_[name] for name, states in state["members"].items() if states]
        if not (state["members"].keys() <= set(STACKED) and math.isclose(sum(kept), 1)):
            raise damaged("model")
        for name, states in state["members"].items():
            self._members[name] = []
            for fold, saved in enumerate(states):
                member = rebuild_model(name, isinstance(self, Classifier), saved["parameters"], self.device)
                prefix, member._schema = f"{name}/{fold}/", self._schema
                own = {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}
                member._restore(saved["state"], own)
                self._members[name].append(member)


class _Reporter:
    """Reports the members' fits as one piece of work. After a stop, only a first fold is finished."""

    def __init__(self, fits: int, watch: Watcher | None) -> None:
        self._fits, self._watch, self._start = fits, watch, time.perf_counter()
        self.done, self.stopped = 0, False

    def report(self, stage: str, within: Progress | None) -> bool:
        done = self.done + (within.step / within.steps if within else 0)
        left = (time.perf_counter() - self._start) * (self._fits / done - 1) if done >= 1 else None
        if self._watch is not None:
            self.stopped |= self._watch(Progress(round(100 * done), 100 * self._fits, [], left, stage))
        return self.stopped


class AutoRegressor(Regressor, _Auto):
    """A weighted mean of the methods' predictions. ``weights_`` holds the weights, and ``epochs`` is IDAT's."""


class AutoClassifier(Classifier, _Auto):
    """A weighted mean of their probabilities."""
