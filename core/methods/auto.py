"""``auto``: IDAT and the classical methods, mixed by how they predict subjects that they were not fitted to.

The subjects are dealt into five folds. One fold is held out, every *member* method is fitted to the rest, and each
predicts that fold. This is repeated until enough subjects have been held out. The members' weights are those of the
mixture with the least squared error there. A member predicts by the mean of its fits, and the quick regressions
among those are first solved again for all subjects.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, cast

import numpy as np
from scipy.optimize import nnls

from ..cohort.cohort import Cohort
from ..cohort.outcomes import HeldOut, Target, TimeToEvent
from ..cohort.splits import folds_of
from ..estimator.method import Method, State
from ..support.archive import Arrays, damaged
from ..support.errors import IDATLabError
from ..support.progress import Progress, Watcher
from ..support.records import from_json
from ..support.text import joined
from .classical.gridded import Boosting, Linear
from .classical.mixed import Mixed
from .classical.pace import PaceKernel, PaceLinear, PaceNetwork
from .classical.simple import Summary
from .idat.method import IDAT
from .idat.settings import IDATSettings
from .pretrained.method import PretrainedIDAT
from .registry import method_label

MEMBERS: dict[str, type[Method]] = {member.name: member for member in (IDAT, PretrainedIDAT, Mixed)}
_FORMER_MEMBERS: dict[str, type[Method]] = {
    member.name: member for member in (PaceLinear, PaceKernel, PaceNetwork, Summary, Linear, Boosting)
}
"""The other members that a model file of release 1 can hold."""
_FOLDS = 5
_FEWEST_FOLDS = 2
_ENOUGH_HELD_OUT = 500
"""Once this many subjects have been held out, the remaining folds are skipped."""
_FEWEST_IN_A_STRATUM = 3
_RESAMPLES = 100
_LEAST_WEIGHT = 0.03
"""The smallest weight that a member can have. One with less is dropped, which makes prediction faster."""
_STEPS_PER_FIT = 100
"""The number of progress steps that each member's fit counts for."""
_MOST_DOUBLED_EPOCHS = 40
_IDAT_VALIDATION_FRACTION = 0.1
"""IDAT's own validation subjects only choose its epoch, so few are needed."""


@dataclass(frozen=True)
class _SavedFit:
    """One member's fit on one fold, as a model file records it."""

    parameters: dict[str, Any]
    """The member's settings."""
    state: State


@dataclass(frozen=True)
class _SavedAuto:
    """The state of ``Auto`` in a model file."""

    weights: dict[str, float]
    facts: dict[str, Any]
    members: dict[str, list[_SavedFit]]


