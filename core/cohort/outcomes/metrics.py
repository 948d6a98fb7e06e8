"""Test-set scores, each with a 95% confidence interval over the test subjects."""

import numpy as np
from scipy.special import expit, logit, ndtri
from scipy.stats import rankdata

from ...support.estimate import Estimate, mean_with_interval, proportion
from .decisions import decide
from .losses import subject_losses

_RESAMPLES = 2_000
_Z = ndtri(0.975)


def auc(codes: np.ndarray, probabilities: np.ndarray) -> Estimate:
    """The mean one-against-rest AUC, with DeLong's interval on the logit scale."""
    areas, influence = [], np.zeros(len(codes))
    n_classes = probabilities.shape[1]
    for code, score in enumerate(probabilities.T):
        positive = codes == code
        rank = rankdata(score)
        # DeLong's placements: the share of the other side that a subject is ranked correctly against.
        placement = np.empty(len(codes))
        placement[positive] = (rank[positive] - rankdata(score[positive])) / np.sum(~positive)
        placement[~positive] = 1 - (rank[~positive] - rankdata(score[~positive])) / np.sum(positive)
        areas.append(placement[positive].mean())
        for side in (positive, ~positive):
            size = side.sum()
            influence[side] += (placement[side] - areas[-1]) / np.sqrt(size * max(size - 1, 1)) / n_classes
    area = float(np.mean(areas))
    if not 0 < area < 1:
        # Perfect ranking leaves no variance to estimate. The smallest class bounds how much it shows.
        bound = 0.025 ** (1 / np.bincount(codes).min())
        return Estimate(area, float(bound), 1.0) if area >= 1 else Estimate(area, 0.0, float(1 - bound))
    margin = _Z * np.sqrt(np.sum(influence**2)) / (area * (1 - area))
    return Estimate(area, float(expit(logit(area) - margin)), float(expit(logit(area) + margin)))


def f1(is_positive: np.ndarray, called: np.ndarray) -> Estimate:
    """F1 is 2J / (1 + J), where J is the share of hits among hits and errors. The interval is Wilson's for J."""
    share = proportion((is_positive & called)[is_positive | called])
    return Estimate(*(2 * j / (1 + j) for j in (share.value, share.low, share.high)))


def scores(
    truth: np.ndarray, outputs: np.ndarray, positive: int = 1, threshold: float | None = None
) -> dict[str, Estimate]:
    """By metric. The first is the one that leads a report."""
    loss = mean_with_interval(subject_losses(truth, outputs), at_least=0.0)
    if outputs.ndim == 2:
        called = decide(outputs, positive, threshold)
        found = {"Log loss": loss, "AUC": auc(truth, outputs), "Accuracy": proportion(called == truth)}
        return found | ({"F1": f1(truth == positive, called == positive)} if outputs.shape[1] == 2 else {})
    return {"RMSE": Estimate(loss.value**0.5, loss.low**0.5, loss.high**0.5), "MSE": loss}
