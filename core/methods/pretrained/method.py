"""The pretrained IDAT as a method."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...cohort.cohort import Cohort, covariate_columns
from ...cohort.outcomes import HeldOut, Target
from ...estimator.method import Method, State
from ...estimator.network_weights import weights_of
from ...support.archive import Arrays
from ...support.device import check_device, choose_device, memory_guard, releasing, threads_for
from ...support.errors import SEEDS, check_choice
from ...support.limits import FEWEST_TO_FINE_TUNE
from ...support.memory import check_memory
from ...support.progress import Watcher
from .design import MOST_IN_FULL, Design
from .encoder import TOKENS_AT_ONCE
from .fitted import Fitted
from .head import Head
from .network import FEATURES, MEANS, WIDTH, Network
from .training.tuning import fine_tune
from .weights import network_from, shipped_network

_BYTES_PER_NUMBER = 8
_MOST_SCORES = 24
_COPIES_OF_TABLE = 3
_COPIES_OF_GRAM = 30
_NUMBERS_IN_A_PASS = TOKENS_AT_ONCE * WIDTH
"""About how many numbers the network's state holds, which decides how many threads are useful."""


@dataclass(eq=False, repr=False, kw_only=True)
class PretrainedIDAT(Method):
    """A network that was trained on made-up cohorts, and a regression on its features that is solved for this one."""

    name = "idat-pretrained"

    tune: bool = False
    """Whether to fine-tune the network on this cohort. The pretrained one is kept unless validation shows a gain."""
    curve_scores: bool = True
    """Whether the network and the head are also given what the curve model makes of each subject."""
    device: str = "auto"
    random_state: int = 0
    """The seed of fine-tuning. Without that, nothing is random."""

    fitted: Fitted = field(init=False)
    history: list[dict[str, float]] = field(init=False)
    """The losses in each epoch of fine-tuning. Epoch 0 is the pretrained network."""
    fit_facts: dict[str, Any] = field(init=False)

    def check_settings(self) -> None:
        check_choice("tune", self.tune, (True, False))
        check_choice("curve_scores", self.curve_scores, (True, False))
        check_device(self.device)
        SEEDS.check("The seed", self.random_state)

    def check_memory(self, cohort: Cohort) -> None:
        n_variables = len(cohort.variables)
        n_features = min(n_variables, MOST_IN_FULL) * (FEATURES + _MOST_SCORES) + n_variables * MEANS
        n_columns = n_features + n_variables + covariate_columns(cohort) + len(cohort.covariates)
        numbers = _COPIES_OF_TABLE * len(cohort) * n_columns + _COPIES_OF_GRAM * n_columns**2
        check_memory(lambda: _BYTES_PER_NUMBER * numbers, {})

    def first_network(self) -> Network:
        """The network that a fit starts from."""
        return shipped_network(choose_device(self.device))

    def fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> HeldOut:
        network = self.first_network()
        self.history = []
        self.fit_facts = {"device": network.device.type, "training_subjects": len(cohort), "tuned": False}

        def fit_to(subjects: Cohort, outcomes: Target, network: Network) -> tuple[Fitted, HeldOut]:
            return Fitted.to(subjects, outcomes, network, self.schema, self.curve_scores)

        with releasing(network.device), threads_for(_NUMBERS_IN_A_PASS), memory_guard():
            tuning = None
            if self.tune and len(cohort) < FEWEST_TO_FINE_TUNE:
                self.fit_facts["too_few_to_tune"] = True
            elif self.tune:
                tuning = fine_tune(network, cohort, target, fit_to, self.random_state, watch)
                self.history = tuning.history
                self.fit_facts |= tuning.facts()
            if tuning is None or tuning.network is None:
                self.fitted, left_out = fit_to(cohort, target, network)
                return left_out
            # The tuned features have seen most outcomes, so leaving one out of the head would flatter them.
            self.fitted, _ = fit_to(cohort, target, tuning.network)
            return tuning.validation

    def solve_again(self, cohort: Cohort, target: Target) -> None:
        """Keep the network, tuned or not, and solve the regression for these subjects."""
        with threads_for(_NUMBERS_IN_A_PASS), memory_guard():
            self.fitted, _ = Fitted.to(cohort, target, self.fitted.network, self.schema, self.curve_scores)
        self.fit_facts["training_subjects"] = len(cohort)

    def predict(self, cohort: Cohort) -> np.ndarray:
        with threads_for(_NUMBERS_IN_A_PASS), memory_guard():
            return self.fitted.outputs(cohort)

    def loss_history(self) -> list[dict[str, float]]:
        return self.history

    def facts(self) -> dict[str, Any]:
        return self.fit_facts | {"parameters": sum(weights.numel() for weights in self.fitted.network.parameters())}

    def export(self) -> tuple[State, Arrays]:
        """The file holds the network's weights too, so it predicts the same after the shipped ones have changed."""
        arrays = weights_of(self.fitted.network) | self.fitted.design.to_arrays() | self.fitted.head.to_arrays()
        return {"history": self.history, "facts": self.fit_facts}, arrays

    def restore(self, state: State, arrays: Arrays) -> None:
        network = network_from(arrays, choose_device(self.device))
        design = Design.from_arrays(arrays, network, self.schema, self.curve_scores)
        self.fitted = Fitted(network, design, Head.from_arrays(arrays, self.kind))
        self.history = state["history"]
        self.fit_facts = state["facts"]
