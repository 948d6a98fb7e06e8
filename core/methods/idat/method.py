"""IDAT as a method: from a cohort to tokens, a trained network, and its outputs."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from ...cohort.cohort import Cohort
from ...cohort.outcomes import Classes, HeldOut, Numeric, Target, TimeToEvent
from ...cohort.outcomes.events import risk_sets
from ...cohort.splits import hold_out
from ...estimator.method import Method, State
from ...estimator.network_weights import load_weights, weights_of
from ...features.curve_features import BY_VARIANCE
from ...features.network_loss import network_loss, training_values
from ...support.archive import Arrays, damaged
from ...support.device import check_device, choose_device, memory_guard, seeded, training_on
from ...support.errors import SEEDS
from ...support.progress import Watcher
from ...support.records import from_json
from .footprint import check_footprint, step_size
from .imbalance import Imbalance
from .inference import infer
from .linear_path import LinearPath, PathFeatures, fit_path, share_to_keep, without_residuals
from .network import Network
from .settings import IDATParameters, IDATSettings, resolve_settings
from .tokens import Tokenizer, Tokens
from .training import Sample, train

_REFERENCE_PREFIX = "reference."
_RELEASE_1_SETTINGS = {"components": BY_VARIANCE}
"""The settings that a file of release 1 lacks, with the values that describe its model."""


@dataclass(eq=False, repr=False)
class IDAT(IDATParameters, Method):
    """The dual-attention transformer. Its settings are ``IDATParameters``; ``fit`` or ``restore`` sets the rest."""

    name = "idat"

    network: Network = field(init=False)
    """The trained network. It carries the resolved settings, the tokenizer and the linear path's features."""
    reference: Tokens | None = field(init=False)
    """The tokens of the reference subjects: the training subjects that inter-sample attention reaches at
    prediction. None without that attention."""
    reference_rows: list[int] = field(init=False)
    """The reference subjects' positions among the fitted subjects, who are in order of id."""
    history: list[dict[str, float]] = field(init=False)
    """Each epoch's ``epoch``, ``training_loss`` and ``validation_loss``."""
    fit_facts: dict[str, Any] = field(init=False)
    """The ``facts`` that the network does not show: the device, and how the subjects were split."""

    # Before the fit

    def check_settings(self) -> None:
        resolve_settings(self.settings())
        check_device(self.device)
        if self.random_state is not None and not isinstance(self.random_state, np.random.RandomState):
            SEEDS.check("The seed (random_state)", self.random_state)

    def check_memory(self, cohort: Cohort) -> None:
        settings = resolve_settings(self.settings())
        check_footprint(cohort, settings, choose_device(self.device, step_size(cohort, settings)))

    # The fit

    def fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> HeldOut:
        """Train the network on most of the subjects, and return its outputs for the rest, the validation subjects.

        Where the network shows no clear gain, IDAT is nearly its linear path. That regression's leave-one-out outputs
        are then returned instead, since they cover every subject.
        """
        settings = resolve_settings(self.settings())
        device = choose_device(self.device, step_size(cohort, settings))
        rng = _random_generator(self.random_state)

        tokenizer = Tokenizer.fit(cohort, target, self.schema, settings.grid)
        tokens = tokenizer.tokenize(cohort)
        outcome = training_values(target)
        is_classes = isinstance(target.kind, Classes)
        is_event = isinstance(target.kind, TimeToEvent)
        imbalance = Imbalance.of(target.values, settings) if is_classes else None

        is_validation = hold_out(len(cohort), settings.validation_size(len(cohort)), rng, target.strata)

        path = None
        start = None
        if settings.linear_path:
            standardised = target if is_event else replace(target, values=outcome)
            path = fit_path(cohort, tokenizer, tokens, standardised, is_validation, settings.components)
            start = path
            if not is_classes:
                start = without_residuals(path, tokens, standardised, is_validation)
            if is_event:
                outcome = training_values(target, start.scores[:, 0])
        training = _sample(tokens, outcome, ~is_validation)
        validation = _sample(tokens, outcome, is_validation)
        if start is not None:
            validation = replace(validation, correction=start.correction)

        self.reference = None
        self.reference_rows = []
        if settings.inter_sample:
            chosen, self.reference = _draw_reference(training, settings, tokenizer, imbalance, rng)
            self.reference_rows = np.flatnonzero(~is_validation)[chosen].tolist()

        share = 1.0
        torch_seed = int(rng.integers(2**63))
        with training_on(device, torch_seed, _numbers_in_a_batch(settings, tokenizer, tokens)):
            self.network = _untrained_network(settings, tokenizer, start, imbalance).to(device)
            self.history = train(self.network, training, validation, self.reference, imbalance, rng, watch)
            if path is not None and not is_classes:
                share = self._shrink_unless_confirmed(path, validation)
            if is_event:
                self._fit_baseline_hazard(tokens, target)
            if imbalance is not None:
                factor = self._calibrate(imbalance, tokens, validation, is_validation)
                validation = replace(validation, correction=factor * validation.correction)

        self.fit_facts = {
            "device": device.type,
            "training_subjects": len(training),
            "validation_subjects": len(validation),
        }
        if path is not None and share < 1 and isinstance(target.kind, Numeric):
            return HeldOut(target, self.outputs_from_scores(path.left_out.outputs[:, None]))
        scores = self._scores(validation.tokens) + validation.correction
        return HeldOut(target[is_validation], self.outputs_from_scores(scores))

    def _shrink_unless_confirmed(self, path: LinearPath, validation: Sample) -> float:
        """Shrink the network towards the path unless validation shows a clear gain. Returns the share that is kept."""
        with_network = self._scores(validation.tokens) + validation.correction
        share = share_to_keep(self._losses(path.validation_scores, validation) - self._losses(with_network, validation))
        self.network.shrink_towards_regression(share, path.features, path.regression)
        return share

    def _losses(self, scores: np.ndarray, sample: Sample) -> np.ndarray:
        truth = torch.tensor(sample.outcome, dtype=torch.float64)
        return network_loss(self.kind, torch.tensor(scores), truth, reduction="none").numpy()

    def _fit_baseline_hazard(self, tokens: Tokens, target: Target) -> None:
        """Shift the network's scores, so that they expect as many events as these subjects had."""
        intercept = risk_sets(target.values).intercept(self._scores(tokens)[:, 0])
        self.network.rescale_scores(1.0, np.array([intercept]))

    def _calibrate(self, imbalance: Imbalance, tokens: Tokens, validation: Sample, is_validation: np.ndarray) -> float:
        """Rescale the network's logits for the classes' real shares, and return the factor that they took."""
        logits = self._scores(tokens)
        validation_logits = logits[is_validation] + validation.correction
        factor, offsets = imbalance.calibration(logits, validation_logits, validation.outcome)
        self.network.rescale_scores(factor, offsets)
        return factor

    # Prediction

    def predict(self, cohort: Cohort) -> np.ndarray:
        tokens = self.network.tokenizer.tokenize(cohort)
        return self.outputs_from_scores(self._scores(tokens))

    def outputs_from_scores(self, scores: np.ndarray) -> np.ndarray:
        """The network's subjects × scores as outputs: numbers in the outcome's units, probabilities or risks."""
        centre, scale = self.network.tokenizer.outcome_scaling
        return self.kind.outputs_from_scores(centre + scale * scores)

    def _scores(self, tokens: Tokens) -> np.ndarray:
        with memory_guard():
            return infer(self.network, tokens, self.reference).cpu().numpy().astype(float)

    # What is shown of the fit

    def decision_threshold(self) -> float | None:
        return self.network.settings.threshold

    def loss_history(self) -> list[dict[str, float]]:
        return self.history

    def public_attributes(self) -> dict[str, Any]:
        return {"history_": self.history}

    def facts(self) -> dict[str, Any]:
        settings = self.network.settings
        best = min(self.history, key=lambda epoch: epoch["validation_loss"])
        return {
            **self.fit_facts,
            "reference_subjects": 0 if self.reference is None else self.reference.n_subjects,
            "grid_points": len(self.network.tokenizer.grid),
            "parameters": sum(parameter.numel() for parameter in self.network.parameters()),
            "epochs": len(self.history),
            "steps": len(self.history) * settings.batches_for(self.fit_facts["training_subjects"]),
            "best_epoch": best["epoch"],
            "validation_loss": best["validation_loss"],
            "settings": asdict(settings),
        }

    # The model file

    def export(self) -> tuple[State, Arrays]:
        state = {
            "settings": asdict(self.network.settings),
            "tokenizer": self.network.tokenizer.to_state(),
            "history": self.history,
            "facts": self.fit_facts,
            "reference_rows": self.reference_rows,
        }
        arrays = weights_of(self.network)
        if self.network.features is not None:
            arrays |= self.network.features.to_arrays()
        if self.reference is not None:
            arrays |= self.reference.to_arrays(_REFERENCE_PREFIX)
        return state, arrays

    @classmethod
    def from_saved_settings(cls, settings: dict[str, Any], device: str) -> Self:
        return super().from_saved_settings(_RELEASE_1_SETTINGS | settings, device)

    def restore(self, state: State, arrays: Arrays) -> None:
        stored_settings = from_json(IDATSettings, _RELEASE_1_SETTINGS | state["settings"])  # checks names and types
        settings = resolve_settings(asdict(stored_settings))  # and this their ranges
        device = choose_device(self.device)
        tokenizer = Tokenizer.from_state(state["tokenizer"], self.kind)
        _check_file_could_hold_network(settings, tokenizer, arrays)

        features = PathFeatures.from_arrays(tokenizer, arrays) if settings.linear_path else None
        with seeded(0, device):  # so that drawing the initial weights leaves the caller's random stream alone
            network = Network(settings, tokenizer, features)
        load_weights(network, arrays)

        self.network = network.to(device)
        self.reference = Tokens.from_arrays(arrays, _REFERENCE_PREFIX) if settings.inter_sample else None
        self.reference_rows = state["reference_rows"]
        self.history = state["history"]
        self.fit_facts = state["facts"]


