"""The linear head: ridge regression for numbers, logistic for classes and Cox's for events, with a tuned penalty."""

import numpy as np
from sklearn import config_context
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from ..cohort.outcomes import HeldOut, Target, TimeToEvent
from ..cohort.outcomes.positive_class import has_rare_class
from ..support.archive import Arrays
from .cox import fit_cox_by_evidence
from .head import Head, HeadFit, with_first_class

_RIDGE_PENALTIES = np.logspace(-3, 4, 15)
_PENALTIES_BY_EVIDENCE = np.logspace(-6, 4, 21)
_LOGISTIC_INVERSE_PENALTIES = np.logspace(-3, 2, 6)
_MOST_FOLDS = 5


class LinearHead(Head):
    """A linear regression. Its arrays are ``slopes`` (scores × features) and ``intercepts``. It ignores the seed."""

    def fit(self, x: np.ndarray, target: Target, seed: int) -> HeadFit:
        return fit_linear(x, target)

    def scores(self, arrays: Arrays, x: np.ndarray) -> np.ndarray:
        return linear_scores(arrays, x)

    def count_parameters(self, arrays: Arrays) -> int:
        return arrays["slopes"].size + arrays["intercepts"].size


class EvidenceHead(LinearHead):
    """A linear head whose ridge penalty is the one with the most *evidence*, or marginal likelihood.

    On small cohorts that choice varies less than leave-one-out's, so much weaker penalties can safely be offered.
    """

    def fit(self, x: np.ndarray, target: Target, seed: int) -> HeadFit:
        return fit_linear_by_evidence(x, target)


def fit_linear_by_evidence(x: np.ndarray, target: Target) -> HeadFit:
    """The regression that suits the outcome. For any but a number, it is that of ``fit_linear``."""
    fit = target.kind.pick(regression=_fit_ridge_by_evidence, classification=fit_linear, survival=fit_linear)
    return fit(x, target)


def fit_linear(
    x: np.ndarray,
    target: Target,
    ridge_penalties: np.ndarray = _RIDGE_PENALTIES,
    logistic_inverse_penalties: np.ndarray = _LOGISTIC_INVERSE_PENALTIES,
) -> HeadFit:
    """The regression that suits the outcome, at the best of its penalties."""
    if isinstance(target.kind, TimeToEvent):
        return fit_cox_by_evidence(x, target)
    fit = target.kind.pick(regression=_fit_ridge, classification=_fit_logistic)
    candidates = target.kind.pick(regression=ridge_penalties, classification=logistic_inverse_penalties)
    return fit(x, target, candidates)


def linear_scores(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """Subjects × scores, from the arrays of ``fit_linear``."""
    return x @ arrays["slopes"].T + arrays["intercepts"]


def ridge_by_leave_one_out(
    x: np.ndarray, y: np.ndarray, penalties: np.ndarray = _RIDGE_PENALTIES
) -> tuple[Arrays, np.ndarray]:
    """Ridge regression at the penalty with the least leave-one-out error, and each subject's absolute error there."""
    ridge = RidgeCV(alphas=penalties, store_cv_results=True).fit(x, y)
    arrays = {"slopes": np.atleast_2d(ridge.coef_), "intercepts": np.atleast_1d(ridge.intercept_)}
    chosen = np.argmin(np.abs(penalties - ridge.alpha_))
    squared_errors = ridge.cv_results_[..., chosen]
    return arrays, np.sqrt(squared_errors)


def _fit_ridge(x: np.ndarray, target: Target, penalties: np.ndarray) -> HeadFit:
    """A ridge regression. Every subject is held out, by leaving one out at a time."""
    arrays, absolute_errors = ridge_by_leave_one_out(x, target.values, penalties)
    residuals = target.values - linear_scores(arrays, x)[:, 0]
    # Leaving a subject out enlarges its residual, and never changes the sign.
    left_out_residuals = np.copysign(absolute_errors, residuals)
    return HeadFit(arrays, HeldOut(target, target.values - left_out_residuals))


def _fit_ridge_by_evidence(x: np.ndarray, target: Target) -> HeadFit:
    """A ridge regression whose penalty λ is chosen by REML, with the slopes as random effects.

    Then the centred outcomes are y ~ N(0, σ² (I + XXᵀ/λ)). With σ² at its best, −2 log likelihood is, up to a constant,
    (n − 1) log yᵀ(I + XXᵀ/λ)⁻¹y + log |I + XXᵀ/λ|.
    """
    y = target.values - target.values.mean()
    directions, singular_values, _ = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    along = directions.T @ y
    unexplained = np.sum((y - directions @ along) ** 2)

    inflation = 1 + singular_values**2 / _PENALTIES_BY_EVIDENCE[:, None]  # penalties × directions
    squares = unexplained + np.sum(along**2 / inflation, axis=1)
    squares = np.maximum(squares, np.finfo(float).tiny)  # the outcome may be constant
    deviances = (len(y) - 1) * np.log(squares) + np.log(inflation).sum(axis=1)
    return _fit_ridge(x, target, _PENALTIES_BY_EVIDENCE[[deviances.argmin()]])


def _fit_logistic(x: np.ndarray, target: Target, inverse_penalties: np.ndarray) -> HeadFit:
    """A logistic regression. Cross-validated log loss chooses among ``inverse_penalties`` (scikit-learn's C)."""
    y = target.values
    class_sizes = np.bincount(y)
    folds = StratifiedKFold(min(_MOST_FOLDS, class_sizes.min()), shuffle=True, random_state=0)
    losses = _cross_validated_log_losses(x, y, folds, inverse_penalties)
    best = _logistic_regression(inverse_penalties[losses.argmin()]).fit(x, y)

    arrays = {"slopes": best.coef_, "intercepts": best.intercept_}
    if len(best.classes_) == 2:
        arrays = {name: with_first_class(array, axis=0) for name, array in arrays.items()}

    # Held-out probabilities serve only to choose a decision threshold, and only a rare class needs one.
    if not has_rare_class(class_sizes / len(y)):
        return HeadFit(arrays, HeldOut.of_nobody(target))
    probabilities = cross_val_predict(best, x, y, cv=folds, method="predict_proba")
    return HeadFit(arrays, HeldOut(target, probabilities))


def _logistic_regression(inverse_penalty: float) -> LogisticRegression:
    return LogisticRegression(C=inverse_penalty, max_iter=1000)


def _cross_validated_log_losses(
    x: np.ndarray, y: np.ndarray, folds: StratifiedKFold, inverse_penalties: np.ndarray
) -> np.ndarray:
    """Each penalty's log loss, averaged over the folds.

    ``GridSearchCV`` gives the same, but on a few hundred subjects its checks take as long as the fits.
    """
    losses = np.empty((folds.n_splits, len(inverse_penalties)))
    with config_context(skip_parameter_validation=True):
        for fold, (fitted, held) in enumerate(folds.split(x, y)):
            for position, inverse_penalty in enumerate(inverse_penalties):
                regression = _logistic_regression(inverse_penalty).fit(x[fitted], y[fitted])
                probabilities = regression.predict_proba(x[held])
                of_true_class = probabilities[np.arange(len(held)), y[held]]
                least = np.finfo(probabilities.dtype).eps  # as in scikit-learn's log_loss
                losses[fold, position] = -np.log(of_true_class.clip(least, 1 - least)).mean()
    return losses.mean(axis=0)
