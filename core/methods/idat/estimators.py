"""IDAT as scikit-learn estimators."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from ...cohort.cohort import Cohort
from ...cohort.splits import hold_out
from ...estimator import base
from ...estimator.base import Classifier, Model, Regressor, Target
from ...estimator.network_weights import load_weights, weights_of
from ...support.archive import Arrays, damaged
from ...support.device import choose_device, memory_guard, seeded, threads_for
from ...support.errors import SEEDS
from ...support.progress import Watcher
from .footprint import check_footprint
from .imbalance import Imbalance
from .inference import infer
from .linear_path import Features, fit_path
from .network import Network
from .settings import resolve_settings
from .tokens import Tokenizer, Tokens
from .training import Sample, train

_TOKEN_FIELDS = [field.name for field in fields(Tokens)]


class IDAT(Model):
    _family = "idat"

    def __init__(
        self,
        preset: str = "default",
        *,
        width: int | None = None,
        hidden: int | None = None,
        blocks: int | None = None,
        heads: int | None = None,
        inter_sample: bool | None = None,
        linear_path: bool | None = None,
        pooling: str | None = None,
        unobserved: str | None = None,
        grid: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        schedule: str | None = None,
        weight_decay: float | None = None,
        dropout: float | None = None,
        hide_visits: float | None = None,
        show_outcome: float | None = None,
        validation_fraction: float | None = None,
        balance: float | None = None,
        logit_adjustment: bool | None = None,
        threshold: float | None = None,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.preset = preset
        self.width = width
        self.hidden = hidden
        self.blocks = blocks
        self.heads = heads
        self.inter_sample = inter_sample
        self.linear_path = linear_path
        self.pooling = pooling
        self.unobserved = unobserved
        self.grid = grid
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.hide_visits = hide_visits
        self.show_outcome = show_outcome
        self.validation_fraction = validation_fraction
        self.balance = balance
        self.logit_adjustment = logit_adjustment
        self.threshold = threshold
        self.device = device
        self.random_state = random_state

    def _check_settings(self) -> None:
        resolve_settings(self.get_params())
        choose_device(self.device)
        if self.random_state is not None and not isinstance(self.random_state, np.random.RandomState):
            SEEDS.check("The seed (random_state)", self.random_state)

    def _check_memory(self, cohort: Cohort) -> None:
        check_footprint(cohort, resolve_settings(self.get_params()), choose_device(self.device))

    def _fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> np.ndarray:
        settings, device, n = resolve_settings(self.get_params()), choose_device(self.device), len(cohort)
        seed = self.random_state
        rng = np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)
        held_out = hold_out(n, settings.validation_size(n), rng, target.strata)

        tokenizer = Tokenizer.fit(cohort, target, self._schema, settings.grid)
        tokens, outcome = tokenizer.tokenize(cohort), tokenizer.scale_outcome(target)
        imbalance = Imbalance.of(target.values, settings) if target.n_classes else None
        features, start, correction = None, None, np.zeros(1)
        if settings.linear_path:
            features, start, correction = fit_path(tokenizer, tokens, Target(outcome, target.n_classes), held_out)
            start[-1] -= 0 if imbalance is None else imbalance.in_use
        training = Sample(tokens.of_subjects(np.flatnonzero(~held_out)), outcome[~held_out])
        validation = Sample(tokens.of_subjects(np.flatnonzero(held_out)), outcome[held_out], correction)
        self._reference: Tokens | None = None
        self._reference_rows: list[int] = []
        """The reference subjects' places among the fitted ones, in order of id."""
        if settings.inter_sample:
            # As many as a training batch, so that attention meets the company it was trained in.
            order = rng.permutation(n - held_out.sum()) if imbalance is None else imbalance.draw(training.outcome, rng)
            chosen = np.sort(pd.unique(order)[: settings.batch_size])
            self._reference_rows = np.flatnonzero(~held_out)[chosen].tolist()
            shown = rng.random(len(chosen)) < settings.show_outcome
            self._reference = tokenizer.show_outcomes(
                training.tokens.of_subjects(chosen), training.outcome[chosen], shown
            )
        a_subject = tokenizer.outcome_slot if settings.unobserved == "zero" else len(tokens.slot) / n
        a_batch = min(settings.batch_size, n) * a_subject * settings.width
        with seeded(int(rng.integers(2**63)), device), threads_for(a_batch), memory_guard():
            self._network = Network(settings, tokenizer, features).to(device)
            if start is not None:
                self._network.start_from(start)
            self.history_ = train(self._network, training, validation, self._reference, rng, watch, imbalance)
            if imbalance is not None:
                logits = self._raw_outputs(tokens)
                factor, offsets = imbalance.calibration(logits, logits[held_out] + correction, target.values[held_out])
                self._network.rescale_outputs(factor, offsets)
                correction = factor * correction
        self._facts: dict[str, Any] = {
            "device": device.type,
            "training_subjects": int((~held_out).sum()),
            "validation_subjects": int(held_out.sum()),
        }
        outputs = self._as_predictions(self._raw_outputs(validation.tokens) + correction)
        return base.held_out(target.values[held_out], outputs)

    def _set_threshold(self) -> float | None:
        return self._network.settings.threshold

    def _predict(self, cohort: Cohort) -> np.ndarray:
        return self._predict_tokens(self._network.tokenizer.tokenize(cohort))

    def _predict_tokens(self, tokens: Tokens) -> np.ndarray:
        return self._as_predictions(self._raw_outputs(tokens))

    def _raw_outputs(self, tokens: Tokens) -> np.ndarray:
        with memory_guard():
            return infer(self._network, tokens, self._reference).cpu().numpy().astype(float)

    def _as_predictions(self, outputs: np.ndarray) -> np.ndarray:
        tokenizer = self._network.tokenizer
        centre, scale = tokenizer.outcome_scaling
        return softmax(outputs, axis=1) if tokenizer.n_classes else centre + scale * outputs[:, 0]

    def _summary(self) -> dict[str, Any]:
        best = min(self.history_, key=lambda epoch: epoch["validation_loss"])
        return {
            **self._facts,
            "reference_subjects": self._reference.n_subjects if self._reference else 0,
            "grid_points": len(self._network.tokenizer.grid),
            "parameters": sum(p.numel() for p in self._network.parameters()),
            "epochs": len(self.history_),
            "steps": len(self.history_) * self._network.settings.batches_for(self._facts["training_subjects"]),
            "best_epoch": best["epoch"],
            "validation_loss": best["validation_loss"],
            "settings": asdict(self._network.settings),
        }

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        network = self._network
        state = {
            "settings": asdict(network.settings),
            "tokenizer": asdict(network.tokenizer),
            "history": self.history_,
            "facts": self._facts,
            "reference_rows": self._reference_rows,
        }
        arrays = weights_of(network)
        if network.features is not None:
            arrays |= network.features.to_arrays()
        if self._reference is not None:
            arrays |= {f"reference.{name}": getattr(self._reference, name) for name in _TOKEN_FIELDS}
        return state, arrays

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        settings, device = resolve_settings(state["settings"]), choose_device(self.device)
        tokenizer = Tokenizer(**state["tokenizer"])
        # A header that claims a far larger network than the file holds must not get it built.
        least = settings.width * (tokenizer.n_kinds + tokenizer.outcome_slot + settings.blocks * settings.hidden)
        if least > sum(array.size for array in arrays.values()):
            raise damaged("model")
        features = Features.from_arrays(tokenizer, arrays) if settings.linear_path else None
        with seeded(0, device):
            network = Network(settings, tokenizer, features)
        load_weights(network, arrays)
        self._network, self.history_, self._facts = network.to(device), state["history"], state["facts"]
        self._reference, self._reference_rows = None, state["reference_rows"]
        if settings.inter_sample:
            self._reference = Tokens(*(arrays[f"reference.{name}"].copy() for name in _TOKEN_FIELDS))