@dataclass(eq=False, repr=False, kw_only=True)
class Auto(Method):
    """A weighted mean of the members' outputs. ``epochs`` is its IDAT's, and ``device`` both transformers'.

    Its fitted estimator has the members' weights, by name, in ``weights_``.
    """

    name = "auto"

    epochs: int | None = None
    device: str = "auto"
    random_state: int = 0

    weights: dict[str, float] = field(init=False)
    """The weight of every member that was fitted, by its name. They sum to 1."""
    members: dict[str, list[Method]] = field(init=False)
    """The fits of the members whose weight is not 0, and of the pretrained IDAT, which Inspect can always open.

    A member has a fit for every fold, or a single one to all subjects.
    """

    def check_settings(self) -> None:
        for name in MEMBERS:
            self._new_member(name).check_settings()

    def check_memory(self, cohort: Cohort) -> None:
        """Only IDAT must fit in memory. Any other member that does not is left out."""
        self._new_member(IDAT.name).check_memory(cohort)

    def fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> HeldOut:
        if isinstance(target.kind, TimeToEvent):
            target.kind.check_enough(target.values, _FEWEST_IN_A_STRATUM, "to fit the method auto")
        if target.scarcest < _FEWEST_IN_A_STRATUM:
            raise IDATLabError("The method auto needs 3 subjects in each class. Merge rare classes, or choose another.")
        names = [name for name in MEMBERS if self._fits_in_memory(name, cohort)]
        fits, held_out = self._cross_validate(names, cohort, target, watch)

        held_target = held_out[names[0]].target
        outputs = np.stack([held_out[name].outputs for name in names])  # members × subjects (× classes)
        rng = np.random.default_rng(self.random_state)
        weights = stacking_weights(outputs, self.kind.perfect_outputs(held_target.values), rng)
        self.weights = dict(zip(names, weights.tolist(), strict=True))
        kept = [name for name in names if self.weights[name] > 0 or name == PretrainedIDAT.name]
        self.members = {name: _final_fits(fits[name], cohort, target) for name in kept}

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

    def fold_of_subject(self, target: Target) -> np.ndarray:
        """The fold in which each fitted subject is held out."""
        return folds_of(len(target), _FOLDS, np.random.default_rng(self.random_state), target.strata)

    def _cross_validate(
        self, names: list[str], cohort: Cohort, target: Target, watch: Watcher | None
    ) -> tuple[dict[str, list[Method]], dict[str, HeldOut]]:
        """For each member: its fit on each fold that was finished, and its outputs for those folds' subjects."""
        folds_for_enough = math.ceil(_ENOUGH_HELD_OUT * _FOLDS / len(cohort))
        n_folds = min(max(folds_for_enough, _FEWEST_FOLDS), _FOLDS)
        fold_of_subject = self.fold_of_subject(target)
        reporter = _Reporter(n_folds, len(names), watch)
        fits: dict[str, list[Method]] = {name: [] for name in names}
        by_fold: dict[str, list[HeldOut]] = {name: [] for name in names}
        for fold in range(n_folds):
            is_held = fold_of_subject == fold
            members = self._fit_fold(fits, fold, cohort[~is_held], target[~is_held], reporter)
            for name, member in members.items():
                fits[name].append(member)
                by_fold[name].append(HeldOut(target[is_held], member.predict(cohort[is_held])))
            if reporter.stopped:
                break
        return fits, {name: HeldOut.pooled(by_fold[name]) for name in names}

    def _fit_fold(
        self, fits_so_far: dict[str, list[Method]], fold: int, cohort: Cohort, target: Target, reporter: "_Reporter"
    ) -> dict[str, Method]:
        """Every member fitted to these subjects, or none if the fold is abandoned.

        A stop abandons the fold, unless it is the first, without which there would be no model.
        """
        members = {}
        for name, earlier_fits in fits_so_far.items():
            reporter.start_fit(name, fold)
            member = self._new_member(name, earlier_fits, len(cohort)).bind(self.schema, self.kind)
            member.fit(cohort, target, reporter.watch_fit)
            reporter.end_fit()
            if reporter.stopped and fold > 0:
                return {}
            members[name] = member
        return members

    def _new_member(self, name: str, earlier_fits: Sequence[Method] = (), n_subjects: int = 1) -> Method:
        """An unfitted member, for the fold after its ``earlier_fits``. Each fold has a seed of its own."""
        fold = len(earlier_fits)
        seed = self.random_state
        if fold > 0:
            seed = int(np.random.default_rng([self.random_state, fold]).integers(2**31))
        if name == PretrainedIDAT.name:
            # Fine-tuning is slow, so it is given up if it did not pay in the first fold.
            tune = fold == 0 or earlier_fits[0].facts()["tuned"]
            return PretrainedIDAT(tune=tune, device=self.device, random_state=seed)
        if name != IDAT.name:
            return MEMBERS[name].with_seed(seed)
        # Where IDAT earns a high weight it needs longer training.
        usual_epochs = IDATSettings().epochs_for(n_subjects)
        longer_epochs = max(usual_epochs, min(2 * usual_epochs, _MOST_DOUBLED_EPOCHS))
        epochs = longer_epochs if self.epochs is None else self.epochs
        return IDAT(epochs=epochs, validation_fraction=_IDAT_VALIDATION_FRACTION, device=self.device, random_state=seed)

    def _fits_in_memory(self, name: str, cohort: Cohort) -> bool:
        """Whether there is enough free memory to fit this member."""
        try:
            self._new_member(name).check_memory(cohort)
        except IDATLabError:
            return False
        return True

    def predict(self, cohort: Cohort) -> np.ndarray:
        terms = []
        for name, fits in self.members.items():
            weight_of_a_fit = self.weights[name] / len(fits)
            if weight_of_a_fit > 0:
                terms += [weight_of_a_fit * fit.predict(cohort) for fit in fits]
        return np.asarray(np.sum(terms, axis=0))

    def facts(self) -> dict[str, Any]:
        return {"weights": self.weights, **self._facts}

    def remarks_as_rival(self) -> list[str]:
        heaviest_first = sorted(self.members, key=lambda name: -self.weights[name])
        shares = [f"{self.weights[name]:.0%} {method_label(name)}" for name in heaviest_first if self.weights[name] > 0]
        return [f"Auto's weights: {joined(shares)}."]

    def public_attributes(self) -> dict[str, Any]:
        return {"weights_": self.weights}

    def export(self) -> tuple[State, Arrays]:
        """Each fit's arrays have names that start with ``<member>/<fold>/``."""
        saved_fits: dict[str, list[_SavedFit]] = {name: [] for name in self.members}
        arrays: Arrays = {}
        for name, fits in self.members.items():
            for fold, fit in enumerate(fits):
                fit_state, fit_arrays = fit.export()
                saved_fits[name].append(_SavedFit(fit.settings(), fit_state))
                arrays |= {f"{name}/{fold}/{key}": array for key, array in fit_arrays.items()}
        return asdict(_SavedAuto(self.weights, self._facts, saved_fits)), arrays

    def restore(self, state: State, arrays: Arrays) -> None:
        saved = from_json(_SavedAuto, state)
        total_weight = sum(saved.weights[name] for name in saved.members)
        if not all(saved.members.values()) or not math.isclose(total_weight, 1):
            raise damaged("model")

        self.weights = saved.weights
        self._facts = saved.facts
        self.members = {name: [] for name in saved.members}
        for name, saved_fits in saved.members.items():
            for fold, saved_fit in enumerate(saved_fits):
                prefix = f"{name}/{fold}/"
                fit_arrays = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
                fit = (MEMBERS | _FORMER_MEMBERS)[name].from_saved_settings(saved_fit.parameters, self.device)
                fit.bind(self.schema, self.kind).restore(saved_fit.state, fit_arrays)
                self.members[name].append(fit)


