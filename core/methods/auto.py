"""``auto``: IDAT and the classical methods, mixed by how they predict subjects that they were not fitted to.

The subjects are dealt into five folds. One fold is held out, every *member* method is fitted to the rest, and each
predicts that fold. This is repeated until enough subjects have been held out. The members' weights are those of the
mixture with the least squared error there. All the fits are kept, and a member predicts by the mean of its fits.
"""

import math
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import nnls

from ..cohort.cohort import Cohort
from ..cohort.outcomes import HeldOut, Target
from ..cohort.splits import folds_of
from ..estimator.method import Method, State
from ..support.archive import Arrays, damaged
from ..support.errors import IDATLabError
from ..support.progress import Progress, Watcher
from ..support.text import joined
from .classical.gridded import Boosting, Linear
from .classical.pace import PaceKernel, PaceLinear, PaceNetwork
from .classical.simple import Summary
from .idat.method import IDAT
from .idat.settings import IDATSettings
from .registry import method_label

MEMBERS: dict[str, type[Method]] = {
    member.name: member for member in (IDAT, PaceLinear, PaceKernel, PaceNetwork, Summary, Linear, Boosting)
}
_FOLDS = 5
_FEWEST_FOLDS = 2
_ENOUGH_HELD_OUT = 500
"""Once this many subjects have been held out, the remaining folds are skipped."""
_FEWEST_IN_A_STRATUM = 3
_RESAMPLES = 100
_LEAST_WEIGHT = 0.03
"""A member with less is dropped, which saves its time in every prediction."""


@dataclass(eq=False, repr=False, kw_only=True)
class Auto(Method):
    """A weighted mean of the members' outputs. ``epochs`` and ``device`` are those of its IDAT."""

    name = "auto"

    epochs: int | None = None
    device: str = "auto"
    random_state: int = 0

    def check_settings(self) -> None:
        for name in MEMBERS:
            self._new_member(name).check_settings()

    def check_memory(self, cohort: Cohort) -> None:
        """Only IDAT must fit in memory. Any other member that does not is left out."""
        self._new_member(IDAT.name).check_memory(cohort)

    def fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> HeldOut:
        if target.strata is not None and np.bincount(target.strata).min() < _FEWEST_IN_A_STRATUM:
            raise IDATLabError("The method auto needs 3 subjects in each class. Merge rare classes, or choose another.")
        rng = np.random.default_rng(self.random_state)
        fold_of_subject = folds_of(len(cohort), _FOLDS, rng, target.strata)
        names = [name for name in MEMBERS if self._has_room(name, cohort)]
        fits, held_out = self._cross_validate(names, cohort, target, fold_of_subject, watch)

        held_target = held_out[names[0]].target
        outputs = np.stack([held_out[name].outputs for name in names])  # members × subjects (× classes)
        weights = stacking_weights(outputs, self.kind.perfect_outputs(held_target.values), rng)
        self.weights = dict(zip(names, weights.tolist(), strict=True))
        self.members = {name: fits[name] for name in names if self.weights[name]}

        member_facts = [fit.facts() for member_fits in self.members.values() for fit in member_fits]
        references = sum(facts.get("reference_subjects", 0) for facts in member_facts)
        self._facts: dict[str, Any] = {
            "folds": len(fits[names[0]]),
            "without_memory": [name for name in MEMBERS if name not in names],
            "validation_subjects": len(held_target),
            "validation_losses": {name: float(held_out[name].losses.mean()) for name in names},
            "reference_subjects": min(len(cohort), references),
            "parameters": sum(facts["parameters"] for facts in member_facts),
        }
        return HeldOut(held_target, np.tensordot(weights, outputs, axes=1))

    def _cross_validate(
        self, names: list[str], cohort: Cohort, target: Target, fold_of_subject: np.ndarray, watch: Watcher | None
    ) -> tuple[dict[str, list[Method]], dict[str, HeldOut]]:
        """For each member: its fit on each fold that was finished, and its outputs for those folds' subjects.

        A stop abandons the fold in progress, unless it is the first, without which there would be no model.
        """
        folds = math.ceil(_ENOUGH_HELD_OUT * _FOLDS / len(cohort))
        folds = min(max(folds, _FEWEST_FOLDS), _FOLDS)
        reporter = _Reporter(folds * len(names), watch)
        fits: dict[str, list[Method]] = {name: [] for name in names}
        by_fold: dict[str, list[HeldOut]] = {name: [] for name in names}
        for fold in range(folds):
            is_held = fold_of_subject == fold
            fitting = cohort[~is_held]
            members = {}
            for name in names:
                report = partial(reporter.report, f"Fitting {method_label(name)}, fold {fold + 1} of {folds}")
                report(None)
                members[name] = self._new_member(name, fold, len(fitting)).bind(self.schema, self.kind)
                members[name].fit(fitting, target[~is_held], report)
                reporter.done += 1
                if reporter.stopped and fold > 0:
                    break
            if fold == 0 or not reporter.stopped:
                for name, member in members.items():
                    fits[name].append(member)
                    by_fold[name].append(HeldOut(target[is_held], member.predict(cohort[is_held])))
            if reporter.stopped:
                break
        return fits, {name: HeldOut.pooled(by_fold[name]) for name in names}

    def _new_member(self, name: str, fold: int = 0, n_subjects: int = 1) -> Method:
        """An unfitted member, for this fold and number of subjects. Each fold has a seed of its own."""
        seed = self.random_state
        if fold > 0:
            seed = int(np.random.default_rng([self.random_state, fold]).integers(2**31))
        if name != IDAT.name:
            return MEMBERS[name].with_seed(seed)
        # Where IDAT earns a high weight it needs longer training. Its own validation subjects only choose the epoch.
        usual_epochs = IDATSettings().epochs_for(n_subjects)
        longer_epochs = max(usual_epochs, min(2 * usual_epochs, 40))
        epochs = longer_epochs if self.epochs is None else self.epochs
        return IDAT(epochs=epochs, validation_fraction=0.1, device=self.device, random_state=seed)

    def _has_room(self, name: str, cohort: Cohort) -> bool:
        try:
            self._new_member(name).check_memory(cohort)
        except IDATLabError:
            return False
        return True

    def predict(self, cohort: Cohort) -> np.ndarray:
        terms = []
        for name, fits in self.members.items():
            weight_of_a_fit = self.weights[name] / len(fits)
            terms += [weight_of_a_fit * fit.predict(cohort) for fit in fits]
        return np.asarray(np.sum(terms, axis=0))

    def facts(self) -> dict[str, Any]:
        return {"weights": self.weights, **self._facts}

    def remarks_as_rival(self) -> list[str]:
        heaviest_first = sorted(self.members, key=lambda name: -self.weights[name])
        shares = [f"{self.weights[name]:.0%} {method_label(name)}" for name in heaviest_first]
        return [f"Auto's weights: {joined(shares)}."]

    def public_attributes(self) -> dict[str, Any]:
        return {"weights_": self.weights}

    def export(self) -> tuple[State, Arrays]:
        """Each fit's arrays have names that start with ``<member>/<fold>/``."""
        saved_fits: dict[str, list[State]] = {name: [] for name in self.members}
        arrays: Arrays = {}
        for name, fits in self.members.items():
            for fold, fit in enumerate(fits):
                fit_state, fit_arrays = fit.export()
                saved_fits[name].append({"parameters": fit.settings(), "state": fit_state})
                arrays |= {f"{name}/{fold}/{key}": array for key, array in fit_arrays.items()}
        return {"weights": self.weights, "facts": self._facts, "members": saved_fits}, arrays

    def restore(self, state: State, arrays: Arrays) -> None:
        self.weights = state["weights"]
        self._facts = state["facts"]
        total_weight = sum(self.weights[name] for name, saved_fits in state["members"].items() if saved_fits)
        if not math.isclose(total_weight, 1):
            raise damaged("model")

        self.members = {name: [] for name in state["members"]}
        for name, saved_fits in state["members"].items():
            for fold, saved in enumerate(saved_fits):
                prefix = f"{name}/{fold}/"
                fit_arrays = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
                fit = MEMBERS[name].from_saved_settings(saved["parameters"], self.device)
                fit.bind(self.schema, self.kind).restore(saved["state"], fit_arrays)
                self.members[name].append(fit)