def _random_generator(random_state: int | np.random.RandomState | None) -> np.random.Generator:
    """The source of all of a fit's draws, from any of the forms that scikit-learn allows ``random_state``."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    return np.random.default_rng(random_state)


def _sample(tokens: Tokens, outcome: np.ndarray, is_member: np.ndarray) -> Sample:
    return Sample(tokens.of_subjects(np.flatnonzero(is_member)), outcome[is_member])


def _draw_reference(
    training: Sample,
    settings: IDATSettings,
    tokenizer: Tokenizer,
    imbalance: Imbalance | None,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Tokens]:
    """The reference subjects' positions among the training subjects, and their tokens.

    They are drawn as a training batch is, and are as many, so that attention sees groups like those of training.
    """
    distinct = pd.unique(training.shuffled(imbalance, rng))
    chosen = np.sort(distinct[: settings.batch_size])
    shown = rng.random(len(chosen)) < settings.show_outcome
    tokens = tokenizer.show_outcomes(training.tokens.of_subjects(chosen), training.outcome[chosen], shown)
    return chosen, tokens


def _numbers_in_a_batch(settings: IDATSettings, tokenizer: Tokenizer, tokens: Tokens) -> float:
    """About how many numbers the state of a training batch holds, which decides how many threads are useful."""
    n = tokens.n_subjects
    tokens_per_subject = tokenizer.outcome_slot if settings.unobserved == "zero" else len(tokens.slot) / n
    return min(settings.batch_size, n) * tokens_per_subject * settings.width


def _untrained_network(
    settings: IDATSettings, tokenizer: Tokenizer, path: LinearPath | None, imbalance: Imbalance | None
) -> Network:
    """A network with random weights. With a linear path, it predicts as that path's regression does."""
    if path is None:
        return Network(settings, tokenizer)
    regression = path.regression.copy()
    if imbalance is not None:
        # The intercepts already reflect the real shares, which these offsets will add again.
        regression[-1] -= imbalance.prediction_offsets
    network = Network(settings, tokenizer, path.features)
    network.start_from(regression)
    return network


def _check_file_could_hold_network(settings: IDATSettings, tokenizer: Tokenizer, arrays: Arrays) -> None:
    """Refuse a header that claims a far larger network than the file holds, before that network is built."""
    least_rows = tokenizer.n_embeddings + tokenizer.outcome_slot + settings.blocks * settings.hidden
    numbers_in_file = sum(array.size for array in arrays.values())
    if least_rows * settings.width > numbers_in_file:
        raise damaged("model")
