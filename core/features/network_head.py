"""The network head: two hidden layers of 64 rectified units, fitted by L-BFGS with a penalty on the weights."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits

from ..cohort.outcomes import HeldOut, OutcomeKind, Target
from ..support.archive import Arrays
from .head import MOST_TUNING_SUBJECTS, Head, HeadFit, validation_mask, with_first_class

_WIDTH = 64
_LAYER_NAMES = ("layer.0", "layer.1", "layer.2")
_MOST_STEPS = 150
_PENALTIES = (30.0, 6.0, 1.2, 0.2, 0.02)


class NetworkHead(Head):
    """A small network. Each layer is an array of (inputs + 1) × outputs: the weights, then a row of biases."""

    added_columns = _WIDTH

    def fit(self, x: np.ndarray, target: Target, seed: int) -> HeadFit:
        """Validation subjects choose the penalty, and then all subjects are fitted."""
        kind = target.kind
        y = target.standardised
        is_validation = validation_mask(target, seed)
        tuning = np.random.default_rng(seed).permutation(np.flatnonzero(~is_validation))[:MOST_TUNING_SUBJECTS]

        outputs = {}
        losses = {}
        for penalty in _PENALTIES:
            trial = _fit_network(x[tuning], y[tuning], kind, penalty, seed)
            outputs[penalty] = kind.predictor(trial)(x[is_validation])
            losses[penalty] = kind.losses(y[is_validation], outputs[penalty])
        penalty = _choose_penalty(losses, kind)

        centre, scale = target.scaling
        held_out = HeldOut(target[is_validation], centre + scale * outputs[penalty])
        network = _fit_network(x, y, kind, penalty, seed)
        return HeadFit(_as_arrays(network, target), held_out)

    def scores(self, arrays: Arrays, x: np.ndarray) -> np.ndarray:
        *hidden_layers, last_layer = (arrays[name] for name in _LAYER_NAMES)
        for layer in hidden_layers:
            x = np.maximum(x @ layer[:-1] + layer[-1], 0)
        return x @ last_layer[:-1] + last_layer[-1]

    def count_parameters(self, arrays: Arrays) -> int:
        return sum(arrays[name].size for name in _LAYER_NAMES)


def _fit_network(
    x: np.ndarray, y: np.ndarray, kind: OutcomeKind, penalty: float, seed: int
) -> MLPRegressor | MLPClassifier:
    network_class = kind.pick(regression=MLPRegressor, classification=MLPClassifier)
    network = network_class(
        hidden_layer_sizes=(_WIDTH, _WIDTH), solver="lbfgs", alpha=penalty, max_iter=_MOST_STEPS, random_state=seed
    )
    # numpy's and scipy's thread pools take turns here, and several threads make it many times slower.
    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.simplefilter("ignore", ConvergenceWarning)  # the limit on steps is part of the method
        return network.fit(x, y)


def _choose_penalty(losses: dict[float, np.ndarray], kind: OutcomeKind) -> float:
    """The strongest penalty that does as well as the best, given the validation subjects' losses under each.

    One confident error can outweigh all other log losses, so for classes "as well" means within a standard error.
    """
    standard_errors = kind.pick(regression=0, classification=1)
    best_losses = min(losses.values(), key=np.mean)
    good_enough = []
    for penalty, own_losses in losses.items():
        excess = own_losses - best_losses
        if np.mean(excess) <= standard_errors / np.sqrt(len(excess)) * np.std(excess):
            good_enough.append(penalty)
    return max(good_enough)


def _as_arrays(network: MLPRegressor | MLPClassifier, target: Target) -> Arrays:
    """The network's layers, with the last one changed to give scores in the outcome's own units."""
    layers = [np.vstack([weights, biases]) for weights, biases in zip(network.coefs_, network.intercepts_, strict=True)]
    centre, scale = target.scaling
    last_layer = scale * layers[-1]
    last_layer[-1] += centre
    if network.n_outputs_ < target.kind.n_scores:
        last_layer = with_first_class(last_layer, axis=1)
    return dict(zip(_LAYER_NAMES, [*layers[:-1], last_layer], strict=True))