def stacking_weights(outputs: np.ndarray, perfect_outputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The weights of the mixture with the least squared error, averaged over a Bayesian bootstrap of the subjects.

    ``outputs`` is members × subjects (× classes). One optimum would stake too much on the luck of a few subjects.
    """
    n_members, n_subjects = outputs.shape[:2]
    errors = outputs - perfect_outputs
    errors = errors.reshape(n_members, n_subjects, -1) / (np.linalg.norm(errors) or 1.0)
    weights = np.zeros(n_members)
    for _ in range(_RESAMPLES):
        subject_weights = rng.exponential(size=(n_subjects, 1))
        weighted_errors = (errors * np.sqrt(subject_weights)).reshape(n_members, -1).T
        # The mixture's errors should be 0. With one more row that asks for a sum of 1, the non-negative solution
        # is a multiple of the optimum on the simplex.
        design = np.vstack([weighted_errors, np.ones(n_members)])
        wanted = np.append(np.zeros(len(weighted_errors)), 1.0)
        solution, _ = nnls(design, wanted)
        weights += solution / solution.sum() / _RESAMPLES
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()


class _Reporter:
    """Reports the members' fits as one piece of work, and remembers whether the user asked to stop."""

    def __init__(self, fits: int, watch: Watcher | None) -> None:
        self._fits = fits
        self._watch = watch
        self._start = time.perf_counter()
        self.done = 0
        self.stopped = False

    def report(self, stage: str, within_a_fit: Progress | None) -> bool:
        done = self.done + (within_a_fit.step / within_a_fit.steps if within_a_fit else 0)
        seconds_left = None
        if done >= 1:
            seconds_left = (time.perf_counter() - self._start) * (self._fits / done - 1)
        if self._watch is not None:
            self.stopped |= self._watch(Progress(round(100 * done), 100 * self._fits, [], seconds_left, stage))
        return self.stopped