class IDATRegressor(Regressor, IDAT):
    """The dual-attention transformer for a numeric outcome, with 90% conformal intervals.

    A parameter left at None takes its value from the preset.

    Parameters
    ----------
    preset : "default", "paper" or "paper-large"
    width, hidden, blocks, heads : the sizes of a token and of the feed-forward layers, the number of
        dual-attention blocks, and the heads of each attention.
    inter_sample : whether subjects attend to each other. False gives the time-only variant.
    linear_path : whether curve scores and covariates also reach the head directly, with a regression on them.
    pooling : "mean" or "attention", over a subject's visit tokens.
    unobserved : "mask" skips unobserved grid points; "zero" keeps them, as zeros.
    grid : the most grid points. More distinct times than this are averaged into equal bins.
    epochs, batch_size, learning_rate, weight_decay, dropout : as usual, for AdamW.
    schedule : "one-cycle", peaking at the learning rate, or "constant".
    hide_visits : the share of inputs hidden at random at each training step.
    show_outcome : the share of training subjects that see their own outcome, as in the paper.
    validation_fraction : the share of subjects held out to choose the epoch and calibrate intervals.
    balance : for classes, 0 draws batches in the real shares and 1 in equal ones. By default 0.5 if a class is rare.
    logit_adjustment : whether, if a class is rare, the loss adds the batch's log shares to the logits.
    threshold : for two classes, the probability from which the positive one is predicted.
        By default validation subjects choose it if a class is rare. ``threshold_`` holds it, or None.
    device : "auto" (CUDA, then MPS, then CPU), "cuda", "mps" or "cpu".
    random_state : on a CPU, the same seed gives the same model.

    Attributes
    ----------
    history_ : for each epoch, a dict of ``epoch``, ``training_loss`` and ``validation_loss``.
    """


class IDATClassifier(Classifier, IDAT):
    """The dual-attention transformer for two or more classes. Parameters are those of ``IDATRegressor``."""
