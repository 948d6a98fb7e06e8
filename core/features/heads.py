"""Regressions and classifiers on a table of features, fitted by scikit-learn and kept as plain arrays."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits

from ..cohort.outcomes import HeldOut, Target
from ..cohort.outcomes.positive_class import has_rare_class
from ..cohort.splits import hold_out
from ..support.archive import Arrays

Fit = tuple[Arrays, HeldOut]
"""What a head learned, and its outputs for subjects that it held out."""

_LANDMARKS = 300
_MOST_TUNED = 3_000


@dataclass(frozen=True)
class Head:
    fit: Callable[[np.ndarray, Target, int], Fit]
    """From the features, the target and a seed."""
    scores: Callable[[Arrays, np.ndarray], np.ndarray]
    """Subjects × 1 of predictions, or subjects × classes of log probabilities up to a constant."""
    weights: tuple[str, ...] = ("slopes", "intercepts")
    """How the names of the arrays that count as parameters start."""
    adds: int = 0
    """How many numbers it makes of each subject."""


def validation_mask(target: Target, seed: int) -> np.ndarray:
    n = len(target.values)
    return hold_out(n, max(min(n // 5, 2_000), min(9, n // 3), 2), np.random.default_rng(seed), target.strata)


def against_first_class(scores: np.ndarray, axis: int) -> np.ndarray:
    """scikit-learn gives two classes one log odds. This gives each its own score."""
    return np.concatenate([np.zeros_like(scores), scores], axis=axis)


def _ridge_with_errors(x: np.ndarray, y: np.ndarray, penalties: np.ndarray) -> tuple[Arrays, np.ndarray]:
    """Ridge regression at the best penalty, and the sizes of its leave-one-out residuals."""
    ridge = RidgeCV(alphas=penalties, store_cv_results=True).fit(x, y)
    state = {"slopes": np.atleast_2d(ridge.coef_), "intercepts": np.atleast_1d(ridge.intercept_)}
    # cv_results_ holds the squared leave-one-out residuals.
    return state, np.sqrt(ridge.cv_results_[..., np.argmin(np.abs(penalties - ridge.alpha_))])


def _ridge(x: np.ndarray, target: Target, penalties: np.ndarray) -> Fit:
    state, errors = _ridge_with_errors(x, target.values, penalties)
    # Leaving a subject out enlarges its residual, and never changes the sign.
    residuals = target.values - _linear_scores(state, x)[:, 0]
    return state, HeldOut(target, target.values - np.copysign(errors, residuals))


def _logistic(x: np.ndarray, target: Target, strengths: np.ndarray) -> Fit:
    y = target.values
    folds = StratifiedKFold(min(5, np.bincount(y).min()), shuffle=True, random_state=0)
    search = GridSearchCV(LogisticRegression(max_iter=1000), {"C": strengths}, scoring="neg_log_loss", cv=folds)
    best = search.fit(x, y).best_estimator_
    state = {"slopes": best.coef_, "intercepts": best.intercept_}
    state = {name: against_first_class(a, 0) if len(a) == 1 else a for name, a in state.items()}
    if not has_rare_class(np.bincount(y) / len(y)):  # so that no threshold is chosen
        return state, HeldOut.of_nobody(target)
    return state, HeldOut(target, cross_val_predict(best, x, y, cv=folds, method="predict_proba"))


def _fit_linear(x: np.ndarray, target: Target, _: int) -> Fit:
    regression, tried = target.kind.pick(
        regression=(_ridge, np.logspace(-3, 4, 15)), classification=(_logistic, np.logspace(-3, 2, 6))
    )
    return regression(x, target, tried)


def _linear_scores(state: Arrays, x: np.ndarray) -> np.ndarray:
    return x @ state["slopes"].T + state["intercepts"]


def _kernel(x: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * cdist(x, landmarks, "sqeuclidean"))


def _fit_kernel(x: np.ndarray, target: Target, seed: int) -> Fit:
    """A Gaussian kernel on up to 300 landmarks (Nyström). Leave-one-out error chooses its length scale."""
    order, penalties = np.random.default_rng(seed).permutation(len(x)), np.logspace(-7, 2, 19)
    y = target.kind.perfect_outputs(target.values)

    def root(length: float) -> np.ndarray:
        values, vectors = np.linalg.eigh(_kernel(x[order[:_LANDMARKS]] / length, x[order[:_LANDMARKS]] / length))
        kept = values > 1e-10 * values[-1]
        return vectors[:, kept] / np.sqrt(values[kept])

    def features(rows: np.ndarray, length: float) -> np.ndarray:
        return _kernel(rows / length, x[order[:_LANDMARKS]] / length) @ roots[length]

    roots = {length: root(length) for length in (np.sqrt(x.var(axis=0).sum()) or 1.0) * 2.0 ** np.arange(-1, 4)}
    tuned = order[:_MOST_TUNED]
    length = min(
        roots, key=lambda length: np.mean(_ridge_with_errors(features(x[tuned], length), y[tuned], penalties)[1] ** 2)
    )
    regression, tried = target.kind.pick(
        regression=(_ridge, penalties), classification=(_logistic, np.logspace(-1, 4, 6))
    )
    state, held_out = regression(features(x, length), target, tried)
    kernel = {"landmarks": x[order[:_LANDMARKS]] / length, "length": np.array([length])}
    return state | kernel | {"slopes": state["slopes"] @ roots[length].T}, held_out


def _kernel_scores(state: Arrays, x: np.ndarray) -> np.ndarray:
    return _linear_scores(state, _kernel(x / state["length"], state["landmarks"]))


def _fit_network(x: np.ndarray, target: Target, seed: int) -> Fit:
    """Two hidden layers of 64. Validation subjects choose the weight penalty, and then all subjects are fitted."""
    (centre, scale), y, held = target.scaling, target.standardised, validation_mask(target, seed)

    def fitted(rows: np.ndarray, penalty: float) -> MLPRegressor | MLPClassifier:
        network = target.kind.pick(regression=MLPRegressor, classification=MLPClassifier)
        # numpy's and scipy's thread pools take turns here, and several threads make it many times slower.
        with warnings.catch_warnings(), threadpool_limits(1):
            warnings.simplefilter("ignore", ConvergenceWarning)  # the limit on steps is part of the method
            model = network(hidden_layer_sizes=(64, 64), solver="lbfgs", alpha=penalty, max_iter=150, random_state=seed)
            return model.fit(x[rows], y[rows])

    rows = np.random.default_rng(seed).permutation(np.flatnonzero(~held))[:_MOST_TUNED]
    outputs = {}
    for penalty in (30.0, 6.0, 1.2, 0.2, 0.02):
        model = fitted(rows, penalty)
        outputs[penalty] = target.kind.predictor(model)(x[held])
    losses = {penalty: target.kind.losses(y[held], output) for penalty, output in outputs.items()}
    best = min(losses.values(), key=np.mean)
    # One confident error can outweigh all other log losses, so for classes a weaker penalty must be clearly better.
    slack = target.kind.pick(regression=0, classification=1) / np.sqrt(len(best))
    penalty = next(p for p, loss in losses.items() if np.mean(loss - best) <= slack * np.std(loss - best))
    model = fitted(np.arange(len(x)), penalty)
    layers = [np.r_[weights, biases[None]] for weights, biases in zip(model.coefs_, model.intercepts_, strict=True)]
    layers[-1] = against_first_class(layers[-1], 1) if model.n_outputs_ < target.kind.n_scores else scale * layers[-1]
    layers[-1][-1] += centre
    held_out = HeldOut(target[held], centre + scale * outputs[penalty])
    return {f"layer.{number}": layer for number, layer in enumerate(layers)}, held_out


def _network_scores(state: Arrays, x: np.ndarray) -> np.ndarray:
    for number in range(3):
        layer = state[f"layer.{number}"]
        x = (np.maximum(x, 0) if number else x) @ layer[:-1] + layer[-1]
    return x


LINEAR = Head(_fit_linear, _linear_scores)
KERNEL = Head(_fit_kernel, _kernel_scores, adds=_LANDMARKS // 2)
NETWORK = Head(_fit_network, _network_scores, ("layer",), adds=64)