def _final_fits(fits: list[Method], cohort: Cohort, target: Target) -> list[Method]:
    """What is kept of a member's fits on the folds. Quick regressions are solved again, for all subjects."""
    first = fits[0]
    if isinstance(first, Mixed):
        first.fit(cohort, target, None)
        return [first]
    if isinstance(first, PretrainedIDAT):
        different_networks = fits if first.facts()["tuned"] else fits[:1]
        for fit in different_networks:
            cast(PretrainedIDAT, fit).solve_again(cohort, target)
        return different_networks
    return fits


def stacking_weights(outputs: np.ndarray, perfect_outputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The weights of the mixture with the least squared error, averaged over a Bayesian bootstrap of the subjects.

    ``outputs`` is members × subjects (× classes). A single optimum would depend too much on a few subjects.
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

    def __init__(self, n_folds: int, n_members: int, watch: Watcher | None) -> None:
        self.stopped = False
        self._n_folds = n_folds
        self._n_fits = n_folds * n_members
        self._watch = watch
        self._start = time.perf_counter()
        self._finished_fits = 0
        self._stage = ""

    def start_fit(self, name: str, fold: int) -> None:
        self._stage = f"Fitting {method_label(name)}, fold {fold + 1} of {self._n_folds}"
        self._report(share_of_fit=0)

    def watch_fit(self, progress: Progress) -> bool:
        """The ``Watcher`` of the member that is being fitted."""
        self._report(share_of_fit=progress.step / progress.steps)
        return self.stopped

    def end_fit(self) -> None:
        self._finished_fits += 1

    def _report(self, share_of_fit: float) -> None:
        if self._watch is None:
            return
        fits_done = self._finished_fits + share_of_fit
        seconds_left = None
        if fits_done >= 1:
            seconds_left = (time.perf_counter() - self._start) * (self._n_fits / fits_done - 1)
        step = round(_STEPS_PER_FIT * fits_done)
        self.stopped |= self._watch(Progress(step, _STEPS_PER_FIT * self._n_fits, [], seconds_left, self._stage))
