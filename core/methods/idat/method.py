"""IDAT as a method: from a cohort to tokens, a trained network, and its outputs."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from ...cohort.cohort import Cohort
from ...cohort.outcomes import HeldOut, Target
from ...cohort.splits import hold_out
from ...estimator.method import Method, State
from ...estimator.network_weights import load_weights, weights_of
from ...features.network_loss import training_values
from ...support.archive import Arrays, damaged
from ...support.device import choose_device, memory_guard, seeded, threads_for
from ...support.errors import SEEDS
from ...support.progress import Watcher
from .footprint import check_footprint
from .imbalance import Imbalance
from .inference import infer
from .linear_path import Features, fit_path
from .network import Network
from .settings import IDATParameters, resolve_settings
from .tokens import Tokenizer, Tokens
from .training import Sample, train

_TOKEN_FIELDS = [field.name for field in fields(Tokens)]


@dataclass(eq=False, repr=False)
class IDAT(IDATParameters, Method):
    name = "idat"

    def check_settings(self) -> None:
        resolve_settings(self.settings())
        choose_device(self.device)
        if self.random_state is not None and not isinstance(self.random_state, np.random.RandomState):
            SEEDS.check("The seed (random_state)", self.random_state)

    def check_memory(self, cohort: Cohort) -> None:
        check_footprint(cohort, resolve_settings(self.settings()), choose_device(self.device))

    def fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> HeldOut:
        settings, device, n = resolve_settings(self.settings()), choose_device(self.device), len(cohort)
        seed = self.random_state
        rng = np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)
        is_validation = hold_out(n, settings.validation_size(n), rng, target.strata)

        tokenizer = Tokenizer.fit(cohort, target, self.schema, settings.grid)
        tokens, outcome = tokenizer.tokenize(cohort), training_values(target)
        imbalance = None if target.strata is None else Imbalance.of(target.strata, settings)
        features, start, correction = None, None, np.zeros(1)
        if settings.linear_path:
            features, start, correction = fit_path(tokenizer, tokens, replace(target, values=outcome), is_validation)
            start[-1] -= 0 if imbalance is None else imbalance.in_use
        training = Sample(tokens.of_subjects(np.flatnonzero(~is_validation)), outcome[~is_validation])
        validation = Sample(tokens.of_subjects(np.flatnonzero(is_validation)), outcome[is_validation], correction)
        self.reference: Tokens | None = None
        self.reference_rows: list[int] = []
        """The reference subjects' places among the fitted ones, in order of id."""
        if settings.inter_sample:
            # As many as a training batch, so that attention meets the company it was trained in.
            order = (
                rng.permutation(n - is_validation.sum()) if imbalance is None else imbalance.draw(training.outcome, rng)
            )
            chosen = np.sort(pd.unique(order)[: settings.batch_size])
            self.reference_rows = np.flatnonzero(~is_validation)[chosen].tolist()
            shown = rng.random(len(chosen)) < settings.show_outcome
            self.reference = tokenizer.show_outcomes(
                training.tokens.of_subjects(chosen), training.outcome[chosen], shown
            )
        a_subject = tokenizer.outcome_slot if settings.unobserved == "zero" else len(tokens.slot) / n
        a_batch = min(settings.batch_size, n) * a_subject * settings.width
        with seeded(int(rng.integers(2**63)), device), threads_for(a_batch), memory_guard():
            self.network = Network(settings, tokenizer, features).to(device)
            if start is not None:
                self.network.start_from(start)
            self.history = train(self.network, training, validation, self.reference, rng, watch, imbalance)
            if imbalance is not None:
                logits = self._raw_outputs(tokens)
                factor, offsets = imbalance.calibration(
                    logits, logits[is_validation] + correction, target.values[is_validation]
                )
                self.network.rescale_outputs(factor, offsets)
                correction = factor * correction
        self._facts: dict[str, Any] = {
            "device": device.type,
            "training_subjects": int((~is_validation).sum()),
            "validation_subjects": int(is_validation.sum()),
        }
        outputs = self.outputs_from_scores(self._raw_outputs(validation.tokens) + correction)
        return HeldOut(target[is_validation], outputs)

    def decision_threshold(self) -> float | None:
        return self.network.settings.threshold

    def predict(self, cohort: Cohort) -> np.ndarray:
        return self.predict_tokens(self.network.tokenizer.tokenize(cohort))

    def predict_tokens(self, tokens: Tokens) -> np.ndarray:
        return self.outputs_from_scores(self._raw_outputs(tokens))

    def _raw_outputs(self, tokens: Tokens) -> np.ndarray:
        with memory_guard():
            return infer(self.network, tokens, self.reference).cpu().numpy().astype(float)

    def outputs_from_scores(self, outputs: np.ndarray) -> np.ndarray:
        tokenizer = self.network.tokenizer
        centre, scale = tokenizer.outcome_scaling
        return self.kind.outputs_from_scores(centre + scale * outputs)

    def loss_history(self) -> list[dict[str, float]]:
        return self.history

    def public_attributes(self) -> dict[str, Any]:
        return {"history_": self.history}

    def facts(self) -> dict[str, Any]:
        best = min(self.history, key=lambda epoch: epoch["validation_loss"])
        return {
            **self._facts,
            "reference_subjects": self.reference.n_subjects if self.reference else 0,
            "grid_points": len(self.network.tokenizer.grid),
            "parameters": sum(p.numel() for p in self.network.parameters()),
            "epochs": len(self.history),
            "steps": len(self.history) * self.network.settings.batches_for(self._facts["training_subjects"]),
            "best_epoch": best["epoch"],
            "validation_loss": best["validation_loss"],
            "settings": asdict(self.network.settings),
        }

    def export(self) -> tuple[State, Arrays]:
        network = self.network
        state = {
            "settings": asdict(network.settings),
            "tokenizer": network.tokenizer.to_state(),
            "history": self.history,
            "facts": self._facts,
            "reference_rows": self.reference_rows,
        }
        arrays = weights_of(network)
        if network.features is not None:
            arrays |= network.features.to_arrays()
        if self.reference is not None:
            arrays |= {f"reference.{name}": getattr(self.reference, name) for name in _TOKEN_FIELDS}
        return state, arrays

    def restore(self, state: State, arrays: Arrays) -> None:
        settings, device = resolve_settings(state["settings"]), choose_device(self.device)
        tokenizer = Tokenizer.from_state(state["tokenizer"], self.kind)
        # A header that claims a far larger network than the file holds must not get it built.
        least = settings.width * (tokenizer.n_kinds + tokenizer.outcome_slot + settings.blocks * settings.hidden)
        if least > sum(array.size for array in arrays.values()):
            raise damaged("model")
        features = Features.from_arrays(tokenizer, arrays) if settings.linear_path else None
        with seeded(0, device):
            network = Network(settings, tokenizer, features)
        load_weights(network, arrays)
        self.network, self.history, self._facts = network.to(device), state["history"], state["facts"]
        self.reference, self.reference_rows = None, state["reference_rows"]
        if settings.inter_sample:
            self.reference = Tokens(*(arrays[f"reference.{name}"].copy() for name in _TOKEN_FIELDS))
